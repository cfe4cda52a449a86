//! One task's loops around the tiles.

use super::arithmetic::Form;
use super::blocking::{Blocking, block_size, suits_column};
use super::pack::{self, Role};
use super::plan::Plan;
use super::task::Task;
use crate::context::{Buffer, Context};
use crate::kernel::{Element, MacroKernel, Panels, Product};
use crate::tuning::{L2_FRACTION, SHALLOW, SHALLOW_NARROW, SHORT_ROWS, STACK_PACK};
use crate::view::{MatMut, Pair, Region, VectorMut, blocks};

#[inline(always)]
pub fn run<T: Element>(plan: &Plan<T>, task: Task<T>) {
    if plan.form == Form::Dot {
        return dots(plan, task);
    }
    let geometry = plan.kernels.geometry();
    let loops = match plan.form {
        Form::Chains => chains,
        Form::Axpby => axpby,
        Form::Column if plan.a.span(plan.a.mat.cols()) > geometry.tiled_gemv => column,
        Form::Outer if plan.region == Region::ALL && suits_column(geometry, [&plan.a, &plan.b]) => {
            column
        }
        Form::Stream if plan.b.mat.rows() == 1 && !T::COMPLEX => streaming_gemv,
        _ => outer_products,
    };
    task.with_columns(plan.cx, |task| loops(plan, task));
}

/// Lends `work` room for `wanted` elements if it can, and for a panel of each operand in any case.
#[inline(always)]
pub fn with_packing_room<T: Element>(
    cx: Context,
    wanted: usize,
    work: &mut dyn FnMut(VectorMut<T>),
) {
    #[inline(never)]
    fn on_stack<T: Element>(work: &mut dyn FnMut(VectorMut<T>)) {
        work(Buffer::<STACK_PACK>::new().elements());
    }
    match wanted * size_of::<T>() {
        0 => work(VectorMut::from_slice(&mut [])),
        1..=STACK_PACK => on_stack(work),
        _ => cx.with_scratch(wanted, work),
    }
}

fn outer_products<T: Element>(plan: &Plan<T>, mut task: Task<T>) {
    if let (_, 1, k) = plan.shape()
        && k * size_of::<T>() < SHORT_ROWS
        && plan.a.runs_along_k()
        && !plan.a.runs_across_k()
        && plan.b.mirror.is_none()
    {
        let (update, a) = (task.update_for(0), plan.a.mat.row_block(task.rows()));
        let done = plan.kernels.short_rows(update, a, plan.b.mat.row(0), task.c.rb_mut().col(0));
        task = task.without_rows(done);
    }
    if task.c.is_empty() {
        return;
    }
    if plan.is_shallow(task.c.shape()) {
        return shallow(plan, task);
    }
    let blocking = Blocking::new(plan, task.c.shape());
    with_packing_room(plan.cx, blocking.room_a + blocking.room_b, &mut |mut room| {
        let (blocking, cols) = (blocking.within(room.len(), plan), task.cols());
        for rows in blocks(task.rows(), blocking.piece) {
            five_loops(plan, task.part(rows, cols.clone()), blocking, room.rb_mut());
        }
    });
}

