//! Routines beyond the standard, with OpenBLAS's signatures.

use super::level1::{on, pair};
use super::level3::{GEMM_POSITIONS, product};
use super::prelude::*;
use crate::{engine, level1, level3};

/// Checks the arguments of ?omatcopy or ?imatcopy, and gives A, the operation and B.
#[inline(always)]
unsafe fn copy_operands<'a, T: Element, A: Copy>(
    order: Option<Layout>,
    trans: Option<AnyOp>,
    (rows, cols): (isize, isize),
    (a, lda): (*const T, isize),
    (b, ldb, ldb_position): (*mut T, isize, u8),
) -> Checked<(Mat<'a, T, A>, Op, MatMut<'a, T>)> {
    let (order, AnyOp(op)) = (given(order, 1)?, given(trans, 2)?);
    let a =
        matrix(a, swapped_if(order == Layout::RowMajor, size(rows, 3)?, size(cols, 4)?), lda, 7)?;
    Ok((a, op, matrix(b, a.t_if(op.trans).shape(), ldb, ldb_position)?))
}

/// Lets the tasks of a batch carry the caller's pointers.
struct Shared<T>(T);

// SAFETY: the standard has each product of a batch write a C of its own.
unsafe impl<T> Sync for Shared<T> {}

impl<T> Shared<T> {
    fn get(&self) -> &T {
        &self.0
    }
}

routines! {
    /// y = alpha x + beta y
    both [saxpby: f32, daxpby: f64, caxpby: C32, zaxpby: C64]
    fn axpby(n: isize, alpha: T, x: *const T, incx: isize, beta: T, y: *mut T, incy: isize) {
        on(pair(n, x, incx, y, incy), |(x, y)| level1::axpby(alpha, x, beta, y))
    }

    /// B = alpha op(A)
    both [somatcopy: f32, domatcopy: f64, comatcopy: C32, zomatcopy: C64]
    fn omatcopy(order: Option<Layout>, trans: Option<AnyOp>, rows: isize, cols: isize, alpha: T,
                a: *const T, lda: isize, b: *mut T, ldb: isize) {
        let (a, op, b) = copy_operands(order, trans, (rows, cols), (a, lda), (b, ldb, 9))?;
        level3::omatcopy(alpha, a, op, b);
        Ok(())
    }

    /// A = alpha op(A), whose leading dimension goes from lda to ldb
    both [simatcopy: f32, dimatcopy: f64, cimatcopy: C32, zimatcopy: C64]
    fn imatcopy(order: Option<Layout>, trans: Option<AnyOp>, rows: isize, cols: isize, alpha: T,
                a: *mut T, lda: isize, ldb: isize) {
        let (old, op, new) = copy_operands(order, trans, (rows, cols), (a, lda), (a, ldb, 8))?;
        if !old.is_empty() {
            let extent = |m: MatMut<T>| (m.cols() - 1) * m.cs() as usize + m.rows();
            level3::imatcopy(alpha, old, op, new, Vector::new(a, extent(old).max(extent(new)), 1));
        }
        Ok(())
    }

    /// gemm on groups of products. Each group has its own options, sizes and scalars.
    cblas [sgemm_batch: f32, dgemm_batch: f64, cgemm_batch: C32, zgemm_batch: C64]
    fn gemm_batch(@row_major, transa: *const Code<Op>, transb: *const Code<Op>,
                  m: Ints, n: Ints, k: Ints, alpha: *const T, a: *mut *const T, lda: Ints,
                  b: *mut *const T, ldb: Ints, beta: *const T, c: *mut *mut T, ldc: Ints,
                  group_count: isize, group_size: Ints) {
        let operands = Shared(|group: usize, [a, b, c]: [*const T; 3]| {
            let a = ((*transa.add(group)).get(), (a, lda.get(group)));
            let b = ((*transb.add(group)).get(), (b, ldb.get(group)));
            let sizes = [m, n, k].map(|sizes| sizes.get(group));
            product(row_major, a, b, (c, ldc.get(group)), sizes, GEMM_POSITIONS)
        });
        let arrays = Shared(|i: usize| [*a.add(i), *b.add(i), (*c.add(i)).cast_const()]);
        // Nothing is written unless every group is good.
        for group in 0..size(group_count, 14)? {
            operands.0(group, [core::ptr::null(); 3])?;
            size(group_size.get(group), 15)?;
        }
        let mut first = 0;
        for group in 0..group_count as usize {
            let update = Update { alpha: *alpha.add(group), beta: *beta.add(group) };
            let count = group_size.get(group) as usize;
            level3::batch::<T>(count, [m, n, k].map(|sizes| sizes.get(group) as usize), &|i| {
                if let Ok((a, b, c)) = operands.get()(group, arrays.get()(first + i)) {
                    engine::multiply(update, a, b, c, Region::ALL);
                }
            });
            first += count;
        }
        Ok(())
    }

    /// gemm on batch_size products whose matrices lie at equal strides.
    cblas [sgemm_batch_strided: f32, dgemm_batch_strided: f64,
           cgemm_batch_strided: C32, zgemm_batch_strided: C64]
    fn gemm_batch_strided(@row_major, transa: Option<Op>, transb: Option<Op>,
                          m: isize, n: isize, k: isize, alpha: T,
                          a: *const T, lda: isize, stridea: isize,
                          b: *const T, ldb: isize, strideb: isize, beta: T,
                          c: *mut T, ldc: isize, stridec: isize, batch_size: isize) {
        let operands = Shared(|i: isize| {
            let a = (transa, (a.wrapping_offset(i * stridea), lda));
            let b = (transb, (b.wrapping_offset(i * strideb), ldb));
            let c = (c.wrapping_offset(i * stridec).cast_const(), ldc);
            product(row_major, a, b, c, [m, n, k], [1, 3, 4, 5, 8, 11, 15])
        });
        let is_empty = operands.0(0)?.2.is_empty();
        // Products that share a C would race.
        given((stridec != 0 || batch_size <= 1 || is_empty).then_some(()), 16)?;
        level3::batch::<T>(size(batch_size, 17)?, [m, n, k].map(|size| size as usize), &|i| {
            if let Ok((a, b, c)) = operands.get()(i as isize) {
                engine::multiply(Update { alpha, beta }, a, b, c, Region::ALL);
            }
        });
        Ok(())
    }
}
