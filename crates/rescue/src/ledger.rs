//! Counts what is emulated, by library, for the summary of `keelblas run`.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use keelblas_os::file::File;
use keelblas_protocol::features::Feature;
use keelblas_protocol::rescue::{Counts, FILE, Library};

use crate::region::Region;

/// Maps the file, at load or at a trap in an earlier constructor.
pub fn open() -> Option<&'static Counts> {
    static COUNTS: AtomicPtr<Counts> = AtomicPtr::new(null_mut());
    static TRIED: AtomicBool = AtomicBool::new(false);
    if !TRIED.load(Relaxed) && !TRIED.swap(true, Relaxed) {
        let file = File::open_to_update(FILE.path::<256>()?.as_c_str())?;
        if file.is_sealed() && file.size() == Some(size_of::<Counts>()) {
            COUNTS.store(file.map_shared(size_of::<Counts>())?.as_ptr().cast(), Release);
        }
    }
    // SAFETY: null, or a mapping of that size that is never unmapped.
    unsafe { COUNTS.load(Acquire).as_ref() }
}

/// The counts for the library at `path`.
pub fn library(path: &[u8]) -> Option<&'static Library> {
    let key = path.iter().fold(0u64, |hash, &c| hash.wrapping_mul(131) ^ u64::from(c)) << 1 | 1;
    open()?.iter().find(|library| match library.key.compare_exchange(0, key, Relaxed, Relaxed) {
        Ok(_) => {
            library.path.iter().zip(path).for_each(|(byte, &c)| byte.store(c, Relaxed));
            true
        }
        Err(other) => other == key,
    })
}

pub fn count_trap(region: &Region, pc: usize, feature: Feature) {
    if let Some(library) = region.counts
        && library.traps[feature as usize].fetch_add(1, Relaxed) % 128 == 0
    {
        library.sample.store(region.offset_in_file(pc) as u64, Relaxed);
    }
}

pub fn count_jump(region: &Region, feature: Feature) {
    region.counts.inspect(|library| _ = library.jumps[feature as usize].fetch_add(1, Relaxed));
}

#[cfg(target_arch = "x86_64")]
pub fn count_translation(region: &Region) {
    region.counts.inspect(|library| _ = library.translations.fetch_add(1, Relaxed));
}

#[cfg(target_arch = "x86_64")]
pub fn note_told(region: &Region, told: keelblas_protocol::features::Features) {
    region.counts.inspect(|library| _ = library.told.fetch_or(told.0 as u64, Relaxed));
}
