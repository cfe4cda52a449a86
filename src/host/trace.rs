//! Saying what the library does: KEELBLAS_VERBOSE and KEELBLAS_STATS_FILE.

use super::settings::{Setting, spells};
use super::{cpu, os, threads};
use core::ffi::CStr;
use core::fmt::Write;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use keelblas_core::kernel::KernelSet;

pub const VERSION: &CStr =
    match CStr::from_bytes_with_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes()) {
        Ok(version) => version,
        Err(_) => panic!("the version is a C string"),
    };

/// One routine's counts in the statistics file, which every process of a run maps.
#[repr(C)]
struct Counts {
    /// A hash of the name, or zero while the slot is free.
    key: AtomicU64,
    name: [AtomicU64; 3],
    calls: AtomicU64,
    nanoseconds: AtomicU64,
}
type Statistics = [Counts; 512];

static QUIET: AtomicPtr<KernelSet> = AtomicPtr::new(null_mut());
static STARTED: AtomicBool = AtomicBool::new(false);
static EACH_CALL: AtomicBool = AtomicBool::new(false);
static STATISTICS: AtomicPtr<Statistics> = AtomicPtr::new(null_mut());

/// The kernels, if calls may skip `record`. They may not until the first has read the settings.
#[inline(always)]
pub fn quiet_kernels() -> Option<&'static KernelSet> {
    // SAFETY: null, or a static that never changes.
    unsafe { QUIET.load(Relaxed).as_ref() }
}

/// The standard hook may take the loader's lock, and more stack than the caller has.
fn report_panics() {
    static DONE: AtomicBool = AtomicBool::new(false);
    if !DONE.swap(true, Relaxed) {
        std::panic::set_hook(Box::new(|panic| os::say(format_args!("keelblas: {panic}"))));
    }
}

fn verbosity(text: &str) -> Option<usize> {
    let any_of = |words: [&str; 3]| words.iter().any(|word| spells(text, word));
    let by_name = [["off", "no", "false"], ["on", "yes", "true"]].into_iter().position(any_of);
    text.parse().ok().filter(|&level| level <= 2).or(by_name)
}

#[cold]
fn start() {
    static VERBOSE: Setting =
        Setting::new(c"KEELBLAS_VERBOSE", "0, 1 (the kernels and threads) or 2 (every call)");
    static STATS_FILE: Setting = Setting::new(c"KEELBLAS_STATS_FILE", "");
    static GREETED: AtomicBool = AtomicBool::new(false);

    let (level, arch) = (VERBOSE.get(verbosity).unwrap_or(0), cpu::chosen().0);
    report_panics();
    threads::check_setting();
    if level > 0 && !GREETED.swap(true, Relaxed) {
        let (version, kernels) =
            (VERSION.to_bytes().escape_ascii(), arch.name().to_bytes().escape_ascii());
        let threads = threads::limit().0;
        let plural = if threads == 1 { "" } else { "s" };
        os::say(format_args!("keelblas {version}: {kernels} kernels, {threads} thread{plural}"));
    }
    // A set-user-ID program must not write to a file of its user's choosing.
    // SAFETY: it has no preconditions.
    let trusted = unsafe { libc::getauxval(libc::AT_SECURE) } == 0;
    if let Some(path) = os::variable(c"KEELBLAS_STATS_FILE").filter(|_| trusted) {
        match os::map_file(path, size_of::<Statistics>()) {
            Some(mapping) => STATISTICS.store(mapping.as_ptr().cast(), Release),
            None => STATS_FILE.complain(format_args!(
                "it must be a writable file of {} bytes",
                size_of::<Statistics>()
            )),
        }
    }
    EACH_CALL.store(level == 2, Relaxed);
    if level < 2 && STATISTICS.load(Relaxed).is_null() {
        QUIET.store((&raw const *cpu::kernels()).cast_mut(), Relaxed);
    }
    STARTED.store(true, Release);
}

fn count(statistics: &Statistics, routine: &str, nanoseconds: u64) {
    let key =
        routine.bytes().fold(0u64, |hash, c| (hash ^ u64::from(c)).wrapping_mul(0x100_0000_01b3))
            | 1;
    let probes = (0..statistics.len())
        .map(|probe| &statistics[((key >> 8) as usize + probe) % statistics.len()]);
    for slot in probes {
        match slot.key.compare_exchange(0, key, Relaxed, Relaxed) {
            Ok(_) => {
                for (word, letters) in slot.name.iter().zip(routine.as_bytes().chunks(8)) {
                    let bytes = core::array::from_fn(|i| letters.get(i).copied().unwrap_or(0));
                    word.store(u64::from_ne_bytes(bytes), Relaxed);
                }
            }
            Err(other) if other != key => continue,
            Err(_) => {}
        }
        slot.calls.fetch_add(1, Relaxed);
        slot.nanoseconds.fetch_add(nanoseconds, Relaxed);
        return;
    }
}

/// Makes a call and reports it, with those of its integer arguments that are sizes.
pub fn record(routine: &str, arguments: &[(&str, Option<isize>)], call: &mut dyn FnMut()) {
    const SIZES: [&str; 10] =
        ["m", "n", "k", "kl", "ku", "nrhs", "rows", "cols", "group_count", "batch_size"];
    if !STARTED.load(Acquire) {
        start();
    }
    let began = os::now();
    call();
    let nanoseconds = os::now() - began;
    // SAFETY: null, or a mapping of that size that is never unmapped.
    if let Some(statistics) = unsafe { STATISTICS.load(Acquire).as_ref() } {
        count(statistics, routine, nanoseconds);
    }
    if EACH_CALL.load(Relaxed) {
        let mut line = os::Text::<200>::from_bytes(routine.as_bytes());
        for (name, value) in arguments.iter().filter(|(name, _)| SIZES.contains(name)) {
            let _ = value.map(|value| write!(line, " {name}={value}"));
        }
        let (line, tenths) = (line.as_c_str().to_bytes().escape_ascii(), nanoseconds / 100);
        os::say(format_args!("keelblas: {line} {}.{} us", tenths / 10, tenths % 10));
    }
}
