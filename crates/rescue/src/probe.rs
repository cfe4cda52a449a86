//! Tells a probe of the processor from a need.
//!
//! Crypto++, ruy and others run an instruction under a handler for SIGILL, and take a fast fallback
//! if that fires. Told that the instruction works, they would run it in their inner loops. Crash
//! handlers are far commoner, and must not get in the way. A probe's handler is in the
//! instruction's own library, was set by the same thread, and does nothing but jump back or step
//! over the instruction.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use keelblas_emulate::{Flow, Target, flow};
use keelblas_os::linkage;
use keelblas_runtime::actions::Action;

use crate::arch;
use crate::image::Image;
use crate::region::Region;
use crate::trap::Trap;

/// In bytes. Those in the wild have a few dozen.
const LONGEST_HANDLER: usize = 256;

static SETTER: AtomicU64 = AtomicU64::new(0);
static SAVED_OLD_ACTION: AtomicBool = AtomicBool::new(false);

fn this_thread() -> u64 {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

pub fn note_action(saved_old_action: bool) {
    SETTER.store(this_thread(), Relaxed);
    SAVED_OLD_ACTION.store(saved_old_action, Relaxed);
}

#[inline(never)]
pub fn is_probe(trap: &Trap, action: Action) -> bool {
    let is_possible =
        action.has_handler() && !trap.is_planted && SETTER.load(Relaxed) == this_thread();
    let image = is_possible.then(|| Region::of(trap.pc)?.image).flatten();
    match image.and_then(|image| calls_of(image, action.handler)) {
        Some(Calls::None) => action.flags & libc::SA_SIGINFO != 0 && SAVED_OLD_ACTION.load(Relaxed),
        Some(Calls::Longjmp) => true,
        Some(Calls::OnlyForSignals) | None => false,
    }
}

#[derive(PartialEq, PartialOrd, Eq, Ord)]
enum Calls {
    None,
    OnlyForSignals,
    Longjmp,
}

/// `None` unless the handler is a short function of this library that calls nothing else.
fn calls_of(image: Image, handler: usize) -> Option<Calls> {
    image.segment_around(handler)?;
    let function = image.function_at(handler)?;
    (function.start == handler && (1..=LONGEST_HANDLER).contains(&function.len())).then_some(())?;
    // SAFETY: it is code of a library that is running.
    let code = unsafe { std::slice::from_raw_parts(handler as *const u8, function.len()) };
    let (mut offset, mut calls) = (0, Calls::None);
    while offset < code.len() {
        let (length, flow) = flow(&code[offset..], (handler + offset) as u64)?;
        offset += length;
        let slot = match flow {
            Flow::Next | Flow::Return => continue,
            Flow::Branch(to)
            | Flow::Jump(Target::Address(to))
            | Flow::Call(Target::Address(to)) => {
                if function.contains(&(to as usize)) {
                    continue;
                }
                linkage::slot(to as usize)?
            }
            Flow::Jump(Target::Slot(slot)) | Flow::Call(Target::Slot(slot)) => slot as usize,
            _ => arch::slot_of_call(&code[..offset], handler)?,
        };
        calls = calls.max(match image.import_at(slot)?.name.to_str().ok()? {
            name if name.contains("longjmp") => Calls::Longjmp,
            name if name.contains("sig") || ["raise", "__stack_chk_fail"].contains(&name) => {
                Calls::OnlyForSignals
            }
            _ => return None,
        });
    }
    Some(calls)
}
