//! ?geadd, to which OpenBLAS 0.3.34 gave two more arguments without changing its name.
//!
//! We have the new form. A caller that was linked against an older OpenBLAS gets the old one.

use super::prelude::*;
use crate::host::neighbours::Neighbours;
use core::ffi::c_char;
use keelblas_core::level3;

fn takes_old_form(caller: Caller) -> bool {
    let neighbours = Neighbours::of(caller);
    let version = neighbours.openblas.and_then(|openblas| openblas.version());
    neighbours.displaces_openblas() && version.is_none_or(|version| version < [0, 3, 34])
}

type Word = usize;

/// Defines the entry for either form around that for the new one.
macro_rules! either_form {
    (fortran) => {
        unsafe extern "C-unwind" fn either<I: Int>(
            caller: Caller,
            m: *const I,
            n: *const I,
            alpha: *const T,
            a: *const T,
            lda: *const I,
            beta: *const T,
            c: *mut T,
            ldc: *const I,
            transa: *const c_char,
            transc: *const c_char,
        ) {
            let [transa, transc] =
                if takes_old_form(caller) { [c"N".as_ptr(); 2] } else { [transa, transc] };
            fortran::<I>(caller, m, n, alpha, a, lda, beta, c, ldc, transa, transc);
        }
    };
    (cblas) => {
        /// Both forms have the same floating-point arguments, and every other one is a word.
        unsafe extern "C-unwind" fn either<I: Int>(
            caller: Caller,
            alpha: f64,
            beta: f64,
            layout: Word,
            w0: Word,
            w1: Word,
            w2: Word,
            w3: Word,
            w4: Word,
            w5: Word,
            w6: Word,
            w7: Word,
            w8: Word,
            w9: Word,
        ) {
            const NO_TRANS: Word = 111;
            type Entry = unsafe extern "C-unwind" fn(
                Caller,
                f64,
                f64,
                Word,
                Word,
                Word,
                Word,
                Word,
                Word,
                Word,
                Word,
                Word,
                Word,
                Word,
            );
            let new = core::mem::transmute::<*const (), Entry>(core::hint::black_box(
                cblas::<I> as *const (),
            ));
            match takes_old_form(caller) {
                true => new(
                    caller, alpha, beta, layout, NO_TRANS, NO_TRANS, w0, w1, w2, w3, w4, w5, w6, w7,
                ),
                false => new(caller, alpha, beta, layout, w0, w1, w2, w3, w4, w5, w6, w7, w8, w9),
            }
        }
    };
}

#[inline(always)]
unsafe fn add<T: Element>(
    row_major: bool,
    [transa, transc]: [Option<Op>; 2],
    (m, n): (isize, isize),
    update: Update<T>,
    [a, c]: [(*const T, isize); 2],
) -> Checked<impl Work<()>> {
    let (m, n) = swapped_if(row_major, m, n);
    let (m, n) = (size(m, 1)?, size(n, 2)?);
    let (transa, transc) = (given(transa, 9)?.trans, given(transc, 10)?.trans);
    let a: Mat<T> = matrix(a.0, swapped_if(transa, m, n), a.1, 5)?;
    let c = matrix(c.0, swapped_if(transc, m, n), c.1, 8)?;
    writing(c, move |cx, c| level3::geadd(cx, update, a.t_if(transa != transc), c))
}

routines! {
    /// op(C) = alpha op(A) + beta op(C), where op transposes but never conjugates
    fortran_or_older [sgeadd: f32, dgeadd: f64, cgeadd: C32, zgeadd: C64]
    fn geadd(m: isize, n: isize, alpha: T, a: *const T, lda: isize, beta: T, c: *mut T, ldc: isize,
             transa: Option<Op>, transc: Option<Op>) {
        add(false, [transa, transc], (m, n), Update { alpha, beta }, [(a, lda), (c, ldc)])
    }

    /// op(C) = alpha op(A) + beta op(C), where op transposes but never conjugates
    cblas_or_older [sgeadd: f32, dgeadd: f64, cgeadd: C32, zgeadd: C64]
    fn c_geadd(@row_major, transa: Option<Op>, transc: Option<Op>, m: isize, n: isize, alpha: T,
               a: *const T, lda: isize, beta: T, c: *mut T, ldc: isize) {
        add(row_major, [transa, transc], (m, n), Update { alpha, beta }, [(a, lda), (c, ldc)])
    }
}
