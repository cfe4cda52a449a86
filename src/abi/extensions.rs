//! Routines beyond the standard, with OpenBLAS's signatures.

use super::level1::{pair, updating};
use super::level3::{GEMM_POSITIONS, product};
use super::prelude::*;
use keelblas_core::engine::{self, Operand};
use keelblas_core::level1;
use keelblas_core::level3::{self, InPlace};

/// Checks the arguments of ?omatcopy or ?imatcopy, and gives A, the operation and B.
#[inline(always)]
unsafe fn copy_operands<'a, T: Element>(
    order: Option<Layout>,
    trans: Option<Op>,
    (rows, cols): (isize, isize),
    (a, lda): (*const T, isize),
    (b, ldb, ldb_position): (*mut T, isize, u8),
) -> Checked<(Mat<'a, T>, Op, MatMut<'a, T>)> {
    let (order, op) = (given(order, 1)?, given(trans, 2)?);
    let a =
        matrix(a, swapped_if(order == Layout::RowMajor, size(rows, 3)?, size(cols, 4)?), lda, 7)?;
    Ok((a, op, matrix(b, a.t_if(op.trans).shape(), ldb, ldb_position)?))
}

type Product<T> = (Update<T>, Operand<'static, T>, Operand<'static, T>, MatMut<'static, T>);

/// Products in groups of one shape, all of whose arguments have been checked.
struct Batch<G, P> {
    groups: usize,
    /// A group's number of products, and their m, n and k.
    group: G,
    /// A product, given its group and its index in the whole batch.
    product: P,
}

// SAFETY: the closures only read the caller's arrays, and the standard has each product of a batch
// write a C of its own.
unsafe impl<G, P> Sync for Batch<G, P> {}

impl<T, G, P> Batch<G, P>
where
    T: Element,
    G: Fn(usize) -> (usize, [usize; 3]),
    P: Fn(usize, usize) -> Checked<Product<T>>,
{
    /// Each group's number, its products' indices and their sizes.
    fn groups(&self) -> impl Iterator<Item = (usize, core::ops::Range<usize>, [usize; 3])> {
        (0..self.groups).scan(0, |end, group| {
            let (count, sizes) = (self.group)(group);
            *end += count;
            Some((group, *end - count..*end, sizes))
        })
    }

    fn product(&self, group: usize, index: usize) -> Product<T> {
        (self.product)(group, index).expect("the group was checked")
    }

    fn compute(cx: Context, batch: Self) {
        for (group, indices, sizes) in batch.groups() {
            level3::batch::<T>(cx, indices.len(), sizes, &|cx, i| {
                let (update, a, b, c) = batch.product(group, indices.start + i);
                engine::multiply(cx, update, a, b, c, Region::ALL);
            });
        }
    }
}

impl<T, G, P> Output for Batch<G, P>
where
    T: Element,
    G: Fn(usize) -> (usize, [usize; 3]),
    P: Fn(usize, usize) -> Checked<Product<T>>,
{
    #[cold]
    unsafe fn mark_failed(self) {
        for (group, indices, _) in self.groups() {
            indices.for_each(|index| self.product(group, index).3.mark_failed());
        }
    }
}

routines! {
    /// y = alpha x + beta y
    both [saxpby: f32, daxpby: f64, caxpby: C32, zaxpby: C64]
    fn axpby(n: isize, alpha: T, x: *const T, incx: isize, beta: T, y: *mut T, incy: isize) {
        updating(pair(n, x, incx, y, incy), move |cx, xy| level1::axpby(cx, Update { alpha, beta }, xy))
    }

    /// y = alpha conj(x) + y
    both [caxpyc: C32, zaxpyc: C64]
    fn axpyc(n: isize, alpha: T, x: *const T, incx: isize, y: *mut T, incy: isize) {
        updating(pair(n, x, incx, y, incy), move |cx, xy| level1::axpy(cx, alpha, true, xy))
    }

    /// B = alpha op(A)
    both [somatcopy: f32, domatcopy: f64, comatcopy: C32, zomatcopy: C64]
    fn omatcopy(order: Option<Layout>, trans: Option<Op>, rows: isize, cols: isize, alpha: T,
                a: *const T, lda: isize, b: *mut T, ldb: isize) {
        let (a, op, b) = copy_operands(order, trans, (rows, cols), (a, lda), (b, ldb, 9))?;
        writing(b, move |cx, b| level3::omatcopy(cx, alpha, a, op, b))
    }

    /// A = alpha op(A), whose leading dimension goes from lda to ldb
    both [simatcopy: f32, dimatcopy: f64, cimatcopy: C32, zimatcopy: C64]
    fn imatcopy(order: Option<Layout>, trans: Option<Op>, rows: isize, cols: isize, alpha: T,
                a: *mut T, lda: isize, ldb: isize) {
        let (old, op, new) = copy_operands(order, trans, (rows, cols), (a, lda), (a, ldb, 8))?;
        let (old, new) = ((old.shape(), lda as usize), (new.shape(), ldb as usize));
        let extent = |((rows, cols), ld): ((usize, usize), usize)| (cols * ld + rows).saturating_sub(ld);
        let storage = Vector::from_raw(a, extent(old).max(extent(new)), 1);
        writing(InPlace { storage, old, new }, move |cx, both| level3::imatcopy(cx, alpha, op, both))
    }

    /// gemm on groups of products. Each group has its own options, sizes and scalars.
    both [sgemm_batch: f32, dgemm_batch: f64, cgemm_batch: C32, zgemm_batch: C64]
    fn gemm_batch(@row_major, transa: Ops, transb: Ops,
                  m: Ints, n: Ints, k: Ints, alpha: *const T, a: *mut *const T, lda: Ints,
                  b: *mut *const T, ldb: Ints, beta: *const T, c: *mut *mut T, ldc: Ints,
                  group_count: isize, group_size: Ints) {
        let operands = move |group: usize, [a, b, c]: [*const T; 3]| {
            let a = (transa.get(group), (a, lda.get(group)));
            let b = (transb.get(group), (b, ldb.get(group)));
            let sizes = [m, n, k].map(|sizes| sizes.get(group));
            product(row_major, a, b, (c, ldc.get(group)), sizes, GEMM_POSITIONS)
        };
        // Nothing is written unless every group is good.
        let groups = size(group_count, 14)?;
        for group in 0..groups {
            operands(group, [core::ptr::null(); 3])?;
            size(group_size.get(group), 15)?;
        }
        let group = move |group| (group_size.get(group) as usize, [m, n, k].map(|sizes| sizes.get(group) as usize));
        let product = move |group, i| {
            let (a, b, c) = operands(group, [*a.add(i), *b.add(i), (*c.add(i)).cast_const()])?;
            Ok((Update { alpha: *alpha.add(group), beta: *beta.add(group) }, a, b, c))
        };
        writing(Batch { groups, group, product }, Batch::compute)
    }

    /// gemm on batch_size products whose matrices lie at equal strides.
    both [sgemm_batch_strided: f32, dgemm_batch_strided: f64,
          cgemm_batch_strided: C32, zgemm_batch_strided: C64]
    fn gemm_batch_strided(@row_major, transa: Option<Op>, transb: Option<Op>,
                          m: isize, n: isize, k: isize, alpha: T,
                          a: *const T, lda: isize, stridea: isize,
                          b: *const T, ldb: isize, strideb: isize, beta: T,
                          c: *mut T, ldc: isize, stridec: isize, batch_size: isize) {
        let product = move |_, i: usize| {
            let a = (transa, (a.wrapping_offset(i as isize * stridea), lda));
            let b = (transb, (b.wrapping_offset(i as isize * strideb), ldb));
            let c = (c.wrapping_offset(i as isize * stridec).cast_const(), ldc);
            let (a, b, c) = product(row_major, a, b, c, [m, n, k], [1, 3, 4, 5, 8, 11, 15])?;
            Checked::Ok((Update { alpha, beta }, a, b, c))
        };
        let is_empty = product(0, 0)?.3.is_empty();
        // Products that share a C would race.
        given((stridec != 0 || batch_size <= 1 || is_empty).then_some(()), 16)?;
        let only = (size(batch_size, 17)?, [m, n, k].map(|size| size as usize));
        writing(Batch { groups: 1, group: move |_| only, product }, Batch::compute)
    }
}
