//! The register tile: C = alpha A B + beta C for `MV` vectors by `NR` real columns.
//!
//! Each element of C is one chain of multiply-adds down k, whichever tile holds it, so no edge,
//! packing or partition changes a bit. An edge is never padded: its last vector steps back to
//! overlap the one before. A complex tile keeps A re(B) and A im(B) apart and joins them last.

use super::elementwise::{Update, Updater};
use super::tuning::PREFETCH_C_DEPTH;
use crate::scalar::Scalar;
use crate::simd::{Lanes, Simd, prefetch};

/// What the tiles of one block share. Distances are in elements.
#[derive(Clone, Copy)]
pub struct Job<T> {
    pub depth: usize,
    /// From one k to the next.
    pub a_step: isize,
    pub b_step: isize,
    /// From one tile's A to the next tile's, for each row between them.
    pub a_pitch: isize,
    /// From one column of B to the next.
    pub b_lane: isize,
    /// From the A being read to the A worth prefetching.
    pub ahead: isize,
    pub c_rs: isize,
    pub c_cs: isize,
    pub update: Update<T>,
    pub conj: [bool; 2],
}

/// Computes `count` tiles of `rows` rows, one under another: `(job, a, b, c, rows, count)`.
/// The pointers must be valid for those tiles, as `job` lays them out.
pub type Tile<T> = unsafe fn(&Job<T>, *const T, *const T, *mut T, usize, usize);

pub type Sums<T, S, const MV: usize, const NR: usize> = [[Lanes<T, S>; MV]; NR];

/// One step of k: adds the outer product of a column of A and a row of B.
#[inline(always)]
unsafe fn step<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    sums: &mut Sums<T, S, MV, NR>,
    a: impl Fn(usize) -> Lanes<T, S>,
    b: impl Fn(usize) -> Lanes<T, S>,
) {
    let mut column = [Lanes::zero(); MV];
    for i in 0..MV {
        column[i] = a(i);
    }
    for j in 0..NR {
        let b = b(j);
        for i in 0..MV {
            sums[j][i] = column[i].mul_add(b, sums[j][i]);
        }
    }
}

/// Sums over k with run-time strides. `load` gives vector `i` of the column of A at a pointer.
#[inline(always)]
pub unsafe fn accumulate<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    depth: usize,
    (mut a, a_step): (*const T, isize),
    (mut b, b_step, b_lane): (*const T, isize, isize),
    load: impl Fn(*const T, usize) -> Lanes<T, S>,
) -> Sums<T, S, MV, NR> {
    let mut sums = [[Lanes::zero(); MV]; NR];
    for _ in 0..depth {
        step(
            &mut sums,
            #[inline(always)]
            |i| load(a, i),
            #[inline(always)]
            |j| {
                let element = b.offset((j / T::PARTS) as isize * b_lane);
                Lanes::splat(element.cast::<T::Real>().add(j % T::PARTS).read())
            },
        );
        (a, b) = (a.wrapping_offset(a_step), b.wrapping_offset(b_step));
    }
    sums
}

/// Vector `i` of column `j` of the product.
#[inline(always)]
pub unsafe fn product<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    sums: &Sums<T, S, MV, NR>,
    (i, j): (usize, usize),
    conj: [bool; 2],
) -> Lanes<T, S> {
    if T::COMPLEX {
        Lanes::join_products(sums[2 * j][i], sums[2 * j + 1][i], conj)
    } else {
        sums[j][i]
    }
}

/// Where a tile's vectors lie in a column.
#[derive(Clone, Copy)]
struct Rows {
    /// The first row of the last vector.
    last: usize,
    /// The rows in each vector.
    len: usize,
}

impl Rows {
    #[inline(always)]
    fn start<T: Scalar, S: Simd, const MV: usize>(self, i: usize) -> usize {
        if i > 0 && i + 1 == MV { self.last } else { i * Lanes::<T, S>::LEN }
    }
}

