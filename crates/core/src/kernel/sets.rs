//! The kernels, compiled for each instruction set.

use super::table::{HalfKernels, Kernels, PANEL_BYTES, SpectralKernels, Tiles};
use super::table::{entry_points, half_entry_points, spectral_entry_points};
use super::tile::{Tile, TileArgs};
use super::walk::{Arithmetic, Geometry, MOST};
use super::{
    Arch, Chain, Extreme, Product, Reflector, Root, STURM_POINTS, SWEEPS, Sweep, Update, dots,
    tile, triangle,
};
use crate::half::{Bf16, F16, Half};
use crate::scalar::{Complex, Real, Scalar};
use crate::simd::{self, BLOCK, Lanes, Simd};
use crate::tuning::{self, SLICE, SMALL_SIDE, SPLIT_UNIT, SetTuning};
use crate::view::{Band, BandMut, Mat, MatMut, Pair, Region, Triangular, Vector, VectorMut, Write};
use core::ops::Range;

/// One instruction set's kernels for every type. Holding one proves that they can run.
#[derive(Clone)]
pub struct KernelSet {
    pub(super) s: Kernels<f32>,
    pub(super) d: Kernels<f64>,
    pub(super) c: Kernels<Complex<f32>>,
    pub(super) z: Kernels<Complex<f64>>,
    pub(super) spectral: (SpectralKernels<f32>, SpectralKernels<f64>),
    pub(super) halves: (HalfKernels<Bf16>, HalfKernels<F16>),
}

/// A scalar that has kernels.
pub trait Element: Scalar {
    fn kernels_in(set: &KernelSet) -> &Kernels<Self>;
    fn spectral_kernels_in(set: &KernelSet) -> &SpectralKernels<Self::Real>;
}

macro_rules! elements {
    ($($field:ident $precision:tt: $scalar:ty),*) => {$(
        impl Element for $scalar {
            #[inline(always)]
            fn kernels_in(set: &KernelSet) -> &Kernels<Self> {
                &set.$field
            }

            #[inline(always)]
            fn spectral_kernels_in(set: &KernelSet) -> &SpectralKernels<Self::Real> {
                &set.spectral.$precision
            }
        }
    )*};
}
elements!(s 0: f32, d 1: f64, c 0: Complex<f32>, z 1: Complex<f64>);

/// A half that has kernels.
pub trait HalfElement: Half {
    fn kernels_in(set: &KernelSet) -> &HalfKernels<Self>;
}

impl HalfElement for Bf16 {
    fn kernels_in(set: &KernelSet) -> &HalfKernels<Self> {
        &set.halves.0
    }
}

impl HalfElement for F16 {
    fn kernels_in(set: &KernelSet) -> &HalfKernels<Self> {
        &set.halves.1
    }
}

/// A short tile is compiled for each height up to this size, since tests of the height would cost
/// more than its arithmetic.
const EXACT_BYTES: usize = 32;

/// Enters this set's tiles of each `$nr` real columns in `$tiles`.
macro_rules! strided_tiles {
    ($tiles:ident, $($nr:literal)*) => {$(
        if const { $nr % T::PARTS == 0 } {
            let at = usize::div_ceil($nr, T::PARTS) - 1;
            if const { size_of::<S>() > EXACT_BYTES && 2 * size_of::<T>() < size_of::<S>() } {
                $tiles.short[at] = [Some(short_tile::<T, $nr, 0> as Tile<T>); 16];
            }
            strided_tiles!(@ $tiles, at, $nr, 1 2 3 4 5 6 7 8);
        }
    )*};
    (@ $tiles:ident, $at:ident, $nr:literal, $($size:literal)*) => {$(
        if const { $size <= Geometry::most_vectors(TUNING.tiling, $nr) } {
            $tiles.strided[$at][$size - 1] = Some(strided_tile::<T, $size, $nr> as Tile<T>);
        }
        if const { $size < Lanes::<T, S>::LEN && $size * size_of::<T>() <= EXACT_BYTES } {
            $tiles.short[$at][$size] = match const { half::<T>() } {
                Some(half) if $size < half.geometry.lanes => half.short[$at][$size],
                Some(half) => half.strided[$at][0],
                None => None,
            };
            if const { half::<T>().is_none() } {
                $tiles.short[$at][$size] = Some(short_tile::<T, $nr, $size> as Tile<T>);
            }
        }
    )*};
}

