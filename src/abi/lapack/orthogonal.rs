//! QR, its Q, and least squares by way of them.

use super::workspace::{Array, Arrays};
use super::*;
use keelblas_core::lapack::{self, Reflectors};

routines! {
    /// A = Q R, leaving R and the reflectors that make Q
    fortran [sgeqrf: f32, dgeqrf: f64, cgeqrf: C32, zgeqrf: C64]
    fn geqrf(m: isize, n: isize, a: *mut T, lda: isize, tau: *mut T, work: *mut T, lwork: isize,
             info: IntsMut) {
        inform(info, move || {
            let (m, n) = (size(m, 1)?, size(n, 2)?);
            let (a, tau) = (strict_matrix(a, (m, n), lda, 4)?, Vector::from_raw(tau, m.min(n), 1));
            let work = Array::passed(work, lwork, 7, if m == 0 { 0 } else { n });
            Arrays::only(work.wanting(lapack::qr_workspace::<T>((m, n), m.min(n))))
                .writing((a, tau), |cx, (a, tau), lent| {
                    lapack::geqrf(cx, a, tau, lent.work);
                    0
                })
        })
    }

    /// A = the first n columns of Q, from k reflectors of ?geqrf
    fortran [sorgqr: f32, dorgqr: f64, cungqr: C32, zungqr: C64]
    fn orgqr(m: isize, n: isize, k: isize, a: *mut T, lda: isize, tau: *const T, work: *mut T,
             lwork: isize, info: IntsMut) {
        inform(info, move || {
            let m = size(m, 1)?;
            let n = at_most(n, m, 2)?;
            let k = at_most(k, n, 3)?;
            let (a, tau) = (strict_matrix(a, (m, n), lda, 5)?, Vector::from_raw(tau, k, 1));
            Arrays::only(Array::passed(work, lwork, 8, n).wanting(lapack::qr_workspace::<T>((m, n), k)))
                .writing(a, move |cx, a, lent| {
                    lapack::orgqr(cx, a, tau, lent.work);
                    0
                })
        })
    }

    /// C = op(Q) C or C op(Q), from k reflectors of ?geqrf
    fortran [sormqr: f32, dormqr: f64, cunmqr: C32, zunmqr: C64]
    fn ormqr(side: Option<Side>, trans: Option<Letter>, m: isize, n: isize, k: isize, a: *const T,
             lda: isize, tau: *const T, c: *mut T, ldc: isize, work: *mut T, lwork: isize,
             info: IntsMut) {
        inform(info, move || {
            let (on_right, op) = (given(side, 1)? == Side::Right, plain_or_adjoint::<T>(trans, 2)?);
            let (m, n) = (size(m, 3)?, size(n, 4)?);
            let shape = swapped_if(on_right, m, n);
            let k = at_most(k, shape.0, 5)?;
            let q = Reflectors { v: strict_matrix(a, (shape.0, k), lda, 7)?, tau: Vector::from_raw(tau, k, 1) };
            let c: MatMut<T> = strict_matrix(c, (m, n), ldc, 10)?;
            Arrays::only(Array::passed(work, lwork, 12, shape.1).wanting(lapack::qr_workspace::<T>(shape, k)))
                .writing(c, move |cx, c, lent| {
                    q.apply(cx, op.flipped_if(on_right), c.t_if(on_right), lent.work);
                    0
                })
        })
    }

    /// B = the least-squares or shortest X with op(A) X = B, for an A of full rank
    fortran [sgels: f32, dgels: f64, cgels: C32, zgels: C64]
    fn gels(trans: Option<Letter>, m: isize, n: isize, nrhs: isize, a: *mut T, lda: isize,
            b: *mut T, ldb: isize, work: *mut T, lwork: isize, info: IntsMut) {
        inform(info, move || {
            let op = plain_or_adjoint::<T>(trans, 1)?;
            let (m, n, nrhs) = (size(m, 2)?, size(n, 3)?, size(nrhs, 4)?);
            let (a, b) = (strict_matrix(a, (m, n), lda, 6)?, strict_matrix(b, (m.max(n), nrhs), ldb, 8)?);
            Arrays::only(Array::passed(work, lwork, 10, m.min(n) + m.min(n).max(nrhs)))
                .writing((a, b), move |cx, (a, b), lent| place(lapack::gels(cx, op, a, b, lent)))
        })
    }
}
