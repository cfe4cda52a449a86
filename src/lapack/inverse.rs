//! The two halves of inverting from a factor: a triangle's inverse, and its product with its
//! own adjoint. An upper triangle is the transpose of a lower one.

use crate::kernel::tuning::{INVERSE_BLOCK, split};
use crate::kernel::{Element, Triangular, Update};
use crate::level3;
use crate::view::{Diag, Mat, MatMut, Op, Side, Symmetry, Uplo};

/// Fails at the first zero on a stored diagonal.
pub fn first_zero<T: Element>(a: Mat<T>, diag: Diag) -> Result<(), usize> {
    let stored = if diag == Diag::Stored { a.rows() } else { 0 };
    (0..stored).find(|&j| a.get(j, j).is_zero()).map_or(Ok(()), |j| Err(j + 1))
}

/// A = inverse(A). A singular triangle is left as it is.
pub fn trtri<T: Element>(uplo: Uplo, diag: Diag, a: MatMut<T>) -> Result<(), usize> {
    first_zero(a.read(), diag).map(|()| invert(diag, a.t_if(uplo == Uplo::Upper)))
}

fn invert<T: Element>(diag: Diag, a: MatMut<T>) {
    let n = a.rows();
    if n > INVERSE_BLOCK {
        // A21 = -inverse(A22) A21 inverse(A11)
        let [a11, _, a21, a22] = a.quadrants(split(n));
        let how = Triangular { solve: true, uplo: Uplo::Lower, op: Op::NONE, diag };
        invert(diag, a22);
        level3::triangular(
            Triangular { solve: false, ..how },
            Side::Left,
            T::one(),
            a22.read(),
            a21,
        );
        level3::triangular(how, Side::Right, -T::one(), a11.read(), a21);
        return invert(diag, a11);
    }
    let by_diagonal = |i: usize, x: T| if diag == Diag::Unit { x } else { a.get(i, i) * x };
    for j in (0..n).rev() {
        if diag == Diag::Stored {
            a.set(j, j, T::one().over(a.get(j, j)));
        }
        for i in (j + 1..n).rev() {
            let sum = (j + 1..i)
                .fold(by_diagonal(i, a.get(i, j)), |sum, l| sum + a.get(i, l) * a.get(l, j));
            a.set(i, j, -by_diagonal(j, sum));
        }
    }
}

/// A = L* L or U U*.
pub fn lauum<T: Element>(uplo: Uplo, a: MatMut<T>) {
    let (a, n) = (a.t_if(uplo == Uplo::Upper), a.rows());
    if n > INVERSE_BLOCK {
        // A11 = L11* L11 + L21* L21, and A21 = L22* L21
        let [a11, _, a21, a22] = a.quadrants(split(n));
        lauum(Uplo::Lower, a11);
        let add = Update { alpha: T::one(), beta: T::one() };
        level3::rank_update(add, a21.read(), None, true, a11, (Uplo::Lower, Symmetry::Hermitian));
        let how =
            Triangular { solve: false, uplo: Uplo::Lower, op: Op::ADJOINT, diag: Diag::Stored };
        level3::triangular(how, Side::Left, T::one(), a22.read(), a21);
        return lauum(Uplo::Lower, a22);
    }
    for i in 0..n {
        // As in LAPACK, the diagonal is a Cholesky factor's, and so real.
        let diagonal = a.get(i, i).re();
        for j in 0..=i {
            let sum = (i + 1..n).fold(a.get(i, j).scaled(diagonal), |sum, l| {
                sum + a.get(l, i).conj_if(true) * a.get(l, j)
            });
            a.set(i, j, if i == j { T::real(sum.re()) } else { sum });
        }
    }
}
