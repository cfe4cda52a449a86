//! The processors for which OpenBLAS has kernels, as `OPENBLAS_CORETYPE` names them.

use crate::cpu::Arch;

/// Each group of cores, with the decoder's name for a feature that their kernels use.
const CORES: &[(&str, &str)] = &[
    ("OPTERON OPTERON_SSE3", "D3NOW"),
    ("BARCELONA BOBCAT", "SSE3"),
    ("CORE2 ATOM NANO", "SSSE3"),
    ("PENRYN DUNNINGTON NEHALEM", "SSE4_1"),
    ("SANDYBRIDGE", "AVX"),
    ("BULLDOZER PILEDRIVER STEAMROLLER EXCAVATOR", "FMA4"),
    ("HASWELL ZEN", "AVX2"),
    ("SKYLAKEX COOPERLAKE SAPPHIRERAPIDS", "AVX512F"),
    ("CORTEXA55 NEOVERSEN1 THUNDERX2T99 THUNDERX3T110 TSV110", "LSE"),
    ("ARMV8SVE NEOVERSEV1 NEOVERSEN2 NEOVERSEV2 A64FX", "SVE"),
    ("ARMV9SME", "SME"),
];

fn cores() -> impl Iterator<Item = (&'static str, &'static str)> {
    CORES.iter().flat_map(|&(cores, feature)| cores.split(' ').map(move |core| (core, feature)))
}

/// `HASWELL` for `sdot_k_HASWELL`. Only a build that chooses at run time has such names.
pub fn core_of_function(function: &str) -> Option<&'static str> {
    let name = function.split('.').next()?;
    let is_suffix = |core: &&str| name.strip_suffix(core).is_some_and(|rest| rest.ends_with('_'));
    cores().map(|(core, _)| core).find(is_suffix)
}

/// The decoder's name for a feature that this value of `OPENBLAS_CORETYPE` calls for.
pub fn need_of_core(value: &str) -> Option<&'static str> {
    cores().find(|(core, _)| core.eq_ignore_ascii_case(value)).map(|(_, feature)| feature)
}

/// The core whose kernels every processor runs.
pub fn plainest_core(arch: Arch) -> &'static str {
    if arch == Arch::X86_64 { "PRESCOTT" } else { "ARMV8" }
}
