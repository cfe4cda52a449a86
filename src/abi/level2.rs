//! Level 2. The full, banded and packed forms of a routine share one body.

use super::prelude::*;
use Storage::{Banded, Full, Packed};
use Symmetry::{Hermitian, Symmetric};
use keelblas_core::level2;

/// A vector as it is passed: its address and its increment.
type Passed<T> = (*const T, isize);

/// What gemv and gbmv do to A, and whether they conjugate x. The real ones never do.
#[inline(always)]
fn operation<T: Element>(trans: Option<VectorOp>, row_major: bool) -> Checked<(Op, bool)> {
    let VectorOp { op, conj_x } = given(trans.filter(|trans| T::COMPLEX || !trans.conj_x), 1)?;
    Ok((op.flipped_if(row_major), T::COMPLEX && conj_x))
}

/// The symmetry of ?symv and ?hemv, and of their banded and packed forms.
fn natural<T: Element>() -> Symmetry {
    if T::COMPLEX { Hermitian } else { Symmetric }
}

#[inline(always)]
unsafe fn symmetric<T: Element>(
    row_major: bool,
    uplo: Option<Uplo>,
    n: isize,
    update: Update<T>,
    (a, storage): (*const T, Storage),
    x: Passed<T>,
    y: Passed<T>,
) -> Checked<impl Work<()>> {
    let (uplo, n) = (given(uplo, 1)?.flipped_if(row_major), size(n, 2)?);
    let (a, extra) = (storage.triangle(a, n, uplo, [2, 4])?, storage.extra_arguments().1);
    let (x, y) = (vector(x.0, n, x.1, 6 + extra)?, vector(y.0, n, y.1, 9 + extra)?);
    writing(
        y,
        #[inline(always)]
        move |cx, y| level2::symv(cx, update, a, (uplo, natural::<T>()), row_major, x, y),
    )
}

/// The options of the triangular routines, which are checked in this order.
type Options = (Option<Uplo>, Option<Op>, Option<Diag>);

#[inline(always)]
unsafe fn triangular<T: Element>(
    solve: bool,
    row_major: bool,
    (uplo, op, diag): Options,
    n: isize,
    (a, storage): (*const T, Storage),
    x: Passed<T>,
) -> Checked<impl Work<()>> {
    let (uplo, op) = (given(uplo, 1)?.flipped_if(row_major), given(op, 2)?.flipped_if(row_major));
    let (diag, n) = (given(diag, 3)?, size(n, 4)?);
    let a = storage.triangle(a, n, uplo, [4, 5])?;
    let x = vector(x.0, n, x.1, 7 + storage.extra_arguments().1)?;
    writing(x, move |cx, x| level2::triangular(cx, a, Triangular { solve, uplo, op, diag }, x))
}

#[inline(always)]
unsafe fn general_rank<T: Element>(
    conj: bool,
    row_major: bool,
    m: isize,
    n: isize,
    alpha: T,
    x: Passed<T>,
    y: Passed<T>,
    a: *mut T,
    lda: isize,
) -> Checked<impl Work<()>> {
    let ((m, x), (n, y)) = swapped_if(row_major, (m, x), (n, y));
    let (m, n) = (size(m, 1)?, size(n, 2)?);
    let (x, y) = (vector(x.0, m, x.1, 5)?, vector(y.0, n, y.1, 7)?);
    let (a, conj) = (matrix(a, (m, n), lda, 9)?, [conj && row_major, conj && !row_major]);
    writing(
        Band::full(a, Region::ALL),
        #[inline(always)]
        move |cx, a| level2::rank_update(cx, a, [(alpha, x, y)], conj),
    )
}

#[inline(always)]
unsafe fn symmetric_rank<T: Element>(
    row_major: bool,
    uplo: Option<Uplo>,
    n: isize,
    mut alpha: T,
    mut x: Passed<T>,
    mut y: Option<Passed<T>>,
    (a, storage): (*mut T, Storage),
) -> Checked<impl Work<()>> {
    let (uplo, n) = (given(uplo, 1)?.flipped_if(row_major), size(n, 2)?);
    if let Some(y) = y.as_mut().filter(|_| T::COMPLEX && row_major) {
        // The same update, numbered as Netlib numbers it.
        (x, *y, alpha) = (*y, x, alpha.conj_if(true));
    }
    let (x, y) = (vector(x.0, n, x.1, 5)?, y.map(|y| vector(y.0, n, y.1, 7)).transpose()?);
    let a = storage.triangle(a, n, uplo, [2, if y.is_some() { 8 } else { 6 }])?;
    writing(
        a,
        #[inline(always)]
        move |cx, a| level2::symmetric_rank_update(cx, a, natural::<T>(), row_major, alpha, x, y),
    )
}

