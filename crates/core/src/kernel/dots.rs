//! The dot-form tile, for when A's rows and B's columns both run along k.
//!
//! Vectors run along k too, so nothing is packed, and each element ends with a sum across the lanes
//! of a virtual register. Two real columns share a dual register, as do the two sums of a complex
//! one: by B, and by B with its parts swapped.

use super::elementwise::Updater;
use super::lookahead::Lookahead;
use super::tile::{TileArgs, opaque};
use crate::scalar::Scalar;
use crate::simd::{BLOCK, Dual, Lanes, Simd, Stored, Virtual, prefetch, virtual_count};
use crate::tuning::{PREFETCH_COLUMNS, VIRTUAL};
use crate::unrolled;
use core::ops::Range;

/// Rows of A in one tile: as many as `Lanes::sums` takes at once.
pub const ROWS: usize = 4;

/// For each two real columns, the sums of each row of one tile or two.
type Sums<T, D, const N: usize> = [[Lanes<T, D>; 2 * ROWS]; N];

#[inline(always)]
unsafe fn step<T: Scalar, D: Dual, const N: usize>(
    sums: &mut Sums<T, D, N>,
    rows: Range<usize>,
    row_of_a: impl Fn(usize) -> Lanes<T, D::Single>,
    column_of_b: impl Fn(usize) -> Lanes<T, D::Single>,
) {
    let (count, mut columns) = ((N * T::PARTS).div_ceil(2), [Lanes::<T, D>::zero(); N]);
    for j in 0..count {
        let first = column_of_b(2 * j / T::PARTS);
        let second = match T::COMPLEX {
            true => first.swap_parts(),
            false if 2 * j + 1 < N => column_of_b(2 * j + 1),
            false => first,
        };
        columns[j] = Lanes::join([first, second]);
    }
    for i in rows {
        let row = Lanes::<T, D>::join([row_of_a(i); 2]);
        for j in 0..count {
            sums[j][i] = row.mul_add(columns[j], sums[j][i]);
        }
    }
}

/// [`Lanes::join_dots`] for a few numbers.
#[inline(always)]
pub unsafe fn join<T: Scalar, S: Simd, const LEN: usize>(
    mut straight: [T; LEN],
    crossed: [T; LEN],
    conj: [bool; 2],
) -> [T; LEN] {
    let len = Lanes::<T, S>::LEN.min(LEN);
    for i in 0..LEN / len {
        let (at, other) = (straight.as_mut_ptr().add(i * len), crossed.as_ptr().add(i * len));
        Lanes::<T, S>::join_dots(Lanes::load_some(at, len), Lanes::load_some(other, len), conj)
            .store_some(at, len);
    }
    straight
}

/// Updates `LEN` contiguous elements of C.
#[inline(always)]
unsafe fn merge<T: Scalar, S: Simd, const LEN: usize>(
    updater: Updater<T, S>,
    from: [T; LEN],
    to: *mut T,
) {
    let len = Lanes::<T, S>::LEN;
    for i in 0..LEN.div_ceil(len) {
        updater.merge(from.as_ptr().add(i * len), to.add(i * len), len.min(LEN - i * len));
    }
}

/// Updates the first `height` rows of a tile of C, along whichever side is contiguous.
#[inline(always)]
unsafe fn write<T: Scalar, S: Simd, const N: usize>(
    args: &TileArgs<T>,
    dots: &[[T; ROWS]; N],
    c: *mut T,
    height: usize,
) {
    let (c_rs, c_cs) = (args.c_rs, args.c_cs);
    // A ragged row would be put together in memory, and its load would wait for those stores.
    let fills_blocks = N > 1 && (N * size_of::<T>()).is_multiple_of(BLOCK);
    Updater::<T, S>::with(
        args.update,
        #[inline(always)]
        |updater| {
            if height == ROWS && c_rs == 1 {
                for j in 0..N {
                    merge(updater, dots[j], c.offset(j as isize * c_cs));
                }
            } else if height == ROWS && c_cs == 1 && fills_blocks {
                for i in 0..ROWS {
                    let mut row = [T::zero(); N];
                    for j in 0..N {
                        row[j] = dots[j][i];
                    }
                    merge(updater, row, c.offset(i as isize * c_rs));
                }
            } else {
                let dots = *dots;
                for j in 0..N {
                    for i in 0..height {
                        merge(
                            updater,
                            [dots[j][i]],
                            c.offset(i as isize * c_rs + j as isize * c_cs),
                        );
                    }
                }
            }
        },
    );
}

/// Adds all of k to the sums of `R` rows from `first` on.
#[inline(always)]
unsafe fn accumulate<
    A: Stored<T>,
    T: Scalar,
    S: Simd,
    const N: usize,
    const LONE: bool,
    const R: usize,
