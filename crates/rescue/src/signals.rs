//! Takes SIGILL ahead of the host, which goes on seeing the action that it chose.
//!
//! The host's handlers for SIGSEGV, SIGBUS and SIGFPE are wrapped too, so that a fault in the
//! emulator can reach them as a fault of the emulated instruction.
//!
//! Each action of the host is kept in a slot, and each slot has its own entry point. So the kernel
//! alone knows which applies: a change is atomic without a lock, and a `vfork` child that resets its
//! signals leaves its parent's be.

use std::ffi::c_int;
use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst};

use keelblas_interpose::actions::{__sigaction, Action, Handler, RESCUED, action};
use keelblas_interpose::{entry, export_signal_functions, sys::Next};
use libc::{SA_NODEFER, SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO};
use libc::{SIG_DFL, SIG_IGN, SIGILL, siginfo_t, ucontext_t};

use crate::guard::{self, Fault};
use crate::masks::{self, bit, bits};
use crate::{arch, trap, trap::Stop};

macro_rules! entries {
    ($($slot:literal)*) => { [$(entry!(on_signal::<$slot>)),*] };
}
static ENTRIES: [Handler; SLOTS] = entries!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
const SLOTS: usize = 16;

/// Slot 0 always holds the default action.
pub const DEFAULT_ENTRY: Handler = entry!(on_signal::<0>);

struct Slot {
    handler: AtomicUsize,
    flags: AtomicI32,
    mask: AtomicU64,
}

impl Slot {
    fn get(&self) -> (usize, c_int, u64) {
        (self.handler.load(SeqCst), self.flags.load(SeqCst), self.mask.load(SeqCst))
    }
}

fn slots(signal: c_int) -> Option<&'static [Slot; SLOTS]> {
    #[allow(clippy::declare_interior_mutable_const)] // Only an initialiser.
    const EMPTY: Slot = Slot {
        handler: AtomicUsize::new(SIG_DFL),
        flags: AtomicI32::new(0),
        mask: AtomicU64::new(0),
    };
    static ALL: [[Slot; SLOTS]; RESCUED.len()] = [const { [EMPTY; SLOTS] }; RESCUED.len()];
    RESCUED.iter().position(|&rescued| rescued == signal).map(|index| &ALL[index])
}

fn slot_of(kernels: &Action) -> Option<usize> {
    let early = (kernels.sa_sigaction == crate::start::early_handler()).then_some(0);
    ENTRIES.iter().position(|&entry| entry as usize == kernels.sa_sigaction).or(early)
}

/// The slot of the action that the kernel has now.
fn installed(signal: c_int) -> Option<usize> {
    let mut current = action(SIG_DFL, 0);
    // SAFETY: a query into a valid action.
    unsafe { __sigaction(signal, null(), &mut current) };
    slot_of(&current)
}

/// Finds a slot that holds the action, or else fills the oldest that is not in force.
fn keep(signal: c_int, slots: &[Slot; SLOTS], new: &Action) -> usize {
    static TURN: AtomicUsize = AtomicUsize::new(0);
    let wanted = (new.sa_sigaction, new.sa_flags, bits(&new.sa_mask));
    slots.iter().position(|slot| slot.get() == wanted).unwrap_or_else(|| {
        let in_force = installed(signal);
        let mut turns = std::iter::repeat_with(|| 1 + TURN.fetch_add(1, SeqCst) % (SLOTS - 1));
        let index = turns.find(|&index| Some(index) != in_force).unwrap_or(1);
        slots[index].mask.store(wanted.2, SeqCst);
        slots[index].flags.store(wanted.1, SeqCst);
        slots[index].handler.store(wanted.0, SeqCst);
        index
    })
}

/// The action that the kernel gets for one of the host's.
fn wrap(signal: c_int, slots: &[Slot; SLOTS], new: &Action) -> Action {
    let has_handler = ![SIG_DFL, SIG_IGN].contains(&new.sa_sigaction);
    // Ours come back from a host that read them with the bare system call.
    if slot_of(new).is_some() || (signal != SIGILL && !has_handler) {
        return *new;
    }
    let entry = ENTRIES[keep(signal, slots, new)] as usize;
    let flags = if has_handler { new.sa_flags & !SA_RESETHAND } else { SA_ONSTACK | SA_RESTART };
    if signal == SIGILL {
        // An instruction is indivisible, so other signals wait until it is done.
        let faults = RESCUED.iter().chain(&[libc::SIGSYS, libc::SIGTRAP]);
        let sa_mask = masks::set(faults.fold(u64::MAX, |mask, &fault| mask & !bit(fault)));
        Action { sa_mask, ..action(entry, flags | SA_SIGINFO | SA_NODEFER) }
    } else {
        Action { sa_mask: masks::allowing(&new.sa_mask), ..action(entry, flags | SA_SIGINFO) }
    }
}

/// `sigaction` for the signals that we take. The crash recorder calls it too.
#[unsafe(no_mangle)]
unsafe extern "C" fn keelblas_rescue_sigaction(
    signal: c_int,
    new: *const Action,
    old: *mut Action,
) -> c_int {
    // SAFETY: the same contract.
    unsafe { exchange(signal, new, old) }
}

