//! The file in which the rescue library counts for `keelblas run`.

use core::sync::atomic::{AtomicU8, AtomicU64};
use keelblas_os::environment::Setting;

pub static FILE: Setting = Setting::new(c"KEELBLAS_RESCUE_FILE", "");

/// A count for each [`Feature`](crate::features::Feature).
pub type ByFeature = [AtomicU64; 128];
const _: () = assert!(crate::features::Feature::ALL.len() <= size_of::<ByFeature>() / 8);

/// What all the processes of a run emulated in one library.
#[repr(C)]
pub struct Library {
    /// A hash of the path, or zero while the slot is free.
    pub key: AtomicU64,
    /// The offset in the file of an instruction that is emulated often.
    pub sample: AtomicU64,
    /// The stretches of code that were translated. What runs in them is not counted.
    pub translations: AtomicU64,
    /// The [`Features`](crate::features::Features) that it was told are there.
    pub told: AtomicU64,
    /// The instructions that trapped.
    pub traps: ByFeature,
    /// And those that ran from a rewritten site.
    pub jumps: ByFeature,
    /// Padded with NULs. Empty for code that was generated at run time.
    pub path: [AtomicU8; 768],
}

pub type Counts = [Library; 128];
