//! KEELBLAS_STATS_FILE: calls and time for each routine, added up over every process of a run.
//!
//! Touching a mapping of a file that has been truncated raises SIGBUS. So only a file that is sealed
//! against shrinking is mapped, and any other is read and written under a lock, which is slower.

use super::file::File;
use super::os::{self, Text};
use super::seqlock::SeqLock;
use super::settings::Setting;
use core::ffi::CStr;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU64};

/// A slot's words: a hash of the name (zero while the slot is free), the name, and the two counts.
const KEY: usize = 0;
const NAME: core::ops::Range<usize> = 1..4;
const CALLS: usize = 4;
const NANOSECONDS: usize = 5;
type Slot = [AtomicU64; 6];
const SLOTS: usize = 512;
const BYTES: usize = SLOTS * size_of::<Slot>();

static SETTING: Setting = Setting::new(c"KEELBLAS_STATS_FILE", "");
static MAPPING: AtomicPtr<[Slot; SLOTS]> = AtomicPtr::new(null_mut());
/// The path of a file that is not mapped. It is opened for each call, since hosts close descriptors.
static PATH: SeqLock<Text<{ libc::PATH_MAX as usize }>> = SeqLock::new();

fn open(path: &CStr) -> Option<File> {
    let file = File::open(path, libc::O_RDWR).filter(|file| file.size() == Some(BYTES));
    if file.is_none() {
        SETTING.complain(format_args!("it must be a writable file of {BYTES} bytes"));
    }
    file
}

/// Says whether there is a file to count in.
#[cold]
pub fn start() -> bool {
    // A set-user-ID program must not write to a file of its user's choosing.
    // SAFETY: it has no preconditions.
    let trusted = unsafe { libc::getauxval(libc::AT_SECURE) } == 0;
    let Some(path) = SETTING.absolute_path().filter(|_| trusted) else { return false };
    let Some(file) = open(path.as_c_str()) else { return false };
    // SAFETY: the descriptor is ours.
    let seals = unsafe { libc::fcntl(file.descriptor(), libc::F_GET_SEALS) }.max(0);
    match (seals & libc::F_SEAL_SHRINK != 0).then(|| os::map_file(&file, BYTES)).flatten() {
        Some(mapping) => MAPPING.store(mapping.as_ptr().cast(), Release),
        None => PATH.set(path),
    }
    true
}

/// Adds a call to `slot`, unless that belongs to another routine.
fn add(slot: &Slot, key: u64, routine: &str, nanoseconds: u64) -> bool {
    match slot[KEY].compare_exchange(0, key, Relaxed, Relaxed) {
        Ok(_) => {
            for (word, letters) in slot[NAME].iter().zip(routine.as_bytes().chunks(8)) {
                let bytes = core::array::from_fn(|i| letters.get(i).copied().unwrap_or(0));
                word.store(u64::from_ne_bytes(bytes), Relaxed);
            }
        }
        Err(other) if other != key => return false,
        Err(_) => {}
    }
    slot[CALLS].fetch_add(1, Relaxed);
    slot[NANOSECONDS].fetch_add(nanoseconds, Relaxed);
    true
}

pub fn count(routine: &str, nanoseconds: u64) {
    let key =
        routine.bytes().fold(0u64, |hash, c| (hash ^ u64::from(c)).wrapping_mul(0x100_0000_01b3))
            | 1;
    let mut probes = (0..SLOTS).map(|probe| ((key >> 8) as usize + probe) % SLOTS);
    let add = |slot: &Slot| add(slot, key, routine, nanoseconds);
    // SAFETY: null, or a mapping of that size that is never unmapped.
    if let Some(slots) = unsafe { MAPPING.load(Acquire).as_ref() } {
        probes.any(|index| add(&slots[index]));
    } else {
        count_in_file(&mut probes, &add);
    }
}

#[inline(never)]
fn count_in_file(
    probes: &mut dyn Iterator<Item = usize>,
    add: &dyn Fn(&Slot) -> bool,
) -> Option<()> {
    let file = open(PATH.get()?.as_c_str())?;
    // SAFETY: the descriptor is ours.
    let flock = |operation| unsafe { libc::flock(file.descriptor(), operation) };
    while flock(libc::LOCK_EX) != 0
        && std::io::Error::last_os_error().raw_os_error() == Some(libc::EINTR)
    {}
    let mut update = || {
        for offset in probes.map(|index| index * size_of::<Slot>()) {
            let mut bytes = [[0; 8]; 6];
            file.read_at(offset, bytes.as_flattened_mut())
                .filter(|read| read.len() == size_of::<Slot>())?;
            let slot = bytes.map(|word| u64::from_ne_bytes(word).into());
            if add(&slot) {
                return file.write_at(
                    offset,
                    slot.map(|word| word.into_inner().to_ne_bytes()).as_flattened(),
                );
            }
        }
        None
    };
    let outcome = update();
    // Closing would not release the lock if a fork has copied the descriptor.
    flock(libc::LOCK_UN);
    outcome
}
