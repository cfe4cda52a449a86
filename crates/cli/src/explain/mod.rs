//! `keelblas explain`: a crash report in plain words.

mod diagnosis;
mod remedies;
mod stack;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::cpu::{Cpu, Support};
use crate::files;
use crate::instruction::{self, Instruction};
use crate::report::Report;
use diagnosis::{Cause, Reach};
use stack::Frame;

const FRAMES_SHOWN: usize = 12;

#[derive(clap::Args)]
pub struct Options {
    /// A file that the crash recorder wrote
    report: PathBuf,
    /// Look here first for the report's libraries, by full path and then by name
    #[arg(long, value_name = "DIRECTORY")]
    root: Option<PathBuf>,
}

pub fn command(options: &Options) -> Result<ExitCode> {
    print!("{}", explain(&options.report, options.root.as_deref())?);
    Ok(ExitCode::SUCCESS)
}

pub fn explain(path: &Path, root: Option<&Path>) -> Result<String> {
    let report = Report::read(path).with_context(|| path.display().to_string())?;
    let (frames, troubles) = stack::resolve(&report, root);
    let instruction = instruction::decode(report.cpu.arch, &report.instruction);
    let cause = diagnosis::cause(&report, instruction.as_ref());
    let (innocent, from_culprit) = frames.split_at(diagnosis::culprit(&frames, cause));
    let reach = diagnosis::reach(&report, from_culprit);
    let library = from_culprit.first().map(|frame| frame.library.as_str());
    let library = library.filter(|name| !name.is_empty()).unwrap_or("the code at fault");

    let mut text = String::new();
    let mut say = |label: &str, line: &str| {
        text += &format!("{label:<13}{}\n", files::printable(line));
    };
    say("Crash:", &headline(&report));
    if let Some(frame) = frames.first() {
        say("Where:", &frame.to_string());
    }
    if let (Some(caller), false) = (from_culprit.first(), innocent.is_empty()) {
        say("Called by:", &caller.to_string());
    }
    // For a signal that was sent, the instruction is only where the thread happened to be.
    if report.signal.1 > 0 && !report.instruction.is_empty() && !report.is_past_instruction() {
        say("Instruction:", &disassembly(&report.instruction, instruction.as_ref()));
    }
    if let (libc::SIGILL, 1.., Some(decoded)) = (report.signal.0, report.signal.1, &instruction) {
        decoded.needs.iter().for_each(|need| say("Needs:", &requirement(&report.cpu, need)));
    }
    let runtime_call = innocent.last().filter(|frame| frame.is_runtime());
    say("Cause:", &describe(cause, &report, library, runtime_call));
    if runtime_call.is_some() && matches!(cause, Cause::NullPointer | Cause::BadAddress) {
        say("", NOT_THE_C_LIBRARY);
    }

    let (verdict, remedy) = verdict(cause, reach, report.with_keelblas);
    say("Preload:", &verdict);
    say(
        "What to do:",
        &remedy.map_or_else(|| remedies::advice(cause, library, from_culprit), String::from),
    );
    if cause == Cause::MissingFeature && report.cpu.is_virtual() {
        say("", VIRTUAL_MACHINE);
    }

    let shown: Vec<_> = frames.iter().filter(|frame| !frame.is_recorder()).collect();
    for (depth, frame) in shown.iter().take(FRAMES_SHOWN).enumerate() {
        say(if depth == 0 { "Backtrace:" } else { "" }, &format!("{depth:<2} {frame}"));
    }
    if shown.len() > FRAMES_SHOWN {
        say("", &format!("and {} more", shown.len() - FRAMES_SHOWN));
    }
    if !report.is_complete {
        say("Note:", "the report is truncated; this is what its first part shows");
    }
    if report.damaged_lines > 0 {
        say("Note:", &format!("damaged lines were skipped: {}", report.damaged_lines));
    }
    troubles.iter().for_each(|trouble| say("Note:", trouble));
    Ok(text)
}

const NOT_THE_C_LIBRARY: &str = "The C library is not at fault. This has nothing to do with AVX2 \
    or a missing file, though a debugger may show a name like __strlen_avx2 and \"No such file\".";
const VIRTUAL_MACHINE: &str = "This is a virtual machine or an emulator, which may be hiding \
    features of the real CPU: if so, set its CPU type to \"host\".";

/// The name of a signal that the recorder reports. Both architectures number them alike.
pub fn signal_name(signal: i32) -> Option<&'static str> {
    Some(match signal {
        libc::SIGILL => "SIGILL (illegal instruction)",
        libc::SIGSEGV => "SIGSEGV (segmentation fault)",
        libc::SIGBUS => "SIGBUS (bus error)",
        libc::SIGFPE => "SIGFPE (arithmetic fault)",
        libc::SIGABRT => "SIGABRT (abort)",
        libc::SIGTRAP => "SIGTRAP (trap or breakpoint)",
        libc::SIGSYS => "SIGSYS (forbidden system call)",
        _ => return None,
    })
}

fn headline(report: &Report) -> String {
    let program = report.program.as_deref().map_or("a program".into(), files::name);
    let signal = report.signal.0;
    let signal = signal_name(signal).map_or(format!("signal {signal}"), String::from);
    let place = match report.process_and_thread {
        Some((process, thread)) if process == thread => format!(", process {process}"),
        Some((process, _)) => format!(", on a worker thread of process {process}"),
        None => String::new(),
    };
    format!("{program} died of {signal}{place}, on {}", report.cpu.arch)
}

