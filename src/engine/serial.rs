//! One thread's part of a product: cache blocking, and packing where it pays.

use super::operand::Role;
use super::plan::{Form, Plan};
use super::{Operand, Problem};
use crate::kernel::tuning::*;
use crate::kernel::{Element, Kernels, Panels, Product, Update};
use crate::runtime::cpu::l2_share;
use crate::runtime::scratch::{self, Buffer};
use crate::view::{MatMut, Region, VectorMut, blocks};
use core::ops::Range;

/// A block of C and the slices of k to add to it. `rows` and `cols` place it in the problem.
pub struct Task<'a, T> {
    pub c: MatMut<'a, T>,
    pub rows: Range<usize>,
    pub cols: Range<usize>,
    pub slices: Range<usize>,
    /// For the first slice. Later ones add to it.
    pub update: Update<T>,
}

/// Lends `work` C in pieces with contiguous columns, each with its first row and column.
pub fn staged<T: Element>(
    kernels: &Kernels<T>,
    c: MatMut<T>,
    read: bool,
    work: &dyn Fn(MatMut<T>, usize, usize),
) {
    let mut buffer = Buffer::<WINDOW>::new();
    let buffer = buffer.elements::<T>();
    // Pieces keep the short side whole.
    let width = (buffer.len() / c.rows() / SPLIT_UNIT * SPLIT_UNIT).max(16);
    for cols in blocks(0..c.cols(), width) {
        for rows in blocks(
            0..c.rows(),
            if width > 16 { c.rows() } else { buffer.len() / cols.len().next_power_of_two() },
        ) {
            let (home, piece) = (
                c.block(rows.clone(), cols.clone()),
                MatMut::within(buffer, rows.len(), cols.len()),
            );
            if read {
                kernels.copy(T::one(), home.read(), false, piece);
            }
            work(piece, rows.start, cols.start);
            kernels.copy(T::one(), piece.read(), false, home);
        }
    }
}

#[inline(always)]
pub fn run<T: Element>(problem: &Problem<T>, plan: &Plan, task: &Task<T>) {
    if plan.form == Form::Dot {
        dots(problem, plan, task);
    } else if task.c.is_column_major() {
        outer(problem, plan, task);
    } else {
        staged(problem.kernels, task.c, !task.update.beta.is_zero(), &|c, i, j| {
            let (i, j) = (task.rows.start + i, task.cols.start + j);
            let piece = Task {
                c,
                rows: i..i + c.rows(),
                cols: j..j + c.cols(),
                slices: task.slices.clone(),
                ..*task
            };
            outer(problem, plan, &piece);
        });
    }
}

impl<T: Element> Task<'_, T> {
    #[inline(always)]
    pub fn update_for(&self, slice: usize) -> Update<T> {
        if slice == self.slices.start {
            self.update
        } else {
            Update { beta: T::one(), ..self.update }
        }
    }

    /// The part of C at these rows and columns of the problem.
    #[inline(always)]
    fn part(&self, rows: &Range<usize>, cols: &Range<usize>) -> MatMut<'_, T> {
        let (i, j) = (self.rows.start, self.cols.start);
        self.c.block(rows.start - i..rows.end - i, cols.start - j..cols.end - j)
    }
}

/// Lends `work` room for `wanted` elements if it can, and for `least` in any case.
#[inline(never)]
fn with_room<T: Element>(least: usize, wanted: usize, work: &dyn Fn(VectorMut<T>)) {
    if wanted * size_of::<T>() <= STACK_PACK {
        return work(Buffer::<STACK_PACK>::new().elements());
    }
    let mut lease = scratch::lease(wanted * size_of::<T>());
    assert!(least * size_of::<T>() <= scratch::LEAST);
    work(lease.elements());
}

/// Whether a slice of an operand that runs across k stays in cache where it lies.
#[inline(always)]
fn is_compact<T: Element>(operand: &Operand<T>, kc: usize) -> bool {
    let stride = operand.mat.cs().unsigned_abs() * size_of::<T>();
    // A stride of a large power of two uses only a few of the cache's sets.
    stride.saturating_mul(kc)
        <= if stride.is_multiple_of(knob(13, 512)) { 32 << 10 } else { knob(14, 32) << 10 }
}

/// `len` cut into equal blocks of whole panels, at most `most` rows unless a panel is larger.
#[inline(always)]
fn block_size(len: usize, most: usize, panel: usize) -> usize {
    if len + panel <= most {
        return len.next_multiple_of(panel);
    }
    let panels = len.div_ceil(panel);
    panels.div_ceil(panels.div_ceil((most / panel).max(1))) * panel
}

