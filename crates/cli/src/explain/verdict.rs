//! Says whether each of the two libraries that `keelblas run` preloads would prevent the crash.

use super::Crash;
use super::diagnosis::Cause;
use super::reach::Reach;
use crate::cpu::refusal;

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Cures,
    Probably,
    Maybe,
    No,
    Unknown,
}

pub struct Verdict {
    pub outcome: Outcome,
    reason: String,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let words = match self.outcome {
            Outcome::Cures => "cures this",
            Outcome::Probably => "probably cures this",
            Outcome::Maybe => "may cure this",
            Outcome::No => "does not cure this",
            Outcome::Unknown => "cannot tell",
        };
        write!(out, "{words}: {}.", self.reason)
    }
}

fn verdict(outcome: Outcome, reason: impl Into<String>) -> Verdict {
    Verdict { outcome, reason: reason.into() }
}

/// For keelblas as the program's BLAS.
pub fn of_blas(Crash { report, cause, reach, .. }: &Crash) -> Verdict {
    use Outcome::*;
    let is_instruction = matches!(cause, Cause::MissingFeature | Cause::Illegal);
    match reach {
        _ if *cause == Cause::Sent => verdict(No, "the signal came from outside"),
        _ if *cause == Cause::IdRegister => verdict(No, "the read happens before any BLAS call"),
        Reach::Unknown(why) => verdict(Unknown, why),
        Reach::PassedOn(why) => verdict(No, why),
        Reach::Outside => verdict(No, "it is no BLAS call"),
        Reach::Loading => verdict(No, "the BLAS failed while being loaded, before any call"),
        Reach::Keelblas => verdict(No, "the crash is inside keelblas"),
        Reach::Bound(routine) => {
            verdict(No, format!("the call of {routine} does not go through the loader"))
        }
        Reach::Unreplaced(symbol) => {
            verdict(No, format!("the crash is under {symbol}, which keelblas does not export"))
        }
        Reach::Private(library) => verdict(No, format!("{library} keeps its BLAS to itself")),
        _ if report.with_keelblas => {
            verdict(No, "keelblas was loaded, yet the call went to another library")
        }
        Reach::InsideLapack => {
            verdict(Maybe, "the crash is in a LAPACK, of which keelblas replaces only a part")
        }
        Reach::Caught(routine) if is_instruction => {
            verdict(Cures, format!("the crash is under {routine}, which keelblas replaces"))
        }
        Reach::Inside if is_instruction => {
            verdict(Probably, "the crash is in a BLAS, though the call is not seen")
        }
        Reach::Caught(_) | Reach::Inside => {
            verdict(Maybe, "the crash is in a BLAS, but bad arguments would crash any")
        }
    }
}

/// For the rescue library. `None` unless the crash is for want of a feature that it supplies.
pub fn of_rescue(crash: &Crash) -> Option<Verdict> {
    crash.instruction.filter(|it| crash.cause == Cause::MissingFeature && it.is_emulated())?;
    let names: Vec<_> = crash.lacking().iter().map(|feature| feature.name()).collect();
    let (names, unmet) = (names.join(" and "), crash.unmet_by_numpy());
    let (can_be_told, unmet) = (refusal::can_be_told(&unmet), refusal::names(&unmet));
    let is_numpy_read = crash.numpy().is_some_and(|frame| frame.contents.is_some());
    Some(if unmet.is_empty() {
        verdict(Outcome::Cures, format!("`keelblas run` emulates {names}, wherever it is used"))
    } else if can_be_told {
        verdict(
            Outcome::Cures,
            format!("`keelblas run` emulates {unmet}, and tells NumPy's test of the CPU so"),
        )
    } else if is_numpy_read {
        verdict(
            Outcome::No,
            format!("this NumPy tests the CPU, and will not start without {unmet}"),
        )
    } else {
        verdict(Outcome::Unknown, format!("from 2.4 on, NumPy will not start without {unmet}"))
    })
}
