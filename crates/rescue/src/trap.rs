//! One instruction that trapped, from the signal's context to the next instruction.

use keelblas_emulate::{Flow, LONGEST, Operation, Stop, Target, decode, flow};
use keelblas_runtime::kernel;
use libc::ucontext_t;

use crate::arch::silent::Audit;
use crate::guard::{Fault, Guarded};
use crate::region::Region;
use crate::stub::Stub;
use crate::{arch, ledger, rewrite, thread};

/// The bytes at the start of an instruction: at least all of it.
#[derive(Clone, Copy, PartialEq)]
pub struct Code {
    pub bytes: [u8; LONGEST],
    pub len: usize,
}

impl Code {
    pub fn as_slice(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

/// Why an instruction was not emulated. It has then changed no register and no memory.
pub enum Refusal {
    Illegal,
    Fault(Fault),
    /// It has meanwhile become a jump, which will run.
    Rewritten,
}

pub struct Trap {
    pub pc: usize,
    pub operation: Operation,
    /// Only if it is needed, for counting or for an audit.
    pub region: Option<&'static Region>,
    /// What is at the site, unless it has been rewritten.
    pub code: Option<Code>,
    /// Whether it traps only because we made it.
    pub is_planted: bool,
}

impl Trap {
    #[inline(never)]
    pub fn at(context: &mut ucontext_t) -> Result<Self, Refusal> {
        let [pc, _] = kernel::position(context);
        // A stub traps on purpose if it has no room or its instruction faults. The host sees the
        // site.
        if let Some(&Stub { pc, operation, region, .. }) = Stub::giving_up_at(pc) {
            kernel::set_pc(context, pc);
            return Ok(Self { pc, operation, region, code: None, is_planted: true });
        }
        let code = fetch(pc).ok_or(Refusal::Illegal)?;
        let code = arch::translation::displaced(pc).unwrap_or(code);
        let planted = arch::silent::original(code.as_slice()).and_then(|it| decode(it.as_slice()));
        let emulated = || decode(code.as_slice()).filter(|it| it.feature.is_emulated());
        let Some(operation) = planted.or_else(emulated) else {
            return Err(match flow(code.as_slice(), pc as u64) {
                Some((_, Flow::Jump(Target::Address(to))))
                    if Stub::around(to as usize).is_some() =>
                {
                    Refusal::Rewritten
                }
                _ => Refusal::Illegal,
            });
        };
        let code = Some(Code { len: operation.length, ..code });
        let region =
            (Audit::is_needed() || ledger::open().is_some()).then(|| Region::of(pc)).flatten();
        if !region.is_none_or(|region| region.may_emulate(operation.feature)) {
            return Err(Refusal::Illegal);
        }
        Ok(Self { pc, operation, region, code, is_planted: planted.is_some() })
    }

    pub fn emulate(&self, context: &mut ucontext_t) -> Result<(), Refusal> {
        let [_, sp] = kernel::position(context);
        arch::check_for_strays(context);
        match self.code {
            Some(code) if rewrite::count_trap(self, code, sp) => return Err(Refusal::Rewritten),
            Some(_) => {}
            None => _ = thread::with(|thread| thread.has_room(sp)),
        }
        execute(&self.operation, context)?;
        self.region.inspect(|region| ledger::count_trap(region, self.pc, self.operation.feature));
        Ok(())
    }
}

#[inline(never)]
pub fn execute(operation: &Operation, context: &mut ucontext_t) -> Result<(), Refusal> {
    let mut state = arch::load(context).ok_or(Refusal::Illegal)?;
    // SAFETY: the operation is the host's own, on its own registers.
    let mut host = unsafe { Guarded::new() };
    operation.execute(&mut state, &mut host).map_err(|stop| match stop {
        Stop::Illegal => Refusal::Illegal,
        Stop::Fault => Refusal::Fault(host.fault),
    })?;
    arch::store(&state, context);
    Ok(())
}

/// Another thread may swap the page in the middle of one reading, but not of two.
fn fetch(pc: usize) -> Option<Code> {
    let mut code = arch::fetch(pc)?;
    while let Some(again) = arch::fetch(pc).filter(|&again| again != code) {
        code = again;
    }
    Some(code)
}
