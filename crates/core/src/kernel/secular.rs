//! The loops of the secular equation, in which every element costs a division. They are for the
//! real types, and all their vectors are contiguous.

use super::columns::contiguous;
use super::elementwise::{Place, walk_contiguous};
use super::reduce::sum;
use crate::scalar::Scalar;
use crate::simd::{Lanes, Simd};
use crate::view::{Vector, VectorMut};

/// The number `pole + offset`. Kept apart, they give its distance from any pole to full precision.
#[derive(Clone, Copy)]
pub struct Root<T> {
    pub pole: T,
    pub offset: T,
}

impl<T: Scalar> Root<T> {
    #[inline(always)]
    pub fn up_to(self, pole: T) -> T {
        pole - self.pole - self.offset
    }

    #[inline(always)]
    unsafe fn up_to_each<S: Simd>(self, poles: Lanes<T, S>) -> Lanes<T, S> {
        poles.add(Lanes::splat(-self.pole.re())).add(Lanes::splat(-self.offset.re()))
    }
}

#[inline(always)]
pub unsafe fn secular_sums<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    poles: Vector<T>,
    z: Vector<T>,
    root: Root<T>,
) -> [T; 2] {
    assert!(!T::COMPLEX);
    contiguous(&poles, z.len());
    contiguous(&z, poles.len());
    sum::<T, S, 2>(
        z.len(),
        true,
        #[inline(always)]
        |[value, slope], at: Place| {
            let z = at.load(&z).keep_last(at.len);
            let ratio = z.div(root.up_to_each(at.load(&poles)));
            [ratio.mul_add(z, value), ratio.mul_add(ratio, slope)]
        },
    )
}

#[inline(always)]
pub unsafe fn secular_factor<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    poles: Vector<T>,
    root: Root<T>,
    own_pole: T,
    product: VectorMut<T>,
) {
    assert!(!T::COMPLEX);
    contiguous(&poles, product.len());
    contiguous(&product, poles.len());
    walk_contiguous::<T, S>(
        &product,
        #[inline(always)]
        |at| {
            let poles = at.load::<T, S, _>(&poles);
            let ratio = root.up_to_each(poles).div(poles.add(Lanes::splat(-own_pole.re())));
            at.store(&product, ratio.mul(at.load(&product)));
        },
    );
}

#[inline(always)]
pub unsafe fn secular_vector<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    poles: Vector<T>,
    z: Vector<T>,
    root: Root<T>,
    vector: VectorMut<T>,
) {
    assert!(!T::COMPLEX);
    contiguous(&poles, vector.len());
    contiguous(&z, vector.len());
    contiguous(&vector, z.len());
    walk_contiguous::<T, S>(
        &vector,
        #[inline(always)]
        |at| at.store(&vector, at.load::<T, S, _>(&z).div(root.up_to_each(at.load(&poles)))),
    );
}