>(
    args: &TileArgs<T>,
    sums: &mut Sums<T, S::Dual, N>,
    (lines, columns): (&[*const A; 2 * ROWS], &[*const T; N]),
    first: usize,
) {
    let (len, depth, rows) = (Lanes::<T, Virtual<S>>::LEN, args.depth, first..first + R);
    macro_rules! next {
        ($at:expr, $kept:expr) => {
            step(
                sums,
                rows.clone(),
                #[inline(always)]
                |i| A::load(lines[i].add($at), len).keep_last($kept),
                #[inline(always)]
                |j| Lanes::load(columns[j].add($at)).keep_last($kept),
            )
        };
    }
    // A lone real column has whole dual registers, which hide the latency of its few sums.
    macro_rules! next_two {
        ($at:expr) => {
            if const { LONE && !T::COMPLEX } {
                let column = Lanes::load(columns[0].add($at));
                for i in rows.clone() {
                    sums[0][i] = A::load(lines[i].add($at), 2 * len).mul_add(column, sums[0][i]);
                }
            } else {
                next!($at, len);
                next!($at + len, len);
            }
        };
    }
    let (ahead, mut l) = (lines[first].wrapping_offset(args.ahead), 0);
    let whole = |registers: usize| depth - depth % (registers * len);
    // Halves are read so fast that memory is the limit.
    let mut next_rows = Lookahead::new(ahead, depth, args.a_pitch);
    while const { A::PER_ELEMENT > 1 } && l < whole(4) {
        next_rows.advance(R, prefetch);
        next_two!(l);
        next_two!(l + 2 * len);
        l += 4 * len;
    }
    // A lone column is a stream through A. Past the ends of these rows, it goes on in the next.
    let (down, onwards) =
        ((PREFETCH_COLUMNS / size_of::<T>()).min(depth), args.ahead - depth as isize);
    while const { LONE && A::PER_ELEMENT == 1 } && args.ahead != 0 && l < whole(2) {
        let at = (l + down) as isize + if l + down < depth { 0 } else { onwards };
        rows.clone().for_each(|i| prefetch(lines[i].wrapping_offset(at)));
        next_two!(l);
        l += 2 * len;
    }
    if const { LONE && !T::COMPLEX } {
        while l < whole(2) {
            next_two!(l);
            l += 2 * len;
        }
        for i in rows.clone() {
            sums[0][i] = Lanes::join([sums[0][i].halves_added(); 2]);
        }
    }
    while l < whole(1) {
        if !LONE && args.ahead != 0 {
            (0..R / 2).for_each(|i| {
                prefetch(ahead.wrapping_offset(i as isize * args.a_pitch).wrapping_add(l))
            });
        }
        next!(l, len);
        l += len;
    }
    if l < depth {
        next!(depth - len, depth - l);
    }
}

/// `TILES` tiles, of which the last may be low.
#[inline(always)]
unsafe fn tiles<
    A: Stored<T>,
    T: Scalar,
    S: Simd,
    const N: usize,
    const LONE: bool,
    const TILES: usize,
>(
    args: &TileArgs<T>,
    (a, columns): (*const A, &[*const T; N]),
    c: *mut T,
    rows: usize,
) {
    // Past the edge, the last row repeats.
    let mut lines = [a; 2 * ROWS];
    for i in 1..TILES * ROWS {
        lines[i] = if i < rows { lines[i - 1].offset(args.a_pitch) } else { lines[i - 1] };
    }
    let (mut sums, operands) = ([[Lanes::<T, S::Dual>::zero(); 2 * ROWS]; N], (&lines, columns));
    if const { TILES == 2 } {
        accumulate::<A, T, S, N, LONE, { 2 * ROWS }>(args, &mut sums, operands, 0);
    } else if const { (ROWS * if LONE || T::COMPLEX { 2 } else { 1 } + 1) * N < virtual_count::<S>() }
    {
        accumulate::<A, T, S, N, LONE, ROWS>(args, &mut sums, operands, 0);
    } else {
        // Where virtual registers are too few for all the sums, the rows go two at a time.
        accumulate::<A, T, S, N, LONE, 2>(args, &mut sums, operands, 0);
        accumulate::<A, T, S, N, LONE, 2>(args, &mut sums, operands, 2);
    }

    unrolled!(tile below TILES => {
        let (first, mut dots) = (tile * ROWS, [[T::zero(); ROWS]; N]);
        for j in 0..(N * T::PARTS).div_ceil(2) {
            let sum = |i: usize| sums[j][first + i];
            let [low, high] = Lanes::sums_of_halves([sum(0), sum(1), sum(2), sum(3)]);
            if T::COMPLEX {
                dots[j] = join::<T, S::Block, ROWS>(low, high, args.conj);
            } else {
                dots[2 * j] = low;
                if 2 * j + 1 < N {
                    dots[2 * j + 1] = high;
                }
            }
        }
        let (c, height) = (c.offset(first as isize * args.c_rs), (rows - first).min(ROWS));
        write::<T, S::Block, N>(&*opaque(args), &dots, c, height);
    });
}

/// `rows` by `N` elements of C. The depth is at least one virtual register.
#[inline(always)]
pub unsafe fn tile<A: Stored<T>, T: Scalar, S: Simd, const N: usize, const LONE: bool>(
    args: &TileArgs<T>,
    a: *const A,
    b: *const T,
    c: *mut T,
    rows: usize,
) {
    debug_assert!(rows > 0 && args.depth >= Lanes::<T, Virtual<S>>::LEN);
    debug_assert!(args.a_step == 1 && args.b_step == 1);
    let mut columns = [b; N];
    for j in 0..N {
        columns[j] = b.offset(j as isize * args.b_lane);
    }
    let at = |i: usize| {
        ((a.offset(i as isize * args.a_pitch), &columns), c.offset(i as isize * args.c_rs))
    };
    let mut first = 0;
    // The widest registers hold so many sums that one tile would wait for its loads of B.
    while const { S::BYTES > VIRTUAL && !(LONE && T::PARTS == 1) && A::PER_ELEMENT == 1 }
        && first + 2 * ROWS <= rows
    {
        tiles::<A, T, S, N, LONE, 2>(args, at(first).0, at(first).1, 2 * ROWS);
        first += 2 * ROWS;
    }
    while first < rows {
        tiles::<A, T, S, N, LONE, 1>(args, at(first).0, at(first).1, rows - first);
        first += ROWS;
    }
}
