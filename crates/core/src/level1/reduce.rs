//! Operations that reduce vectors to a number.

use crate::context::Context;
use crate::kernel::{Element, Extreme};
use crate::out_of_line;
use crate::scalar::Real;
use crate::simd::unpaired;
use crate::tuning::{
    BYTES_PER_CYCLE, REDUCTION_PIECE, REDUCTION_PIECES, SHORT_SEARCH, SHORT_VECTOR, VECTOR_UNIT,
};
use crate::view::{Vector, VectorMut, share};
use core::ops::{Add, Range};
use num_traits::Float;

/// Reduces `0..len` in pieces fixed by the length, and joins them in order. `bytes` is the
/// traffic for each index.
#[inline(always)]
pub(super) fn reduce<R: Copy + Default + Send + Sync>(
    cx: Context,
    len: usize,
    bytes: usize,
    piece: impl Fn(Range<usize>) -> R + Sync,
    join: impl Fn(R, R) -> R,
) -> R {
    let bytes = len.saturating_mul(bytes);
    if bytes < REDUCTION_PIECES.fewest * REDUCTION_PIECE {
        piece(0..len)
    } else {
        out_of_line(move || in_pieces(cx, len, bytes, piece, join))
    }
}

fn in_pieces<R: Copy + Default + Send + Sync>(
    cx: Context,
    len: usize,
    bytes: usize,
    piece: impl Fn(Range<usize>) -> R + Sync,
    join: impl Fn(R, R) -> R,
) -> R {
    let mut results = [R::default(); REDUCTION_PIECES.most];
    let count = (bytes / REDUCTION_PIECE).min(results.len());
    let threads = cx.threads_for(bytes / BYTES_PER_CYCLE);
    let slots = VectorMut::from_slice(&mut results[..count]);
    threads.by_rows(slots, 1, threads.tasks().min(count), |pieces, mut slots| {
        for (slot, i) in pieces.enumerate() {
            slots.set(slot, piece(share(len, VECTOR_UNIT, count, i)));
        }
    });
    results[1..count].iter().copied().fold(results[0], join)
}

/// x . y, or with x conjugated.
#[inline(always)]
pub fn dot<T: Element>(cx: Context, x: Vector<T>, conj: bool, y: Vector<T>) -> T {
    if x.len() * T::PARTS <= SHORT_VECTOR {
        let term = |i| unpaired(x.get(i).conj_if(conj) * y.get(i));
        return (0..x.len()).fold(T::zero(), |sum, i| sum + term(i));
    }
    let kernels = cx.kernels();
    reduce(
        cx,
        x.len(),
        2 * size_of::<T>(),
        move |at| kernels.dot(x.slice(at.clone()), conj, y.slice(at)),
        T::add,
    )
}

/// x . y in double precision.
pub fn wide_dot<T: Element>(cx: Context, x: Vector<T>, y: Vector<T>) -> f64 {
    let kernels = cx.kernels();
    reduce(
        cx,
        x.len(),
        2 * size_of::<T>(),
        move |at| kernels.wide_dot(x.slice(at.clone()), y.slice(at)),
        f64::add,
    )
}

/// The sum of the real and imaginary parts, or of their sizes.
#[inline(always)]
pub fn sum<T: Element>(cx: Context, x: Vector<T>, by_size: bool) -> T::Real {
    if x.len() * T::PARTS <= SHORT_VECTOR {
        return sum_short(x, |part| if by_size { part.abs() } else { part });
    }
    let kernels = cx.kernels();
    reduce(
        cx,
        x.len(),
        size_of::<T>(),
        move |at| kernels.sum_parts(x.slice(at), by_size),
        T::Real::add,
    )
}

/// The sum of a term for each part of a few elements.
#[inline(always)]
fn sum_short<T: Element>(x: Vector<T>, term: impl Fn(T::Real) -> T::Real) -> T::Real {
    (0..x.len()).map(|i| x.get(i)).fold(T::Real::ZERO, |sum, x| {
        let first = unpaired(term(x.re()));
        sum + if T::COMPLEX { first + unpaired(term(x.im())) } else { first }
    })
}

/// Squares up to `cap` squared can be summed without overflow, and `down` brings the largest number
/// to `cap`. Below `floor`, squares lost to underflow could matter; `up` brings the least
/// subnormal's square into range.
pub(crate) struct SquareLimits<R> {
    pub cap: R,
    down: R,
    floor: R,
    up: R,
}

impl<R: Real> SquareLimits<R> {
    #[inline(always)]
    pub fn new() -> Self {
        let [cap, down, floor, up] =
            if R::SINGLE { [44, -84, -80, 86] } else { [480, -544, -900, 600] }
                .map(|exponent: i64| R::of(f64::from_bits(((1023 + exponent) as u64) << 52)));
        Self { cap, down, floor, up }
    }
}

#[inline(always)]
fn squares<T: Element>(cx: Context, x: Vector<T>, scale: Option<T::Real>) -> T::Real {
    let (kernels, cap) = (cx.kernels(), SquareLimits::new().cap);
    if x.len() * T::PARTS <= SHORT_VECTOR && scale.is_none() {
        return sum_short(x, |part| {
            unpaired(if part.abs() > cap { cap } else { part.abs() }).powi(2)
        });
    }
    reduce(
        cx,
        x.len(),
        size_of::<T>(),
        move |at| kernels.sum_squares(x.slice(at), scale, cap),
        T::Real::add,
    )
}

/// The square of the norm, as one unscaled pass gives it for nearly all data. For data too large or
/// too small for that, the error is a power of two that brings them into range.
#[inline(always)]
pub(crate) fn plain_squares<T: Element>(cx: Context, x: Vector<T>) -> Result<T::Real, T::Real> {
    let (SquareLimits { cap, down, floor, up }, sum) = (SquareLimits::new(), squares(cx, x, None));
    if sum.is_nan() || (floor..cap * cap).contains(&sum) {
        return Ok(sum);
    }
    Err(if sum < floor { up } else { down })
}

#[inline(always)]
pub fn nrm2<T: Element>(cx: Context, x: Vector<T>) -> T::Real {
    if x.len() == 1 && !T::COMPLEX {
        return x.get(0).abs1();
    }
    match plain_squares(cx, x) {
        Ok(sum) => sum.sqrt(),
        Err(scale) => squares(cx, x, Some(scale)).sqrt() / scale,
    }
}

/// The first element of the largest |re| + |im|.
#[inline(always)]
pub fn amax<T: Element>(cx: Context, x: Vector<T>) -> usize {
    extreme(cx, Extreme::LARGEST_SIZE, x)
}

/// The first element that is sought. As in Netlib, NaN wins only if it comes first.
#[inline(always)]
pub fn extreme<T: Element>(cx: Context, which: Extreme, x: Vector<T>) -> usize {
    if (1..=SHORT_SEARCH).contains(&x.len()) {
        let ranks = (1..x.len()).map(|i| (i, which.rank(x.get(i))));
        let first = (0, which.rank(x.get(0)));
        return ranks.fold(first, |best, next| if next.1 > best.1 { next } else { best }).0;
    }
    if x.is_empty() || x.get(0).abs1().is_nan() {
        return 0;
    }
    let kernels = cx.kernels();
    let piece = move |at: Range<usize>| {
        let (index, size) = kernels.extreme(which, x.slice(at.clone()));
        (at.start + index, size)
    };
    reduce(
        cx,
        x.len(),
        size_of::<T>(),
        piece,
        |best, next| if next.1 > best.1 { next } else { best },
    )
    .0
}
