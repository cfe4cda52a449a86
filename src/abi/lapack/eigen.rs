//! Symmetric and Hermitian eigenproblems. The complex routines have an RWORK besides.

use super::subset::{Destinations, Found, Remarks, Subset};
use super::*;
use keelblas_core::lapack::{Eigenproblem, Lengths, Wanted, Workspace};

/// JOBZ, UPLO, N, A and LDA.
pub(super) type Hermitian<T> = (Job, At<Option<Uplo>>, At<isize>, Passed<T>);

/// The two routines for all the eigenvalues. They differ only in what their callers expect.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Driver {
    Iterating,
    Dividing,
}

impl Driver {
    pub fn lengths<T: Element>(self, n: usize, with_vectors: bool) -> Lengths {
        match self {
            Self::Iterating => lapack::syev_lengths::<T>(n),
            Self::Dividing => lapack::syevd_lengths::<T>(n, with_vectors),
        }
    }

    /// LAPACK notices NaN and Inf only in the QR iteration. Elsewhere programs count on getting
    /// NaN, where a positive INFO would raise an error.
    pub fn info(self, failure: Failure, n: usize, with_vectors: bool) -> isize {
        let iterates = n > 2 && (self == Self::Iterating || !with_vectors || n <= 25);
        isize::from(failure == Failure::NoConvergence || iterates)
    }
}

/// The problem that the `uplo` triangle of A poses.
unsafe fn problem<'a, T: Element>(
    a: MatMut<'a, T>,
    uplo: Uplo,
    values: VectorMut<'a, Re<T>>,
) -> Eigenproblem<'a, T> {
    let is_reversed = uplo == Uplo::Upper;
    // SAFETY: the core touches only the lower triangle.
    Eigenproblem { a: if is_reversed { a.into_reversed_upper() } else { a }, is_reversed, values }
}

/// Finds all the eigenvalues, and the vectors if the output is more than a triangle. Gives INFO.
#[inline(never)]
pub(super) unsafe fn solve<T: Element<Real: Element>>(
    cx: Context,
    (driver, uplo): (Driver, Uplo),
    (Part(mut a, region), mut values): (Part<T>, VectorMut<Re<T>>),
    lent: Workspace<T>,
) -> isize {
    let (n, first, lda, with_vectors) = (a.rows(), a.address(0, 0), a.cs(), region == Region::ALL);
    let vectors = with_vectors.then_some(|| Mat::from_raw(first, n, n, 1, lda));
    let problem = problem(a.rb_mut(), uplo, values.rb_mut());
    let Err(failure) = lapack::syevd(cx, problem, vectors, lent) else { return 0 };
    (Part(a, region), values).mark_failed();
    driver.info(failure, n, with_vectors)
}

#[inline(always)]
unsafe fn all<T: Element<Real: Element>>(
    driver: Driver,
    (jobz, uplo, n, (a, lda)): Hermitian<T>,
    w: At<*mut Re<T>>,
    arrays: Arrays<T>,
    info: At<IntsMut>,
) -> Checked<impl Work<()>> {
    inform_quietly(info, move || {
        let (with_vectors, uplo) = (jobz.asks(b'V')?, uplo.given()?);
        let (Part(a, region), n) = (a.triangle(uplo, n, lda)?, n.size()?);
        let outputs = (Part(a, if with_vectors { Region::ALL } else { region }), w.vector(n));
        let arrays = arrays.needing(driver.lengths::<T>(n, with_vectors));
        arrays.writing(outputs, move |cx, outputs, lent| solve(cx, (driver, uplo), outputs, lent))
    })
}

/// INFO for a part of a spectrum. LAPACK notices NaN and Inf when it finds values alone. Nor may an
/// empty interval pass for an answer.
pub(super) unsafe fn conclude<T: Element>(
    found: Found<T>,
    outcome: Result<usize, Failure>,
) -> isize {
    let failure = match outcome {
        Ok(count) => {
            found.report(count);
            return 0;
        }
        Err(failure) => failure,
    };
    found.mark_failed();
    let (n, known) = (found.values().len(), found.known);
    let is_noticed = found.vectors(0).is_none() && (n > 2 || known < n);
    isize::from(failure == Failure::NoConvergence || is_noticed || known == 0)
}

