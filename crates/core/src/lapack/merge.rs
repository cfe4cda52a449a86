//! The step of the symmetric eigenproblem's divide and conquer that joins two solved halves.
//!
//! The method is that of M. Gu and S. C. Eisenstat, *A divide-and-conquer algorithm for the
//! symmetric tridiagonal eigenproblem*, 1995. It finds the z for which the computed roots are exact,
//! so that the eigenvectors are orthogonal however close the roots lie.

use super::Pivot;
use super::secular::Secular;
use crate::context::Context;
use crate::engine::{self, Operand};
use crate::kernel::{Element, Root, Update};
use crate::level1;
use crate::scalar::Real;
use crate::tuning::{SECULAR_DIVISION, SECULAR_ROOT, VECTOR_UNIT};
use crate::view::{Mat, MatMut, Region, Vector, VectorMut};

/// What deflation has left of diag(poles) + rho z z', and of the halves' eigenvectors.
pub struct Deflated<'a, R, P> {
    pub poles: Vector<'a, R>,
    /// It is overwritten.
    pub z: VectorMut<'a, R>,
    pub rho: R,
    /// The pole that each of the halves' eigenvectors belongs to.
    pub order: Vector<'a, P>,
    /// The upper rows of the first of those vectors, and the lower rows of the last. The rest is zero.
    pub halves: [Mat<'a, R>; 2],
}

/// Between the stages, each root waits in the first two rows of its eigenvector.
fn root_in<R: Real>(column: Vector<R>) -> Root<R> {
    Root { pole: column.get(0), offset: column.get(1) }
}

/// The eigenvalues and eigenvectors of the joined problem. `work` holds a copy of as many rows of
/// `vectors` as either half has columns.
pub fn merge<R: Real + Element, P: Pivot>(
    cx: Context,
    problem: Deflated<R, P>,
    mut values: VectorMut<R>,
    mut vectors: MatMut<R>,
    mut work: VectorMut<R>,
) -> Result<(), usize> {
    let (Deflated { poles, z, rho, order, halves }, k) = (problem, values.len());
    let secular = Secular { poles, z: z.rb(), rho };
    if k == 1 {
        let root = secular.root(cx.kernels(), 0).ok_or(1usize)?;
        values.set(0, root.pole + root.offset);
        vectors.set(0, 0, R::one());
    } else if k > 1 {
        let mut square = vectors.rb_mut().row_block(0..k);
        find_roots(cx, secular, values, square.rb_mut())?;
        eigenvectors(cx, poles, z, order, square, work.rb_mut().slice(0..k));
    }

    // The lower half comes first: its result lies below the rows that the upper half reads.
    let [upper, lower] = halves;
    let (all, middle) = (vectors.rows(), upper.rows());
    for (half, from, to) in
        [(lower, k - lower.cols()..k, middle..all), (upper, 0..upper.cols(), 0..middle)]
    {
        let mut copy = MatMut::within(work.rb_mut(), from.len(), k);
        cx.kernels().copy(R::one(), vectors.rb().row_block(from), false, copy.rb_mut());
        let (half, copy) = (Operand::plain(half), Operand::plain(copy.rb()));
        let to = vectors.rb_mut().row_block(to);
        engine::multiply(cx, Update::copy(), half, copy, to, Region::ALL);
    }
    Ok(())
}

/// The cost of dividing once for each element of a k by k matrix.
fn divisions<R>(k: usize) -> usize {
    k * k * size_of::<R>() / SECULAR_DIVISION
}

fn find_roots<R: Real + Element>(
    cx: Context,
    secular: Secular<R>,
    mut values: VectorMut<R>,
    mut square: MatMut<R>,
) -> Result<(), usize> {
    let k = values.len();
    let threads = cx.threads_for(SECULAR_ROOT.0 * divisions::<R>(k) + SECULAR_ROOT.1 * k);
    threads.by_cols(square.rb_mut(), 1, threads.tasks(), |cols, mut part| {
        for (here, j) in cols.enumerate() {
            let missing = Root { pole: R::nan(), offset: R::nan() };
            let root = secular.root(cx.kernels(), j).unwrap_or(missing);
            part.set(0, here, root.pole);
            part.set(1, here, root.offset);
        }
    });
    (0..k).for_each(|j| values.set(j, square.get(0, j) + square.get(1, j)));
    if (0..k).any(|j| values.get(j).is_nan()) { Err(1) } else { Ok(()) }
}

/// Replaces each root by its eigenvector, whose rows are in `order`.
fn eigenvectors<R: Real + Element, P: Pivot>(
    cx: Context,
    poles: Vector<R>,
    mut z: VectorMut<R>,
    order: Vector<P>,
    square: MatMut<R>,
    mut spare: VectorMut<R>,
) {
    let (kernels, k) = (cx.kernels(), poles.len());
    let threads = cx.threads_for(divisions::<R>(k));

    // z_i^2 is proportional to (root_i - pole_i) times (pole_i - root_j) / (pole_i - pole_j) for
    // every other j.
    threads.by_rows(spare.rb_mut(), VECTOR_UNIT, threads.tasks(), |rows, mut product| {
        for (here, i) in rows.clone().enumerate() {
            product.set(here, -root_in(square.rb().col(i)).up_to(poles.get(i)));
        }
        for j in 0..k {
            let inside = |i: usize| i.clamp(rows.start, rows.end);
            for side in [rows.start..inside(j), inside(j + 1)..rows.end] {
                let part = product.rb_mut().slice(side.start - rows.start..side.end - rows.start);
                let root = root_in(square.rb().col(j));
                kernels.secular_factor(poles.slice(side), root, poles.get(j), part);
            }
        }
    });
    (0..k).for_each(|i| z.set(i, spare.get(i).sqrt().copysign(z.get(i))));

    // Reordering z and the poles once spares reordering every vector.
    (0..k).for_each(|i| spare.set(i, z.get(order.get(i).row())));
    (0..k).for_each(|i| z.set(i, poles.get(order.get(i).row())));
    let (poles, z) = (z.rb(), spare.rb());
    threads.by_cols(square, 1, threads.tasks(), |cols, mut part| {
        for here in 0..cols.len() {
            let mut vector = part.rb_mut().col(here);
            kernels.secular_vector(poles, z, root_in(vector.rb()), vector.rb_mut());
            kernels.scal(level1::nrm2(cx.serial(), vector.rb()).recip(), vector);
        }
    });
}
