//! The LAPACK routines.

use super::prelude::*;
use crate::host::neighbours::Neighbours;
use keelblas_core::{lapack, level3};

/// INFO after a panic. It is negative, since the fault is not the matrix's, and is no position.
const FAILED: isize = -1000;

/// Evaluates `$use` with `$pivots` a vector of the caller's integers.
macro_rules! with_pivots {
    ($ints:expr, $len:expr, |$pivots:pat_param| $use:expr) => {
        match $ints {
            Ints::Narrow(first) => {
                let $pivots = Vector::from_raw(first, $len, 1);
                $use
            }
            Ints::Wide(first) => {
                let $pivots = Vector::from_raw(first, $len, 1);
                $use
            }
        }
    };
}

struct Pivots(IntsMut, usize);

impl Output for Pivots {
    /// No row moves, so a caller that ignores INFO still stays inside its arrays.
    unsafe fn mark_failed(self) {
        (0..self.1).for_each(|i| self.0.set(i, i as isize + 1));
    }
}

struct Info(IntsMut);

impl Output for Info {
    unsafe fn mark_failed(self) {
        self.0.set(0, FAILED);
    }
}

/// Sets INFO: negative for a bad argument, positive for the place where the matrix failed.
#[inline(always)]
unsafe fn inform<O: Output, F: FnOnce(Context, O) -> Result<(), usize>>(
    info: IntsMut,
    check: impl FnOnce() -> Checked<Writing<O, F>>,
) -> Checked<impl Work<()>> {
    let Writing { outputs, compute } =
        check().inspect_err(|&position| info.set(0, -isize::from(position)))?;
    writing((outputs, Info(info)), move |cx, (outputs, Info(info))| {
        info.set(0, compute(cx, outputs).err().unwrap_or(0) as isize);
    })
}

/// One triangle of the square matrix of order `n`, whose position is two before that of `lda`.
#[inline(always)]
unsafe fn triangle<'a, T: Element>(
    uplo: Uplo,
    n: isize,
    a: *mut T,
    lda: isize,
    lda_position: u8,
) -> Checked<Part<'a, T>> {
    let n = size(n, lda_position - 2)?;
    Ok(Part(strict_matrix(a, (n, n), lda, lda_position)?, Region::triangle(uplo)))
}

