//! Working memory: lent by the host, or on the stack. It holds garbage, so write before reading.

use super::Context;
use crate::scalar::Plain;
use crate::view::VectorMut;
use core::mem::MaybeUninit;

/// The most bytes that the core asks for in the ordinary way, and that are worth keeping at hand.
pub const MOST_SCRATCH: usize = 4 << 20;
/// The least that it can work with: room for one panel of each operand.
pub const LEAST_SCRATCH: usize = 256 << 10;
pub const SCRATCH_ALIGN: usize = 64;

/// The host's memory. Every block that it lends is aligned to `SCRATCH_ALIGN`.
pub trait Scratch: Sync {
    /// Calls `work` with at least `bytes`, or does nothing if they cannot be had.
    fn try_lend(&self, bytes: usize, work: &mut dyn FnMut(&mut [u8]));

    /// Calls `work` with at least `bytes` if it can, and with `LEAST_SCRATCH` in any case.
    /// Others may be queueing for that memory, so `work` neither borrows more nor uses threads.
    fn lend(&self, bytes: usize, work: &mut dyn FnMut(&mut [u8]));

    /// One core's share of the level 2 cache, in bytes.
    fn l2_share(&self) -> usize;
}

fn elements<T: Plain>(bytes: &mut [u8]) -> VectorMut<'_, T> {
    assert!(bytes.as_ptr().addr().is_multiple_of(SCRATCH_ALIGN));
    // SAFETY: the bytes are borrowed and aligned, and any bits are a `T`.
    unsafe { VectorMut::from_raw(bytes.as_mut_ptr().cast(), bytes.len() / size_of::<T>(), 1) }
}

impl Context<'_> {
    /// Runs `work` on exactly `len` elements, and says whether they could be had.
    pub(crate) fn try_with_scratch<T: Plain>(
        self,
        len: usize,
        work: impl FnMut(VectorMut<T>),
    ) -> bool {
        len <= MOST_SCRATCH / size_of::<T>() && self.try_with_any_scratch(len, work)
    }

    /// The same without a limit, for work long enough to repay mapping new memory.
    pub(crate) fn try_with_any_scratch<T: Plain>(
        self,
        len: usize,
        mut work: impl FnMut(VectorMut<T>),
    ) -> bool {
        let mut done = false;
        self.scratch.try_lend(len.saturating_mul(size_of::<T>()), &mut |room| {
            work(elements(room).slice(0..len));
            done = true;
        });
        done
    }

    /// Runs `work` on about `len` elements, under the rules of [`Scratch::lend`].
    pub(crate) fn with_scratch<T: Plain>(self, len: usize, mut work: impl FnMut(VectorMut<T>)) {
        let bytes = len.saturating_mul(size_of::<T>()).min(MOST_SCRATCH);
        self.scratch.lend(bytes, &mut |room| work(elements(room)));
    }
}

/// Working memory on the stack.
#[repr(align(64))]
pub struct Buffer<const BYTES: usize>(MaybeUninit<[u8; BYTES]>);

impl<const BYTES: usize> Buffer<BYTES> {
    #[inline(always)]
    pub const fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    #[inline(always)]
    pub fn elements<T: Plain>(&mut self) -> VectorMut<'_, T> {
        let first = self.0.as_mut_ptr().cast::<T>();
        // SAFETY: the bytes are borrowed and aligned. For all that the compiler knows, the empty
        // assembly has written them, so even a read too early gets some number.
        unsafe {
            core::arch::asm!("/* {} */", in(reg) first, options(nostack, preserves_flags));
            VectorMut::from_raw(first, BYTES / size_of::<T>(), 1)
        }
    }
}
