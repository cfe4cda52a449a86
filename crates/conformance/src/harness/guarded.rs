//! Memory between two pages that fault when touched.

use std::ptr::null_mut;

/// A multiple of every page size in use.
const GUARD: usize = 1 << 16;

pub struct Guarded {
    start: *mut u8,
    len: usize,
}

impl Guarded {
    /// At least `len` zero bytes. With `libc::MAP_SHARED`, forked children write to the same ones.
    pub fn new(len: usize, sharing: libc::c_int) -> Self {
        let len = len.max(GUARD).next_power_of_two();
        let flags = sharing | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new, and only its middle is opened.
        unsafe {
            let base = libc::mmap(null_mut(), len + 2 * GUARD, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(base, libc::MAP_FAILED, "cannot map {len} bytes");
            let start = base.byte_add(GUARD);
            assert_eq!(libc::mprotect(start, len, libc::PROT_READ | libc::PROT_WRITE), 0);
            Self { start: start.cast(), len }
        }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: these bytes are ours and writable until `drop`.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }

    pub fn address(&self, offset: usize) -> u64 {
        (self.start.expose_provenance() + offset) as u64
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and nothing borrows it.
        unsafe { libc::munmap(self.start.sub(GUARD).cast(), self.len + 2 * GUARD) };
    }
}
