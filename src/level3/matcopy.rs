//! Scaled copies and transposes, out of place and in place.

use crate::engine;
use crate::kernel::tuning::{BYTES_PER_CYCLE, STACK_PACK};
use crate::kernel::{Element, active};
use crate::runtime::crew;
use crate::runtime::scratch::{self, Buffer};
use crate::view::{Mat, MatMut, Op, Region, VectorMut, blocks, share};

/// B = alpha op(A). A zero alpha does not read A.
pub fn omatcopy<T: Element>(alpha: T, a: Mat<T>, op: Op, b: MatMut<T>) {
    if alpha.is_zero() {
        return engine::scale(alpha, b, Region::ALL);
    }
    let cost = 2 * b.rows() * b.cols() * size_of::<T>() / BYTES_PER_CYCLE;
    let mut crew = crew::hire(cost);
    let (a, tasks, tall) = (a.t_if(op.trans), crew.tasks_for(cost), b.rows() > 64 * b.cols());
    let (a, b) = (a.t_if(tall), b.t_if(tall));
    crew.run(tasks, &|task| {
        let cols = share(b.cols(), 16, tasks, task);
        active().copy(
            alpha,
            a.col_block(cols.clone()).t_if(tall),
            op.conj,
            b.col_block(cols).t_if(tall),
        );
    });
}

/// The same where B starts where A does. `storage` spans both; what is in neither is not touched.
pub fn imatcopy<T: Element>(alpha: T, a: MatMut<T>, op: Op, b: MatMut<T>, storage: VectorMut<T>) {
    if alpha.is_zero() {
        return engine::scale(alpha, b, Region::ALL);
    }
    let bytes = a.rows() * a.cols() * size_of::<T>();
    if !op.trans {
        // Each element moves towards the end that has been cleared already.
        let backwards = b.cs() > a.cs();
        for j in (0..a.cols()).map(|j| if backwards { a.cols() - 1 - j } else { j }) {
            let (from, to) = (a.col(j).read(), b.col(j));
            if backwards && j * (b.cs() - a.cs()) as usize <= a.rows() {
                active().copy_vector(from.reversed(), op.conj, to.reversed());
            } else {
                active().copy_vector(from, op.conj, to);
            }
            engine::scale(alpha, to.as_column(), Region::ALL);
        }
    } else if a.rows() == a.cols() && a.cs() == b.cs() {
        transpose_square(alpha, a, op.conj);
    } else if bytes <= scratch::MOST
        && let Some(mut lease) = scratch::try_lease(bytes)
    {
        let copy = MatMut::within(lease.elements(), b.rows(), b.cols());
        omatcopy(T::one(), a.read(), op, copy);
        omatcopy(alpha, copy.read(), Op::NONE, b);
    } else {
        follow_chains(a, b.cs() as usize, storage);
        imatcopy(alpha, b, Op { trans: false, ..op }, b, storage);
    }
}

fn transpose_square<T: Element>(alpha: T, a: MatMut<T>, conj: bool) {
    let mut buffer = Buffer::<STACK_PACK>::new();
    let (kernels, buffer) = (active(), buffer.elements::<T>());
    for cols in blocks(0..a.cols(), 32) {
        for rows in blocks(cols.start..a.rows(), 32) {
            let (below, above) =
                (a.block(rows.clone(), cols.clone()), a.block(cols.clone(), rows.clone()));
            let saved = MatMut::within(buffer, cols.len(), rows.len());
            kernels.copy(T::one(), below.read().t(), conj, saved);
            if rows != cols {
                kernels.copy(T::one(), above.read().t(), conj, below);
                engine::scale(alpha, below, Region::ALL);
            }
            kernels.copy(alpha, saved.read(), false, above);
        }
    }
}

/// Transposes with no room for a copy. Each element displaces the next along a chain, which ends
/// outside A or comes back to its start.
fn follow_chains<T: Element>(a: MatMut<T>, ldb: usize, storage: VectorMut<T>) {
    let ((rows, cols), lda) = (a.shape(), a.cs() as usize);
    let target =
        |at: usize| (at % lda < rows && at / lda < cols).then(|| at / lda + at % lda * ldb);
    let is_in_b = |at: usize| at % ldb < cols && at / ldb < rows;
    let mut lease = scratch::lease(storage.len().div_ceil(8));
    let moved = lease.elements::<u8>();
    let moved = moved.slice(0..moved.len().min(storage.len().div_ceil(8)));
    moved.fill(0);
    let carry = |start: usize| {
        let (mut at, mut held) = (start, storage.get(start));
        while let Some(next) = target(at) {
            if at / 8 < moved.len() {
                moved.set(at / 8, moved.get(at / 8) | 1 << (at % 8));
            }
            let displaced = storage.get(next);
            storage.set(next, held);
            (at, held) = (next, displaced);
            if at == start {
                break;
            }
        }
    };
    // Past the end of the marks, a cycle belongs to its lowest place.
    let leads_cycle = |start: usize| {
        if start / 8 < moved.len() {
            return moved.get(start / 8) & 1 << (start % 8) == 0;
        }
        core::iter::successors(target(start), |&at| target(at)).find(|&at| at <= start)
            == Some(start)
    };
    let places = || (0..cols).flat_map(|j| (0..rows).map(move |i| i + j * lda));
    places().filter(|&at| !is_in_b(at)).for_each(carry);
    places().filter(|&at| is_in_b(at) && leads_cycle(at)).for_each(carry);
}
