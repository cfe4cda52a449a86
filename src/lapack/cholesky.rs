//! Cholesky factorisation.

use crate::kernel::tuning::{CHOLESKY_BLOCK, split};
use crate::kernel::{Element, Triangular, Update, active};
use crate::runtime::scratch::Buffer;
use crate::scalar::Real;
use crate::view::{Diag, MatMut, Op, Region, Side, Symmetry, Uplo};
use crate::{engine, level3};
use engine::Operand;
use num_traits::Float;

/// A = L L* or U* U. The transpose of U is the L of A's transpose, so one case serves.
pub fn potrf<T: Element>(uplo: Uplo, a: MatMut<T>) -> Result<(), usize> {
    halve(a.t_if(uplo == Uplo::Upper))
}

fn halve<T: Element>(a: MatMut<T>) -> Result<(), usize> {
    if a.rows() <= CHOLESKY_BLOCK {
        return if a.is_column_major() { by_columns(a) } else { through_copy(a) };
    }
    let at = split(a.rows());
    let [a11, _, a21, a22] = a.quadrants(at);
    halve(a11)?;
    // A21 = A21 inverse(L11*), and A22 -= A21 A21*
    let how = Triangular { solve: true, uplo: Uplo::Lower, op: Op::ADJOINT, diag: Diag::Stored };
    level3::triangular(how, Side::Right, T::one(), a11.read(), a21);
    let subtract = Update { alpha: -T::one(), beta: T::one() };
    level3::rank_update(subtract, a21.read(), None, false, a22, (Uplo::Lower, Symmetry::Hermitian));
    halve(a22).map_err(|order| at + order)
}

#[inline(never)]
fn through_copy<T: Element>(a: MatMut<T>) -> Result<(), usize> {
    let mut buffer = Buffer::<{ CHOLESKY_BLOCK * CHOLESKY_BLOCK * 16 }>::new();
    let (n, copy) = (a.rows(), MatMut::within(buffer.elements(), a.rows(), a.rows()));
    let copy_lower = |from: MatMut<T>, to: MatMut<T>| {
        (0..n).for_each(|j| (j..n).for_each(|i| to.set(i, j, from.get(i, j))))
    };
    copy_lower(a, copy);
    let outcome = by_columns(copy);
    copy_lower(copy, a);
    outcome
}

fn by_columns<T: Element>(a: MatMut<T>) -> Result<(), usize> {
    let (n, subtract) = (a.rows(), Update { alpha: -T::one(), beta: T::one() });
    for j in 0..n {
        a.set(j, j, T::real(a.get(j, j).re()));
        let (done, row) = (a.block(j..n, 0..j).read(), a.block(j..j + 1, 0..j).read());
        engine::multiply(
            subtract,
            Operand::plain(done),
            Operand::new(row, Op::ADJOINT),
            a.block(j..n, j..j + 1),
            Region::ALL,
        );
        let square = a.get(j, j).re();
        if square.is_nan() || square <= T::Real::ZERO {
            a.set(j, j, T::real(square));
            return Err(j + 1);
        }
        let (root, below) = (square.sqrt(), a.col(j).slice(j + 1..n));
        a.set(j, j, T::real(root));
        active().axpby(
            Update { alpha: T::real(root.recip()), beta: T::zero() },
            below.read(),
            below,
        );
    }
    Ok(())
}
