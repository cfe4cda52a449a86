//! What is known to help, best first. tests/test_remedies.py follows each of these.

use super::Crash;
use super::diagnosis::Cause;
use super::reach::Reach;
use super::verdict::Outcome;
use crate::blas::{self, openblas};
use crate::cpu::{Arch, emulation, numpy, refusal};

const RUN: &str = "Start the program as: keelblas run -- PROGRAM ARGS";
const TRY_RUN: &str = "Try starting the program as: keelblas run -- PROGRAM ARGS";
const VIRTUAL_MACHINE: &str = "This is a virtual machine or an emulator, which may be hiding \
    features of the real CPU: if so, set its CPU type to \"host\".";

/// `blas` and `rescue` are the verdicts on the two libraries.
pub fn advice(crash: &Crash, blas: Outcome, rescue: Option<Outcome>) -> Vec<String> {
    let is_instruction = matches!(crash.cause, Cause::MissingFeature | Cause::Illegal);
    let run = match blas {
        _ if !refusal::can_be_told(&crash.unmet_by_numpy()) => None,
        _ if rescue == Some(Outcome::Cures) => Some(RUN),
        Outcome::Cures | Outcome::Probably => Some(RUN),
        Outcome::Maybe => Some(TRY_RUN),
        Outcome::Unknown if is_instruction && !crash.report.with_keelblas => Some(TRY_RUN),
        Outcome::Unknown | Outcome::No => None,
    };
    let run = run.map(String::from);
    if crash.cause != Cause::MissingFeature {
        return run.into_iter().chain([for_fault(crash)]).collect();
    }
    // A wrong setting is the cause itself, so mending it comes before any way round.
    let mut steps: Vec<_> = core_type(crash).into_iter().collect();
    let library = &crash.library;
    let rebuild =
        format!("Install a build of {library} for this CPU, or build it on this machine.");
    match for_library(crash) {
        // Such code is all through a library's loops, so doing without it beats emulating it.
        Some(own) if lacks_any(crash, &["AVX", "FMA", "F16C", "BMI"]) => {
            steps.extend([own].into_iter().chain(run))
        }
        own => steps.extend(run.into_iter().chain([own.unwrap_or(rebuild)])),
    }
    steps.extend(crash.report.cpu.is_virtual().then(|| VIRTUAL_MACHINE.into()));
    steps.extend(emulation::last_remedy(&crash.lacking()).ok());
    steps
}

/// For an OpenBLAS that may be running kernels meant for another processor.
fn core_type(Crash { report, frames, .. }: &Crash) -> Option<String> {
    let first = frames.first()?;
    let mut own = frames.iter().take_while(|frame| frame.library == first.library);
    let kernels = match own.find_map(|frame| openblas::core_of_function(&frame.function)) {
        Some(core) => format!("OpenBLAS is running its kernels for {core}."),
        // With names but no core among them, the code is common to all cores.
        None if first.function.is_empty()
            && blas::vendor_of_file(&first.library) == Some(blas::OPENBLAS) =>
        {
            "OpenBLAS may be running kernels for another CPU.".into()
        }
        None => return None,
    };
    let plainest = openblas::plainest_core(report.cpu.arch);
    Some(format!(
        "{kernels} If OPENBLAS_CORETYPE is set, unset it. If not, set OPENBLAS_CORETYPE={plainest}."
    ))
}

fn lacks_any(crash: &Crash, names: &[&str]) -> bool {
    crash.lacking().iter().any(|feature| names.iter().any(|name| feature.name().contains(name)))
}

/// How to have the library at fault do without the feature, if it has a way.
fn for_library(crash: &Crash) -> Option<String> {
    let Crash { report, frames, library, .. } = crash;
    // Nothing can be set from Python until the import is over.
    let is_torch = library.starts_with("libtorch")
        && !frames.iter().any(|frame| frame.is_loader() || frame.is_in_blas());
    let is_under = |part| is_torch && frames.iter().any(|frame| frame.function.contains(part));
    let step = if !crash.unmet_by_numpy().is_empty() {
        numpy::remedy(&report.cpu)
    } else if library.contains("polars")
        && !library.contains("compat")
        && report.cpu.arch == Arch::X86_64
    {
        "Install the build of Polars for older CPUs: pip install 'polars[rtcompat]'"
    } else if is_under("mkldnn::") || is_under("dnnl::") {
        "Call torch._C._set_mkldnn_enabled(False) just after importing torch."
    } else if is_under("at::native::") && lacks_any(crash, &["AVX", "FMA", "F16C", "SVE"]) {
        "Set ATEN_CPU_CAPABILITY=default to overrule torch's choice of kernels."
    } else {
        return None;
    };
    Some(step.into())
}

/// For a crash that no missing feature explains.
fn for_fault(Crash { cause, library, reach, .. }: &Crash) -> String {
    let is_memory = matches!(cause, Cause::NullPointer | Cause::WildJump | Cause::BadAddress);
    let is_closed = ["libnvinfer", "libnvdla"].iter().any(|name| library.starts_with(name));
    match cause {
        Cause::Sent => "Find out what that process is: often a watchdog or a time limit.".into(),
        Cause::IdRegister => "If it is OpenBLAS asking, set OPENBLAS_CORETYPE=ARMV8, as `keelblas \
                              run` does on such a kernel. Linux 4.11 and later allow the read."
            .into(),
        Cause::StackOverflow => "Look for runaway recursion in the backtrace. If there is none, \
                                 raise the stack's size with `ulimit -s`, or OMP_STACKSIZE for \
                                 OpenMP's threads."
            .into(),
        Cause::BadMapping => "Check for a full disk or /dev/shm (in Docker, --shm-size), and for \
                              a file that was rewritten while in use."
            .into(),
        Cause::ForbiddenCall => "Allow the call in the seccomp filter: the program's own, its \
                                 container's profile, or its service's SystemCallFilter. \
                                 `scmp_sys_resolver NUMBER` gives the call's name."
            .into(),
        _ if *reach == Reach::Keelblas => "Check the sizes, strides and integer width that the \
                                           caller passes. If they are right, report a bug in \
                                           keelblas, with this explanation and `keelblas doctor \
                                           --json`."
            .into(),
        Cause::Abort => {
            "Read what the program printed just before: that is usually the reason.".into()
        }
        _ if is_memory && is_closed => format!(
            "{library} is closed, so only NVIDIA can mend it: send them this explanation. \
             Meanwhile try another version of TensorRT, or another form of the model."
        ),
        _ => format!(
            "Send this explanation to the makers of {library}, and try another version of it."
        ),
    }
}
