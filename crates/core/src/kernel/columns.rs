//! Level 2 on any storage: a few columns at a time, as a fused axpy, a fused dot, or both.

use super::dots::{ROWS as GROUP, finish, join};
use crate::scalar::Scalar;
use crate::simd::{Factor, Lanes, Simd, prefetch, require, unpaired};
use crate::tuning::{CACHE_LINE, NARROW_BAND};
use crate::view::{Band, Vector, VectorMut};
use core::ops::Range;

/// One pass over columns of A: if `AXPY`, y += column * scale; if `DOT`, returns column . x.
/// Both vectors are contiguous and indexed by row; `conj` is for the axpy, then for the dot.
#[derive(Clone, Copy)]
pub struct Pass<T, const AXPY: bool, const DOT: bool> {
    pub x: *const T,
    pub y: *mut T,
    pub conj: [bool; 2],
}

impl<T: Scalar, const AXPY: bool, const DOT: bool> Pass<T, AXPY, DOT> {
    #[inline(always)]
    unsafe fn element(self, column: *const T, i: usize, scale: T, dot: &mut T) {
        let entry = column.add(i).read();
        if AXPY {
            *self.y.add(i) += unpaired(entry.conj_if(self.conj[0]) * scale);
        }
        if DOT {
            *dot += unpaired(entry.conj_if(self.conj[1]) * self.x.add(i).read());
        }
    }

    /// The `rows` that `N` columns share.
    #[inline(always)]
    unsafe fn vectors<S: Simd, const N: usize>(
        self,
        columns: [*const T; N],
        rows: Range<usize>,
        scales: [T; N],
    ) -> [T; GROUP] {
        let mut factors = [Factor::<T, S>::new(scales[0], self.conj[0]); N];
        for j in 0..N {
            factors[j] = Factor::new(scales[j], self.conj[0]);
        }
        let mut sums = [[Lanes::<T, S>::zero(); GROUP]; 2];
        let (mut i, full) = (rows.start, Lanes::<T, S>::LEN);
        macro_rules! next {
            ($len:expr) => {{
                let x = if DOT {
                    Lanes::load_some(self.x.add(i), $len).keep_last($len)
                } else {
                    Lanes::zero()
                };
                let mut y =
                    if AXPY { Lanes::load_some(self.y.add(i), $len) } else { Lanes::zero() };
                let mut crossed = Lanes::zero();
                for j in 0..N {
                    let a = Lanes::load_some(columns[j].add(i), $len);
                    if AXPY {
                        factors[j].add_apart(a, &mut y, &mut crossed, j == 0);
                    }
                    if DOT {
                        sums[0][j] = a.keep_last($len).mul_add(x, sums[0][j]);
                    }
                    if DOT && T::COMPLEX {
                        sums[1][j] = a.keep_last($len).mul_add(x.swap_parts(), sums[1][j]);
                    }
                }
                if AXPY {
                    if T::COMPLEX { y.add(crossed.swap_parts()) } else { y }
                        .store_some(self.y.add(i), $len);
                }
            }};
        }
        // Short columns give the hardware no time to start prefetching, so the next are asked for.
        let pitch = columns[N - 1].addr().wrapping_sub(columns[0].addr()) / (GROUP - 1);
        let (ahead, line) = (GROUP * pitch, CACHE_LINE / size_of::<T>());
        while N > 1 && i + line <= rows.end && !(AXPY && DOT && T::COMPLEX) {
            for j in 0..N {
                prefetch(columns[j].add(i).wrapping_byte_add(ahead));
            }
            for _ in 0..line / full {
                next!(full);
                i += full;
            }
        }
        while i + full <= rows.end {
            next!(full);
            i += full;
        }
        if i < rows.end {
            let len = rows.end - i;
            require(len < full);
            next!(len);
        }
        let conj = [self.conj[1], false];
        match (DOT, N) {
            (false, _) => [T::zero(); GROUP],
            (true, 1) if T::COMPLEX => [join(sums[0][0].sum(), sums[1][0].sum(), conj); GROUP],
            (true, 1) => [sums[0][0].sum(); GROUP],
            (true, _) => finish(sums, conj),
        }
    }