#[inline(never)]
pub(super) unsafe fn select<T: Element<Real: Element>>(
    cx: Context,
    (a, uplo): (MatMut<T>, Uplo),
    wanted: Wanted<Re<T>>,
    found: Found<T>,
    lent: Workspace<T>,
) -> Result<usize, Failure> {
    lapack::syevr(cx, problem(a, uplo, found.values()), wanted, found.offered(), lent)
}

/// Bisection always goes to the last bit, so ABSTOL is not needed.
#[inline(always)]
unsafe fn some<T: Element<Real: Element>>(
    (jobz, uplo, n, (a, lda)): Hermitian<T>,
    (subset, _abstol): (Subset<Re<T>>, At<*const Re<T>>),
    destinations: Destinations<T>,
    (arrays, lengths): (Arrays<T>, fn(usize) -> Lengths),
    info: At<IntsMut>,
) -> Checked<impl Work<()>> {
    inform_quietly(info, move || {
        let (with_vectors, _, uplo) = (jobz.asks(b'V')?, subset.range()?, uplo.given()?);
        let (a, n) = (a.triangle(uplo, n, lda)?, n.size()?);
        let wanted = subset.wanted(n)?;
        let found = destinations.check(n, with_vectors, &wanted)?;
        arrays.needing(lengths(n)).writing((a, found), move |cx, (Part(a, _), found), lent| {
            conclude(found, select(cx, (a, uplo), wanted, found, lent))
        })
    })
}

