//! Working memory that is always to be had.
//!
//! It comes from a cache of mappings; failing that, from a mapping of its own; failing that, the
//! caller queues for a static reserve. It holds garbage: write before reading.

use super::claims::{self, Claim};
use super::{fork, os, threads};
use crate::view::VectorMut;
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ptr::{NonNull, null_mut};
use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

/// The most that one lease holds.
pub const MOST: usize = 4 << 20;
/// The least that any lease holds: room for one panel of each operand.
pub const LEAST: usize = 256 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// Cached mappings beyond one for each thread, for the leader's second lease and other callers.
const SPARE: usize = 3;
const SLOTS: usize = threads::MOST + SPARE;

/// Memory on the stack, or wherever it is put.
#[repr(align(64))]
pub struct Buffer<const BYTES: usize>(UnsafeCell<MaybeUninit<[u8; BYTES]>>);

// SAFETY: the bytes are reached only through `&mut`, or under a claim.
unsafe impl<const BYTES: usize> Sync for Buffer<BYTES> {}

impl<const BYTES: usize> Buffer<BYTES> {
    #[inline(always)]
    pub const fn new() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    #[inline(always)]
    pub fn elements<T: Copy>(&mut self) -> VectorMut<'_, T> {
        // SAFETY: the bytes are ours, and aligned.
        unsafe { VectorMut::new(self.0.get().cast(), BYTES / size_of::<T>(), 1) }
    }
}

static HOLDERS: [AtomicUsize; SLOTS] = [const { AtomicUsize::new(0) }; SLOTS];
static MAPPINGS: [AtomicPtr<u8>; SLOTS] = [const { AtomicPtr::new(null_mut()) }; SLOTS];
static RESERVE_HOLDER: [AtomicUsize; 1] = [AtomicUsize::new(0)];
static RESERVE: Buffer<LEAST> = Buffer::new();

pub struct Lease {
    start: NonNull<u8>,
    bytes: usize,
    /// Without a claim, the mapping is the lease's own.
    claim: Option<Claim<'static>>,
}

impl Lease {
    pub fn elements<T: Copy>(&mut self) -> VectorMut<'_, T> {
        // SAFETY: the bytes are ours until the lease ends, and aligned.
        unsafe { VectorMut::new(self.start.as_ptr().cast(), self.bytes / size_of::<T>(), 1) }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.claim.is_none() {
            // SAFETY: the mapping is ours, and every view of it has ended.
            unsafe { os::unmap(self.start, self.bytes) };
        }
    }
}

/// Huge pages spare the TLB, and spread a packed block evenly over the cache's sets.
#[cold]
fn map_slot() -> Option<NonNull<u8>> {
    let pages = os::map(MOST + HUGE_PAGE)?;
    let skipped = pages.align_offset(HUGE_PAGE);
    // SAFETY: all within the mapping just made. The advice changes no contents.
    unsafe {
        let start = pages.add(skipped);
        os::unmap(pages, skipped);
        os::unmap(start.add(MOST), HUGE_PAGE - skipped);
        libc::madvise(start.as_ptr().cast(), MOST, libc::MADV_HUGEPAGE);
        Some(start)
    }
}

fn cached() -> Option<Lease> {
    // SAFETY: it has no preconditions.
    let thread = unsafe { libc::pthread_self() } as usize;
    let claim = claims::claim(&HOLDERS[..threads::expected() + SPARE], thread)?;
    let mapping = &MAPPINGS[claim.index];
    let start = match NonNull::new(mapping.load(Relaxed)) {
        Some(start) => start,
        None => map_slot().inspect(|start| mapping.store(start.as_ptr(), Relaxed))?,
    };
    Some(Lease { start, bytes: MOST, claim: Some(claim) })
}

/// At least `bytes` or `MOST`, whichever is less, if the system has them.
pub fn try_lease(bytes: usize) -> Option<Lease> {
    fork::watch();
    let bytes = bytes.clamp(LEAST, MOST);
    cached().or_else(|| Some(Lease { start: os::map(bytes)?, bytes, claim: None }))
}

/// As `try_lease`, but settles for `LEAST`. The holder must neither lease more nor hire threads,
/// since others may be queueing behind it.
pub fn lease(bytes: usize) -> Lease {
    let mut turn = 0;
    let mut lease = try_lease(bytes);
    while lease.is_none() {
        os::pause(turn);
        turn += 1;
        let start = NonNull::from(&RESERVE.0).cast();
        lease = claims::claim(&RESERVE_HOLDER, 0).map(|claim| Lease {
            start,
            bytes: LEAST,
            claim: Some(claim),
        });
    }
    lease.unwrap()
}

pub(super) fn reset_after_fork() {
    claims::release_all(&HOLDERS);
    claims::release_all(&RESERVE_HOLDER);
}
