//! Running a job on the host's OpenMP team.
//!
//! Those threads spin between the host's own parallel regions, so workers of ours would have to
//! fight them for the cores.

use super::job::Job;
use super::team::{Claims, End, Job as _};
use crate::host::neighbours::Parallel;
use core::ffi::c_void;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

struct Region<'a> {
    parallel: Parallel,
    threads: usize,
    job: &'a Job<'a>,
    claims: Claims,
    reports: AtomicU32,
}

extern "C" fn on_each_thread(region: *mut c_void) {
    // SAFETY: `run` passed it, and waits for the region to end.
    let Region { parallel, threads, job, claims, reports } = unsafe { &*region.cast::<Region>() };
    let number = (parallel.thread_number)() as usize;
    if number < *threads {
        let end = if number == 0 { End::Front } else { End::Back };
        reports.fetch_or(job.as_worker(&|| claims.run_all(*job, end)), Relaxed);
    }
}

/// Runs every task once, and returns what the threads reported.
pub fn run(parallel: Parallel, threads: usize, job: &Job) -> u32 {
    let region =
        Region { parallel, threads, job, claims: Claims::new(), reports: AtomicU32::new(0) };
    // The region has the default size, since GNU's runtime ends the threads that a smaller one
    // leaves out, and starts them again for the host's next.
    // SAFETY: the runtime is the caller's dependency, and `on_each_thread` does not unwind.
    unsafe { (parallel.region)(on_each_thread, (&raw const region).cast_mut().cast(), 0, 0) };
    region.reports.into_inner()
}