/// The five loops around the micro-kernel, numbered as in BLIS.
#[inline(always)]
fn five_loops<T: Element>(
    plan: &Plan<T>,
    mut task: Task<T>,
    blocking: Blocking,
    room: VectorMut<T>,
) {
    let (Plan { kernels, a, b, .. }, Blocking { mc, nc, room_a, room_b, .. }) = (plan, blocking);
    let (mut for_a, mut for_b) = room.split_at(room_a);

    // Loop 5: blocks of nc columns. A packed block of B stays in L3.
    for cols in blocks(task.cols(), nc) {
        let mut reach = plan.region.reach(cols.clone(), task.rows().end);
        reach.start = match reach.start.saturating_sub(task.origin.0) {
            0 => task.origin.0,
            skipped => reach.start - skipped % kernels.geometry().mr,
        };

        // Loop 4: slices of k, in order.
        for slice in task.slices.clone() {
            let (depth, update) = (plan.slice(slice), task.update_for(slice));
            let for_b = (room_b > 0).then(|| for_b.rb_mut());
            let b_panels = match plan.shared[1] {
                Some(shared) => shared.panels(cols.clone(), slice, depth.len()),
                None => pack::panels(kernels, Role::B, b, (cols.clone(), depth.clone()), for_b),
            };

            // Loop 3: blocks of mc rows. A packed block of A stays in L2.
            for rows in blocks(reach.clone(), mc) {
                let c = task.part(rows.clone(), cols.clone()).c;
                let region = plan.region.seen_from(rows.start, cols.start);
                let region = if region.covers(c.rows(), c.cols()) { Region::ALL } else { region };

                // Where they can, the first strip's tiles pack A in the shadow of their arithmetic.
                let tiles_pack = region == Region::ALL
                    && a.mat.rs() == 1
                    && a.mirror.is_none()
                    && c.cols() >= kernels.geometry().nr;
                let for_a = (room_a > 0).then(|| for_a.rb_mut());
                let (first, later) = if tiles_pack { (None, for_a) } else { (for_a, None) };
                let a_panels = match plan.shared[0] {
                    Some(shared) => shared.panels(rows, slice, depth.len()),
                    None => pack::panels(kernels, Role::A, a, (rows, depth.clone()), first),
                };
                let product = Product { a: a_panels, b: b_panels, conj: [a.conj, b.conj], update };
                let mut block = MacroKernel::new(kernels, product, c, region);
                if let Some(for_a) = later {
                    block = block.packing_a(for_a);
                }

                // A block that is low, or sits in cache, takes the last two loops in the other
                // order.
                if block.compute_across(plan.form == Form::Stream) {
                    continue;
                }

                // Loop 2: strips of nr columns. A panel of B stays in L1.
                for strip in block.strips() {
                    // Loop 1: tiles of mr rows, a run of equal ones to each call. C is in
                    // registers.
                    for tiles in strip.runs() {
                        tiles.compute();
                    }
                }
            }
        }
    }
}

/// The loops for a few steps of k: B passes by each block of A, which stays in cache.
#[inline(never)]
fn shallow<T: Element>(plan: &Plan<T>, mut task: Task<T>) {
    let (Plan { kernels, a, b, kc, .. }, m) = (plan, task.c.rows());
    let (conj, cols, copies) = ([a.conj, b.conj], task.cols(), !a.runs_across_k());
    let a_bytes = match cols.len() {
        ..=SHALLOW_NARROW if copies => STACK_PACK,
        _ => plan.cx.scratch.l2_share() / L2_FRACTION / 2,
    };
    let mc = block_size(m, a_bytes / size_of::<T>() / kc, kernels.geometry().lanes);
    with_packing_room(plan.cx, if copies { mc * kc } else { 0 }, &mut |mut room| {
        let mc = if copies { mc.min(room.len() / kc) } else { mc };
        for rows in blocks(task.rows(), mc) {
            for slice in task.slices.clone() {
                let (depth, update) = (plan.slice(slice), task.update_for(slice));
                let mut block = a.mat.block(rows.clone(), depth.clone());
                if copies {
                    let mut copy =
                        MatMut::strided_within(room.rb_mut(), rows.len(), depth.len(), mc);
                    kernels.copy(T::one(), block, false, copy.rb_mut());
                    block = copy.into_const();
                }
                let [a, b] = [block, b.mat.block(cols.clone(), depth)].map(Panels::in_place);
                let c = task.part(rows.clone(), cols.clone()).c;
                MacroKernel::new(kernels, Product { a, b, conj, update }, c, Region::ALL)
                    .compute_shallow();
            }
        }
    });
}

/// The form for an A that streams past a single column. Tiles round alike, and take what is too
/// small for its kernel.
fn column<T: Element>(plan: &Plan<T>, mut task: Task<T>) {
    if plan.kc <= SHALLOW || task.c.rows() < plan.kernels.geometry().lanes {
        return outer_products(plan, task);
    }
    for slice in task.slices.clone() {
        plan.kernels.stream_column(&in_place(plan, &task, slice), task.c.rb_mut());
    }
}

