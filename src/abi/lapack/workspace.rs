//! WORK, RWORK and IWORK: checking their lengths, answering queries, and lending them to the core.

use super::*;
use keelblas_core::lapack::Workspace;
use keelblas_core::scalar::{Real, Scalar};

/// One of the arrays.
#[derive(Clone, Copy)]
pub struct Array<P> {
    first: P,
    /// The length that the caller gave, and the position of that argument.
    passed: Option<(isize, u8)>,
    least: usize,
    /// What a query is told, if the routine tells.
    best: Option<usize>,
}

impl<P> Array<P> {
    /// An array whose length is an argument.
    pub fn passed(first: P, len: isize, position: u8, least: usize) -> Self {
        let least = least.max(1);
        Self { first, passed: Some((len, position)), least, best: Some(least) }
    }

    /// One whose length the documentation fixes.
    pub fn implied(first: P, least: usize) -> Self {
        Self { first, passed: None, least, best: None }
    }

    /// A query is told `wanted`, if that is more than the least.
    pub fn wanting(self, wanted: usize) -> Self {
        Self { best: Some(wanted.max(self.least).max(1)), ..self }
    }

    fn is_query(&self) -> bool {
        matches!(self.passed, Some((-1, _)))
    }

    fn len(&self) -> Checked<usize> {
        let Some((len, position)) = self.passed else { return Ok(self.least) };
        given(usize::try_from(len).ok().filter(|&len| len >= self.least), position)
    }
}

impl<T: Scalar> Array<*mut T> {
    unsafe fn report(self) {
        let Some(best) = self.best else { return };
        // Single precision must not round a large count down.
        let rounded = Re::<T>::of(best as f64);
        let raised = Re::<T>::of(best as f64 * (1.0 + f64::from(f32::EPSILON)));
        self.first.write(T::real(if (rounded.widen() as usize) < best { raised } else { rounded }));
    }
}

pub struct Arrays<T: Element> {
    pub work: Array<*mut T>,
    pub rwork: Option<Array<*mut Re<T>>>,
    pub iwork: Option<Array<IntsMut>>,
}

impl<T: Element> Arrays<T> {
    pub fn only(work: Array<*mut T>) -> Self {
        Self { work, rwork: None, iwork: None }
    }

    /// Runs `compute` on the outputs unless this is a query, and leaves in each array its best length.
    #[inline(always)]
    pub unsafe fn writing<O: Output>(
        self,
        outputs: O,
        compute: impl FnOnce(Context, O, Workspace<T>) -> isize,
    ) -> Checked<Writing<Option<O>, impl Compute<Option<O>>>> {
        let Self { work, rwork, iwork } = self;
        let is_query = work.is_query()
            || rwork.is_some_and(|rwork| rwork.is_query())
            || iwork.is_some_and(|iwork| iwork.is_query());
        let workspace = if is_query { None } else { Some(self.lend()?) };
        writing((!is_query).then_some(outputs), move |cx, outputs: Option<O>| {
            let info =
                outputs.zip(workspace).map_or(0, |(outputs, lent)| compute(cx, outputs, lent));
            work.report();
            rwork.inspect(|rwork| rwork.report());
            if let Some(Array { first, best: Some(best), .. }) = iwork {
                first.set(0, best as isize);
            }
            info
        })
    }

    /// Integers of either width have room for as many of the core's indices.
    unsafe fn lend<'a>(&self) -> Checked<Workspace<'a, T>> {
        let work = Vector::from_raw(self.work.first, self.work.len()?, 1);
        let rwork = match self.rwork {
            Some(rwork) => Vector::from_raw(rwork.first, rwork.len()?, 1),
            None => VectorMut::from_slice(&mut []),
        };
        let iwork = match self.iwork {
            Some(iwork) => Vector::from_raw(iwork.first.0.address().cast(), iwork.len()?, 1),
            None => VectorMut::from_slice(&mut []),
        };
        Ok(Workspace { work, rwork, iwork })
    }
}

/// Work that yields INFO.
pub trait Compute<O>: FnOnce(Context, O) -> isize {}

impl<O, F: FnOnce(Context, O) -> isize> Compute<O> for F {}