#[inline(always)]
unsafe fn write<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    job: &Job<T>,
    sums: &Sums<T, S, MV, NR>,
    c: *mut T,
    rows: Rows,
) {
    // Read afresh for each tile, lest these hold registers all through the loop over k.
    let (update, conj) =
        ((&raw const job.update).read_volatile(), (&raw const job.conj).read_volatile());
    let c_cs = (&raw const job.c_cs).read_volatile();
    Updater::with(
        update,
        #[inline(always)]
        |updater| {
            let mut c = c;
            for j in 0..NR / T::PARTS {
                // Vectors may overlap, so a column is read whole before any of it is written.
                let mut column = [Lanes::zero(); MV];
                for i in 0..MV {
                    let old = c.add(rows.start::<T, S, MV>(i));
                    column[i] = updater.apply(product(sums, (i, j), conj), old, rows.len);
                }
                for i in 0..MV {
                    column[i].store_some(c.add(rows.start::<T, S, MV>(i)), rows.len);
                }
                c = c.wrapping_offset(c_cs);
            }
        },
    );
}

#[inline(always)]
unsafe fn prefetch_c<T: Scalar>(job: &Job<T>, mut c: *const T, rows: usize, cols: usize) {
    let c_cs = (&raw const job.c_cs).read_volatile();
    for _ in 0..cols {
        prefetch(c);
        prefetch(c.wrapping_add(rows - 1));
        c = c.wrapping_offset(c_cs);
    }
}

/// Full tiles from packed panels, whose strides are constants.
#[inline(always)]
pub unsafe fn packed<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    job: &Job<T>,
    mut a: *const T,
    b: *const T,
    mut c: *mut T,
    count: usize,
) {
    const UNROLL: usize = 4;
    let len = Lanes::<T, S>::LEN;
    for _ in 0..count {
        prefetch_c(job, c, MV * len, NR / T::PARTS);
        let mut sums: Sums<T, S, MV, NR> = [[Lanes::zero(); MV]; NR];
        let mut b = b.cast::<T::Real>();
        macro_rules! next {
            () => {
                step(
                    &mut sums,
                    #[inline(always)]
                    |i| Lanes::load(a.add(i * len)),
                    #[inline(always)]
                    |j| Lanes::pick(b, j),
                );
                (a, b) = (a.add(MV * len), b.add(NR));
            };
        }
        for _ in 0..job.depth / UNROLL {
            next!();
            next!();
            next!();
            next!();
        }
        for _ in 0..job.depth % UNROLL {
            next!();
        }
        write(job, &sums, c, Rows { last: (MV - 1) * len, len });
        c = c.add(MV * len);
    }
}

/// Tiles of more than `MV - 1` vectors and at most `MV`; or, if `SHORT`, of less than one.
#[inline(always)]
pub unsafe fn strided<T: Scalar, S: Simd, const MV: usize, const NR: usize, const SHORT: bool>(
    job: &Job<T>,
    mut a: *const T,
    b: *const T,
    mut c: *mut T,
    height: usize,
    mut count: usize,
) {
    let full = Lanes::<T, S>::LEN;
    core::hint::assert_unchecked(job.depth > 0 && SHORT == (height < full));
    let rows =
        if SHORT { Rows { last: 0, len: height } } else { Rows { last: height - full, len: full } };
    loop {
        if job.depth >= PREFETCH_C_DEPTH {
            prefetch_c(job, c, height, NR / T::PARTS);
        }
        let sums = accumulate::<T, S, MV, NR>(
            job.depth,
            (a, job.a_step),
            (b, job.b_step, job.b_lane),
            #[inline(always)]
            |a, i| {
                if i == 0 && MV > 1 && NR > 1 {
                    prefetch(a.wrapping_offset(job.ahead));
                }
                Lanes::load_some(a.add(rows.start::<T, S, MV>(i)), rows.len)
            },
        );
        write(job, &sums, c, rows);
        count -= 1;
        if count == 0 {
            return;
        }
        (a, c) = (a.offset(height as isize * job.a_pitch), c.add(height));
    }
}
