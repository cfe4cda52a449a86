//! x86-64: the registers, and what an operation needs of its host.

mod bits;
mod decode;
mod errata;
mod float;
mod general;
mod integer;
mod machine;
mod masked;
mod outline;
mod soft;
mod sse2;
mod strings;
mod survey;
mod table;
pub mod translate;

use crate::Stop;
pub use decode::{Operation, decode, flow, is_cut_short};
pub use outline::{Outline, outline};
pub use sse2::Sse2;
pub use survey::{Flags, Kind, Survey, survey};

pub const LONGEST: usize = 15;

pub const CARRY: u64 = 1;
pub const PARITY: u64 = 1 << 2;
pub const ADJUST: u64 = 1 << 4;
pub const ZERO: u64 = 1 << 6;
pub const SIGN: u64 = 1 << 7;
pub const OVERFLOW: u64 = 1 << 11;
pub const STATUS: u64 = CARRY | PARITY | ADJUST | ZERO | SIGN | OVERFLOW;

/// The part of what `fxsave` writes that holds registers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct Fxsave {
    pub control: u16,
    pub status: u16,
    pub tags: u16,
    pub last_instruction: [u16; 9],
    pub mxcsr: u32,
    pub mxcsr_mask: u32,
    /// From the top of the x87 stack.
    pub st: [u128; 8],
    pub xmm: [u128; 16],
}

#[derive(Clone, Debug, Default, PartialEq)]
#[repr(C)]
pub struct State {
    pub fx: Fxsave,
    /// The upper halves of the 256-bit registers, which only VEX forms touch. They also fill out
    /// the 512 bytes that `fxsave` asks for, of which it writes no more than `fx`.
    pub upper: [u128; 16],
    /// In the order of their encoding.
    pub general: [u64; 16],
    pub flags: u64,
    pub pc: u64,
}

impl State {
    fn vector(&self, number: u8) -> [u128; 2] {
        [&self.fx.xmm, &self.upper].map(|halves| halves[usize::from(number)])
    }

    /// Sets the six status flags: those listed as given, and the others to zero.
    fn set_status(&mut self, flags: &[(u64, bool)]) {
        let raised = flags.iter().filter(|(_, is_set)| *is_set);
        self.flags = raised.fold(self.flags & !STATUS, |all, (flag, _)| all | flag);
    }
}

#[derive(Clone, Copy)]
pub enum Segment {
    Fs,
    Gs,
}

/// Memory, and the arithmetic that every x86-64 processor has.
pub trait Host {
    /// Of up to 16 bytes, to which size alone `aligned` applies.
    fn load(&mut self, address: u64, bytes: u32, aligned: bool) -> Result<u128, Stop>;
    /// Of up to 16 bytes.
    fn store(&mut self, address: u64, bytes: u32, value: u128) -> Result<(), Stop>;
    /// Faults as a store of one byte would, but changes nothing.
    fn check_writable(&mut self, address: u64) -> Result<(), Stop>;
    fn base(&mut self, segment: Segment) -> Result<u64, Stop>;
    /// With the rounding, flags and traps of `mxcsr`.
    fn compute(&mut self, what: Sse2, operands: [u128; 2], mxcsr: &mut u32) -> Result<u128, Stop>;
    /// `fistp`: the registers afterwards, and the integer.
    fn pop_integer(&mut self, fx: &Fxsave, bytes: u32) -> Result<(Fxsave, u128), Stop>;
}
