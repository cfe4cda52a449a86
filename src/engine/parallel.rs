//! Sharing a product among threads: by blocks of C, or by slices of k when C is small.

use super::Problem;
use super::partition::Grid;
use super::plan::{Form, Plan};
use super::serial;
use super::task::Task;
use crate::kernel::tuning::*;
use crate::kernel::{DOT_ROWS, Element, Update};
use crate::runtime::crew::{self, Crew};
use crate::runtime::scratch;
use crate::view::{MatMut, Region, VectorMut, blocks, share};

/// Roughly the cycles that one thread would take: two multiply-adds a cycle, plus the traffic.
#[inline(always)]
fn cost<T: Element>(problem: &Problem<T>) -> usize {
    let (m, n, k) = problem.shape();
    let area = m * n / if problem.region == Region::ALL { 1 } else { 2 };
    let arithmetic =
        area.saturating_mul(k * T::PARTS) >> (problem.kernels.tiles.lanes.trailing_zeros() + 1);
    arithmetic + ((m + n) * k + area) * size_of::<T>() / BYTES_PER_CYCLE
}

#[inline(always)]
pub fn run<T: Element>(problem: &Problem<T>, plan: &Plan) {
    let (m, n, _) = problem.shape();
    let whole = Task {
        c: problem.c,
        rows: 0..m,
        cols: 0..n,
        slices: 0..plan.slices,
        update: problem.update,
    };
    let cost = cost(problem);
    let crew = crew::hire(cost);
    if crew.size() == 1 {
        drop(crew);
        serial::run(problem, plan, &whole);
    } else {
        share_out(problem, plan, &whole, crew, cost);
    }
}

#[inline(never)]
fn share_out<T: Element>(
    problem: &Problem<T>,
    plan: &Plan,
    whole: &Task<T>,
    mut crew: Crew,
    cost: usize,
) {
    let ((m, n, k), tiles) = (problem.shape(), &problem.kernels.tiles);
    if plan.form != Form::Stream
        && super::partition::prefers_slices((m, n, k), plan.slices, crew.size())
        && let Some(mut lease) = scratch::try_lease(SLICE_SUMS)
    {
        let room = lease.elements();
        return by_slices(
            problem,
            plan,
            whole,
            &mut crew,
            room.slice(0..SLICE_SUMS / size_of::<T>()),
        );
    }
    let tile = if plan.form == Form::Dot { (DOT_ROWS, tiles.dot_nr) } else { (tiles.mr, tiles.nr) };
    let most_tasks = if plan.form == Form::Stream {
        m.max(n) * size_of::<T>() / STREAM_TASK
    } else {
        usize::MAX
    };
    let affordable = most_tasks.min(cost / COMFORTABLE_TASK);
    let per_row = if problem.a.runs_across_k() { REREAD_A.0 } else { REREAD_A.1 };
    let grid = Grid::new((m, n), tile, problem.region, crew.size(), affordable, per_row);
    crew.run(grid.tasks(), &|index| {
        let (rows, cols) = grid.block(index);
        if !rows.is_empty() && !cols.is_empty() {
            serial::run(problem, plan, &whole.part(rows, cols));
        }
    });
}

/// Threads keep each slice's sums apart, and then add them to C in order: the very
/// operations of a single thread, so the bits are the same.
fn by_slices<T: Element>(
    problem: &Problem<T>,
    plan: &Plan,
    whole: &Task<T>,
    crew: &mut Crew,
    room: VectorMut<T>,
) {
    let (m, n) = problem.c.shape();
    for wave in blocks(0..plan.slices, room.len() / (m * n)) {
        let sums = |slice: usize| {
            MatMut::within(room.slice((slice - wave.start) * m * n..room.len()), m, n)
        };
        let tasks = wave.len().min(4 * crew.size());
        crew.run(tasks, &|index| {
            for slice in share(wave.len(), 1, tasks, index).map(|slice| wave.start + slice) {
                let task = Task {
                    c: sums(slice),
                    rows: 0..m,
                    cols: 0..n,
                    slices: slice..slice + 1,
                    update: Update::copy(),
                };
                serial::run(problem, plan, &task);
            }
        });
        let wave_task = Task {
            slices: wave.clone(),
            update: whole.update_for(wave.start),
            ..whole.part(0..m, 0..n)
        };
        let tasks = if m * n * wave.len() < crew::LEAST_SHARE { 1 } else { crew.size().min(n) };
        crew.run(tasks, &|index| {
            wave_task.part(0..m, share(n, 1, tasks, index)).with_columns(problem.kernels, |task| {
                let region = problem.region.seen_from(task.rows.start, task.cols.start);
                for slice in wave.clone() {
                    let sums = sums(slice).block(task.rows.clone(), task.cols.clone()).read();
                    problem.kernels.merge(&task.update_for(slice), sums, task.c, region);
                }
            });
        });
    }
}
