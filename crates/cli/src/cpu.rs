//! A processor as a report describes it, and the features that we know how to look for.

pub mod emulation;
pub mod numpy;

use std::collections::BTreeMap;
use std::fmt;

#[path = "../../crash/src/cpuid.rs"]
mod cpuid;

#[derive(Clone, Copy, PartialEq)]
pub enum Arch {
    X86_64,
    Aarch64,
}

impl Arch {
    pub const HOST: Self = if cfg!(target_arch = "x86_64") { Self::X86_64 } else { Self::Aarch64 };
}

impl fmt::Display for Arch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if *self == Self::X86_64 { "x86_64" } else { "aarch64" })
    }
}

/// A word of feature bits.
#[derive(Clone, Copy)]
enum Word {
    /// Leaf, subleaf, and register from 0 for eax.
    Cpuid(u64, u64, usize),
    Hwcap(usize),
}

pub struct Feature {
    pub name: &'static str,
    /// What the instruction decoder calls it.
    decoder_names: &'static [&'static str],
    word: Word,
    bit: u32,
    /// The register state that the operating system must have enabled.
    xcr0: u64,
}

const fn feature(
    name: &'static str,
    decoder_names: &'static [&'static str],
    (word, bit): (Word, u32),
    xcr0: u64,
) -> Feature {
    Feature { name, decoder_names, word, bit, xcr0 }
}

const ECX_1: Word = Word::Cpuid(1, 0, 2);
const EBX_7: Word = Word::Cpuid(7, 0, 1);
const ECX_7: Word = Word::Cpuid(7, 0, 2);
const EDX_7: Word = Word::Cpuid(7, 0, 3);
const EAX_7_1: Word = Word::Cpuid(7, 1, 0);
const ECX_EXTENDED: Word = Word::Cpuid(0x8000_0001, 0, 2);
const EDX_EXTENDED: Word = Word::Cpuid(0x8000_0001, 0, 3);
const YMM: u64 = 0b110;
const ZMM: u64 = 0b1110_0110;
const TILES: u64 = 0b11 << 17;

