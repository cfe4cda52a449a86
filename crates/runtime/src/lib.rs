//! The signal handling of the crash recorder and of the rescue library.
//!
//! It stands between the host and the fatal signals, unseen. [`exports`] hides libc's ways of
//! setting an action, [`actions`] keeps what the host chose, and [`delivery`] does what the kernel
//! would have. Where that is to end the process, [`recorder`] writes a report first.
//!
//! Each library is this code in a [`Role`]. With both loaded, in either order, the rescue library
//! does both jobs and the other passes every call on. What runs in a handler allocates nothing and
//! never waits for a lock.

pub mod actions;
pub mod delivery;
mod exports;
pub mod kernel;
pub mod next;
mod recorder;
mod stacks;
pub mod start;

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};

pub const FATAL: [c_int; 7] = [SIGILL, SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGTRAP, SIGSYS];
/// SIGILL, and the signals that an emulated instruction may raise.
pub const RESCUED: [c_int; 4] = [SIGILL, SIGSEGV, SIGBUS, SIGFPE];

const LAST_SIGNAL: c_int = 64;

/// What the rescue library adds.
pub struct Rescue {
    /// Runs in [`start::early`], and under its rule.
    pub early: fn(),
    /// Runs among the constructors.
    pub start: fn(),
    /// Gets each of the [`RESCUED`] signals in place of the host.
    pub handle: fn(&mut delivery::Signal),
    /// Hears that this thread has set SIGILL's action, and whether it asked for the old one.
    pub note_action: fn(bool),
    /// Whether it may have registers in memory, which the kernel does not keep from a handler.
    pub has_own_registers: fn() -> bool,
    /// Takes a signal's context back to the host's own code, if it is in a translation of that.
    pub leave_translation: fn(&mut libc::ucontext_t),
    /// Keeps its registers from a handler.
    pub around_handler: fn(&mut dyn FnMut()),
}

#[derive(Clone, Copy)]
pub struct Role {
    pub records: bool,
    pub rescue: Option<&'static Rescue>,
}

static RECORDS: AtomicBool = AtomicBool::new(false);
static RESCUE: AtomicPtr<Rescue> = AtomicPtr::new(null_mut());

impl Role {
    fn assume(self) {
        RECORDS.store(self.records, Relaxed);
        self.rescue.inspect(|&rescue| RESCUE.store((&raw const *rescue).cast_mut(), Relaxed));
    }

    fn get() -> Self {
        // SAFETY: null, or from a static.
        Self { records: RECORDS.load(Relaxed), rescue: unsafe { RESCUE.load(Relaxed).as_ref() } }
    }

    fn is_idle(self) -> bool {
        !self.records && self.rescue.is_none()
    }

    fn rescue_of(self, signal: c_int) -> Option<&'static Rescue> {
        self.rescue.filter(|_| RESCUED.contains(&signal))
    }

    fn takes(self, signal: c_int) -> bool {
        self.records && FATAL.contains(&signal) || self.rescue_of(signal).is_some()
    }

    /// Whether the signal's handlers must come through us, although we have no other use for it.
    fn relays(self, signal: c_int) -> bool {
        (1..=LAST_SIGNAL).contains(&signal)
            && !self.takes(signal)
            && self.rescue.is_some_and(|rescue| (rescue.has_own_registers)())
    }

    fn emulates(self, signal: c_int) -> bool {
        self.rescue.is_some() && signal == SIGILL
    }
}
