//! The register tile: C = alpha A B + beta C for `MV` vectors by `NR` real columns.
//!
//! Each element of C is one chain of multiply-adds down k, whichever tile holds it, so no edge,
//! packing or partition changes a bit. An edge is never padded: its last vector steps back to
//! overlap the one before. A complex tile keeps A re(B) and A im(B) apart and joins them last.

use super::elementwise::{Plain, Update, Updater};
use crate::scalar::Scalar;
use crate::simd::{BLOCK, Lanes, Simd, prefetch, prefetch_l2, require};
use crate::tuning::{CACHE_LINE, PREFETCH_C_DEPTH, PREFETCH_TILES};
use core::sync::atomic::{Ordering::SeqCst, compiler_fence};

/// How strided tiles follow one another.
#[derive(Clone, Copy)]
pub enum Direction {
    Down,
    /// Across C, with B in place.
    Across,
    /// Along k, with both operands in place, each onto the same part of C.
    Along,
}

/// What the tiles of one block share. Distances are in elements.
#[derive(Clone, Copy)]
pub struct TileArgs<T> {
    pub depth: usize,
    /// From one k to the next.
    pub a_step: isize,
    pub b_step: isize,
    /// From one tile's A to the next tile's, for each row between them.
    pub a_pitch: isize,
    /// From one column of B to the next.
    pub b_lane: isize,
    /// From the A being read to the A worth prefetching, or zero if none is.
    pub ahead: isize,
    /// Where a packing tile leaves its copy of A.
    pub packed: *mut T,
    pub c_rs: isize,
    pub c_cs: isize,
    pub update: Update<T>,
    /// What the update is known to be, which spares each tile the comparisons.
    pub plain: Option<Plain>,
    pub conj: [bool; 2],
    pub direction: Direction,
    /// Whether to prefetch the C of a later tile.
    pub c_is_far: bool,
}

impl<T: Scalar> TileArgs<T> {
    #[inline(always)]
    pub fn with_update(self, update: Update<T>) -> Self {
        Self { update, plain: update.plain(), ..self }
    }
}

/// Computes `count` tiles of `rows` rows: `(args, a, b, c, rows, count)`.
/// The pointers must be valid for those tiles, as `args` lays them out.
pub type Tile<T> = unsafe fn(&TileArgs<T>, *const T, *const T, *mut T, usize, usize);

pub type Sums<T, S, const MV: usize, const NR: usize> = [[Lanes<T, S>; MV]; NR];

/// One step of k: adds the outer product of a column of A and a row of B.
#[inline(always)]
unsafe fn step<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    sums: &mut Sums<T, S, MV, NR>,
    mut a: impl FnMut(usize) -> Lanes<T, S>,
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

/// Hides where a pointer came from, so that the compiler neither merges it with another nor
/// reads through it early.
#[inline(always)]
pub fn opaque<T>(p: *const T) -> *const T {
    let mut address = p.expose_provenance();
    // SAFETY: there is no instruction.
    unsafe {
        core::arch::asm!("/* {} */", inout(reg) address, options(nomem, nostack, preserves_flags))
    };
    core::ptr::with_exposed_provenance(address)
}

/// Sums over k with run-time strides. `load` gives vector `i` of the column of A at a pointer.
#[inline(always)]
pub unsafe fn accumulate<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    depth: usize,
    (mut a, a_step): (*const T, isize),
    (b, b_step, b_lane): (*const T, isize, isize),
    mut load: impl FnMut(*const T, usize) -> Lanes<T, S>,
) -> Sums<T, S, MV, NR> {
    // Left to itself, the compiler walks these with one chain of additions as slow as the step.
    let mut columns = [b; NR];
    for j in 1..NR / T::PARTS {
        columns[j] = opaque(columns[j - 1].wrapping_offset(b_lane));
    }
    let (mut sums, mut along) = ([[Lanes::zero(); MV]; NR], 0);
    for _ in 0..depth {
        let part =
            |j: usize| columns[j / T::PARTS].offset(along).cast::<T::Real>().add(j % T::PARTS);
        step(
            &mut sums,
            #[inline(always)]
            |i| load(a, i),
            #[inline(always)]
            |j| Lanes::splat(part(j).read()),
        );
        (a, along) = (a.wrapping_offset(a_step), along + b_step);
    }
    sums
}

