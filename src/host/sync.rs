//! What `team` and `claims` are built from. The model checker swaps in its own.

pub use super::os::pause;
pub use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
pub use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, fence};

/// An `UnsafeCell` with the interface of loom's.
pub struct UnsafeCell<T>(core::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub const fn new(value: T) -> Self {
        Self(core::cell::UnsafeCell::new(value))
    }

    pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

/// Makes a constructor `const`, which loom's types cannot be.
macro_rules! constructor {
    (pub fn $($rest:tt)*) => { pub const fn $($rest)* };
}
pub(crate) use constructor;
