//! Every choice that affects how a product rounds.
//!
//! They see the shape, the strides and the class's [`Arithmetic`], and never the instruction set,
//! the threads, the caches or the memory at hand. B is transposed, as everywhere in the engine.

use super::Operand;
use crate::kernel::{Arithmetic, Element, Geometry};
use crate::simd::BLOCK;
use crate::tuning::*;
use crate::view::{MatMut, Region};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Outer-product tiles, on slices of k as long as L1 allows.
    Outer,
    /// The same on short slices, when an operand is used too little to repay packing and must be
    /// read down its columns, only a few at a time.
    Stream,
    /// The same for a single column that is short. Its sums wait in L1 through a longer slice.
    Column,
    /// One small outer-product tile, which sums each slice as many short chains.
    Chains,
    /// Dot-form tiles, whose B is the narrower operand.
    Dot,
    /// The vector kernel, for a single column and a single step of k.
    Axpby,
}

impl Form {
    /// The most steps of k in a slice, for a C whose shorter side is `side`.
    #[inline(always)]
    pub fn slice<T: Element>(self, arithmetic: &Arithmetic, side: usize) -> usize {
        match self {
            Self::Outer | Self::Axpby => SLICE,
            Self::Stream if side == 1 => SHALLOW,
            Self::Column => COLUMN_SLICE,
            Self::Stream => arithmetic.stream.slice(side * T::PARTS),
            Self::Chains => CHAIN.slice,
            Self::Dot if side <= arithmetic.nominal.dot.1 => NARROW_DOT_SLICE / size_of::<T>(),
            Self::Dot => DOT_SLICE / size_of::<T>(),
        }
    }
}

#[inline(always)]
pub fn is_small(m: usize, n: usize, k: usize) -> bool {
    (m | n | k) < SMALL_SIDE && m * n * k <= SMALL_PRODUCT
}

/// Whether a product is so small that it is in outer form, with a single slice and no rows apart.
#[inline(always)]
pub fn is_one_slice<T: Element>([a, b]: [&Operand<T>; 2], c: &MatMut<T>, region: Region) -> bool {
    let ((m, n), k) = (c.shape(), a.mat.cols());
    if c.rs() != 1 || a.mirror.or(b.mirror).is_some() {
        return false;
    }
    if (m | n | k) >= SMALL_SIDE {
        let fits =
            |elements: usize, bytes: usize| elements.saturating_mul(k) <= bytes / size_of::<T>();
        // A product with a vector may have a better form, and a transposed A needs room.
        let is_outer = if a.mat.rs() == 1 { n * k > 1 } else { n > 1 && fits(m, STACK_PACK / 2) };
        return k < DOTS.least_depth && m > 1 && fits(m * n, SLENDER_PRODUCT) && is_outer;
    }
    if k < DOTS.least_depth && m * n * k <= SMALL_PRODUCT {
        return true;
    }
    let most = small_product(2 * VIRTUAL / size_of::<T>(), T::PARTS);
    let is_squarish = m.min(n) >= DOTS.least_depth && m * n * k <= most;
    is_squarish
        || is_small(m, n, k) && (region != Region::ALL || !(suit_dots(a, b) || suit_dots(b, a)))
}

/// Whether the rows of `wide` are better off in dot form, where they need no packing.
#[inline(always)]
fn suit_dots<T: Element>(wide: &Operand<T>, narrow: &Operand<T>) -> bool {
    let ((m, k), n) = (wide.mat.shape(), narrow.mat.rows());
    let bytes = n * size_of::<T>();
    if !wide.runs_along_k() || n > m {
        false
    } else if n == 1 {
        k * size_of::<T>() >= if T::COMPLEX { VIRTUAL } else { SHORT_ROWS }
    } else if k < DOTS.least_depth + DOTS.depth_per_byte * bytes.saturating_sub(BLOCK) {
        false
    } else if narrow.runs_along_k() {
        bytes <= DOTS.side || !T::COMPLEX && m <= DOTS.few
    } else {
        bytes <= DOTS.copied_side && m * k >= DOTS.least_beside_copy
    }
}

/// Whether `operand` has long columns, and strides through more memory than the caches hold.
#[inline(always)]
fn exceeds_cache<T: Element>(arithmetic: &Arithmetic, operand: &Operand<T>) -> bool {
    let (rows, k) = operand.mat.shape();
    operand.runs_across_k()
        && rows * size_of::<T>() >= STREAM_COLUMN
        && operand.span(k) > arithmetic.stream.span
}

/// The form for a whole, column-major C, and whether it needs C' = B' A' instead.
#[inline(always)]
pub fn choose_form<T: Element>(
    arithmetic: &Arithmetic,
    a: &Operand<T>,
    b: &Operand<T>,
) -> (Form, bool) {
    let (Geometry { lanes, mr, .. }, (m, k), n) = (arithmetic.nominal, a.mat.shape(), b.mat.rows());
    if (n, k) == (1, 1) && !(T::COMPLEX && a.conj) {
        return (Form::Axpby, false);
    }
    if suit_dots(a, b) {
        return (Form::Dot, false);
    }
    let transposes_quickly = !T::COMPLEX && m >= BLOCK / size_of::<T>();
    if suit_dots(b, a) && (m < n || transposes_quickly || m * T::PARTS > FEW_SUMS) {
        return (Form::Dot, true);
    }
    let sums = m.div_ceil(lanes) * n * T::PARTS;
    if a.runs_across_k() && k >= SMALL_SIDE && m <= mr && sums <= FEW_SUMS {
        return (Form::Chains, false);
    }
    let widest = if a.aliases() { STREAM_WIDTH.aliasing } else { STREAM_WIDTH.plain };
    let a_streams = n * T::PARTS <= widest && exceeds_cache(arithmetic, a);
    let b_streams = m <= STREAM_TILES * mr && exceeds_cache(arithmetic, b);
    if a_streams && n == 1 && m * size_of::<T::Real>() < SHORT_COLUMN {
        return (Form::Column, false);
    }
    (if a_streams || b_streams { Form::Stream } else { Form::Outer }, false)
}

/// How many of C's last rows are better off as a product of their own, in dot form: in a tile they
/// would leave most of a register idle.
#[inline(always)]
pub fn rows_apart<T: Element>(
    arithmetic: &Arithmetic,
    [a, b]: [&Operand<T>; 2],
    c: &MatMut<T>,
    region: Region,
) -> usize {
    let (lanes, (m, k), n) = (arithmetic.nominal.lanes, a.mat.shape(), b.mat.rows());
    let rest = m & (lanes - 1);
    let pays = n.min(k) >= APART_SIDE
        && 4 * rest <= lanes
        && (lanes..APART_REGISTERS * lanes).contains(&m)
        && n.saturating_mul(k) <= APART_B / size_of::<T>()
        && c.rs() == 1
        && region == Region::ALL
        && a.mirror.is_none()
        && b.runs_along_k();
    if pays { rest } else { 0 }
}
