//! aarch64: the registers, and their place in a signal's context.
//!
//! Instructions are told apart by bit patterns, written as the Arm manual's encoding tables draw
//! them. The tests hold these against an independent decoder.

mod access;
mod atomic;
mod half;
mod integer;
mod scalar;
pub mod stub;
mod vector;
mod word;

use std::mem::offset_of;

use libc::{mcontext_t, ucontext_t};

use crate::counts::Feature;
use crate::guard::Fault;
use crate::trap::{Code, Stop};
use word::Word;

pub const LONGEST: usize = 4;

/// The kernel's `fpsimd_context`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Simd {
    /// A magic number, and the size.
    pub header: [u32; 2],
    pub fpsr: u32,
    pub fpcr: u32,
    pub v: [u128; 32],
}

#[derive(Clone, Debug, Default, PartialEq)]
#[repr(C)]
pub struct State {
    /// The last is the stack pointer.
    pub general: [u64; 32],
    pub pc: u64,
    pub flags: u64,
    pub simd: Simd,
}

/// Where the first record after the general registers lies, which is always that one.
const SIMD: usize = (offset_of!(mcontext_t, pstate) + 8).next_multiple_of(16);

impl State {
    pub fn load(context: &ucontext_t) -> Option<Self> {
        const MAGIC: u32 = 0x4650_8001;
        let machine = &context.uc_mcontext;
        // SAFETY: the record lies within the context's 4096 reserved bytes.
        let simd = unsafe { (&raw const *machine).byte_add(SIMD).cast::<Simd>().read() };
        let general = std::array::from_fn(|i| machine.regs.get(i).copied().unwrap_or(machine.sp));
        (simd.header[0] == MAGIC).then_some(Self {
            general,
            pc: machine.pc,
            flags: machine.pstate,
            simd,
        })
    }

    pub fn store(&self, context: &mut ucontext_t) {
        let machine = &mut context.uc_mcontext;
        machine.regs.copy_from_slice(&self.general[..31]);
        (machine.sp, machine.pc, machine.pstate) = (self.sp(), self.pc, self.flags);
        // SAFETY: as in `load`.
        unsafe { (&raw mut *machine).byte_add(SIMD).cast::<Simd>().write(self.simd) };
    }

    pub fn sp(&self) -> u64 {
        self.general[31]
    }

    /// Register 31 is zero here.
    fn x(&self, number: usize) -> u64 {
        if number == 31 { 0 } else { self.general[number] }
    }

    fn set_x(&mut self, number: usize, value: u64) {
        if number != 31 {
            self.general[number] = value;
        }
    }
}

pub fn fetch(pc: u64) -> Option<Code> {
    Some(Code { bytes: (access::load(pc, 2).ok()? as u32).to_le_bytes(), len: 4 })
}

pub fn emulate(state: &mut State, code: &[u8]) -> Result<Feature, Stop> {
    let word = Word(u32::from_le_bytes(*code.first_chunk().ok_or(Stop::Unknown)?));
    let feature = match atomic::execute(state, word)? {
        Some(feature) => feature,
        None => integer::execute(state, word)
            .or_else(|| execute_half(state, word))
            .ok_or(Stop::Unknown)?,
    };
    state.pc += 4;
    Ok(feature)
}

fn execute_half(state: &mut State, word: Word) -> Option<Feature> {
    let mut unit = half::Unit::new(state.simd.fpcr);
    scalar::execute(state, &mut unit, word).or_else(|| vector::execute(state, &mut unit, word))?;
    state.simd.fpsr |= unit.raised;
    Some(Feature::Half)
}

pub fn pc(context: &ucontext_t) -> u64 {
    context.uc_mcontext.pc
}

pub fn set_pc(context: &mut ucontext_t, pc: u64) {
    context.uc_mcontext.pc = pc;
}

pub fn third_argument(context: &ucontext_t) -> u64 {
    context.uc_mcontext.regs[2]
}

/// The address as the context has it.
pub type FaultDetails = u64;

pub fn fault_details(context: &ucontext_t) -> FaultDetails {
    context.uc_mcontext.fault_address
}

pub fn set_fault_details(context: &mut ucontext_t, fault: &Fault) {
    context.uc_mcontext.fault_address = fault.details;
}
