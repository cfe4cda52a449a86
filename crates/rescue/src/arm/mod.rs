//! aarch64: the place of the registers in a signal's context.

mod host;
pub mod silent;
pub mod stub;

use std::mem::offset_of;

use keelblas_emulate::{Simd, State};
use keelblas_os::linkage;
use libc::{mcontext_t, ucontext_t};

use crate::guard::{self, Fault};
use crate::trap::Code;
pub use host::load_1;

/// Calls a function with this one's first arguments, and jumps to what it returns with all of them.
macro_rules! call_then_jump {
    () => {
        ".cfi_startproc
        stp x29, x30, [sp, -80]!; .cfi_def_cfa_offset 80; .cfi_offset x30, -72
        stp x0, x1, [sp, 16]; stp x2, x3, [sp, 32]; stp x4, x5, [sp, 48]; stp x6, x7, [sp, 64]
        bl {}; mov x16, x0
        ldp x0, x1, [sp, 16]; ldp x2, x3, [sp, 32]; ldp x4, x5, [sp, 48]; ldp x6, x7, [sp, 64]
        ldp x29, x30, [sp], 80; .cfi_def_cfa_offset 0; .cfi_restore x30
        br x16
        .cfi_endproc"
    };
}
pub(crate) use call_then_jump;

/// Where the first record after the general registers lies, which is always that one.
const SIMD: usize = (offset_of!(mcontext_t, pstate) + 8).next_multiple_of(16);

pub fn load(context: &ucontext_t) -> Option<State> {
    const MAGIC: u32 = 0x4650_8001;
    let machine = &context.uc_mcontext;
    // SAFETY: the record lies within the context's 4096 reserved bytes.
    let simd = unsafe { (&raw const *machine).byte_add(SIMD).cast::<Simd>().read() };
    let general = std::array::from_fn(|i| machine.regs.get(i).copied().unwrap_or(machine.sp));
    (simd.header[0] == MAGIC).then_some(State {
        general,
        pc: machine.pc,
        flags: machine.pstate,
        simd,
    })
}

pub fn store(state: &State, context: &mut ucontext_t) {
    let machine = &mut context.uc_mcontext;
    machine.regs.copy_from_slice(&state.general[..31]);
    (machine.sp, machine.pc, machine.pstate) = (sp(state), state.pc, state.flags);
    // SAFETY: as in `load`.
    unsafe { (&raw mut *machine).byte_add(SIMD).cast::<Simd>().write(state.simd) };
}

pub fn early() {}

pub fn start() {}

/// All registers are the processor's own, so no handler can harm them.
pub fn check_for_strays(_: &ucontext_t) {}

/// No library is told of a feature, since none is asked for by an instruction.
pub fn answer(_: &mut ucontext_t) -> bool {
    false
}

/// Nothing is translated.
pub mod translation {
    use keelblas_emulate::Operation;

    use crate::stub::Stub;
    use crate::trap::{Code, Trap};

    pub fn applies(_: &Trap) -> bool {
        false
    }

    pub unsafe fn translate(_: &Trap, _: impl Fn(usize, Code)) -> Option<()> {
        None
    }

    pub fn leave(_: &mut libc::ucontext_t) -> Option<Operation> {
        None
    }

    pub fn displaced(_: usize) -> Option<Code> {
        None
    }

    pub fn threshold() -> i64 {
        i64::MAX
    }

    pub fn is_in_jump(_: usize) -> bool {
        false
    }

    pub fn stub_around(_: usize) -> Option<&'static Stub> {
        None
    }
}

/// Every emulated instruction uses only registers that the processor has.
pub fn has_own_registers() -> bool {
    false
}

pub fn with_own_registers<R>(state: &mut State, work: impl FnOnce(&mut State) -> R) -> R {
    work(state)
}

pub fn around_handler(handler: &mut dyn FnMut()) {
    handler();
}

pub fn sp(state: &State) -> u64 {
    state.general[31]
}

pub fn fetch(pc: usize) -> Option<Code> {
    // SAFETY: it loads.
    Some(Code { bytes: (unsafe { guard::read(host::load_4, pc) }? as u32).to_le_bytes(), len: 4 })
}

/// The slot of the global offset table from which the call that ends `code` took its register.
pub fn slot_of_call(code: &[u8], start: usize) -> Option<usize> {
    let mut words =
        code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).enumerate().rev();
    let register = words.next()?.1 >> 5 & 31;
    let (_, ldr) = words.find(|(_, word)| word & 0xffc0_001f == 0xf940_0000 | register)?;
    words.find_map(|(index, adrp)| linkage::loaded_by(start + 4 * index, adrp, ldr))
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
