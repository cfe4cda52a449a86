//! A part of a symmetric tridiagonal matrix's spectrum, by bisection on Sturm counts, after
//! W. Kahan, *Accurate eigenvalues of a symmetric tri-diagonal matrix*, 1966.

use super::{Spare, eigenvalues, eigenvectors, inverse_iteration};
use crate::context::Context;
use crate::kernel::{Element, STURM_POINTS, least_pivot};
use crate::lapack::scaling::{largest, scale, to_unit};
use crate::lapack::workspace::with_room;
use crate::lapack::{Failure, Wanted, copy};
use crate::scalar::Real;
use crate::tuning::{BISECTION_ROW, FEW_VECTORS};
use crate::view::{MatMut, VectorMut, blocks};
use core::ops::Range;

/// A matrix, scaled so that its largest element is about one, and the eigenvalues that are wanted.
pub struct Selection<'a, R> {
    d: &'a mut [R],
    e: &'a mut [R],
    factor: R,
    places: Range<usize>,
    /// They all lie in here.
    interval: [R; 2],
    tolerance: R,
}

impl<'a, R: Real + Element> Selection<'a, R> {
    /// `wanted` and `tolerance` speak of the matrix before it was multiplied by `earlier`.
    pub fn new(
        cx: Context,
        d: &'a mut [R],
        e: &'a mut [R],
        earlier: R,
        wanted: Wanted<R>,
        tolerance: R,
    ) -> Self {
        let (n, factor) = (d.len(), to_unit(largest(d).max(largest(e))));
        scale(d, factor);
        scale(e, factor);
        // Gershgorin's theorem puts every eigenvalue within 6 of zero.
        let bound = R::of(8.0);
        let mut interval = [-bound, bound];
        let scaled = |x: R| {
            let limit = |factor: R| R::max_value().quotient(factor.max(R::one()));
            let times = |x: R, factor: R| x.max(-limit(factor)).min(limit(factor)) * factor;
            times(times(x, earlier), factor).max(-bound).min(bound)
        };
        let places = match wanted {
            Wanted::Places(places) => places,
            Wanted::Between(low, high) => {
                interval = [low, high].map(scaled);
                let [start, .., end] =
                    cx.kernels().sturm_counts(d, e, &core::array::from_fn(|i| interval[i % 2]));
                start.min(end)..end
            }
        };
        assert!(places.end <= n);
        let usual = R::epsilon() * R::of(0.5);
        let tolerance = if tolerance > R::ZERO { scaled(tolerance).min(usual) } else { usual };
        Self { d, e, factor, places, interval, tolerance }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// Finds the eigenvalues, and the vectors if there is a place for them.
    pub fn solve(
        self,
        cx: Context,
        values: &mut [R],
        vectors: Option<MatMut<R>>,
        (mut reals, indices): Spare<R>,
    ) -> Result<(), Failure> {
        let n = self.d.len();
        if values.len() < n {
            self.bisect(cx, values);
        }
        let Self { d, e, factor, places, .. } = self;
        match vectors {
            _ if values.is_empty() => {}
            None if values.len() < n => {}
            None => eigenvalues(cx, d, e)?,
            Some(z) if values.len() == n => eigenvectors(cx, d, e, z, (reals, indices))?,
            Some(mut z) => {
                // Finding all the vectors is faster unless few are wanted, and surer in a cluster.
                let are_few = values.len() <= n / FEW_VECTORS;
                let iterate = |d: &[R], e: &[R], z: MatMut<R>, reals: VectorMut<R>| {
                    inverse_iteration::solve(cx, d, e, values, z, reals.into_slice())
                };
                if !are_few || iterate(d, e, z.rb_mut(), reals.rb_mut()).is_err() {
                    with_room(cx, n * n, reals, |room, rest| {
                        let Some(room) = room else { return iterate(d, e, z, rest) };
                        let mut all = MatMut::within(room, n, n);
                        eigenvectors(cx, d, e, all.rb_mut(), (rest, indices))?;
                        copy(cx, all.rb().col_block(places), z);
                        Ok(())
                    })?;
                }
            }
        }
        if values.len() == n {
            values.copy_from_slice(d);
        }
        scale(values, factor.recip());
        Ok(())
    }

    fn bisect(&self, cx: Context, values: &mut [R]) {
        let threads = cx.threads_for(values.len() * self.d.len() * BISECTION_ROW);
        let shared = VectorMut::from_slice(values);
        threads.by_rows(shared, STURM_POINTS, threads.tasks(), |rows, mut values| {
            for group in blocks(0..rows.len(), STURM_POINTS) {
                let first = self.places.start + rows.start + group.start;
                let found = self.bisect_group(cx, first, group.len());
                group.zip(found).for_each(|(i, value)| values.set(i, value));
            }
        });
        values.sort_unstable_by(super::ascending);
    }

    /// The `len` eigenvalues from place `first` on.
    fn bisect_group(&self, cx: Context, first: usize, len: usize) -> [R; STURM_POINTS] {
        let mut intervals = [self.interval; STURM_POINTS];
        let floor = self.tolerance.max(R::of(4.0) * least_pivot::<R>());
        let is_wide = |&[low, high]: &[R; 2]| {
            high - low > floor.max(R::epsilon() * low.abs().max(high.abs()))
        };
        loop {
            let middles = intervals.map(|[low, high]| R::of(0.5) * (low + high));
            if !intervals[..len].iter().any(is_wide) {
                // An eigenvalue that is a short binary number is exactly the upper end.
                return intervals.map(|[_, high]| high);
            }
            for (i, count) in
                cx.kernels().sturm_counts(self.d, self.e, &middles).into_iter().enumerate()
            {
                intervals[i][usize::from(count > first + i)] = middles[i];
            }
        }
    }
}
