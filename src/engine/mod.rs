//! C = alpha A B + beta C: the one product beneath gemv and all of level 3.
//!
//! `plan` fixes the arithmetic from the shape alone. After that, every element of C is the same
//! sequence of operations however the work is cut, so `parallel` is free to cut it by the threads
//! at hand, and `serial` to pack or not by the caches and memory at hand.
#![forbid(unsafe_code)]

mod operand;
mod parallel;
mod partition;
mod plan;
mod serial;
mod task;

pub use operand::Operand;

use crate::kernel::tuning::{SMALL_DOTS, STACK_PACK};
use crate::kernel::{Element, Kernels, Panels, Product, Update, active};
use crate::runtime::scratch::Buffer;
use crate::view::{Mat, MatMut, Region, Vector, VectorMut};
use plan::Plan;

/// A product under way. `b` is transposed, so that both operands have k along their rows.
#[derive(Clone, Copy)]
struct Problem<'a, T: Element> {
    kernels: &'a Kernels<T>,
    c: MatMut<'a, T>,
    region: Region,
    update: Update<T>,
    a: Operand<'a, T>,
    b: Operand<'a, T>,
}

impl<T: Element> Problem<'_, T> {
    #[inline(always)]
    fn shape(&self) -> (usize, usize, usize) {
        (self.c.rows(), self.c.cols(), self.a.mat.cols())
    }

    /// Makes it C' = B' A'.
    #[inline(always)]
    fn transpose(&mut self) {
        (self.c, self.region, self.a, self.b) = (self.c.t(), self.region.t(), self.b, self.a);
    }
}

/// Updates `region` of C. A zero alpha reads neither operand, and a zero beta does not read C.
#[inline(always)]
pub fn multiply<T: Element>(
    update: Update<T>,
    a: Operand<T>,
    b: Operand<T>,
    c: MatMut<T>,
    region: Region,
) {
    let (kernels, b, (m, n), k) = (active(), b.t(), c.shape(), a.mat.cols());
    if m == 0 || n == 0 {
        return;
    }
    if k == 0 || update.alpha.is_zero() {
        return scale(update.beta, c, region);
    }
    if plan::is_small(m, n, k) && c.rs() == 1 && a.mirror.or(b.mirror).is_none() {
        let product = |panels| Product {
            a: panels,
            b: Panels::in_place(b.mat),
            conj: [a.conj, b.conj],
            update,
        };
        if a.mat.rs() == 1 {
            return kernels.sweep(&product(Panels::in_place(a.mat)), c, region);
        }
        let dots_pay = n < SMALL_DOTS.0 && k >= SMALL_DOTS.1;
        if !dots_pay && (m + kernels.tiles.mr) * k * size_of::<T>() <= STACK_PACK {
            return small_transposed(kernels, a.mat, &product(Panels::in_place(a.mat)), c, region);
        }
    }
    general(&mut Problem { kernels, c, region, update, a, b });
}

/// y = alpha A x + beta y
#[inline(always)]
pub fn multiply_vector<T: Element>(
    update: Update<T>,
    a: Operand<T>,
    x: Vector<T>,
    y: VectorMut<T>,
) {
    let (kernels, (m, k)) = (active::<T>(), a.mat.shape());
    let are_dots = a.runs_along_k() && x.inc() == 1 && k >= kernels.tiles.lanes;
    if are_dots && plan::is_small(m, 1, k) && !update.alpha.is_zero() {
        let (conj, a, b) =
            ([a.conj, false], Panels::in_place(a.mat), Panels::in_place(x.as_column().t()));
        return kernels.sweep_dots(&Product { a, b, conj, update }, y.as_column(), true);
    }
    multiply(update, a, Operand::plain(x.as_column()), y.as_column(), Region::ALL);
}

/// Gives a small A contiguous columns, on the stack.
#[inline(never)]
fn small_transposed<T: Element>(
    kernels: &Kernels<T>,
    a: Mat<T>,
    product: &Product<T>,
    c: MatMut<T>,
    region: Region,
) {
    let mut buffer = Buffer::<STACK_PACK>::new();
    let room = buffer.elements();
    kernels.pack_a(a, room);
    let a = Panels::packed(room.read(), a.rows(), a.cols(), kernels.tiles.mr);
    kernels.sweep(&Product { a, ..*product }, c, region);
}

#[inline(never)]
fn general<T: Element>(problem: &mut Problem<T>) {
    let plan = Plan::new(problem);
    parallel::run(problem, &plan);
}

/// C = beta C on `region`. A zero beta does not read C.
pub fn scale<T: Element>(beta: T, c: MatMut<T>, region: Region) {
    if beta.is_one() {
        return;
    }
    let flip = c.cols() > 1 && (c.rs() != 1 || c.rows() == 1);
    let (c, region) = if flip { (c.t(), region.t()) } else { (c, region) };
    for j in 0..c.cols() {
        let column = c.col(j).slice(region.span(j, c.rows()));
        if beta.is_zero() {
            column.fill(beta);
        } else {
            active().axpby(Update { alpha: beta, beta: T::zero() }, column.read(), column);
        }
    }
}
