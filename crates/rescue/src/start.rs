//! Takes SIGILL before any library's constructor runs.
//!
//! The loader runs the constructors of a program's own libraries before those of a preloaded one,
//! and they are just where torch traps. But it calls the resolvers of indirect functions earlier,
//! while it relocates. So our constructor is an indirect function, whose resolver installs the
//! handler and unblocks the signal, in case it was blocked across `exec`. libc cannot be called
//! then, hence the assembly.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use keelblas_interpose::actions::{Action, Handler, action};

use crate::{ledger, masks, rewrite, signals};

/// The kernel's `struct sigaction`.
#[repr(C)]
struct KernelAction {
    handler: Handler,
    flags: u64,
    restorer: unsafe extern "C" fn(),
    mask: u64,
}

const SA_RESTORER: c_int = 0x0400_0000;
/// On aarch64 the kernel has a restorer of its own.
const RESTORER: c_int = if cfg!(target_arch = "x86_64") { SA_RESTORER } else { 0 };

static EARLY: KernelAction = KernelAction {
    handler: signals::DEFAULT_ENTRY,
    flags: (libc::SA_SIGINFO | libc::SA_NODEFER | RESTORER) as u64,
    restorer: keelblas_rescue_restorer,
    mask: 0,
};
/// The words of the action that `EARLY` displaced.
static INHERITED: [AtomicU64; 4] = [const { AtomicU64::new(0) }; 4];
static ONLY_SIGILL: u64 = masks::bit(libc::SIGILL);

pub fn early_handler() -> usize {
    EARLY.handler as usize
}

extern "C" fn start() {
    let [handler, flags, _, mask] = INHERITED.each_ref().map(|word| word.load(Relaxed));
    let inherited = action(handler as usize, flags as c_int & !SA_RESTORER);
    signals::start(Action { sa_mask: masks::set(mask), ..inherited });
    masks::start();
    ledger::open();
    rewrite::start();
}

unsafe extern "C" {
    fn keelblas_rescue_restorer();
}

macro_rules! resolver {
    ($resolver:literal, $restorer:literal) => {
        std::arch::global_asm!(
            ".pushsection .text.keelblas_rescue_start, \"ax\"",
            ".balign 16",
            ".type keelblas_rescue_start, %gnu_indirect_function",
            "keelblas_rescue_start:",
            $resolver,
            ".globl keelblas_rescue_restorer",
            ".hidden keelblas_rescue_restorer",
            "keelblas_rescue_restorer:",
            $restorer,
            ".section .init_array, \"aw\"",
            ".balign 8",
            ".quad keelblas_rescue_start",
            ".popsection",
            sigaction = const libc::SYS_rt_sigaction,
            sigprocmask = const libc::SYS_rt_sigprocmask,
            sigreturn = const libc::SYS_rt_sigreturn,
            signal = const libc::SIGILL,
            unblock = const libc::SIG_UNBLOCK,
            early = sym EARLY,
            inherited = sym INHERITED,
            only = sym ONLY_SIGILL,
            start = sym start,
        );
    };
}

// Unwinders know a signal's frame by the exact bytes of the restorer.
#[cfg(target_arch = "x86_64")]
resolver!(
    "mov eax, {sigaction}; mov edi, {signal}; lea rsi, [rip + {early}]
     lea rdx, [rip + {inherited}]; mov r10d, 8; syscall
     mov eax, {sigprocmask}; mov edi, {unblock}; lea rsi, [rip + {only}]; xor edx, edx; syscall
     lea rax, [rip + {start}]; ret; nop",
    "mov rax, {sigreturn}; syscall"
);

#[cfg(target_arch = "aarch64")]
resolver!(
    "mov x8, {sigaction}; mov x0, {signal}; adrp x1, {early}; add x1, x1, :lo12:{early}
     adrp x2, {inherited}; add x2, x2, :lo12:{inherited}; mov x3, 8; svc 0
     mov x8, {sigprocmask}; mov x0, {unblock}; adrp x1, {only}; add x1, x1, :lo12:{only}
     mov x2, 0; svc 0
     adrp x0, {start}; add x0, x0, :lo12:{start}; ret",
    "mov x8, {sigreturn}; svc 0"
);
