//! Scaled copies and transposes, out of place and in place.

use crate::context::{Buffer, Context};
use crate::engine;
use crate::kernel::Element;
use crate::tuning::{BYTES_PER_CYCLE, MATRIX_UNIT, STACK_PACK, TALL_COPY, TRANSPOSE_BLOCK};
use crate::view::{Mat, MatMut, Op, Pair, Region, VectorMut, blocks};

/// B = alpha op(A). A zero alpha does not read A.
pub fn omatcopy<T: Element>(cx: Context, alpha: T, a: Mat<T>, op: Op, b: MatMut<T>) {
    if alpha.is_zero() {
        return engine::scale(cx, alpha, b, Region::ALL);
    }
    let (a, (m, n)) = (a.t_if(op.trans), b.shape());
    let threads = cx.threads_for(2 * m * n * size_of::<T>() / BYTES_PER_CYCLE);
    let copy = |a: Mat<T>, b: MatMut<T>| cx.kernels().copy(alpha, a, op.conj, b);
    if m > TALL_COPY * n {
        threads.by_rows(b, MATRIX_UNIT, threads.tasks(), |rows, b| copy(a.row_block(rows), b));
    } else {
        threads.by_cols(b, MATRIX_UNIT, threads.tasks(), |cols, b| copy(a.col_block(cols), b));
    }
}

/// The shape and the leading dimension of a column-major matrix.
pub type Layout = ((usize, usize), usize);

/// A matrix A, and the matrix B that is to replace it. Both start at the start of `storage`.
pub struct InPlace<'a, T> {
    /// What is in neither matrix is not touched.
    pub storage: VectorMut<'a, T>,
    pub old: Layout,
    pub new: Layout,
}

impl<T: Copy> InPlace<'_, T> {
    fn view(&mut self, ((rows, cols), ld): Layout) -> MatMut<'_, T> {
        MatMut::strided_within(self.storage.rb_mut(), rows, cols, ld)
    }

    pub fn b(&mut self) -> MatMut<'_, T> {
        self.view(self.new)
    }
}

/// B = alpha op(A), in place.
pub fn imatcopy<T: Element>(cx: Context, alpha: T, op: Op, mut both: InPlace<T>) {
    let InPlace { old: old @ ((m, n), lda), new: new @ (_, ldb), .. } = both;
    if m == 0 || n == 0 {
        return;
    }
    if alpha.is_zero() {
        return engine::scale(cx, alpha, both.b(), Region::ALL);
    }
    if !op.trans {
        return move_columns(cx, alpha, op.conj, both);
    }
    if m == n && lda == ldb {
        return transpose_square(cx, alpha, op.conj, both.b());
    }
    let copied = cx.try_with_scratch(m * n, |room| {
        let mut copy = MatMut::within(room, n, m);
        omatcopy(cx, T::one(), both.view(old).rb(), op, copy.rb_mut());
        omatcopy(cx, alpha, copy.rb(), Op::NONE, both.b());
    });
    if !copied {
        let marks = both.storage.len().div_ceil(8);
        cx.with_scratch(marks, |room| {
            let marks = marks.min(room.len());
            follow_chains(&mut both, room.slice(0..marks));
        });
        move_columns(cx, alpha, op.conj, InPlace { old: new, ..both });
    }
}

/// Each element moves towards the end that has been cleared already.
fn move_columns<T: Element>(cx: Context, alpha: T, conj: bool, mut both: InPlace<T>) {
    let InPlace { old: ((m, n), lda), new: (_, ldb), .. } = both;
    let backwards = ldb > lda;
    for j in (0..n).map(|j| if backwards { n - 1 - j } else { j }) {
        let column =
            Pair::within(both.storage.rb_mut(), j * lda..j * lda + m, j * ldb..j * ldb + m);
        let overtakes = backwards && j * (ldb - lda) <= m;
        cx.kernels().copy_vector(conj, if overtakes { column.reversed() } else { column });
        engine::scale(cx, alpha, both.b().col_block(j..j + 1), Region::ALL);
    }
}

fn transpose_square<T: Element>(cx: Context, alpha: T, conj: bool, mut a: MatMut<T>) {
    let mut buffer = Buffer::<STACK_PACK>::new();
    let (kernels, mut room, n) = (cx.kernels(), buffer.elements::<T>(), a.rows());
    for cols in blocks(0..n, TRANSPOSE_BLOCK) {
        for rows in blocks(cols.start..n, TRANSPOSE_BLOCK) {
            let mut saved = MatMut::within(room.rb_mut(), cols.len(), rows.len());
            let below = a.rb().block(rows.clone(), cols.clone());
            kernels.copy(T::one(), below.t(), conj, saved.rb_mut());
            if rows != cols {
                let (left, right) = a.rb_mut().two_col_blocks(cols.clone(), rows.clone());
                let (mut below, above) =
                    (left.row_block(rows.clone()), right.row_block(cols.clone()));
                kernels.copy(T::one(), above.rb().t(), conj, below.rb_mut());
                engine::scale(cx, alpha, below, Region::ALL);
            }
            kernels.copy(alpha, saved.rb(), false, a.rb_mut().block(cols.clone(), rows));
        }
    }
}

/// Transposes with no room for a copy. Each element displaces the next along a chain, which ends
/// outside A or comes back to its start. `moved` has a bit for as many places as it can.
fn follow_chains<T: Element>(both: &mut InPlace<T>, mut moved: VectorMut<u8>) {
    let InPlace { old: ((rows, cols), lda), new: (_, ldb), ref mut storage } = *both;
    let target =
        |at: usize| (at % lda < rows && at / lda < cols).then(|| at / lda + at % lda * ldb);
    let is_in_b = |at: usize| at % ldb < cols && at / ldb < rows;
    let mut carry = |start: usize, moved: &mut VectorMut<u8>| {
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
    let leads_cycle = |start: usize, moved: &VectorMut<u8>| {
        if start / 8 < moved.len() {
            return moved.get(start / 8) & 1 << (start % 8) == 0;
        }
        core::iter::successors(target(start), |&at| target(at)).find(|&at| at <= start)
            == Some(start)
    };
    let places = || (0..cols).flat_map(|j| (0..rows).map(move |i| i + j * lda));
    moved.fill(0);
    for start in places().filter(|&at| !is_in_b(at)) {
        carry(start, &mut moved);
    }
    for start in places().filter(|&at| is_in_b(at)) {
        if leads_cycle(start, &moved) {
            carry(start, &mut moved);
        }
    }
}
