//! The LAPACK routines.

use super::prelude::*;
use crate::kernel::Triangular;
use crate::lapack::{self, Pivot};
use crate::level3;

impl<I: Int + Send + Sync> Pivot for I {
    fn of_row(row: usize) -> Self {
        Self::cut(row + 1)
    }

    fn row(self) -> usize {
        (self.into() as usize).wrapping_sub(1)
    }
}

/// Evaluates `$use` with `$pivots` a vector of the caller's integers.
macro_rules! with_pivots {
    ($ints:expr, $len:expr, |$pivots:ident| $use:expr) => {
        match $ints {
            Ints::Narrow(first) => {
                let $pivots = Vector::new(first, $len, 1);
                $use
            }
            Ints::Wide(first) => {
                let $pivots = Vector::new(first, $len, 1);
                $use
            }
        }
    };
}

/// Sets INFO: negative for a bad argument, positive for the place where the matrix failed.
#[inline(always)]
unsafe fn inform(info: IntsMut, body: impl FnOnce() -> Checked<Result<(), usize>>) -> Checked {
    let outcome = body();
    let value = match outcome {
        Ok(done) => done.err().unwrap_or(0) as i64,
        Err(position) => -i64::from(position),
    };
    match info.0 {
        Ints::Narrow(info) => info.cast_mut().write(value as i32),
        Ints::Wide(info) => info.cast_mut().write(value),
    }
    outcome.map(drop)
}

/// The square matrix of order `n`, whose position is two before that of `lda`.
#[inline(always)]
unsafe fn square<'a, T: Element>(
    n: isize,
    a: *mut T,
    lda: isize,
    lda_position: u8,
) -> Checked<MatMut<'a, T>> {
    let n = size(n, lda_position - 2)?;
    matrix(a, (n, n), lda, lda_position)
}

routines! {
    /// A = P L U
    fortran [sgetrf: f32, dgetrf: f64, cgetrf: C32, zgetrf: C64]
    fn getrf(m: isize, n: isize, a: *mut T, lda: isize, ipiv: IntsMut, info: IntsMut) {
        inform(info, || {
            let a = matrix(a, (size(m, 1)?, size(n, 2)?), lda, 4)?;
            Ok(with_pivots!(ipiv.0, m.min(n) as usize, |pivots| lapack::getrf(a, pivots)))
        })
    }

    /// B = inverse(op(A)) B, from the factors of ?getrf
    fortran [sgetrs: f32, dgetrs: f64, cgetrs: C32, zgetrs: C64]
    fn getrs(trans: Option<Op>, n: isize, nrhs: isize, a: *const T, lda: isize, ipiv: Ints,
             b: *mut T, ldb: isize, info: IntsMut) {
        inform(info, || {
            let (op, n, nrhs) = (given(trans, 1)?, size(n, 2)?, size(nrhs, 3)?);
            let (a, b) = (matrix(a, (n, n), lda, 5)?, matrix(b, (n, nrhs), ldb, 8)?);
            if !b.is_empty() {
                // LAPACK would swap with whatever lies outside B.
                given((0..n).all(|i| (1..=n as isize).contains(&ipiv.get(i))).then_some(()), 6)?;
                with_pivots!(ipiv, n, |pivots| lapack::getrs(op, a, pivots, b));
            }
            Ok(Ok(()))
        })
    }

    /// B = inverse(A) B, leaving the factors of ?getrf in A
    fortran [sgesv: f32, dgesv: f64, cgesv: C32, zgesv: C64]
    fn gesv(n: isize, nrhs: isize, a: *mut T, lda: isize, ipiv: IntsMut, b: *mut T, ldb: isize,
            info: IntsMut) {
        inform(info, || {
            let (n, nrhs) = (size(n, 1)?, size(nrhs, 2)?);
            let (a, b) = (matrix(a, (n, n), lda, 4)?, matrix(b, (n, nrhs), ldb, 7)?);
            Ok(with_pivots!(ipiv.0, n, |pivots| {
                lapack::getrf(a, pivots).map(|()| lapack::getrs(Op::NONE, a.read(), pivots.read(), b))
            }))
        })
    }

    /// A = L L^H or U^H U
    fortran [spotrf: f32, dpotrf: f64, cpotrf: C32, zpotrf: C64]
    fn potrf(uplo: Option<Uplo>, n: isize, a: *mut T, lda: isize, info: IntsMut) {
        inform(info, || Ok(lapack::potrf(given(uplo, 1)?, square(n, a, lda, 4)?)))
    }

    /// A = L^H L or U U^H
    fortran [slauum: f32, dlauum: f64, clauum: C32, zlauum: C64]
    fn lauum(uplo: Option<Uplo>, n: isize, a: *mut T, lda: isize, info: IntsMut) {
        inform(info, || {
            lapack::lauum(given(uplo, 1)?, square(n, a, lda, 4)?);
            Ok(Ok(()))
        })
    }

    /// A = inverse(A), for a triangular A
    fortran [strtri: f32, dtrtri: f64, ctrtri: C32, ztrtri: C64]
    fn trtri(uplo: Option<Uplo>, diag: Option<Diag>, n: isize, a: *mut T, lda: isize,
             info: IntsMut) {
        inform(info, || Ok(lapack::trtri(given(uplo, 1)?, given(diag, 2)?, square(n, a, lda, 5)?)))
    }

    /// B = inverse(op(A)) B, for a triangular A that is first checked for singularity
    fortran [strtrs: f32, dtrtrs: f64, ctrtrs: C32, ztrtrs: C64]
    fn trtrs(uplo: Option<Uplo>, trans: Option<Op>, diag: Option<Diag>, n: isize, nrhs: isize,
             a: *const T, lda: isize, b: *mut T, ldb: isize, info: IntsMut) {
        inform(info, || {
            let (uplo, op, diag) = (given(uplo, 1)?, given(trans, 2)?, given(diag, 3)?);
            let (n, nrhs) = (size(n, 4)?, size(nrhs, 5)?);
            let (a, b) = (matrix(a, (n, n), lda, 7)?, matrix(b, (n, nrhs), ldb, 9)?);
            let how = Triangular { solve: true, uplo, op, diag };
            Ok(lapack::first_zero(a, diag).map(|()| level3::triangular(how, Side::Left, T::one(), a, b)))
        })
    }
}
