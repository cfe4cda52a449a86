//! Cutting a product into tasks: blocks of C, or slices of k when C is small.
//!
//! Each task packs its own operands, so none waits for another and no packed data crosses cores.
//! The price is that an operand is read once for each row or column of the grid.

use super::loops;
use super::plan::{Form, Plan};
use super::task::Task;
use crate::context::{Grid, Threads};
use crate::kernel::{Element, Geometry, Update};
use crate::tuning::*;
use crate::view::{MatMut, Region, VectorMut, blocks};

/// Roughly the cycles that one thread would take: two multiply-adds a cycle, plus the traffic.
#[inline(always)]
fn cost<T: Element>(plan: &Plan<T>) -> usize {
    let ((m, n, k), lanes) = (plan.shape(), plan.kernels.geometry().lanes);
    let area = m * n / if plan.region == Region::ALL { 1 } else { 2 };
    let arithmetic = area.saturating_mul(k * T::PARTS) >> (lanes.trailing_zeros() + 1);
    arithmetic + ((m + n) * k + area) * size_of::<T>() / BYTES_PER_CYCLE
}

#[inline(always)]
pub(super) fn run<T: Element>(plan: &Plan<T>, update: Update<T>, c: MatMut<T>) {
    let threads = plan.cx.threads_for(cost(plan));
    if threads.count() == 1 {
        loops::run(plan, Task::new(c, (0, 0), 0..plan.slices, update));
    } else {
        share_out(plan, update, c, threads);
    }
}

#[inline(never)]
fn share_out<T: Element>(plan: &Plan<T>, update: Update<T>, mut c: MatMut<T>, threads: Threads) {
    let ((m, n, _), &Geometry { mr, nr, dot, .. }) = (plan.shape(), plan.kernels.geometry());
    if plan.form != Form::Stream
        && prefers_slices(plan.shape(), plan.slices, threads.count())
        && plan.cx.try_with_scratch(SLICE_SUMS / size_of::<T>(), |room| {
            by_slices(plan, update, c.rb_mut(), threads, room)
        })
    {
        return;
    }
    let mut affordable = cost(plan) / COMFORTABLE_TASK;
    if plan.form == Form::Stream {
        affordable = affordable.min(m.max(n) * size_of::<T>() / STREAM_TASK);
    }
    let tile = if plan.form == Form::Dot { dot } else { (mr, nr) };
    let per_row = if plan.a.runs_across_k() { REREAD_A.0 } else { REREAD_A.1 };
    let grid = best_grid((m, n), tile, plan.region, threads.count(), affordable, per_row);
    threads.by_grid(c, &grid, |rows, cols, c| {
        loops::run(plan, Task::new(c, (rows.start, cols.start), 0..plan.slices, update));
    });
}

/// The grid that should finish first. Each thread gets a task, and more if the work affords
/// `affordable` tasks in all. `per_row` is the cost of reading a row of A, as in `REREAD_A`.
pub fn best_grid(
    shape: (usize, usize),
    tile: (usize, usize),
    region: Region,
    threads: usize,
    affordable: usize,
    per_row: usize,
) -> Grid {
    let (row_tiles, col_tiles) = (shape.0.div_ceil(tile.0), shape.1.div_ceil(tile.1));
    let mut best = (usize::MAX, 1, 1);
    for each in 1..=(affordable / threads).clamp(1, MOST_TASKS_EACH) {
        let tasks = threads * each;
        for down in 1..=tasks.min(row_tiles) {
            let across = (tasks / down).min(col_tiles);
            let rows = shape.0.min(row_tiles.div_ceil(down) * tile.0);
            let cols = shape.1.min(col_tiles.div_ceil(across) * tile.1);
            let task = rows * cols + rows * per_row + cols * REREAD_B;
            let time = task * (down * across).div_ceil(threads) + lag(task, threads);
            best = best.min((time, down, across));
        }
    }
    Grid { shape, tile, region, down: best.1, across: best.2 }
}

/// Whether to share out slices of k instead: C is small beside the depth, and their sums fit.
pub fn prefers_slices((m, n, k): (usize, usize, usize), slices: usize, threads: usize) -> bool {
    m * n <= SLICED_AREA && k >= DEEP * m.max(n) && slices >= 2 * threads
}

/// Threads keep each slice's sums apart, and then add them to C in order. Those are the very
/// operations of a single thread, so the bits are the same.
fn by_slices<T: Element>(
    plan: &Plan<T>,
    update: Update<T>,
    c: MatMut<T>,
    threads: Threads,
    mut room: VectorMut<T>,
) {
    let ((m, n), mut whole) = (c.shape(), Task::new(c, (0, 0), 0..plan.slices, update));
    for wave in blocks(0..plan.slices, room.len() / (m * n)) {
        // The slices' sums stand side by side, n columns each.
        let mut sums = MatMut::within(room.rb_mut(), m, n * wave.len());
        let tasks = wave.len().min(UNEVEN_TASKS * threads.count());
        threads.by_cols(sums.rb_mut(), n, tasks, |cols, mut sums| {
            for (i, own) in blocks(0..cols.len(), n).enumerate() {
                let (slice, c) = (wave.start + cols.start / n + i, sums.rb_mut().col_block(own));
                loops::run(plan, Task::new(c, (0, 0), slice..slice + 1, Update::copy()));
            }
        });

        let (sums, update) = (sums.rb(), whole.update_for(wave.start));
        let tasks = if m * n * wave.len() < LEAST_SHARE { 1 } else { threads.count().min(n) };
        threads.by_cols(whole.c.rb_mut(), 1, tasks, |cols, c| {
            Task::new(c, (0, cols.start), wave.clone(), update).with_columns(
                plan.kernels,
                |mut task| {
                    let region = plan.region.seen_from(task.origin.0, task.origin.1);
                    for (slice, own) in wave.clone().zip(blocks(0..sums.cols(), n)) {
                        let sums = sums.col_block(own).block(task.rows(), task.cols());
                        plan.kernels.merge(&task.update_for(slice), sums, task.c.rb_mut(), region);
                    }
                },
            );
        });
    }
}
