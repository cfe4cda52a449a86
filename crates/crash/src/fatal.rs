//! The last moments: unwind, write the report, and die as the process would have.

use std::ffi::c_int;
use std::mem::zeroed;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use libc::{SIG_BLOCK, SIG_UNBLOCK, ucontext_t};

use crate::fault::{Fault, Slot};
use crate::sys::thread_id;
use crate::{backtrace, report, signals};

/// The process and thread that are writing the report. A forked child starts afresh.
static WRITER: AtomicU64 = AtomicU64::new(0);
static FIRST: Slot = Slot::new();
static UNWINDING: AtomicBool = AtomicBool::new(false);

const PATIENCE_SECONDS: u32 = 3;

pub fn die(fault: Fault, context: &mut ucontext_t) {
    let process = u64::from(std::process::id());
    let me = process << 32 | thread_id() as u64;
    match WRITER.fetch_update(SeqCst, SeqCst, |writer| (writer >> 32 != process).then_some(me)) {
        Ok(_) => record(fault, context),
        // The recorder faulted on a smashed stack, or overstayed: save what it has.
        Err(writer) if writer == me => {
            let first = FIRST.get();
            write_once(first);
            signals::stand_down(first.signal);
            mask(SIG_UNBLOCK, [first.signal]);
            // SAFETY: no pointers.
            unsafe { libc::raise(first.signal) };
        }
        // Another thread is first, and will end the process.
        Err(_) => {
            for _ in 0..3 * PATIENCE_SECONDS {
                // SAFETY: no pointers.
                unsafe { libc::sleep(1) };
            }
        }
    }
    signals::stand_down(fault.signal);
    // Signals that arose meanwhile, such as SIGXFSZ from our own write, must not get in first.
    for signal in (1..=libc::SIGRTMAX()).filter(|&signal| signal != fault.signal) {
        // SAFETY: the set is the context's own.
        unsafe { libc::sigaddset(&mut context.uc_sigmask, signal) };
    }
    // SAFETY: as above. The signal is in that mask if it came during `sigsuspend`.
    unsafe { libc::sigdelset(&mut context.uc_sigmask, fault.signal) };
    if !recurs(&fault) {
        // Held until the handler returns, so that a core dump shows the interrupted code.
        mask(SIG_BLOCK, [fault.signal]);
        // SAFETY: no pointers.
        unsafe { libc::raise(fault.signal) };
    }
}

fn record(fault: Fault, context: &mut ucontext_t) {
    FIRST.set(fault);
    backtrace::begin(&fault);
    UNWINDING.store(true, SeqCst);
    // No handler of the host may run on this thread now, nor see the recorder's own faults.
    mask(SIG_BLOCK, 1..=libc::SIGRTMAX());
    // SIGSYS stays blocked: see `signals::default_action`.
    let alarm = if fault.signal == libc::SIGSYS { libc::SIGABRT } else { fault.signal };
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, alarm] {
        signals::stand_in(signal);
        mask(SIG_UNBLOCK, [signal]);
    }
    start_watchdog(alarm);
    backtrace::unwind(&fault, context);
    write_once(fault);
}

fn write_once(fault: Fault) {
    if UNWINDING.swap(false, SeqCst) {
        let origin = fault.origin(backtrace::frames());
        report::write(&origin, backtrace::frames().skip_while(|&pc| pc != origin.pc));
    }
}

/// Whether returning runs the instruction into the same fault, which is the most faithful death:
/// the kernel's log and the core dump are then just as without us.
fn recurs(fault: &Fault) -> bool {
    const SEGV_MTEAERR: c_int = 8;
    match (fault.signal, fault.code) {
        // These mostly come after their instruction, so the program would carry on.
        (libc::SIGTRAP | libc::SIGSYS, _) => false,
        (libc::SIGBUS, libc::BUS_MCEERR_AO) | (libc::SIGSEGV, SEGV_MTEAERR) => false,
        (_, code) => code > 0 && code != libc::SI_KERNEL,
    }
}

/// Sends this thread `signal` at intervals. Before glibc 2.35 the unwinder takes the
/// loader's lock, which a stuck thread may hold; and the report's file system may hang.
fn start_watchdog(signal: c_int) {
    let period = libc::timespec { tv_sec: PATIENCE_SECONDS.into(), tv_nsec: 0 };
    let times = libc::itimerspec { it_interval: period, it_value: period };
    let mut timer: c_int = 0;
    // SAFETY: every pointer is to a live value of the kernel's type. These are bare system calls
    // because glibc's wrappers allocate, and were once in librt.
    unsafe {
        let mut event: libc::sigevent = zeroed();
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_signo = signal;
        event.sigev_notify_thread_id = thread_id();
        if libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &event, &mut timer) == 0 {
            libc::syscall(libc::SYS_timer_settime, timer, 0, &times, null_mut::<u8>());
        }
    }
}

fn mask(how: c_int, signals: impl IntoIterator<Item = c_int>) {
    // SAFETY: all zeros is the empty set.
    unsafe {
        let mut set = zeroed();
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        libc::pthread_sigmask(how, &set, null_mut());
    }
}
