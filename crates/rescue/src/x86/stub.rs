//! The code that a rewritten site jumps to.

use std::ffi::c_void;
use std::mem::offset_of;

use keelblas_emulate::State;

use crate::stub::Stub;

pub const JUMP: usize = 5;
pub const REACH: usize = 1 << 30;
pub const STACK_ALIGNMENT: usize = 1;

// Offsets within a stub.
const RETURN: usize = 17;
pub const GIVE_UP: usize = 22;
const TARGET: usize = 24;
const SITE: usize = 32;
pub const SIZE: usize = 40;

/// The red zone, and the site's address.
const SKIPPED: usize = 128 + 8;

pub const RETURN_COLUMN: u8 = 16;
/// In DWARF: the site's stack pointer is ours, then 128 and 136 above it, and ours again.
pub const FRAMES: &[u8] = &[0x0c, 7, 0, 0x45, 0x0e, 0x80, 1, 0x46, 0x0e, 0x88, 1, 0x46, 0x0e, 0];

/// `enter` saves no more than 256 bits of a register.
pub fn saves_all() -> bool {
    !is_x86_feature_detected!("avx512f") || super::pretence::is_on()
}

pub fn flush(_: *mut c_void, _: usize) {}

pub fn jump(from: usize, to: usize) -> [u8; JUMP] {
    let [a, b, c, d] = (to.wrapping_sub(from + JUMP) as u32).to_le_bytes();
    [0xe9, a, b, c, d]
}

/// A stub at `start` for the instruction at `site`, which goes on to `next`.
pub fn code(start: usize, site: usize, next: usize) -> [u8; SIZE] {
    let parts: [&[u8]; 7] = [
        &[0x48, 0x8d, 0x64, 0x24, 0x80],           // lea rsp, [rsp - 128]
        &[0xff, 0x35, (SITE - 11) as u8, 0, 0, 0], // push [SITE]
        &[0xff, 0x15, (TARGET - RETURN) as u8, 0, 0, 0], // call [TARGET], which undoes both
        &jump(start + RETURN, next),
        &[0x0f, 0x0b], // ud2
        &(enter as *const () as usize).to_le_bytes(),
        &site.to_le_bytes(),
    ];
    let mut bytes = parts.into_iter().flatten().copied();
    std::array::from_fn(|_| bytes.next().unwrap_or(0))
}

/// Builds a [`State`] on the stack if that has room, emulates, and loads it back. rsi is loaded
/// three times, in the turns of rsp and rbp too. To an unwinder its caller is the site.
#[unsafe(naked)]
unsafe extern "C" fn enter() {
    std::arch::naked_asm!(
        ".cfi_startproc; .cfi_signal_frame; .cfi_def_cfa_offset {skipped} + 8; .cfi_offset 16, -{skipped}",
        "pushfq; .cfi_adjust_cfa_offset 8",
        "push rbp; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbp, 0",
        "mov rbp, rsp; .cfi_def_cfa_register rbp",
        "push rax; mov rax, [rip + keelblas_thread@GOTTPOFF]",
        "cmp rbp, fs:[rax]; jb 2f; cmp fs:[rax + 8], rbp",
        "2: pop rax; jb 3f",
        "sub rsp, {size}; and rsp, -16; cld",
        "fxsave64 [rsp]",
        "cmp byte ptr [rip + {has_upper}], 0; je 5f",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; vextractf128 [rsp + {upper} + 16 * \\n], ymm\\n, 1; .endr",
        "vzeroupper; 5:",
        ".set slot, {general}",
        ".irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15",
        "mov [rsp + slot], \\register; .set slot, slot + 8",
        ".endr",
        "lea rax, [rbp + 24 + {skipped}]; mov [rsp + {general} + 32], rax",
        "mov rax, [rbp]; mov [rsp + {general} + 40], rax",
        "mov rax, [rbp + 8]; mov [rsp + {flags}], rax",
        "mov rdi, [rbp + 16]; sub rdi, {returns}; mov rsi, rsp; call {run}",
        "fxrstor64 [rsp]",
        "cmp byte ptr [rip + {has_upper}], 0; je 6f",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; vinsertf128 ymm\\n, ymm\\n, [rsp + {upper} + 16 * \\n], 1; .endr",
        "6: test al, al",
        "mov rax, [rsp + {general} + 40]; mov [rbp], rax",
        "mov rax, [rsp + {flags}]; mov [rbp + 8], rax",
        ".set slot, {general}",
        ".irp register, rax, rcx, rdx, rbx, rsi, rsi, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15",
        "mov \\register, [rsp + slot]; .set slot, slot + 8",
        ".endr",
        "jnz 4f",
        "3: add qword ptr [rbp + 16], {give_up} - {returns}",
        "4: leave; .cfi_def_cfa rsp, {skipped} + 16; .cfi_restore rbp",
        "popfq; .cfi_adjust_cfa_offset -8",
        "ret {skipped}",
        ".cfi_endproc",
        size = const size_of::<State>(),
        has_upper = sym super::upper::ARE_REAL,
        upper = const offset_of!(State, upper),
        general = const offset_of!(State, general),
        flags = const offset_of!(State, flags),
        skipped = const SKIPPED,
        returns = const RETURN,
        give_up = const GIVE_UP,
        run = sym Stub::run,
    )
}