    /// Up to `GROUP` columns of `a`, each as far as it lies within `rows`.
    #[inline(always)]
    pub unsafe fn group<S: Simd>(
        self,
        a: &Band<T>,
        cols: Range<usize>,
        rows: Range<usize>,
        scales: [T; GROUP],
    ) -> [T; GROUP] {
        let span = |j: usize| {
            let span = a.span(cols.start + j);
            span.start.max(rows.start)..span.end.min(rows.end)
        };
        let (shared, full) = (span(GROUP - 1).start..span(0).end, Lanes::<T, S>::LEN);
        if cols.len() == GROUP && shared.len() >= full {
            let mut columns = [self.x; GROUP];
            for j in 0..GROUP {
                columns[j] = a.column(cols.start + j);
            }
            let mut dots = self.vectors::<S, GROUP>(columns, shared.clone(), scales);
            // A column's ends lie at most one row below those of the column before.
            if span(0) != span(GROUP - 1) {
                for j in 0..GROUP {
                    for extra in 1..GROUP {
                        if j + extra < GROUP && span(j).start + extra <= shared.start {
                            self.element(columns[j], shared.start - extra, scales[j], &mut dots[j]);
                        }
                        if extra <= j && shared.end + extra <= span(j).end {
                            self.element(
                                columns[j],
                                shared.end + extra - 1,
                                scales[j],
                                &mut dots[j],
                            );
                        }
                    }
                }
            }
            return dots;
        }
        let mut dots = [T::zero(); GROUP];
        for j in 0..cols.len().min(GROUP) {
            let (column, span) = (a.column(cols.start + j).cast_const(), span(j));
            if span.len() >= full.max(GROUP) {
                dots[j] = self.vectors::<S, 1>([column], span, [scales[j]])[0];
                continue;
            }
            let mut dot = T::zero();
            for i in 0..span.len().min(full.max(GROUP) - 1) {
                self.element(column, span.start + i, scales[j], &mut dot);
            }
            dots[j] = dot;
        }
        dots
    }

    /// Every column. `x` gives the scales and `y` takes the dots, both times alpha.
    #[inline(always)]
    unsafe fn all<S: Simd>(self, alpha: T, a: &Band<T>, x: Vector<T>, y: &VectorMut<T>) {
        let scaled = |value: T| if alpha.is_one() { value } else { alpha * value };
        // A copy, which no store to y can be thought to change.
        let a = &{ *a };
        let Range { start: mut first, end } = a.cols_reaching(0..a.rows());
        while a.region().width() <= NARROW_BAND && first < end {
            let (scale, mut dot) =
                (if AXPY { scaled(x.address(first).read()) } else { T::zero() }, T::zero());
            for i in a.span(first) {
                self.element(a.column(first), i, scale, &mut dot);
            }
            if DOT {
                *y.address(first) += scaled(dot);
            }
            first += 1;
        }
        while first < end {
            let count = (end - first).min(GROUP);
            let mut scales = [T::zero(); GROUP];
            for j in 0..GROUP {
                if AXPY && j < count {
                    scales[j] = scaled(x.address(first + j).read());
                }
            }
            let dots = self.group::<S>(a, first..first + count, 0..a.rows(), scales);
            for j in 0..GROUP {
                if DOT && j < count {
                    *y.address(first + j) += scaled(dots[j]);
                }
            }
            first += GROUP;
        }
    }
}

/// The start of a vector that must be contiguous and `len` long.
#[inline(always)]
pub fn contiguous<T: Scalar, A>(x: &Vector<T, A>, len: usize) -> *mut T {
    assert!(x.len() == len && (x.inc() == 1 || len <= 1));
    x.address(0)
}

#[inline(always)]
pub unsafe fn band_axpy<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    alpha: T,
    a: &Band<T>,
    conj: bool,
    x: Vector<T>,
    y: VectorMut<T>,
) {
    assert!(x.len() == a.cols());
    let rows = contiguous(&y, a.rows());
    Pass::<T, true, false> { x: rows, y: rows, conj: [conj; 2] }.all::<S>(alpha, a, x, &y);
}

#[inline(always)]
pub unsafe fn band_dot<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    alpha: T,
    a: &Band<T>,
    conj: bool,
    x: Vector<T>,
    y: VectorMut<T>,
) {
    assert!(y.len() == a.cols());
    let rows = contiguous(&x, a.rows());
    Pass::<T, false, true> { x: rows, y: rows, conj: [conj; 2] }.all::<S>(alpha, a, x, &y);
}

#[inline(always)]
pub unsafe fn band_both<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    alpha: T,
    a: &Band<T>,
    conj: [bool; 2],
    x: [Vector<T>; 2],
    y: (VectorMut<T>, Option<VectorMut<T>>),
) {
    let y = [&y.0, y.1.as_ref().unwrap_or(&y.0)];
    assert!(x[1].len() == a.cols() && y[1].len() == a.cols());
    let pass = Pass::<T, true, true> {
        x: contiguous(&x[0], a.rows()),
        y: contiguous(y[0], a.rows()),
        conj,
    };
    pass.all::<S>(alpha, a, x[1], y[1]);
}
