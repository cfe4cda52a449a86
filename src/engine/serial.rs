//! One thread's part of a product: cache blocking, and packing where it pays.

use super::Problem;
use super::operand::Role;
use super::plan::{Form, Plan};
use super::task::Task;
use crate::kernel::tuning::*;
use crate::kernel::{Element, Panels, Product};
use crate::runtime::cpu::l2_share;
use crate::runtime::scratch::{self, Buffer};
use crate::view::{MatMut, Region, VectorMut, blocks};

/// How one operand is taken: in blocks of this many rows, packed into this room or in place.
#[derive(Clone, Copy)]
struct Blocking<'a, T> {
    rows: usize,
    room: Option<VectorMut<'a, T>>,
}

const WHOLE: usize = usize::MAX;

fn in_place<'a, T>(rows: usize) -> Blocking<'a, T> {
    Blocking { rows, room: None }
}

#[inline(always)]
pub fn run<T: Element>(problem: &Problem<T>, plan: &Plan, task: &Task<T>) {
    match plan.form {
        Form::Dot => dots(problem, plan, task),
        Form::Stream if problem.a.runs_across_k() => {
            task.with_columns(problem.kernels, |task| stream(problem, plan, task))
        }
        _ => task.with_columns(problem.kernels, |task| outer(problem, plan, task)),
    }
}

/// Lends `work` room for `wanted` elements if it can, and for a panel of each operand in any case.
#[inline(never)]
fn with_room<T: Element>(wanted: usize, work: &dyn Fn(VectorMut<T>)) {
    if wanted * size_of::<T>() <= STACK_PACK {
        work(Buffer::<STACK_PACK>::new().elements());
    } else {
        work(scratch::lease(wanted * size_of::<T>()).elements());
    }
}

/// `len` cut into equal blocks of whole panels, at most `most` rows unless a panel is larger.
#[inline(always)]
fn block_size(len: usize, most: usize, panel: usize) -> usize {
    let panels = len.div_ceil(panel);
    if panels * panel <= most {
        panels * panel
    } else {
        panels.div_ceil(panels.div_ceil((most / panel).max(1))) * panel
    }
}

fn outer<T: Element>(problem: &Problem<T>, plan: &Plan, task: &Task<T>) {
    let (Problem { a, b, .. }, tiles, kc) = (problem, &problem.kernels.tiles, plan.kc);
    let ((m, n), row_bytes) = (task.c.shape(), kc * size_of::<T>());
    let pack_a = !a.runs_across_k() || (n > tiles.nr && a.span(kc) > L1);
    let pack_b_beyond = match plan.form {
        _ if b.mirror.is_some() => 0,
        Form::Stream => WHOLE,
        _ if !b.runs_along_k() && b.span(kc) > L1 => tiles.mr,
        _ if tiles.by_element => PACK_B_TILES_BY_ELEMENT * tiles.mr,
        _ => PACK_B_ROWS,
    };
    let pack_b = m > pack_b_beyond;

    let b_is_near = !pack_b && pack_a && a.runs_along_k() && n * row_bytes <= NEAR_B;
    let a_bytes = if b_is_near { STACK_PACK } else { l2_share() / L2_FRACTION };
    if !pack_a && !pack_b && (n <= tiles.nr || m * row_bytes <= a_bytes) {
        return loops(problem, plan, task, in_place(WHOLE), in_place(WHOLE));
    }
    let mc = block_size(m, a_bytes / row_bytes, tiles.mr);
    let room_for_a = |mc: usize| if pack_a { mc * kc } else { 0 };
    let room_for_b = if pack_b { n.next_multiple_of(tiles.nr) * kc } else { 0 };
    with_room(room_for_a(mc) + room_for_b, &|room| {
        // Short of memory, the blocks shrink. The slices never do.
        let mc = if room_for_a(mc) + room_for_b.min(room_for_a(mc)) <= room.len() {
            mc
        } else {
            tiles.mr
        };
        let (for_a, for_b) =
            (room.slice(0..room_for_a(mc)), room.slice(room_for_a(mc)..room.len()));
        let nc = if room_for_b <= for_b.len() {
            WHOLE
        } else {
            block_size(n, for_b.len() / kc, tiles.nr)
        };
        let a = Blocking { rows: mc, room: pack_a.then_some(for_a) };
        loops(problem, plan, task, a, Blocking { rows: nc, room: pack_b.then_some(for_b) });
    });
}