routines! {
    /// y = alpha op(A) x + beta y
    both [sgemv: f32, dgemv: f64, cgemv: C32, zgemv: C64]
    fn gemv(@row_major, trans: Option<VectorOp>, m: isize, n: isize, alpha: T, a: *const T, lda: isize,
            x: *const T, incx: isize, beta: T, y: *mut T, incy: isize) {
        let ((op, conj_x), (m, n)) = (operation::<T>(trans, row_major)?, swapped_if(row_major, m, n));
        let a = matrix(a, (size(m, 2)?, size(n, 3)?), lda, 6)?;
        let (outputs, inputs) = a.t_if(op.trans).shape();
        let (x, y) = (vector(x, inputs, incx, 8)?, vector(y, outputs, incy, 11)?);
        writing(y, #[inline(always)] move |cx, y| match conj_x {
            false => level2::gemv(cx, Update { alpha, beta }, a, op, x, y),
            true => level2::gbmv_of_conjugate(cx, Update { alpha, beta }, Band::full(a, Region::ALL), op, x, y),
        })
    }

    /// y = alpha op(A) x + beta y, for a banded A
    both [sgbmv: f32, dgbmv: f64, cgbmv: C32, zgbmv: C64]
    fn gbmv(@row_major, trans: Option<VectorOp>, m: isize, n: isize, kl: isize, ku: isize, alpha: T,
            a: *const T, lda: isize, x: *const T, incx: isize, beta: T, y: *mut T, incy: isize) {
        let (op, conj_x) = operation::<T>(trans, row_major)?;
        let ((m, kl), (n, ku)) = swapped_if(row_major, (m, kl), (n, ku));
        let a = band(a, [size(m, 2)?, size(n, 3)?, size(kl, 4)?, size(ku, 5)?], lda, 8)?;
        let (outputs, inputs) = swapped_if(op.trans, a.rows(), a.cols());
        let (x, y) = (vector(x, inputs, incx, 10)?, vector(y, outputs, incy, 13)?);
        writing(y, move |cx, y| match conj_x {
            false => level2::gbmv(cx, Update { alpha, beta }, a, op, x, y),
            true => level2::gbmv_of_conjugate(cx, Update { alpha, beta }, a, op, x, y),
        })
    }

    /// y = alpha A x + beta y, for a symmetric or Hermitian A
    both [ssymv: f32, dsymv: f64, chemv: C32, zhemv: C64]
    fn symv(@row_major, uplo: Option<Uplo>, n: isize, alpha: T, a: *const T, lda: isize,
            x: *const T, incx: isize, beta: T, y: *mut T, incy: isize) {
        symmetric(row_major, uplo, n, Update { alpha, beta }, (a, Full { lda }), (x, incx), (y, incy))
    }

    /// y = alpha A x + beta y, for a banded symmetric or Hermitian A
    both [ssbmv: f32, dsbmv: f64, chbmv: C32, zhbmv: C64]
    fn sbmv(@row_major, uplo: Option<Uplo>, n: isize, k: isize, alpha: T, a: *const T, lda: isize,
            x: *const T, incx: isize, beta: T, y: *mut T, incy: isize) {
        symmetric(row_major, uplo, n, Update { alpha, beta }, (a, Banded { k, lda }), (x, incx), (y, incy))
    }

    /// y = alpha A x + beta y, for a packed symmetric or Hermitian A
    both [sspmv: f32, dspmv: f64, chpmv: C32, zhpmv: C64]
    fn spmv(@row_major, uplo: Option<Uplo>, n: isize, alpha: T, ap: *const T,
            x: *const T, incx: isize, beta: T, y: *mut T, incy: isize) {
        symmetric(row_major, uplo, n, Update { alpha, beta }, (ap, Packed), (x, incx), (y, incy))
    }

    /// x = op(A) x, for a triangular A
    both [strmv: f32, dtrmv: f64, ctrmv: C32, ztrmv: C64]
    fn trmv(@row_major, uplo: Option<Uplo>, trans: Option<Op>, diag: Option<Diag>, n: isize,
            a: *const T, lda: isize, x: *mut T, incx: isize) {
        triangular(false, row_major, (uplo, trans, diag), n, (a, Full { lda }), (x, incx))
    }

    /// x = op(A) x, for a banded triangular A
    both [stbmv: f32, dtbmv: f64, ctbmv: C32, ztbmv: C64]
    fn tbmv(@row_major, uplo: Option<Uplo>, trans: Option<Op>, diag: Option<Diag>, n: isize,
            k: isize, a: *const T, lda: isize, x: *mut T, incx: isize) {
        triangular(false, row_major, (uplo, trans, diag), n, (a, Banded { k, lda }), (x, incx))
    }

    /// x = op(A) x, for a packed triangular A
    both [stpmv: f32, dtpmv: f64, ctpmv: C32, ztpmv: C64]
    fn tpmv(@row_major, uplo: Option<Uplo>, trans: Option<Op>, diag: Option<Diag>, n: isize,
            ap: *const T, x: *mut T, incx: isize) {
        triangular(false, row_major, (uplo, trans, diag), n, (ap, Packed), (x, incx))
    }

    /// x = inverse(op(A)) x, for a triangular A
    both [strsv: f32, dtrsv: f64, ctrsv: C32, ztrsv: C64]
    fn trsv(@row_major, uplo: Option<Uplo>, trans: Option<Op>, diag: Option<Diag>, n: isize,
            a: *const T, lda: isize, x: *mut T, incx: isize) {
        triangular(true, row_major, (uplo, trans, diag), n, (a, Full { lda }), (x, incx))
    }

    /// x = inverse(op(A)) x, for a banded triangular A
    both [stbsv: f32, dtbsv: f64, ctbsv: C32, ztbsv: C64]
    fn tbsv(@row_major, uplo: Option<Uplo>, trans: Option<Op>, diag: Option<Diag>, n: isize,
            k: isize, a: *const T, lda: isize, x: *mut T, incx: isize) {
        triangular(true, row_major, (uplo, trans, diag), n, (a, Banded { k, lda }), (x, incx))
    }

    /// x = inverse(op(A)) x, for a packed triangular A
    both [stpsv: f32, dtpsv: f64, ctpsv: C32, ztpsv: C64]
    fn tpsv(@row_major, uplo: Option<Uplo>, trans: Option<Op>, diag: Option<Diag>, n: isize,
            ap: *const T, x: *mut T, incx: isize) {
        triangular(true, row_major, (uplo, trans, diag), n, (ap, Packed), (x, incx))
    }

    /// A += alpha x y^T
    both [sger: f32, dger: f64, cgeru: C32, zgeru: C64]
    fn ger(@row_major, m: isize, n: isize, alpha: T, x: *const T, incx: isize,
           y: *const T, incy: isize, a: *mut T, lda: isize) {
        general_rank(false, row_major, m, n, alpha, (x, incx), (y, incy), a, lda)
    }

    /// A += alpha x y^H
    both [cgerc: C32, zgerc: C64]
    fn gerc(@row_major, m: isize, n: isize, alpha: T, x: *const T, incx: isize,
            y: *const T, incy: isize, a: *mut T, lda: isize) {
        general_rank(true, row_major, m, n, alpha, (x, incx), (y, incy), a, lda)
    }

    /// A += alpha x x^H, on one triangle
    both [ssyr: f32, dsyr: f64, cher: C32, zher: C64]
    fn syr(@row_major, uplo: Option<Uplo>, n: isize, alpha: Re<T>, x: *const T, incx: isize,
           a: *mut T, lda: isize) {
        symmetric_rank(row_major, uplo, n, T::real(alpha), (x, incx), None, (a, Full { lda }))
    }

    /// A += alpha x x^H, on a packed triangle
    both [sspr: f32, dspr: f64, chpr: C32, zhpr: C64]
    fn spr(@row_major, uplo: Option<Uplo>, n: isize, alpha: Re<T>, x: *const T, incx: isize,
           ap: *mut T) {
        symmetric_rank(row_major, uplo, n, T::real(alpha), (x, incx), None, (ap, Packed))
    }

    /// A += alpha x y^H + conj(alpha) y x^H, on one triangle
    both [ssyr2: f32, dsyr2: f64, cher2: C32, zher2: C64]
    fn syr2(@row_major, uplo: Option<Uplo>, n: isize, alpha: T, x: *const T, incx: isize,
            y: *const T, incy: isize, a: *mut T, lda: isize) {
        symmetric_rank(row_major, uplo, n, alpha, (x, incx), Some((y, incy)), (a, Full { lda }))
    }

    /// A += alpha x y^H + conj(alpha) y x^H, on a packed triangle
    both [sspr2: f32, dspr2: f64, chpr2: C32, zhpr2: C64]
    fn spr2(@row_major, uplo: Option<Uplo>, n: isize, alpha: T, x: *const T, incx: isize,
            y: *const T, incy: isize, ap: *mut T) {
        symmetric_rank(row_major, uplo, n, alpha, (x, incx), Some((y, incy)), (ap, Packed))
    }
}
