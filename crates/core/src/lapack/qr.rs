//! QR factorisation, and forming its Q.
//!
//! Each panel is factored by halving, after E. Elmroth and F. Gustavson, *Applying recursion to
//! serial and parallel QR factorization leads to better performance*, 2000.

use super::householder::{BlockReflector, reflect, reflector};
use crate::context::Context;
use crate::kernel::Element;
use crate::level1;
use crate::tuning::{QR_BLOCK, QR_PANEL, QR_SMALL, split};
use crate::view::{MatMut, Op, Vector, VectorMut, blocks};

/// Whether `count` reflectors for an m by n matrix are best taken one at a time.
fn is_small<T>((m, n): (usize, usize), count: usize) -> bool {
    n <= QR_PANEL || count <= 1 || m.saturating_mul(n * size_of::<T>()) <= QR_SMALL
}

/// The elements of workspace that `count` reflectors for an m by n matrix can use.
pub fn qr_workspace<T: Element>(shape: (usize, usize), count: usize) -> usize {
    if is_small::<T>(shape, count) {
        0
    } else {
        BlockReflector::<T>::room(count.min(QR_BLOCK), shape.1)
    }
}

/// Runs `blocked` with `len` elements: the caller's, or else scratch. Says whether they were to be had.
fn with_room<T: Element>(
    cx: Context,
    len: usize,
    work: VectorMut<T>,
    mut blocked: impl FnMut(VectorMut<T>),
) -> bool {
    let fits = len <= work.len();
    if fits && len > 0 {
        blocked(work);
    }
    len > 0 && (fits || cx.try_with_scratch(len, blocked))
}

/// A = Q R. R replaces the upper triangle, and Q's reflectors the rest.
pub fn geqrf<T: Element>(cx: Context, mut a: MatMut<T>, mut tau: VectorMut<T>, work: VectorMut<T>) {
    let len = qr_workspace::<T>(a.shape(), tau.len());
    let blocked = |mut room: VectorMut<T>| {
        for cols in blocks(0..tau.len(), QR_BLOCK) {
            let [.., rest] = a.rb_mut().quadrants(cols.start);
            factor_and_update(cx, rest, tau.rb_mut().slice(cols), room.rb_mut());
        }
    };
    if !with_room(cx, len, work, blocked) {
        factor_by_columns(cx, a, tau);
    }
}

/// Factors one column of A for each of `tau`, and reflects the others.
fn factor_and_update<T: Element>(
    cx: Context,
    a: MatMut<T>,
    mut tau: VectorMut<T>,
    mut room: VectorMut<T>,
) {
    let width = tau.len();
    let (mut panel, rest) = a.split_at_col(width);
    if is_small::<T>(panel.shape(), width) {
        factor_by_columns(cx, panel.rb_mut(), tau.rb_mut());
    } else {
        let (early, late) = tau.rb_mut().split_at(split(width));
        factor_and_update(cx, panel.rb_mut(), early, room.rb_mut());
        let [.., corner] = panel.rb_mut().quadrants(split(width));
        factor_and_update(cx, corner, late, room.rb_mut());
    }
    if !rest.is_empty() {
        let below = panel.rb().split_at_row(width).1;
        BlockReflector::new(cx, panel.rb(), tau.rb(), room).apply(cx, Op::ADJOINT, below, rest);
    }
}

fn factor_by_columns<T: Element>(cx: Context, mut a: MatMut<T>, mut tau: VectorMut<T>) {
    for j in 0..tau.len() {
        let [.., corner] = a.rb_mut().quadrants(j);
        let (column, rest) = corner.split_at_col(1);
        let mut column = column.col(0);
        tau.set(j, reflector(cx, column.rb_mut()));
        reflect(cx, tau.get(j).conj_if(true), column.rb().split_at(1).1, rest);
    }
}

/// Replaces the reflectors of `geqrf` by the first columns of Q, as many as A has.
pub fn orgqr<T: Element>(cx: Context, mut a: MatMut<T>, tau: Vector<T>, work: VectorMut<T>) {
    let count = tau.len();
    for j in count..a.cols() {
        a.rb_mut().col(j).fill(T::zero());
        a.set(j, j, T::one());
    }
    // Taken last first, each reflector meets only the corner below and beyond it.
    let len = qr_workspace::<T>(a.shape(), count);
    let blocked = |mut room: VectorMut<T>| {
        for start in (0..count).step_by(QR_BLOCK).rev() {
            let tau = tau.slice(start..count.min(start + QR_BLOCK));
            let (panel, rest) = clear_above(a.rb_mut(), start, tau.len());
            let mut block = BlockReflector::new(cx, panel.rb(), tau, room.rb_mut());
            block.apply(cx, Op::NONE, panel.rb().split_at_row(tau.len()).1, rest);
            block.expand(cx, panel);
        }
    };
    if with_room(cx, len, work, blocked) {
        return;
    }
    for j in (0..count).rev() {
        let (column, rest) = clear_above(a.rb_mut(), j, 1);
        let (mut head, tail) = column.col(0).split_at(1);
        reflect(cx, tau.get(j), tail.rb(), rest);
        head.set(0, T::one() - tau.get(j));
        level1::scal(cx, -tau.get(j), tail);
    }
}

/// Zeroes what lies above the panel of `width` columns that starts on the diagonal at `start`.
/// Returns that panel, and what lies beside it.
fn clear_above<T: Element>(a: MatMut<T>, start: usize, width: usize) -> (MatMut<T>, MatMut<T>) {
    let [_, mut above, _, corner] = a.quadrants(start);
    (0..width).for_each(|j| above.rb_mut().col(j).fill(T::zero()));
    corner.split_at_col(width)
}
