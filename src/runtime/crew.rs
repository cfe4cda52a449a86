//! The threads that one call works with, hired by what the call will cost.

use super::pool::Pool;
use super::team::{Job, Leader, Team};
use super::{fork, fpenv, os, threads};
use core::cell::UnsafeCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The least work, in cycles, that repays handing it to a worker that is awake: its operands
/// must cross to another core, which may share no cache with this one.
pub const LEAST_SHARE: usize = 15_000;
/// The least work, in cycles, that repays waking workers for one call. A wake-up costs the caller
/// several microseconds, and the worker arrives tens later with cold caches.
const WORTH_WAKING: usize = 1_000_000;
/// How long a worker watches for the next job before it sleeps, in nanoseconds.
const LINGER: u64 = 200_000;

/// What only the team's leader touches.
struct Office {
    pool: Pool,
    /// When a call last went without workers because they slept, and the cost of such calls since
    /// the last lull.
    unaided: (u64, usize),
}

impl Office {
    const NEW: Self = Self { pool: Pool::new(), unaided: (0, 0) };

    /// A run of small calls wakes the workers as one large call would.
    fn worth_waking(&mut self, cost: usize) -> bool {
        let (now, (then, earlier)) = (os::now(), self.unaided);
        self.unaided =
            (now, cost.saturating_add(if now - then < 2 * LINGER { earlier } else { 0 }));
        self.unaided.1 >= WORTH_WAKING
    }
}

struct Leaders(UnsafeCell<Office>);

// SAFETY: only the holder of the team's `Leader` looks inside.
unsafe impl Sync for Leaders {}

static TEAM: Team = Team::new();
static OFFICE: Leaders = Leaders(UnsafeCell::new(Office::NEW));

/// The calling thread, and perhaps the team.
pub struct Crew {
    leader: Option<Leader<'static>>,
    size: usize,
}

/// Hires threads for about `cost` cycles of work. A caller that finds the team busy, such as one
/// of its own tasks, works alone.
#[inline(always)]
pub fn hire(cost: usize) -> Crew {
    let crew = if cost < 2 * LEAST_SHARE { None } else { hire_team(cost) };
    crew.unwrap_or(Crew { leader: None, size: 1 })
}

fn hire_team(cost: usize) -> Option<Crew> {
    let leader = fork::watch().then(|| TEAM.lead())??;
    // SAFETY: we lead the team.
    let office = unsafe { &mut *OFFICE.0.get() };
    if leader.awake() == 0 && !office.worth_waking(cost) {
        return None;
    }
    let workers = office.pool.grow(threads::limit().0 - 1);
    (workers > 0)
        .then(|| Crew { leader: Some(leader), size: (workers + 1).min(cost / LEAST_SHARE) })
}

struct Tasks<'a> {
    count: usize,
    task: &'a (dyn Fn(usize) + Sync),
    control: u32,
}

impl Job for Tasks<'_> {
    fn tasks(&self) -> usize {
        self.count
    }

    fn run(&self, task: usize) {
        (self.task)(task);
    }

    fn as_worker(&self, work: &dyn Fn()) -> u32 {
        fpenv::adopt(self.control);
        // A panic is our bug and has been printed. rayon would abort the host for it.
        let _ = catch_unwind(AssertUnwindSafe(work));
        fpenv::flags()
    }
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

impl Crew {
    pub fn size(&self) -> usize {
        self.size
    }

    /// How many equal tasks to make of work that divides freely: several for each thread, so
    /// that fast cores can relieve slow or late ones.
    pub fn tasks_for(&self, cost: usize) -> usize {
        if self.size == 1 {
            1
        } else {
            self.size * (cost / self.size / (4 * LEAST_SHARE)).clamp(1, 8)
        }
    }

    /// Runs `task(0)` to `task(count - 1)`, in any order and perhaps at once.
    #[inline]
    pub fn run(&mut self, count: usize, task: &(dyn Fn(usize) + Sync)) {
        match &mut self.leader {
            Some(leader) if count > 1 => {
                // SAFETY: we lead the team.
                let pool = unsafe { &(*OFFICE.0.get()).pool };
                let tasks = Tasks { count, task, control: fpenv::control() };
                fpenv::raise(leader.run(&tasks, self.size.min(count) - 1, || pool.spawn(worker)));
            }
            _ => (0..count).for_each(task),
        }
    }
}

/// The old pool is forgotten, not dropped: its locks may be held by threads that are gone.
pub(super) fn reset_after_fork() {
    // SAFETY: the child has one thread, which is in `fork`.
    unsafe { OFFICE.0.get().write(Office::NEW) };
    TEAM.reset();
}
