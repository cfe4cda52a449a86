//! The kernels compiled for each instruction set, and the choice among them.

use super::table::{Kernels, MOST, Tiles, entry_points};
use super::tile::{Job, Tile};
use super::{Triangular, Update, dots, tile};
use crate::runtime::cpu::{self, Arch};
use crate::scalar::{Complex, Scalar};
use crate::simd::{self, Lanes};
use crate::view::{Band, BandMut, Mat, MatMut, Region, Vector, VectorMut};
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// One instruction set's kernels for the four element types.
pub struct Set {
    s: Kernels<f32>,
    d: Kernels<f64>,
    c: Kernels<Complex<f32>>,
    z: Kernels<Complex<f64>>,
}

/// A scalar that has kernels.
pub trait Element: Scalar {
    fn kernels_in(set: &Set) -> &Kernels<Self>;
}

macro_rules! elements {
    ($($field:ident: $scalar:ty),*) => {$(
        impl Element for $scalar {
            #[inline(always)]
            fn kernels_in(set: &Set) -> &Kernels<Self> {
                &set.$field
            }
        }
    )*};
}
elements!(s: f32, d: f64, c: Complex<f32>, z: Complex<f64>);

/// The most vectors in a tile of `nr` real columns. Narrow tiles grow tall and low ones wide,
/// since it takes eight independent sums to hide the latency of a multiply-add.
const fn most_vectors(nr: usize, full: (usize, usize)) -> usize {
    if nr > full.1 || MOST / nr > full.0 { MOST / nr } else { full.0 }
}

/// Enters each `$nr` by 0 to 8 vectors that this set has in `$tiles.strided`.
macro_rules! strided_tiles {
    ($tiles:ident, $($nr:literal)*) => {$(
        if const { $nr % T::PARTS == 0 } {
            let cols = $nr / T::PARTS - if $nr < T::PARTS { 0 } else { 1 };
            $tiles.tallest[cols] = most_vectors($nr, (MV, NR)) * $tiles.lanes;
            $tiles.strided[cols][0] = Some(short_tile::<T, $nr> as Tile<T>);
            strided_tiles!(@ $tiles.strided[cols], $nr, 1 2 3 4 5 6 7 8);
        }
    )*};
    (@ $row:expr, $nr:literal, $($mv:literal)*) => {$(
        if const { $mv <= most_vectors($nr, (MV, NR)) } {
            $row[$mv] = Some(strided_tile::<T, $mv, $nr> as Tile<T>);
        }
    )*};
}

/// Compiles every kernel for one register type. The tile is `$mv` registers by `$nr` real
/// columns, and the dot-form tile four rows by `$dot_nr`.
macro_rules! set {
    ($name:ident: $register:ty, #[$features:meta], tile $mv:literal x $nr:literal, dots $dot_nr:literal) => {
        pub(super) mod $name {
            use super::*;

            type S = $register;
            const MV: usize = $mv;
            const NR: usize = $nr;

            entry_points!($features);

            #[$features]
            unsafe fn packed_tile<T: Scalar>(job: &Job<T>, a: *const T, b: *const T, c: *mut T, _: usize, count: usize) {
                tile::packed::<T, S, MV, NR>(job, a, b, c, count);
            }

            #[$features]
            unsafe fn packing_tile<T: Scalar>(job: &Job<T>, a: *const T, b: *const T, c: *mut T, _: usize, count: usize) {
                tile::packing::<T, S, MV, NR>(job, a, b, c, count);
            }

            #[$features]
            unsafe fn strided_tile<T: Scalar, const V: usize, const N: usize>(job: &Job<T>, a: *const T, b: *const T, c: *mut T, rows: usize, count: usize) {
                tile::strided::<T, S, V, N, false>(job, a, b, c, rows, count);
            }

            #[$features]
            unsafe fn short_tile<T: Scalar, const N: usize>(job: &Job<T>, a: *const T, b: *const T, c: *mut T, rows: usize, count: usize) {
                tile::strided::<T, S, 1, N, true>(job, a, b, c, rows, count);
            }

            #[$features]
            unsafe fn dot_tile<T: Scalar, const N: usize, const LONE: bool>(job: &Job<T>, a: *const T, b: *const T, c: *mut T, rows: usize, _: usize) {
                dots::tile::<T, S, N, LONE>(job, a, b, c, rows);
            }

            const fn tiles<T: Scalar>() -> Tiles<T> {
                let (lanes, dot_nr) = (Lanes::<T, S>::LEN, $dot_nr / T::PARTS);
                let mut tiles = Tiles {
                    lanes,
                    mr: MV * lanes,
                    nr: NR / T::PARTS,
                    by_element: <S as simd::Simd>::PICKS_LANES,
                    dot_nr,
                    packed: packed_tile::<T>,

                    packing: packing_tile::<T>,
                    strided: [[None; MOST + 1]; MOST],
                    tallest: [0; MOST],
                    dots: [
                        Some(dot_tile::<T, 1, true>),
                        Some(dot_tile::<T, 1, false>),
                        if dot_nr >= 2 { Some(dot_tile::<T, 2, false>) } else { None },
                        if dot_nr >= 3 { Some(dot_tile::<T, 3, false>) } else { None },
                        if dot_nr >= 4 { Some(dot_tile::<T, 4, false>) } else { None },
                    ],
                };
                strided_tiles!(tiles, 1 2 3 4 5 6 7 8);
                tiles
            }

            pub static SET: Set = Set { s: table(), d: table(), c: table(), z: table() };
        }
    };
}

