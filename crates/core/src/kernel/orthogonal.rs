//! Applying a Householder reflector, or a run of plane rotations, to a matrix that sits in cache.
//!
//! Registers are counted from the far end of a line, so the short one comes first. A factorisation
//! shortens its lines at the near end, and each step then loads just what the step before stored.

use super::dots::{ROWS as GROUP, finish};
use crate::scalar::Scalar;
use crate::simd::{Factor, Lanes, Simd, require};
use crate::view::{MatMut, Vector};

/// Calls `visit(first, len)` for the registers that cover `0..n`.
#[inline(always)]
unsafe fn registers<T: Scalar, S: Simd>(n: usize, mut visit: impl FnMut(usize, usize)) {
    let full = Lanes::<T, S>::LEN;
    let mut first = n % full;
    if first > 0 {
        visit(0, first);
    }
    while first < n {
        visit(first, full);
        first += full;
    }
}

/// Covers `$first..$end` with groups of four, two and one `$unit`s, whose count is `N` in `$visit`.
macro_rules! in_groups {
    ($first:ident..$end:expr, $unit:expr, $visit:expr) => {
        in_groups!(@ $first, $end, $unit, $visit, 4 2 1)
    };
    (@ $first:ident, $end:expr, $unit:expr, $visit:expr, $($count:literal)*) => {{$(
        while $first + $count * $unit <= $end {
            const N: usize = $count;
            $visit;
            $first += N * $unit;
        }
    )*}};
}

/// The same for the registers of a contiguous line, which hold `$len` elements each.
macro_rules! in_registers {
    ($n:expr, |$first:ident, $len:ident| $visit:expr) => {{
        let full = Lanes::<T, S>::LEN;
        let ($first, $len) = (0, $n % full);
        if $len > 0 {
            const N: usize = 1;
            require($len < full);
            $visit;
        }
        let (mut $first, $len) = ($len, full);
        in_groups!($first..$n, full, $visit)
    }};
}

/// I - tau v v*, where v is a one followed by `tail`, or by its conjugate.
#[derive(Clone, Copy)]
pub struct Reflector<'a, T> {
    pub tau: T,
    pub tail: Vector<'a, T>,
    pub conj: bool,
}

impl<T: Scalar> Reflector<'_, T> {
    /// Reflects `N` contiguous columns from `first` on. The tail is contiguous too.
    #[inline(always)]
    unsafe fn down<S: Simd, const N: usize>(self, c: &MatMut<T>, first: usize) {
        let (v, n) = (self.tail.address(0), self.tail.len());
        let mut sums = [[Lanes::<T, S>::zero(); GROUP]; 2];
        let at = |i: usize, j: usize| c.address(0, first + j).add(1 + i);
        registers::<T, S>(
            n,
            #[inline(always)]
            |i, len| {
                let v = Lanes::load_some(v.add(i), len).keep_last(len);
                for j in 0..N {
                    let x = Lanes::load_some(at(i, j), len).keep_last(len);
                    sums[0][j] = x.mul_add(v, sums[0][j]);
                    if T::COMPLEX {
                        sums[1][j] = x.mul_add(v.swap_parts(), sums[1][j]);
                    }
                }
            },
        );
        let dots = finish(sums, [false, !self.conj]);
        let mut factors = [Factor::<T, S>::new(self.tau, false); N];
        for j in 0..N {
            let head = c.address(0, first + j);
            let along = self.tau * (*head + dots[j]);
            *head -= along;
            factors[j] = Factor::new(-along, self.conj);
        }
        registers::<T, S>(
            n,
            #[inline(always)]
            |i, len| {
                let v = Lanes::load_some(v.add(i), len);
                for j in 0..N {
                    let x = Lanes::load_some(at(i, j), len);
                    factors[j].times_plus(v, x).store_some(at(i, j), len);
                }
            },
        );
    }

    /// Reflects `N` registers of columns from `first` on, where the rows are contiguous.
    #[inline(always)]
    unsafe fn across<S: Simd, const N: usize>(self, c: &MatMut<T>, first: usize, len: usize) {
        let at = |i: usize, u: usize| c.address(i, first).add(u * len);
        let entry = |i: usize| self.tail.address(i - 1).read();
        let mut along = [Lanes::<T, S>::zero(); N];
        for i in 1..c.rows() {
            let factor = Factor::<T, S>::new(entry(i).conj_if(!self.conj), false);
            for u in 0..N {
                along[u] = factor.times_plus(Lanes::load_some(at(i, u), len), along[u]);
            }
        }
        for u in 0..N {
            let head = Lanes::load_some(at(0, u), len);
            along[u] = Factor::<T, S>::new(-self.tau, false).times(along[u].add(head));
            head.add(along[u]).store_some(at(0, u), len);
        }
        for i in 1..c.rows() {
            let factor = Factor::<T, S>::new(entry(i).conj_if(self.conj), false);
            for u in 0..N {
                let x = Lanes::load_some(at(i, u), len);
                factor.times_plus(along[u], x).store_some(at(i, u), len);
            }
        }
    }
}

#[inline(always)]
pub unsafe fn reflect<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    reflector: Reflector<T>,
    c: MatMut<T>,
) {
    assert!(c.rows() == reflector.tail.len() + 1);
    if c.is_column_major() && reflector.tail.into_column().is_column_major() {
        let mut first = 0;
        in_groups!(first..c.cols(), 1, reflector.down::<S, N>(&c, first));
    } else {
        assert!(c.rb().t().is_column_major());
        in_registers!(c.cols(), |first, len| reflector.across::<S, N>(&c, first, len));
    }
}

/// Takes `N` registers of rows through every rotation. The column that two of them share stays in
/// registers.
#[inline(always)]
unsafe fn rotate_rows<T: Scalar, S: Simd, const N: usize>(
    rotations: &[[T::Real; 2]],
    x: &MatMut<T>,
    first: usize,
    len: usize,
) {
    let at = |j: usize, u: usize| x.address(first, j).add(u * len);
    let mut carried = [Lanes::<T, S>::zero(); N];
    for u in 0..N {
        carried[u] = Lanes::load_some(at(0, u), len);
    }
    for (j, &[c, s]) in rotations.iter().enumerate() {
        let [c, s, minus_s] = [Lanes::<T, S>::splat(c), Lanes::splat(s), Lanes::splat(-s)];
        for u in 0..N {
            let next = Lanes::load_some(at(j + 1, u), len);
            carried[u].mul_add(c, next.mul(s)).store_some(at(j, u), len);
            carried[u] = carried[u].mul_add(minus_s, next.mul(c));
        }
    }
    for u in 0..N {
        carried[u].store_some(at(rotations.len(), u), len);
    }
}

#[inline(always)]
pub unsafe fn rotate_columns<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    rotations: &[[T::Real; 2]],
    x: MatMut<T>,
) {
    assert!(!T::COMPLEX && x.is_column_major() && x.cols() == rotations.len() + 1);
    in_registers!(x.rows(), |first, len| rotate_rows::<T, S, N>(rotations, &x, first, len));
}