const X86_64: &[Feature] = &[
    feature("SSE3", &["SSE3"], (ECX_1, 0), 0),
    feature("SSSE3", &["SSSE3"], (ECX_1, 9), 0),
    feature("SSE4.1", &["SSE4_1"], (ECX_1, 19), 0),
    feature("SSE4.2", &["SSE4_2"], (ECX_1, 20), 0),
    feature("SSE4a", &["SSE4A"], (ECX_EXTENDED, 6), 0),
    feature("POPCNT", &["POPCNT"], (ECX_1, 23), 0),
    feature("3DNow!", &["D3NOW"], (EDX_EXTENDED, 31), 0),
    feature("Extended 3DNow!", &["D3NOWEXT"], (EDX_EXTENDED, 30), 0),
    feature("LAHF/SAHF", &[LAHF], (ECX_EXTENDED, 0), 0),
    feature("RDTSCP", &["RDTSCP"], (EDX_EXTENDED, 27), 0),
    feature("CMPXCHG16B", &["CMPXCHG16B"], (ECX_1, 13), 0),
    feature("MOVBE", &["MOVBE"], (ECX_1, 22), 0),
    feature("AES", &["AES"], (ECX_1, 25), 0),
    feature("PCLMULQDQ", &["PCLMULQDQ"], (ECX_1, 1), 0),
    feature("XSAVE", &["XSAVE"], (ECX_1, 26), 1),
    feature("RDRAND", &["RDRAND"], (ECX_1, 30), 0),
    feature("RDSEED", &["RDSEED"], (EBX_7, 18), 0),
    feature("BMI1", &["BMI1"], (EBX_7, 3), 0),
    feature("BMI2", &["BMI2"], (EBX_7, 8), 0),
    feature("TBM", &["TBM"], (ECX_EXTENDED, 21), 0),
    feature("RTM", &["RTM"], (EBX_7, 11), 0),
    feature("FSGSBASE", &["FSGSBASE"], (EBX_7, 0), 0),
    feature("CLFLUSHOPT", &["CLFLUSHOPT"], (EBX_7, 23), 0),
    feature("CLWB", &["CLWB"], (EBX_7, 24), 0),
    feature("WAITPKG", &["WAITPKG"], (ECX_7, 5), 0),
    feature("RDPID", &["RDPID"], (ECX_7, 22), 0),
    feature("MOVDIRI", &["MOVDIRI"], (ECX_7, 27), 0),
    feature("MOVDIR64B", &["MOVDIR64B"], (ECX_7, 28), 0),
    feature("SERIALIZE", &["SERIALIZE"], (EDX_7, 14), 0),
    feature("ADX", &["ADX"], (EBX_7, 19), 0),
    feature("SHA", &["SHA"], (EBX_7, 29), 0),
    feature("GFNI", &["GFNI"], (ECX_7, 8), 0),
    feature("AVX", &["AVX"], (ECX_1, 28), YMM),
    feature("F16C", &["F16C"], (ECX_1, 29), YMM),
    feature("FMA", &["FMA"], (ECX_1, 12), YMM),
    feature("FMA4", &["FMA4"], (ECX_EXTENDED, 16), YMM),
    feature("XOP", &["XOP"], (ECX_EXTENDED, 11), YMM),
    feature("AVX2", &["AVX2"], (EBX_7, 5), YMM),
    feature("VAES", &["VAES"], (ECX_7, 9), YMM),
    feature("VPCLMULQDQ", &["VPCLMULQDQ"], (ECX_7, 10), YMM),
    feature("AVX-VNNI", &["AVX_VNNI"], (EAX_7_1, 4), YMM),
    feature("AVX-IFMA", &["AVX_IFMA"], (EAX_7_1, 23), YMM),
    feature("AVX-512F", &["AVX512F"], (EBX_7, 16), ZMM),
    feature("AVX-512DQ", &["AVX512DQ"], (EBX_7, 17), ZMM),
    feature("AVX-512CD", &["AVX512CD"], (EBX_7, 28), ZMM),
    feature("AVX-512BW", &["AVX512BW"], (EBX_7, 30), ZMM),
    feature("AVX-512VL", &["AVX512VL"], (EBX_7, 31), ZMM),
    feature("AVX-512IFMA", &["AVX512_IFMA"], (EBX_7, 21), ZMM),
    feature("AVX-512VBMI", &["AVX512_VBMI"], (ECX_7, 1), ZMM),
    feature("AVX-512VBMI2", &["AVX512_VBMI2"], (ECX_7, 6), ZMM),
    feature("AVX-512VNNI", &["AVX512_VNNI"], (ECX_7, 11), ZMM),
    feature("AVX-512BITALG", &["AVX512_BITALG"], (ECX_7, 12), ZMM),
    feature("AVX-512VPOPCNTDQ", &["AVX512_VPOPCNTDQ"], (ECX_7, 14), ZMM),
    feature("AVX-512ER", &["AVX512ER"], (EBX_7, 27), ZMM),
    feature("AVX-512PF", &["AVX512PF"], (EBX_7, 26), ZMM),
    feature("AVX-512BF16", &["AVX512_BF16"], (EAX_7_1, 5), ZMM),
    feature("AVX-512FP16", &["AVX512_FP16"], (EDX_7, 23), ZMM),
    feature("AMX", &["AMX_TILE", "AMX_INT8", "AMX_BF16"], (EDX_7, 24), TILES),
];

const HWCAP: Word = Word::Hwcap(0);
const HWCAP2: Word = Word::Hwcap(1);

