//! The choices that affect rounding. They see the shape and the strides, and nothing else.

use super::{Operand, Problem};
use crate::kernel::Element;
use crate::kernel::tuning::*;
use crate::view::{Region, share};
use core::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Outer-product tiles, on slices of k as long as L1 allows.
    Outer,
    /// The same on short slices, when an operand is used too little to repay packing and must be
    /// read down its columns, only a few at a time.
    Stream,
    /// Dot-form tiles.
    Dot,
}

pub struct Plan {
    pub form: Form,
    /// Each slice of k is summed apart and then added to C, in order.
    pub slices: usize,
    /// No slice is longer.
    pub kc: usize,
    depth: usize,
}

/// Whether a product is over before planning, packing or threads could help.
#[inline(always)]
pub fn is_small(m: usize, n: usize, k: usize) -> bool {
    (m | n | k) < KC && m * n * k <= SMALL_PRODUCT
}

/// Whether a whole slice of `operand` would stride through more memory than the caches hold.
#[inline(always)]
fn sprawls<T: Element>(operand: &Operand<T>) -> bool {
    let (rows, k) = operand.mat.shape();
    operand.runs_across_k()
        && rows * size_of::<T>() >= STREAM_COLUMN
        && operand.span(k) > STREAM_SPAN
}

/// Chooses the form, and transposes the problem if that suits it. C is column-major at first.
#[inline(always)]
fn orient<T: Element>(problem: &mut Problem<T>) -> Form {
    let (Problem { a, b, .. }, tiles, (m, n, k)) =
        (*problem, &problem.kernels.tiles, problem.shape());
    if problem.region != Region::ALL || a.mirror.or(b.mirror).is_some() {
        return Form::Outer;
    }
    let slim = |side: usize| {
        side * size_of::<T>() <= SLIM && k >= tiles.lanes && (side == 1 || k >= DEEP * side)
    };
    // Whether vectors along this side make tiles tall enough, with few lanes to spare.
    let fills =
        |side: usize| side > tiles.lanes && 4 * side >= 3 * side.next_multiple_of(tiles.lanes);

    // A large operand that runs along k needs no packing, as the B of a tile or in dot form.
    if a.runs_along_k() && n <= m && slim(n) {
        if !fills(n) {
            return Form::Dot;
        }
        if !(fills(m) && slim(m)) {
            problem.transpose();
        }
        return Form::Outer;
    }
    if b.runs_along_k() && m < n && m <= tiles.lanes && slim(m) {
        problem.transpose();
        return Form::Dot;
    }
    // With too few rows to fill a register, vectors run along the rows instead.
    if b.runs_across_k() && 2 * m <= tiles.lanes && n >= tiles.mr && k >= DEEP {
        problem.transpose();
    }
    let (Problem { a, b, .. }, (m, n)) = (*problem, problem.c.shape());
    let a_streams =
        n * T::PARTS <= if a.aliases() { STREAM_WIDTH.1 } else { STREAM_WIDTH.0 } && sprawls(&a);
    if a_streams || (m <= STREAM_TILES * tiles.mr && sprawls(&b)) {
        Form::Stream
    } else {
        Form::Outer
    }
}

impl Plan {
    #[inline(always)]
    pub fn new<T: Element>(problem: &mut Problem<T>) -> Self {
        let (m, n, k) = problem.shape();
        if n > 1 && (m == 1 || problem.c.rs() != 1) {
            problem.transpose();
        }
        let form = orient(problem);
        let kc = match (form, problem.c.cols()) {
            (Form::Outer, _) => KC,
            (Form::Stream, cols) => stream_kc(cols),
            (Form::Dot, 1) => LONE_DOT_SLICE / size_of::<T>(),
            (Form::Dot, _) => DOT_SLICE / size_of::<T>(),
        };
        Self { form, slices: if k <= kc { 1 } else { k.div_ceil(kc) }, kc: kc.min(k), depth: k }
    }

    /// Slices are nearly equal, so that none is too short to repay a pass over C.
    #[inline(always)]
    pub fn slice(&self, index: usize) -> Range<usize> {
        if self.slices == 1 {
            0..self.depth
        } else {
            share(self.depth, self.kc.min(16), self.slices, index)
        }
    }
}
