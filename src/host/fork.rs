//! Making a forked child forget the threads that it does not inherit.

use super::{neighbours, os, threads};
use core::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicUsize};

static FORKING: AtomicUsize = AtomicUsize::new(0);
static HOLDING: AtomicUsize = AtomicUsize::new(0);

extern "C" fn before() {
    FORKING.fetch_add(1, SeqCst);
    // Holders take microseconds. The bound is for a fork from a signal handler inside one.
    let patience = os::now() + 1_000_000_000;
    let mut turn = 0;
    while HOLDING.load(SeqCst) > 0 && os::now() < patience {
        os::pause(turn);
        turn += 1;
    }
}

extern "C" fn in_parent() {
    FORKING.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    FORKING.store(0, SeqCst);
    HOLDING.store(0, SeqCst);
    neighbours::reset_after_fork();
    threads::forget();
}

/// What a forked child must do for one module.
pub struct Handler {
    in_child: extern "C" fn(),
    registered: AtomicBool,
}

impl Handler {
    pub const fn new(in_child: extern "C" fn()) -> Self {
        Self { in_child, registered: AtomicBool::new(false) }
    }

    /// Says whether the handler is in place. Call it before claiming anything that a child must
    /// get back. Racing callers register twice, which does no harm.
    #[inline]
    pub fn register(&self) -> bool {
        // SAFETY: the library is never unloaded, so the handler stays valid.
        if !self.registered.load(Acquire)
            && watch()
            && unsafe { libc::pthread_atfork(None, None, Some(self.in_child)) } == 0
        {
            self.registered.store(true, Release);
        }
        self.registered.load(Acquire)
    }
}

/// Registers the handlers, and says whether they are in place. Call it before claiming anything
/// that a child must get back. Racing callers register twice, which does no harm.
#[inline]
fn watch() -> bool {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    // SAFETY: the library is never unloaded, so the handlers stay valid.
    if !WATCHING.load(Acquire)
        && unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) } == 0
    {
        WATCHING.store(true, Release);
    }
    WATCHING.load(Acquire)
}

/// Runs `brief` with forks held off, since it takes a lock of libc's that a child would inherit
/// held. It is skipped if a fork has begun and does not finish soon.
pub fn held_off<R>(brief: impl FnOnce() -> R) -> Option<R> {
    const PATIENCE: usize = 100_000;
    watch();
    for turn in 0..PATIENCE {
        HOLDING.fetch_add(1, SeqCst);
        if FORKING.load(SeqCst) == 0 {
            let result = brief();
            HOLDING.fetch_sub(1, SeqCst);
            return Some(result);
        }
        HOLDING.fetch_sub(1, SeqCst);
        os::pause(turn);
    }
    None
}
