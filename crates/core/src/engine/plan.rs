//! The choices that affect rounding. They see the shape and the strides, and nothing else.

use super::Operand;
use super::pack::Shared;
use crate::context::Context;
use crate::kernel::{Element, Geometry, Kernels};
use crate::simd::BLOCK;
use crate::tuning::*;
use crate::view::{MatMut, Region, share};
use core::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Outer-product tiles, on slices of k as long as L1 allows.
    Outer,
    /// The same on short slices, when an operand is used too little to repay packing and must be
    /// read down its columns, only a few at a time.
    Stream,
    /// One small outer-product tile, which sums each slice as many short chains.
    Chains,
    /// Dot-form tiles.
    Dot,
    /// The vector kernel, for a single column and a single step of k.
    Axpby,
}

/// All that the tasks of one product share. `b` is transposed, so both operands have k along their
/// rows.
pub struct Plan<'a, T: Element> {
    pub cx: Context<'a>,
    pub kernels: &'a Kernels<T>,
    pub a: Operand<'a, T>,
    pub b: Operand<'a, T>,
    pub region: Region,
    pub form: Form,
    /// Each slice of k is summed apart and then added to C, in order.
    pub slices: usize,
    /// No slice is longer.
    pub kc: usize,
    /// The blocks of A and of B that are packed already.
    pub shared: [Option<&'a Shared<'a, T>>; 2],
}

/// Whether `operand` has long columns, and strides through more memory than the caches hold.
#[inline(always)]
fn exceeds_cache<T: Element>(geometry: &Geometry, operand: &Operand<T>) -> bool {
    let (rows, k) = operand.mat.shape();
    operand.runs_across_k()
        && rows * size_of::<T>() >= STREAM_COLUMN
        && operand.span(k) > geometry.stream.span
}

/// The form for a whole, column-major C, and whether to compute C' = B' A' instead.
#[inline(always)]
fn choose_form<T: Element>(geometry: &Geometry, a: &Operand<T>, b: &Operand<T>) -> (Form, bool) {
    let (&Geometry { lanes, mr, .. }, (m, k), n) = (geometry, a.mat.shape(), b.mat.rows());
    let slim = |side: usize| {
        side * size_of::<T>() <= SLIM && k >= lanes && (side == 1 || k >= DEEP * side)
    };
    // Whether vectors along this side make tiles tall enough, with few lanes to spare.
    let fills = |side: usize| side > lanes && 4 * side >= 3 * side.next_multiple_of(lanes);

    if (n, k) == (1, 1) && !(T::COMPLEX && a.conj) {
        return (Form::Axpby, false);
    }
    // A large operand that runs along k needs no packing, as the B of a tile or in dot form.
    if a.runs_along_k() && n <= m && slim(n) && (n > 1 || k >= SHORT_ROWS || T::COMPLEX) {
        // A narrow B that runs across k is ready for vectors as it lies.
        if b.runs_across_k() && m >= geometry.nr && (fills(n) || n == lanes) {
            return (Form::Outer, true);
        }
        // Nor would a few long rows of A repay their transposition.
        let are_dots =
            b.runs_along_k() && !T::COMPLEX && m <= FEW_DOTS.0 && k >= FEW_DOTS.1 * lanes;
        return if fills(n) && !are_dots {
            (Form::Outer, !(fills(m) && slim(m)))
        } else {
            (Form::Dot, false)
        };
    }
    let transposes_quickly = !T::COMPLEX && (BLOCK / size_of::<T>()..=FEW_SUMS).contains(&m);
    if b.runs_along_k() && (m < n || (m == n && transposes_quickly)) && m <= lanes && slim(m) {
        return (Form::Dot, true);
    }
    if a.runs_across_k()
        && k >= SMALL_SIDE
        && m <= mr
        && m.div_ceil(lanes) * n * T::PARTS <= FEW_SUMS
    {
        return (Form::Chains, false);
    }
    // With too few rows to fill a register, vectors run along the rows instead.
    let transpose = b.runs_across_k() && 2 * m <= lanes && n >= mr && k >= DEEP.max(2 * m);
    let ((a, m), (b, n)) = if transpose { ((b, n), (a, m)) } else { ((a, m), (b, n)) };
    let widest = if a.aliases() { STREAM_WIDTH.1 } else { STREAM_WIDTH.0 };
    let a_streams = n * T::PARTS <= widest && exceeds_cache(geometry, a);
    let b_streams = m <= STREAM_TILES * mr && exceeds_cache(geometry, b);
    (if a_streams || b_streams { Form::Stream } else { Form::Outer }, transpose)
}

