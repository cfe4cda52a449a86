//! Signal actions, and the functions of libc that set them.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};

use libc::{SIG_ERR, sighandler_t, siginfo_t, ucontext_t};

use crate::sys::Next;

pub type Action = libc::sigaction;
pub type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut ucontext_t);
pub type Sigaction = unsafe extern "C" fn(c_int, *const Action, *mut Action) -> c_int;

/// The rescue library's signals: SIGILL, and those that an emulated instruction may raise.
pub const RESCUED: [c_int; 4] = [libc::SIGILL, libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE];

unsafe extern "C" {
    /// glibc's `sigaction`, under a name that no sanitizer wraps. ThreadSanitizer's wrapper calls
    /// a signal's action `SIG_DFL` when it is that sanitizer's own handler.
    pub fn __sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int;
}

pub fn action(handler: sighandler_t, flags: c_int) -> Action {
    // SAFETY: all zeros is an action with an empty mask.
    Action { sa_sigaction: handler, sa_flags: flags, ..unsafe { zeroed() } }
}

/// The address to give the kernel for a handler.
#[cfg(not(target_arch = "x86_64"))]
#[macro_export]
macro_rules! entry {
    ($handler:path) => {
        $handler as $crate::actions::Handler
    };
}

/// The address to give the kernel for a handler. qemu-x86_64 enters one with a misaligned stack.
#[cfg(target_arch = "x86_64")]
#[macro_export]
macro_rules! entry {
    ($handler:path) => {{
        #[unsafe(naked)]
        unsafe extern "C-unwind" fn realign(
            _: libc::c_int,
            _: *mut libc::siginfo_t,
            _: *mut libc::ucontext_t,
        ) {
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
        realign as $crate::actions::Handler
    }};
}

/// One of libc's `signal` functions, which do not go through the exported `sigaction`.
///
/// # Safety
/// That of `signal`, whose type `next` must have.
pub unsafe fn simple(
    next: &Next,
    ours: Option<Sigaction>,
    number: c_int,
    handler: sighandler_t,
    flags: c_int,
) -> sighandler_t {
    type Signal = unsafe extern "C" fn(c_int, sighandler_t) -> sighandler_t;
    let mut old = action(SIG_ERR, 0);
    // SAFETY: the caller vouches for `next`, and both actions are valid.
    unsafe {
        match ours.filter(|_| handler != SIG_ERR) {
            Some(sigaction) => sigaction(number, &action(handler, flags), &mut old),
            None => return transmute::<*mut c_void, Signal>(next.address())(number, handler),
        };
    }
    old.sa_sigaction
}

/// Exports the `signal` functions, which go to `$sigaction` for `$signals`, and defines
/// `find_signal_functions`, which looks up those that they hide.
#[macro_export]
macro_rules! export_signal_functions {
    ($sigaction:path, $signals:expr) => {
        $crate::export_signal_functions!($sigaction, $signals;
            signal c"signal" libc::SA_RESTART,
            bsd_signal c"bsd_signal" libc::SA_RESTART,
            sysv_signal c"sysv_signal" libc::SA_RESETHAND | libc::SA_NODEFER,
            // What `signal` means in a program compiled as strict ISO C.
            __sysv_signal c"__sysv_signal" libc::SA_RESETHAND | libc::SA_NODEFER
        );
    };
    ($sigaction:path, $signals:expr; $($name:ident $text:literal $flags:expr),*) => {
        $(mod $name {
            pub static NEXT: $crate::sys::Next = $crate::sys::Next::new($text);
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(number: libc::c_int, handler: usize) -> usize {
            let ours = $signals.contains(&number).then_some($sigaction as _);
            // SAFETY: the same contract.
            unsafe { $crate::actions::simple(&$name::NEXT, ours, number, handler, $flags) }
        })*

        fn find_signal_functions() {
            $($name::NEXT.address();)*
        }
    };
}
