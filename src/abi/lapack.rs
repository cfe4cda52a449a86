//! The LAPACK routines.

use super::prelude::*;
use crate::host::neighbours::Neighbours;
use keelblas_core::lapack::{self, Deflated};
use keelblas_core::level3;
use keelblas_core::scalar::Real;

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

/// WORK and LWORK.
#[derive(Clone, Copy)]
struct Workspace<T> {
    first: *mut T,
    /// None for a query.
    len: Option<usize>,
    best: usize,
}

impl<T: Element> Workspace<T> {
    /// The routine needs `least` elements, and can use `wanted`.
    fn new(
        first: *mut T,
        lwork: isize,
        least: usize,
        wanted: usize,
        position: u8,
    ) -> Checked<Self> {
        let (least, len) = (least.max(1), usize::try_from(lwork).ok());
        given((lwork == -1 || len >= Some(least)).then_some(()), position)?;
        Ok(Self { first, len, best: least.max(wanted) })
    }

    /// Runs `compute` on the outputs unless this is a query, and leaves the best LWORK in WORK(1).
    #[inline(always)]
    unsafe fn writing<O: Output>(
        self,
        outputs: O,
        compute: impl FnOnce(Context, O, VectorMut<T>),
    ) -> Checked<Writing<Option<O>, impl FnOnce(Context, Option<O>) -> Result<(), usize>>> {
        writing(self.len.map(|_| outputs), move |cx, outputs| {
            if let Some((outputs, len)) = outputs.zip(self.len) {
                compute(cx, outputs, Vector::from_raw(self.first, len, 1));
            }
            // Single precision must not round a large count down.
            let rounded = Re::<T>::of(self.best as f64);
            let short = (rounded.widen() as usize) < self.best;
            let raised = Re::<T>::of(self.best as f64 * (1.0 + f64::from(f32::EPSILON)));
            self.first.write(T::real(if short { raised } else { rounded }));
            Ok(())
        })
    }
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

    /// A = Q R, leaving R and the reflectors that make Q
    fortran [sgeqrf: f32, dgeqrf: f64, cgeqrf: C32, zgeqrf: C64]
    fn geqrf(m: isize, n: isize, a: *mut T, lda: isize, tau: *mut T, work: *mut T, lwork: isize,
             info: IntsMut) {
        inform(info, move || {
            let (m, n) = (size(m, 1)?, size(n, 2)?);
            let (a, tau) = (strict_matrix(a, (m, n), lda, 4)?, Vector::from_raw(tau, m.min(n), 1));
            let (least, wanted) = (if m == 0 { 0 } else { n }, lapack::qr_workspace::<T>((m, n), m.min(n)));
            Workspace::new(work, lwork, least, wanted, 7)?
                .writing((a, tau), |cx, (a, tau), work| lapack::geqrf(cx, a, tau, work))
        })
    }

    /// A = the first n columns of Q, from k reflectors of ?geqrf
    fortran [sorgqr: f32, dorgqr: f64, cungqr: C32, zungqr: C64]
    fn orgqr(m: isize, n: isize, k: isize, a: *mut T, lda: isize, tau: *const T, work: *mut T,
             lwork: isize, info: IntsMut) {
        inform(info, move || {
            let m = size(m, 1)?;
            let n = given(size(n, 2).ok().filter(|&n| n <= m), 2)?;
            let k = given(size(k, 3).ok().filter(|&k| k <= n), 3)?;
            let (a, tau) = (strict_matrix(a, (m, n), lda, 5)?, Vector::from_raw(tau, k, 1));
            Workspace::new(work, lwork, n, lapack::qr_workspace::<T>((m, n), k), 8)?
                .writing(a, move |cx, a, work| lapack::orgqr(cx, a, tau, work))
        })
    }

    /// The eigenvalues D and vectors Q that join two halves of ?stedc's problem, after ?laed2
    fortran [slaed3: f32, dlaed3: f64]
    fn laed3(k: isize, n: isize, n1: isize, d: *mut Re<T>, q: *mut Re<T>, ldq: isize, rho: Re<T>,
             dlambda: *const Re<T>, q2: *const Re<T>, indx: Ints, ctot: Ints, w: *mut Re<T>,
             s: *mut Re<T>, info: IntsMut) {
        inform(info, move || {
            let k = size(k, 1)?;
            let n = given(size(n, 2).ok().filter(|&n| n >= k), 2)?;
            // LAPACK trusts N1, INDX and CTOT, which decide what is read and written.
            let n1 = given(size(n1, 3).ok().filter(|&n1| n1 <= n), 3)?;
            let q = strict_matrix(q, (n, k), ldq, 6)?;
            given((0..k).all(|i| (1..=k as isize).contains(&indx.get(i))).then_some(()), 10)?;
            let count = |kind| if k == 0 { Ok(0) } else { size(ctot.get(kind), 11) };
            let (first, both, last) = (count(0)?, count(1)?, count(2)?);
            let adds_up = k.checked_sub(first).and_then(|rest| rest.checked_sub(both)) == Some(last);
            given((adds_up && first + both <= n1).then_some(()), 11)?;

            let packed = |at: usize, rows, cols| Mat::from_raw(q2.wrapping_add(at), rows, cols, 1, rows as isize);
            let halves = [packed(0, n1, first + both), packed(n1 * (first + both), n - n1, both + last)];
            let work = Vector::from_raw(s, (both + first.max(last)) * k, 1);
            writing((Vector::from_raw(d, k, 1), q), move |cx, (d, q)| {
                let (poles, z) = (Vector::from_raw(dlambda, k, 1), Vector::from_raw(w, k, 1));
                with_pivots!(indx, k, |order| {
                    lapack::merge(cx, Deflated { poles, z, rho, order, halves }, d, q, work)
                })
            })
        })
    }
}
