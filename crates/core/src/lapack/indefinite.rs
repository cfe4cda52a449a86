//! A = L D L* or L D L' for a Hermitian or symmetric matrix that need not be definite, where D has
//! blocks of order 1 and 2: J. Bunch and L. Kaufman, *Some stable methods for calculating inertia
//! and solving symmetric linear systems*, 1977.
//!
//! It is stored as LAPACK stores it, so an exchange of rows does not reach the earlier columns of
//! L.

use super::workspace::{Lengths, with_room_if_any};
use super::{IntegersMut, largest_element, subtract_multiple, swap_columns};
use crate::context::Context;
use crate::engine::{self, Operand};
use crate::kernel::{Element, Update};
use crate::level1;
use crate::scalar::{Real, Scalar};
use crate::view::{Mat, MatMut, Op, Pair, Region, Symmetry, Uplo, Vector, VectorMut};
use num_traits::{Float, Zero};

/// Columns that are factored before the rest is updated. Each of them passes over them all.
const PANEL: usize = 32;
/// The order up to which every step updates the rest.
const SMALL: usize = 12;
/// (1 + sqrt(17)) / 8, which makes the growth of two steps of order 1 that of one step of order 2.
const ALPHA: f64 = 0.640_388_203_202_207_6;

pub fn sytrf_lengths() -> Lengths {
    Lengths::only(1)
}

/// The elements of workspace that `sytrf` can use. Callers count on a query giving at least `n`.
pub fn sytrf_workspace(n: usize) -> usize {
    n * (PANEL + 1)
}

/// A lower triangle, or an upper one that has been reversed. Nothing else of `a` is touched.
pub struct Indefinite<'a, T> {
    pub a: MatMut<'a, T>,
    pub symmetry: Symmetry,
    pub is_reversed: bool,
}

/// The inverse of a block of D of order 2. All is relative to its largest element, which is off the
/// diagonal.
pub(super) struct Inverse<T> {
    /// The elements above and below the diagonal, and their reciprocals.
    off: [(T, Option<T>); 2],
    diagonal: [T; 2],
    over_determinant: T,
}

#[inline(always)]
fn divided<T: Scalar>(x: T, (by, reciprocal): (T, Option<T>)) -> T {
    reciprocal.map_or_else(|| x.over(by), |reciprocal| x * reciprocal)
}

impl<T: Scalar> Inverse<T> {
    #[inline]
    pub fn of([first, above, below, last]: [T; 4]) -> Self {
        let reciprocal = above.safe_reciprocal();
        let other = if below == above { reciprocal } else { reciprocal.map(|x| x.conj_if(true)) };
        let off = [(above, reciprocal), (below, other)];
        let diagonal = [divided(first, off[0]), divided(last, off[1])];
        Self {
            off,
            diagonal,
            over_determinant: T::one().over(diagonal[0] * diagonal[1] - T::one()),
        }
    }

    /// What turns a row of L D into that row of L, for the block at the top of `w`.
    fn of_columns(w: Mat<T>, conj: bool) -> Self {
        Self::of([w.get(0, 0), w.get(1, 0), w.get(1, 0).conj_if(conj), w.get(1, 1)])
    }

    #[inline(always)]
    pub fn times(&self, [x, y]: [T; 2]) -> [T; 2] {
        let (x, y) = (divided(x, self.off[0]), divided(y, self.off[1]));
        [
            (self.diagonal[1] * x - y) * self.over_determinant,
            (self.diagonal[0] * y - x) * self.over_determinant,
        ]
    }
}

/// A block of D, whose last row and column change places with `row`.
#[derive(Clone, Copy)]
struct Step {
    order: usize,
    row: usize,
}

/// The factorisation is finished even if a block of D is zero.
pub fn sytrf<T: Element>(
    cx: Context,
    mut matrix: Indefinite<T>,
    pivots: &mut IntegersMut,
    spare: VectorMut<T>,
) -> Result<(), usize> {
    let (n, is_reversed) = (matrix.a.rows(), matrix.is_reversed);
    let (mut done, mut outcome) = (0, Ok(()));
    let place = |i: usize| if is_reversed { n - 1 - i } else { i };
    let mut record = |k: usize, Step { order, row }: Step, head: T| {
        let pivot = place(row) as isize + 1;
        (k..k + order).for_each(|i| pivots.set(place(i), if order == 1 { pivot } else { -pivot }));
        if order == 1 && (head.is_zero() || head.abs1().is_nan()) {
            outcome = outcome.and(Err(place(k) + 1));
        }
    };
    (0..n).for_each(|j| matrix.a.set(j, j, matrix.diagonal(matrix.a.get(j, j))));
    if n > SMALL {
        with_room_if_any(cx, sytrf_workspace(n), spare, |room, _| {
            let Some(mut room) = room else { return };
            while n - done > SMALL {
                done += matrix.factor_panel(cx, done, room.rb_mut(), &mut record);
            }
        });
    }
    while done < n {
        let step = matrix.factor_block(cx, done);
        record(done, step, matrix.a.get(done, done));
        done += step.order;
    }
    outcome
}

