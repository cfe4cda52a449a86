//! One call's tasks, as another thread must run them: in the caller's floating-point modes, and
//! with their flags and any panic carried back.

use super::{fpenv, team};
use keelblas_core::context::Tasks;
use keelblas_core::tuning::CACHE_LINE;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Reported beside the floating-point flags, none of which uses this bit.
const PANICKED: u32 = 1 << 24;

/// The cache lines of the caller's stack that hold the closures of a short task.
const CLOSURE_LINES: usize = 16;

pub struct Job<'a> {
    count: usize,
    task: Tasks<'a>,
    control: u32,
}

impl<'a> Job<'a> {
    pub fn new(count: usize, task: Tasks<'a>) -> Self {
        Self { count, task, control: fpenv::control() }
    }

    /// Gives the caller what its workers reported.
    pub fn finish(self, reports: u32) {
        fpenv::raise(reports & !PANICKED);
        if reports & PANICKED != 0 {
            resume_unwind(Box::new(()));
        }
    }
}

impl team::Job for Job<'_> {
    fn tasks(&self) -> usize {
        self.count
    }

    fn run(&self, task: usize) {
        #[cfg(feature = "planted-panic")]
        super::planted::in_task();
        (self.task)(task);
    }

    fn as_worker(&self, work: &dyn Fn()) -> u32 {
        // The task is a chain of closures in the caller's frames, just above the job. Fetched one
        // after another from its cache, they would take longer than a short task does.
        for line in 1..=CLOSURE_LINES {
            keelblas_core::prefetch((&raw const *self).wrapping_byte_add(line * CACHE_LINE));
        }
        let own = fpenv::replace(fpenv::State { control: self.control, flags: 0 });
        let outcome = catch_unwind(AssertUnwindSafe(work));
        // The thread may be one of the host's.
        fpenv::replace(own).flags | if outcome.is_err() { PANICKED } else { 0 }
    }
}
