//! Model checks of the very source of `team` and `claims`, under loom's weak memory ordering.
#![cfg(test)]
#![allow(dead_code)]

#[path = "../../../src/host/claims.rs"]
mod claims;
#[path = "../../../src/executor/team.rs"]
mod team;

mod sync {
    pub use loom::cell::UnsafeCell;
    use loom::sync::atomic::Ordering;
    pub use loom::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
    pub use loom::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, fence};

    #[allow(non_upper_case_globals)]
    pub const Release: Ordering =
        if cfg!(feature = "planted-fault") { Relaxed } else { Ordering::Release };

    pub fn pause(_: usize) {
        loom::thread::yield_now();
    }

    macro_rules! constructor {
        ($($function:tt)*) => { $($function)* };
    }
    pub(super) use constructor;
}

use loom::thread;
use std::sync::Arc;
use sync::*;
use team::{Job, Team};

/// Plain memory, in which loom reports any unordered access.
struct Cells([UnsafeCell<u32>; 2]);

// SAFETY: that is what the models check.
unsafe impl Sync for Cells {}

impl Cells {
    fn new() -> Self {
        Self([0, 0].map(UnsafeCell::new))
    }

    fn values(&self) -> [u32; 2] {
        // SAFETY: loom checks it.
        self.0.each_ref().map(|cell| cell.with(|value| unsafe { *value }))
    }
}

impl Job for Cells {
    fn tasks(&self) -> usize {
        self.0.len()
    }

    fn run(&self, task: usize) {
        // SAFETY: loom checks it.
        self.0[task].with_mut(|value| unsafe { *value += 1 });
    }

    fn as_worker(&self, work: &dyn Fn()) -> u32 {
        work();
        1
    }
}

fn check(model: impl Fn() + Sync + Send + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(model);
}

fn spawn<T: Send + Sync + 'static>(shared: &Arc<T>, work: fn(&T)) -> thread::JoinHandle<()> {
    let shared = shared.clone();
    thread::spawn(move || work(&shared))
}

#[test]
fn each_task_runs_once_and_its_writes_reach_the_leader() {
    check(|| {
        let team = Arc::new(Team::new());
        let worker = spawn(&team, |team| _ = [team.help(), team.help()]);
        let (cells, mut leader) = (Cells::new(), team.lead().unwrap());
        for round in 1..=2 {
            leader.run(&cells, 1, |_| 0);
            assert_eq!(cells.values(), [round; 2]);
        }
        worker.join().unwrap();
    });
}

#[test]
fn two_callers_never_share_the_team() {
    fn call(team: &Team) {
        let cells = Cells::new();
        if let Some(mut leader) = team.lead() {
            leader.run(&cells, 1, |_| 0);
            assert_eq!(cells.values(), [1; 2]);
        }
    }
    check(|| {
        let team = Arc::new(Team::new());
        let others = [spawn(&team, call), spawn(&team, |team| _ = team.help())];
        call(&team);
        others.into_iter().for_each(|other| other.join().unwrap());
    });
}

#[test]
fn a_retiring_worker_stays_or_is_replaced() {
    /// Keeps the job open until the worker has decided.
    struct Slow(std::sync::Mutex<Option<thread::JoinHandle<bool>>>, AtomicBool);
    impl Job for Slow {
        fn tasks(&self) -> usize {
            1
        }

        fn run(&self, _: usize) {
            let worker = self.0.lock().unwrap().take().unwrap();
            self.1.store(worker.join().unwrap(), Relaxed);
        }

        fn as_worker(&self, _: &dyn Fn()) -> u32 {
            unreachable!("nobody helps in this model")
        }
    }
    check(|| {
        let team = Arc::new(Team::new());
        let mut leader = team.lead().unwrap();
        leader.run(&Cells::new(), 1, |count| count);
        let watched = team.clone();
        let job =
            Slow(Some(thread::spawn(move || watched.retire())).into(), AtomicBool::new(false));
        let mut woken = false;
        leader.run(&job, 1, |_| usize::from(!std::mem::replace(&mut woken, true)));
        assert!(woken || !job.1.load(Relaxed), "the worker slept through a job that counted on it");
    });
}

#[test]
fn a_scratch_slot_has_one_holder_at_a_time() {
    type Shared = ([AtomicUsize; 2], Cells);
    fn borrow((slots, memory): &Shared, tag: usize) {
        if let Some(claim) = claims::claim(slots, tag) {
            memory.run(claim.index);
        }
    }
    check(|| {
        let shared: Arc<Shared> = Arc::new(([0, 0].map(AtomicUsize::new), Cells::new()));
        let others = [
            spawn(&shared, |shared| borrow(shared, 2)),
            spawn(&shared, |shared| borrow(shared, 4)),
        ];
        borrow(&shared, 6);
        others.into_iter().for_each(|other| other.join().unwrap());
        assert!(shared.1.values().iter().sum::<u32>() >= 1);
    });
}
