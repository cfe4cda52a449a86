//! The default executor: our own team of workers, woken when a call is worth it.

use super::job::Job;
use super::pool::Pool;
use super::team::{Leader, Team};
use crate::host::{fork, os, threads};
use core::cell::UnsafeCell;
use keelblas_core::context::{Executor, Serial, Tasks};

/// The least work, in cycles, that repays waking workers for one call. A wake-up costs the caller
/// several microseconds, and the worker arrives tens later with cold caches.
const WORTH_WAKING: usize = 1_000_000;
/// How long a worker watches for the next job before it sleeps, in nanoseconds.
const LINGER: u64 = 200_000;

/// What only the team's leader touches.
struct LeaderState {
    pool: Pool,
    /// When a call last went without workers because they slept, and the cost of such calls since
    /// the last pause.
    unaided: (u64, usize),
}

impl LeaderState {
    const NEW: Self = Self { pool: Pool::new(), unaided: (0, 0) };

    /// A run of small calls wakes the workers as one large call would.
    fn worth_waking(&mut self, cost: usize) -> bool {
        let (now, (then, earlier)) = (os::now(), self.unaided);
        self.unaided =
            (now, cost.saturating_add(if now - then < 2 * LINGER { earlier } else { 0 }));
        self.unaided.1 >= WORTH_WAKING
    }
}

struct Guarded(UnsafeCell<LeaderState>);

// SAFETY: only the holder of the team's `Leader` looks inside.
unsafe impl Sync for Guarded {}

static TEAM: Team = Team::new();
static STATE: Guarded = Guarded(UnsafeCell::new(LeaderState::NEW));

/// Runs `work` as the team's leader, unless another call is.
fn lead<R>(work: impl FnOnce(&mut Leader, &mut LeaderState) -> R) -> Option<R> {
    /// The old pool is forgotten, not dropped: its locks may be held by threads that are gone.
    extern "C" fn forget_workers() {
        // SAFETY: the child has one thread, which is in `fork`.
        unsafe { STATE.0.get().write(LeaderState::NEW) };
        TEAM.reset();
    }
    static IN_CHILD: fork::Handler = fork::Handler::new(forget_workers);

    let mut leader = IN_CHILD.register().then(|| TEAM.lead())??;
    // SAFETY: we lead the team.
    Some(work(&mut leader, unsafe { &mut *STATE.0.get() }))
}

fn worker() {
    let (mut until, mut turn) = (os::now() + LINGER, 0);
    loop {
        if TEAM.help() {
            (until, turn) = (os::now() + LINGER, 0);
        } else if turn % 64 == 63 && os::now() > until && TEAM.retire() {
            return;
        }
        os::pause(turn);
        turn += 1;
    }
}

/// A caller that finds the team busy works alone.
pub struct Workers;

// SAFETY: `Leader::run` hands out each task once, and waits for every worker that joined.
unsafe impl Executor for Workers {
    fn threads(&self, cost: usize) -> usize {
        let workers = lead(|leader, state| {
            let wanted = leader.awake() > 0 || state.worth_waking(cost);
            if wanted { state.pool.grow(threads::limit().0 - 1) } else { 0 }
        });
        1 + workers.unwrap_or(0)
    }

    fn run(&self, threads: usize, count: usize, task: Tasks) {
        let job = Job::new(count, task);
        match lead(|leader, state| leader.run(&job, threads - 1, || state.pool.spawn(worker))) {
            Some(reports) => job.finish(reports),
            None => Serial.run(1, count, task),
        }
    }
}