lapack_routines! {
    /// W = the eigenvalues of a symmetric A in ascending order, and A = their vectors
    [ssyev: f32, dsyev: f64]
    fn syev(jobz: Option<Letter>, uplo: Option<Uplo>, n: isize, a: *mut T, lda: isize, w: *mut Re<T>,
            work: *mut T, lwork: isize, info: IntsMut) {
        all(Driver::Iterating, (jobz, uplo, n, (a, lda)), w, work.with(lwork).alone(), info)
    }

    /// W = the eigenvalues of a Hermitian A in ascending order, and A = their vectors
    [cheev: C32, zheev: C64]
    fn heev(jobz: Option<Letter>, uplo: Option<Uplo>, n: isize, a: *mut T, lda: isize, w: *mut Re<T>,
            work: *mut T, lwork: isize, rwork: *mut Re<T>, info: IntsMut) {
        let arrays = work.with(lwork).alone().reals(rwork.implied());
        all(Driver::Iterating, (jobz, uplo, n, (a, lda)), w, arrays, info)
    }

    /// W = the eigenvalues of a symmetric A in ascending order, and A = their vectors
    [ssyevd: f32, dsyevd: f64]
    fn syevd(jobz: Option<Letter>, uplo: Option<Uplo>, n: isize, a: *mut T, lda: isize, w: *mut Re<T>,
             work: *mut T, lwork: isize, iwork: IntsMut, liwork: isize, info: IntsMut) {
        let arrays = work.with(lwork).alone().integers(iwork.with(liwork));
        all(Driver::Dividing, (jobz, uplo, n, (a, lda)), w, arrays, info)
    }

    /// W = the eigenvalues of a Hermitian A in ascending order, and A = their vectors
    [cheevd: C32, zheevd: C64]
    fn heevd(jobz: Option<Letter>, uplo: Option<Uplo>, n: isize, a: *mut T, lda: isize, w: *mut Re<T>,
             work: *mut T, lwork: isize, rwork: *mut Re<T>, lrwork: isize, iwork: IntsMut,
             liwork: isize, info: IntsMut) {
        let arrays = work.with(lwork).alone().reals(rwork.with(lrwork)).integers(iwork.with(liwork));
        all(Driver::Dividing, (jobz, uplo, n, (a, lda)), w, arrays, info)
    }

    /// W = M chosen eigenvalues of a symmetric A in ascending order, and Z = their vectors
    [ssyevx: f32, dsyevx: f64]
    fn syevx(jobz: Option<Letter>, range: Option<Letter>, uplo: Option<Uplo>, n: isize, a: *mut T,
             lda: isize, vl: *const Re<T>, vu: *const Re<T>, il: Ints, iu: Ints, abstol: *const Re<T>,
             m: IntsMut, w: *mut Re<T>, z: *mut T, ldz: isize, work: *mut T, lwork: isize,
             iwork: IntsMut, ifail: IntsMut, info: IntsMut) {
        let subset = Subset { range, values: [vl, vu], places: [il, iu] };
        let to = Destinations { count: m, values: w, vectors: (z, ldz), remarks: Remarks::Failures(ifail) };
        let arrays = work.with(lwork).alone().integers(iwork.implied());
        some((jobz, uplo, n, (a, lda)), (subset, abstol), to, (arrays, lapack::syevx_lengths::<T>), info)
    }

    /// W = M chosen eigenvalues of a Hermitian A in ascending order, and Z = their vectors
    [cheevx: C32, zheevx: C64]
    fn heevx(jobz: Option<Letter>, range: Option<Letter>, uplo: Option<Uplo>, n: isize, a: *mut T,
             lda: isize, vl: *const Re<T>, vu: *const Re<T>, il: Ints, iu: Ints, abstol: *const Re<T>,
             m: IntsMut, w: *mut Re<T>, z: *mut T, ldz: isize, work: *mut T, lwork: isize,
             rwork: *mut Re<T>, iwork: IntsMut, ifail: IntsMut, info: IntsMut) {
        let subset = Subset { range, values: [vl, vu], places: [il, iu] };
        let to = Destinations { count: m, values: w, vectors: (z, ldz), remarks: Remarks::Failures(ifail) };
        let arrays = work.with(lwork).alone().reals(rwork.implied()).integers(iwork.implied());
        some((jobz, uplo, n, (a, lda)), (subset, abstol), to, (arrays, lapack::syevx_lengths::<T>), info)
    }

    /// W = M chosen eigenvalues of a symmetric A in ascending order, and Z = their vectors
    [ssyevr: f32, dsyevr: f64]
    fn syevr(jobz: Option<Letter>, range: Option<Letter>, uplo: Option<Uplo>, n: isize, a: *mut T,
             lda: isize, vl: *const Re<T>, vu: *const Re<T>, il: Ints, iu: Ints, abstol: *const Re<T>,
             m: IntsMut, w: *mut Re<T>, z: *mut T, ldz: isize, isuppz: IntsMut, work: *mut T,
             lwork: isize, iwork: IntsMut, liwork: isize, info: IntsMut) {
        let subset = Subset { range, values: [vl, vu], places: [il, iu] };
        let to = Destinations { count: m, values: w, vectors: (z, ldz), remarks: Remarks::WholeSupports(isuppz) };
        let arrays = work.with(lwork).alone().integers(iwork.with(liwork));
        some((jobz, uplo, n, (a, lda)), (subset, abstol), to, (arrays, lapack::syevr_lengths::<T>), info)
    }

    /// W = M chosen eigenvalues of a Hermitian A in ascending order, and Z = their vectors
    [cheevr: C32, zheevr: C64]
    fn heevr(jobz: Option<Letter>, range: Option<Letter>, uplo: Option<Uplo>, n: isize, a: *mut T,
             lda: isize, vl: *const Re<T>, vu: *const Re<T>, il: Ints, iu: Ints, abstol: *const Re<T>,
             m: IntsMut, w: *mut Re<T>, z: *mut T, ldz: isize, isuppz: IntsMut, work: *mut T,
             lwork: isize, rwork: *mut Re<T>, lrwork: isize, iwork: IntsMut, liwork: isize,
             info: IntsMut) {
        let subset = Subset { range, values: [vl, vu], places: [il, iu] };
        let to = Destinations { count: m, values: w, vectors: (z, ldz), remarks: Remarks::WholeSupports(isuppz) };
        let arrays = work.with(lwork).alone().reals(rwork.with(lrwork)).integers(iwork.with(liwork));
        some((jobz, uplo, n, (a, lda)), (subset, abstol), to, (arrays, lapack::syevr_lengths::<T>), info)
    }
}
