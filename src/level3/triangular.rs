//! trmm and trsm. Transposing makes every case X T or X inverse(T); halving T leaves products for
//! the engine, and small triangles for the kernel.

use crate::engine::{self, Operand};
use crate::kernel::tuning::*;
use crate::kernel::{Element, Triangular, Update, active};
use crate::runtime::crew;
use crate::runtime::scratch::{self, Buffer};
use crate::view::{Band, Diag, Mat, MatMut, Op, Region, Side, Uplo, Vector, blocks, share};
use crate::{level1, level2};
use num_traits::Float;

/// B = alpha op(A) B or alpha B op(A), with the inverse of op(A) if solving.
pub fn triangular<T: Element>(how: Triangular, side: Side, alpha: T, a: Mat<T>, b: MatMut<T>) {
    if b.is_empty() {
        return;
    }
    if alpha.is_zero() {
        return engine::scale(alpha, b, Region::ALL);
    }
    let (flip, x) = (how.op.trans != (side == Side::Left), b.t_if(side == Side::Left));
    let (t, uplo) = (a.t_if(flip), how.uplo.flipped_if(flip));
    if x.rows() == 1 {
        // x' = T' x', with T's columns contiguous or its rows.
        let (x, trans) = (x.t().col(0), t.is_column_major());
        let how = Triangular { uplo: uplo.flipped_if(!trans), op: Op { trans, ..how.op }, ..how };
        level1::axpby(T::zero(), x.read(), alpha, x);
        return level2::triangular(Band::full(t.t_if(!trans), Region::triangle(how.uplo)), how, x);
    }
    halve(Triangular { uplo, op: Op { trans: false, ..how.op }, ..how }, alpha, t, x);
}

fn halve<T: Element>(how: Triangular, alpha: T, t: Mat<T>, x: MatMut<T>) {
    let n = t.rows();
    if n <= TRIANGLE_BLOCK {
        return diagonal_block(how, alpha, t, x);
    }
    let at = split(n);
    let [t11, t12, t21, t22] = t.quadrants(at);
    let (left, right) = ((t11, x.col_block(0..at)), (t22, x.col_block(at..n)));
    // `source` does not depend on `target`.
    let (source, link, target) =
        if how.uplo == Uplo::Upper { (left, t12, right) } else { (right, t21, left) };
    let add = |alpha, beta| {
        engine::multiply(
            Update { alpha, beta },
            Operand::plain(source.1.read()),
            Operand::new(link, how.op),
            target.1,
            Region::ALL,
        );
    };
    if how.solve {
        halve(how, alpha, source.0, source.1);
        add(-T::one(), alpha);
        halve(how, T::one(), target.0, target.1);
    } else {
        halve(how, alpha, target.0, target.1);
        add(alpha, T::one());
        halve(how, alpha, source.0, source.1);
    }
}

#[inline(never)]
fn diagonal_block<T: Element>(how: Triangular, alpha: T, t: Mat<T>, x: MatMut<T>) {
    let (kernels, n) = (active::<T>(), t.rows());
    let mut diagonal = Buffer::<{ TRIANGLE_BLOCK * 16 }>::new();
    let diagonal = diagonal.elements().slice(0..if how.diag == Diag::Unit { 0 } else { n });
    for j in 0..diagonal.len() {
        let entry = if how.solve { t.get(j, j).safe_reciprocal() } else { Some(t.get(j, j)) };
        let Some(entry) = entry else { return divide(how, alpha, t, x) };
        diagonal.set(j, entry);
    }

    // Tiles walk down T's columns. If those are far from contiguous, a copy soon pays.
    let scattered =
        t.rs().unsigned_abs() * n * size_of::<T>() > 2 * L1 && x.rows() >= 8 * kernels.tiles.mr;
    let mut lease = if scattered { scratch::try_lease(n * n * size_of::<T>()) } else { None };
    let t = lease.as_mut().map_or(t, |lease| {
        let copy = MatMut::within(lease.elements(), n, n);
        kernels.copy(T::one(), t, false, copy);
        copy.read()
    });

    let cost = (x.rows() * n * (n + 16) * T::PARTS) >> (kernels.tiles.lanes.trailing_zeros() + 2);
    let mut crew = crew::hire(cost);
    if crew.size() == 1 {
        return panels(how, alpha, t, diagonal.read(), x);
    }
    let tasks = crew.tasks_for(cost);
    crew.run(tasks, &|task| {
        panels(
            how,
            alpha,
            t,
            diagonal.read(),
            x.row_block(share(x.rows(), kernels.tiles.mr, tasks, task)),
        )
    });
}

/// Takes X through the kernel a panel at a time: where it lies if it can, else through a copy.
fn panels<T: Element>(how: Triangular, alpha: T, t: Mat<T>, diagonal: Vector<T>, x: MatMut<T>) {
    let (kernels, n, conj) = (active::<T>(), t.rows(), how.op.conj);
    let mut buffer = Buffer::<{ TRIANGLE_BLOCK * 3 * 64 }>::new();
    let buffer = buffer.elements();
    let can_stay = x.rs() == 1
        && alpha.is_one()
        && !(T::COMPLEX && conj)
        && !(x.cs().unsigned_abs() * size_of::<T>()).is_multiple_of(ALIASING_STRIDE);
    for rows in blocks(0..x.rows(), kernels.tiles.mr) {
        let height =
            if rows.len() <= kernels.tiles.lanes { kernels.tiles.lanes } else { kernels.tiles.mr };
        let home = x.row_block(rows.clone());
        let in_place = can_stay && rows.len() == height;
        let panel = if in_place { home } else { MatMut::within(buffer, height, n) };
        if rows.len() < height {
            // Arithmetic on a quiet NaN raises no flag.
            buffer.slice(0..height * n).fill(T::new(T::Real::nan(), T::Real::nan()));
        }
        let used = panel.row_block(0..rows.len());
        // X conj(T) is the conjugate of conj(X) T.
        if !in_place {
            kernels.copy(alpha.conj_if(conj), home.read(), conj, used);
        }
        if how.uplo == Uplo::Upper {
            kernels.panel_triangular(how.solve, t, diagonal, panel);
        } else {
            kernels.panel_triangular(
                how.solve,
                t.reversed(),
                diagonal.reversed(),
                panel.reversed_cols(),
            );
        }
        if !in_place {
            kernels.copy(T::one(), used.read(), conj, home);
        }
    }
}

/// A solve by true division, for a diagonal whose reciprocals would overflow or lose digits.
#[cold]
fn divide<T: Element>(how: Triangular, alpha: T, t: Mat<T>, x: MatMut<T>) {
    let (t, x) = if how.uplo == Uplo::Upper { (t, x) } else { (t.reversed(), x.reversed_cols()) };
    let entry = |i: usize, j: usize| t.get(i, j).conj_if(how.op.conj);
    engine::scale(alpha, x, Region::ALL);
    for j in 0..x.cols() {
        for i in 0..j {
            active().axpy(-entry(i, j), x.col(i).read(), x.col(j));
        }
        for i in 0..x.rows() {
            x.set(i, j, x.get(i, j).over(entry(j, j)));
        }
    }
}
