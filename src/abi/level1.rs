//! Level 1, where no argument is an error.

use super::prelude::*;
use crate::level1::{self, ModifiedRotation};
use crate::scalar::Real;

/// Two vectors, unless they are empty.
#[inline(always)]
pub(super) unsafe fn pair<'a, T: Copy, X: Copy, Y: Copy>(
    n: isize,
    x: *const T,
    incx: isize,
    y: *const T,
    incy: isize,
) -> Option<(Vector<'a, T, X>, Vector<'a, T, Y>)> {
    if n <= 0 {
        None
    } else if incx > 0 && incy > 0 {
        Some((Vector::new(x, n as usize, incx), Vector::new(y, n as usize, incy)))
    } else {
        Some((any_vector(x, n as usize, incx), any_vector(y, n as usize, incy)))
    }
}

/// A vector for the routines that ignore one whose increment is not positive.
#[inline(always)]
unsafe fn forwards<'a, T: Copy, A: Copy>(
    n: isize,
    x: *const T,
    incx: isize,
) -> Option<Vector<'a, T, A>> {
    (n > 0 && incx > 0).then(|| Vector::new(x, n as usize, incx))
}

#[inline(always)]
unsafe fn dot_product<T: Element>(
    conj: bool,
    n: isize,
    x: *const T,
    incx: isize,
    y: *const T,
    incy: isize,
) -> T {
    pair(n, x, incx, y, incy).map_or(T::zero(), |(x, y)| level1::dot(x, conj, y))
}

/// Switchers probe the complex dots with n = 0 and nonsense in the other arguments.
#[inline(always)]
unsafe fn wary_dot<T: Element>(
    conj: bool,
    n: isize,
    x: *const T,
    incx: Ints,
    y: *const T,
    incy: Ints,
) -> T {
    if n <= 0 { T::zero() } else { dot_product(conj, n, x, incx.get(0), y, incy.get(0)) }
}

unsafe fn wide_dot<T: Element>(
    n: isize,
    x: *const T,
    incx: isize,
    y: *const T,
    incy: isize,
) -> f64 {
    pair(n, x, incx, y, incy).map_or(0.0, |(x, y)| level1::wide_dot(x, y))
}

/// Does `work` on the operands, if there are any.
#[inline(always)]
pub(super) fn on<V>(operands: Option<V>, work: impl FnOnce(V)) -> Checked {
    if let Some(operands) = operands {
        work(operands);
    }
    Ok(())
}