/// The loops for a real A that streams past a single column, whose slices are too short to be worth
/// a call each.
fn streaming_gemv<T: Element>(plan: &Plan<T>, mut task: Task<T>) {
    let Plan { kernels, a, b, .. } = plan;
    assert!(task.slices == (0..plan.slices));
    for rows in blocks(task.rows(), Blocking::new(plan, task.c.shape()).piece) {
        let mut piece = task.part(rows.clone(), 0..1);
        let (update, y) = (piece.update_for(0), piece.c.rb_mut().col(0));
        let done = kernels.shallow_slices(update, a.mat.row_block(rows), b.mat.row(0), y);
        if done < plan.slices {
            outer_products(plan, piece.without_slices(done));
        }
    }
}

/// A task's part of one slice, with neither operand packed.
#[inline(always)]
fn in_place<'a, T: Element>(plan: &Plan<'a, T>, task: &Task<T>, slice: usize) -> Product<'a, T> {
    let (Plan { a, b, .. }, depth) = (plan, plan.slice(slice));
    let (conj, update) = ([a.conj, b.conj], task.update_for(slice));
    let [a, b] = [a.mat.block(task.rows(), depth.clone()), b.mat.block(task.cols(), depth)];
    Product { a: Panels::in_place(a), b: Panels::in_place(b), conj, update }
}

/// The form for a column times a number.
fn axpby<T: Element>(plan: &Plan<T>, mut task: Task<T>) {
    let (Plan { kernels, a, b, .. }, mut update) = (plan, task.update_for(0));
    update.alpha *= b.mat.get(0, 0).conj_if(b.conj);
    let x = a.mat.col(0).slice(task.rows());
    kernels.axpby(update, Pair::new(x, task.c.rb_mut().col(0)));
}

/// The form for a single tile. Both operands are read in place.
fn chains<T: Element>(plan: &Plan<T>, mut task: Task<T>) {
    for slice in task.slices.clone() {
        let product = in_place(plan, &task, slice);
        MacroKernel::new(plan.kernels, product, task.c.rb_mut(), Region::ALL).compute_in_chains();
    }
}

/// The dot form. A runs along k. B is narrow, and is copied if it does not.
fn dots<T: Element>(plan: &Plan<T>, mut task: Task<T>) {
    let (Plan { kernels, a, b, .. }, (m, n, _), rows) = (plan, plan.shape(), task.rows());
    let wanted = if b.runs_along_k() { 0 } else { task.c.cols() * plan.kc };
    with_packing_room(plan.cx, wanted, &mut |mut room| {
        let nc = if wanted == 0 { usize::MAX } else { room.len() / plan.kc };
        for cols in blocks(task.cols(), nc) {
            for slice in task.slices.clone() {
                let (depth, update) = (plan.slice(slice), task.update_for(slice));
                let c = task.part(rows.clone(), cols.clone()).c;
                let wide = a.mat.block(rows.clone(), depth.clone());
                let mut narrow = b.mat.block(cols.clone(), depth.clone());
                if wanted > 0 {
                    let mut copy = MatMut::within(room.rb_mut(), depth.len(), cols.len());
                    kernels.copy(T::one(), narrow.t(), false, copy.rb_mut());
                    narrow = copy.into_const().t();
                }
                if (m, n) == (1, 1) {
                    // Three of a tile's four rows would be repeats.
                    let dot = kernels.dot(wide.row(0), a.conj != b.conj, narrow.row(0));
                    let dot = &mut [dot.conj_if(b.conj)];
                    kernels.axpby(update, Pair::new(VectorMut::from_slice(dot).rb(), c.col(0)));
                } else {
                    let (conj, a, b) =
                        ([a.conj, b.conj], Panels::in_place(wide), Panels::in_place(narrow));
                    kernels.dot_block(&Product { a, b, conj, update }, c, n == 1);
                }
            }
        }
    });
}