impl<T: Element> Indefinite<'_, T> {
    fn conj(&self) -> bool {
        T::COMPLEX && self.symmetry == Symmetry::Hermitian
    }

    fn diagonal(&self, x: T) -> T {
        if self.conj() { T::real(x.re()) } else { x }
    }

    /// Of the step at `k`, whose column from the diagonal on is `column`: the row whose own column
    /// must be looked at, unless the diagonal element will do. Among equals it is the first in the
    /// caller's order.
    fn rival(&self, cx: Context, k: usize, column: Vector<T>) -> Option<usize> {
        let (head, below) = (column.get(0).abs1(), column.split_at(1).1);
        let first = (!below.is_empty()).then(|| level1::amax(cx, below))?;
        let size = below.get(first).abs1();
        (head < T::Real::of(ALPHA) * size).then(|| {
            let mut later = first..if self.is_reversed { below.len() } else { first };
            k + 1 + later.rfind(|&i| below.get(i).abs1() == size).unwrap_or(first)
        })
    }

    /// The step, given that row's diagonal element and the largest of its others.
    ///
    /// The method does not bound L, and cancellation can leave a column so far below that row that
    /// L would overflow. Such a column is made zero, which reports the matrix as singular.
    fn choose(k: usize, mut column: VectorMut<T>, row: usize, rival: (T, T::Real)) -> Step {
        let (alpha, size) = (T::Real::of(ALPHA), column.get(row - k).abs1());
        let (head, diagonal, others) = (column.get(0).abs1(), rival.0.abs1(), rival.1);
        let overflows = |x: T::Real, by| x.is_finite() && (x / by * T::Real::of(4.0)).is_infinite();
        if head >= alpha * size * (size / others) && !head.is_zero() && !overflows(size, head) {
            Step { order: 1, row: k }
        } else if diagonal >= alpha * others && !diagonal.is_zero() {
            Step { order: 1, row }
        } else if overflows(others, size) {
            (0..column.len()).for_each(|i| column.set(i, T::zero()));
            Step { order: 1, row: k }
        } else {
            Step { order: 2, row }
        }
    }

    /// Exchanges rows and columns `i` and `j`, the later, in the columns from `first` on.
    fn exchange(&mut self, cx: Context, first: usize, i: usize, j: usize) {
        if i == j {
            return;
        }
        let (conj, n, a) = (self.conj(), self.a.rows(), &mut self.a);
        swap_columns(cx, a.rb_mut().col_block(first..i).t(), i, j);
        swap_columns(cx, a.rb_mut().row_block(j + 1..n), i, j);
        let held = a.get(i, i);
        a.set(i, i, a.get(j, j));
        a.set(j, j, held);
        a.set(j, i, a.get(j, i).conj_if(conj));
        let (column, rest) = a.rb_mut().block(i + 1..j + 1, i..j).split_at_col(1);
        let (mut column, mut row) = (column.col(0), rest.row(j - i - 1));
        for l in 0..row.len() {
            let held = column.get(l);
            column.set(l, row.get(l).conj_if(conj));
            row.set(l, held.conj_if(conj));
        }
    }

    /// Makes one step at `k`, and updates the rest.
    fn factor_block(&mut self, cx: Context, k: usize) -> Step {
        let (n, conj) = (self.a.rows(), self.conj());
        let rival = self.rival(cx, k, self.a.rb().col(k).slice(k..n));
        let step = rival.map_or(Step { order: 1, row: k }, |row| {
            let a = self.a.rb();
            let others = largest_element(cx, a.row(row).slice(k..row))
                .max(largest_element(cx, a.col(row).slice(row + 1..n)));
            let rival = (a.get(row, row), others);
            Self::choose(k, self.a.rb_mut().col(k).slice(k..n), row, rival)
        });
        self.exchange(cx, k, k + step.order - 1, step.row);
        let head = self.a.get(k, k);
        if step.order == 1 && (head.is_zero() || head.abs1().is_nan()) {
            return step;
        }
        let (mut w, mut rest) = self.a.rb_mut().block(k..n, k..n).split_at_col(step.order);
        let inverse = (step.order == 2).then(|| Inverse::of_columns(w.rb(), conj));
        let (w0, w1) = w.rb_mut().split_at_col(1);
        let (w0, reciprocal) = (w0.col(0).into_slice(), head.safe_reciprocal());
        let w1 = if step.order == 2 { w1.col(0).into_slice() } else { &mut [] };
        for j in step.order..n - k {
            let column = &mut rest.rb_mut().col(j - step.order).into_slice()[j..];
            let l = match &inverse {
                Some(inverse) => inverse.times([w0[j], w1[j]]),
                None => [reciprocal.map_or_else(|| w0[j].over(head), |by| w0[j] * by); 2],
            };
            subtract_multiple(cx, l[0].conj_if(conj), Vector::of(&w0[j..]), column);
            w0[j] = l[0];
            if inverse.is_some() {
                subtract_multiple(cx, l[1].conj_if(conj), Vector::of(&w1[j..]), column);
                w1[j] = l[1];
            }
            column[0] = if conj { T::real(column[0].re()) } else { column[0] };
        }
        step
    }

    /// C -= L W*, or L W', on `region`.
    #[inline(never)]
    fn subtract(cx: Context, conj: bool, [l, w]: [Mat<T>; 2], c: MatMut<T>, region: Region) {
        let w = Operand::new(w, Op { trans: true, conj });
        engine::multiply(cx, Update::subtract(), Operand::plain(l), w, c, region);
    }

    /// Puts into column `to` of W the true column `source` of A, from row `k` on.
    fn load(&self, cx: Context, [first, k]: [usize; 2], source: usize, w: MatMut<T>, to: usize) {
        let (n, a, conj) = (self.a.rows(), self.a.rb(), self.conj());
        let (known, column) = w.two_col_blocks(0..k - first, to..to + 1);
        let mut column = column.col(0).slice(k..n);
        let (upper, lower) = column.rb_mut().split_at(source - k);
        cx.kernels().copy_vector(conj, Pair::new(a.row(source).slice(k..source), upper));
        cx.kernels().copy_vector(false, Pair::new(a.col(source).slice(source..n), lower));
        let factors = [a.block(k..n, first..k), known.rb().row_block(source..source + 1)];
        Self::subtract(cx, conj, factors, column.rb_mut().into_column(), Region::ALL);
        column.set(source - k, self.diagonal(column.get(source - k)));
    }

    /// Factors some columns from `first` on, and says how many. Meanwhile the rest of A stays as it
    /// is, and the true matrix is A - L W*, where W = L D.
    fn factor_panel(
        &mut self,
        cx: Context,
        first: usize,
        room: VectorMut<T>,
        record: &mut dyn FnMut(usize, Step, T),
    ) -> usize {
        let (n, mut k, mut steps) = (self.a.rows(), first, [None; PANEL]);
        let mut w = MatMut::within(room, n, PANEL + 1);
        while k < n.min(first + PANEL) {
            let j = k - first;
            self.load(cx, [first, k], k, w.rb_mut(), j);
            let mut step = Step { order: 1, row: k };
            if let Some(row) = self.rival(cx, k, w.rb().col(j).slice(k..n)) {
                self.load(cx, [first, k], row, w.rb_mut(), j + 1);
                let other = w.rb().col(j + 1);
                let others = largest_element(cx, other.slice(k..row))
                    .max(largest_element(cx, other.slice(row + 1..n)));
                let rival = (other.get(row), others);
                step = Self::choose(k, w.rb_mut().col(j).slice(k..n), row, rival);
                if step.order == 1 && step.row == row {
                    swap_columns(cx, w.rb_mut().row_block(k..n), j, j + 1);
                }
            }
            let last = k + step.order - 1;
            self.exchange(cx, first, last, step.row);
            swap_columns(cx, w.rb_mut().col_block(0..j + step.order).t(), last, step.row);
            self.store(cx, k, w.rb().block(k..n, j..j + step.order));
            record(k, step, w.get(k, j));
            (steps[j], k) = (Some(step), k + step.order);
        }
        let (conj, [_, _, l, rest]) = (self.conj(), self.a.rb_mut().quadrants(k));
        let factors = [l.rb().col_block(first..k), w.rb().block(k..n, 0..k - first)];
        Self::subtract(cx, conj, factors, rest, Region::triangle(Uplo::Lower));
        (k..n).filter(|_| conj).for_each(|j| self.a.set(j, j, T::real(self.a.get(j, j).re())));
        for (j, step) in
            steps.into_iter().enumerate().rev().filter_map(|(j, step)| Some((first + j, step?)))
        {
            swap_columns(cx, self.a.rb_mut().col_block(first..j).t(), j + step.order - 1, step.row);
        }
        k - first
    }

    /// Turns a step's columns of W into its block of D and its columns of L.
    fn store(&mut self, cx: Context, k: usize, w: Mat<T>) {
        let inverse = (w.cols() == 2).then(|| Inverse::of_columns(w, self.conj()));
        let (mut a, head) = (self.a.rb_mut().block(k..k + w.rows(), k..k + w.cols()), w.get(0, 0));
        a.set(0, 0, head);
        let Some(inverse) = inverse else {
            let (from, mut to) = (w.col(0).split_at(1).1, a.col(0).split_at(1).1);
            let is_singular = head.is_zero() || head.abs1().is_nan();
            return match if is_singular { Some(T::one()) } else { head.safe_reciprocal() } {
                Some(reciprocal) => {
                    cx.kernels().axpby(Update::scale(reciprocal), Pair::new(from, to))
                }
                None => (0..to.len()).for_each(|i| to.set(i, from.get(i).over(head))),
            };
        };
        a.set(1, 0, w.get(1, 0));
        a.set(1, 1, w.get(1, 1));
        let ((x, y), w) = (a.split_at_row(2).1.split_at_col(1), w.split_at_row(2).1);
        let (from, [x, y]) =
            ([w.col(0), w.col(1)], [x, y].map(|column| column.col(0).into_slice()));
        for (i, (x, y)) in x.iter_mut().zip(y).enumerate() {
            [*x, *y] = inverse.times([from[0].get(i), from[1].get(i)]);
        }
    }
}
