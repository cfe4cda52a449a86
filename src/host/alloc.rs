//! Rust's allocator, which only rayon uses. Rust aborts when allocation fails, so a static
//! reserve stands behind `malloc`.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::UnsafeCell;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::alloc::System;

/// Enough to finish building a pool of the most threads. Untouched, it costs no memory.
const RESERVE: usize = 2 << 20;

struct Backed<A> {
    first_choice: A,
    reserve: UnsafeCell<[u8; RESERVE]>,
    used: AtomicUsize,
}

// SAFETY: `used` gives each caller a part of the reserve of its own.
unsafe impl<A: Sync> Sync for Backed<A> {}

impl<A> Backed<A> {
    const fn new(first_choice: A) -> Self {
        Self { first_choice, reserve: UnsafeCell::new([0; RESERVE]), used: AtomicUsize::new(0) }
    }
}

// SAFETY: a block is `first_choice`'s, or an aligned part of the reserve that is never reused.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Backed<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        let block = unsafe { self.first_choice.alloc(layout) };
        let room = layout.size() + layout.align();
        if !block.is_null() || room > RESERVE {
            return block;
        }
        let start = self.used.fetch_add(room, Relaxed);
        if start + room > RESERVE {
            return block;
        }
        let block = self.reserve.get().cast::<u8>().wrapping_add(start);
        block.wrapping_add(block.align_offset(layout.align()))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if block.addr().wrapping_sub(self.reserve.get().addr()) >= RESERVE {
            // SAFETY: it is not from the reserve, so it is `first_choice`'s.
            unsafe { self.first_choice.dealloc(block, layout) };
        }
    }
}

#[global_allocator]
static ALLOCATOR: Backed<System> = Backed::new(System);

#[cfg(test)]
mod tests {
    use super::*;

    struct Exhausted;

    // SAFETY: it hands out nothing.
    unsafe impl GlobalAlloc for Exhausted {
        unsafe fn alloc(&self, _: Layout) -> *mut u8 {
            core::ptr::null_mut()
        }

        unsafe fn dealloc(&self, _: *mut u8, _: Layout) {
            panic!("a block of the reserve was freed");
        }
    }

    #[test]
    fn the_reserve_serves_when_malloc_fails() {
        static STARVED: Backed<Exhausted> = Backed::new(Exhausted);
        let layout = Layout::from_size_align(1000, 128).unwrap();
        // SAFETY: the layout is not empty, and the block freed was allocated with it.
        let (a, b) = unsafe {
            let blocks = (STARVED.alloc(layout), STARVED.alloc(layout));
            STARVED.dealloc(blocks.0, layout);
            (blocks.0.addr(), blocks.1.addr())
        };
        assert!(a != 0 && a % 128 == 0 && b % 128 == 0 && b >= a + 1000);
    }
}
