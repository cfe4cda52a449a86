//! A processor as a report describes it.

pub mod emulation;
pub mod numpy;
pub mod refusal;

use std::collections::BTreeMap;

pub use keelblas_protocol::features::{Arch, Feature};
use keelblas_protocol::features::{Sign, Word};
use keelblas_protocol::processor;
use keelblas_protocol::report::Record;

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
        let mut cpu = Self::new(Arch::HOST);
        processor::describe(|record| cpu.learn(record));
        cpu
    }

    /// Takes in a record, if that is about the processor.
    pub fn learn(&mut self, record: Record) {
        match record {
            Record::Cpuid(leaf, subleaf, words) => _ = self.cpuid.insert((leaf, subleaf), words),
            Record::Xcr0(bits) => self.xcr0 = Some(bits),
            Record::Hwcap(words) => self.hwcap = Some(words),
            Record::Midr(value) => self.midr = Some(value),
            _ => {}
        }
    }

    pub fn support(&self, feature: Feature) -> Support {
        let Sign { word, bit, xcr0 } = feature.sign();
        let word = match word {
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
            Some(word) if word >> bit & 1 == 0 => Support::Absent,
            Some(_) if xcr0 & !self.xcr0.unwrap_or(0) != 0 => Support::Disabled,
            Some(_) => Support::Present,
        }
    }

    /// Whether the report has all the lines that say what it can run.
    pub fn is_described(&self) -> bool {
        self.arch.features().all(|feature| self.support(feature) != Support::Unknown)
    }

    pub fn lacks(&self, feature: Feature) -> bool {
        self.support(feature).is_lacking()
    }

    pub fn lacking(&self) -> impl Iterator<Item = Feature> {
        self.arch.features().filter(|&feature| self.lacks(feature))
    }

    pub fn features(&self) -> impl Iterator<Item = &'static str> {
        let all = self.arch.features();
        all.filter(|&feature| self.support(feature) == Support::Present).map(Feature::name)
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
