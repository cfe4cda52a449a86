//! x86-64: the place of the registers in a signal's context.

mod census;
pub mod features;
mod host;
mod loader;
mod pretence;
mod sections;
pub mod silent;
mod sites;
pub mod strays;
pub mod stub;
mod symbols;
mod telling;
pub mod translation;
pub mod upper;

use keelblas_emulate::{Fxsave, LONGEST, State, is_cut_short};
use keelblas_os::memory::PAGE;
use libc::{REG_CR2, REG_EFL, REG_ERR, REG_RIP, REG_TRAPNO, ucontext_t};

use crate::guard::{self, Fault};
use crate::trap::Code;
pub use features::lacks_vex as has_own_registers;
pub use host::load_1;
pub use pretence::start;
pub use strays::check as check_for_strays;
pub use telling::answer;
pub use upper::around_handler;

/// Calls a function with this one's first arguments, and jumps to what it returns with all of them.
macro_rules! call_then_jump {
    () => {
        ".cfi_startproc
        .irp register, rdi, rsi, rdx, rcx, r8, r9, rax; push \\register; .cfi_adjust_cfa_offset 8; .endr
        call {}; mov r11, rax
        .irp register, rax, r9, r8, rcx, rdx, rsi, rdi; pop \\register; .cfi_adjust_cfa_offset -8; .endr
        jmp r11
        .cfi_endproc"
    };
}
pub(crate) use call_then_jump;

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

pub fn load(context: &ucontext_t) -> Option<State> {
    Some(State {
        // SAFETY: the kernel's frame holds the 512 bytes of an `fxsave` there.
        fx: unsafe { fxsave(context)?.read_unaligned() },
        upper: upper::load(context),
        general: GENERAL.map(|index| register(context, index)),
        flags: register(context, REG_EFL),
        pc: register(context, REG_RIP),
    })
}

pub fn store(state: &State, context: &mut ucontext_t) {
    // SAFETY: as in `load`.
    fxsave(context).inspect(|area| unsafe { area.write_unaligned(state.fx) });
    upper::store(&state.upper, context);
    let values = GENERAL.into_iter().zip(state.general);
    for (index, value) in values.chain([(REG_EFL, state.flags), (REG_RIP, state.pc)]) {
        set_register(context, index, value);
    }
}

pub fn early() {
    features::ask_processor();
    upper::note_processor();
    silent::try_processor();
    loader::watch();
}

/// Runs `work` on the state that a stub has saved, with any registers that the processor lacks.
pub fn with_own_registers<R>(state: &mut State, work: impl FnOnce(&mut State) -> R) -> R {
    if !upper::are_ours() {
        return work(state);
    }
    state.upper = upper::ours();
    let outcome = work(state);
    upper::set_ours(state.upper);
    outcome
}

pub fn sp(state: &State) -> u64 {
    state.general[4]
}

/// Reads into the next page, which may be unmapped, only if the instruction continues there.
pub fn fetch(pc: usize) -> Option<Code> {
    let mut code = Code { bytes: [0; LONGEST], len: 0 };
    for address in pc..pc + LONGEST {
        if code.len > 0 && address.is_multiple_of(PAGE) {
            let whole = silent::original_start(pretence::unmarked(code));
            if !is_cut_short(whole.as_slice()) {
                break;
            }
        }
        // SAFETY: it loads.
        code.bytes[code.len] = unsafe { guard::read(load_1, address) }? as u8;
        code.len += 1;
    }
    Some(pretence::unmarked(code))
}

/// A call through the global offset table names its slot itself.
pub fn slot_of_call(_: &[u8], _: usize) -> Option<usize> {
    None
}

pub fn third_argument(context: &ucontext_t) -> u64 {
    register(context, libc::REG_RDX)
}

/// The kernel's account of a fault, which tells a handler a read from a write, and MXCSR.
pub type FaultDetails = ([u64; 3], u32);
const DETAILS: [libc::c_int; 3] = [REG_TRAPNO, REG_ERR, REG_CR2];

pub fn fault_details(context: &ucontext_t) -> FaultDetails {
    let mxcsr = load(context).map_or(0, |state| state.fx.mxcsr);
    (DETAILS.map(|index| register(context, index)), mxcsr)
}

pub fn set_fault_details(context: &mut ucontext_t, fault: &Fault) {
    const SIMD_EXCEPTION: u64 = 19;
    let (words, mxcsr) = fault.details;
    DETAILS.into_iter().zip(words).for_each(|(index, word)| set_register(context, index, word));
    if let (SIMD_EXCEPTION, Some(mut state)) = (words[0], load(context)) {
        state.fx.mxcsr = mxcsr;
        store(&state, context);
    }
}
