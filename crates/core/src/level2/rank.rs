//! Rank-one and rank-two updates in every storage.

use super::window::Window;
use crate::context::{Context, Threads};
use crate::kernel::{Element, Kernels};
use crate::out_of_line;
use crate::tuning::{BYTES_PER_CYCLE, MATRIX_UNIT, UNEVEN_TASKS};
use crate::view::{BandMut, Symmetry, Vector, blocks};
use core::ops::Range;

/// A += the sum of one or two (alpha x y'), conjugating every x, every y, or neither.
#[inline(always)]
pub fn rank_update<T: Element, const N: usize>(
    cx: Context,
    mut a: BandMut<T>,
    terms: [(T, Vector<T>, Vector<T>); N],
    conj: [bool; 2],
) {
    if a.rows() == 0 || a.cols() == 0 || terms[0].0.is_zero() {
        return;
    }
    let threads = cx.threads_for(cost(&a));
    if threads.count() == 1 && terms.iter().all(|term| term.1.inc() == 1) {
        return cx.kernels().band_rank(&mut a, &terms, conj);
    }
    out_of_line(move || in_pieces(cx.kernels(), threads, a, &terms, conj));
}

#[inline(always)]
fn cost<T: Element>(a: &BandMut<T>) -> usize {
    2 * a.size() * size_of::<T>() / BYTES_PER_CYCLE
}

fn in_pieces<T: Element>(
    kernels: &Kernels<T>,
    threads: Threads,
    a: BandMut<T>,
    terms: &[(T, Vector<T>, Vector<T>)],
    conj: [bool; 2],
) {
    let (m, n, cost) = (a.rows(), a.cols(), cost(&a));
    let (first, last) = (terms[0], terms[terms.len() - 1]);
    let most = Window::most::<T>(&[first.1.inc(), last.1.inc()]);
    let update = |rows: Range<usize>, cols: Range<usize>, mut a: BandMut<T>| {
        let (mut window, mut other_window) = (Window::new(), Window::new());
        for piece in blocks(0..rows.len(), most) {
            let [first, last] = [first, last].map(|(alpha, x, y)| {
                (alpha, x.slice(rows.clone()).slice(piece.clone()), y.slice(cols.clone()))
            });
            let mut here = [(first.0, window.read(kernels, first.1), first.2); 2];
            if terms.len() == 2 {
                here[1] = (last.0, other_window.read(kernels, last.1), last.2);
            }
            let block = &mut a.rb_mut().block(piece, 0..cols.len());
            kernels.band_rank(block, &here[..terms.len()], conj);
        }
    };
    let tasks = threads.tasks_for(if a.is_matrix() { cost } else { UNEVEN_TASKS * cost });
    if n >= UNEVEN_TASKS * tasks {
        threads.by_cols(a, 1, tasks, |cols, a| update(0..m, cols, a));
    } else {
        threads.by_rows(a, MATRIX_UNIT, tasks, |rows, a| update(rows, 0..n, a));
    }
}

/// A += alpha x x', or with a y, alpha x y' + its own transpose. Hermitian updates take adjoints
/// instead, and with `conj` add the conjugate of all that.
#[inline(always)]
pub fn symmetric_rank_update<T: Element>(
    cx: Context,
    mut a: BandMut<T>,
    symmetry: Symmetry,
    conj: bool,
    alpha: T,
    x: Vector<T>,
    y: Option<Vector<T>>,
) {
    if alpha.is_zero() {
        return;
    }
    let hermitian = symmetry == Symmetry::Hermitian;
    let (alpha, sides) = (alpha.conj_if(conj), [hermitian && conj, hermitian && !conj]);
    if hermitian {
        a.make_diagonal_real();
    }
    match y {
        None => rank_update(cx, a.rb_mut(), [(alpha, x, x)], sides),
        Some(y) => {
            rank_update(cx, a.rb_mut(), [(alpha, x, y), (alpha.conj_if(hermitian), y, x)], sides)
        }
    }
    if hermitian {
        a.make_diagonal_real();
    }
}
