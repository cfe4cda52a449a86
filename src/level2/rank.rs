//! Rank-one and rank-two updates in every storage.

use super::window::Window;
use crate::kernel::tuning::BYTES_PER_CYCLE;
use crate::kernel::{Element, active};
use crate::runtime::crew;
use crate::view::{BandMut, Symmetry, Vector, blocks, share};

/// A += the sum of one or two (alpha x y'), conjugating every x, every y, or neither.
pub fn rank_update<T: Element>(
    a: BandMut<T>,
    terms: &[(T, Vector<T>, Vector<T>)],
    conj: [bool; 2],
) {
    let (first, last) = (terms[0], terms[terms.len() - 1]);
    let cost = a.size() * size_of::<T>() / BYTES_PER_CYCLE;
    let mut crew = crew::hire(cost);
    if crew.size() == 1 && first.1.inc() == 1 && last.1.inc() == 1 {
        return active().band_rank(&a, terms, conj);
    }
    // A triangle's columns are unequal, so it needs tasks to spare.
    let tasks = crew.tasks_for(if a.as_matrix().is_some() { cost } else { 4 * cost });
    crew.run(tasks, &|task| {
        let (mut rows, mut cols) = (0..a.rows(), 0..a.cols());
        if a.cols() >= 4 * tasks {
            cols = share(a.cols(), 1, tasks, task);
        } else {
            rows = share(a.rows(), 16, tasks, task);
        }
        let mut windows = (Window::new(), Window::new());
        for rows in blocks(rows, Window::most::<T>(&[first.1.inc(), last.1.inc()])) {
            let mut here = [(
                first.0,
                windows.0.read(first.1.slice(rows.clone())),
                first.2.slice(cols.clone()),
            ); 2];
            if terms.len() == 2 {
                here[1] = (
                    last.0,
                    windows.1.read(last.1.slice(rows.clone())),
                    last.2.slice(cols.clone()),
                );
            }
            active().band_rank(&a.block(rows, cols.clone()), &here[..terms.len()], conj);
        }
    });
}

/// A += alpha x x', or with a y, alpha x y' + its own transpose. Hermitian updates take adjoints
/// instead, and with `conj` add the conjugate of all that.
pub fn symmetric_rank_update<T: Element>(
    a: BandMut<T>,
    symmetry: Symmetry,
    conj: bool,
    alpha: T,
    x: Vector<T>,
    y: Option<Vector<T>>,
) {
    let hermitian = symmetry == Symmetry::Hermitian;
    let (alpha, sides) = (alpha.conj_if(conj), [hermitian && conj, hermitian && !conj]);
    // Before, because the imaginary parts may hold anything; after, because of rounding.
    let make_diagonal_real = || {
        (0..if hermitian { a.cols() } else { 0 })
            .for_each(|j| a.set_diagonal(j, T::real(a.diagonal(j).re())))
    };
    make_diagonal_real();
    match y {
        None => rank_update(a, &[(alpha, x, x)], sides),
        Some(y) => rank_update(a, &[(alpha, x, y), (alpha.conj_if(hermitian), y, x)], sides),
    }
    make_diagonal_real();
}
