//! The cache blocks of one task, and which operands to pack. None of this affects rounding.

use super::Operand;
use super::arithmetic::Form;
use super::plan::Plan;
use crate::kernel::{Element, Geometry};
use crate::tuning::*;
use crate::view::Region;

const WHOLE: usize = usize::MAX;

#[derive(Clone, Copy)]
pub struct Blocking {
    /// Rows of C that go through the five loops together.
    pub piece: usize,
    /// Rows in a block of A.
    pub mc: usize,
    /// Columns in a block of B.
    pub nc: usize,
    /// Elements of room for a packed block of A, or zero if A is read in place.
    pub room_a: usize,
    /// The same for B.
    pub room_b: usize,
}

/// `len` cut into equal blocks of whole panels, at most `most` rows unless a panel is larger.
#[inline(always)]
pub fn block_size(len: usize, most: usize, panel: usize) -> usize {
    let panels = len.div_ceil(panel);
    if panels * panel <= most {
        panels * panel
    } else {
        panels.div_ceil(panels.div_ceil((most / panel).max(1))) * panel
    }
}

/// Whether a product in outer form is better off in the kernel for a single column, which rounds
/// alike.
#[inline(always)]
pub fn suits_column<T: Element>(geometry: &Geometry, [a, b]: [&Operand<T>; 2]) -> bool {
    let (m, k) = a.mat.shape();
    b.mat.rows() == 1
        && a.span(k) > geometry.tiled_gemv
        && m * size_of::<T>() > NEAR_COLUMNS.least
        && m * size_of::<T::Real>() <= NEAR_COLUMNS.most
        && a.runs_across_k()
        && b.mirror.is_none()
}

impl Blocking {
    const NONE: Self = Self { piece: WHOLE, mc: WHOLE, nc: WHOLE, room_a: 0, room_b: 0 };

    /// The best blocking of an m by n block of C, given all the room that it wants.
    #[inline(always)]
    pub fn new<T: Element>(plan: &Plan<T>, (m, n): (usize, usize)) -> Self {
        let (Plan { a, b, .. }, kc) = (plan, plan.kc);
        let &Geometry { mr, nr, pack_b_rows, .. } = plan.kernels.geometry();
        let l2_block = || plan.cx.scratch.l2_share() / L2_FRACTION;

        if plan.form == Form::Stream && a.runs_across_k() {
            // C is passed over once for each short slice, so it goes in pieces that stay in L2.
            let area = l2_block() / 2 / size_of::<T>();
            let beside = |side: usize| (area / side).max(STREAM_PIECE).next_multiple_of(SPLIT_UNIT);
            let mc = if n <= nr { WHOLE } else { STREAM_BLOCK_TILES * mr };
            return Self { piece: beside(n), mc, nc: beside(m), ..Self::NONE };
        }

        let b_is_spread = !b.runs_along_k() && b.span(kc) > L1;
        let b_stays = m < SMALL_SIDE && b.span(kc) <= RESIDENT_B && !b.aliases();
        // A resident product walks across, which takes B in place.
        let is_resident = plan.kernels.geometry().is_resident((m, n), kc)
            && (b_stays || !b_is_spread)
            && plan.region == Region::ALL
            && (kc <= ALIASING_DEPTH || !a.aliases());
        let is_shallow = kc <= SHALLOW;
        let straddles = n >= STRADDLING_TILES * nr && !a.span(1).is_multiple_of(VIRTUAL);
        let pack_a = !a.runs_across_k()
            || (n > nr && a.span(kc) > L1 && (!is_resident || straddles) && !is_shallow);
        let b_streams = kc <= ALIASING_DEPTH && !T::COMPLEX && !b.aliases();
        let pack_b = match plan.form {
            _ if b.mirror.is_some() => true,
            Form::Stream => false,
            _ if is_shallow || (is_resident && b_stays) => false,
            _ if b_is_spread => m > if b_streams { STREAM_TILES * mr } else { mr },
            _ => m > pack_b_rows,
        };
        let (pack_a, pack_b) =
            (pack_a && plan.shared[0].is_none(), pack_b && plan.shared[1].is_none());
        let row_bytes = kc * size_of::<T>();
        let b_is_near = !pack_b && pack_a && a.runs_along_k() && n * row_bytes <= NEAR_B;
        let a_bytes = if b_is_near { STACK_PACK } else { l2_block() };
        if !pack_a && !pack_b && (n <= nr || m * row_bytes <= a_bytes) {
            return Self::NONE;
        }
        let mc = block_size(m, a_bytes / row_bytes, mr);
        let room_a = if pack_a { mc * kc } else { 0 };
        let room_b = if pack_b { n.next_multiple_of(nr) * kc } else { 0 };
        Self { mc, room_a, room_b, ..Self::NONE }
    }

    /// The same within `room` elements, which hold at least a panel of each operand. Short of
    /// memory, the blocks shrink. The slices of k never do.
    #[inline(always)]
    pub fn within<T: Element>(mut self, room: usize, plan: &Plan<T>) -> Self {
        let (&Geometry { mr, nr, .. }, kc) = (plan.kernels.geometry(), plan.kc);
        if self.room_a + self.room_b.min(self.room_a) > room {
            (self.mc, self.room_a) = (mr, mr * kc);
        }
        if self.room_a + self.room_b > room {
            self.nc = block_size(self.room_b / kc, (room - self.room_a) / kc, nr);
            self.room_b = self.nc * kc;
        }
        self
    }
}