/// The product's columns, from the first on. Complex ones are half as many as the sums.
#[inline(always)]
pub unsafe fn product<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    mut sums: Sums<T, S, MV, NR>,
    conj: [bool; 2],
) -> Sums<T, S, MV, NR> {
    for j in 0..if T::COMPLEX { NR / 2 } else { 0 } {
        for i in 0..MV {
            sums[j][i] = Lanes::join_products(sums[2 * j][i], sums[2 * j + 1][i], conj);
        }
    }
    sums
}

/// Where a tile's vectors lie in a column. A `SHORT` tile has less than one.
#[derive(Clone, Copy)]
struct Rows<const SHORT: bool> {
    /// The first row of the last vector.
    last: usize,
    /// The rows in each vector.
    len: usize,
}

impl<const SHORT: bool> Rows<SHORT> {
    #[inline(always)]
    fn start<T: Scalar, S: Simd, const MV: usize>(self, i: usize) -> usize {
        if i > 0 && i + 1 == MV { self.last } else { i * Lanes::<T, S>::LEN }
    }

    #[inline(always)]
    unsafe fn load<T: Scalar, S: Simd, const MV: usize>(
        self,
        column: *const T,
        i: usize,
    ) -> Lanes<T, S> {
        let at = column.add(self.start::<T, S, MV>(i));
        if SHORT { Lanes::load_some(at, self.len) } else { Lanes::load(at) }
    }

    #[inline(always)]
    unsafe fn store<T: Scalar, S: Simd, const MV: usize>(
        self,
        column: *mut T,
        i: usize,
        vector: Lanes<T, S>,
    ) {
        let at = column.add(self.start::<T, S, MV>(i));
        if SHORT { vector.store_some(at, self.len) } else { vector.store(at) }
    }
}

#[inline(always)]
unsafe fn write<T: Scalar, S: Simd, const MV: usize, const NR: usize, const SHORT: bool>(
    args: &TileArgs<T>,
    sums: &Sums<T, S, MV, NR>,
    c: *mut T,
    rows: Rows<SHORT>,
) {
    // Read afresh for each tile, lest these hold registers all through the loop over k.
    let args = &*opaque(args);
    let (product, update, c_cs) = (product(*sums, args.conj), args.update, args.c_cs);
    Updater::with_plain(
        args.plain,
        update,
        #[inline(always)]
        |updater| {
            let mut c = c;
            for j in 0..NR / T::PARTS {
                // Vectors may overlap, so a column is read whole before any of it is written.
                let mut column = [Lanes::zero(); MV];
                for i in 0..MV {
                    column[i] = updater.apply(
                        product[j][i],
                        #[inline(always)]
                        || rows.load::<T, S, MV>(c, i),
                    );
                }
                for i in 0..MV {
                    rows.store::<T, S, MV>(c, i, column[i]);
                }
                c = c.wrapping_offset(c_cs);
            }
        },
    );
}

#[inline(always)]
unsafe fn prefetch_c<T: Scalar, const N: usize>(
    args: &TileArgs<T>,
    mut c: *const T,
    rows: [usize; N],
    cols: usize,
) {
    let c_cs = (*opaque(args)).c_cs;
    for _ in 0..cols {
        for i in 0..N {
            prefetch(c.wrapping_add(rows[i]));
        }
        c = c.wrapping_offset(c_cs);
    }
}

/// Full tiles from packed panels, whose strides are constants.
#[inline(always)]
pub unsafe fn packed<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    args: &TileArgs<T>,
    mut a: *const T,
    b: *const T,
    mut c: *mut T,
    count: usize,
) {
    const UNROLL: usize = 4;
    let len = Lanes::<T, S>::LEN;
    debug_assert!(args.a_step == (MV * len) as isize && args.b_step == (NR / T::PARTS) as isize);
    // A tile of whole cache lines has more of C than a core can fetch at once, so it prefetches a
    // column for each of its first rounds. Between them, the tiles also prefetch the next panel of
    // B.
    let spread = S::BYTES == CACHE_LINE;
    let (rounds, cols) = (args.depth / UNROLL, NR / T::PARTS);
    let first_rounds = if spread { rounds.min(cols) } else { 0 };
    let mut next_b = b.wrapping_add(args.depth * cols).cast::<u8>();
    let pace = (UNROLL * cols * size_of::<T>()).div_ceil(count.max(1)).min(CACHE_LINE);
    for _ in 0..count {
        if !spread {
            prefetch_c(args, c, [0, MV * len - 1], cols);
        }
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
                // With sixteen short registers, loading the next step early would spill a sum.
                if cfg!(target_arch = "x86_64") && S::BYTES == BLOCK {
                    compiler_fence(SeqCst);
                }
            };
        }
        macro_rules! round {
            () => {
                if spread {
                    prefetch_l2(next_b);
                    next_b = next_b.wrapping_add(pace);
                }
                next!();
                next!();
                next!();
                next!();
            };
        }
        for j in 0..first_rounds {
            let column = c.wrapping_offset(j as isize * args.c_cs);
            for i in 0..=MV {
                prefetch(column.wrapping_add((i * len).min(MV * len - 1)));
            }
            round!();
        }
        for _ in first_rounds..rounds {
            round!();
        }
        for _ in 0..args.depth % UNROLL {
            next!();
        }
        write(args, &sums, c, Rows::<false> { last: (MV - 1) * len, len });
        // A panel may have room for more steps than it holds.
        a = a.wrapping_offset((args.a_pitch - args.depth as isize) * (MV * len) as isize);
        c = c.add(MV * len);
    }
}

