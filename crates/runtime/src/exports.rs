//! libc's functions that set an action. None of the others goes through the exported `sigaction`.

use std::ffi::c_int;

use libc::{SA_NODEFER, SA_RESETHAND, SA_RESTART, SIG_ERR};

use crate::Role;
use crate::actions::{self, __sigaction, Action, Sigaction};

crate::hidden!(sigaction signal bsd_signal ssignal sysv_signal __sysv_signal);

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the same contract.
    unsafe { set(signal, new, old) }
}

unsafe fn set(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    let role = Role::get();
    // SAFETY: libc defines it with this type, and the caller vouches for the pointers.
    unsafe {
        let next = sigaction::NEXT.function::<Sigaction>().unwrap_or(__sigaction);
        if !role.takes(signal) && role.rescue.is_none() {
            return next(signal, new, old);
        }
        if role.emulates(signal) && !new.is_null() {
            role.rescue.inspect(|rescue| (rescue.note_action)(!old.is_null()));
        }
        // The emulator must see its signals before a sanitizer does.
        let real = if role.rescue_of(signal).is_some() { __sigaction } else { next };
        actions::exchange(real, signal, new.as_ref().map(Action::of), old)
    }
}

macro_rules! simple {
    ($($name:ident $flags:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(number: c_int, handler: usize) -> usize {
            type Real = unsafe extern "C" fn(c_int, usize) -> usize;
            let mut old = Action::new(SIG_ERR, 0).to_c();
            // SAFETY: the same contract, and libc defines it with this type.
            unsafe {
                let real = |handler| $name::NEXT.function::<Real>().map_or(SIG_ERR, |real| real(number, handler));
                if handler == SIG_ERR {
                    return real(handler);
                }
                if !Role::get().takes(number) {
                    return actions::relayed(number, handler, real);
                }
                set(number, &Action::new(handler, $flags).to_c(), &mut old);
            }
            old.sa_sigaction
        }
    )*};
}

simple! {
    signal SA_RESTART;
    bsd_signal SA_RESTART;
    ssignal SA_RESTART;
    sysv_signal SA_RESETHAND | SA_NODEFER;
    // What `signal` means in a program compiled as strict ISO C.
    __sysv_signal SA_RESETHAND | SA_NODEFER;
}