const AARCH64: &[Feature] = &[
    feature("NEON", &["SIMD"], (HWCAP, 1), 0),
    feature("AES", &["AES"], (HWCAP, 3), 0),
    feature("SHA2", &["SHA2"], (HWCAP, 6), 0),
    feature("CRC32", &["CRC"], (HWCAP, 7), 0),
    feature("LSE (ARMv8.1)", &["LSE"], (HWCAP, 8), 0),
    feature("RDM (ARMv8.1)", &["RDMA"], (HWCAP, 12), 0),
    feature("FP16 (ARMv8.2)", &["FP_F16", "SIMD_F16"], (HWCAP, 10), 0),
    feature("DotProd (ARMv8.2)", &["DOTPROD"], (HWCAP, 20), 0),
    feature("FHM (ARMv8.2)", &["FP_16_V8_2A"], (HWCAP, 23), 0),
    feature("SHA3 (ARMv8.2)", &["SHA3"], (HWCAP, 17), 0),
    feature("SM4 (ARMv8.2)", &["SM4"], (HWCAP, 19), 0),
    feature("JSCVT (ARMv8.3)", &["JSCVT"], (HWCAP, 13), 0),
    feature("FCMA (ARMv8.3)", &["COMPNUM"], (HWCAP, 14), 0),
    feature("RCpc (ARMv8.3)", &["RCPC"], (HWCAP, 15), 0),
    feature("PAuth (ARMv8.3)", &["PAUTH"], (HWCAP, 30), 0),
    feature("RCpc2 (ARMv8.4)", &["RCPC2"], (HWCAP, 26), 0),
    feature("FlagM (ARMv8.4)", &["FLAGM"], (HWCAP, 27), 0),
    feature("FlagM2 (ARMv8.5)", &["FLAGMANIP"], (HWCAP2, 7), 0),
    feature("SB (ARMv8.5)", &["SB"], (HWCAP, 29), 0),
    feature("FRINTTS (ARMv8.5)", &["FRINTTS"], (HWCAP2, 8), 0),
    feature("I8MM (ARMv8.6)", &["I8MM"], (HWCAP2, 13), 0),
    feature("BF16 (ARMv8.6)", &["BFLOAT16"], (HWCAP2, 14), 0),
    feature("MOPS (ARMv8.8)", &["MOPS"], (HWCAP2, 43), 0),
    feature("SVE", &["SVE"], (HWCAP, 22), 0),
    feature("SVE-I8MM", &["I8MM_SVE"], (HWCAP2, 9), 0),
    feature("SVE-BF16", &["BFLOAT16_SVE"], (HWCAP2, 12), 0),
    feature("SVE2 (ARMv9)", &["SVE2"], (HWCAP2, 1), 0),
    feature("SME (ARMv9.2)", &["SME"], (HWCAP2, 23), 0),
    feature("SME2 (ARMv9.2)", &["SME2"], (HWCAP2, 37), 0),
    feature("HWCAP_CPUID", &[ID_REGISTERS], (HWCAP, 11), 0),
];

/// Our name for what a read of `midr_el1` and its kin needs: a kernel that emulates it.
pub const ID_REGISTERS: &str = "ID_REGISTERS";

/// Our name for what `lahf` and `sahf` need.
pub const LAHF: &str = "LAHF";

/// Cores by the implementer and part number in `midr_el1`.
const ARM_CORES: &[(u64, u64, &str)] = &[
    (0x41, 0xd03, "Cortex-A53"),
    (0x41, 0xd04, "Cortex-A35"),
    (0x41, 0xd05, "Cortex-A55"),
    (0x41, 0xd07, "Cortex-A57"),
    (0x41, 0xd08, "Cortex-A72"),
    (0x41, 0xd09, "Cortex-A73"),
    (0x41, 0xd0b, "Cortex-A76"),
    (0x41, 0xd0c, "Neoverse N1"),
    (0x41, 0xd40, "Neoverse V1"),
    (0x41, 0xd42, "Cortex-A78AE"),
    (0x41, 0xd49, "Neoverse N2"),
    (0x41, 0xd4f, "Neoverse V2"),
    (0x4e, 0x003, "NVIDIA Denver 2"),
    (0x4e, 0x004, "NVIDIA Carmel"),
];

impl Arch {
    fn features(self) -> &'static [Feature] {
        if self == Self::X86_64 { X86_64 } else { AARCH64 }
    }

    pub fn feature(self, decoder_name: &str) -> Option<&'static Feature> {
        self.features().iter().find(|feature| feature.decoder_names.contains(&decoder_name))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Support {
    Present,
    Absent,
    /// The processor has it, but the operating system does not save its registers.
    Disabled,
    Unknown,
}

