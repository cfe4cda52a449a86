//! Level 2 on any storage: a few columns at a time, as a fused axpy, a fused dot, or both.

use super::dots::join;
use super::pieces::{ANY, Pieces, in_blocks};
use super::tile::opaque;
use crate::scalar::Scalar;
use crate::simd::{Factor, Lanes, Simd, Virtual, prefetch, unpaired};
use crate::tuning::{FAR_COLUMNS, NARROW_BAND, PREFETCH_COLUMNS};
use crate::unrolled;
use crate::view::{Band, Vector, VectorMut};
use core::ops::Range;

/// The columns that go together: as many as `Lanes::sums` takes at once.
pub const GROUP: usize = 4;

#[derive(Clone, Copy)]
pub struct Columns<T, const N: usize> {
    /// Where row 0 of each would be.
    pub starts: [*const T; N],
    pub scales: [T; N],
    /// From each to the column worth prefetching, or zero if none is.
    pub ahead: isize,
}

impl<T: Scalar, const N: usize> Columns<T, N> {
    /// Those of `a` from `first` on.
    #[inline(always)]
    pub fn of<A>(a: &Band<T, A>, first: usize, ahead: isize) -> Self {
        // Left to itself, the compiler would derive each anew wherever it is used.
        let mut starts = [opaque(a.column(first)); N];
        for j in 1..N {
            starts[j] = opaque(starts[j - 1].wrapping_offset(a.step(first + j - 1)));
        }
        Self { starts, scales: [T::zero(); N], ahead }
    }

    #[inline(always)]
    pub unsafe fn factors<S: Simd>(&self, conj: bool) -> [Factor<T, S>; N] {
        let mut factors = [Factor::real(T::zero().re()); N];
        for j in 0..N {
            factors[j] = Factor::new(self.scales[j], conj);
        }
        factors
    }

    /// At row `i` of `rows`. The hardware is slow to start on a column, so the next are asked for
    /// in time.
    #[inline(always)]
    fn prefetch(&self, i: usize, rows: Range<usize>) {
        if self.ahead != 0 {
            let down = i + (PREFETCH_COLUMNS / size_of::<T>()).min(rows.len());
            let onwards = if down < rows.end { 0 } else { self.ahead - rows.len() as isize };
            for j in 0..N {
                prefetch(self.starts[j].wrapping_offset(down as isize + onwards));
            }
        }
    }
}

/// The `ahead` for groups of columns of `a` that go from left to right, or the other way.
#[inline(always)]
pub fn ahead<T: Scalar>(a: &Band<T>, rightwards: bool) -> isize {
    let is_far = a.rows().min(a.region().width()) * a.cols() > FAR_COLUMNS / size_of::<T>();
    match is_far && a.step(0) == a.step(1) {
        true => a.step(0) * GROUP as isize * if rightwards { 1 } else { -1 },
        false => 0,
    }
}

/// Each column's products with x, and if they are complex, with x's parts swapped.
pub type Sums<T, S, const N: usize> = [[Lanes<T, S>; N]; 2];

