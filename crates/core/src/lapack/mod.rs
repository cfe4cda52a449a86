//! The part of LAPACK that keelblas provides.
//!
//! A failure is reported as LAPACK's INFO counts it: for a factorisation, the order of the leading
//! minor at fault.
#![forbid(unsafe_code)]

mod bidiagonal;
mod cholesky;
mod eigen;
mod householder;
mod inverse;
mod least_squares;
mod lu;
mod qr;
mod scaling;
mod spectrum;
mod svd;
mod tridiagonal;
mod workspace;

pub use cholesky::{potrf, potrs};
pub use eigen::{Eigenproblem, Wanted, syevd, syevr};
pub use householder::Reflectors;
pub use inverse::{first_zero, getri, getri_workspace, lauum, potri, trtri};
pub use least_squares::{gels, gelsd};
pub use lu::{Pivot, getrf, getrs, swap_rows};
pub use qr::{geqrf, orgqr, qr_workspace};
pub use svd::{SingularVectors, gesdd};
pub use workspace::Workspace;

use crate::context::Context;
use crate::engine::{self, Operand};
use crate::kernel::{Element, Update};
use crate::level3;
use crate::view::{Mat, MatMut, Op, Region, Vector, VectorMut};

/// Why a decomposition has no result. Its outputs then hold nothing of use.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Failure {
    Nan,
    Infinite,
    NoConvergence,
}

// The engine is inlined into its callers, which here are many.

/// C = alpha op(A) B + beta C
#[inline(never)]
fn product<T: Element>(
    cx: Context,
    update: Update<T>,
    (a, op): (Mat<T>, Op),
    b: Mat<T>,
    c: MatMut<T>,
) {
    engine::multiply(cx, update, Operand::new(a, op), Operand::plain(b), c, Region::ALL);
}

/// C -= A B*, on `region`.
#[inline(never)]
fn subtract_outer<T: Element>(cx: Context, a: Mat<T>, b: Mat<T>, c: MatMut<T>, region: Region) {
    let (a, b) = (Operand::plain(a), Operand::new(b, Op::ADJOINT));
    engine::multiply(cx, Update::subtract(), a, b, c, region);
}

/// y = alpha op(A) x + beta y
#[inline(never)]
fn vector_product<T: Element>(
    cx: Context,
    update: Update<T>,
    (a, op): (Mat<T>, Op),
    x: Vector<T>,
    y: VectorMut<T>,
) {
    if !y.is_empty() {
        engine::multiply_vector(cx, update, Operand::new(a, op), x, y);
    }
}

fn copy<T: Element>(cx: Context, from: Mat<T>, to: MatMut<T>) {
    let by_rows = !to.is_column_major();
    level3::omatcopy(cx, T::one(), from.t_if(by_rows), Op::NONE, to.t_if(by_rows));
}

fn clear<T: Element>(cx: Context, a: MatMut<T>) {
    engine::scale(cx, T::zero(), a, Region::ALL);
}

fn set_identity<T: Element>(cx: Context, mut a: MatMut<T>) {
    clear(cx, a.rb_mut());
    (0..a.rows().min(a.cols())).for_each(|j| a.set(j, j, T::one()));
}

fn conjugate<T: Element>(mut a: MatMut<T>) {
    for j in 0..if T::COMPLEX { a.cols() } else { 0 } {
        (0..a.rows()).for_each(|i| a.set(i, j, a.get(i, j).conj_if(true)));
    }
}