/// Compiles every kernel for one register type. `$half` is a set whose
/// tiles round alike with registers half as wide, and serve for the rows that fit them.
macro_rules! set {
    ($name:ident: $register:ty, #[$features:meta], $tuning:expr $(, half: $half:ident)?) => {
        pub(super) mod $name {
            use super::*;

            type S = $register;
            const TUNING: SetTuning = $tuning;
            const MV: usize = TUNING.tiling.full.vectors;
            const NR: usize = TUNING.tiling.full.cols;

            entry_points!($features);
            spectral_entry_points!($features);
            half_entry_points!($features);

            #[$features]
            unsafe fn packed_tile<T: Scalar>(
                args: &TileArgs<T>, a: *const T, b: *const T, c: *mut T, _: usize, count: usize
            ) {
                tile::packed::<T, S, MV, NR>(args, a, b, c, count);
            }

            #[$features]
            unsafe fn packing_tile<T: Scalar>(
                args: &TileArgs<T>, a: *const T, b: *const T, c: *mut T, _: usize, count: usize
            ) {
                tile::packing::<T, S, MV, NR>(args, a, b, c, count);
            }

            #[$features]
            unsafe fn strided_tile<T: Scalar, const V: usize, const N: usize>(
                args: &TileArgs<T>, a: *const T, b: *const T, c: *mut T, rows: usize, count: usize
            ) {
                tile::strided::<T, S, V, N, false>(args, a, b, c, rows, count);
            }

            /// With no `ROWS`, it serves any number that takes more than `EXACT_BYTES`.
            #[$features]
            unsafe fn short_tile<T: Scalar, const N: usize, const ROWS: usize>(
                args: &TileArgs<T>, a: *const T, b: *const T, c: *mut T, rows: usize, count: usize
            ) {
                simd::require(if ROWS == 0 { rows > EXACT_BYTES / size_of::<T>() } else { rows == ROWS });
                if const { ROWS == 0 || ROWS * size_of::<T>() > BLOCK } {
                    tile::strided::<T, S, 1, N, true>(args, a, b, c, if ROWS == 0 { rows } else { ROWS }, count);
                } else if const { ROWS * size_of::<T>() < BLOCK } {
                    tile::strided::<T, <S as Simd>::Block, 1, N, true>(args, a, b, c, ROWS, count);
                } else {
                    tile::strided::<T, <S as Simd>::Block, 1, N, false>(args, a, b, c, ROWS, count);
                }
            }

            #[$features]
            unsafe fn dot_tile<T: Scalar, const N: usize, const LONE: bool>(
                args: &TileArgs<T>, a: *const T, b: *const T, c: *mut T, rows: usize, _: usize
            ) {
                dots::tile::<T, T, S, N, LONE>(args, a, b, c, rows);
            }

            #[$features]
            unsafe fn triangular_tile<T: Scalar>(solve: bool, u: Mat<T>, diagonal: Vector<T>, x: MatMut<T>) {
                triangle::panel_triangular::<T, S, MV, { TUNING.class.nominal.full.cols }>(solve, u, diagonal, x);
            }

            #[allow(unreachable_code)]
            const fn half<T: Scalar>() -> Option<Tiles<T>> {
                $(return Some($half::tiles());)?
                None
            }

            pub const fn tiles<T: Scalar>() -> Tiles<T> {
                let geometry = Geometry::new::<T>(Lanes::<T, S>::LEN, TUNING);
                let Geometry { mr, nr, dot: (_, dot_nr), .. } = geometry;
                assert!(mr * size_of::<T>() <= PANEL_BYTES && NR <= MOST && SLICE >= SMALL_SIDE);
                let arithmetic = Arithmetic::new::<T>(TUNING);
                assert!(size_of::<simd::Virtual<S>>() == tuning::VIRTUAL);
                assert!(SPLIT_UNIT.is_multiple_of(mr) && SPLIT_UNIT.is_multiple_of(nr));
                let mut tiles = Tiles {
                    geometry,
                    arithmetic,
                    triangular: triangular_tile::<T>,
                    packed: packed_tile::<T>,
                    packing: packing_tile::<T>,
                    strided: [[None; MOST]; MOST],
                    short: [[None; 16]; MOST],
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

            // Not a static, which the unit tests would have to compile although they never use it.
            pub const SET: KernelSet = KernelSet {
                s: table(),
                d: table(),
                c: table(),
                z: table(),
                spectral: (spectral_table(), spectral_table()),
                halves: (half_table(), half_table()),
            };
        }
    };
}

// The portable set is the one that every processor of the architecture runs. Only tests replace
// every set with one in plain Rust, to try the shapes of AVX-512 on any machine.
#[cfg(all(target_arch = "aarch64", not(feature = "wide-portable")))]
pub(super) use neon as portable;
#[cfg(all(target_arch = "x86_64", not(feature = "wide-portable")))]
pub(super) use sse2 as portable;
#[cfg(feature = "wide-portable")]
set!(portable: simd::Portable<4>, #[inline(never)], tuning::AVX512);
#[cfg(all(target_arch = "x86_64", not(feature = "wide-portable")))]
set!(sse2: simd::Xmm<false>, #[target_feature(enable = "sse2")], tuning::SSE2);
#[cfg(all(target_arch = "x86_64", not(feature = "wide-portable")))]
set!(avx: simd::Ymm<false>, #[target_feature(enable = "avx")], tuning::AVX);
#[cfg(all(target_arch = "x86_64", not(feature = "wide-portable")))]
set!(avx2: simd::Ymm<true>, #[target_feature(enable = "avx2,fma,f16c")], tuning::AVX2);
#[cfg(all(target_arch = "x86_64", not(feature = "wide-portable")))]
set!(avx512: simd::Zmm, #[target_feature(enable = "avx512f,avx2,fma,f16c")], tuning::AVX512, half: avx2);
#[cfg(all(target_arch = "aarch64", not(feature = "wide-portable")))]
set!(neon: simd::Neon, #[target_feature(enable = "neon")], tuning::NEON);

impl KernelSet {
    /// The kernels for `arch`, if this processor can run them.
    #[inline(never)]
    pub fn of(arch: Arch) -> Option<&'static Self> {
        arch.is_available().then_some(match arch {
            #[cfg(all(target_arch = "x86_64", not(feature = "wide-portable")))]
            Arch::Sse2 => &sse2::SET,
            #[cfg(all(target_arch = "x86_64", not(feature = "wide-portable")))]
            Arch::Avx => &avx::SET,
            #[cfg(all(target_arch = "x86_64", not(feature = "wide-portable")))]
            Arch::Avx2 => &avx2::SET,
            #[cfg(all(target_arch = "x86_64", not(feature = "wide-portable")))]
            Arch::Avx512 => &avx512::SET,
            #[cfg(all(target_arch = "aarch64", not(feature = "wide-portable")))]
            Arch::Neon => &neon::SET,
            _ => &portable::SET,
        })
    }
}