// A tile needs a register for each sum, each vector of A and one element of B; without fused
// multiply-add, one more for the product.
#[cfg(not(feature = "wide-portable"))]
set!(portable: simd::Portable<1>, #[inline(never)], tile 2 x 4, dots 2);
#[cfg(feature = "wide-portable")]
set!(portable: simd::Portable<4>, #[inline(never)], tile 3 x 8, dots 4);
#[cfg(target_arch = "x86_64")]
set!(sse2: simd::Xmm, #[target_feature(enable = "sse2")], tile 2 x 4, dots 2);
#[cfg(target_arch = "x86_64")]
set!(avx: simd::Ymm<false>, #[target_feature(enable = "avx")], tile 2 x 4, dots 2);
#[cfg(target_arch = "x86_64")]
set!(avx2: simd::Ymm<true>, #[target_feature(enable = "avx2,fma")], tile 2 x 6, dots 3);
#[cfg(target_arch = "x86_64")]
set!(avx512: simd::Zmm, #[target_feature(enable = "avx512f,avx2,fma")], tile 3 x 8, dots 4);
#[cfg(target_arch = "aarch64")]
set!(neon: simd::Neon, #[target_feature(enable = "neon")], tile 3 x 8, dots 4);

/// The kernels for `arch`, which the processor must have.
pub(super) fn set_for(arch: Arch) -> &'static Set {
    assert!(arch.is_available());
    match arch {
        #[cfg(target_arch = "x86_64")]
        Arch::Sse2 => &sse2::SET,
        #[cfg(target_arch = "x86_64")]
        Arch::Avx => &avx::SET,
        #[cfg(target_arch = "x86_64")]
        Arch::Avx2 => &avx2::SET,
        #[cfg(target_arch = "x86_64")]
        Arch::Avx512 => &avx512::SET,
        #[cfg(target_arch = "aarch64")]
        Arch::Neon => &neon::SET,
        _ => &portable::SET,
    }
}

/// The kernels in force.
#[inline(always)]
pub fn active<T: Element>() -> &'static Kernels<T> {
    static ACTIVE: AtomicPtr<Set> = AtomicPtr::new(core::ptr::null_mut());

    #[cold]
    fn choose() -> &'static Set {
        let set = set_for(cpu::chosen().0);
        ACTIVE.store((&raw const *set).cast_mut(), Relaxed);
        set
    }

    // SAFETY: null, or a static that never changes.
    T::kernels_in(unsafe { ACTIVE.load(Relaxed).as_ref() }.unwrap_or_else(choose))
}