fn outer<T: Element>(problem: &Problem<T>, plan: &Plan, task: &Task<T>) {
    let (Problem { a, b, .. }, tiles, kc) = (problem, &problem.kernels.tiles, plan.kc);
    let ((m, n), column) = (task.c.shape(), kc * size_of::<T>());
    let streams = plan.form == Form::Stream;
    let pack_a =
        !a.runs_across_k() || !(streams || n <= knob(15, 1) * tiles.nr || is_compact(a, kc));
    let pack_b = b.mirror.is_some()
        || !streams
            && m > if b.runs_along_k() {
                knob(16, 512)
            } else if is_compact(b, kc) {
                knob(17, 256)
            } else {
                tiles.mr
            };

    let resident = l2_share() * knob(18, 50) / 100;
    if !pack_a && !pack_b {
        let (mc, nc) = if streams {
            // C is passed over often, so it must stay in L2, and A's few columns in L1.
            let most = resident / 2 / size_of::<T>();
            for rows in blocks(task.rows.clone(), (most / n).max(1024).next_multiple_of(tiles.mr)) {
                let piece = Task {
                    c: task.part(&rows, &task.cols),
                    rows,
                    cols: task.cols.clone(),
                    slices: task.slices.clone(),
                    ..*task
                };
                let mc = if n <= tiles.nr { usize::MAX } else { knob(19, 8) * tiles.mr };
                loops(problem, plan, &piece, (mc, None), ((most / m).max(1024), None));
            }
            return;
        } else if n <= tiles.nr || m * column <= resident {
            (usize::MAX, usize::MAX)
        } else {
            (block_size(m, resident / column, tiles.mr), usize::MAX)
        };
        return loops(problem, plan, task, (mc, None), (nc, None));
    }

    // When B is small enough to stay in cache, A goes through the stack a few panels at a time.
    let b_is_near = !pack_b && a.runs_along_k() && n * column <= knob(20, 64) << 10;
    let mc = block_size(m, (if b_is_near { STACK_PACK } else { resident }) / column, tiles.mr);
    let a_room = if pack_a { mc * kc } else { 0 };
    let b_room = if pack_b { n.next_multiple_of(tiles.nr) * kc } else { 0 };
    with_room((tiles.mr + tiles.nr) * kc, a_room + b_room, &|room| {
        // Short of memory, the blocks shrink. The slices never do.
        let mc =
            if 2 * a_room <= room.len() || a_room + b_room <= room.len() { mc } else { tiles.mr };
        let split = if pack_a { mc * kc } else { 0 };
        let (for_a, for_b) = (room.slice(0..split), room.slice(split..room.len()));
        let nc = if b_room <= for_b.len() {
            usize::MAX
        } else {
            block_size(n, for_b.len() / kc, tiles.nr)
        };
        loops(problem, plan, task, (mc, pack_a.then_some(for_a)), (nc, pack_b.then_some(for_b)));
    });
}

/// The loops around the tiles. A block of B is meant for L3, one of A for L2, and a panel of B
/// for L1. Each operand comes with its block size, and its room if it is to be packed.
fn loops<T: Element>(
    problem: &Problem<T>,
    plan: &Plan,
    task: &Task<T>,
    (mc, for_a): (usize, Option<VectorMut<T>>),
    (nc, for_b): (usize, Option<VectorMut<T>>),
) {
    let Problem { kernels, region, a, b, .. } = problem;
    for cols in blocks(task.cols.clone(), nc) {
        let reach = region.reach(cols.clone(), task.rows.end);
        for slice in task.slices.clone() {
            let depth = plan.slice(slice);
            let b_panels = b.panels(kernels, Role::B, cols.clone(), depth.clone(), for_b);
            for rows in blocks(reach.start.max(task.rows.start)..reach.end, mc) {
                let c = task.part(&rows, &cols);
                let region = region.seen_from(rows.start, cols.start);
                let region = if region.covers(c.rows(), c.cols()) { Region::ALL } else { region };
                let on_the_way = for_a.filter(|_| {
                    a.mat.rs() == 1
                        && a.mirror.is_none()
                        && region == Region::ALL
                        && c.cols() >= kernels.tiles.nr
                        && knob(28, 1) == 1
                });
                let a_panels = a.panels(
                    kernels,
                    Role::A,
                    rows,
                    depth.clone(),
                    for_a.filter(|_| on_the_way.is_none()),
                );
                let product = Product {
                    a: a_panels,
                    b: b_panels,
                    conj: [a.conj, b.conj],
                    update: task.update_for(slice),
                };
                match on_the_way {
                    Some(room) => kernels.sweep_packing(&product, c, room),
                    None => kernels.sweep(&product, c, region),
                }
            }
        }
    }
}

/// A runs along k. B is narrow, and is copied if it does not.
fn dots<T: Element>(problem: &Problem<T>, plan: &Plan, task: &Task<T>) {
    let Problem { kernels, a, b, .. } = problem;
    let all = |nc: usize, room: Option<VectorMut<T>>| {
        for cols in blocks(task.cols.clone(), nc) {
            for slice in task.slices.clone() {
                let depth = plan.slice(slice);
                let mut narrow = b.mat.block(cols.clone(), depth.clone());
                if let Some(room) = room {
                    let copy = MatMut::within(room, depth.len(), cols.len());
                    kernels.copy(T::one(), narrow.t(), false, copy);
                    narrow = copy.read().t();
                }
                let wide = a.mat.block(task.rows.clone(), depth);
                if problem.c.shape() == (1, 1) {
                    // Three of a tile's four rows would be repeats.
                    let mut dot = [kernels
                        .dot(wide.t().col(0), a.conj != b.conj, narrow.t().col(0))
                        .conj_if(b.conj)];
                    kernels.axpby(
                        task.update_for(slice),
                        VectorMut::from_slice(&mut dot).read(),
                        task.c.col(0),
                    );
                    continue;
                }
                let wide = Panels::in_place(wide);
                let product = Product {
                    a: wide,
                    b: Panels::in_place(narrow),
                    conj: [a.conj, b.conj],
                    update: task.update_for(slice),
                };
                kernels.sweep_dots(&product, task.part(&task.rows, &cols), problem.c.cols() == 1);
            }
        }
    };
    if b.runs_along_k() {
        all(usize::MAX, None);
    } else {
        with_room(plan.kc, task.cols.len() * plan.kc, &|room| {
            all(room.len() / plan.kc, Some(room))
        });
    }
}
