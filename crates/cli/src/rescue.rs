//! The features whose instructions `libkeelblas_rescue.so` emulates.

use crate::cpu::Feature;

/// Each feature's name in `cpu.rs`, without the architecture version that may follow it.
const SUPPLIED: &[&str] = &[
    "SSE3",
    "SSSE3",
    "SSE4.1",
    "SSE4.2",
    "POPCNT",
    "LAHF",
    "MOVBE",
    "PCLMULQDQ", // x86-64
    "LSE",
    "RDM",
    "FP16",
    "DotProd",
    "RCpc",
    "RCpc2", // aarch64
];

pub fn supplies(feature: &Feature) -> bool {
    // Both architectures have a feature named AES, and only x86's is emulated.
    let x86_aes = crate::cpu::Arch::X86_64.feature("AES");
    let name = feature.name.split([' ', '/', '-']).next().unwrap_or_default();
    SUPPLIED.contains(&name)
        || (name == "AES" && x86_aes.is_some_and(|aes| std::ptr::eq(aes, feature)))
}
