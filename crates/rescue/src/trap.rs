//! One instruction that trapped, from the signal's context to the next instruction.

use libc::ucontext_t;

use crate::arch::{self, State};
use crate::guard::Fault;
use crate::{ledger, rewrite};

/// The bytes at the start of an instruction: at least all of it.
#[derive(Clone, Copy)]
pub struct Code {
    pub bytes: [u8; arch::LONGEST],
    pub len: usize,
}

impl Code {
    pub fn as_slice(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

/// Why an instruction was not emulated. It has then changed no register and no memory.
#[derive(Debug)]
pub enum Stop {
    Unknown,
    Fault(Fault),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

pub fn emulate(context: &mut ucontext_t) -> Result<(), Stop> {
    // A stub traps on purpose when its instruction faults, so that the host sees the fault in place.
    let pc = rewrite::site_of_stub(arch::pc(context)).unwrap_or(arch::pc(context));
    arch::set_pc(context, pc);
    let code = rewrite::original(pc, arch::fetch(pc).ok_or(Stop::Unknown)?);
    let mut state = State::load(context).ok_or(Stop::Unknown)?;
    let stack = state.sp();
    let feature = arch::emulate(&mut state, code.as_slice())?;
    state.store(context);
    let exact = Code { len: (state.pc - pc) as usize, ..code };
    without_side_effects(|| {
        let library = ledger::count_trap(pc, feature);
        rewrite::count_trap(pc, exact, stack, library);
    });
    Ok(())
}

/// Hides our system calls from a host that is about to read `errno`, or that has been cancelled.
fn without_side_effects(work: impl FnOnce()) {
    unsafe extern "C" {
        fn pthread_setcancelstate(state: libc::c_int, old: *mut libc::c_int) -> libc::c_int;
    }
    const DISABLE: libc::c_int = 1;
    let mut state = 0;
    // SAFETY: both are this thread's own, and glibc sets the state without a lock.
    unsafe {
        let errno = *libc::__errno_location();
        pthread_setcancelstate(DISABLE, &mut state);
        work();
        pthread_setcancelstate(state, &mut state);
        *libc::__errno_location() = errno;
    }
}