routines! {
    /// y = alpha x + y
    both [saxpy: f32, daxpy: f64, caxpy: C32, zaxpy: C64]
    fn axpy(n: isize, alpha: T, x: *const T, incx: isize, y: *mut T, incy: isize) {
        on(pair(n, x, incx, y, incy), |(x, y)| level1::axpy(alpha, x, y))
    }

    /// y = x
    both [scopy: f32, dcopy: f64, ccopy: C32, zcopy: C64]
    fn copy(n: isize, x: *const T, incx: isize, y: *mut T, incy: isize) {
        on(pair(n, x, incx, y, incy), |(x, y)| level1::copy(x, y))
    }

    /// Exchanges x and y.
    both [sswap: f32, dswap: f64, cswap: C32, zswap: C64]
    fn swap(n: isize, x: *mut T, incx: isize, y: *mut T, incy: isize) {
        on(pair(n, x, incx, y, incy), |(x, y)| level1::swap(x, y))
    }

    /// x = alpha x
    both [sscal: f32, dscal: f64, cscal: C32, zscal: C64]
    fn scal(n: isize, alpha: T, x: *mut T, incx: isize) {
        on(forwards(n, x, incx), |x| level1::scal(alpha, x))
    }

    /// x = alpha x, for a real alpha
    both [csscal: C32, zdscal: C64]
    fn real_scal(n: isize, alpha: Re<T>, x: *mut T, incx: isize) {
        on(forwards(n, x, incx), |x| level1::scale_parts(alpha, x))
    }

    /// The sum of x(i) y(i).
    both [sdot: f32, ddot: f64]
    fn dot(n: isize, x: *const T, incx: isize, y: *const T, incy: isize) -> T {
        Ok(dot_product(false, n, x, incx, y, incy))
    }

    /// The sum of x(i) y(i).
    complex_function [cdotu: C32, zdotu: C64]
    fn dotu(n: isize, x: *const T, incx: Ints, y: *const T, incy: Ints) -> T {
        Ok(wary_dot(false, n, x, incx, y, incy))
    }

    /// The sum of conj(x(i)) y(i).
    complex_function [cdotc: C32, zdotc: C64]
    fn dotc(n: isize, x: *const T, incx: Ints, y: *const T, incy: Ints) -> T {
        Ok(wary_dot(true, n, x, incx, y, incy))
    }

    /// result = the sum of x(i) y(i)
    cblas [cdotu_sub: C32, zdotu_sub: C64]
    fn dotu_sub(n: isize, x: *const T, incx: isize, y: *const T, incy: isize, result: *mut T) {
        result.write(dot_product(false, n, x, incx, y, incy));
        Ok(())
    }

    /// result = the sum of conj(x(i)) y(i)
    cblas [cdotc_sub: C32, zdotc_sub: C64]
    fn dotc_sub(n: isize, x: *const T, incx: isize, y: *const T, incy: isize, result: *mut T) {
        result.write(dot_product(true, n, x, incx, y, incy));
        Ok(())
    }

    /// The sum of x(i) y(i), in double precision.
    both [dsdot: f32]
    fn dsdot(n: isize, x: *const T, incx: isize, y: *const T, incy: isize) -> f64 {
        Ok(wide_dot(n, x, incx, y, incy))
    }

    /// sb plus the sum of x(i) y(i), added in double precision.
    both [sdsdot: f32]
    fn sdsdot(n: isize, sb: f32, x: *const T, incx: isize, y: *const T, incy: isize) -> f32 {
        Ok(if n <= 0 { sb } else { (sb.widen() + wide_dot(n, x, incx, y, incy)) as f32 })
    }

    /// The Euclidean norm, without early overflow or underflow.
    both [snrm2: f32, dnrm2: f64, scnrm2: C32, dznrm2: C64]
    fn nrm2(n: isize, x: *const T, incx: isize) -> Re<T> {
        Ok(if n <= 0 { Re::<T>::ZERO } else { level1::nrm2(Vector::new(x, n as usize, incx.abs())) })
    }

    /// The sum of |re x(i)| + |im x(i)|.
    both [sasum: f32, dasum: f64, scasum: C32, dzasum: C64]
    fn asum(n: isize, x: *const T, incx: isize) -> Re<T> {
        Ok(forwards(n, x, incx).map_or(Re::<T>::ZERO, level1::asum))
    }

    /// The index of the first largest |re x(i)| + |im x(i)|.
    both [isamax: f32, idamax: f64, icamax: C32, izamax: C64]
    fn iamax(n: isize, x: *const T, incx: isize) -> Option<usize> {
        Ok(forwards(n, x, incx).map(level1::amax))
    }

    /// |re z| + |im z|
    both [scabs1: C32, dcabs1: C64]
    fn cabs1(z: T) -> Re<T> {
        Ok(z.abs1())
    }

    /// (x, y) = (c x + s y, c y - s x)
    both [srot: f32, drot: f64, csrot: C32, zdrot: C64]
    fn rot(n: isize, x: *mut T, incx: isize, y: *mut T, incy: isize, c: Re<T>, s: Re<T>) {
        on(pair(n, x, incx, y, incy), |(x, y)| level1::rotate(&[c, s, -s, c], x, y))
    }

    /// The rotation (c, s) that zeroes b. a becomes r, and b the z that encodes the rotation.
    both [srotg: f32, drotg: f64]
    fn rotg(a: *mut Re<T>, b: *mut Re<T>, c: *mut Re<T>, s: *mut Re<T>) {
        [*a, *b, *c, *s] = level1::rotg(*a, *b);
        Ok(())
    }

    /// The rotation (c, s) that zeroes b. a becomes r.
    both [crotg: C32, zrotg: C64]
    fn complex_rotg(a: *mut T, b: *const T, c: *mut Re<T>, s: *mut T) {
        (*a, *c, *s) = level1::complex_rotg(*a, *b);
        Ok(())
    }

    /// Applies the modified rotation in param to x and y.
    both [srotm: f32, drotm: f64]
    fn rotm(n: isize, x: *mut T, incx: isize, y: *mut T, incy: isize, param: *const Re<T>) {
        on(pair(n, x, incx, y, incy).filter(|_| (*param).widen() != -2.0), |(x, y)| {
            let flag = (*param).widen().partial_cmp(&0.0).map_or(1, |sign| sign as i8);
            let h = ModifiedRotation::layout(flag).map(|(at, implied)| implied.unwrap_or_else(|| *param.add(at)));
            level1::rotate(&h, x, y);
        })
    }

    /// The modified rotation that zeroes the second part of (sqrt(d1) x1, sqrt(d2) y1).
    both [srotmg: f32, drotmg: f64]
    fn rotmg(d1: *mut Re<T>, d2: *mut Re<T>, x1: *mut Re<T>, y1: Re<T>, param: *mut Re<T>) {
        let (mut d, mut x) = ([*d1, *d2], *x1);
        let ModifiedRotation { flag, h } = level1::rotmg(&mut d, &mut x, y1);
        ([*d1, *d2], *x1, *param) = (d, x, Re::<T>::of(flag.into()));
        for ((at, implied), entry) in ModifiedRotation::<Re<T>>::layout(flag).into_iter().zip(h) {
            if implied.is_none() {
                *param.add(at) = entry;
            }
        }
        Ok(())
    }
}
