//! Products with a symmetric or Hermitian result.

use crate::context::{Buffer, Context};
use crate::engine::{self, Operand};
use crate::kernel::{Element, Kernels, Update};
use crate::out_of_line;
use crate::tuning::{DOTS, STACK_PACK, WHOLE_RESULT};
use crate::view::{Band, Mat, MatMut, Op, Region, Symmetry, Uplo, VectorMut, blocks};
use core::ops::Range;

/// C = alpha A A' + beta C, or with a B, alpha A B' + its own transpose + beta C. With `trans`,
/// A and B are transposed first. A Hermitian update takes adjoints for all these transposes.
#[inline(never)]
pub fn rank_update<T: Element>(
    cx: Context,
    update: Update<T>,
    a: Mat<T>,
    b: Option<Mat<T>>,
    trans: bool,
    mut c: MatMut<T>,
    (uplo, symmetry): (Uplo, Symmetry),
) {
    if update.beta.is_one() && (update.alpha.is_zero() || a.is_empty()) {
        return;
    }
    let hermitian = T::COMPLEX && symmetry == Symmetry::Hermitian;
    let mirror = Op { trans: true, conj: hermitian };
    let ops = if trans { [mirror, Op::NONE] } else { [Op::NONE, mirror] };
    let add = |update, a, b, c: MatMut<T>, region| {
        engine::multiply(cx, update, Operand::new(a, ops[0]), Operand::new(b, ops[1]), c, region);
    };
    let make_diagonal_real = |c: MatMut<T>| {
        if hermitian {
            let by_rows = !c.is_column_major();
            Band::full(c.t_if(by_rows), Region::ALL).make_diagonal_real();
        }
    };
    let (n, region) = (c.rows(), Region::triangle(uplo));
    let second = Update { alpha: update.alpha.conj_if(hermitian), beta: T::one() };
    let [left, right] = [a, b.unwrap_or(a)].map(|side| side.t_if(trans));
    let (k, has_terms) = (left.cols(), !update.alpha.is_zero() && !a.is_empty());
    let is_shallow = 2 * k < DOTS.least_depth;
    let fits = |columns: usize, bytes: usize| n.saturating_mul(columns) <= bytes / size_of::<T>();
    let is_whole = match b {
        Some(_) => !is_shallow || fits(n, WHOLE_RESULT.shallow_syr2k),
        None => fits(1, WHOLE_RESULT.syrk_column) || fits(k, WHOLE_RESULT.syrk_operand),
    };
    make_diagonal_real(c.rb_mut());
    if has_terms && is_whole && fits(n, WHOLE_RESULT.room) && c.is_column_major() {
        // Tiles would mostly straddle the diagonal, and one whole product holds both terms.
        out_of_line(|| {
            let (mut buffer, kernels) = (Buffer::<{ WHOLE_RESULT.room }>::new(), cx.kernels());
            let mut whole = MatMut::within(buffer.elements(), n, n);
            add(Update::copy(), a, b.unwrap_or(a), whole.rb_mut(), Region::ALL);
            kernels.merge(&update, whole.rb(), c.rb_mut(), region);
            if b.is_some() {
                merge_transpose(kernels, second, (whole.rb(), hermitian), c.rb_mut(), region);
            }
        });
    } else if has_terms && b.is_some() && is_shallow {
        let terms = BothTerms { update, sides: [left, right], conj: hermitian && trans, mirror };
        terms.add_to(cx, c.rb_mut(), region);
    } else {
        add(update, a, b.unwrap_or(a), c.rb_mut(), region);
        if let Some(b) = b {
            add(second, b, a, c.rb_mut(), region);
        }
    }
    make_diagonal_real(c);
}

/// Merges the transpose of a small square, or its adjoint, into `region` of C.
#[inline(never)]
fn merge_transpose<T: Element>(
    kernels: &Kernels<T>,
    update: Update<T>,
    (from, conj): (Mat<T>, bool),
    mut c: MatMut<T>,
    region: Region,
) {
    let (n, mut buffer) = (c.rows(), Buffer::<{ WHOLE_RESULT.room / 2 }>::new());
    let mut room = buffer.elements();
    for cols in blocks(0..n, if n * n <= room.len() { n } else { n / 2 }) {
        let rows = region.reach(cols.clone(), n);
        let mut copy = MatMut::within(room.rb_mut(), rows.len(), cols.len());
        kernels.copy(T::one(), from.t().block(rows.clone(), cols.clone()), conj, copy.rb_mut());
        let region = region.seen_from(rows.start, cols.start);
        kernels.merge(&update, copy.rb(), c.rb_mut().block(rows, cols), region);
    }
}

/// A B' + B A' as one product, which passes over C only once: A beside the reverse of B, times the
/// reverse of that. It is too shallow for its blocks to affect its rounding.
struct BothTerms<'a, T> {
    update: Update<T>,
    sides: [Mat<'a, T>; 2],
    /// Whether both are to be conjugated first.
    conj: bool,
    mirror: Op,
}

impl<T: Element> BothTerms<'_, T> {
    #[inline(never)]
    fn add_to(&self, cx: Context, mut c: MatMut<T>, region: Region) {
        let (len, mut buffer) = (2 * c.rows() * self.sides[0].cols(), Buffer::<STACK_PACK>::new());
        let on_stack = buffer.elements();
        let mut add = |room: VectorMut<T>| self.by_blocks(cx, c.rb_mut(), region, room);
        if len <= on_stack.len() || !cx.try_with_any_scratch(len, &mut add) {
            add(on_stack);
        }
    }

    fn by_blocks(&self, cx: Context, mut c: MatMut<T>, region: Region, room: VectorMut<T>) {
        let ((n, k), Update { alpha, beta }) = (self.sides[0].shape(), self.update);
        let side = if 2 * n * k <= room.len() { n } else { room.len() / (4 * k) };
        let (mut for_cols, mut for_rows) = room.split_at(2 * side * k);
        // The terms of a Hermitian update differ in alpha, unless A has taken it.
        let [inner, alpha] = match self.mirror.conj && alpha != alpha.conj_if(true) {
            true => [alpha, T::one()],
            false => [T::one(), alpha],
        };
        let fill = |rows: Range<usize>, both: MatMut<T>| {
            let ([a, b], (left, right)) = (self.sides, both.split_at_col(k));
            cx.kernels().copy(inner, a.row_block(rows.clone()), self.conj, left);
            cx.kernels().copy(T::one(), b.row_block(rows), self.conj, right.reversed_cols());
        };
        for cols in blocks(0..n, side) {
            let mut right = MatMut::strided_within(for_cols.rb_mut(), cols.len(), 2 * k, side);
            fill(cols.clone(), right.rb_mut());
            for rows in blocks(region.reach(cols.clone(), n), side) {
                let (mut left, mut region) = (right.rb(), region);
                if rows != cols {
                    let mut own =
                        MatMut::strided_within(for_rows.rb_mut(), rows.len(), 2 * k, side);
                    fill(rows.clone(), own.rb_mut());
                    (left, region) = (own.into_const(), Region::ALL);
                }
                let right = Operand::new(right.rb().reversed_cols(), self.mirror);
                let c = c.rb_mut().block(rows, cols.clone());
                engine::multiply(
                    cx,
                    Update { alpha, beta },
                    Operand::plain(left),
                    right,
                    c,
                    region,
                );
            }
        }
    }
}
