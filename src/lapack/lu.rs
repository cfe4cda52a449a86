//! LU factorisation with partial pivoting, and solving with its factors.

use crate::engine::{self, Operand};
use crate::kernel::tuning::{LU_PANEL, LU_SMALL, split};
use crate::kernel::{Element, Triangular, Update, active};
use crate::runtime::crew;
use crate::view::{Diag, Mat, MatMut, Op, Region, Side, Uplo, Vector, VectorMut, blocks, share};
use crate::{level1, level3};

/// The caller's integer, holding a row counted from one.
pub trait Pivot: Copy + Send + Sync {
    fn of_row(row: usize) -> Self;
    fn row(self) -> usize;
}

/// Swaps row i of `a` with its pivot's, for each pivot in turn or in reverse. `a` starts at row
/// `top` of the matrix that the pivots speak of.
fn swap_rows<T: Element, P: Pivot>(a: MatMut<T>, top: usize, pivots: Vector<P>, reverse: bool) {
    const CYCLES_A_SWAP: usize = 4;
    let swap = |a: MatMut<T>| {
        // A few columns at a time, so that their rows stay in cache.
        for cols in blocks(0..a.cols(), 4) {
            for turn in 0..pivots.len() {
                let i = if reverse { pivots.len() - 1 - turn } else { turn };
                let other = pivots.get(i).row() - top;
                for column in cols.clone().map(|j| a.col(j)) {
                    let pair = (column.get(i), column.get(other));
                    column.set(i, pair.1);
                    column.set(other, pair.0);
                }
            }
        }
    };
    let cost = CYCLES_A_SWAP * pivots.len() * a.cols();
    let mut crew = crew::hire(cost);
    if crew.size() == 1 {
        return swap(a);
    }
    let tasks = crew.tasks_for(cost);
    crew.run(tasks, &|task| swap(a.col_block(share(a.cols(), 4, tasks, task))));
}

fn solve<T: Element>(uplo: Uplo, op: Op, factors: Mat<T>, b: MatMut<T>) {
    let diag = if uplo == Uplo::Lower { Diag::Unit } else { Diag::Stored };
    level3::triangular(
        Triangular { solve: true, uplo, op, diag },
        Side::Left,
        T::one(),
        factors,
        b,
    );
}

/// A = P L U. The factorisation is finished even if a pivot is zero.
pub fn getrf<T: Element, P: Pivot>(a: MatMut<T>, pivots: VectorMut<P>) -> Result<(), usize> {
    if a.is_empty() { Ok(()) } else { halve(a, 0, pivots) }
}

fn halve<T: Element, P: Pivot>(
    a: MatMut<T>,
    top: usize,
    pivots: VectorMut<P>,
) -> Result<(), usize> {
    let ((m, n), steps) = (a.shape(), pivots.len());
    if steps <= LU_PANEL || m.max(n) <= LU_SMALL {
        return by_columns(a, top, pivots);
    }
    let at = split(steps);
    let [a11, a12, a21, a22] = a.quadrants(at);
    let (early, late) = (pivots.slice(0..at), pivots.slice(at..steps));
    let first = halve(a.col_block(0..at), top, early);
    swap_rows(a.col_block(at..n), top, early.read(), false);
    // A12 = inverse(L11) A12, and A22 -= A21 A12
    solve(Uplo::Lower, Op::NONE, a11.read(), a12);
    let subtract = Update { alpha: -T::one(), beta: T::one() };
    engine::multiply(
        subtract,
        Operand::plain(a21.read()),
        Operand::plain(a12.read()),
        a22,
        Region::ALL,
    );
    let second = halve(a22, top + at, late);
    swap_rows(a21, top + at, late.read(), false);
    first.and(second)
}

/// The textbook elimination, rounded as reference LAPACK rounds it: a small matrix that is
/// singular there must be singular here.
fn by_columns<T: Element, P: Pivot>(
    a: MatMut<T>,
    top: usize,
    pivots: VectorMut<P>,
) -> Result<(), usize> {
    let ((m, n), kernels) = (a.shape(), active::<T>());
    let mut outcome = Ok(());
    for j in 0..pivots.len() {
        let row = j + level1::amax(a.col(j).slice(j..m).read());
        pivots.set(j, P::of_row(top + row));
        let (pivot, below) = (a.get(row, j), a.col(j).slice(j + 1..m));
        if pivot.is_zero() {
            outcome = outcome.and(Err(top + j + 1));
        } else if j + 1 < m {
            if row != j {
                kernels.swap(a.t().col(j), a.t().col(row));
            }
            match pivot.safe_reciprocal() {
                Some(reciprocal) => kernels.scal(reciprocal, below),
                None => (0..below.len()).for_each(|i| below.set(i, below.get(i).over(pivot))),
            }
        }
        let (rest, u) = (a.block(j + 1..m, j + 1..n), a.t().col(j).slice(j + 1..n));
        if !rest.is_empty() {
            kernels.eliminate(rest, below.read(), u.read());
        }
    }
    outcome
}

/// B = inverse(op(A)) B, from the factors of A.
pub fn getrs<T: Element, P: Pivot>(op: Op, factors: Mat<T>, pivots: Vector<P>, b: MatMut<T>) {
    if op.trans {
        solve(Uplo::Upper, op, factors, b);
        solve(Uplo::Lower, op, factors, b);
        swap_rows(b, 0, pivots, true);
    } else {
        swap_rows(b, 0, pivots, false);
        solve(Uplo::Lower, op, factors, b);
        solve(Uplo::Upper, op, factors, b);
    }
}
