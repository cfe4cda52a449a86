//! NumPy compares the CPU with its build as it loads, so emulating instructions cannot help it.

use memchr::memmem;

use super::{Arch, Cpu};

const X86_V2: &str = "SSE3 SSSE3 SSE4_1 SSE4_2 POPCNT CMPXCHG16B LAHF";

/// The module that makes the check.
pub fn is_core(file_name: &str) -> bool {
    file_name.starts_with("_multiarray_umath")
}

/// The features that a build of NumPy insists on and this CPU lacks, given its core module's bytes.
pub fn unmet(module: &[u8], cpu: &Cpu) -> Vec<&'static str> {
    // The list is compiled into the message with which NumPy refuses.
    const LEAD: &[u8] = b"NumPy was built with baseline optimizations: \n(";
    let rest = memmem::find(module, LEAD).map_or(&[][..], |at| &module[at + LEAD.len()..]);
    let list = rest[..rest.len().min(1000)].split(|&byte| byte == b')').next().unwrap_or_default();
    lacking(String::from_utf8_lossy(list).split(' ').flat_map(decoder_names), cpu)
}

/// The same for the wheels of NumPy 2.4 and later, for when the module is not at hand.
pub fn unmet_by_wheels(cpu: &Cpu) -> Vec<&'static str> {
    lacking(X86_V2.split(' '), cpu)
}

fn lacking<'a>(needs: impl Iterator<Item = &'a str>, cpu: &Cpu) -> Vec<&'static str> {
    let needs: Vec<_> = needs.collect();
    let is_needed = |names: &[&str]| names.iter().any(|name| needs.contains(name));
    cpu.lacking().filter(|feature| is_needed(feature.decoder_names)).map(|f| f.name).collect()
}

fn decoder_names(numpy_name: &str) -> impl Iterator<Item = &str> {
    let names = match numpy_name {
        "X86_V2" => X86_V2,
        "X86_V3" => "AVX AVX2 FMA F16C BMI1 BMI2 MOVBE",
        "X86_V4" | "AVX512_SKX" => "AVX512F AVX512CD AVX512VL AVX512BW AVX512DQ",
        "SSE41" => "SSE4_1",
        "SSE42" => "SSE4_2",
        "FMA3" => "FMA",
        "ASIMDHP" => "SIMD_F16",
        "ASIMDDP" => "DOTPROD",
        "ASIMDFHM" => "FP_16_V8_2A",
        same => same,
    };
    names.split(' ')
}

/// How to get a NumPy that starts on this CPU.
pub fn remedy(cpu: &Cpu) -> &'static str {
    if cpu.arch == Arch::X86_64 && cpu.lacks("SSE3") {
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
