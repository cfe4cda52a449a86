//! What is known to help. The first row that fits a crash is the advice given.

use super::diagnosis::Cause::{self, *};
use super::stack::Frame;

struct Remedy {
    causes: &'static [Cause],
    /// Part of the name of the library at fault; empty for any.
    library: &'static str,
    /// Part of the name of any function in the backtrace; empty for any.
    function: &'static str,
    /// `{}` stands for the library at fault.
    advice: &'static str,
}

const INSTRUCTION: &[Cause] = &[MissingFeature];
const MEMORY: &[Cause] = &[NullPointer, WildJump, BadAddress];

const fn row(
    causes: &'static [Cause],
    library: &'static str,
    function: &'static str,
    advice: &'static str,
) -> Remedy {
    Remedy { causes, library, function, advice }
}

const WITHOUT_MKLDNN: &str = "Call torch._C._set_mkldnn_enabled(False) just after importing torch.";
const NVIDIA: &str = "{} is closed, so only NVIDIA can mend it: send them this explanation. \
                      Meanwhile try another version of TensorRT, or another form of the model.";

const REMEDIES: &[Remedy] = &[
    row(
        &[IdRegister],
        "",
        "",
        "If it is OpenBLAS asking, set OPENBLAS_CORETYPE=ARMV8, as `keelblas run` does on such a \
         kernel. Linux 4.11 and later allow the read.",
    ),
    row(INSTRUCTION, "libtorch", "mkldnn::", WITHOUT_MKLDNN),
    row(INSTRUCTION, "libtorch", "dnnl::", WITHOUT_MKLDNN),
    row(
        INSTRUCTION,
        "libtorch",
        "at::native::",
        "Set ATEN_CPU_CAPABILITY=default to overrule torch's choice of kernels, or install a newer \
         torch.",
    ),
    row(
        INSTRUCTION,
        "openblas",
        "",
        "Set OPENBLAS_CORETYPE=PRESCOTT (on Arm, ARMV8) for OpenBLAS's plainest kernels, or \
         install a build of {} for this CPU.",
    ),
    row(
        INSTRUCTION,
        "_multiarray_umath",
        "",
        "Name the feature in NPY_DISABLE_CPU_FEATURES. If NumPy was built to require it, install \
         an older NumPy or build it on this machine.",
    ),
    row(
        INSTRUCTION,
        "",
        "",
        "Install a build of {} for this CPU, or build it on this machine. If it picks its code at \
         run time, look for its setting to overrule the choice.",
    ),
    row(MEMORY, "libnvinfer", "", NVIDIA),
    row(MEMORY, "libnvdla", "", NVIDIA),
    row(
        &[StackOverflow],
        "",
        "",
        "Look for runaway recursion in the backtrace. If there is none, raise the stack's size \
         with `ulimit -s`, or OMP_STACKSIZE for OpenMP's threads.",
    ),
    row(
        &[BadMapping],
        "",
        "",
        "Check for a full disk or /dev/shm (in Docker, --shm-size), and for a file that was \
         rewritten while in use.",
    ),
    row(&[Abort], "", "", "Read what the program printed just before: that is usually the reason."),
    row(
        &[ForbiddenCall],
        "",
        "",
        "Allow the call in the seccomp filter: the program's own, its container's profile, or its \
         service's SystemCallFilter. `scmp_sys_resolver NUMBER` gives the call's name.",
    ),
    row(&[Sent], "", "", "Find out what that process is: often a watchdog or a time limit."),
];

const OTHERWISE: &str = "Send this explanation to the makers of {}, and try another version of it.";

/// `frames` starts at the culprit, and `library` is what to call it.
pub fn advice(cause: Cause, library: &str, frames: &[Frame]) -> String {
    let fits = |remedy: &&Remedy| {
        remedy.causes.contains(&cause)
            && library.contains(remedy.library)
            && (remedy.function.is_empty()
                || frames.iter().any(|f| f.function.contains(remedy.function)))
    };
    REMEDIES.iter().find(fits).map_or(OTHERWISE, |remedy| remedy.advice).replace("{}", library)
}
