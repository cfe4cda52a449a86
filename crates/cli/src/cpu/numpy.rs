//! The builds of NumPy, which compares the CPU with its own as it loads.

use keelblas_protocol::refusals::called;

use super::Cpu;
use super::Feature::{self, Sse3};

/// The module that makes the check.
pub fn is_core(file_name: &str) -> bool {
    file_name.starts_with("_multiarray_umath")
}

/// The features that the wheels of NumPy 2.4 and later insist on, and this CPU lacks.
pub fn unmet_by_wheels(cpu: &Cpu) -> Vec<Feature> {
    cpu.lacking().filter(|&feature| called(b"X86_V2").has(feature)).collect()
}

/// How to get a NumPy that starts on this CPU.
pub fn remedy(cpu: &Cpu) -> &'static str {
    if cpu.lacks(Sse3) {
        "Build NumPy for this CPU: pip install --force-reinstall --no-binary numpy numpy \
         -Csetup-args=-Dcpu-baseline=none"
    } else if unmet_by_wheels(cpu).is_empty() {
        "Install NumPy's own wheel, which asks less of the CPU: pip install --force-reinstall \
         --no-cache-dir --only-binary numpy numpy"
    } else {
        "Install a NumPy from before 2.4, whose wheels need only SSE3: pip install \
         --force-reinstall 'numpy<2.4'"
    }
}
