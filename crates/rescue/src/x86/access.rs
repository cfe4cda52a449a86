//! What may fault: memory, and arithmetic under the host's MXCSR or x87 control word.

use super::Fxsave;
use crate::guard::{self, Fault, Routine, routines};

/// `data` holds the two operands and MXCSR, then room for ours.
macro_rules! sse2 {
    ($instruction:literal) => {
        concat!(
            "movaps xmm0, [rsi]; stmxcsr [rsi + 48]; ldmxcsr [rsi + 32];",
            $instruction,
            " xmm0, [rsi + 16]; stmxcsr [rsi + 32]; ldmxcsr [rsi + 48]; movaps [rsi], xmm0"
        )
    };
}

/// `data` is an `fxsave` area, and the address is ours.
macro_rules! x87 {
    ($size:literal) => {
        concat!(
            "stmxcsr [rdi + 8]; fxrstor64 [rsi]; fistp ",
            $size,
            " ptr [rdi]; fxsave64 [rsi]; fninit; ldmxcsr [rdi + 8]"
        )
    };
}

routines!(
    "mov eax, 1; ret",
    "fninit; push 0x1f80; ldmxcsr [rsp]; pop rax; xor eax, eax; ret",
    load_1: "mov al, [rdi]; mov [rsi], al",
    load_2: "mov ax, [rdi]; mov [rsi], ax",
    load_4: "mov eax, [rdi]; mov [rsi], eax",
    load_8: "mov rax, [rdi]; mov [rsi], rax",
    load_16: "movups xmm0, [rdi]; movaps [rsi], xmm0",
    load_aligned: "movaps xmm0, [rdi]; movaps [rsi], xmm0",
    store_1: "mov al, [rsi]; mov [rdi], al",
    store_2: "mov ax, [rsi]; mov [rdi], ax",
    store_4: "mov eax, [rsi]; mov [rdi], eax",
    store_8: "mov rax, [rsi]; mov [rdi], rax",
    add_ps: sse2!("addps"),
    add_pd: sse2!("addpd"),
    subtract_ps: sse2!("subps"),
    subtract_pd: sse2!("subpd"),
    multiply_ps: sse2!("mulps"),
    multiply_pd: sse2!("mulpd"),
    pop_2: x87!("word"),
    pop_4: x87!("dword"),
    pop_8: x87!("qword"),
);

/// `aligned` applies to 16 bytes alone.
pub fn load(address: u64, bytes: u32, aligned: bool) -> Result<u128, Fault> {
    let routine: Routine = match bytes {
        1 => load_1,
        2 => load_2,
        4 => load_4,
        8 => load_8,
        _ if aligned => load_aligned,
        _ => load_16,
    };
    let mut data = [0];
    // SAFETY: these fill one element, and the host's instruction reads that address.
    unsafe { guard::run(routine, address, &mut data) }.map(|()| data[0])
}

pub fn store(address: u64, bytes: u32, value: u128) -> Result<(), Fault> {
    let routine: Routine = match bytes {
        1 => store_1,
        2 => store_2,
        4 => store_4,
        _ => store_8,
    };
    // SAFETY: these read one element, and the host's instruction writes that address.
    unsafe { guard::run(routine, address, &mut [value]) }
}

#[derive(Clone, Copy)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
}

impl Arithmetic {
    /// On every lane, with the rounding, flags and traps of `mxcsr`.
    pub fn apply(self, bits: u32, a: u128, b: u128, mxcsr: &mut u32) -> Result<u128, Fault> {
        let routines: [Routine; 2] = match self {
            Self::Add => [add_ps, add_pd],
            Self::Subtract => [subtract_ps, subtract_pd],
            Self::Multiply => [multiply_ps, multiply_pd],
        };
        let mut data = [a, b, u128::from(*mxcsr), 0];
        // SAFETY: these use four elements, and no address.
        unsafe { guard::run(routines[bits as usize / 64], 0, &mut data) }?;
        *mxcsr = data[2] as u32;
        Ok(data[0])
    }
}

/// `fistp` with truncation: the registers afterwards, and the integer unless an unmasked exception
/// keeps it from being stored.
pub fn pop_truncated(fx: &Fxsave, bytes: u32) -> Result<(Fxsave, Option<u128>), Fault> {
    const TRUNCATE: u16 = 3 << 10;
    const INVALID: u16 = 1;
    let routine: Routine = match bytes {
        2 => pop_2,
        4 => pop_4,
        _ => pop_8,
    };
    let (mut area, mut integer) = ([0u128; 32], [0u64; 2]);
    // SAFETY: the area has the size and alignment for `fxsave`, and starts with an `Fxsave`. The
    // routine uses two words at the address.
    let after = unsafe {
        area.as_mut_ptr().cast::<Fxsave>().write(Fxsave { control: fx.control | TRUNCATE, ..*fx });
        guard::run(routine, integer.as_mut_ptr() as u64, &mut area)?;
        area.as_ptr().cast::<Fxsave>().read()
    };
    let is_stored = after.status & !fx.control & INVALID == 0;
    let after = Fxsave { status: after.status, tags: after.tags, st: after.st, ..*fx };
    Ok((after, is_stored.then_some(integer[0].into())))
}
