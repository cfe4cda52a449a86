//! OpenBLAS's further reductions of a vector: its plain sum, and its extremes and their places.

use super::level1::forwards;
use super::prelude::*;
use keelblas_core::kernel::Extreme;
use keelblas_core::level1;
use keelblas_core::scalar::Real;

const LEAST_SIZE: Extreme = Extreme { by_size: true, least: true };
const LARGEST: Extreme = Extreme { by_size: false, least: false };
const LEAST: Extreme = Extreme { by_size: false, least: true };

#[inline(always)]
unsafe fn place<T: Element>(
    which: Extreme,
    n: isize,
    x: *const T,
    incx: isize,
) -> Checked<impl Work<Option<usize>>> {
    returning(move |cx| forwards(n, x, incx).map(|x| level1::extreme(cx, which, x)))
}

/// Complex numbers have no order, so they go by their real parts.
#[inline(always)]
unsafe fn place_by_real_part<T: Element<Real: Element>>(
    which: Extreme,
    n: isize,
    x: *const T,
    incx: isize,
) -> Checked<impl Work<Option<usize>>> {
    place(which, n, x.cast::<Re<T>>(), incx.wrapping_mul(T::PARTS as isize))
}

#[inline(always)]
unsafe fn value<T: Element>(
    which: Extreme,
    n: isize,
    x: *const T,
    incx: isize,
) -> Checked<impl Work<Re<T>>> {
    let x = if incx == 0 { forwards(n.min(1), x, 1) } else { forwards(n, x, incx) };
    returning(move |cx| {
        x.map_or(Re::<T>::ZERO, |x| which.measure(x.get(level1::extreme(cx, which, x))))
    })
}

routines! {
    /// The sum of re x(i) + im x(i).
    both [ssum: f32, dsum: f64, scsum: C32, dzsum: C64]
    fn sum(n: isize, x: *const T, incx: isize) -> Re<T> {
        returning(move |cx| forwards(n, x, incx).map_or(Re::<T>::ZERO, |x| level1::sum(cx, x, false)))
    }

    /// The largest |re x(i)| + |im x(i)|.
    both [samax: f32, damax: f64, scamax: C32, dzamax: C64]
    fn amax(n: isize, x: *const T, incx: isize) -> Re<T> {
        value(Extreme::LARGEST_SIZE, n, x, incx)
    }

    /// The least |re x(i)| + |im x(i)|.
    both [samin: f32, damin: f64, scamin: C32, dzamin: C64]
    fn amin(n: isize, x: *const T, incx: isize) -> Re<T> {
        value(LEAST_SIZE, n, x, incx)
    }

    /// The largest x(i).
    fortran [smax: f32, dmax: f64]
    fn max(n: isize, x: *const T, incx: isize) -> Re<T> {
        value(LARGEST, n, x, incx)
    }

    /// The least x(i).
    fortran [smin: f32, dmin: f64]
    fn min(n: isize, x: *const T, incx: isize) -> Re<T> {
        value(LEAST, n, x, incx)
    }

    /// The index of the first least |re x(i)| + |im x(i)|.
    both [isamin: f32, idamin: f64, icamin: C32, izamin: C64]
    fn iamin(n: isize, x: *const T, incx: isize) -> Option<usize> {
        place(LEAST_SIZE, n, x, incx)
    }

    /// The index of the first largest re x(i).
    both [ismax: f32, idmax: f64, icmax: C32, izmax: C64]
    fn imax(n: isize, x: *const T, incx: isize) -> Option<usize> {
        place_by_real_part(LARGEST, n, x, incx)
    }

    /// The index of the first least re x(i).
    both [ismin: f32, idmin: f64, icmin: C32, izmin: C64]
    fn imin(n: isize, x: *const T, incx: isize) -> Option<usize> {
        place_by_real_part(LEAST, n, x, incx)
    }
}
