//! Stands in for the default action of the fatal signals, unseen by the host.
//!
//! A plain handler would not do: hosts replace it, chain to it before writing their own crash log,
//! or (as Rust's runtime does) install nothing because they found it. So `sigaction` and `signal`
//! are interposed. Where the host asks for `SIG_DFL` the kernel gets `on_default`; where it gives a
//! handler the kernel gets `on_handled`, with the host's mask and flags. Which of the two applies
//! is kept in the kernel alone, so a `vfork` child that resets its signals leaves its parent's be.

use std::ffi::c_int;
use std::mem::transmute;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};

use keelblas_interpose::actions::{__sigaction, Action, Handler, RESCUED, Sigaction, action};
use keelblas_interpose::{entry, export_signal_functions};
use libc::{SA_NODEFER, SA_ONSTACK, SA_RESETHAND, SA_SIGINFO};
use libc::{SIG_DFL, SIG_IGN, siginfo_t, ucontext_t};

use crate::{fatal, fault::Fault, sys::Next};

pub const FATAL: [c_int; 7] = [
    libc::SIGILL,
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGABRT,
    libc::SIGTRAP,
    libc::SIGSYS,
];

/// The handler that the host last gave for a signal.
struct Host {
    handler: AtomicUsize,
    flags: AtomicI32,
}

fn host(signal: c_int) -> Option<&'static Host> {
    static HOSTS: [Host; FATAL.len()] =
        [const { Host { handler: AtomicUsize::new(0), flags: AtomicI32::new(0) } }; FATAL.len()];
    FATAL.iter().position(|&fatal| fatal == signal).map(|i| &HOSTS[i])
}

static ON_DEFAULT: Handler = entry!(on_default);
static ON_HANDLED: Handler = entry!(on_handled);

unsafe extern "C-unwind" fn on_default(signal: c_int, info: *mut siginfo_t, at: *mut ucontext_t) {
    // SAFETY: with SA_SIGINFO the kernel passes both, and they are this handler's alone.
    unsafe { fatal::die(Fault::new(signal, &*info, &*at), &mut *at) }
}

/// May be left by `longjmp` or an exception, so it holds nothing that needs dropping.
unsafe extern "C-unwind" fn on_handled(signal: c_int, info: *mut siginfo_t, at: *mut ucontext_t) {
    let Some(host) = host(signal) else { return };
    // SAFETY: the pointers are the kernel's. The host gave this address as a handler, and one that
    // takes a single argument ignores the other two, as it does when the kernel calls it.
    unsafe {
        let handler = transmute::<usize, Handler>(host.handler.load(SeqCst));
        let fault = Fault::new(signal, &*info, &*at);
        let earlier = fault.remember();
        if host.flags.load(SeqCst) & SA_RESETHAND != 0 {
            stand_in(signal);
        }
        handler(signal, info, at);
        if Fault::new(signal, &*info, &*at).pc != fault.pc {
            fault.forget(earlier);
        }
    }
}

/// `SA_NODEFER` lets a fault in the recorder itself come back to it. SIGSYS is blocked instead, so
/// that the kernel ends the process with it if the host's filter forbids a call of the recorder's.
fn default_action(signal: c_int) -> Action {
    let reentrant = if signal == libc::SIGSYS { 0 } else { SA_NODEFER };
    action(ON_DEFAULT as usize, SA_SIGINFO | SA_ONSTACK | reentrant)
}

/// The rescue library's `sigaction`, if it is loaded and must see this signal before we do.
fn rescue(signal: c_int) -> Option<Sigaction> {
    static RESCUE: Next = Next::anywhere(c"keelblas_rescue_sigaction");
    // SAFETY: that library defines it with this type.
    unsafe { RESCUE.sigaction() }.filter(|_| RESCUED.contains(&signal))
}

/// `sigaction` without the wrappers of sanitizers.
unsafe fn bare_sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: the caller vouches for the pointers.
    unsafe { rescue(signal).unwrap_or(__sigaction)(signal, new, old) }
}

/// The `sigaction` that the host would have called without us.
unsafe fn real_sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: libc defines it with this type; the caller vouches for the pointers.
    unsafe { rescue(signal).or(SIGACTION.sigaction()).unwrap_or(__sigaction)(signal, new, old) }
}

pub fn stand_in(signal: c_int) {
    // SAFETY: a valid action.
    unsafe { bare_sigaction(signal, &default_action(signal), null_mut()) };
}

/// Gives `signal` its true default action.
pub fn stand_down(signal: c_int) {
    // SAFETY: a valid action.
    unsafe { bare_sigaction(signal, &action(SIG_DFL, 0), null_mut()) };
}

/// Takes the signals that have their default action at load. A sanitizer keeps those it handles.
pub fn start() {
    // A handler may be the first to call these, and must not reach `dlsym`.
    SIGACTION.address();
    find_signal_functions();
    for signal in FATAL {
        let mut current = action(SIG_DFL, 0);
        // SAFETY: a query into a valid action.
        unsafe { bare_sigaction(signal, null(), &mut current) };
        if current.sa_sigaction == SIG_DFL {
            stand_in(signal);
        }
    }
}

unsafe extern "C" fn interpose(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY (throughout): each pointer is null or valid, as `sigaction` requires.
    let Some(host) = host(signal) else { return unsafe { real_sigaction(signal, new, old) } };
    let (handler, flags) = (host.handler.load(SeqCst), host.flags.load(SeqCst));
    let new = unsafe { new.as_ref() }.map(|&new| match new.sa_sigaction {
        SIG_DFL => default_action(signal),
        // Ours come back from a host that read them with the bare system call.
        given if [SIG_IGN, ON_DEFAULT as usize, ON_HANDLED as usize].contains(&given) => new,
        given => {
            host.handler.store(given, SeqCst);
            host.flags.store(new.sa_flags, SeqCst);
            Action { sa_sigaction: ON_HANDLED as usize, sa_flags: new.sa_flags | SA_SIGINFO, ..new }
        }
    });
    let status = unsafe { real_sigaction(signal, new.as_ref().map_or(null(), |new| new), old) };
    if let (0, Some(old)) = (status, unsafe { old.as_mut() }) {
        if old.sa_sigaction == ON_DEFAULT as usize {
            *old = action(SIG_DFL, 0);
        } else if old.sa_sigaction == ON_HANDLED as usize {
            old.sa_sigaction = handler;
            old.sa_flags &= flags | !SA_SIGINFO;
        }
    }
    status
}

static SIGACTION: Next = Next::new(c"sigaction");

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: the same contract.
    unsafe { interpose(signal, new, old) }
}

/// Where the rescue library sends the host's calls, if it is ahead of us in `LD_PRELOAD`.
#[unsafe(no_mangle)]
unsafe extern "C" fn keelblas_crash_sigaction(
    signal: c_int,
    new: *const Action,
    old: *mut Action,
) -> c_int {
    // SAFETY: the same contract.
    unsafe { interpose(signal, new, old) }
}

export_signal_functions!(interpose, FATAL);
