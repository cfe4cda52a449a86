//! A matrix times a vector, when the columns are contiguous and short, and come from beyond L2.
//!
//! The columns go a few at a time while the next few are prefetched, and the sums wait in L1. Each
//! element is the same chain of multiply-adds as in a tile.

use super::elementwise::Updater;
use super::panels::Product;
use super::tile::opaque;
use crate::scalar::Scalar;
use crate::simd::{Lanes, Simd, prefetch};
use crate::tuning::{CACHE_LINE, SHALLOW, SHORT_COLUMN};
use crate::view::MatMut;
use core::mem::MaybeUninit;

/// For each register of rows, its products with the real parts of B, and then with any imaginary
/// ones. The last register steps back, and has sums of its own.
type Sums<T, S> = *mut Lanes<T, S>;

/// Adds the columns of A from `l` on in groups of `K`, and returns where those end.
#[inline(always)]
unsafe fn groups<T: Scalar, S: Simd, const K: usize>(
    &Product { a, b, .. }: &Product<T>,
    sums: Sums<T, S>,
    mut l: usize,
) -> usize {
    let (len, last) = (Lanes::<T, S>::LEN, a.rows - Lanes::<T, S>::LEN);
    while l + K <= a.depth {
        let (mut columns, mut held) = ([a.first; K], [[Lanes::<T, S>::zero(); 2]; K]);
        for j in 0..K {
            columns[j] = opaque(a.first.offset((l + j) as isize * a.step));
            let element = b.first.offset((l + j) as isize * b.step).cast::<T::Real>();
            for part in 0..T::PARTS {
                held[j][part] = Lanes::splat(element.add(part).read());
            }
        }
        let (mut i, mut sums) = (0, sums);
        macro_rules! register {
            ($i:expr) => {
                let mut sum = [sums.read(), sums.add(T::PARTS - 1).read()];
                for j in 0..K {
                    let a = Lanes::load(columns[j].add($i));
                    for part in 0..T::PARTS {
                        sum[part] = a.mul_add(held[j][part], sum[part]);
                    }
                }
                for part in 0..T::PARTS {
                    sums.add(part).write(sum[part]);
                }
            };
        }
        while K > 1 && i + CACHE_LINE / size_of::<T>() <= last {
            for j in 0..K {
                prefetch(columns[j].add(i).wrapping_offset(K as isize * a.step));
            }
            for _ in 0..CACHE_LINE / S::BYTES {
                register!(i);
                (i, sums) = (i + len, sums.add(T::PARTS));
            }
        }
        while i < last {
            register!(i);
            (i, sums) = (i + len, sums.add(T::PARTS));
        }
        register!(last);
        l += K;
    }
    l
}

#[inline(always)]
pub unsafe fn stream_column<T: Scalar, S: Simd, const MV: usize, const NR: usize>(
    product: &Product<T>,
    c: MatMut<T>,
) {
    #[repr(align(64))]
    struct Room(#[allow(dead_code)] [[u8; SHORT_COLUMN]; 4]);

    let (&Product { a, b, conj, update }, len) = (product, Lanes::<T, S>::LEN);
    assert!(product.fits(&c) && c.cols() == 1 && c.is_column_major());
    assert!((len..=SHORT_COLUMN / size_of::<T::Real>()).contains(&a.rows));
    assert!((a.lane == 1 || a.rows == 1) && a.width.or(b.width).is_none());
    let (mut room, count, c) =
        (MaybeUninit::<Room>::uninit(), a.rows.div_ceil(len), c.address(0, 0));
    let sums: Sums<T, S> = room.as_mut_ptr().cast();
    for i in 0..count * T::PARTS {
        sums.add(i).write(Lanes::zero());
    }
    let done = match const { T::COMPLEX } {
        true => groups::<T, S, { SHALLOW / 2 }>(product, sums, 0),
        false => groups::<T, S, SHALLOW>(product, sums, 0),
    };
    groups::<T, S, 1>(product, sums, done);
    Updater::<T, S>::with(
        update,
        #[inline(always)]
        |updater| {
            macro_rules! new {
                ($register:expr, $i:expr) => {{
                    let sums = sums.add($register * T::PARTS);
                    let sum = match T::COMPLEX {
                        true => Lanes::join_products(sums.read(), sums.add(1).read(), conj),
                        false => sums.read(),
                    };
                    updater.apply(
                        sum,
                        #[inline(always)]
                        || Lanes::load(c.add($i)),
                    )
                }};
            }
            let last = new!(count - 1, a.rows - len);
            for i in 0..count - 1 {
                new!(i, i * len).store(c.add(i * len));
            }
            last.store(c.add(a.rows - len));
        },
    );
}
