//! trmv and trsv in every storage.

use super::gbmv;
use super::window::Window;
use crate::context::Context;
use crate::halving::{Halving, Step};
use crate::kernel::{Element, Kernels, Update};
use crate::tuning::{MATRIX_UNIT, VECTOR_TRIANGLE_BLOCK};
use crate::view::{Band, Triangular, Uplo, VectorMut};

/// x = op(A) x, or its inverse. Halving a large triangle leaves rectangles, which threads share.
pub fn triangular<T: Element>(cx: Context, a: Band<T>, how: Triangular, mut x: VectorMut<T>) {
    let (window, width) = (Window::most::<T>(&[x.inc()]), a.region().width());
    let is_whole = |n: usize| n <= window && n.min(width) <= VECTOR_TRIANGLE_BLOCK;
    if is_whole(x.len()) {
        return diagonal_block(cx.kernels(), &a, how, x);
    }
    let halving = Halving {
        solve: how.solve,
        forward: (how.uplo == Uplo::Lower) != how.op.trans,
        cut: |n| (!is_whole(n)).then(|| (n / 2).next_multiple_of(MATRIX_UNIT)),
    };
    let update = if how.solve { Update::subtract() } else { Update::add() };
    halving.steps(0..x.len(), &mut |step| match step {
        Step::Diagonal(at) => diagonal_block(
            cx.kernels(),
            &a.block(at.clone(), at.clone()),
            how,
            x.rb_mut().slice(at),
        ),
        Step::Rectangle { source, target } => {
            let (from, to) = x.rb_mut().two_slices(source.clone(), target.clone());
            let block =
                if how.op.trans { a.block(source, target) } else { a.block(target, source) };
            gbmv(cx, update, block, how.op, from.rb(), to);
        }
    });
}

#[inline(never)]
fn diagonal_block<T: Element>(kernels: &Kernels<T>, a: &Band<T>, how: Triangular, x: VectorMut<T>) {
    if !x.is_empty() {
        Window::new().update(kernels, x, |x| kernels.band_triangular(a, how, x));
    }
}
