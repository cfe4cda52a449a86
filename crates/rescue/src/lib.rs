//! The rescue library: preloaded, it emulates the instructions that the processor lacks.
//!
//! The runtime hands [`signals`] each SIGILL, which [`masks`] and [`jumps`] keep from being
//! blocked. [`trap`] runs the instruction in the emulator, whose memory accesses go through
//! [`guard`]. [`region`] knows which library that was, [`ledger`] counts, and [`rewrite`] turns a
//! hot site into a jump to a [`stub`] or to a translation. What runs in a handler allocates
//! nothing. docs/rescue.md is the manual.

// The unit tests call the emulator alone, and must not take the test runner's signals.
#![cfg_attr(test, allow(dead_code))]

#[cfg_attr(target_arch = "x86_64", path = "x86/mod.rs")]
#[cfg_attr(target_arch = "aarch64", path = "arm/mod.rs")]
mod arch;
mod directory;
mod guard;
mod image;
mod jumps;
mod ledger;
mod masks;
mod page;
mod probe;
mod region;
mod rewrite;
mod signals;
mod stub;
#[cfg(test)]
mod tests;
mod thread;
mod timers;
mod trap;

use keelblas_runtime::Rescue;
use keelblas_runtime::kernel::Mask;

/// Tells the crash recorder, which then leaves its job to us.
#[unsafe(no_mangle)]
static keelblas_rescues: u8 = 0;

static RESCUE: Rescue = Rescue {
    early: || {
        // It may have been blocked across `exec`.
        Mask::NONE.with(libc::SIGILL).apply(libc::SIG_UNBLOCK);
        arch::early();
    },
    start: || {
        masks::look_up();
        jumps::look_up();
        stub::look_up();
        ledger::open();
        arch::start();
        rewrite::is_on();
    },
    handle: signals::handle,
    note_action: probe::note_action,
    has_own_registers: arch::has_own_registers,
    leave_translation: |context| _ = arch::translation::leave(context),
    around_handler: arch::around_handler,
};

#[cfg(not(test))]
keelblas_runtime::library!(keelblas_runtime::Role {
    records: keelblas_runtime::weak_address!("keelblas_records_crashes") != 0,
    rescue: Some(&RESCUE),
});
