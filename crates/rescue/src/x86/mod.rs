//! x86-64: the registers, and their place in a signal's context.

mod access;
mod execute;
mod float;
mod integer;
mod operands;
mod strings;
pub mod stub;

use libc::{REG_CR2, REG_EFL, REG_ERR, REG_RIP, REG_TRAPNO, ucontext_t};

use crate::guard::Fault;
pub use execute::{emulate, fetch};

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
    /// The rest of the 512 bytes that `fxsave` asks for.
    reserved: [u128; 6],
    /// In the order of their encoding.
    pub general: [u64; 16],
    pub flags: u64,
    pub pc: u64,
}

const GENERAL: [libc::c_int; 16] = {
    use libc::*;
    [
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8, REG_R9,
        REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    ]
};

fn register(context: &ucontext_t, index: libc::c_int) -> u64 {
    context.uc_mcontext.gregs[index as usize] as u64
}

fn set_register(context: &mut ucontext_t, index: libc::c_int, value: u64) {
    context.uc_mcontext.gregs[index as usize] = value as i64;
}

/// qemu does not align it.
fn fxsave(context: &ucontext_t) -> Option<std::ptr::NonNull<Fxsave>> {
    std::ptr::NonNull::new(context.uc_mcontext.fpregs.cast())
}

impl State {
    pub fn load(context: &ucontext_t) -> Option<Self> {
        Some(Self {
            // SAFETY: the kernel's frame holds the 512 bytes of an `fxsave` there.
            fx: unsafe { fxsave(context)?.read_unaligned() },
            reserved: [0; 6],
            general: GENERAL.map(|index| register(context, index)),
            flags: register(context, REG_EFL),
            pc: pc(context),
        })
    }

    pub fn store(&self, context: &mut ucontext_t) {
        // SAFETY: as in `load`.
        fxsave(context).inspect(|area| unsafe { area.write_unaligned(self.fx) });
        let values = GENERAL.into_iter().zip(self.general);
        for (index, value) in values.chain([(REG_EFL, self.flags), (REG_RIP, self.pc)]) {
            set_register(context, index, value);
        }
    }

    pub fn sp(&self) -> u64 {
        self.general[4]
    }

    /// Sets the six status flags: those listed as given, and the others to zero.
    fn set_status(&mut self, flags: &[(u64, bool)]) {
        let raised = flags.iter().filter(|(_, is_set)| *is_set);
        self.flags = raised.fold(self.flags & !STATUS, |all, (flag, _)| all | flag);
    }
}

pub fn pc(context: &ucontext_t) -> u64 {
    register(context, REG_RIP)
}

pub fn set_pc(context: &mut ucontext_t, pc: u64) {
    set_register(context, REG_RIP, pc);
}

pub fn third_argument(context: &ucontext_t) -> u64 {
    register(context, libc::REG_RDX)
}

/// The kernel's account of a fault, which tells a handler a read from a write, and MXCSR.
pub type FaultDetails = ([u64; 3], u32);
const DETAILS: [libc::c_int; 3] = [REG_TRAPNO, REG_ERR, REG_CR2];

pub fn fault_details(context: &ucontext_t) -> FaultDetails {
    let mxcsr = State::load(context).map_or(0, |state| state.fx.mxcsr);
    (DETAILS.map(|index| register(context, index)), mxcsr)
}

pub fn set_fault_details(context: &mut ucontext_t, fault: &Fault) {
    const SIMD_EXCEPTION: u64 = 19;
    let (words, mxcsr) = fault.details;
    DETAILS.into_iter().zip(words).for_each(|(index, word)| set_register(context, index, word));
    if let (SIMD_EXCEPTION, Some(mut state)) = (words[0], State::load(context)) {
        state.fx.mxcsr = mxcsr;
        state.store(context);
    }
}
