//! Stands in for the default action of the fatal signals, unseen by the host.
//!
//! A plain handler would not do: hosts replace it, chain to it before writing their own crash log,
//! or (as Rust's runtime does) install nothing because they found it. So `sigaction` and `signal`
//! are interposed. Where the host asks for `SIG_DFL` the kernel gets `on_default`; where it gives a
//! handler the kernel gets `on_handled`, with the host's mask and flags. Which of the two applies
//! is kept in the kernel alone, so a `vfork` child that resets its signals leaves its parent's be.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};

use libc::{SA_NODEFER, SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO};
use libc::{SIG_DFL, SIG_ERR, SIG_IGN, sighandler_t, siginfo_t, ucontext_t};

use crate::{fatal, fault::Fault, sys::Next};

type Action = libc::sigaction;
type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut ucontext_t);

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

/// Defines `$name` as the address to give the kernel for `$handler`.
macro_rules! entry {
    ($name:ident, $handler:path) => {
        #[cfg(not(target_arch = "x86_64"))]
        static $name: Handler = $handler;

        // qemu-x86_64 enters a handler with a misaligned stack.
        #[cfg(target_arch = "x86_64")]
        static $name: Handler = {
            #[unsafe(naked)]
            unsafe extern "C-unwind" fn realign(_: c_int, _: *mut siginfo_t, _: *mut ucontext_t) {
                std::arch::naked_asm!(
                    ".cfi_startproc",
                    "push rbp",
                    ".cfi_def_cfa_offset 16",
                    ".cfi_offset rbp, -16",
                    "mov rbp, rsp",
                    ".cfi_def_cfa_register rbp",
                    "and rsp, -16",
                    "call {}",
                    "leave",
                    ".cfi_def_cfa rsp, 8",
                    "ret",
                    ".cfi_endproc",
                    sym $handler,
                )
            }
            realign
        };
    };
}
entry!(ON_DEFAULT, on_default);
entry!(ON_HANDLED, on_handled);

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

fn action(handler: sighandler_t, flags: c_int) -> Action {
    // SAFETY: all zeros is an action with an empty mask.
    Action { sa_sigaction: handler, sa_flags: flags, ..unsafe { zeroed() } }
}

/// `SA_NODEFER` lets a fault in the recorder itself come back to it. SIGSYS is blocked instead, so
/// that the kernel ends the process with it if the host's filter forbids a call of the recorder's.
fn default_action(signal: c_int) -> Action {
    let reentrant = if signal == libc::SIGSYS { 0 } else { SA_NODEFER };
    action(ON_DEFAULT as usize, SA_SIGINFO | SA_ONSTACK | reentrant)
}

unsafe extern "C" {
    /// glibc's `sigaction`, under a name that no sanitizer wraps. ThreadSanitizer's wrapper calls
    /// a signal's action `SIG_DFL` when it is that sanitizer's own handler.
    fn __sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int;
}

/// The `sigaction` that the host would have called without us.
unsafe fn real_sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
    type Sigaction = unsafe extern "C" fn(c_int, *const Action, *mut Action) -> c_int;
    // SAFETY: libc defines it with this type; the caller vouches for the pointers.
    unsafe { transmute::<*mut c_void, Sigaction>(SIGACTION.address())(signal, new, old) }
}

pub fn stand_in(signal: c_int) {
    // SAFETY: a valid action.
    unsafe { __sigaction(signal, &default_action(signal), null_mut()) };
}

/// Gives `signal` its true default action.
pub fn stand_down(signal: c_int) {
    // SAFETY: a valid action.
    unsafe { __sigaction(signal, &action(SIG_DFL, 0), null_mut()) };
}

/// Takes the signals that have their default action at load. A sanitizer keeps those it handles.
pub fn start() {
    // A handler may be the first to call these, and must not reach `dlsym`.
    SIGACTION.address();
    SIGNAL.address();
    SYSV_SIGNAL.address();
    for signal in FATAL {
        let mut current = action(SIG_DFL, 0);
        // SAFETY: a query into a valid action.
        unsafe { __sigaction(signal, null(), &mut current) };
        if current.sa_sigaction == SIG_DFL {
            stand_in(signal);
        }
    }
}

unsafe fn interpose(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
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

/// libc's `signal` functions do not go through the exported `sigaction`.
unsafe fn simple(next: &Next, number: c_int, handler: sighandler_t, flags: c_int) -> sighandler_t {
    type Signal = unsafe extern "C" fn(c_int, sighandler_t) -> sighandler_t;
    let mut old = action(SIG_ERR, 0);
    // SAFETY: `next` has the type of `signal`, and both actions are valid.
    unsafe {
        if host(number).is_none() || handler == SIG_ERR {
            return transmute::<*mut c_void, Signal>(next.address())(number, handler);
        }
        interpose(number, &action(handler, flags), &mut old);
    }
    old.sa_sigaction
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: the same contract.
    unsafe { interpose(signal, new, old) }
}

static SIGACTION: Next = Next::new(c"sigaction");
static SIGNAL: Next = Next::new(c"signal");
static SYSV_SIGNAL: Next = Next::new(c"__sysv_signal");

#[unsafe(no_mangle)]
unsafe extern "C" fn signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: the same contract.
    unsafe { simple(&SIGNAL, number, handler, SA_RESTART) }
}

/// What `signal` means in a program compiled as strict ISO C.
#[unsafe(no_mangle)]
unsafe extern "C" fn __sysv_signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: the same contract.
    unsafe { simple(&SYSV_SIGNAL, number, handler, SA_RESETHAND | SA_NODEFER) }
}
