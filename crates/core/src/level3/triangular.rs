//! trmm and trsm. Transposing makes every case X T or X inverse(T); halving T leaves products for
//! the engine, and small triangles for the kernel.

use crate::context::{Buffer, Context};
use crate::engine::{self, Operand};
use crate::halving::{Halving, Step};
use crate::kernel::{Element, Geometry, Kernels, PANEL_BYTES, Update};
use crate::scalar::Complex;
use crate::tuning::*;
use crate::view::{
    Band, Diag, Mat, MatMut, Op, Pair, Region, Side, Triangular, Uplo, Vector, blocks,
};
use crate::{level2, low_order};

/// B = alpha op(A) B or alpha B op(A), with the inverse of op(A) if solving.
pub fn triangular<T: Element>(
    cx: Context,
    how: Triangular,
    side: Side,
    alpha: T,
    a: Mat<T>,
    b: MatMut<T>,
) {
    if b.is_empty() {
        return;
    }
    if alpha.is_zero() {
        return engine::scale(cx, alpha, b, Region::ALL);
    }
    let (flip, mut x) = (how.op.trans != (side == Side::Left), b.t_if(side == Side::Left));
    let (t, uplo) = (a.t_if(flip), how.uplo.flipped_if(flip));
    if how.solve && low_order::suits::<T>(t.rows(), x.rows()) {
        engine::scale(cx, alpha, x.rb_mut(), Region::ALL);
        let (t, x) = if uplo == Uplo::Upper { (t, x) } else { (t.reversed(), x.reversed_cols()) };
        return low_order::solve(t.t(), how.op.conj, how.diag, x.t());
    }
    if x.rows() == 1 {
        // x' = T' x', with T's columns contiguous or its rows.
        let trans = t.is_column_major();
        let how = Triangular { uplo: uplo.flipped_if(!trans), op: Op { trans, ..how.op }, ..how };
        let t = Band::full(t.t_if(!trans), Region::triangle(how.uplo));
        engine::scale(cx, alpha, x.rb_mut(), Region::ALL);
        return level2::triangular(cx, t, how, x.row(0));
    }
    let how = Triangular { uplo, op: Op { trans: false, ..how.op }, ..how };
    if t.rows() <= TRIANGLE_BLOCK {
        diagonal_block(cx, how, alpha, t, x);
    } else {
        by_halves(cx, how, alpha, t, x);
    }
}

#[inline(never)]
fn by_halves<T: Element>(cx: Context, how: Triangular, alpha: T, t: Mat<T>, mut x: MatMut<T>) {
    let (n, forward) = (t.rows(), how.uplo == Uplo::Upper);
    // A solve scales each column by alpha the first time that it comes to it. That is in the first
    // diagonal block, or in a rectangle whose source includes that block.
    let first = if forward { 0 } else { n - 1 };
    let once = |at: &core::ops::Range<usize>| if at.contains(&first) { alpha } else { T::one() };
    let halving =
        Halving { solve: how.solve, forward, cut: |n| (n > TRIANGLE_BLOCK).then(|| split(n)) };
    halving.steps(0..n, &mut |step| match step {
        Step::Diagonal(at) => {
            let alpha = if how.solve { once(&at) } else { alpha };
            diagonal_block(
                cx,
                how,
                alpha,
                t.block(at.clone(), at.clone()),
                x.rb_mut().col_block(at),
            );
        }
        Step::Rectangle { source, target } => {
            let update = if how.solve {
                Update { alpha: -T::one(), beta: once(&source) }
            } else {
                Update { alpha, beta: T::one() }
            };
            let (from, to) = x.rb_mut().two_col_blocks(source.clone(), target.clone());
            let link = Operand::new(t.block(source, target), how.op);
            engine::multiply(cx, update, Operand::plain(from.rb()), link, to, Region::ALL);
        }
    });
}

#[inline(never)]
fn diagonal_block<T: Element>(cx: Context, how: Triangular, alpha: T, t: Mat<T>, mut x: MatMut<T>) {
    let (kernels, (m, n)) = (cx.kernels::<T>(), x.shape());
    let &Geometry { lanes, mr, .. } = kernels.geometry();
    let mut buffer = Buffer::<{ TRIANGLE_BLOCK * size_of::<Complex<f64>>() }>::new();
    let mut diagonal = buffer.elements().slice(0..if how.diag == Diag::Unit { 0 } else { n });
    for j in 0..diagonal.len() {
        let entry = if how.solve { t.get(j, j).safe_reciprocal() } else { Some(t.get(j, j)) };
        let Some(entry) = entry else { return divide(cx, how, alpha, t, x) };
        diagonal.set(j, entry);
    }

    let cost = (m * n * (n + TRIANGLE_COLUMN) * T::PARTS) >> (lanes.trailing_zeros() + 2);
    let mut apply = |t: Mat<T>| {
        let threads = cx.threads_for(cost);
        threads.by_rows(x.rb_mut(), mr, threads.tasks(), |_, x| {
            panels(kernels, how, alpha, t, diagonal.rb(), x);
        });
    };
    // Tiles walk down T's columns. If those are far from contiguous, a copy soon pays.
    let copy_pays = t.rs().unsigned_abs() * n * size_of::<T>() > COPY_TRIANGLE.span
        && m >= COPY_TRIANGLE.panels * mr;
    let copied = copy_pays
        && cx.try_with_scratch(n * n, |room| {
            let mut copy = MatMut::within(room, n, n);
            let is_lower = how.uplo == Uplo::Lower;
            copy_above_diagonal(kernels, t.t_if(is_lower), copy.rb_mut().t_if(is_lower));
            apply(copy.rb());
        });
    if !copied {
        apply(t);
    }
}

