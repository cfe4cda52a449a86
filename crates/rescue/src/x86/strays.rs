//! Handlers that were installed behind our back: by a bare system call, or by a library that was
//! loaded with `RTLD_DEEPBIND`.
//!
//! One that ran emulated code would overwrite the registers that we keep for the code that it
//! interrupted. So they are looked for and wrapped like any other, whenever a thread traps with
//! another mask than before, as it does in a handler, and whenever code is translated.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

use keelblas_emulate::translate::Scratch;
use keelblas_runtime::actions;
use keelblas_runtime::kernel::Mask;
use libc::ucontext_t;

use super::features;
use crate::thread;

/// Each thread has one.
pub struct Watch {
    /// At its last trap.
    last_mask: Cell<u64>,
    /// How many had been found when it last looked.
    known: Cell<usize>,
    /// Of the code that one of them has interrupted.
    interrupted: Cell<Scratch>,
}

pub fn check(context: &ucontext_t) {
    // SIGILL is never blocked, so with it a mask differs from the zeros that a thread starts with.
    let mask = Mask::of(&context.uc_sigmask).with(libc::SIGILL).0;
    if features::lacks_vex() && thread::with(|thread| thread.strays.last_mask.replace(mask)) != mask
    {
        adopt();
    }
}

/// This thread may be in one already. That has then overwritten nothing yet, and is made to put the
/// registers back when it returns.
#[inline(never)]
pub fn adopt() {
    let found = actions::adopt_strays();
    if thread::with(|thread| thread.strays.known.replace(found)) != found
        && let Some(return_address) = innermost_stray()
    {
        thread::with(|thread| thread.strays.interrupted.set(thread.scratch.get()));
        // SAFETY: the word is in a live frame, and `restore` ends as libc's function there would.
        unsafe { return_address.write(restore as *const () as usize) };
    }
}

#[unsafe(naked)]
unsafe extern "C" fn restore() {
    extern "C" fn put_back() {
        thread::with(|thread| thread.scratch.set(thread.strays.interrupted.get()));
    }
    std::arch::naked_asm!(
        "mov rbx, rsp; and rsp, -16; call {}; mov rsp, rbx; mov eax, {}; syscall",
        sym put_back, const libc::SYS_rt_sigreturn,
    )
}

type Frame = *mut c_void;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(Frame, &mut Search) -> c_int,
        _: &mut Search,
    ) -> c_int;
    fn _Unwind_GetIPInfo(frame: Frame, was_interrupted: &mut c_int) -> usize;
    fn _Unwind_GetCFA(frame: Frame) -> usize;
    fn _Unwind_GetRegionStart(frame: Frame) -> usize;
}

/// Of the last two frames: the function, the place in it, and the stack pointer.
#[derive(Default)]
#[repr(C)]
struct Search {
    callees: [[usize; 3]; 2],
    found: usize,
}

/// Where the innermost running handler that we did not call has its return address.
fn innermost_stray() -> Option<*mut usize> {
    extern "C" fn visit(frame: Frame, search: &mut Search) -> c_int {
        const GO_ON: c_int = 0;
        const STOP: c_int = 5;
        let ([[handler, ..], restorer @ [_, place, sp]], mut was_interrupted) = (search.callees, 0);
        // SAFETY: the unwinder passes a live frame, and a callee's return address lies just below
        // its caller's stack pointer.
        unsafe {
            let pc = _Unwind_GetIPInfo(frame, &mut was_interrupted);
            let is_stray = was_interrupted != 0 && handler != 0 && !actions::is_ours(handler);
            if is_stray && ((sp - 8) as *const usize).read() == place {
                search.found = sp - 8;
                return STOP;
            }
            search.callees = [restorer, [_Unwind_GetRegionStart(frame), pc, _Unwind_GetCFA(frame)]];
        }
        GO_ON
    }
    let mut search = Search::default();
    // SAFETY: `visit` takes that state.
    unsafe { _Unwind_Backtrace(visit, &mut search) };
    (search.found != 0).then_some(search.found as _)
}
