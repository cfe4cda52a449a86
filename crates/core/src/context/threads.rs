//! Running numbered tasks, and giving each of them its own part of a mutable view.

use super::{Context, Grid};
use crate::tuning::{LEAST_SHARE, MOST_TASKS_EACH, SPARE_TASK};
use crate::view::{Divisible, MatMut, share};
use core::ops::Range;
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// Work in numbered pieces, none of which waits for another.
pub type Tasks<'a> = &'a (dyn Fn(usize) + Sync);

/// Whatever runs the core's tasks.
///
/// # Safety
/// `run` must start each task at most once, and none may be running when it returns or unwinds.
pub unsafe trait Executor: Sync {
    /// The threads, the caller included, to use for about `cost` cycles of work.
    fn threads(&self, cost: usize) -> usize;

    /// Runs `task(0)` to `task(count - 1)` in any order, on at most `threads` threads.
    /// If a task panics, on any thread, then so does `run`.
    fn run(&self, threads: usize, count: usize, task: Tasks);
}

/// The calling thread alone.
pub struct Serial;

// SAFETY: one loop.
unsafe impl Executor for Serial {
    fn threads(&self, _: usize) -> usize {
        1
    }

    fn run(&self, _: usize, count: usize, task: Tasks) {
        (0..count).for_each(task);
    }
}

/// The threads that one call has been given.
#[derive(Clone, Copy)]
pub struct Threads<'a> {
    executor: &'a dyn Executor,
    count: usize,
    cost: usize,
}

impl<'a> Context<'a> {
    /// The threads for about `cost` cycles of work. A short call never asks the executor.
    #[inline(always)]
    pub(crate) fn threads_for(self, cost: usize) -> Threads<'a> {
        let count = match cost / LEAST_SHARE {
            0 | 1 => 1,
            shares => self.executor.threads(cost).min(shares),
        };
        Threads { executor: self.executor, count, cost }
    }

    /// The context for a call from inside a task.
    pub(crate) fn serial(self) -> Self {
        Self { executor: &Serial, ..self }
    }
}

impl Threads<'_> {
    #[inline(always)]
    pub fn count(self) -> usize {
        self.count
    }

    /// How many equal tasks to make of work that divides freely: several for each thread, so
    /// that fast cores can relieve slow or late ones.
    #[inline(always)]
    pub fn tasks(self) -> usize {
        self.tasks_for(self.cost)
    }

    /// The same as if the work cost `cost`.
    #[inline(always)]
    pub fn tasks_for(self, cost: usize) -> usize {
        match self.count {
            1 => 1,
            count => count * (cost / count / SPARE_TASK).clamp(1, MOST_TASKS_EACH),
        }
    }

    /// Runs `task(0)` to `task(count - 1)`, in any order and perhaps at once.
    #[inline]
    pub fn run(self, count: usize, task: Tasks) {
        match self.count.min(count) {
            0 | 1 => (0..count).for_each(task),
            threads => self.executor.run(threads, count, task),
        }
    }

    /// # Safety
    /// No two tasks' blocks may overlap.
    #[inline(always)]
    unsafe fn by_blocks<V: Divisible>(
        self,
        whole: V,
        tasks: usize,
        block: impl Fn(usize) -> (Range<usize>, Range<usize>) + Sync,
        work: impl Fn(Range<usize>, Range<usize>, V) + Sync,
    ) {
        if tasks == 1 {
            let (m, n) = whole.shape();
            return work(0..m, 0..n, whole);
        }
        assert!(whole.is_divisible());
        self.run(tasks, &|task| {
            let (rows, cols) = block(task);
            if !rows.is_empty() && !cols.is_empty() {
                // SAFETY: each task runs once, and `whole` is ours until they have all ended.
                work(rows.clone(), cols.clone(), unsafe { whole.alias_block(rows, cols) });
            }
        });
    }

    /// Gives each of `tasks` tasks a share of the rows, cut at multiples of `unit`.
    #[inline(always)]
    pub(crate) fn by_rows<V: Divisible>(
        self,
        whole: V,
        unit: usize,
        tasks: usize,
        work: impl Fn(Range<usize>, V) + Sync,
    ) {
        let (m, n) = whole.shape();
        let block = |task| (share(m, unit, tasks, task), 0..n);
        // SAFETY: shares do not overlap.
        unsafe { self.by_blocks(whole, tasks, block, |rows, _, part| work(rows, part)) }
    }

    /// The same for the columns of a matrix.
    #[inline(always)]
    pub(crate) fn by_cols<V: Divisible>(
        self,
        whole: V,
        unit: usize,
        tasks: usize,
        work: impl Fn(Range<usize>, V) + Sync,
    ) {
        let (m, n) = whole.shape();
        let block = |task| (0..m, share(n, unit, tasks, task));
        // SAFETY: shares do not overlap.
        unsafe { self.by_blocks(whole, tasks, block, |_, cols, part| work(cols, part)) }
    }

    /// Makes a task of each of `items`.
    pub(crate) fn each<I: Send>(self, items: &mut [I], work: impl Fn(&mut I) + Sync) {
        let tasks = items.len();
        self.by_items(items, tasks, |items| items.iter_mut().for_each(&work));
    }

    /// The same for items whose data should stay in cache from one call to the next. Each thread
    /// takes one run of them, and if calls alternate in direction it starts with what it last used.
    pub(crate) fn in_runs<I: Send>(
        self,
        items: &mut [I],
        backwards: bool,
        work: impl Fn(&mut I) + Sync,
    ) {
        let tasks = self.count.min(items.len());
        self.by_items(items, tasks, |run| match backwards {
            true => run.iter_mut().rev().for_each(&work),
            false => run.iter_mut().for_each(&work),
        });
    }

    fn by_items<I: Send>(self, items: &mut [I], tasks: usize, work: impl Fn(&mut [I]) + Sync) {
        let (first, len) = (AtomicPtr::new(items.as_mut_ptr()), items.len());
        self.run(tasks, &|task| {
            let own = share(len, 1, tasks, task);
            // SAFETY: shares do not overlap, and `items` is ours until every task has ended.
            work(unsafe {
                core::slice::from_raw_parts_mut(first.load(Relaxed).add(own.start), own.len())
            });
        });
    }

    /// Gives each task one block of `grid`.
    pub fn by_grid<T: Copy + Send + Sync>(
        self,
        whole: MatMut<T>,
        grid: &Grid,
        work: impl Fn(Range<usize>, Range<usize>, MatMut<T>) + Sync,
    ) {
        // SAFETY: a grid's blocks do not overlap.
        unsafe { self.by_blocks(whole, grid.tasks(), |task| grid.block(task), work) }
    }
}
