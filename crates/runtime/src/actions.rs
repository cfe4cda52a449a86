//! The host's actions, which it goes on seeing although the kernel has ours.
//!
//! A plain handler would not do: hosts replace it, chain to it before writing their own crash log,
//! or (as Rust's runtime does) install nothing because they found it.
//!
//! Each action of the host is kept in a slot, and each slot has its own entry point. So the kernel
//! alone knows which applies: a change is atomic without a lock, and a `vfork` child that resets
//! its signals leaves its parent's be.

use std::ffi::c_int;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst};

use libc::{SA_NODEFER, SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL, SIG_IGN};

use crate::delivery::{ENTRIES, SLOTS};
use crate::kernel::{self, Mask};
use crate::{FATAL, LAST_SIGNAL, Role};

pub type Sigaction =
    unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;

unsafe extern "C" {
    /// glibc's `sigaction`, under a name that no sanitizer wraps. ThreadSanitizer's wrapper calls
    /// a signal's action `SIG_DFL` when it is that sanitizer's own handler.
    pub fn __sigaction(
        signal: c_int,
        new: *const libc::sigaction,
        old: *mut libc::sigaction,
    ) -> c_int;
}

#[derive(Clone, Copy, PartialEq)]
pub struct Action {
    pub handler: usize,
    pub flags: c_int,
    pub mask: Mask,
}

impl Action {
    pub const DEFAULT: Self = Self::new(SIG_DFL, 0);

    pub const fn new(handler: usize, flags: c_int) -> Self {
        Self { handler, flags, mask: Mask::NONE }
    }

    pub fn has_handler(self) -> bool {
        self.handler != SIG_DFL && self.handler != SIG_IGN
    }

    pub fn of(action: &libc::sigaction) -> Self {
        let mask = Mask::of(&action.sa_mask);
        Self { handler: action.sa_sigaction, flags: action.sa_flags, mask }
    }

    pub fn to_c(self) -> libc::sigaction {
        let (sa_sigaction, sa_flags, sa_mask) = (self.handler, self.flags, self.mask.to_set());
        libc::sigaction { sa_sigaction, sa_flags, sa_mask, sa_restorer: None }
    }

    /// What the kernel gets for this action of the host's, which is in that slot.
    fn wrapped(self, role: Role, signal: c_int, slot: usize) -> Self {
        // SA_NODEFER lets a fault in the recorder itself come back to it. SIGSYS is blocked
        // instead, so that the kernel ends the process with it if a filter forbids a call of the
        // recorder's.
        let (flags, mask) = match (self.has_handler(), signal) {
            (true, _) => (self.flags & !SA_RESETHAND, self.mask),
            (false, libc::SIGSYS) => (SA_ONSTACK | SA_RESTART, Mask::NONE),
            (false, _) => (SA_ONSTACK | SA_RESTART | SA_NODEFER, Mask::NONE),
        };
        let ours = Self { handler: ENTRIES[slot] as usize, flags: flags | SA_SIGINFO, mask };
        if !role.emulates(signal) {
            return ours;
        }
        // An instruction is indivisible, so other signals wait until it is done.
        let mask = FATAL.iter().fold(Mask::ALL, |mask, &fault| mask.without(fault));
        Self { flags: ours.flags | SA_NODEFER, mask, ..ours }
    }
}

struct Slot {
    handler: AtomicUsize,
    flags: AtomicI32,
    mask: AtomicU64,
}

impl Slot {
    const fn new() -> Self {
        let (flags, mask) = (AtomicI32::new(0), AtomicU64::new(0));
        Self { handler: AtomicUsize::new(SIG_DFL), flags, mask }
    }

    fn get(&self) -> Action {
        let (handler, flags) = (self.handler.load(SeqCst), self.flags.load(SeqCst));
        Action { handler, flags, mask: Mask(self.mask.load(SeqCst)) }
    }

    fn set(&self, action: Action) {
        self.mask.store(action.mask.0, SeqCst);
        self.flags.store(action.flags, SeqCst);
        self.handler.store(action.handler, SeqCst);
    }
}

/// The first always holds the default action.
fn slots(signal: c_int) -> &'static [Slot; SLOTS] {
    static ALL: [[Slot; SLOTS]; LAST_SIGNAL as usize + 1] =
        [const { [const { Slot::new() }; _] }; _];
    ALL.get(signal as usize).unwrap_or(&ALL[0])
}

pub(crate) fn in_slot(signal: c_int, slot: usize) -> Action {
    slots(signal)[slot].get()
}

pub fn is_ours(handler: usize) -> bool {
    slot_of(handler).is_some()
}

fn slot_of(handler: usize) -> Option<usize> {
    ENTRIES.iter().position(|&entry| entry as usize == handler)
}

/// The action that the host has now, if it chose that through us.
pub fn in_force(signal: c_int) -> Option<Action> {
    slot_of(kernel::handler(signal)).map(|slot| in_slot(signal, slot))
}

