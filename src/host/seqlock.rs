//! A cached value that any thread may read or replace, and for which none ever waits.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicUsize, fence};

pub struct SeqLock<T> {
    /// Zero while empty, and odd during a write.
    version: AtomicUsize,
    value: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: one thread writes at a time, and a reader discards whatever a write has touched.
unsafe impl<T: Copy> Sync for SeqLock<T> {}

impl<T: Copy> SeqLock<T> {
    pub const fn new() -> Self {
        Self { version: AtomicUsize::new(0), value: UnsafeCell::new(MaybeUninit::uninit()) }
    }

    /// The value, unless there is none or it is being replaced.
    #[inline]
    pub fn get(&self) -> Option<T> {
        let version = self.version.load(Acquire);
        if version == 0 || version % 2 == 1 {
            return None;
        }
        // SAFETY: the copy counts as a `T` only if no write began before it ended.
        unsafe {
            let copy = self.value.get().read_volatile();
            fence(Acquire);
            (self.version.load(Relaxed) == version).then(|| copy.assume_init())
        }
    }

    /// Does nothing if another thread is doing the same.
    pub fn set(&self, value: T) {
        let version = self.version.load(Relaxed) & !1;
        if self.version.compare_exchange(version, version + 1, Acquire, Relaxed).is_ok() {
            fence(Release);
            // SAFETY: the odd version is ours.
            unsafe { self.value.get().write_volatile(MaybeUninit::new(value)) };
            self.version.store(version + 2, Release);
        }
    }
}
