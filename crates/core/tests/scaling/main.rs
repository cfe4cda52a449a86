//! A model of many cores: the real algorithms on kernels that only count, and an executor that
//! gives each task to whichever thread would fall idle first. It knows nothing of caches, of the
//! time that handing out tasks takes, or of the scalar code between the kernels. A count is not a
//! time.

mod decompositions;
mod products;

use keelblas_core::context::{Context, Executor, SCRATCH_ALIGN, Scratch, Tasks};
use keelblas_core::kernel::counting::{COUNTS, Counts, counting};
use keelblas_core::tuning::*;
use std::sync::Mutex;

/// The multiply-adds that take as long as packing or merging an element: the dearest in `tuning`.
const MOVE: usize = if REREAD_B > REREAD_A.apart { REREAD_B } else { REREAD_A.apart };

/// The lanes of `f64` in a register, and the set that has it.
type Set = (usize, SetTuning);
const SETS: [Set; 3] = [(8, AVX512), (4, AVX2), (2, NEON)];

/// In multiply-adds, of which a core does two registers in a cycle.
fn work(lanes: usize) -> usize {
    let Counts { calls, multiply_adds, streamed, divided, packed, merged } = COUNTS.get();
    let bytes = |elements: usize| elements * size_of::<f64>();
    let cycles =
        calls * BATCH_CALL + bytes(streamed) / BYTES_PER_CYCLE + bytes(divided) / DIVIDED_BYTES;
    multiply_adds + MOVE * (packed + merged) + 2 * lanes * cycles
}

#[derive(Clone, Copy, Default)]
struct Timeline {
    /// The work of the busiest thread, summed over the steps.
    longest: usize,
    in_tasks: usize,
    longest_task: usize,
}

struct Cores {
    threads: usize,
    lanes: usize,
    timeline: Mutex<Timeline>,
}

// SAFETY: one loop.
unsafe impl Executor for Cores {
    fn threads(&self, _: usize) -> usize {
        self.threads
    }

    fn run(&self, threads: usize, count: usize, task: Tasks) {
        let (mut busy, mut timeline) = (vec![0; threads], self.timeline.try_lock().unwrap());
        for index in 0..count {
            let before = work(self.lanes);
            task(index);
            let own = work(self.lanes) - before;
            *busy.iter_mut().min().unwrap() += own;
            timeline.longest_task = timeline.longest_task.max(own);
        }
        timeline.longest += busy.iter().max().unwrap();
        timeline.in_tasks += busy.iter().sum::<usize>();
    }
}

/// Lends zeros, and notes the most that one loan took.
#[derive(Default)]
struct Loans {
    most: Mutex<usize>,
}

impl Scratch for Loans {
    fn try_lend(&self, bytes: usize, work: &mut dyn FnMut(&mut [u8])) {
        self.most.lock().map(|mut most| *most = bytes.max(*most)).unwrap();
        let mut block = vec![0; bytes + SCRATCH_ALIGN];
        let start = block.as_ptr().align_offset(SCRATCH_ALIGN);
        work(&mut block[start..start + bytes]);
    }

    fn lend(&self, bytes: usize, work: &mut dyn FnMut(&mut [u8])) {
        self.try_lend(bytes, work);
    }

    fn l2_share(&self) -> usize {
        1 << 20
    }
}

struct Outcome {
    counts: Counts,
    /// The busiest thread's work in each step, summed, as a share of all the work.
    busiest: f64,
    /// The same for the longest task alone.
    longest_task: f64,
    most_scratch: usize,
}

fn model((lanes, tuning): Set, threads: usize, call: impl FnOnce(Context)) -> Outcome {
    let (executor, scratch) =
        (Cores { threads, lanes, timeline: Mutex::default() }, Loans::default());
    COUNTS.take();
    call(Context { kernels: &counting(lanes, tuning), executor: &executor, scratch: &scratch });
    let Timeline { longest, in_tasks, longest_task } = executor.timeline.into_inner().unwrap();
    let all = work(lanes);
    Outcome {
        counts: COUNTS.get(),
        busiest: (longest + all - in_tasks) as f64 / all as f64,
        longest_task: longest_task as f64 / all as f64,
        most_scratch: scratch.most.into_inner().unwrap(),
    }
}
