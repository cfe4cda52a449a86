//! C = alpha A B + beta C: the one product beneath gemv and all of level 3.
//!
//! A product passes once through each stage:
//!
//! 1. `arithmetic` fixes its `plan`, from the shape alone. After that, every element of C is the
//!    same sequence of operations however the work is cut.
//! 2. `orientation` may transpose it, and `partition` cuts it into tasks for the threads at hand.
//!    Many threads work in `phases`, to share what they pack.
//! 3. `loops` takes one task through the five loops, in the blocks that `blocking` chooses for the
//!    caches and the memory at hand.
//! 4. `pack` copies those blocks of the operands that repay it.
//! 5. The macro-kernel computes the tiles.
//!
//! Stages 2 to 4 are the schedule, which changes no bit. A `direct` product has none, and one of
//! half precision is `mixed`.
#![cfg_attr(not(test), forbid(unsafe_code))]

mod arithmetic;
mod blocking;
#[cfg(test)]
mod coverage;
mod direct;
mod loops;
pub mod mixed;
mod operand;
mod orientation;
mod pack;
mod partition;
mod phases;
mod plan;
mod task;

pub use operand::Operand;
pub(crate) use pack::fill_symmetric;

use crate::context::Context;
use crate::kernel::{Element, Update};
use crate::out_of_line;
use crate::view::{MatMut, Pair, Region, Vector, VectorMut};
use plan::Plan;

/// Updates `region` of C. A zero alpha reads neither operand, and a zero beta does not read C.
#[inline(always)]
pub fn multiply<T: Element>(
    cx: Context,
    update: Update<T>,
    a: Operand<T>,
    b: Operand<T>,
    c: MatMut<T>,
    region: Region,
) {
    // From here on, both operands have k along their rows.
    let (b, k) = (b.t(), a.mat.cols());
    if c.is_empty() {
        return;
    }
    if k == 0 || update.alpha.is_zero() {
        return out_of_line(move || scale(cx, update.beta, c, region));
    }
    let is_one_slice = arithmetic::is_one_slice([&a, &b], &c, region);
    if is_one_slice && direct::suits(cx.kernels::<T>().geometry(), [&a, &b], region) {
        direct::multiply(cx.kernels(), update, a, b, c, region);
    } else {
        out_of_line(move || planned(cx, update, [a, b], c, region, is_one_slice));
    }
}

#[inline(always)]
fn planned<T: Element>(
    cx: Context,
    update: Update<T>,
    [a, b]: [Operand<T>; 2],
    mut c: MatMut<T>,
    region: Region,
    is_one_slice: bool,
) {
    let (m, arithmetic) = (c.rows(), cx.kernels::<T>().arithmetic());
    let split =
        m - if is_one_slice { 0 } else { arithmetic::rows_apart(arithmetic, [&a, &b], &c, region) };
    for rows in [0..split, split..m].into_iter().filter(|rows| !rows.is_empty()) {
        let a = Operand { mat: a.mat.row_block(rows.clone()), ..a };
        let (plan, c) = Plan::new(cx, [a, b], c.rb_mut().row_block(rows), region, is_one_slice);
        partition::run(&plan, update, c);
    }
}

/// y = alpha A x + beta y
#[inline(always)]
pub fn multiply_vector<T: Element>(
    cx: Context,
    update: Update<T>,
    a: Operand<T>,
    x: Vector<T>,
    mut y: VectorMut<T>,
) {
    if !direct::by_rows(cx.kernels(), update, a, x, y.rb_mut()) {
        multiply(cx, update, a, Operand::plain(x.into_column()), y.into_column(), Region::ALL);
    }
}

/// C = beta C on `region`. A zero beta does not read C.
pub fn scale<T: Element>(cx: Context, beta: T, c: MatMut<T>, region: Region) {
    if beta.is_one() {
        return;
    }
    let flip = c.cols() > 1 && (c.rs() != 1 || c.rows() == 1);
    let (mut c, region) = if flip { (c.t(), region.t()) } else { (c, region) };
    for j in 0..c.cols() {
        let rows = region.span(j, c.rows());
        scale_vector(cx, beta, c.rb_mut().col(j).slice(rows));
    }
}

/// The same for a vector.
#[inline(always)]
pub fn scale_vector<T: Element>(cx: Context, beta: T, mut y: VectorMut<T>) {
    if beta.is_zero() {
        y.fill(beta);
    } else if !beta.is_one() {
        cx.kernels().axpby(Update::scale(beta), Pair::in_place(y));
    }
}
