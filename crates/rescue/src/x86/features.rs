//! What this processor has.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use keelblas_protocol::features::{Arch, Feature, Features, Word};
use keelblas_protocol::processor;
use keelblas_protocol::report::Record;

pub const WITH_VEX: [Feature; 6] = {
    use Feature::*;
    [Avx, Avx2, Fma, F16c, Bmi1, Bmi2]
};

/// A bit for each feature that the processor has. The emulated ones all fit.
static PRESENT: AtomicU64 = AtomicU64::new(0);

static XCR0: AtomicU64 = AtomicU64::new(0);

/// The parts of the processor's state that the kernel has enabled.
pub fn xcr0() -> u64 {
    XCR0.load(Relaxed)
}

/// Those of this architecture among them that it lacks.
pub fn lacking(features: Features) -> Features {
    features.iter().filter(|&feature| feature.arch() == Arch::HOST && !has(feature)).collect()
}

pub fn has(feature: Feature) -> bool {
    PRESENT.load(Relaxed).checked_shr(feature as u32).is_some_and(|bits| bits & 1 == 1)
}

/// Whether there may be anything to translate.
pub fn lacks_vex() -> bool {
    !WITH_VEX.into_iter().all(has)
}

pub fn hide(features: &[Feature]) {
    features.iter().for_each(|&feature| _ = PRESENT.fetch_and(!(1 << feature as u32), Relaxed));
}

pub fn ask_processor() {
    let mut present = 0;
    processor::describe(|record| {
        if let Record::Xcr0(enabled) = record {
            XCR0.store(enabled, Relaxed);
        }
        for &feature in Feature::ALL.iter().take(64) {
            let (sign, bit) = (feature.sign(), 1 << feature as u32);
            match (record, sign.word) {
                (Record::Cpuid(leaf, subleaf, words), Word::Cpuid(a, b, word))
                    if (leaf, subleaf) == (a, b) =>
                {
                    present |= bit * (words[word] >> sign.bit & 1);
                }
                // This record comes last.
                (Record::Xcr0(enabled), _) if enabled & sign.xcr0 != sign.xcr0 => present &= !bit,
                _ => {}
            }
        }
    });
    PRESENT.store(present, Relaxed);
}
