//! Which instructions translated code may use.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use keelblas_protocol::features::{Feature, Word};
use keelblas_protocol::processor;
use keelblas_protocol::report::Record;

pub const WITH_VEX: [Feature; 6] = {
    use Feature::*;
    [Avx, Avx2, Fma, F16c, Bmi1, Bmi2]
};

/// A bit for each feature that the processor has. The emulated ones all fit.
static PRESENT: AtomicU64 = AtomicU64::new(0);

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