/// Full tiles that pack A as they read it, in the shadow of their arithmetic.
#[inline(always)]
pub unsafe fn packing<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    args: &TileArgs<T>,
    a: *const T,
    b: *const T,
    c: *mut T,
    count: usize,
) {
    let (len, mut packed) = (Lanes::<T, S>::LEN, args.packed);
    debug_assert!(args.a_pitch == 1 && !packed.is_null());
    for first in (0..count).map(|tile| tile * MV * len) {
        prefetch_c(args, c.add(first), [0, MV * len - 1], NR / T::PARTS);
        let sums = accumulate::<T, S, MV, NR>(
            args.depth,
            (a.add(first), args.a_step),
            (b, args.b_step, args.b_lane),
            #[inline(always)]
            |a, i| {
                if (i * S::BYTES).is_multiple_of(CACHE_LINE) {
                    prefetch(a.wrapping_offset(args.ahead).wrapping_add(i * len));
                }
                let vector = Lanes::load(a.add(i * len));
                vector.store(packed);
                packed = packed.add(len);
                vector
            },
        );
        write(args, &sums, c.add(first), Rows::<false> { last: (MV - 1) * len, len });
    }
}

/// Tiles of more than `MV - 1` vectors and at most `MV`; or, if `SHORT`, of less than one.
#[inline(always)]
pub unsafe fn strided<T: Scalar, S: Simd, const MV: usize, const NR: usize, const SHORT: bool>(
    args: &TileArgs<T>,
    mut a: *const T,
    mut b: *const T,
    mut c: *mut T,
    height: usize,
    mut count: usize,
) {
    let full = Lanes::<T, S>::LEN;
    require(args.depth > 0 && SHORT == (height < full));
    debug_assert!(count > 0 && height.div_ceil(full) == MV);
    let rows: Rows<SHORT> =
        if SHORT { Rows { last: 0, len: height } } else { Rows { last: height - full, len: full } };
    loop {
        if !SHORT && args.c_is_far {
            let later = core::array::from_fn::<_, MV, _>(|i| (PREFETCH_TILES * MV + i) * full);
            prefetch_c(args, c, later, NR / T::PARTS);
        } else if !SHORT && args.depth >= PREFETCH_C_DEPTH {
            prefetch_c(args, c, [0, height - 1], NR / T::PARTS);
        }
        macro_rules! sums {
            ($prefetches:expr) => {
                accumulate::<T, S, MV, NR>(
                    args.depth,
                    (a, args.a_step),
                    (b, args.b_step, args.b_lane),
                    #[inline(always)]
                    |a, i| {
                        if i == 0 && $prefetches {
                            prefetch(a.wrapping_offset(args.ahead));
                        }
                        rows.load::<T, S, MV>(a, i)
                    },
                )
            };
        }
        let sums =
            if const { MV > 1 && NR > 1 } && args.ahead != 0 { sums!(true) } else { sums!(false) };
        write(args, &sums, c, rows);
        count -= 1;
        if count == 0 {
            return;
        }
        let (args, width) = (&*opaque(args), (NR / T::PARTS) as isize);
        match args.direction {
            Direction::Down => (a, c) = (a.offset(height as isize * args.a_pitch), c.add(height)),
            Direction::Across => {
                (b, c) = (b.offset(width * args.b_lane), c.offset(width * args.c_cs))
            }
            Direction::Along => {
                let depth = args.depth as isize;
                (a, b) = (a.offset(depth * args.a_step), b.offset(depth * args.b_step));
            }
        }
    }
}
