//! How many threads a call may use.

use super::settings::{Setting, foreign_thread_count, thread_count};
use super::{cgroup, neighbours, os};
use core::ffi::CStr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The most threads, whatever is asked for.
pub const MOST: usize = 256;
/// Beyond this many threads a processor, a request is taken for a mistake.
const MOST_PER_CPU: usize = 4;

static OURS: Setting =
    Setting::new(c"KEELBLAS_NUM_THREADS", "a whole number of threads, 1 or more");

/// Where a count may come from, strongest first. Those from `FOREIGN` on are variables.
const SOURCES: [&CStr; 11] = [
    c"set by the program",
    c"KEELBLAS_NUM_THREADS",
    c"the processors that this process may run on",
    c"the CPU quota of this process's control group",
    c"OPENBLAS_NUM_THREADS",
    c"OPENBLAS_DEFAULT_NUM_THREADS",
    c"GOTO_NUM_THREADS",
    c"MKL_NUM_THREADS",
    c"BLIS_NUM_THREADS",
    c"BLIS_NT",
    c"OMP_NUM_THREADS",
];
const PROGRAM: usize = 0;
const OUR_VARIABLE: usize = 1;
const AFFINITY: usize = 2;
const QUOTA: usize = 3;
const FOREIGN: usize = 4;

/// A count and its source, worked out on first use.
struct Known(AtomicUsize);

impl Known {
    fn get(&self, work_out: fn() -> (usize, usize)) -> (usize, usize) {
        let mut both = self.0.load(Relaxed);
        if both == 0 {
            let (count, source) = work_out();
            both = count << 8 | source;
            self.0.store(both, Relaxed);
        }
        (both >> 8, both & 0xff)
    }
}

static CPUS: Known = Known(AtomicUsize::new(0));
static DEFAULT: Known = Known(AtomicUsize::new(0));
static CHOSEN: AtomicUsize = AtomicUsize::new(0);

fn cpus() -> (usize, usize) {
    CPUS.get(|| {
        let affinity = os::affinity().min(MOST);
        cgroup::quota("")
            .filter(|&quota| quota < affinity)
            .map_or((affinity, AFFINITY), |quota| (quota, QUOTA))
    })
}

fn clamp(count: usize) -> usize {
    count.min(MOST_PER_CPU * cpus().0).min(MOST)
}

/// Our own setting, before other libraries have their say.
fn own() -> (usize, usize) {
    match CHOSEN.load(Relaxed) {
        0 => DEFAULT.get(|| {
            let foreign = || {
                let source = |i: usize| Some((foreign_thread_count(&SOURCES[i..=i])?.0, i));
                (FOREIGN..SOURCES.len()).find_map(source)
            };
            let asked = OURS.get(thread_count).map(|count| (count, OUR_VARIABLE)).or_else(foreign);
            asked.map_or_else(cpus, |(count, source)| (clamp(count), source))
        }),
        chosen => (chosen, PROGRAM),
    }
}

/// The threads that a call from this thread may use now, and why.
pub fn limit() -> (usize, &'static CStr) {
    let (count, source) = own();
    let firm = source <= OUR_VARIABLE;
    if count == 1 && firm {
        return (1, SOURCES[source]);
    }
    let ceiling = |may_raise: bool| if may_raise && !firm { count.max(cpus().0) } else { count };
    match neighbours::request().map(|request| request.threads.min(ceiling(request.deliberate))) {
        Some(asked) if asked != count => {
            (asked, c"a limit that the program gave to OpenBLAS or OpenMP")
        }
        _ => (count, SOURCES[source]),
    }
}

/// How many threads may well be computing at once, callers included.
pub fn expected() -> usize {
    own().0.max(cpus().0)
}

/// Zero restores the default.
pub fn set(count: usize) {
    CHOSEN.store(clamp(count), Relaxed);
}

/// Complains of a bad setting now, although the count is not needed until a large call.
pub fn check_setting() {
    OURS.get(thread_count);
}

/// A child often narrows its affinity or its variables before it computes.
pub fn forget() {
    CPUS.0.store(0, Relaxed);
    DEFAULT.0.store(0, Relaxed);
}
