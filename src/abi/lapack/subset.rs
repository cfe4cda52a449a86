//! The arguments of the routines that find a part of a spectrum.

use super::*;
use keelblas_core::lapack::Wanted;
use keelblas_core::scalar::Real;

/// RANGE, and the ends that it may name.
#[derive(Clone, Copy)]
pub struct Subset<R> {
    pub range: Job,
    pub values: [At<*const R>; 2],
    pub places: [At<Ints>; 2],
}

impl<R: Real> Subset<R> {
    pub fn range(self) -> Checked<u8> {
        self.range.one_of(b"AVI")
    }

    /// Only the ends that RANGE names are read.
    pub unsafe fn wanted(self, n: usize) -> Checked<Wanted<R>> {
        Ok(match self.range()? {
            b'V' => {
                let [low, high] = self.values.map(|end| end.value.read());
                self.values[1].require(n == 0 || low < high)?;
                Wanted::Between(low, high)
            }
            b'I' => {
                let first = self.places[0].read().within(1..=n.max(1))?;
                Wanted::Places(first - 1..self.places[1].read().within(first.min(n)..=n)?)
            }
            _ => Wanted::Places(0..n),
        })
    }
}

/// What else is said of each eigenvector.
#[derive(Clone, Copy)]
pub enum Remarks {
    /// IFAIL, in which zeros mean that all have converged.
    Failures(At<IntsMut>),
    /// ISUPPZ: its first and last rows that are not zero.
    Supports(At<IntsMut>),
    /// The same for a full matrix, where LAPACK gives it only with all the vectors.
    WholeSupports(At<IntsMut>),
}

/// M, W and Z, as they are passed.
pub struct Destinations<T: Element> {
    pub count: At<IntsMut>,
    pub values: At<*mut Re<T>>,
    pub vectors: Passed<T>,
    pub remarks: Remarks,
}

impl<T: Element> Destinations<T> {
    pub unsafe fn check(
        self,
        n: usize,
        with_vectors: bool,
        wanted: &Wanted<Re<T>>,
    ) -> Checked<Found<T>> {
        let Self { count, values, vectors: (z, ldz), remarks } = self;
        let vectors = z.matrix_if(with_vectors, (n, 0), ldz)?.map(|_| (*z, *ldz));
        let known = if let Wanted::Places(places) = wanted { places.len() } else { 0 };
        Ok(Found { n, count: *count, values: *values, vectors, remarks, known })
    }
}

/// The same once checked. How many columns Z has may not be known until M is.
#[derive(Clone, Copy)]
pub struct Found<T: Element> {
    n: usize,
    count: IntsMut,
    values: *mut Re<T>,
    vectors: Option<(*mut T, isize)>,
    remarks: Remarks,
    pub known: usize,
}

impl<T: Element> Found<T> {
    pub unsafe fn values<'a>(self) -> VectorMut<'a, Re<T>> {
        Vector::from_raw(self.values, self.n, 1)
    }

    pub unsafe fn vectors<'a>(self, count: usize) -> Option<MatMut<'a, T>> {
        self.offered().map(|vectors| vectors(count))
    }

    /// The same before their number is known.
    pub unsafe fn offered<'a>(self) -> Option<impl FnOnce(usize) -> MatMut<'a, T>> {
        self.vectors.map(|(z, ldz)| move |count| Mat::from_raw(z, self.n, count, 1, ldz))
    }

    /// Sets M, and the remarks on so many vectors.
    pub unsafe fn report(self, count: usize) {
        self.count.set(0, count as isize);
        let Some(z) = self.vectors(count) else { return };
        let support = |to: IntsMut, j: usize, [first, last]: [usize; 2]| {
            to.set(2 * j, first as isize + 1);
            to.set(2 * j + 1, last as isize + 1);
        };
        for j in 0..count {
            let mut rows = (0..self.n).filter(|&i| !z.get(i, j).is_zero());
            match self.remarks {
                Remarks::Failures(ifail) => ifail.set(j, 0),
                Remarks::Supports(to) => {
                    let first = rows.next().unwrap_or(0);
                    support(*to, j, [first, rows.next_back().unwrap_or(first)]);
                }
                Remarks::WholeSupports(to) if self.known == self.n => {
                    support(*to, j, [0, self.n - 1])
                }
                Remarks::WholeSupports(_) => {}
            }
        }
    }
}

impl<T: Element> Output for Found<T> {
    unsafe fn mark_failed(self) {
        (self.values().slice(0..self.known), self.vectors(self.known)).mark_failed();
        self.report(self.known);
    }
}
