//! The features whose instructions `libkeelblas_rescue.so` emulates.

use crate::cpu::{Arch, Cpu, Feature};

/// By the decoder's names. An architecture has only some of them.
const SUPPLIED: &[&str] = &[
    "SSE3",
    "SSSE3",
    "SSE4_1",
    "SSE4_2",
    "POPCNT",
    "LAHF",
    "MOVBE",
    "AES",
    "PCLMULQDQ",
    "LSE",
    "RDMA",
    "FP_F16",
    "DOTPROD",
    "RCPC",
    "RCPC2",
];

pub fn supplies(feature: &Feature) -> bool {
    let on = |arch: Arch| SUPPLIED.iter().filter_map(move |name| arch.feature(name));
    on(Arch::X86_64).chain(on(Arch::Aarch64)).any(|supplied| supplied.name == feature.name)
}

/// Whether the processor lacks anything that the library supplies.
pub fn helps(cpu: &Cpu) -> bool {
    SUPPLIED.iter().any(|name| cpu.lacks(name))
}
