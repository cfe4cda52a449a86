//! Counts what is emulated, by library, for the summary of `keelblas run`.

use std::ffi::CStr;
use std::os::fd::AsRawFd;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

use keelblas_interpose::{maps, sys};

use crate::counts::{Counts, Feature, Library, VARIABLE};

static COUNTS: AtomicPtr<Counts> = AtomicPtr::new(null_mut());

/// A variable, unless the program is set-user-ID.
pub fn setting(name: &CStr) -> Option<&'static CStr> {
    // SAFETY: the name is a C string, and so is any value. `getenv` takes no lock.
    unsafe {
        let value = libc::getenv(name.as_ptr());
        (!value.is_null() && libc::getauxval(libc::AT_SECURE) == 0).then(|| CStr::from_ptr(value))
    }
}

/// Maps the file, at load or at a trap in an earlier constructor. Only a sealed one will do, since
/// touching a file that has been truncated raises SIGBUS.
pub fn open() -> Option<&'static Counts> {
    static TRIED: AtomicBool = AtomicBool::new(false);
    if !TRIED.load(Relaxed) && !TRIED.swap(true, Relaxed) {
        let file = sys::open(setting(VARIABLE)?, libc::O_RDWR | libc::O_NONBLOCK)?;
        let (descriptor, access) = (file.as_raw_fd(), libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: the descriptor is ours, and the mapping is new.
        let mapping = unsafe {
            let is_sealed =
                libc::fcntl(descriptor, libc::F_GET_SEALS).max(0) & libc::F_SEAL_SHRINK != 0;
            if !is_sealed
                || libc::lseek(descriptor, 0, libc::SEEK_END) != size_of::<Counts>() as i64
            {
                return None;
            }
            libc::mmap(null_mut(), size_of::<Counts>(), access, libc::MAP_SHARED, descriptor, 0)
        };
        if mapping != libc::MAP_FAILED {
            COUNTS.store(mapping.cast(), Release);
        }
    }
    // SAFETY: null, or a mapping of that size that is never unmapped.
    unsafe { COUNTS.load(Acquire).as_ref() }
}

/// A mapping in which something has trapped, so that /proc is read once for each.
struct Known {
    start: AtomicU64,
    /// Set last.
    end: AtomicU64,
    offset: AtomicU64,
    slot: AtomicUsize,
}

static KNOWN: [Known; 256] = [const {
    Known {
        start: AtomicU64::new(0),
        end: AtomicU64::new(0),
        offset: AtomicU64::new(0),
        slot: AtomicUsize::new(0),
    }
}; 256];
static USED: AtomicUsize = AtomicUsize::new(0);

fn slot_of(counts: &Counts, path: &[u8]) -> Option<usize> {
    let key = path.iter().fold(0u64, |hash, &c| hash.wrapping_mul(131) ^ u64::from(c)) << 1 | 1;
    counts.iter().position(|library| match library.key.compare_exchange(0, key, Relaxed, Relaxed) {
        Ok(_) => {
            library.path.iter().zip(path).for_each(|(byte, &c)| byte.store(c, Relaxed));
            true
        }
        Err(other) => other == key,
    })
}

#[inline(never)]
fn learn(counts: &Counts, pc: u64) -> Option<&'static Known> {
    let known = KNOWN.get(USED.fetch_add(1, Relaxed))?;
    maps::for_each(&mut [0; 1024], |map| {
        if map.addresses.contains(&(pc as usize)) {
            known.slot.store(slot_of(counts, map.path.to_bytes()).unwrap_or(usize::MAX), Relaxed);
            known.offset.store(map.offset as u64, Relaxed);
            known.start.store(map.addresses.start as u64, Relaxed);
            known.end.store(map.addresses.end as u64, Release);
        }
    });
    (known.end.load(Relaxed) != 0).then_some(known)
}

pub fn count_trap(pc: u64, feature: Feature) -> Option<&'static Library> {
    let counts = open()?;
    let holds = |known: &&Known| pc < known.end.load(Acquire) && pc >= known.start.load(Relaxed);
    let known = KNOWN.iter().take(USED.load(Relaxed)).find(holds).or_else(|| learn(counts, pc))?;
    let library = counts.get(known.slot.load(Relaxed))?;
    if library.traps[feature as usize].fetch_add(1, Relaxed) % 128 == 0 {
        library.sample.store(pc - known.start.load(Relaxed) + known.offset.load(Relaxed), Relaxed);
    }
    Some(library)
}