/// The dot products that `sums` hold, conjugating the columns or x.
#[inline(always)]
pub unsafe fn dots<T: Scalar, S: Simd, const N: usize>(
    sums: &Sums<T, S, N>,
    conj: [bool; 2],
) -> [T; N] {
    let (mut totals, mut dots) = ([[T::zero(); GROUP]; 2], [T::zero(); N]);
    for part in 0..T::PARTS {
        let of = |j: usize| sums[part][j.min(N - 1)];
        totals[part] = Lanes::sums([of(0), of(1), of(2), of(3)]);
    }
    if T::COMPLEX {
        totals[0] = join::<T, S::Block, GROUP>(totals[0], totals[1], conj);
    }
    dots.copy_from_slice(&totals[0][..N]);
    dots
}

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

    /// `len` rows from `i` on, of the columns `which`.
    #[inline(always)]
    unsafe fn step<S: Simd, const N: usize>(
        self,
        (columns, factors): (&Columns<T, N>, &[Factor<T, S>; N]),
        which: Range<usize>,
        (i, len): (usize, usize),
        sums: &mut Sums<T, S, N>,
    ) {
        let x = if DOT { Lanes::load_once(self.x.add(i), len) } else { Lanes::zero() };
        let mut y = if AXPY { Lanes::load_some(self.y.add(i), len) } else { Lanes::zero() };
        let mut crossed = Lanes::zero();
        for j in which.clone() {
            let a = Lanes::load_some(columns.starts[j].wrapping_add(i), len);
            if AXPY {
                factors[j].add_apart(a, &mut y, &mut crossed, j == which.start);
            }
            if DOT {
                sums[0][j] = a.keep_last(len).mul_add(x, sums[0][j]);
            }
            if DOT && T::COMPLEX {
                sums[1][j] = a.keep_last(len).mul_add(x.swap_parts(), sums[1][j]);
            }
        }
        if AXPY {
            let y = if T::COMPLEX { y.add(crossed.swap_parts()) } else { y };
            y.store_some(self.y.add(i), len);
        }
    }

    /// The whole virtual registers of complex columns. Each sum shares a dual register with its
    /// crossed one, since no set but the widest would have room for twice as many.
    #[inline(always)]
    unsafe fn complex_registers<S: Simd, const N: usize>(
        self,
        columns: &Columns<T, N>,
        pieces: Pieces,
    ) -> Sums<T, Virtual<S>, N> {
        let (mut sums, zero) = ([Lanes::<T, S::Dual>::zero(); N], Lanes::zero());
        let mut factors = sums;
        for j in 0..N {
            factors[j] = Lanes::join(Factor::new(columns.scales[j], self.conj[0]).apart());
        }
        pieces.each(
            Lanes::<T, Virtual<S>>::LEN,
            ANY,
            #[inline(always)]
            |i| {
                if !AXPY {
                    columns.prefetch(i, pieces.all());
                }
                let x = Lanes::load(self.x.add(i));
                let x = Lanes::join([x, x.swap_parts()]);
                let mut y =
                    Lanes::join([if AXPY { Lanes::load(self.y.add(i)) } else { zero }, zero]);
                for j in 0..N {
                    let a = Lanes::load(columns.starts[j].wrapping_add(i));
                    let a = Lanes::<T, S::Dual>::join([a; 2]);
                    (y, sums[j]) = (a.mul_add(factors[j], y), a.mul_add(x, sums[j]));
                }
                if AXPY {
                    let [straight, crossed] = y.halves();
                    straight.add(crossed.swap_parts()).store(self.y.add(i));
                }
            },
        );
        let mut apart = [[zero; N]; 2];
        for j in 0..N {
            [apart[0][j], apart[1][j]] = sums[j].halves();
        }
        apart
    }

    /// The same for any other columns: in dual registers first, if the class has room for their
    /// sums.
    #[inline(always)]
    unsafe fn registers<S: Simd, const N: usize>(
        self,
        columns: &Columns<T, N>,
        pieces: Pieces,
    ) -> Sums<T, Virtual<S>, N> {
        let (len, mut sums) = (Lanes::<T, Virtual<S>>::LEN, [[Lanes::zero(); N]; 2]);
        if const { S::FUSED && AXPY && DOT && S::COUNT < 32 } {
            // The halves go one after the other, or a sum would have to leave its register.
            let (factors, mut high) = (&columns.factors(self.conj[0]), sums);
            pieces.each(
                2 * len,
                ANY,
                #[inline(always)]
                |i| {
                    columns.prefetch(i, pieces.all());
                    self.step((columns, factors), 0..N, (i, len), &mut sums);
                    self.step((columns, factors), 0..N, (i + len, len), &mut high);
                },
            );
            for j in 0..N {
                sums[0][j] = sums[0][j].add(high[0][j]);
            }
        } else if const { S::FUSED } {
            let factors = &columns.factors::<S::Dual>(self.conj[0]);
            let mut dual = [[Lanes::zero(); N]; 2];
            pieces.each(
                2 * len,
                ANY,
                #[inline(always)]
                |i| {
                    columns.prefetch(i, pieces.all());
                    self.step((columns, factors), 0..N, (i, 2 * len), &mut dual);
                },
            );
            for j in 0..N {
                sums[0][j] = dual[0][j].halves_added();
            }
        }
        let factors = &columns.factors(self.conj[0]);
        pieces.each(
            len,
            if S::FUSED { 2 * len } else { ANY },
            #[inline(always)]
            |i| {
                if !S::FUSED {
                    columns.prefetch(i, pieces.all());
                }
                self.step((columns, factors), 0..N, (i, len), &mut sums);
            },
        );
        sums
    }

    /// Rows that all the columns have.
    #[inline(always)]
    pub unsafe fn rectangle<S: Simd, const N: usize>(
        self,
        columns: &Columns<T, N>,
        pieces: Pieces,
    ) -> Sums<T, S::Block, N> {
        let mut sums = [[Lanes::zero(); N]; 2];
        if !pieces.rows(Lanes::<T, Virtual<S>>::LEN, ANY).is_empty() {
            let wide = if const { T::COMPLEX && DOT } {
                self.complex_registers::<S, N>(columns, pieces)
            } else {
                self.registers::<S, N>(columns, pieces)
            };
            for j in 0..if DOT { N } else { 0 } {
                (sums[0][j], sums[1][j]) = (wide[0][j].blocks_added(), wide[1][j].blocks_added());
            }
        }
        let factors = &columns.factors(self.conj[0]);
        in_blocks!(pieces, |i, len| self.step((columns, factors), 0..N, (i, len), &mut sums));
        sums
    }

    /// The group of columns from `first` on, in a band that is wider than it. Above and below the
    /// rows that all of them have is a staircase, which is left out unless it is one of the
    /// `stairs`.
    #[inline(always)]
    pub unsafe fn group<S: Simd>(
        self,
        (a, first): (&Band<T>, usize),
        columns: &Columns<T, GROUP>,
        near_top: bool,
        stairs: [bool; 2],
    ) -> [T; GROUP] {
        let (Range { start, end }, rows) = (a.region().unbounded_span(first), a.rows());
        let top = (start + GROUP as isize - 1).max(0);
        let shared = top as usize..end.min(rows as isize).max(top) as usize;
        let mut sums = self.rectangle::<S, GROUP>(columns, Pieces::new(shared, near_top));
        let group = (columns, &columns.factors(self.conj[0]));
        unrolled!(j below GROUP - 1 => {
            let i = (start + j as isize) as usize;
            if stairs[0] && i < rows {
                self.step(group, 0..j + 1, (i, 1), &mut sums);
            }
        });
        unrolled!(j below GROUP - 1 => {
            let i = (end + j as isize) as usize;
            if stairs[1] && i < rows {
                self.step(group, j + 1..GROUP, (i, 1), &mut sums);
            }
        });
        if DOT { dots(&sums, [self.conj[1], false]) } else { columns.scales }
    }

    /// Every column. `x` gives the scales and `y` takes the dots, both times alpha.
    #[inline(always)]
    unsafe fn all<S: Simd>(self, alpha: T, a: &Band<T>, x: Vector<T>, y: &VectorMut<T>) {
        let scaled =
            |value: T| if T::COMPLEX && alpha.is_one() { value } else { unpaired(alpha * value) };
        // Copies, which no store to y can be thought to change.
        let (a, y_inc, y) = (&{ *a }, y.inc(), y.address(0));
        let (mut left, is_narrow) =
            (a.cols_reaching(0..a.rows()), a.region().width() <= NARROW_BAND);
        // A triangle starts with its long columns.
        let near_top = a.region().unbounded_span(a.cols()).start > 0;
        let ahead = ahead(a, near_top);
        while left.start + GROUP <= left.end && !is_narrow {
            let first = if near_top { left.start } else { left.end - GROUP };
            left = if near_top { first + GROUP..left.end } else { left.start..first };
            let (mut columns, x_inc, x) =
                (Columns::of(a, first, ahead), x.inc(), opaque(x.address(first)));
            for j in 0..if AXPY { GROUP } else { 0 } {
                columns.scales[j] = scaled(x.offset(j as isize * x_inc).read());
            }
            let dots = self.group::<S>((a, first), &columns, near_top, [true; 2]);
            let y = opaque(y.wrapping_offset(first as isize * y_inc)).cast_mut();
            for j in 0..if DOT { GROUP } else { 0 } {
                *y.offset(j as isize * y_inc) += scaled(dots[j]);
            }
        }
        for j in left {
            let (mut column, span, mut dot) = (Columns::<T, 1>::of(a, j, 0), a.span(j), T::zero());
            if AXPY {
                column.scales = [scaled(x.address(j).read())];
            }
            if span.len() > NARROW_BAND {
                let sums = self.rectangle::<S, 1>(&column, Pieces::new(span, near_top));
                [dot] = dots(&sums, [self.conj[1], false]);
            } else {
                span.for_each(|i| {
                    self.element(opaque(column.starts[0]), i, column.scales[0], &mut dot)
                });
            }
            if DOT {
                *y.offset(j as isize * y_inc) += scaled(dot);
            }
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