routines! {
    /// A = P L U
    fortran [sgetrf: f32, dgetrf: f64, cgetrf: C32, zgetrf: C64]
    fn getrf(m: isize, n: isize, a: *mut T, lda: isize, ipiv: IntsMut, info: IntsMut) {
        inform(info, move || {
            let a = strict_matrix(a, (size(m, 1)?, size(n, 2)?), lda, 4)?;
            writing((a, Pivots(ipiv, m.min(n) as usize)), |cx, (a, Pivots(ipiv, len))| {
                with_pivots!(ipiv.0, len, |pivots| lapack::getrf(cx, a, pivots))
            })
        })
    }

    /// B = inverse(op(A)) B, from the factors of ?getrf
    fortran [sgetrs: f32, dgetrs: f64, cgetrs: C32, zgetrs: C64]
    fn getrs(trans: Option<Op>, n: isize, nrhs: isize, a: *const T, lda: isize, ipiv: Ints,
             b: *mut T, ldb: isize, info: IntsMut) {
        inform(info, move || {
            let (op, n, nrhs) = (given(trans, 1)?, size(n, 2)?, size(nrhs, 3)?);
            let (a, b) = (strict_matrix(a, (n, n), lda, 5)?, strict_matrix(b, (n, nrhs), ldb, 8)?);
            // LAPACK would swap with whatever lies outside B.
            let are_rows = b.is_empty() || (0..n).all(|i| (1..=n as isize).contains(&ipiv.get(i)));
            given(are_rows.then_some(()), 6)?;
            writing(b, move |cx, b| {
                with_pivots!(ipiv, n, |pivots| lapack::getrs(cx, op, a, pivots, b));
                Ok(())
            })
        })
    }

    /// B = inverse(A) B, leaving the factors of ?getrf in A
    fortran [sgesv: f32, dgesv: f64, cgesv: C32, zgesv: C64]
    fn gesv(n: isize, nrhs: isize, a: *mut T, lda: isize, ipiv: IntsMut, b: *mut T, ldb: isize,
            info: IntsMut) {
        inform(info, move || {
            let (n, nrhs) = (size(n, 1)?, size(nrhs, 2)?);
            let (a, b) = (strict_matrix(a, (n, n), lda, 4)?, strict_matrix(b, (n, nrhs), ldb, 7)?);
            writing((a, Pivots(ipiv, n), b), |cx, (mut a, Pivots(ipiv, n), b): (MatMut<T>, _, _)| {
                with_pivots!(ipiv.0, n, |mut pivots| {
                    lapack::getrf(cx, a.rb_mut(), VectorMut::rb_mut(&mut pivots))?;
                    lapack::getrs(cx, Op::NONE, a.rb(), pivots.rb(), b);
                });
                Ok(())
            })
        })
    }

    /// A = L L^H or U^H U
    fortran [spotrf: f32, dpotrf: f64, cpotrf: C32, zpotrf: C64]
    for caller fn potrf(uplo: Option<Uplo>, n: isize, a: *mut T, lda: isize, info: IntsMut) {
        inform(info, move || {
            let uplo = given(uplo, 1)?;
            writing(triangle(uplo, n, a, lda, 4)?, move |cx, Part(a, _)| {
                // OpenBLAS reports no failure at a NaN, and NumPy's users rely on getting NaN back.
                lapack::potrf(cx, uplo, a, &|| Neighbours::of(caller).displaces_openblas())
            })
        })
    }

    /// A = L^H L or U U^H
    fortran [slauum: f32, dlauum: f64, clauum: C32, zlauum: C64]
    fn lauum(uplo: Option<Uplo>, n: isize, a: *mut T, lda: isize, info: IntsMut) {
        inform(info, move || {
            let uplo = given(uplo, 1)?;
            writing(triangle(uplo, n, a, lda, 4)?, move |cx, Part(a, _)| {
                lapack::lauum(cx, uplo, a);
                Ok(())
            })
        })
    }

    /// A = inverse(A), for a triangular A
    fortran [strtri: f32, dtrtri: f64, ctrtri: C32, ztrtri: C64]
    fn trtri(uplo: Option<Uplo>, diag: Option<Diag>, n: isize, a: *mut T, lda: isize,
             info: IntsMut) {
        inform(info, move || {
            let (uplo, diag) = (given(uplo, 1)?, given(diag, 2)?);
            let Part(a, region) = triangle(uplo, n, a, lda, 5)?;
            let region = if diag == Diag::Unit { region.strictly(uplo) } else { region };
            writing(Part(a, region), move |cx, Part(a, _)| lapack::trtri(cx, uplo, diag, a))
        })
    }

    /// B = inverse(op(A)) B, for a triangular A that is first checked for singularity
    fortran [strtrs: f32, dtrtrs: f64, ctrtrs: C32, ztrtrs: C64]
    fn trtrs(uplo: Option<Uplo>, trans: Option<Op>, diag: Option<Diag>, n: isize, nrhs: isize,
             a: *const T, lda: isize, b: *mut T, ldb: isize, info: IntsMut) {
        inform(info, move || {
            let (uplo, op, diag) = (given(uplo, 1)?, given(trans, 2)?, given(diag, 3)?);
            let (n, nrhs) = (size(n, 4)?, size(nrhs, 5)?);
            let (a, b) = (strict_matrix(a, (n, n), lda, 7)?, strict_matrix(b, (n, nrhs), ldb, 9)?);
            let how = Triangular { solve: true, uplo, op, diag };
            writing(b, move |cx, b| {
                lapack::first_zero(a, diag).map(|()| level3::triangular(cx, how, Side::Left, T::one(), a, b))
            })
        })
    }
}
