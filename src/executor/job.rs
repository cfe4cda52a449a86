//! One call's tasks, as another thread must run them: in the caller's floating-point modes, and
//! with their flags and any panic carried back.

use super::{fpenv, team};
use keelblas_core::context::Tasks;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Reported beside the floating-point flags, none of which uses this bit.
const PANICKED: u32 = 1 << 24;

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
        let own = fpenv::replace(fpenv::State { control: self.control, flags: 0 });
        let outcome = catch_unwind(AssertUnwindSafe(work));
        // The thread may be one of the host's.
        fpenv::replace(own).flags | if outcome.is_err() { PANICKED } else { 0 }
    }
}
