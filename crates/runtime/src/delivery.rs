//! From the kernel to the host's action.

use std::ffi::c_int;
use std::mem::transmute;

use libc::{SA_RESETHAND, SIG_DFL, SIG_IGN, siginfo_t, ucontext_t};

use crate::RESCUED;
use crate::Role;
use crate::actions::{self, Action};
use crate::kernel::{self, Mask};
use crate::recorder::{self, Fault};

pub type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut ucontext_t);

/// The address to give the kernel for a handler.
#[cfg(not(target_arch = "x86_64"))]
#[macro_export]
macro_rules! entry {
    ($handler:path) => {
        $handler as $crate::delivery::Handler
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
        realign as $crate::delivery::Handler
    }};
}

macro_rules! entries {
    ($($slot:literal)*) => { [$(entry!(on_signal::<$slot>)),*] };
}
pub(crate) const SLOTS: usize = 16;
pub(crate) static ENTRIES: [Handler; SLOTS] = entries!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

unsafe extern "C-unwind" fn on_signal<const SLOT: usize>(
    number: c_int,
    info: *mut siginfo_t,
    context: *mut ucontext_t,
) {
    let action = actions::in_slot(number, SLOT);
    // A handler that chains to this one may pass anything. The kernel's frame is just above ours.
    let is_from_kernel = context.addr().wrapping_sub((&raw const action).addr()) < 1024;
    if let Some(rescue) =
        Role::get().rescue.filter(|_| is_from_kernel && !RESCUED.contains(&number))
    {
        // SAFETY: the kernel passes a context on x86-64 even without SA_SIGINFO, and only there is
        // it read.
        (rescue.leave_translation)(unsafe { &mut *context });
    }
    if !Role::get().takes(number) {
        // SAFETY: these are the arguments that it would have had without us.
        return unsafe { call(action.handler, number, info, context) };
    }
    // SAFETY: with SA_SIGINFO the kernel passes both, and they are this handler's alone.
    let (info, context) = unsafe { (&mut *info, &mut *context) };
    let mut signal = Signal { number, action, info, context };
    Role::get().rescue_of(number).map_or(Signal::deliver as fn(&mut _), |r| r.handle)(&mut signal);
}

/// # Safety
/// The host gave `handler` for this signal. One that takes a single argument ignores the other two,
/// as it does when the kernel calls it.
unsafe fn call(handler: usize, number: c_int, info: *mut siginfo_t, context: *mut ucontext_t) {
    // SAFETY: the caller's promise.
    let mut call = || unsafe { transmute::<usize, Handler>(handler)(number, info, context) };
    match Role::get().rescue {
        Some(rescue) => (rescue.around_handler)(&mut call),
        None => call(),
    }
}

/// A signal on its way to the host.
pub struct Signal<'a> {
    pub number: c_int,
    pub action: Action,
    pub info: &'a mut siginfo_t,
    pub context: &'a mut ucontext_t,
}

impl Signal<'_> {
    /// Whether a process sent it, as against an instruction raising it.
    pub fn is_sent(&self) -> bool {
        self.info.si_code <= 0
    }

    /// Does what the kernel would have, but for the mask. A handler may leave by `longjmp`, so this
    /// holds nothing that needs dropping. Nor may it make a system call, which the host might have
    /// forbidden.
    pub fn deliver(&mut self) {
        match self.action.handler {
            SIG_IGN if self.is_sent() => {}
            SIG_DFL | SIG_IGN => self.die(),
            handler => {
                let fault = Fault::new(self);
                let earlier = fault.remember();
                if self.action.flags & SA_RESETHAND != 0 {
                    actions::reset(self.number);
                }
                // SAFETY: it is the action of this signal.
                unsafe { call(handler, self.number, self.info, self.context) };
                if kernel::position(self.context)[0] != fault.pc {
                    fault.forget(earlier);
                }
            }
        }
    }

    /// The default action. The process ends when the handler returns, so that the kernel's log and
    /// the core dump are just as without us.
    #[inline(never)]
    pub fn die(&mut self) {
        let (fault, number, records) = (Fault::new(self), self.number, Role::get().records);
        // A container's first process survives such a signal. Its own is still worth a report.
        if self.is_sent() && kernel::process_id() == 1 && !(records && fault.detail == 1) {
            return;
        }
        if records {
            recorder::record(fault, self.context);
        }
        actions::stand_down(number);
        // Signals that arose meanwhile, such as SIGXFSZ from our own write, must not get in first.
        // An emulated instruction must trap once more to fault once more.
        Mask::ALL.without(number).without(libc::SIGILL).store(&mut self.context.uc_sigmask);
        if !fault.recurs() {
            Mask::NONE.with(number).apply(libc::SIG_BLOCK);
            kernel::raise(number);
        }
    }
}
