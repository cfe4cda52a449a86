//! The code that a rewritten site jumps to.

use std::ffi::c_void;
use std::mem::offset_of;

use super::State;

pub const JUMP: usize = 5;
pub const REACH: u64 = 1 << 30;
pub const STACK_ALIGNMENT: u64 = 1;

// Offsets within a stub.
const RETURN: usize = 11;
pub const GIVE_UP: u64 = 16;
const TARGET: usize = 24;
pub const SIZE: usize = 32;

const RED_ZONE: usize = 128;

/// `enter` saves no upper halves, which libc's `memcpy` clears on a processor that has them.
pub fn saves_all() -> bool {
    !is_x86_feature_detected!("avx")
}

pub fn flush(_: *mut c_void, _: usize) {}

pub fn jump(from: u64, to: u64) -> [u8; JUMP] {
    let [a, b, c, d] = (to.wrapping_sub(from + JUMP as u64) as u32).to_le_bytes();
    [0xe9, a, b, c, d]
}

/// A stub at `start`, which goes on to `next`.
pub fn code(start: u64, next: u64) -> [u8; SIZE] {
    let mut code = [0xcc; SIZE];
    // lea rsp, [rsp - 128]; call [TARGET]. `enter` steps back over the red zone as it returns.
    code[..RETURN].copy_from_slice(&[
        0x48,
        0x8d,
        0x64,
        0x24,
        0x80,
        0xff,
        0x15,
        (TARGET - RETURN) as u8,
        0,
        0,
        0,
    ]);
    code[RETURN..][..JUMP].copy_from_slice(&jump(start + RETURN as u64, next));
    // ud2
    code[GIVE_UP as usize..][..2].copy_from_slice(&[0x0f, 0x0b]);
    code[TARGET..].copy_from_slice(&(enter as *const () as u64).to_le_bytes());
    code
}

/// Builds a [`State`] on the stack, emulates, and loads it back. rsi is loaded three times, in the
/// turns of rsp and rbp too. An instruction that changes rsp is left to trap, and run again.
#[unsafe(naked)]
unsafe extern "C" fn enter() {
    std::arch::naked_asm!(
        "pushfq; push rbp; mov rbp, rsp; sub rsp, {size}; and rsp, -16; cld",
        "fxsave64 [rsp]",
        ".set slot, {general}",
        ".irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15",
        "mov [rsp + slot], \\register; .set slot, slot + 8",
        ".endr",
        "lea rbx, [rbp + 24 + {red_zone}]; mov [rsp + {general} + 32], rbx",
        "mov rax, [rbp]; mov [rsp + {general} + 40], rax",
        "mov rax, [rbp + 8]; mov [rsp + {flags}], rax",
        "mov rdi, rsp; mov rsi, [rbp + 16]; sub rsi, {returns}; call {emulate}",
        "cmp rbx, [rsp + {general} + 32]; jne 2f",
        "test al, al; jnz 3f",
        "2: add qword ptr [rbp + 16], {give_up} - {returns}",
        "3: mov rax, [rsp + {general} + 40]; mov [rbp], rax",
        "mov rax, [rsp + {flags}]; mov [rbp + 8], rax",
        "fxrstor64 [rsp]",
        ".set slot, {general}",
        ".irp register, rax, rcx, rdx, rbx, rsi, rsi, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15",
        "mov \\register, [rsp + slot]; .set slot, slot + 8",
        ".endr",
        "leave; popfq; ret {red_zone}",
        size = const size_of::<State>(),
        general = const offset_of!(State, general),
        flags = const offset_of!(State, flags),
        red_zone = const RED_ZONE,
        returns = const RETURN,
        give_up = const GIVE_UP,
        emulate = sym crate::rewrite::from_stub,
    )
}
