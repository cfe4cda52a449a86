//! Keeps SIGILL out of every signal mask: the kernel kills a thread that traps with it blocked.

use std::ffi::{c_int, c_void};
use std::ptr::null;

use keelblas_runtime::actions::{self, Action};
use keelblas_runtime::kernel::Mask;
use keelblas_runtime::next::Next;
use libc::{SIG_SETMASK, SIG_UNBLOCK, SIGILL, sigset_t};

use crate::{signals, thread};

keelblas_runtime::hidden! {
    sigprocmask pthread_sigmask pthread_attr_setsigmask_np sigsuspend pselect ppoll __ppoll_chk
    epoll_pwait epoll_pwait2 sigblock sigsetmask sighold sigrelse sigset sigignore
}

/// A copy without SIGILL.
unsafe fn allowing(mask: *const sigset_t) -> Option<sigset_t> {
    // SAFETY: the caller's mask is null or valid.
    unsafe { mask.as_ref() }.map(|mask| Mask::of(mask).without(SIGILL).to_set())
}

pub fn missing() -> c_int {
    // SAFETY: it is this thread's own.
    unsafe { *libc::__errno_location() = libc::ENOSYS };
    -1
}

/// Exports functions that pass on their `mask` without SIGILL. Some are cancellation points.
macro_rules! wrappers {
    ($($name:ident ($($before:ident: $b:ty),*; mask $(, $after:ident: $a:ty)*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($before: $b,)* mask: *const sigset_t $(, $after: $a)*) -> c_int {
            type Real = unsafe extern "C-unwind" fn($($b,)* *const sigset_t $(, $a)*) -> c_int;
            // SAFETY: the same contract, and libc defines it with this type.
            unsafe {
                let (mask, real) = (allowing(mask), $name::NEXT.function::<Real>());
                real.map_or_else(missing, |real| real($($before,)* mask.as_ref().map_or(null(), |mask| mask) $(, $after)*))
            }
        }
    )*};
}

type Pointer = *mut c_void;

wrappers! {
    pthread_attr_setsigmask_np (attributes: Pointer; mask);
    // A handler that interrupts one of these runs with its mask.
    sigsuspend (; mask);
    pselect (count: c_int, read: Pointer, write: Pointer, except: Pointer, time: Pointer; mask);
    ppoll (files: Pointer, count: usize, time: Pointer; mask);
    __ppoll_chk (files: Pointer, count: usize, time: Pointer; mask, size: usize);
    epoll_pwait (file: c_int, events: Pointer, count: c_int, time: c_int; mask);
    epoll_pwait2 (file: c_int, events: Pointer, count: c_int, time: Pointer; mask);
}

/// Inside its own handler for SIGILL, the host sees that signal blocked and may unblock it.
unsafe fn change(next: &Next, how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
    type Real = unsafe extern "C" fn(c_int, *const sigset_t, *mut sigset_t) -> c_int;
    // SAFETY: the caller vouches for the sets, and libc defines `next` with this type.
    unsafe {
        let Some(real) = next.function::<Real>() else { return missing() };
        let (has_sigill, allowed) =
            (new.as_ref().map(|new| Mask::of(new).has(SIGILL)), allowing(new));
        let status =
            real(how, allowed.as_ref().filter(|_| how != SIG_UNBLOCK).map_or(new, |it| it), old);
        if status == 0 && thread::with(|thread| thread.holds_sigill.get()) {
            if let Some(old) = old.as_mut() {
                Mask::of(old).with(SIGILL).store(old);
            }
            if matches!((how, has_sigill), (SIG_UNBLOCK, Some(true)) | (SIG_SETMASK, Some(false))) {
                signals::release_sigill();
            }
        }
        status
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigprocmask(how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int {
    // SAFETY: the same contract.
    unsafe { change(&sigprocmask::NEXT, how, new, old) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_sigmask(
    how: c_int,
    new: *const sigset_t,
    old: *mut sigset_t,
) -> c_int {
    // SAFETY: the same contract.
    unsafe { change(&pthread_sigmask::NEXT, how, new, old) }
}

// BSD's and System V's older functions.

fn call(next: &Next, argument: c_int) -> c_int {
    // SAFETY: each of them takes an integer and gives one.
    unsafe { next.function::<extern "C" fn(c_int) -> c_int>() }
        .map_or_else(missing, |real| real(argument))
}

const SIGILL_BIT: c_int = Mask::NONE.with(SIGILL).0 as c_int;

#[unsafe(no_mangle)]
extern "C" fn sigblock(mask: c_int) -> c_int {
    call(&sigblock::NEXT, mask & !SIGILL_BIT)
}

#[unsafe(no_mangle)]
extern "C" fn sigsetmask(mask: c_int) -> c_int {
    if mask & SIGILL_BIT == 0 {
        signals::release_sigill();
    }
    call(&sigsetmask::NEXT, mask & !SIGILL_BIT)
}

#[unsafe(no_mangle)]
extern "C" fn sighold(signal: c_int) -> c_int {
    if signal == SIGILL { 0 } else { call(&sighold::NEXT, signal) }
}

#[unsafe(no_mangle)]
extern "C" fn sigrelse(signal: c_int) -> c_int {
    if signal == SIGILL {
        signals::release_sigill();
    }
    call(&sigrelse::NEXT, signal)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigset(signal: c_int, handler: usize) -> usize {
    const SIG_HOLD: usize = 2;
    type Real = unsafe extern "C" fn(c_int, usize) -> usize;
    let (new, mut old) = (Action::new(handler, 0).to_c(), Action::DEFAULT.to_c());
    // SAFETY: the same contract, and libc defines it with this type.
    unsafe {
        if signal != SIGILL {
            let real = |handler| {
                sigset::NEXT.function::<Real>().map_or(libc::SIG_ERR, |real| real(signal, handler))
            };
            return if handler == SIG_HOLD {
                real(handler)
            } else {
                actions::relayed(signal, handler, real)
            };
        }
        libc::sigaction(SIGILL, if handler == SIG_HOLD { null() } else { &new }, &mut old);
    }
    old.sa_sigaction
}

#[unsafe(no_mangle)]
extern "C" fn sigignore(signal: c_int) -> c_int {
    if signal != SIGILL {
        return call(&sigignore::NEXT, signal);
    }
    // SAFETY: it installs no handler.
    unsafe { libc::signal(SIGILL, libc::SIG_IGN) };
    0
}
