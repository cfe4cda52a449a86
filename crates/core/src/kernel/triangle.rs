//! The diagonal block of trsm and trmm.
//!
//! Vectors run across independent right-hand sides and the triangle's entries are splatted, so
//! the rectangle beside each few columns is an ordinary tile, and the little triangle that ends
//! it stays in registers. No structural zero is ever multiplied: 0 * Inf would invent a NaN.

use super::tile::{accumulate, product};
use crate::scalar::Scalar;
use crate::simd::{Factor, Lanes, Simd, prefetch};
use crate::unrolled;
use crate::view::{Mat, MatMut, Vector};

/// Finishes the `NR` real columns of X from `first` on.
#[inline(always)]
unsafe fn columns<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    solve: bool,
    u: Mat<T>,
    diagonal: Vector<T>,
    x: &MatMut<T>,
    first: usize,
) {
    let (len, width) = (Lanes::<T, S>::LEN, NR / T::PARTS);
    debug_assert!(x.rows() == MV * len && first + width <= x.cols());
    let sums = accumulate::<T, S, MV, NR>(
        first,
        (x.address(0, 0), x.cs()),
        (u.address(0, first), u.rs(), u.cs()),
        #[inline(always)]
        |x, i| Lanes::load(x.add(i * len)),
    );
    let mut tile = product(sums, [false; 2]);
    unrolled!(j below NR / T::PARTS => {
        let column = x.address(0, first + j);
        prefetch(column.wrapping_add(2 * MV * len));
        let unit = diagonal.is_empty();
        let scale = Factor::real_if_possible(
            if unit { T::one() } else { diagonal.address(first + j).read() },
            false,
        );
        // What later columns are owed: the solution if solving, else the old column.
        let mut source = [Lanes::zero(); MV];
        for i in 0..MV {
            let old = Lanes::load(column.add(i * len));
            let start = if solve { old.add(tile[j][i].negate(true, true)) } else { old };
            let scaled = if unit { start } else { scale.times(start) };
            source[i] = if solve { scaled } else { old };
            if solve { scaled } else { scaled.add(tile[j][i]) }.store(column.add(i * len));
        }
        for later in 0..width {
            if later > j {
                let entry = Factor::new(u.address(first + j, first + later).read(), false);
                for i in 0..MV {
                    tile[later][i] = entry.times_plus(source[i], tile[later][i]);
                }
            }
        }
    });
}

/// Columns that do not fill a tile come first, where they have the least to the left of them.
/// A solve needs the new columns on its left, and a product the old ones, so it goes backwards.
#[inline(always)]
unsafe fn panel<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    solve: bool,
    u: Mat<T>,
    diagonal: Vector<T>,
    x: &MatMut<T>,
) {
    let width = NR / T::PARTS;
    let (singles, tiles) = (x.cols() % width, x.cols() / width);
    for iteration in 0..singles + tiles {
        let step = if solve { iteration } else { singles + tiles - 1 - iteration };
        if step >= singles {
            columns::<T, S, MV, NR>(solve, u, diagonal, x, singles + (step - singles) * width);
        } else if T::COMPLEX {
            columns::<T, S, MV, 2>(solve, u, diagonal, x, step);
        } else {
            columns::<T, S, MV, 1>(solve, u, diagonal, x, step);
        }
    }
}

#[inline(always)]
pub unsafe fn panel_triangular<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    solve: bool,
    u: Mat<T>,
    diagonal: Vector<T>,
    x: MatMut<T>,
) {
    let (n, len) = (x.cols(), Lanes::<T, S>::LEN);
    assert!(u.shape() == (n, n) && (diagonal.len() == n || diagonal.is_empty()));
    assert!(x.rs() == 1 && x.rows().is_multiple_of(len));
    let mut rest = x;
    while rest.rows() > 0 {
        let (is_whole, x);
        is_whole = rest.rows() >= MV * len;
        (x, rest) = rest.split_at_row(if is_whole { MV * len } else { len });
        match (solve, is_whole) {
            (true, false) => panel::<T, S, 1, NR>(true, u, diagonal, &x),
            (true, true) => panel::<T, S, MV, NR>(true, u, diagonal, &x),
            (false, false) => panel::<T, S, 1, NR>(false, u, diagonal, &x),
            (false, true) => panel::<T, S, MV, NR>(false, u, diagonal, &x),
        }
    }
}