/// The rest of `from` is not ours to read: another thread may be writing it.
fn copy_above_diagonal<T: Element>(kernels: &Kernels<T>, from: Mat<T>, mut to: MatMut<T>) {
    let by_rows = !to.is_column_major();
    for cols in blocks(0..from.cols(), MATRIX_UNIT) {
        let above = to.rb_mut().block(0..cols.start, cols.clone()).t_if(by_rows);
        kernels.copy(T::one(), from.block(0..cols.start, cols.clone()).t_if(by_rows), false, above);
        for j in cols.clone() {
            (cols.start..j).for_each(|i| to.set(i, j, from.get(i, j)));
        }
    }
}

/// Takes X through the kernel: where it lies if it can, else through a copy of some rows at a time.
#[inline(never)]
fn panels<T: Element>(
    kernels: &Kernels<T>,
    how: Triangular,
    alpha: T,
    t: Mat<T>,
    diagonal: Vector<T>,
    mut x: MatMut<T>,
) {
    let (&Geometry { lanes, mr, .. }, n, conj) = (kernels.geometry(), t.rows(), how.op.conj);
    let mut buffer = Buffer::<{ TRIANGLE_BLOCK * PANEL_BYTES }>::new();
    let mut room = buffer.elements();
    let can_stay = x.rs() == 1
        && alpha.is_one()
        && !(T::COMPLEX && conj)
        && !(x.cs().unsigned_abs() * size_of::<T>()).is_multiple_of(ALIASING_STRIDE);
    // The kernel knows upper triangles, and a lower one is an upper one backwards.
    let kernel = |panel: MatMut<T>| match how.uplo {
        Uplo::Upper => kernels.panel_triangular(how.solve, t, diagonal, panel),
        Uplo::Lower => kernels.panel_triangular(
            how.solve,
            t.reversed(),
            diagonal.reversed(),
            panel.reversed_cols(),
        ),
    };
    let (m, whole) = (x.rows(), if x.rows() < mr { 0 } else { x.rows() / mr * mr });
    let staying = if !can_stay {
        0
    } else if m - whole == lanes {
        m
    } else {
        whole
    };
    if staying > 0 {
        kernel(x.rb_mut().row_block(0..staying));
    }
    let mut rows = 0..staying;
    while rows.end < m {
        let height = match m - rows.end {
            left if left <= lanes => lanes,
            left if left < 2 * mr => mr,
            _ => (whole - rows.end).min((TRIANGLE_COPY / size_of::<T>() / (n * mr)).max(1) * mr),
        };
        rows = rows.end..m.min(rows.end + height);
        let (used, home) = (0..rows.len(), x.rb_mut().row_block(rows.clone()));
        if used.len() < height {
            // Arithmetic on a quiet NaN raises no flag.
            room.rb_mut().slice(0..height * n).fill(T::all_nan());
        }
        let mut panel = MatMut::within(room.rb_mut(), height, n);
        // X conj(T) is the conjugate of conj(X) T.
        kernels.copy(alpha.conj_if(conj), home.rb(), conj, panel.rb_mut().row_block(used.clone()));
        kernel(panel.rb_mut());
        kernels.copy(T::one(), panel.rb().row_block(used), conj, home);
    }
}

/// A solve by true division, for a diagonal whose reciprocals would overflow or lose digits.
#[cold]
fn divide<T: Element>(cx: Context, how: Triangular, alpha: T, t: Mat<T>, x: MatMut<T>) {
    let (t, mut x) =
        if how.uplo == Uplo::Upper { (t, x) } else { (t.reversed(), x.reversed_cols()) };
    let entry = |i: usize, j: usize| t.get(i, j).conj_if(how.op.conj);
    engine::scale(cx, alpha, x.rb_mut(), Region::ALL);
    for j in 0..x.cols() {
        let (solved, rest) = x.rb_mut().split_at_col(j);
        let mut column = rest.col(0);
        for i in 0..j {
            cx.kernels().axpy(-entry(i, j), Pair::new(solved.rb().col(i), column.rb_mut()));
        }
        for i in 0..column.len() {
            column.set(i, column.get(i).over(entry(j, j)));
        }
    }
}
