//! Decides what went wrong, whose doing it was, and whether another BLAS would help.

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};

use super::stack::Frame;
use crate::blas;
use crate::cpu::ID_REGISTERS;
use crate::instruction::Instruction;
use crate::report::Report;

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    MissingFeature,
    IdRegister,
    Trap,
    /// A single step or a watchpoint, with no debugger to take it.
    DebugEvent,
    ForbiddenCall,
    Illegal,
    NullPointer,
    WildJump,
    StackOverflow,
    BadAddress,
    BadMapping,
    Arithmetic,
    Abort,
    /// The program raised a fault's signal itself.
    Raised,
    /// Another process sent it.
    Sent,
}

/// How far from zero, or from the stack pointer, an address still counts as that.
const NEAR: u64 = 64 << 10;

pub fn cause(report: &Report, instruction: Option<&Instruction>) -> Cause {
    let (signal, code) = report.signal;
    if code <= 0 {
        return match (report.sender, report.process_and_thread) {
            (Some(sender), Some((process, _))) if sender != process => Cause::Sent,
            _ if signal == SIGABRT => Cause::Abort,
            _ => Cause::Raised,
        };
    }
    let mut lacking = instruction.iter().flat_map(|i| &i.needs).filter(|f| report.cpu.lacks(f));
    // A general protection fault comes with an address of zero that means nothing.
    let address = report.address.filter(|_| code != libc::SI_KERNEL);
    let is_near =
        |place: Option<u64>| address.zip(place).is_some_and(|(a, b)| a.abs_diff(b) < NEAR);
    match signal {
        SIGILL if instruction.is_some_and(|i| i.is_trap) => Cause::Trap,
        SIGILL => match lacking.next() {
            Some(feature) if feature == ID_REGISTERS => Cause::IdRegister,
            Some(_) => Cause::MissingFeature,
            None => Cause::Illegal,
        },
        SIGSEGV if address.is_some() && address.as_ref() == report.frames.first() => {
            Cause::WildJump
        }
        SIGSEGV if is_near(Some(0)) => Cause::NullPointer,
        SIGSEGV if is_near(report.stack) => Cause::StackOverflow,
        SIGBUS if code == libc::BUS_ADRERR => Cause::BadMapping,
        SIGSEGV | SIGBUS => Cause::BadAddress,
        SIGTRAP if [libc::SI_KERNEL, libc::TRAP_BRKPT].contains(&code) => Cause::Trap,
        SIGTRAP => Cause::DebugEvent,
        SIGSYS => Cause::ForbiddenCall,
        SIGFPE => Cause::Arithmetic,
        _ => Cause::Raised,
    }
}

/// The index of the frame to blame: the first outside the C library, or the one that jumped.
pub fn culprit(frames: &[Frame], cause: Cause) -> usize {
    let mut suspects = frames.iter().enumerate().skip(usize::from(cause == Cause::WildJump));
    suspects.find(|(_, frame)| !frame.is_runtime() && !frame.is_recorder()).map_or(0, |(i, _)| i)
}

/// Where the crash stands with respect to the BLAS.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach<'a> {
    /// Under a call of this routine, which a preload takes over.
    Caught(&'a str),
    /// Under a call of this routine, which does not go through the loader.
    Bound(&'a str),
    /// Inside a BLAS, but the call is not to be seen, as on one of its worker threads.
    Inside,
    /// In a BLAS that is being loaded.
    Loading,
    Keelblas,
    Outside,
    Unknown,
}

/// `frames` starts at the culprit.
pub fn reach<'a>(report: &Report, frames: &'a [Frame]) -> Reach<'a> {
    if frames.first().is_some_and(Frame::is_ours) {
        return Reach::Keelblas;
    }
    let mut bound = None;
    for (depth, frame) in frames.iter().enumerate() {
        if blas::routine(&frame.function).is_none() || frame.is_ours() {
            continue;
        }
        // Any caller, not just the next: a tail call leaves no frame.
        let callers = &frames[depth + 1..];
        if callers.iter().flat_map(|f| &f.blas_calls).any(|calls| calls.contains(&frame.function)) {
            return Reach::Caught(&frame.function);
        }
        let is_sure = callers.first().is_some_and(|caller| caller.blas_calls.is_some());
        bound = is_sure.then_some(Reach::Bound(&frame.function));
    }
    let is_blas = |frame: &Frame| {
        let by_name =
            blas::is_internal(&frame.function) || blas::routine(&frame.function).is_some();
        !frame.is_ours() && (by_name || blas::vendor_of_file(&frame.library).is_some())
    };
    let is_unread = |frame: &Frame| !frame.library.is_empty() && frame.blas_calls.is_none();
    match bound {
        Some(bound) => bound,
        None if frames.windows(2).any(|two| is_blas(&two[0]) && two[1].is_loader()) => {
            Reach::Loading
        }
        None if frames.iter().any(is_blas) => Reach::Inside,
        None if !report.is_complete || frames.first().is_none_or(is_unread) => Reach::Unknown,
        None => Reach::Outside,
    }
}
