//! Decides whether a signal is the host's.
//!
//! Its handlers for SIGSEGV, SIGBUS and SIGFPE come through here too, so that a fault in the
//! emulator can reach them as a fault of the emulated instruction.

use std::mem::zeroed;

use keelblas_emulate::Operation;
use keelblas_runtime::RESCUED;
use keelblas_runtime::actions::{self, Action};
use keelblas_runtime::delivery::Signal;
use keelblas_runtime::kernel::{self, Mask};
use libc::{SA_NODEFER, SIG_SETMASK, SIGILL, siginfo_t, ucontext_t};

use crate::arch::translation;
use crate::guard::{self, Fault};
use crate::trap::{self, Refusal, Trap};
use crate::{arch, probe, thread};

pub fn handle(signal: &mut Signal) {
    if signal.number != SIGILL && guard::recover(signal.info, signal.context) {
        return;
    }
    match leave_translation(signal).filter(|_| !signal.is_sent()) {
        Some(operation) => run_again(operation, signal),
        None if signal.number != SIGILL => signal.deliver(),
        None if signal.is_sent() => deliver_sigill(signal),
        None if arch::answer(signal.context) => {}
        None => on_trap(signal),
    }
    // The host's handler may have changed the mask that it returns to.
    let mask = &mut signal.context.uc_sigmask;
    Mask::of(mask).without(SIGILL).store(mask);
}

/// Gives the instruction whose translation was under way.
fn leave_translation(signal: &mut Signal) -> Option<Operation> {
    let [place, _] = kernel::position(signal.context);
    let operation = translation::leave(signal.context);
    // SAFETY: a fault has an address.
    if !signal.is_sent() && unsafe { signal.info.si_addr() }.addr() == place {
        set_address(signal.info, kernel::position(signal.context)[0]);
    }
    operation
}

/// A translation has faulted. The emulator does just what the real instruction would.
#[inline(never)]
fn run_again(operation: Operation, signal: &mut Signal) {
    RESCUED.into_iter().fold(Mask::NONE, Mask::with).apply(libc::SIG_UNBLOCK);
    if let Err(Refusal::Fault(fault)) = trap::execute(&operation, signal.context) {
        deliver_fault(&fault, signal.context);
    }
}

fn on_trap(signal: &mut Signal) {
    let outcome = Trap::at(signal.context).and_then(|trap| {
        if probe::is_probe(&trap, signal.action) {
            deliver_sigill(signal);
            // A handler that has not stepped over the instruction was no probe's.
            if kernel::position(signal.context)[0] != trap.pc {
                return Ok(());
            }
        }
        trap.emulate(signal.context)
    });
    match outcome {
        Ok(()) | Err(Refusal::Rewritten) => {}
        Err(Refusal::Illegal) => deliver_sigill(signal),
        Err(Refusal::Fault(fault)) => deliver_fault(&fault, signal.context),
    }
}

/// The kernel has applied the emulator's mask, and not that of the host's action.
fn deliver_with_mask(signal: &mut Signal) {
    let Action { flags, mask, .. } = signal.action;
    if signal.action.has_handler() {
        let mask = Mask(mask.0 | Mask::of(&signal.context.uc_sigmask).0);
        let mask = if flags & SA_NODEFER == 0 { mask.with(signal.number) } else { mask };
        mask.without(SIGILL).apply(SIG_SETMASK);
    }
    signal.deliver();
}

/// While the host's handler runs, SIGILL should be blocked. For the kernel it never is, so we hold
/// back one that is sent, and end the process at one that is not emulated.
fn deliver_sigill(signal: &mut Signal) {
    /// An exception may leave the handler.
    struct Release;
    impl Drop for Release {
        fn drop(&mut self) {
            thread::with(|thread| thread.holds_sigill.set(false));
        }
    }

    let Action { flags, mask, .. } = signal.action;
    match thread::with(|thread| thread.holds_sigill.get()) {
        true if signal.is_sent() => return thread::with(|thread| thread.owes_sigill.set(true)),
        true => return signal.die(),
        false if flags & SA_NODEFER != 0 && !mask.has(SIGILL) => return deliver_with_mask(signal),
        false => thread::with(|thread| thread.holds_sigill.set(signal.action.has_handler())),
    }
    let release = Release;
    deliver_with_mask(signal);
    drop(release);
    if thread::with(|thread| thread.owes_sigill.take()) {
        // It arrives once we have returned.
        Mask::NONE.with(SIGILL).apply(libc::SIG_BLOCK);
        kernel::raise(SIGILL);
    }
}

/// The host has unblocked SIGILL, or is leaving its handler by a jump.
pub fn release_sigill() {
    if thread::with(|thread| thread.holds_sigill.take() && thread.owes_sigill.take()) {
        kernel::raise(SIGILL);
    }
}

#[inline(never)]
fn deliver_fault(fault: &Fault, context: &mut ucontext_t) {
    let (number, [pc, _]) = (fault.signal, kernel::position(context));
    // SAFETY: all zeros is valid.
    let mut info: siginfo_t = unsafe { zeroed() };
    set_address(&mut info, if number == libc::SIGFPE { pc } else { fault.address });
    (info.si_signo, info.si_code) = (number, fault.code);
    arch::set_fault_details(context, fault);
    // The kernel passes over the handler of a fault that is blocked.
    let action = actions::in_force(number).filter(|_| !Mask::of(&context.uc_sigmask).has(number));
    let action = action.unwrap_or(Action::DEFAULT);
    deliver_with_mask(&mut Signal { number, action, info: &mut info, context });
}

/// Sets `si_addr`, which the libc crate can only read.
fn set_address(info: &mut siginfo_t, address: usize) {
    const ADDRESS: usize = 16;
    // SAFETY: the field lies within it.
    unsafe { (&raw mut *info).cast::<usize>().byte_add(ADDRESS).write(address) };
}