/// Finds a slot that holds the action, or else fills an unused one or the oldest that is not in
/// force.
fn keep(signal: c_int, action: Action) -> usize {
    static TURN: AtomicUsize = AtomicUsize::new(0);
    slots(signal).iter().position(|slot| slot.get() == action).unwrap_or_else(|| {
        let in_force = slot_of(kernel::handler(signal));
        let mut turns = std::iter::repeat_with(|| 1 + TURN.fetch_add(1, SeqCst) % (SLOTS - 1));
        let unused = (1..SLOTS).find(|&index| in_slot(signal, index) == Action::DEFAULT);
        let index = unused.or_else(|| turns.find(|&index| Some(index) != in_force)).unwrap_or(1);
        slots(signal)[index].set(action);
        index
    })
}

/// What the kernel gets for a handler whose signal is only relayed. The flags and the mask stay the
/// host's.
fn relay(signal: c_int, handler: usize) -> usize {
    let action = Action::new(handler, 0);
    let is_due = action.has_handler() && slot_of(handler).is_none() && Role::get().relays(signal);
    if is_due { ENTRIES[keep(signal, action)] as usize } else { handler }
}

/// For one of libc's functions that takes a handler and gives the old one.
pub fn relayed(signal: c_int, handler: usize, real: impl FnOnce(usize) -> usize) -> usize {
    let old = real(relay(signal, handler));
    slot_of(old).map_or(old, |slot| in_slot(signal, slot).handler)
}

/// `sigaction` as the host sees it, on top of `real`.
///
/// # Safety
/// That of `sigaction`.
pub(crate) unsafe fn exchange(
    real: Sigaction,
    signal: c_int,
    new: Option<Action>,
    old: *mut libc::sigaction,
) -> c_int {
    let role = Role::get();
    let new = new.map(|mut new| {
        // Ours come back from a host that read them with the bare system call.
        let is_wrapped = role.takes(signal)
            && slot_of(new.handler).is_none()
            && (new.handler != SIG_IGN || role.emulates(signal));
        if is_wrapped {
            new = new.wrapped(role, signal, keep(signal, new));
        }
        new.handler = relay(signal, new.handler);
        // The kernel would kill a handler that traps with SIGILL blocked.
        role.rescue.inspect(|_| new.mask = new.mask.without(libc::SIGILL));
        new.to_c()
    });
    // SAFETY: the caller's promise.
    unsafe {
        let status = real(signal, new.as_ref().map_or(null(), |new| new), old);
        if let (0, Some(old)) = (status, old.as_mut())
            && let Some(slot) = slot_of(old.sa_sigaction)
        {
            let own = in_slot(signal, slot);
            if role.takes(signal) { *old = own.to_c() } else { old.sa_sigaction = own.handler }
        }
        status
    }
}

/// Makes the host's action the default one, for which we stand in.
pub(crate) fn reset(signal: c_int) {
    install(Role::get(), signal, 0);
}

/// Gives `signal` its true default action.
pub(crate) fn stand_down(signal: c_int) {
    // SAFETY: it installs no handler.
    unsafe { kernel::set_action(signal, SIG_DFL, 0, Mask::NONE) };
}

fn install(role: Role, signal: c_int, slot: usize) {
    let Action { handler, flags, mask } = in_slot(signal, slot).wrapped(role, signal, slot);
    // SAFETY: the handler is ours, and takes three arguments.
    unsafe { kernel::set_action(signal, handler, flags, mask) };
}

/// `exec` leaves each signal either ignored or with its default action.
pub(crate) fn take_early(role: Role) {
    for &signal in FATAL.iter().filter(|&&signal| role.takes(signal)) {
        match kernel::handler(signal) {
            SIG_DFL => install(role, signal, 0),
            SIG_IGN if role.emulates(signal) => {
                slots(signal)[1].set(Action::new(SIG_IGN, 0));
                install(role, signal, 1);
            }
            _ => {}
        }
    }
}

/// Wraps what was set behind our back, as by a sanitizer. The recorder leaves it such signals.
pub(crate) fn take_again(role: Role) {
    FATAL.into_iter().filter(|&signal| role.rescue_of(signal).is_some()).for_each(wrap_current);
}

/// The same for the handlers of all signals, but glibc's own. Says how many any thread has
/// found so far.
pub fn adopt_strays() -> usize {
    static FOUND: AtomicUsize = AtomicUsize::new(0);
    let is_stray = |&signal: &c_int| {
        let handler = kernel::handler(signal);
        Mask::ALL.has(signal) && Action::new(handler, 0).has_handler() && slot_of(handler).is_none()
    };
    for signal in (1..=LAST_SIGNAL).filter(is_stray) {
        FOUND.fetch_add(1, SeqCst);
        wrap_current(signal);
    }
    FOUND.load(SeqCst)
}

fn wrap_current(signal: c_int) {
    let mut current = Action::DEFAULT.to_c();
    // SAFETY: both actions are valid.
    unsafe {
        __sigaction(signal, null(), &mut current);
        exchange(__sigaction, signal, Some(Action::of(&current)), null_mut());
    }
}
