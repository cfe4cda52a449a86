//! The default executor: our own team of workers, woken when a call is worth it.

use super::job::Job;
use super::pool::Pool;
use super::team::{Job as _, Leader, Team};
use super::timer::Timer;
use crate::host::{affinity, fork, os};
use core::cell::UnsafeCell;

/// The least work, in cycles, that repays waking workers for one call. A wake-up costs the caller
/// several microseconds, and the worker arrives tens later with cold caches.
const WORTH_WAKING: usize = 1_000_000;
/// How long a worker watches for the next job before it sleeps, in nanoseconds.
const LINGER: u64 = 200_000;

/// How long the workers sleep before their threads end, in seconds.
const IDLE: i64 = 1;

/// What only the team's leader touches.
struct LeaderState {
    pool: Pool,
    /// When a call last went without workers because they slept, and the cost of such calls since
    /// the last pause.
    unaided: (u64, usize),
}

impl LeaderState {
    const NEW: Self = Self { pool: Pool::new(), unaided: (0, 0) };

    fn wake_one(&self) -> bool {
        TIMER.call() || self.pool.spawn(worker)
    }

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
static TIMER: Timer = Timer::new();
static STATE: Guarded = Guarded(UnsafeCell::new(LeaderState::NEW));

/// Runs `work` as the team's leader, unless another call is.
fn lead<R>(work: impl FnOnce(&mut Leader, &mut LeaderState) -> R) -> Option<R> {
    /// The old pool is forgotten, not dropped: its locks may be held by threads that are gone.
    extern "C" fn forget_workers() {
        // SAFETY: the child has one thread, which is in `fork`.
        unsafe { STATE.0.get().write(LeaderState::NEW) };
        TEAM.reset();
        TIMER.reset();
    }
    static IN_CHILD: fork::Handler = fork::Handler::new(forget_workers);

    let mut leader = IN_CHILD.register().then(|| TEAM.lead())??;
    // SAFETY: we lead the team.
    Some(work(&mut leader, unsafe { &mut *STATE.0.get() }))
}

/// Helps with jobs until none has come for a while.
fn help(affinity: &mut affinity::Follower) {
    let (mut until, mut turn) = (os::now() + LINGER, 0);
    while turn % 64 != 63 || os::now() < until {
        affinity.follow();
        if TEAM.help() {
            (until, turn) = (os::now() + LINGER, 0);
        }
        os::pause(turn);
        turn += 1;
    }
}

/// Sleeps on the timer, and says whether the worker was called. If not, the pool has ended.
fn sleep() -> bool {
    let end_pool = |leader: &mut Leader, state: &mut LeaderState| {
        let idle = leader.awake() == 0 && TIMER.give_up();
        if idle {
            state.pool = Pool::new();
        }
        idle
    };
    while !TIMER.wait_for_call(IDLE) {
        if lead(end_pool) == Some(true) {
            return false;
        }
    }
    true
}

fn worker() {
    let (mut affinity, mut has_timer) = (affinity::Follower::default(), false);
    loop {
        help(&mut affinity);
        // The timer is taken first. A leader that saw us retire without it would queue a wake-up
        // in the pool, for the very thread that is about to sleep here.
        has_timer = has_timer || TIMER.take();
        if !TEAM.retire() {
            has_timer = has_timer && !TIMER.give_up();
        } else if has_timer && sleep() {
            has_timer = false;
        } else {
            return;
        }
    }
}

/// The threads for about `cost` cycles of work, at most `limit()`. A caller that finds the team busy
/// works alone.
pub fn threads(cost: usize, limit: impl FnOnce() -> usize) -> usize {
    let workers = lead(|leader, state| {
        if leader.awake() == 0 && !state.worth_waking(cost) {
            return 0;
        }
        let workers = state.pool.grow(limit() - 1);
        if workers == 0 {
            // Finding that out costs a little, so it is not done again at once.
            state.unaided.1 = 0;
        }
        // A pool must never be without a worker that will take the timer.
        leader.wake(workers.min(1), || state.wake_one());
        workers
    });
    1 + workers.unwrap_or(0)
}

/// Runs every task once, and returns what the workers reported.
pub fn run(threads: usize, job: &Job) -> u32 {
    lead(|leader, state| leader.run(job, threads - 1, || state.wake_one())).unwrap_or_else(|| {
        (0..job.tasks()).for_each(|task| job.run(task));
        0
    })
}
