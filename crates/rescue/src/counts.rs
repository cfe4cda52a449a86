//! The layout of the file that `KEELBLAS_RESCUE_FILE` names. The command includes this file.

use std::ffi::CStr;
use std::sync::atomic::{AtomicU8, AtomicU64};

pub const VARIABLE: &CStr = c"KEELBLAS_RESCUE_FILE";

macro_rules! features {
    ($($feature:ident $name:literal)*) => {
        #[allow(dead_code)] // Each architecture emulates only its own.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Feature { $($feature),* }

        /// In the order of [`Feature`].
        pub const FEATURE_NAMES: &[&str] = &[$($name),*];
    };
}
features! {
    Sse3 "SSE3" Ssse3 "SSSE3" Sse41 "SSE4.1" Sse42 "SSE4.2" Popcnt "POPCNT" Lahf "LAHF"
    Movbe "MOVBE" Aes "AES" Pclmul "PCLMULQDQ"
    Lse "LSE" Rcpc "RCpc" Rcpc2 "RCpc2" Rdm "RDM" Dot "DotProd" Half "FP16"
}

/// What all the processes of a run emulated in one library.
#[repr(C)]
pub struct Library {
    /// A hash of the path, or zero while the slot is free.
    pub key: AtomicU64,
    /// The offset in the file of an instruction that is emulated often.
    pub sample: AtomicU64,
    /// For each feature, the instructions that trapped.
    pub traps: [AtomicU64; FEATURE_NAMES.len()],
    /// And those that ran from a rewritten site.
    pub jumps: [AtomicU64; FEATURE_NAMES.len()],
    /// Padded with NULs. Empty for code that was generated at run time.
    pub path: [AtomicU8; 768],
}

pub type Counts = [Library; 128];