/// C is passed over once for each short slice, so it goes in pieces that stay in L2.
fn stream<T: Element>(problem: &Problem<T>, plan: &Plan, task: &Task<T>) {
    let (tiles, (m, n)) = (&problem.kernels.tiles, task.c.shape());
    let area = l2_share() / L2_FRACTION / 2 / size_of::<T>();
    let long_side = |short_side: usize| (area / short_side).max(1024).next_multiple_of(SPLIT_UNIT);
    let mc = if n <= tiles.nr { WHOLE } else { STREAM_BLOCK_TILES * tiles.mr };
    for rows in blocks(task.rows.clone(), long_side(n)) {
        loops(
            problem,
            plan,
            &task.part(rows, task.cols.clone()),
            in_place(mc),
            in_place(long_side(m)),
        );
    }
}

/// The loops around the tiles. A block of B is meant for L3, one of A for L2, and a panel of B
/// for L1.
fn loops<T: Element>(
    problem: &Problem<T>,
    plan: &Plan,
    task: &Task<T>,
    for_a: Blocking<T>,
    for_b: Blocking<T>,
) {
    let Problem { kernels, region, a, b, .. } = problem;
    for cols in blocks(task.cols.clone(), for_b.rows) {
        let reach = region.reach(cols.clone(), task.rows.end);
        for slice in task.slices.clone() {
            let (depth, update) = (plan.slice(slice), task.update_for(slice));
            let b_panels = b.panels(kernels, Role::B, cols.clone(), depth.clone(), for_b.room);
            for rows in blocks(reach.start.max(task.rows.start)..reach.end, for_a.rows) {
                let c = task.part(rows.clone(), cols.clone()).c;
                let region = region.seen_from(rows.start, cols.start);
                let whole = region.covers(c.rows(), c.cols());
                let product = |room| {
                    let a_panels = a.panels(kernels, Role::A, rows.clone(), depth.clone(), room);
                    Product { a: a_panels, b: b_panels, conj: [a.conj, b.conj], update }
                };
                let tiles_can_pack =
                    whole && a.mat.rs() == 1 && a.mirror.is_none() && c.cols() >= kernels.tiles.nr;
                match for_a.room {
                    Some(room) if tiles_can_pack => kernels.sweep_packing(&product(None), c, room),
                    room => {
                        kernels.sweep(&product(room), c, if whole { Region::ALL } else { region })
                    }
                }
            }
        }
    }
}

/// A runs along k. B is narrow, and is copied if it does not.
fn dots<T: Element>(problem: &Problem<T>, plan: &Plan, task: &Task<T>) {
    let Problem { kernels, a, b, .. } = problem;
    let all = |for_b: Blocking<T>| {
        for cols in blocks(task.cols.clone(), for_b.rows) {
            let c = task.part(task.rows.clone(), cols.clone()).c;
            for slice in task.slices.clone() {
                let (depth, update) = (plan.slice(slice), task.update_for(slice));
                let wide = a.mat.block(task.rows.clone(), depth.clone());
                let narrow = b.mat.block(cols.clone(), depth.clone());
                let narrow = for_b.room.map_or(narrow, |room| {
                    let copy = MatMut::within(room, depth.len(), cols.len());
                    kernels.copy(T::one(), narrow.t(), false, copy);
                    copy.read().t()
                });
                if problem.c.shape() == (1, 1) {
                    // Three of a tile's four rows would be repeats.
                    let dot = kernels.dot(wide.t().col(0), a.conj != b.conj, narrow.t().col(0));
                    kernels.axpby(
                        update,
                        VectorMut::from_slice(&mut [dot.conj_if(b.conj)]).read(),
                        c.col(0),
                    );
                } else {
                    let (conj, a, b) =
                        ([a.conj, b.conj], Panels::in_place(wide), Panels::in_place(narrow));
                    kernels.sweep_dots(&Product { a, b, conj, update }, c, problem.c.cols() == 1);
                }
            }
        }
    };
    if b.runs_along_k() {
        all(in_place(WHOLE));
    } else {
        with_room(task.cols.len() * plan.kc, &|room| {
            all(Blocking { rows: room.len() / plan.kc, room: Some(room) })
        });
    }
}
