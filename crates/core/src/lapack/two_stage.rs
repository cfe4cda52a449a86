//! The tridiagonal form of a large Hermitian matrix without its Q, by way of a band.
//!
//! A direct reduction reads the whole matrix once for each column. Here matrix products make a
//! band, and bulges are then chased down that in cache, after C. Bischof, B. Lang and X. Sun, *A
//! framework for symmetric band reduction*, 2000.

use super::householder::{BlockReflector, reflector};
use super::qr::geqrf;
use super::workspace::{take, with_room_if_any};
use super::{clear, product, subtract_outer, vector_product};
use crate::context::Context;
use crate::kernel::{Element, MOST_BULGE, Update, bulge_order};
use crate::level3;
use crate::scalar::Real;
use crate::view::{Mat, MatMut, Op, Pair, Region, Side, Symmetry, Uplo, VectorMut, blocks};
use core::ops::Range;
use num_traits::{Float, One};

/// A task takes this many sweeps through as many steps each, which mostly share their columns.
const GROUP: usize = 2;
/// The bytes of its square that a step gets through in a cycle.
const STEP_BYTES_PER_CYCLE: usize = 3;

/// The least order at which two stages are faster than one.
pub const fn two_stage_order<T: Element>() -> usize {
    if T::COMPLEX { 900 } else { 750 }
}

/// Destroys the lower triangle of A, and leaves the tridiagonal matrix in `d` and `e`. It does
/// nothing if A is too small or there is no room, and says whether it did.
pub fn reduce<T: Element>(
    cx: Context,
    mut a: MatMut<T>,
    [d, e]: [&mut [T::Real]; 2],
    spare: VectorMut<T>,
) -> bool {
    let (n, (height, cols)) = (a.rows(), Chase::<T>::shape(a.rows()));
    n >= two_stage_order::<T>()
        && with_room_if_any(cx, height * cols, spare, |room, _| {
            let Some(mut room) = room else { return false };
            for first in (0..n - bulge_order::<T>() - 1).step_by(bulge_order::<T>()) {
                let [.., corner] = a.rb_mut().quadrants(first);
                reduce_panel(cx, corner, room.rb_mut());
            }
            let mut chase = Chase::new(cx, a.rb(), MatMut::within(room, height, cols));
            chase.run(cx);
            (0..n).for_each(|j| d[j] = chase.get(j, j).re());
            (1..n).for_each(|j| e[j - 1] = chase.get(j, j - 1).re());
            true
        })
}

/// The first stage for A's first columns. With Q = I - U V* from the QR factorisation of what lies
/// below the band, the rest of A becomes Q* A Q = A - V W* - W V*.
fn reduce_panel<T: Element>(cx: Context, a: MatMut<T>, mut room: VectorMut<T>) {
    let [_, _, mut panel, rest] = a.quadrants(bulge_order::<T>());
    let (m, count) = (panel.rows(), panel.rows().min(panel.cols()));
    let mut tau = room.split_off_front(count);
    dither(panel.rb_mut().split_at_row(count).1);
    geqrf(cx, panel.rb_mut(), tau.rb_mut(), room.rb_mut());

    // W backwards and then V, so that the update is one product of these with their own reverse.
    let [mut both, mut u] = [2 * count, count].map(|cols| take(&mut room, m, cols));
    let (w, mut v) = both.rb_mut().split_at_col(count);
    let (mut w, panel) = (w.reversed_cols(), panel.rb().col_block(0..count));
    let block = BlockReflector::new(cx, panel, tau.rb(), room.rb_mut());
    block.write_factors(cx, panel, [u.rb_mut(), v.rb_mut()]);

    // W = A U - V (U* A U) / 2
    let lower = (Uplo::Lower, Symmetry::Hermitian);
    level3::symm(cx, Update::copy(), Side::Left, rest.rb(), lower, u.rb(), w.rb_mut());
    let (mut square, half) = (take(&mut room, count, count), T::real(T::Real::of(0.5)));
    product(cx, Update::scale(half), (u.rb(), Op::ADJOINT), w.rb(), square.rb_mut());
    product(cx, Update::subtract(), (v.rb(), Op::NONE), square.rb(), w);
    subtract_outer(cx, both.rb(), both.rb().reversed_cols(), rest, Region::triangle(Uplo::Lower));
}

/// Changes each element by at most two units in its last place, in a fixed but irregular pattern.
///
/// The equal rows of a regular matrix would stay equal through every rounding. Once the panel's
/// rank was used up, its reflectors would then be nearly parallel, and their block would multiply
/// the errors of the products by its width.
fn dither<T: Element>(mut a: MatMut<T>) {
    const PERIOD: usize = 127;
    let mut state = 1u32;
    let factors = [(); PERIOD + MOST_BULGE].map(|()| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        T::Real::one() + T::Real::epsilon() * T::Real::of(f64::from((state >> 16) % 3) - 1.0)
    });
    for j in 0..a.cols() {
        for piece in a.rb_mut().col(j).into_slice().chunks_mut(PERIOD) {
            piece.iter_mut().zip(&factors[j..]).for_each(|(x, &by)| *x = x.scaled(by));
        }
    }
}

/// The second stage. Sweep `s` reduces column `s`, and its step `k` reflects the square on the
/// diagonal at `s + 1 + k * width`. That fills the square below it, whose first column gives the
/// next reflector. The rest of that bulge waits for later sweeps.
///
/// Each column holds a width of rows above the diagonal, and two from there on. Beyond the matrix
/// they are zeros, so that every square is whole.
struct Chase<'a, T> {
    order: usize,
    columns: MatMut<'a, T>,
}

