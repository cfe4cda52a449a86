//! The processor features that keelblas knows, and which of them the rescue library emulates.

use core::fmt;

#[derive(Clone, Copy, PartialEq)]
pub enum Arch {
    X86_64,
    Aarch64,
}

impl Arch {
    pub const HOST: Self = if cfg!(target_arch = "x86_64") { Self::X86_64 } else { Self::Aarch64 };

    pub fn features(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |feature| feature.arch() == self)
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if *self == Self::X86_64 { "x86_64" } else { "aarch64" })
    }
}

/// A word of feature bits.
#[derive(Clone, Copy)]
pub enum Word {
    /// Leaf, subleaf, and register from 0 for eax.
    Cpuid(u64, u64, usize),
    Hwcap(usize),
}

/// How a processor shows that it has a feature.
#[derive(Clone, Copy)]
pub struct Sign {
    pub word: Word,
    pub bit: u32,
    /// The register state that the operating system must have enabled.
    pub xcr0: u64,
}

const ECX_1: Word = Word::Cpuid(1, 0, 2);
const EBX_7: Word = Word::Cpuid(7, 0, 1);
const ECX_7: Word = Word::Cpuid(7, 0, 2);
const EDX_7: Word = Word::Cpuid(7, 0, 3);
const EAX_7_1: Word = Word::Cpuid(7, 1, 0);
const ECX_EXTENDED: Word = Word::Cpuid(0x8000_0001, 0, 2);
const EDX_EXTENDED: Word = Word::Cpuid(0x8000_0001, 0, 3);
const HWCAP: Word = Word::Hwcap(0);
const HWCAP2: Word = Word::Hwcap(1);
const X87: u64 = 1;
const YMM: u64 = 0b110;
const ZMM: u64 = 0b1110_0110;
const TILES: u64 = 0b11 << 17;

/// A row has the feature, its name for people, its names in a decoder, and its [`Sign`].
macro_rules! features {
    ($($decoder:ident {$(
        $feature:ident $name:literal [$($decoded:ident)*] $word:ident $bit:literal $(with $xcr0:ident)? $(, $emulated:ident)?;
    )*})*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Feature { $($($feature,)*)* }

        impl Feature {
            pub const ALL: &[Self] = &[$($(Self::$feature,)*)*];

            pub fn name(self) -> &'static str {
                match self { $($(Self::$feature => $name,)*)* }
            }

            pub const fn sign(self) -> Sign {
                match self { $($(Self::$feature => Sign { word: $word, bit: $bit, xcr0: 0 $(| $xcr0)? },)*)* }
            }

            pub fn is_emulated(self) -> bool {
                match self { $($(Self::$feature => !stringify!($($emulated)?).is_empty(),)*)* }
            }
        }

        $(
            /// Given a decoder's type of feature and a value of it, gives ours if there is one.
            #[macro_export]
            macro_rules! $decoder {
                ($theirs:ident, $value:expr) => {
                    match $value {
                        $($($theirs::$decoded => Some($crate::features::Feature::$feature),)*)*
                        _ => None,
                    }
                };
            }
        )*
    };
}

