//! Operations that reduce vectors to a number.

use crate::kernel::tuning::{BYTES_PER_CYCLE, REDUCTION_PIECE, SHORT_SEARCH};
use crate::kernel::{Element, active};
use crate::runtime::crew;
use crate::scalar::Real;
use crate::view::{Vector, VectorMut, share};
use core::ops::{Add, Range};
use num_traits::Float;

/// Reduces `0..len` in pieces fixed by the length, and joins them in order. `bytes` is the
/// traffic for each index.
#[inline(always)]
fn reduce<R: Copy + Default + Send + Sync>(
    len: usize,
    bytes: usize,
    piece: impl Fn(Range<usize>) -> R + Sync,
    join: impl Fn(R, R) -> R,
) -> R {
    let bytes = len.saturating_mul(bytes);
    if bytes < 4 * REDUCTION_PIECE { piece(0..len) } else { in_pieces(len, bytes, piece, join) }
}

#[inline(never)]
fn in_pieces<R: Copy + Default + Send + Sync>(
    len: usize,
    bytes: usize,
    piece: impl Fn(Range<usize>) -> R + Sync,
    join: impl Fn(R, R) -> R,
) -> R {
    let mut results = [R::default(); 128];
    let count = (bytes / REDUCTION_PIECE).min(results.len());
    let (results, mut crew) =
        (VectorMut::from_slice(&mut results), crew::hire(bytes / BYTES_PER_CYCLE));
    let tasks = crew.tasks_for(bytes / BYTES_PER_CYCLE).min(count);
    crew.run(tasks, &|task| {
        share(count, 1, tasks, task).for_each(|i| results.set(i, piece(share(len, 64, count, i))))
    });
    (1..count).map(|i| results.get(i)).fold(results.get(0), join)
}

/// x . y, or with x conjugated.
#[inline(always)]
pub fn dot<T: Element>(x: Vector<T>, conj: bool, y: Vector<T>) -> T {
    reduce(
        x.len(),
        2 * size_of::<T>(),
        move |at| active().dot(x.slice(at.clone()), conj, y.slice(at)),
        T::add,
    )
}

/// x . y in double precision.
pub fn wide_dot<T: Element>(x: Vector<T>, y: Vector<T>) -> f64 {
    reduce(
        x.len(),
        2 * size_of::<T>(),
        move |at| active().wide_dot(x.slice(at.clone()), y.slice(at)),
        f64::add,
    )
}

#[inline(always)]
pub fn asum<T: Element>(x: Vector<T>) -> T::Real {
    reduce(x.len(), size_of::<T>(), move |at| active().asum(x.slice(at)), T::Real::add)
}

/// One unscaled pass serves nearly all data. A sum that shows it was too large or too small for
/// that gets a second pass, scaled by a power of two.
#[inline(always)]
pub fn nrm2<T: Element>(x: Vector<T>) -> T::Real {
    // Squares up to `cap` squared can be summed without overflow, and `down` brings the largest
    // number to `cap`. Below `floor`, squares lost to underflow could matter; `up` brings the
    // least subnormal's square into range.
    let [cap, down, floor, up] =
        if T::Real::SINGLE { [44, -84, -80, 86] } else { [480, -544, -900, 600] }
            .map(|exponent: i64| T::Real::of(f64::from_bits(((1023 + exponent) as u64) << 52)));
    let squares = |scale| {
        reduce(
            x.len(),
            size_of::<T>(),
            move |at| active().sum_squares(x.slice(at), scale, cap),
            T::Real::add,
        )
    };
    let sum = squares(None);
    if sum.is_nan() || (floor..cap * cap).contains(&sum) {
        return sum.sqrt();
    }
    let scale = if sum < floor { up } else { down };
    squares(Some(scale)).sqrt() / scale
}

/// The first element of the largest |re| + |im|. As in Netlib, NaN wins only if it comes first.
#[inline(always)]
pub fn amax<T: Element>(x: Vector<T>) -> usize {
    if x.len() <= SHORT_SEARCH {
        return (1..x.len())
            .fold(0, |best, i| if x.get(i).abs1() > x.get(best).abs1() { i } else { best });
    }
    if x.get(0).abs1().is_nan() {
        return 0;
    }
    let piece = move |at: Range<usize>| {
        let (index, size) = active().amax(x.slice(at.clone()));
        (at.start + index, size)
    };
    reduce(x.len(), size_of::<T>(), piece, |best, next| if next.1 > best.1 { next } else { best }).0
}
