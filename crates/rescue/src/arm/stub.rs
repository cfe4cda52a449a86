//! The code that a rewritten site jumps to.

use std::ffi::c_void;
use std::mem::offset_of;

use super::{Simd, State};

pub const JUMP: usize = 4;
pub const REACH: u64 = 1 << 27;
pub const STACK_ALIGNMENT: u64 = 16;

// Offsets within a stub.
const RETURN: u64 = 12;
const FAILED: u64 = 20;
pub const GIVE_UP: u64 = 24;
pub const SIZE: usize = 40;

/// `enter` does not save SVE's registers.
pub fn saves_all() -> bool {
    const SVE: u64 = 1 << 22;
    // SAFETY: it only reads the auxiliary vector.
    unsafe { libc::getauxval(libc::AT_HWCAP) & SVE == 0 }
}

pub fn flush(start: *mut c_void, size: usize) {
    unsafe extern "C" {
        fn __clear_cache(start: *mut c_void, end: *mut c_void);
    }
    // SAFETY: it only cleans caches, for a page that is mapped.
    unsafe { __clear_cache(start, start.wrapping_byte_add(size)) };
}

fn branch(from: u64, to: u64) -> u32 {
    0x1400_0000 | (to.wrapping_sub(from) >> 2) as u32 & 0x03ff_ffff
}

pub fn jump(from: u64, to: u64) -> [u8; JUMP] {
    branch(from, to).to_le_bytes()
}

/// A stub at `start`, which goes on to `next`.
pub fn code(start: u64, next: u64) -> [u8; SIZE] {
    const POP: u32 = 0xa8c1_7bf0; // ldp x16, x30, [sp], 16
    let target = enter as *const () as u64;
    let words = [
        0xa9bf_7bf0, // stp x16, x30, [sp, -16]!
        0x5800_00f0, // ldr x16, the target
        0xd63f_0200, // blr x16
        POP,
        branch(start + RETURN + 4, next),
        POP,
        0, // udf
        0,
        target as u32,
        (target >> 32) as u32,
    ];
    std::array::from_fn(|i| words[i / 4].to_le_bytes()[i % 4])
}

/// Builds a [`State`] on the stack, emulates, and loads it back. The stub has pushed x16 and x30.
#[unsafe(naked)]
unsafe extern "C" fn enter() {
    std::arch::naked_asm!(
        "sub sp, sp, {size}",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,17,18,19,20,21,22,23,24,25,26,27,28,29",
        "str x\\n, [sp, 8 * \\n]",
        ".endr",
        "add x19, sp, {size}; mov x20, x30",
        "ldp x0, x1, [x19]; add x2, x19, 16; str x0, [sp, 8 * 16]; stp x1, x2, [sp, 8 * 30]",
        "mrs x0, nzcv; str x0, [sp, {flags}]",
        "mrs x0, fpsr; str w0, [sp, {fpsr}]; mrs x0, fpcr; str w0, [sp, {fpcr}]",
        "add x0, sp, {v}",
        "st1 {{v0.2d-v3.2d}}, [x0], 64; st1 {{v4.2d-v7.2d}}, [x0], 64",
        "st1 {{v8.2d-v11.2d}}, [x0], 64; st1 {{v12.2d-v15.2d}}, [x0], 64",
        "st1 {{v16.2d-v19.2d}}, [x0], 64; st1 {{v20.2d-v23.2d}}, [x0], 64",
        "st1 {{v24.2d-v27.2d}}, [x0], 64; st1 {{v28.2d-v31.2d}}, [x0]",
        "mov x0, sp; sub x1, x20, {returns}; bl {emulate}",
        "add x30, x20, {failed} - {returns}; tst w0, 1; csel x30, x20, x30, ne",
        "add x0, sp, {v}",
        "ld1 {{v0.2d-v3.2d}}, [x0], 64; ld1 {{v4.2d-v7.2d}}, [x0], 64",
        "ld1 {{v8.2d-v11.2d}}, [x0], 64; ld1 {{v12.2d-v15.2d}}, [x0], 64",
        "ld1 {{v16.2d-v19.2d}}, [x0], 64; ld1 {{v20.2d-v23.2d}}, [x0], 64",
        "ld1 {{v24.2d-v27.2d}}, [x0], 64; ld1 {{v28.2d-v31.2d}}, [x0]",
        "ldr w0, [sp, {fpsr}]; msr fpsr, x0; ldr x0, [sp, {flags}]; msr nzcv, x0",
        "ldr x0, [sp, 8 * 16]; ldr x1, [sp, 8 * 30]; stp x0, x1, [x19]",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,17,18,19,20,21,22,23,24,25,26,27,28,29",
        "ldr x\\n, [sp, 8 * \\n]",
        ".endr",
        "add sp, sp, {size}; ret",
        size = const size_of::<State>(),
        flags = const offset_of!(State, flags),
        fpsr = const offset_of!(State, simd) + offset_of!(Simd, fpsr),
        fpcr = const offset_of!(State, simd) + offset_of!(Simd, fpcr),
        v = const offset_of!(State, simd) + offset_of!(Simd, v),
        returns = const RETURN,
        failed = const FAILED,
        emulate = sym crate::rewrite::from_stub,
    )
}