features! {
    feature_of_iced {
        Sse3 "SSE3" [SSE3] ECX_1 0, emulated;
        Ssse3 "SSSE3" [SSSE3] ECX_1 9, emulated;
        Sse41 "SSE4.1" [SSE4_1] ECX_1 19, emulated;
        Sse42 "SSE4.2" [SSE4_2] ECX_1 20, emulated;
        Sse4a "SSE4a" [SSE4A] ECX_EXTENDED 6;
        Popcnt "POPCNT" [POPCNT] ECX_1 23, emulated;
        Lzcnt "LZCNT" [LZCNT] ECX_EXTENDED 5, emulated;
        Amd3dNow "3DNow!" [D3NOW] EDX_EXTENDED 31;
        Amd3dNowExtended "Extended 3DNow!" [D3NOWEXT] EDX_EXTENDED 30;
        Lahf "LAHF/SAHF" [] ECX_EXTENDED 0, emulated;
        Rdtscp "RDTSCP" [RDTSCP] EDX_EXTENDED 27;
        Cmpxchg16b "CMPXCHG16B" [CMPXCHG16B] ECX_1 13;
        Movbe "MOVBE" [MOVBE] ECX_1 22, emulated;
        Aes "AES" [AES] ECX_1 25, emulated;
        Pclmulqdq "PCLMULQDQ" [PCLMULQDQ] ECX_1 1, emulated;
        Xsave "XSAVE" [XSAVE] ECX_1 26 with X87;
        Rdrand "RDRAND" [RDRAND] ECX_1 30;
        Rdseed "RDSEED" [RDSEED] EBX_7 18;
        Bmi1 "BMI1" [BMI1] EBX_7 3, emulated;
        Bmi2 "BMI2" [BMI2] EBX_7 8, emulated;
        Tbm "TBM" [TBM] ECX_EXTENDED 21;
        Rtm "RTM" [RTM] EBX_7 11;
        Fsgsbase "FSGSBASE" [FSGSBASE] EBX_7 0;
        Clflushopt "CLFLUSHOPT" [CLFLUSHOPT] EBX_7 23;
        Clwb "CLWB" [CLWB] EBX_7 24;
        Waitpkg "WAITPKG" [WAITPKG] ECX_7 5;
        Rdpid "RDPID" [RDPID] ECX_7 22;
        Movdiri "MOVDIRI" [MOVDIRI] ECX_7 27;
        Movdir64b "MOVDIR64B" [MOVDIR64B] ECX_7 28;
        Serialize "SERIALIZE" [SERIALIZE] EDX_7 14;
        Adx "ADX" [ADX] EBX_7 19, emulated;
        Sha "SHA" [SHA] EBX_7 29;
        Gfni "GFNI" [GFNI] ECX_7 8;
        Avx "AVX" [AVX] ECX_1 28 with YMM, emulated;
        F16c "F16C" [F16C] ECX_1 29 with YMM, emulated;
        Fma "FMA" [FMA] ECX_1 12 with YMM, emulated;
        Fma4 "FMA4" [FMA4] ECX_EXTENDED 16 with YMM;
        Xop "XOP" [XOP] ECX_EXTENDED 11 with YMM;
        Avx2 "AVX2" [AVX2] EBX_7 5 with YMM, emulated;
        Vaes "VAES" [VAES] ECX_7 9 with YMM;
        Vpclmulqdq "VPCLMULQDQ" [VPCLMULQDQ] ECX_7 10 with YMM;
        AvxVnni "AVX-VNNI" [AVX_VNNI] EAX_7_1 4 with YMM;
        AvxIfma "AVX-IFMA" [AVX_IFMA] EAX_7_1 23 with YMM;
        Avx512F "AVX-512F" [AVX512F] EBX_7 16 with ZMM;
        Avx512Dq "AVX-512DQ" [AVX512DQ] EBX_7 17 with ZMM;
        Avx512Cd "AVX-512CD" [AVX512CD] EBX_7 28 with ZMM;
        Avx512Bw "AVX-512BW" [AVX512BW] EBX_7 30 with ZMM;
        Avx512Vl "AVX-512VL" [AVX512VL] EBX_7 31 with ZMM;
        Avx512Ifma "AVX-512IFMA" [AVX512_IFMA] EBX_7 21 with ZMM;
        Avx512Vbmi "AVX-512VBMI" [AVX512_VBMI] ECX_7 1 with ZMM;
        Avx512Vbmi2 "AVX-512VBMI2" [AVX512_VBMI2] ECX_7 6 with ZMM;
        Avx512Vnni "AVX-512VNNI" [AVX512_VNNI] ECX_7 11 with ZMM;
        Avx512Bitalg "AVX-512BITALG" [AVX512_BITALG] ECX_7 12 with ZMM;
        Avx512Vpopcntdq "AVX-512VPOPCNTDQ" [AVX512_VPOPCNTDQ] ECX_7 14 with ZMM;
        Avx512Er "AVX-512ER" [AVX512ER] EBX_7 27 with ZMM;
        Avx512Pf "AVX-512PF" [AVX512PF] EBX_7 26 with ZMM;
        Avx512Bf16 "AVX-512BF16" [AVX512_BF16] EAX_7_1 5 with ZMM;
        Avx512Fp16 "AVX-512FP16" [AVX512_FP16] EDX_7 23 with ZMM;
        Amx "AMX" [AMX_TILE AMX_INT8 AMX_BF16] EDX_7 24 with TILES;
    }
    feature_of_disarm {
        Neon "NEON" [SIMD] HWCAP 1;
        ArmAes "AES" [AES] HWCAP 3, emulated;
        Sha2 "SHA2" [SHA2] HWCAP 6, emulated;
        Crc32 "CRC32" [CRC] HWCAP 7, emulated;
        Lse "LSE (ARMv8.1)" [LSE] HWCAP 8, emulated;
        // It has no bit of its own, and came with LSE.
        Lor "LOR (ARMv8.1)" [LOR] HWCAP 8, emulated;
        Rdm "RDM (ARMv8.1)" [RDMA] HWCAP 12, emulated;
        Fp16 "FP16 (ARMv8.2)" [FP_F16 SIMD_F16] HWCAP 10, emulated;
        DotProd "DotProd (ARMv8.2)" [DOTPROD] HWCAP 20, emulated;
        Fhm "FHM (ARMv8.2)" [FP_16_V8_2A] HWCAP 23, emulated;
        Sha3 "SHA3 (ARMv8.2)" [SHA3] HWCAP 17, emulated;
        Sm4 "SM4 (ARMv8.2)" [SM4] HWCAP 19;
        Jscvt "JSCVT (ARMv8.3)" [JSCVT] HWCAP 13, emulated;
        Fcma "FCMA (ARMv8.3)" [COMPNUM] HWCAP 14, emulated;
        Rcpc "RCpc (ARMv8.3)" [RCPC] HWCAP 15, emulated;
        PAuth "PAuth (ARMv8.3)" [PAUTH] HWCAP 30;
        Rcpc2 "RCpc2 (ARMv8.4)" [RCPC2] HWCAP 26, emulated;
        FlagM "FlagM (ARMv8.4)" [FLAGM] HWCAP 27;
        FlagM2 "FlagM2 (ARMv8.5)" [FLAGMANIP] HWCAP2 7;
        Sb "SB (ARMv8.5)" [SB] HWCAP 29;
        Frintts "FRINTTS (ARMv8.5)" [FRINTTS] HWCAP2 8;
        I8mm "I8MM (ARMv8.6)" [I8MM] HWCAP2 13, emulated;
        Bf16 "BF16 (ARMv8.6)" [BFLOAT16] HWCAP2 14, emulated;
        Mops "MOPS (ARMv8.8)" [MOPS] HWCAP2 43;
        Sve "SVE" [SVE] HWCAP 22;
        SveI8mm "SVE-I8MM" [I8MM_SVE] HWCAP2 9;
        SveBf16 "SVE-BF16" [BFLOAT16_SVE] HWCAP2 12;
        Sve2 "SVE2 (ARMv9)" [SVE2] HWCAP2 1;
        Sme "SME (ARMv9.2)" [SME] HWCAP2 23;
        Sme2 "SME2 (ARMv9.2)" [SME2] HWCAP2 37;
        IdRegisters "HWCAP_CPUID" [] HWCAP 11;
    }
}

impl Feature {
    pub fn arch(self) -> Arch {
        if matches!(self.sign().word, Word::Hwcap(_)) { Arch::Aarch64 } else { Arch::X86_64 }
    }

    /// Its name without the version of the architecture.
    pub fn short_name(self) -> &'static str {
        self.name().split_once(" (").map_or(self.name(), |(short, _)| short)
    }
}

/// A set, with a bit for each. Those of x86-64 all lie in the lower half.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Features(pub u128);
const _: () = assert!(Feature::Amx as u32 <= 63 && Feature::ALL.len() <= 128);

impl Features {
    pub fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        Self(features.into_iter().fold(0, |bits, feature| bits | 1 << feature as u32))
    }
}

impl core::ops::BitOr for Features {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