impl<'a, T: Element> Chase<'a, T> {
    const WIDTH: usize = bulge_order::<T>();
    /// Unused columns before the first, which give every task's columns the same layout.
    const MARGIN: usize = GROUP * Self::WIDTH;

    /// With one more row, the columns of a square are all aligned alike.
    fn shape(order: usize) -> (usize, usize) {
        (3 * Self::WIDTH + 1, Self::MARGIN + order + Self::WIDTH)
    }

    fn new(cx: Context, a: Mat<T>, mut columns: MatMut<'a, T>) -> Self {
        let (order, b) = (a.rows(), Self::WIDTH);
        clear(cx, columns.rb_mut());
        let mut band = columns.rb_mut().split_at_col(Self::MARGIN).1;
        for j in 0..order {
            for i in j..order.min(j + b + 1) {
                band.set(b - (i - j), i, a.get(i, j).conj_if(true));
                band.set(b + (i - j), j, a.get(i, j));
            }
        }
        Self { order, columns }
    }

    fn get(&self, i: usize, j: usize) -> T {
        self.columns.get(Self::WIDTH + i - j, Self::MARGIN + j)
    }

    /// A step needs the one before it, and the one after it in the sweep before. So with groups of
    /// sweeps, and groups of steps counted from `-s`, those whose two numbers have the same sum are
    /// independent. Their columns are equally far apart, the last sweeps' first.
    fn run(&mut self, cx: Context) {
        let (n, b) = (self.order, Self::WIDTH);
        let (spacing, task) = (GROUP * (2 * b - 1), (GROUP * b).pow(2) * size_of::<T>());
        for phase in 0..2 * n.div_ceil(GROUP) {
            let (last, odd) = (phase / 2, phase % 2);
            let first = (last + 1 + odd * b) * GROUP + b;
            let end = self.columns.cols().min(first + (last + 1) * spacing);
            let Some(len) = end.checked_sub(first) else { continue };
            let (own, count) = (self.columns.rb_mut().col_block(first..end), len.div_ceil(spacing));
            let threads = cx.threads_for(count * task / STEP_BYTES_PER_CYCLE);
            threads.by_cols(own, spacing, threads.count().min(count), |at, mut own| {
                for cols in blocks(0..at.len(), spacing) {
                    let (index, origin) =
                        ((at.start + cols.start) / spacing, first + at.start + cols.start);
                    let [sweeps, steps] = [last - index, last + odd + index]
                        .map(|group| group * GROUP..(group + 1) * GROUP);
                    Self::steps(
                        cx.serial(),
                        n,
                        [sweeps, steps],
                        origin,
                        own.rb_mut().col_block(cols),
                    );
                }
            });
        }
    }

    /// A group of steps, in columns that start at `origin` of them all.
    fn steps(
        cx: Context,
        order: usize,
        [sweeps, steps]: [Range<usize>; 2],
        origin: usize,
        mut columns: MatMut<T>,
    ) {
        let b = Self::WIDTH;
        for sweep in sweeps {
            for k in steps.clone().filter_map(|step| step.checked_sub(sweep)) {
                let first = sweep + 1 + k * b;
                if first >= order {
                    break;
                }
                let at = Self::MARGIN + first - origin;
                if k == 0 {
                    let (before, own) = columns.rb_mut().two_col_blocks(at - 1..at, at..at + 1);
                    let mut column = before.col(0).slice(b + 1..2 * b + 1);
                    let tau = reflector(cx, column.rb_mut());
                    let mut held = own.col(0).slice(0..b);
                    cx.kernels().copy_vector(false, Pair::new(column.rb(), held.rb_mut()));
                    held.set(0, tau);
                }
                Self::step(cx, columns.rb_mut().col_block(at..at + b + 1));
            }
        }
    }

    /// Its tau and the rest of its v wait above the first diagonal element, in rows that no square
    /// has just then. It leaves the next step's above the last.
    fn step(cx: Context, columns: MatMut<T>) {
        let (b, ld, kernels) = (Self::WIDTH, columns.rows() - 1, cx.kernels());
        let (own, next) = columns.split_at_col(b);
        let (mut v, storage) = own.into_storage().split_at(b);
        let (mut u, tau) = (next.col(0).slice(0..b), v.get(0));
        v.set(0, T::one());
        let (v, mut squares) = (v.rb(), MatMut::strided_within(storage, 2 * b, b, ld));
        // The square on the diagonal has both its triangles, but for the column that is new to it.
        (0..b - 1).for_each(|i| squares.set(i, b - 1, squares.get(b - 1, i).conj_if(true)));

        // Reflected from the right, they are the squares plus y v*.
        let mut y = [T::zero(); 2 * MOST_BULGE];
        let mut y = VectorMut::from_slice(&mut y[..2 * b]);
        vector_product(cx, Update::scale(-tau), (squares.rb(), Op::NONE), v, y.rb_mut());
        let ((diagonal, mut below), (upper, lower)) = (squares.split_at_row(b), y.rb().split_at(b));
        kernels.copy_vector(false, Pair::new(below.rb().col(0), u.rb_mut()));
        kernels.axpy(T::one(), Pair::new(lower, u.rb_mut()));
        let (next_tau, head) = (reflector(cx, u.rb_mut()), u.get(0));
        u.set(0, T::one());
        kernels.reflect_bulge(tau.conj_if(true), v, [upper, v], diagonal);
        kernels.reflect_bulge(next_tau.conj_if(true), u.rb(), [lower, v], below.rb_mut());
        below.rb_mut().col(0).fill(T::zero());
        below.set(0, 0, head);
        u.set(0, next_tau);
    }
}
