//! The part of LAPACK that keelblas provides.
//!
//! A failure is reported as LAPACK's INFO counts it: for a factorisation, the order of the leading
//! minor at fault.
#![forbid(unsafe_code)]

mod accurate_svd;
mod balance;
mod band_cholesky;
mod band_lu;
mod bidiagonal;
mod cholesky;
mod complete_orthogonal;
mod condition;
mod eigen;
mod hessenberg;
mod householder;
mod indefinite;
mod indefinite_solve;
mod integers;
mod inverse;
mod least_squares;
mod lu;
mod norm;
mod pencil;
mod pivoted_qr;
mod qr;
mod scaling;
mod schur;
mod spectrum;
mod svd;
mod sylvester;
mod tridiagonal;
mod tridiagonal_eigen;
mod two_stage;
mod unsymmetric;
mod workspace;

pub use accurate_svd::{Destination, gelss, gelss_lengths, gesvd, gesvd_lengths};
pub use band_cholesky::{pbtrf, pbtrs};
pub use band_lu::{gbtrf, gbtrs};
pub use cholesky::{potrf, potrs};
pub use complete_orthogonal::{gelsy, gelsy_lengths};
pub use condition::{condition_lengths, gecon, pocon, trcon};
pub use eigen::{Eigenproblem, Wanted, syevd, syevr};
pub use eigen::{syev_lengths, syevd_lengths, syevr_lengths, syevx_lengths};
pub use hessenberg::{gehrd, gehrd_lengths};
pub use householder::Reflectors;
pub use indefinite::{Indefinite, sytrf, sytrf_lengths, sytrf_workspace};
pub use indefinite_solve::{are_exchanges, sytrs};
pub use integers::{Integers, IntegersMut};
pub use inverse::{first_zero, getri, getri_lengths, getri_workspace, lauum, potri, trtri};
pub use least_squares::{gels, gels_lengths, gelsd, gelsd_lengths};
pub use lu::{Pivot, getrf, getrs, swap_rows};
pub use norm::{Norm, lange};
pub use pencil::{Form, Pencil};
pub use pivoted_qr::{geqp3, geqp3_lengths};
pub use qr::{geqrf, orgqr, qr_lengths, qr_workspace};
pub use svd::{SingularVectors, gesdd, gesdd_lengths};
pub use sylvester::{Sylvester, trsyl};
pub use tridiagonal_eigen::{Tridiagonal, stev_lengths, stevd_lengths};
pub use tridiagonal_eigen::{stemr_lengths, stevr_lengths};
pub use two_stage::two_stage_order;
pub use unsymmetric::{Eigenvalues, gees, gees_lengths, geev, geev_lengths};
pub use unsymmetric::{hseqr, hseqr_lengths, sort_schur};
pub use workspace::{Lengths, Workspace};

use crate::context::Context;
use crate::engine::{self, Operand};
use crate::kernel::{Element, Update};
use crate::scalar::Real;
use crate::tuning::SHORT_VECTOR;
use crate::view::{Mat, MatMut, Op, Pair, Region, Vector, VectorMut};
use crate::{level1, level3};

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

/// C = alpha A op(B) + beta C
#[inline(never)]
fn product_with<T: Element>(
    cx: Context,
    update: Update<T>,
    a: Mat<T>,
    (b, op): (Mat<T>, Op),
    c: MatMut<T>,
) {
    engine::multiply(cx, update, Operand::plain(a), Operand::new(b, op), c, Region::ALL);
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

pub fn set_identity<T: Element>(cx: Context, mut a: MatMut<T>) {
    clear(cx, a.rb_mut());
    (0..a.rows().min(a.cols())).for_each(|j| a.set(j, j, T::one()));
}

#[inline]
fn swap_columns<T: Element>(cx: Context, mut a: MatMut<T>, i: usize, j: usize) {
    if i != j && a.rows() > SHORT_VECTOR {
        let (x, y) = a.two_col_blocks(i..i + 1, j..j + 1);
        return cx.kernels().swap(Pair::new(x.col(0), y.col(0)));
    }
    for row in 0..if i == j { 0 } else { a.rows() } {
        let held = a.get(row, i);
        a.set(row, i, a.get(row, j));
        a.set(row, j, held);
    }
}

/// y -= alpha x, for contiguous vectors that may be too short for a kernel.
#[inline(always)]
fn subtract_multiple<T: Element>(cx: Context, alpha: T, x: Vector<T>, y: &mut [T]) {
    if y.len() * T::PARTS > SHORT_VECTOR {
        return cx.kernels().axpy(-alpha, Pair::new(x, VectorMut::from_slice(y)));
    }
    y.iter_mut().enumerate().for_each(|(i, y)| *y -= x.get(i) * alpha);
}

/// The largest |re| + |im|, or zero if there is none.
#[inline]
fn largest_element<T: Element>(cx: Context, x: Vector<T>) -> T::Real {
    if x.is_empty() { T::Real::ZERO } else { x.get(level1::amax(cx, x)).abs1() }
}

/// Zeroes all but the upper triangle and so many diagonals below it.
fn clear_below<T: Element>(mut a: MatMut<T>, diagonals: usize) {
    for j in 0..a.cols().min(a.rows().saturating_sub(diagonals + 1)) {
        a.rb_mut().col(j).split_at(j + diagonals + 1).1.fill(T::zero());
    }
}

fn conjugate<T: Element>(mut a: MatMut<T>) {
    for j in 0..if T::COMPLEX { a.cols() } else { 0 } {
        (0..a.rows()).for_each(|i| a.set(i, j, a.get(i, j).conj_if(true)));
    }
}
