//! Operations that rewrite a vector element by element.

use crate::kernel::tuning::BYTES_PER_CYCLE;
use crate::kernel::{Element, Update, active};
use crate::runtime::crew;
use crate::view::{Vector, VectorMut, share};

/// Whether the order of the elements could show: y repeats an element, or lies across x.
fn is_entangled<T: Element>(x: Vector<T>, y: Vector<T>) -> bool {
    let extent = |v: Vector<T>| {
        let ends = (v.address(0).addr(), v.address(v.len() - 1).addr());
        ends.0.min(ends.1)..ends.0.max(ends.1) + size_of::<T>()
    };
    let same = x.address(0) == y.address(0) && x.inc() == y.inc();
    let (from, to) = (extent(x), extent(y));
    x.inc() == 0 || y.inc() == 0 || (!same && from.start < to.end && to.start < from.end)
}

/// Applies `kernel` to the vectors, in parts on several threads where that pays.
#[inline(always)]
fn each_part<T: Element, A: Copy>(
    x: Vector<T, A>,
    y: VectorMut<T>,
    kernel: impl Fn(Vector<T, A>, VectorMut<T>) + Sync + Copy,
) {
    let cost = y.len().saturating_mul(2 * size_of::<T>()) / BYTES_PER_CYCLE;
    if cost < 2 * crew::LEAST_SHARE {
        // Cut afresh, the views stay in registers: the call below would pin them in memory.
        return kernel(x.slice(0..x.len()), y.slice(0..y.len()));
    }
    in_parts(x, y, cost, kernel);
}

#[inline(never)]
fn in_parts<T: Element, A: Copy>(
    x: Vector<T, A>,
    y: VectorMut<T>,
    cost: usize,
    kernel: impl Fn(Vector<T, A>, VectorMut<T>) + Sync,
) {
    let mut crew = crew::hire(if is_entangled(x.read(), y.read()) { 0 } else { cost });
    let tasks = crew.tasks_for(cost);
    crew.run(tasks, &|task| {
        let part = share(y.len(), 64, tasks, task);
        kernel(x.slice(part.clone()), y.slice(part));
    });
}

/// y = alpha x + y
#[inline(always)]
pub fn axpy<T: Element>(alpha: T, x: Vector<T>, y: VectorMut<T>) {
    if !alpha.is_zero() {
        each_part(x, y, move |x, y| active().axpy(alpha, x, y));
    }
}

/// y = alpha x + beta y. A vector whose scalar is zero is not read.
pub fn axpby<T: Element>(alpha: T, x: Vector<T>, beta: T, y: VectorMut<T>) {
    if !alpha.is_zero() {
        each_part(x, y, move |x, y| active().axpby(Update { alpha, beta }, x, y));
    } else if beta.is_zero() {
        y.fill(beta);
    } else if !beta.is_one() {
        axpby(beta, y.read(), T::zero(), y);
    }
}

/// x = alpha x. It multiplies even by zero, so NaN stays.
#[inline(always)]
pub fn scal<T: Element>(alpha: T, x: VectorMut<T>) {
    if !alpha.is_one() {
        each_part(x, x, move |_, x| active().scal(alpha, x));
    }
}

/// The same for a real alpha, which scales real and imaginary parts apart.
#[inline(always)]
pub fn scale_parts<T: Element>(alpha: T::Real, x: VectorMut<T>) {
    let update = Update { alpha: T::real(alpha), beta: T::zero() };
    if !update.alpha.is_one() {
        each_part(x.read(), x, move |x, y| active().axpby(update, x, y));
    }
}

#[inline(always)]
pub fn copy<T: Element>(x: Vector<T>, y: VectorMut<T>) {
    each_part(x, y, |x, y| active().copy_vector(x, false, y));
}

#[inline(always)]
pub fn swap<T: Element>(x: VectorMut<T>, y: VectorMut<T>) {
    each_part(x, y, |x, y| active().swap(x, y));
}

/// (x, y) = (h0 x + h1 y, h2 x + h3 y)
#[inline(always)]
pub fn rotate<T: Element>(h: &[T::Real; 4], x: VectorMut<T>, y: VectorMut<T>) {
    each_part(x, y, move |x, y| active().rotate(h, x, y));
}
