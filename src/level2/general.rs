//! gemv and gbmv.

use super::window::Window;
use crate::engine::{self, Operand};
use crate::kernel::tuning::BYTES_PER_CYCLE;
use crate::kernel::{Element, Update, active};
use crate::runtime::crew;
use crate::view::{Band, Mat, Op, Region, Vector, VectorMut, blocks, share};

/// y = alpha op(A) x + beta y: a product with one column.
#[inline(always)]
pub fn gemv<T: Element>(update: Update<T>, a: Mat<T>, op: Op, x: Vector<T>, y: VectorMut<T>) {
    engine::multiply_vector(update, Operand::new(a, op), x, y);
}

/// The same for any storage.
pub fn gbmv<T: Element>(update: Update<T>, a: Band<T>, op: Op, x: Vector<T>, y: VectorMut<T>) {
    if let Some(a) = a.as_matrix() {
        return gemv(update, a, op, x, y);
    }
    engine::scale(update.beta, y.as_column(), Region::ALL);
    if update.alpha.is_zero() {
        return;
    }
    // Where a piece of y ends affects rounding, so the pieces follow from the shape.
    let cost = a.size() * size_of::<T>() / BYTES_PER_CYCLE + 16 * a.cols();
    let pieces = (cost / crew::LEAST_SHARE).min(y.len() / 256).clamp(1, 128);
    let (kernels, alpha) = (active(), update.alpha);
    crew::hire(cost).run(pieces, &|piece| {
        let (outputs, mut window) = (
            if pieces == 1 { 0..y.len() } else { share(y.len(), 16, pieces, piece) },
            Window::new(),
        );
        if op.trans {
            let reach = a.region().reach(outputs.clone(), a.rows());
            for rows in blocks(reach, Window::most::<T>(&[x.inc()])) {
                let block = a.block(rows.clone(), outputs.clone());
                kernels.band_dot(
                    alpha,
                    &block,
                    op.conj,
                    window.read(x.slice(rows)),
                    y.slice(outputs.clone()),
                );
            }
        } else {
            for rows in blocks(outputs, Window::most::<T>(&[y.inc()])) {
                let block = a.block(rows.clone(), 0..a.cols());
                window.update(y.slice(rows), |y| kernels.band_axpy(alpha, &block, op.conj, x, y));
            }
        }
    });
}