impl Support {
    pub fn is_lacking(self) -> bool {
        matches!(self, Self::Absent | Self::Disabled)
    }
}

pub struct Cpu {
    pub arch: Arch,
    pub cpuid: BTreeMap<(u64, u64), [u64; 4]>,
    pub xcr0: Option<u64>,
    pub hwcap: Option<[u64; 2]>,
    pub midr: Option<u64>,
}

impl Cpu {
    pub fn new(arch: Arch) -> Self {
        Self { arch, cpuid: BTreeMap::new(), xcr0: None, hwcap: None, midr: None }
    }

    /// This machine's, seen just as the recorder would see it.
    pub fn host() -> Self {
        let (mut lines, mut cpu) = (String::new(), Self::new(Arch::HOST));
        _ = cpuid::describe(&mut lines);
        lines.lines().for_each(|line| _ = crate::report::read_cpu_line(&mut cpu, line));
        cpu
    }

    pub fn support(&self, feature: &Feature) -> Support {
        let word = match feature.word {
            Word::Cpuid(leaf, subleaf, register) => self.xcr0.and_then(|_| {
                // `xcr0` ends the list, so with it in hand a missing leaf 7 is one that the CPU
                // lacks. Every CPU has the other leaves: their lines were lost.
                let is_old = leaf == 7 && self.cpuid.range((7, 0)..(8, 0)).next().is_none();
                self.cpuid.get(&(leaf, subleaf)).map(|all| all[register]).or(is_old.then_some(0))
            }),
            Word::Hwcap(index) => self.hwcap.map(|words| words[index]),
        };
        match word {
            None => Support::Unknown,
            Some(word) if word >> feature.bit & 1 == 0 => Support::Absent,
            Some(_) if feature.xcr0 & !self.xcr0.unwrap_or(0) != 0 => Support::Disabled,
            Some(_) => Support::Present,
        }
    }

    /// Whether the report has all the lines that say what it can run.
    pub fn is_described(&self) -> bool {
        self.arch.features().iter().all(|feature| self.support(feature) != Support::Unknown)
    }

    pub fn lacks(&self, decoder_name: &str) -> bool {
        self.arch.feature(decoder_name).is_some_and(|feature| self.support(feature).is_lacking())
    }

    pub fn lacking(&self) -> impl Iterator<Item = &'static Feature> {
        self.arch.features().iter().filter(|feature| self.support(feature).is_lacking())
    }

    pub fn features(&self) -> impl Iterator<Item = &'static str> {
        let all = self.arch.features().iter();
        all.filter(|feature| self.support(feature) == Support::Present).map(|feature| feature.name)
    }

    /// The newest of x86's vector extensions that it can run.
    pub fn vector_level(&self) -> Option<&'static str> {
        self.xcr0.and(self.cpuid.get(&(1, 0)))?;
        let newest_first = ["AVX-512F", "AVX2", "AVX", "SSE4.2", "SSE4.1", "SSSE3", "SSE3"];
        newest_first.into_iter().find(|&level| self.features().any(|f| f == level)).or(Some("SSE2"))
    }

    pub fn is_virtual(&self) -> bool {
        self.cpuid.get(&(1, 0)).is_some_and(|[_, _, ecx, _]| ecx >> 31 & 1 == 1)
    }

    pub fn name(&self) -> String {
        if let Some(midr) = self.midr {
            let (maker, part) = (midr >> 24 & 0xff, midr >> 4 & 0xfff);
            return match ARM_CORES.iter().find(|core| (core.0, core.1) == (maker, part)) {
                Some(core) => core.2.to_owned(),
                None => format!("Arm core {part:#x} of implementer {maker:#x}"),
            };
        }
        let brand = self.cpuid.range((0x8000_0002, 0)..=(0x8000_0004, 0)).flat_map(|(_, all)| all);
        let brand: Vec<u8> = brand.flat_map(|&word| (word as u32).to_le_bytes()).collect();
        match String::from_utf8_lossy(&brand).trim_matches(['\0', ' ']) {
            "" => format!("an unnamed {} processor", self.arch),
            name => name.to_owned(),
        }
    }
}
