//! Counting a symmetric tridiagonal matrix's eigenvalues below several points at once.

use crate::scalar::{Real, Scalar};
use crate::simd::{Lanes, Simd};
use num_traits::One;

/// Enough points to fill the widest register, or to overlap the divisions of narrower ones.
pub const STURM_POINTS: usize = 16;

/// No square of an element below 2 overflows when it is divided by this.
#[inline(always)]
pub fn least_pivot<R: Real>() -> R {
    R::of(4.0) * R::min_positive_value()
}

#[inline(always)]
pub unsafe fn sturm_counts<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    d: &[T],
    e: &[T],
    points: &[T; STURM_POINTS],
) -> [usize; STURM_POINTS] {
    assert!(!T::COMPLEX);
    let (len, one) = (Lanes::<T, S>::LEN, Lanes::<T, S>::splat(T::Real::one()));
    // The pivots of x I - T, and the sums of their signs. A zero counts as positive.
    let (mut pivots, mut signs) = ([one; STURM_POINTS], [Lanes::zero(); STURM_POINTS]);
    for (&d, &e) in d.iter().zip([T::zero()].iter().chain(e)) {
        let (minus_d, minus_square) = (Lanes::splat(-d.re()), Lanes::splat(-(e * e).re()));
        for u in 0..STURM_POINTS / len {
            let shifted = Lanes::load(points.as_ptr().add(u * len)).add(minus_d);
            let pivot = shifted.add(minus_square.div(pivots[u]));
            pivots[u] = pivot.abs().max(Lanes::splat(least_pivot())).with_sign_of(pivot);
            signs[u] = signs[u].add(one.with_sign_of(pivot));
        }
    }
    let mut sums = [T::zero(); STURM_POINTS];
    for u in 0..STURM_POINTS / len {
        signs[u].store(sums.as_mut_ptr().add(u * len));
    }
    sums.map(|sum| (d.len() as f64 + sum.re().widen()) as usize / 2)
}
