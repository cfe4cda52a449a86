//! A matrix times a vector, when the rows are contiguous but shorter than a register.
//!
//! Blocks of A are transposed on the way in, so that vectors run down y and no lane is idle. Each
//! element is the same chain of multiply-adds as in a tile.

use super::columns::contiguous;
use super::elementwise::{Update, Updater};
use super::tile::{accumulate, product};
use crate::scalar::Scalar;
use crate::simd::{Lanes, Simd};
use crate::view::{Mat, Vector, VectorMut};

/// The dot products of x and one register's worth of rows, which are `pitch` apart.
#[inline(always)]
unsafe fn dots<T: Scalar, S: Simd>(a: *const T, pitch: isize, x: Vector<T>) -> Lanes<T, S> {
    let (block, depth) = (Lanes::<T, S>::BLOCK, x.len());
    let (mut sum, mut done) = (Lanes::zero(), 0);
    while done < depth {
        // The last block steps back, over columns that are done.
        let (first, mut v) = (done.min(depth.saturating_sub(block)), [Lanes::zero(); 4]);
        for r in 0..block {
            v[r] = Lanes::load_blocks(
                #[inline(always)]
                |b| a.add(first).offset((b * block + r) as isize * pitch),
            );
        }
        let v = Lanes::transpose_blocks(v);
        for r in 0..block {
            if (done..depth).contains(&(first + r)) {
                sum = v[r].mul_add(Lanes::splat(x.address(first + r).read().re()), sum);
            }
        }
        done += block;
    }
    sum
}

#[inline(always)]
pub unsafe fn short_rows<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    update: Update<T>,
    a: Mat<T>,
    x: Vector<T>,
    y: VectorMut<T>,
) -> usize {
    let (lanes, block, (rows, depth)) = (Lanes::<T, S>::LEN, Lanes::<T, S>::BLOCK, a.shape());
    assert!(a.cs() == 1 && x.len() == depth && depth > 0);
    // A row shorter than a block is loaded with what follows it, which must be more of A.
    let safe_rows = match depth >= block {
        _ if T::COMPLEX => return 0,
        true => rows,
        false if a.rs() == depth as isize => rows.saturating_sub(block),
        false => return 0,
    };
    let (y, whole) = (contiguous(&y, rows), safe_rows / lanes * lanes);
    Updater::<T, S>::with(
        update,
        #[inline(always)]
        |updater| {
            for first in (0..whole / lanes).map(|i| i * lanes) {
                let sum = dots::<T, S>(a.address(first, 0), a.rs(), x);
                updater
                    .apply(
                        sum,
                        #[inline(always)]
                        || Lanes::load(y.add(first)),
                    )
                    .store(y.add(first));
            }
        },
    );
    whole
}

/// The same an element at a time, for a matrix of a few elements.
#[inline(always)]
pub unsafe fn few_rows<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    update: Update<T>,
    a: Mat<T>,
    conj: bool,
    x: Vector<T>,
    y: VectorMut<T>,
) {
    assert!(a.shape() == (y.len(), x.len()));
    for i in 0..y.len() {
        let sums = accumulate::<T, S::Block, 1, 2>(
            x.len(),
            (a.address(i, 0), a.cs()),
            (x.address(0), x.inc(), 0),
            #[inline(always)]
            |a, _| Lanes::load_some(a, 1),
        );
        let [[sum], _] = product(sums, [conj, false]);
        Updater::with(
            update,
            #[inline(always)]
            |updater| {
                updater
                    .apply(
                        sum,
                        #[inline(always)]
                        || Lanes::load_some(y.address(i), 1),
                    )
                    .store_some(y.address(i), 1)
            },
        );
    }
}