/// How many of C's last rows are better off as a product of their own, whose vectors run along k or
/// along the rows: in a tile they would leave most of a register idle.
#[inline(always)]
pub fn rows_apart<T: Element>(
    geometry: &Geometry,
    [a, b]: [&Operand<T>; 2],
    c: &MatMut<T>,
    region: Region,
) -> usize {
    let (lanes, (m, k), n) = (geometry.lanes, a.mat.shape(), b.mat.rows());
    let rest = m & (lanes - 1);
    let pays = n.min(k) >= APART_SIDE
        && 4 * rest <= lanes
        && (lanes..APART_REGISTERS * lanes).contains(&m)
        && n.saturating_mul(k) <= APART_B / size_of::<T>()
        && c.rs() == 1
        && region == Region::ALL
        && a.mirror.or(b.mirror).is_none();
    if pays { rest } else { 0 }
}

impl<'a, T: Element> Plan<'a, T> {
    /// The plan, and C as the plan has turned it.
    #[inline(always)]
    pub fn new<'c>(
        cx: Context<'a>,
        [a, b]: [Operand<'a, T>; 2],
        c: MatMut<'c, T>,
        region: Region,
    ) -> (Self, MatMut<'c, T>) {
        let (kernels, k) = (cx.kernels(), a.mat.cols());
        let by_rows = c.cols() > 1 && (c.rows() == 1 || c.rs() != 1);
        let (a, b) = if by_rows { (b, a) } else { (a, b) };
        let (form, again) = if region == Region::ALL && a.mirror.or(b.mirror).is_none() {
            choose_form(kernels.geometry(), &a, &b)
        } else {
            (Form::Outer, false)
        };
        let (a, b) = if again { (b, a) } else { (a, b) };
        let (c, region) = if by_rows != again { (c.t(), region.t()) } else { (c, region) };
        let kc = match (form, c.cols()) {
            (Form::Outer | Form::Axpby, _) => kernels.geometry().kc,
            (Form::Stream, 1) => SHALLOW,
            (Form::Stream, cols) => kernels.geometry().stream.slice(cols * T::PARTS),
            (Form::Chains, _) => CHAIN.1,
            (Form::Dot, cols) if cols <= kernels.geometry().dot.1 => {
                NARROW_DOT_SLICE / size_of::<T>()
            }
            (Form::Dot, _) => DOT_SLICE / size_of::<T>(),
        };
        let slices = if k <= kc { 1 } else { k.div_ceil(kc) };
        (Self { cx, kernels, a, b, region, form, slices, kc: kc.min(k), shared: [None; 2] }, c)
    }

    /// m, n and k.
    #[inline(always)]
    pub fn shape(&self) -> (usize, usize, usize) {
        (self.a.mat.rows(), self.b.mat.rows(), self.a.mat.cols())
    }

    /// Whether an m by n block of C is for the shallow kernel, which rounds as tiles do.
    #[inline(always)]
    pub fn is_shallow(&self, shape: (usize, usize)) -> bool {
        self.kernels.geometry().is_shallow(shape, self.kc)
            && self.region == Region::ALL
            && self.a.mirror.or(self.b.mirror).is_none()
    }

    /// Slices are nearly equal, so that none is too short to repay a pass over C.
    #[inline(always)]
    pub fn slice(&self, index: usize) -> Range<usize> {
        let k = self.a.mat.cols();
        if self.slices == 1 { 0..k } else { share(k, self.kc.min(MATRIX_UNIT), self.slices, index) }
    }
}
