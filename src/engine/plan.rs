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
    (m | n | k) < 256 && m * n * k <= 40 * 40 * 40
}

/// Whether reading `operand` a whole slice at a time would stride through more than the caches hold.
#[inline(always)]
fn sprawls<T: Element>(operand: &Operand<T>, k: usize) -> bool {
    let stride = operand.mat.cs().unsigned_abs() * size_of::<T>();
    operand.runs_across_k()
        && operand.mat.rows() * size_of::<T>() >= knob(2, 512)
        && stride.saturating_mul(k) > knob(3, 256) << 10
}

impl Plan {
    /// Transposes the problem if that suits the tiles better.
    #[inline(always)]
    pub fn orient_and_choose<T: Element>(problem: &mut Problem<T>) -> Self {
        let tiles = &problem.kernels.tiles;
        let (m, n, _) = problem.shape();
        if n > 1 && (m == 1 || problem.c.rs() != 1) {
            problem.transpose();
        }
        let (m, n, k) = problem.shape();
        let Problem { a, b, .. } = *problem;
        let plain = problem.region == Region::ALL && a.mirror.or(b.mirror).is_none();
        // Whether the narrow side fills registers well enough for outer-product tiles.
        let fills = |narrow: usize| {
            narrow > tiles.lanes && 4 * narrow >= 3 * narrow.next_multiple_of(tiles.lanes)
        };
        let deep =
            |narrow: usize| plain && k >= tiles.lanes && (narrow == 1 || k >= knob(4, 8) * narrow);
        let slim = |narrow: usize| narrow * size_of::<T>() <= knob(5, 128) && deep(narrow);
        let form = if a.runs_along_k() && n <= m && slim(n) {
            // A is the large operand, and need not be packed.
            if fills(n) {
                if !(fills(m) && slim(m)) {
                    problem.transpose();
                }
                Form::Outer
            } else {
                Form::Dot
            }
        } else if b.runs_along_k() && m < n && slim(m) && m <= tiles.lanes {
            problem.transpose();
            Form::Dot
        } else {
            // Too few rows to fill a register: let vectors run along the columns instead.
            if plain && b.runs_across_k() && 2 * m <= tiles.lanes && n >= tiles.mr && k >= 8 {
                problem.transpose();
            }
            let (m, n, _) = problem.shape();
            let streams = (n * T::PARTS <= if problem.a.aliases() { 8 } else { 32 }
                && sprawls(&problem.a, k))
                || (m <= knob(7, 4) * tiles.mr && sprawls(&problem.b, k));
            if plain && streams { Form::Stream } else { Form::Outer }
        };
        let lone = problem.c.cols() == 1;
        let kc = match form {
            Form::Outer => knob(8, 256),
            Form::Stream => {
                if lone {
                    knob(9, 8)
                } else {
                    if problem.c.cols() <= 4 { 16 } else { knob(10, 32) }
                }
            }
            Form::Dot => (if lone { knob(11, 16384) } else { knob(12, 4096) }) / size_of::<T>(),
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
