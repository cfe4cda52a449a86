//! A step of chasing a bulge down a band: both reflections of a small square, in one pass of
//! stores.

use super::columns::{contiguous, dots};
use crate::scalar::{Real, Scalar};
use crate::simd::{Factor, Lanes, Simd, Virtual, unpaired};
use crate::view::{MatMut, Vector};

/// The order of such a square: whole tiles of every set. A lower one would slow the products that
/// make the band, and a higher one the chase.
pub const fn bulge_order<T: Scalar>() -> usize {
    (if T::Real::SINGLE { MOST_BULGE } else { 24 }) / T::PARTS
}
pub const MOST_BULGE: usize = 32;

/// v* times each of `N` columns.
#[inline(always)]
unsafe fn along<T: Scalar, S: Simd, const N: usize>(v: *const T, columns: [*mut T; N]) -> [T; N] {
    let mut sums = [[Lanes::<T, Virtual<S>>::zero(); N]; 2];
    for i in (0..bulge_order::<T>()).step_by(Lanes::<T, Virtual<S>>::LEN) {
        let v = Lanes::load(v.add(i));
        for j in 0..N {
            let column = Lanes::load(columns[j].add(i));
            sums[0][j] = column.mul_add(v, sums[0][j]);
            if T::COMPLEX {
                sums[1][j] = column.mul_add(v.swap_parts(), sums[1][j]);
            }
        }
    }
    let mut blocks = [[Lanes::zero(); N]; 2];
    for j in 0..N {
        (blocks[0][j], blocks[1][j]) = (sums[0][j].blocks_added(), sums[1][j].blocks_added());
    }
    dots(&blocks, [false, true])
}

/// Takes the columns `N` at a time. Each group's sums across lanes are under way while the group
/// before it is stored.
#[inline(always)]
unsafe fn groups<T: Scalar, S: Simd, const N: usize>(tau: T, [v, x, y]: [*mut T; 3], c: MatMut<T>) {
    let side = bulge_order::<T>();
    let group = |first: usize| core::array::from_fn::<_, N, _>(|j| c.address(0, first + j));
    let ([shared], mut scales) = (along::<T, S, 1>(v, [x]), [T::zero(); MOST_BULGE]);
    for next in (0..=side).step_by(N) {
        if next < side {
            let own = along::<T, S, N>(v, group(next));
            for j in 0..N {
                let whole = own[j] + unpaired(shared * y.add(next + j).read().conj_if(true));
                scales[next + j] = unpaired(-tau * whole);
            }
        }
        let Some(first) = next.checked_sub(N) else { continue };
        let (columns, mut factors) = (group(first), [[Factor::<T, S>::new(tau, false); 2]; N]);
        for j in 0..N {
            factors[j][0] = Factor::new(y.add(first + j).read().conj_if(true), false);
            factors[j][1] = Factor::new(scales[first + j], false);
        }
        for i in (0..side).step_by(Lanes::<T, S>::LEN) {
            let (x, v, mut new) =
                (Lanes::load(x.add(i)), Lanes::load(v.add(i)), [Lanes::zero(); N]);
            for j in 0..N {
                let [by_x, by_v] = factors[j];
                new[j] = by_v.times_plus(v, by_x.times_plus(x, Lanes::load(columns[j].add(i))));
            }
            for j in 0..N {
                new[j].store(columns[j].add(i));
            }
        }
    }
}

#[inline(always)]
pub unsafe fn reflect_bulge<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    tau: T,
    v: Vector<T>,
    [x, y]: [Vector<T>; 2],
    c: MatMut<T>,
) {
    let side = bulge_order::<T>();
    assert!(c.rs() == 1 && c.shape() == (side, side));
    let vectors = [contiguous(&v, side), contiguous(&x, side), contiguous(&y, side)];
    match const { T::COMPLEX } {
        true => groups::<T, S, 2>(tau, vectors, c),
        false => groups::<T, S, 4>(tau, vectors, c),
    }
}