pub unsafe extern "C" fn exchange(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: each pointer is null or valid, as `sigaction` requires.
    unsafe {
        let Some(slots) = slots(signal) else { return __sigaction(signal, new, old) };
        let new = new.as_ref().map(|new| wrap(signal, slots, new));
        let status = __sigaction(signal, new.as_ref().map_or(null(), |new| new), old);
        if let (0, Some(old)) = (status, old.as_mut())
            && let Some(index) = slot_of(old)
        {
            let (handler, flags, mask) = slots[index].get();
            *old = Action { sa_mask: masks::set(mask), ..action(handler, flags) };
        }
        status
    }
}

static NEXT: Next = Next::new(c"sigaction");
static LATER_RECORDER: Next = Next::new(c"keelblas_crash_sigaction");

unsafe extern "C" fn interpose(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: both are defined with this type, and the pointers are as `sigaction` requires.
    unsafe {
        if RESCUED.contains(&signal) {
            return LATER_RECORDER.sigaction().unwrap_or(exchange)(signal, new, old);
        }
        let new = new.as_ref().map(|new| Action { sa_mask: masks::allowing(&new.sa_mask), ..*new });
        NEXT.sigaction().unwrap_or(__sigaction)(signal, new.as_ref().map_or(null(), |new| new), old)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: the same contract.
    unsafe { interpose(signal, new, old) }
}

export_signal_functions!(interpose, RESCUED);

/// Wraps the actions that were set before we were loaded, or behind our back.
pub fn start(inherited: Action) {
    // A handler may be the first to call these, and must not reach `dlsym`.
    NEXT.address();
    LATER_RECORDER.address();
    find_signal_functions();
    for signal in RESCUED {
        let mut current = action(SIG_DFL, 0);
        // SAFETY: both actions are valid.
        unsafe {
            __sigaction(signal, null(), &mut current);
            let is_early = current.sa_sigaction == crate::start::early_handler();
            exchange(signal, if is_early { &inherited } else { &current }, null_mut());
        }
    }
}

unsafe extern "C-unwind" fn on_signal<const SLOT: usize>(
    signal: c_int,
    info: *mut siginfo_t,
    context: *mut ucontext_t,
) {
    // SAFETY: with SA_SIGINFO the kernel passes both, and they are this handler's alone.
    unsafe { dispatch(SLOT, signal, &mut *info, &mut *context) }
}

/// May be left by `longjmp` or an exception, so it holds nothing that needs dropping.
#[inline(never)]
fn dispatch(slot: usize, signal: c_int, info: &mut siginfo_t, context: &mut ucontext_t) {
    if signal != SIGILL {
        if !guard::recover(info, context) {
            deliver(Some(slot), signal, info, context, false);
        }
        return;
    }
    match if info.si_code > 0 { trap::emulate(context) } else { Err(Stop::Unknown) } {
        Ok(()) => {}
        Err(Stop::Unknown) => deliver(Some(slot), signal, info, context, true),
        Err(Stop::Fault(fault)) => deliver_fault(&fault, context),
    }
}

#[inline(never)]
fn deliver_fault(fault: &Fault, context: &mut ucontext_t) {
    /// Where `si_addr` is, which the libc crate can only read.
    const ADDRESS: usize = 16;
    let address =
        if fault.signal == libc::SIGFPE { arch::pc(context) as usize } else { fault.address };
    // SAFETY: all zeros is valid, and the address lies within it.
    let mut info: siginfo_t = unsafe {
        let mut info = zeroed::<siginfo_t>();
        (&raw mut info).cast::<usize>().byte_add(ADDRESS).write(address);
        info
    };
    (info.si_signo, info.si_code) = (fault.signal, fault.code);
    arch::set_fault_details(context, fault);
    deliver(installed(fault.signal), fault.signal, &mut info, context, true);
}

/// Does what the kernel would have done with the host's action. `set_mask` is for when the kernel
/// applied the emulator's mask and not the host's.
fn deliver(
    slot: Option<usize>,
    signal: c_int,
    info: &mut siginfo_t,
    context: &mut ucontext_t,
    set_mask: bool,
) {
    let kept = slots(signal).zip(slot).map(|(slots, slot)| slots[slot].get());
    match kept.unwrap_or((SIG_DFL, 0, 0)) {
        (SIG_IGN, ..) if info.si_code <= 0 => {}
        (SIG_DFL | SIG_IGN, ..) => die(signal, info.si_code > 0),
        (handler, flags, mask) => {
            if set_mask {
                let own = if flags & SA_NODEFER == 0 { bit(signal) } else { 0 };
                masks::apply(bits(&context.uc_sigmask) | mask | own);
            }
            // SAFETY: the action is valid. The host gave this address as a handler, and one that
            // takes a single argument ignores the other two, as it does when the kernel calls it.
            unsafe {
                if flags & SA_RESETHAND != 0 {
                    exchange(signal, &action(SIG_DFL, 0), null_mut());
                }
                transmute::<usize, Handler>(handler)(signal, info, context);
                libc::sigdelset(&mut context.uc_sigmask, SIGILL);
            }
        }
    }
}

/// A fault recurs when the handler returns, so that the core dump is just as without us.
fn die(signal: c_int, recurs: bool) {
    let mut ours = action(SIG_DFL, 0);
    // SAFETY: both actions are valid.
    unsafe {
        __sigaction(signal, &action(SIG_DFL, 0), &mut ours);
        if !recurs {
            libc::raise(signal);
            // A container's first process survives its own signal.
            __sigaction(signal, &ours, null_mut());
        }
    }
}