fn disassembly(bytes: &[u8], instruction: Option<&Instruction>) -> String {
    let (text, length) = instruction.map_or(("not one that we know", 15), |i| (&i.text, i.length));
    let bytes: Vec<_> = bytes.iter().take(length).map(|byte| format!("{byte:02x}")).collect();
    format!("{text}  [{}]", bytes.join(" "))
}

fn requirement(cpu: &Cpu, need: &str) -> String {
    let feature = cpu.arch.feature(need);
    let (name, model) = (feature.map_or(need, |feature| feature.name), cpu.name());
    match (feature.map_or(Support::Unknown, |feature| cpu.support(feature)), cpu.vector_level()) {
        (Support::Present, _) => format!("{name}, which this CPU has ({model})"),
        (Support::Absent, None) => format!("{name}, which this CPU lacks ({model})"),
        (Support::Absent, Some(level)) => {
            format!("{name}, which this CPU lacks ({model}, with vectors up to {level} only)")
        }
        (Support::Disabled, _) => {
            format!("{name}, which this CPU has ({model}) but the system has switched off")
        }
        (Support::Unknown, _) => format!("{name}; the report does not say whether {model} has it"),
    }
}

/// `runtime_call` is the function of the C library that the culprit called, if the fault is in it.
fn describe(cause: Cause, report: &Report, library: &str, runtime_call: Option<&Frame>) -> String {
    let address = report.address.filter(|_| report.signal.1 != libc::SI_KERNEL);
    let used = |what: &str| {
        let at = address.map_or(String::new(), |address| format!(" (address {address:#x})"));
        match runtime_call {
            Some(Frame { function, library: callee, .. }) => {
                let callee = if function.is_empty() { callee } else { function };
                format!("passed {what} to {callee}{at}")
            }
            None => format!("used {what}{at}"),
        }
    };
    let deed = match cause {
        Cause::MissingFeature => "ran an instruction that this CPU cannot run".into(),
        Cause::IdRegister => "read a CPU identity register, which this kernel forbids".into(),
        Cause::Trap => "stopped at a deliberate trap: a failed check, not a missing feature".into(),
        Cause::DebugEvent => "met a single step or a watchpoint, with no debugger attached".into(),
        Cause::ForbiddenCall => {
            let call =
                report.system_call.map_or("a system call".into(), |n| format!("system call {n}"));
            format!("made {call}, which the process's system call filter forbids")
        }
        Cause::Illegal => "ran an instruction that was refused, though no feature is known to be \
                           missing: it may be very new, privileged, or not code at all"
            .into(),
        Cause::NullPointer => used("a null pointer"),
        Cause::BadAddress if address.is_none() => used("a wild or misaligned pointer"),
        Cause::BadAddress => used("a bad pointer"),
        Cause::BadMapping => used("a mapped file beyond its end, or one with no room to grow"),
        Cause::WildJump if address == Some(0) => "called a null function pointer".into(),
        Cause::WildJump => "jumped to an address that holds no code".into(),
        Cause::StackOverflow => "seems to have overflowed its thread's stack".into(),
        Cause::Arithmetic if report.signal.1 <= 2 => {
            "divided an integer by zero, or overflowed".into()
        }
        Cause::Arithmetic => "raised a floating-point exception that was set to trap".into(),
        Cause::Abort => "aborted: a failed check, an uncaught exception or a damaged heap".into(),
        Cause::Raised => "raised the signal itself".into(),
        Cause::Sent => {
            return format!("No fault: process {} sent the signal.", report.sender.unwrap_or(0));
        }
    };
    format!("{library} {deed}.")
}

/// Whether the preload cures the crash, and the advice if that settles it.
fn verdict(cause: Cause, reach: Reach, with_keelblas: bool) -> (String, Option<&'static str>) {
    const RUN: Option<&str> = Some("Start the program as: keelblas run -- PROGRAM ARGS");
    const OURS: Option<&str> = Some(
        "Check the sizes, strides and integer width that the caller passes. If they are right, \
         report a bug in keelblas, with this explanation and `keelblas doctor --json`.",
    );
    let is_instruction = matches!(cause, Cause::MissingFeature | Cause::Illegal);
    let no = |why: &str| (format!("does not cure this: {why}."), None);
    match reach {
        _ if cause == Cause::Sent => no("the signal came from outside"),
        _ if cause == Cause::IdRegister => no("the read happens before any BLAS call"),
        Reach::Outside => no("it is no BLAS call"),
        Reach::Loading => no("the BLAS failed while being loaded, before any call"),
        Reach::Keelblas => (no("the crash is inside keelblas").0, OURS),
        Reach::Bound(routine) => {
            no(&format!("the call of {routine} does not go through the loader"))
        }
        Reach::Caught(_) | Reach::Inside if with_keelblas => {
            no("keelblas was loaded, yet the call went to another BLAS")
        }
        Reach::Caught(routine) if is_instruction => {
            (format!("cures this: the crash is under {routine}, which keelblas replaces."), RUN)
        }
        Reach::Inside if is_instruction => (
            "probably cures this: the crash is in a BLAS, though the call is not seen.".into(),
            RUN,
        ),
        Reach::Caught(_) | Reach::Inside => (
            "may cure this: the crash is in a BLAS, but bad arguments would crash any.".into(),
            RUN,
        ),
        Reach::Unknown => {
            ("may or may not cure this: too little is known of the stack.".into(), None)
        }
    }
}
