//! Stand-ins for the host's threads and memory.

use core::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use fastrand::Rng;
use keelblas_core::context::{Executor, LEAST_SCRATCH, SCRATCH_ALIGN, Scratch, Tasks};

/// Claims to have some threads, and runs the tasks one by one in a seeded random order.
pub struct Shuffled {
    threads: usize,
    seed: AtomicU64,
    pub tasks_run: AtomicUsize,
}

impl Shuffled {
    pub fn new(threads: usize, seed: u64) -> Self {
        Self { threads, seed: seed.into(), tasks_run: 0.into() }
    }
}

// SAFETY: a permutation holds each task once.
unsafe impl Executor for Shuffled {
    fn threads(&self, _: usize) -> usize {
        self.threads
    }

    fn run(&self, threads: usize, count: usize, task: Tasks) {
        assert!((2..=self.threads).contains(&threads));
        let mut order: Vec<_> = (0..count).collect();
        Rng::with_seed(self.seed.fetch_add(1, Relaxed)).shuffle(&mut order);
        order.into_iter().for_each(task);
        self.tasks_run.fetch_add(count, Relaxed);
    }
}

/// Lends exactly what it must, full of NaN.
pub struct Heap {
    /// The most bytes that can be had.
    pub limit: usize,
    pub l2_share: usize,
}

impl Heap {
    pub const AMPLE: Self = Self { limit: usize::MAX, l2_share: 512 << 10 };
    pub const EXHAUSTED: Self = Self { limit: 0, l2_share: 128 << 10 };

    fn allocate(bytes: usize, work: &mut dyn FnMut(&mut [u8])) {
        let mut block = vec![0xff; bytes + SCRATCH_ALIGN];
        let start = block.as_ptr().align_offset(SCRATCH_ALIGN);
        work(&mut block[start..start + bytes]);
    }
}

impl Scratch for Heap {
    fn try_lend(&self, bytes: usize, work: &mut dyn FnMut(&mut [u8])) {
        if bytes <= self.limit {
            Self::allocate(bytes, work);
        }
    }

    fn lend(&self, bytes: usize, work: &mut dyn FnMut(&mut [u8])) {
        Self::allocate(if bytes <= self.limit { bytes } else { LEAST_SCRATCH }, work);
    }

    fn l2_share(&self) -> usize {
        self.l2_share
    }
}
