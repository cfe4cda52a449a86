//! trmv and trsv in every storage.

use super::gbmv;
use super::window::Window;
use crate::kernel::tuning::VECTOR_TRIANGLE_BLOCK;
use crate::kernel::{Element, Triangular, Update, active};
use crate::view::{Band, Uplo, VectorMut};

/// x = op(A) x, or its inverse. Halving a large triangle leaves a rectangle, which threads share.
pub fn triangular<T: Element>(a: Band<T>, how: Triangular, x: VectorMut<T>) {
    let n = x.len();
    if n <= Window::most::<T>(&[x.inc()]) && n.min(a.region().width()) <= VECTOR_TRIANGLE_BLOCK {
        return near(&a, how, x);
    }
    let middle = (n / 2).next_multiple_of(16);
    let (top, bottom) = (0..middle, middle..n);
    let (rows, cols) = if how.uplo == Uplo::Lower { (bottom, top) } else { (top, bottom) };
    // `source` does not depend on `target`.
    let (source, target) =
        if how.op.trans { (rows.clone(), cols.clone()) } else { (cols.clone(), rows.clone()) };
    let order = if how.solve { [&source, &target] } else { [&target, &source] };
    let half = |range: &core::ops::Range<usize>| {
        triangular(a.block(range.clone(), range.clone()), how, x.slice(range.clone()))
    };
    half(order[0]);
    let update = Update { alpha: if how.solve { -T::one() } else { T::one() }, beta: T::one() };
    gbmv(
        update,
        a.block(rows, cols),
        how.op,
        x.slice(source.clone()).read(),
        x.slice(target.clone()),
    );
    half(order[1]);
}

#[inline(never)]
fn near<T: Element>(a: &Band<T>, how: Triangular, x: VectorMut<T>) {
    Window::new().update(x, |x| active().band_triangular(a, how, x));
}
