//! Cutting a product into tasks: blocks of C, or slices of k when C is small.
//!
//! A task packs its own operands, so that no packed data crosses cores. The price is that an
//! operand is packed once for each row or column of the grid. Where that is too high, `phases`
//! takes over.

use super::arithmetic::Form;
use super::blocking::Blocking;
use super::loops;
use super::phases::Phases;
use super::plan::Plan;
use super::task::Task;
use crate::context::{Grid, MOST_SCRATCH, Threads};
use crate::kernel::{Element, Geometry, Kernels, Update};
use crate::tuning::*;
use crate::view::{MatMut, Region, VectorMut, blocks};

/// What a task's reading a row of A, and a column of B, costs in multiply-adds.
pub type Rereading = [usize; 2];

/// Roughly the cycles that one thread would take: two multiply-adds a cycle, plus the traffic.
#[inline(always)]
pub fn cost<T: Element>(
    kernels: &Kernels<T>,
    region: Region,
    (m, n, k): (usize, usize, usize),
) -> usize {
    let (area, lanes) =
        (m * n / if region == Region::ALL { 1 } else { 2 }, kernels.geometry().lanes);
    let arithmetic = area.saturating_mul(k * T::PARTS) >> (lanes.trailing_zeros() + 1);
    arithmetic + ((m + n) * k + area) * size_of::<T>() / BYTES_PER_CYCLE
}

#[inline(always)]
pub(super) fn run<T: Element>(plan: &Plan<T>, update: Update<T>, c: MatMut<T>) {
    let threads = plan.cx.threads_for(cost(plan.kernels, plan.region, plan.shape()));
    if threads.count() == 1 {
        loops::run(plan, Task::new(c, (0, 0), 0..plan.slices, update));
    } else {
        share_out(plan, update, c, threads);
    }
}

#[inline(never)]
fn share_out<T: Element>(plan: &Plan<T>, update: Update<T>, mut c: MatMut<T>, threads: Threads) {
    let ((m, n, _), &Geometry { mr, nr, dot, .. }) = (plan.shape(), plan.kernels.geometry());
    if let Some(len) = room_for_slices(plan, threads.count())
        && plan
            .cx
            .try_with_any_scratch(len, |room| by_slices(plan, update, c.rb_mut(), threads, room))
    {
        return;
    }
    let mut affordable = cost(plan.kernels, plan.region, plan.shape()) / COMFORTABLE_TASK;
    if matches!(plan.form, Form::Stream | Form::Column) {
        affordable = affordable.min(m.max(n) * size_of::<T>() / STREAM_TASK);
    }
    let tile = if plan.form == Form::Dot { dot } else { (mr, nr) };
    let rereading =
        [if plan.a.runs_across_k() { REREAD_A.by_tiles } else { REREAD_A.apart }, REREAD_B];
    let grid = best_grid((m, n), tile, plan.region, threads.count(), affordable, rereading);
    if threads.count() > 2
        && affordable >= threads.count()
        && c.is_column_major()
        && let Some(is_shared) = worth_sharing(plan, &grid, rereading)
    {
        let whole = Task::new(c.rb_mut(), (0, 0), 0..plan.slices, update);
        if Phases::new(plan, is_shared).run(plan, whole, threads) {
            return;
        }
    }
    threads.by_grid(c, &grid, |rows, cols, c| {
        loops::run(plan, Task::new(c, (rows.start, cols.start), 0..plan.slices, update));
    });
}

/// Which operands the tasks of `grid` would pack again and again, if that would cost too much.
fn worth_sharing<T: Element>(
    plan: &Plan<T>,
    grid: &Grid,
    rereading: Rereading,
) -> Option<[bool; 2]> {
    let (m, n) = grid.shape;
    let Blocking { room_a, room_b, .. } = Blocking::new(plan, (m / grid.down, n / grid.across));
    let again = [room_a.min(1) * (grid.across - 1) * m, room_b.min(1) * (grid.down - 1) * n];
    let extra = again[0] * rereading[0] + again[1] * rereading[1];
    (plan.form == Form::Outer && extra * REPACKING > m * n).then_some(again.map(|rows| rows > 0))
}

/// The grid that should finish first. Each thread gets a task, and more if the work affords
/// `affordable` tasks in all.
pub fn best_grid(
    shape: (usize, usize),
    tile: (usize, usize),
    region: Region,
    threads: usize,
    affordable: usize,
    [per_row, per_col]: Rereading,
) -> Grid {
    // On average, a triangle's columns are half as long.
    let height = if region == Region::ALL { shape.0 } else { shape.0.div_ceil(2) };
    let (row_tiles, col_tiles) = (height.div_ceil(tile.0), shape.1.div_ceil(tile.1));
    let mut best = (usize::MAX, 1, 1);
    for each in 1..=(affordable / threads).clamp(1, MOST_TASKS_EACH) {
        let tasks = threads * each;
        for down in 1..=tasks.min(row_tiles) {
            let across = (tasks / down).min(col_tiles);
            let rows = height.min(row_tiles.div_ceil(down) * tile.0);
            let cols = shape.1.min(col_tiles.div_ceil(across) * tile.1);
            let task = rows * cols + rows * per_row + cols * per_col;
            let time = task * (down * across).div_ceil(threads) + lag(task, threads);
            best = best.min((time, down, across));
        }
    }
    Grid { shape, tile, region, down: best.1, across: best.2 }
}

/// The room for their sums, if threads should take slices of k: C is small beside the depth.
fn room_for_slices<T: Element>(plan: &Plan<T>, threads: usize) -> Option<usize> {
    let (m, n, k) = plan.shape();
    let bytes = m * n * size_of::<T>();
    // Pieces of a short column would not stream.
    let is_deep = (plan.form == Form::Column || k >= DEEP * m.max(n)) && plan.slices >= 2 * threads;
    let is_small = m * n <= SLICED_AREA || (threads > 2 && bytes <= SLICED_BY_MANY);
    if plan.form == Form::Stream || !is_deep || !is_small {
        return None;
    }
    // Each thread has as many slices in a wave as the others.
    let is_mapped = plan.slices >= MAPPED_SLICES * threads;
    let wave = (SLICE_SUMS / bytes / threads).max(1) * threads;
    let wave = if is_mapped { wave } else { wave.min(MOST_SCRATCH / bytes) };
    (2 * wave >= threads || m * n <= SLICED_AREA).then_some(wave * m * n)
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
                plan.cx,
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
