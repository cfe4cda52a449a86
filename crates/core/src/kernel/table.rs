//! The tables of kernels, one for each family and type, and the macros that fill them for an
//! instruction set.

use super::elementwise::Update;
use super::orthogonal::{Chain, Reflector};
use super::panels::Product;
use super::reduce::Extreme;
use super::secular::Root;
use super::sturm::STURM_POINTS;
use super::sweeps::{SWEEPS, Sweep};
use super::tile::Tile;
use super::walk::{Arithmetic, Geometry, MOST};
use crate::half::Half;
use crate::scalar::{Real, Scalar};
use crate::view::{Band, BandMut, Mat, MatMut, Pair, Region, Triangular, Vector, VectorMut, Write};
use core::ops::Range;

/// No set's full tile has a longer column. Buffers on the stack are sized by it.
pub const PANEL_BYTES: usize = 3 * 64;

/// The register tiles of one instruction set.
#[derive(Clone)]
pub(super) struct Tiles<T> {
    pub geometry: Geometry,
    pub arithmetic: Arithmetic,
    /// The full tile, for two packed operands.
    pub packed: Tile<T>,
    /// The full tile that packs A as it reads it.
    pub packing: Tile<T>,
    /// By columns less one, then by vectors less one.
    pub strided: [[Option<Tile<T>>; MOST]; MOST],
    /// For less than one vector: by columns less one, then by rows.
    pub short: [[Option<Tile<T>>; 16]; MOST],
    /// By columns. Entry 0 is for a product that has a single column in all.
    pub dots: [Option<Tile<T>>; 5],
    /// It has the nominal tile's columns, since a complex sum is joined at the edge of each.
    pub triangular: unsafe fn(bool, Mat<T>, Vector<T>, MatMut<T>),
}

impl<T> Tiles<T> {
    /// The tile of this shape that reads its operands with any strides.
    #[inline(always)]
    pub fn of_shape(&self, height: usize, width: usize) -> Tile<T> {
        let lanes = self.geometry.lanes;
        let tile = match height < lanes {
            true => self.short[width - 1][height],
            false => self.strided[width - 1][(height - 1) >> lanes.trailing_zeros()],
        };
        tile.expect("the walk asks only for tiles that the set has")
    }
}

/// Declares each kernel of a family once: as a field of its table, a safe method, and an entry
/// point.
macro_rules! family {
    (
        $(#[$about:meta])*
        struct $table:ident<T: $bound:ident> { $($field:ident: $type:ty),* } by $entry_points:ident, $make:ident;
        $($(#[$doc:meta])* $module:ident::$name:ident($($arg:ident: $ty:ty),*) $(-> $ret:ty)?;)*
    ) => {
        $(#[$about])*
        #[derive(Clone)]
        pub struct $table<T: $bound> {
            $(pub(super) $field: $type,)*
            $(pub(super) $name: unsafe fn($($ty),*) $(-> $ret)?,)*
        }

        impl<T: $bound> $table<T> {$(
            $(#[$doc])*
            #[inline(always)]
            pub fn $name(&self, $($arg: $ty),*) $(-> $ret)? {
                // SAFETY: the table exists, so the processor has its instruction set.
                unsafe { (self.$name)($($arg),*) }
            }
        )*}

        /// The entry points and the table, in a module that has `S`, `MV`, `NR` and a function for
        /// each other field.
        macro_rules! $entry_points {
            ($features:meta) => {
                $(
                    #[$features]
                    unsafe fn $name<T: $bound>($($arg: $ty),*) $(-> $ret)? {
                        $crate::kernel::$module::$name::<T, S, MV, NR>($($arg),*)
                    }
                )*

                pub const fn $make<T: $bound>() -> $table<T> {
                    $table { $($field: $field(),)* $($name: $name::<T>,)* }
                }
            };
        }
        pub(super) use $entry_points;
    };
}

impl<T: Scalar> Kernels<T> {
    #[inline(always)]
    pub fn geometry(&self) -> &Geometry {
        &self.tiles.geometry
    }

    #[inline(always)]
    pub fn arithmetic(&self) -> &Arithmetic {
        &self.tiles.arithmetic
    }

    /// X = X U, or X inverse(U), for the upper triangle U. `diagonal` stands in for U's own,
    /// inverted if solving, and is empty for ones. X is whole registers tall.
    #[inline(always)]
    pub fn panel_triangular(&self, solve: bool, u: Mat<T>, diagonal: Vector<T>, x: MatMut<T>) {
        // SAFETY: the table exists, so the processor has its instruction set.
        unsafe { (self.tiles.triangular)(solve, u, diagonal, x) }
    }

    /// y = alpha x + y
    #[inline(always)]
    pub fn axpy(&self, alpha: T, xy: Pair<T>) {
        self.conj_axpy(alpha, false, xy);
    }
}

family! {
    /// The kernels that every type has.
    struct Kernels<T: Scalar> { tiles: Tiles<T> } by entry_points, table;

    /// y = alpha x + y, or with x conjugated.
    elementwise::conj_axpy(alpha: T, conj: bool, xy: Pair<T>);
    /// y = alpha x + beta y, rounded as the tiles round it. A zero beta does not read y.
    elementwise::axpby(update: Update<T>, xy: Pair<T>);
    /// x = alpha x
    elementwise::scal(alpha: T, x: VectorMut<T>);
    /// (x, y) = (h0 x + h1 y, h2 x + h3 y)
    elementwise::rotate(h: &[T::Real; 4], xy: Pair<T, Write>);
    elementwise::swap(xy: Pair<T, Write>);
    /// y = x, or its conjugate
    elementwise::copy_vector(conj: bool, xy: Pair<T>);
    /// `axpby` on the region of two matrices with contiguous columns.
    elementwise::merge(update: &Update<T>, from: Mat<T>, to: MatMut<T>, region: Region);

    /// The dot product of x, or its conjugate, and y.
    reduce::dot(x: Vector<T>, conj: bool, y: Vector<T>) -> T;
    /// The dot product of the real parts, in double precision.
    reduce::wide_dot(x: Vector<T>, y: Vector<T>) -> f64;
    /// The sum of the real and imaginary parts, or of their sizes.
    reduce::sum_parts(x: Vector<T>, by_size: bool) -> T::Real;
    /// The sum of the squares of `scale` times each part. Without a scale, parts are capped at
    /// `cap` instead, so that nothing overflows.
    reduce::sum_squares(x: Vector<T>, scale: Option<T::Real>, cap: T::Real) -> T::Real;
    /// The first such element that is not NaN, and its rank.
    reduce::extreme(which: Extreme, x: Vector<T>) -> (usize, T::Real);

    /// A product of operands in place with a few steps of k, for as many of the first columns as it
    /// can, whose number it returns. The columns of A and C are contiguous.
    shallow::shallow(product: &Product<T>, c: MatMut<T>) -> usize;
    /// y = alpha A x + beta y for as many slices of `SHALLOW` columns as it can, whose number it
    /// returns. The columns of A are contiguous, and so is y.
    shallow::shallow_slices(update: Update<T>, a: Mat<T>, x: Vector<T>, y: VectorMut<T>) -> usize;
    /// A product of operands in place with a single column, which is short but fills a register.
    /// The columns of A and C are contiguous.
    stream::stream_column(product: &Product<T>, c: MatMut<T>);
    /// y = alpha A x + beta y for as many of the first rows as it can, whose number it returns.
    /// The rows of A are contiguous, and so is y.
    short_rows::short_rows(update: Update<T>, a: Mat<T>, x: Vector<T>, y: VectorMut<T>) -> usize;
    /// y = alpha A x + beta y, or with A conjugated, for a matrix of a few elements.
    short_rows::few_rows(update: Update<T>, a: Mat<T>, conj: bool, x: Vector<T>, y: VectorMut<T>);
    /// y += alpha A x, or with A conjugated. y is contiguous.
    columns::band_axpy(alpha: T, a: &Band<T>, conj: bool, x: Vector<T>, y: VectorMut<T>);
    /// y += alpha A' x, or with A conjugated. x is contiguous.
    columns::band_dot(alpha: T, a: &Band<T>, conj: bool, x: Vector<T>, y: VectorMut<T>);
    /// Both in one pass over A. The pairs are for A's rows, which are contiguous, then its columns.
    /// Without a second y, the first serves both.
    columns::band_both(alpha: T, a: &Band<T>, conj: [bool; 2], x: [Vector<T>; 2], y: (VectorMut<T>, Option<VectorMut<T>>));
    /// x = op(A) x, or its inverse, for a contiguous x.
    substitution::band_triangular(a: &Band<T>, how: Triangular, x: VectorMut<T>);
    /// A += the sum of one or two (alpha x y'), conjugating every x, every y, or neither.
    /// Each x is contiguous.
    rank::band_rank(a: &mut BandMut<T>, terms: &[(T, Vector<T>, Vector<T>)], conj: [bool; 2]);
    /// A -= l u', rounding each product first as reference LAPACK does. l is contiguous.
    rank::eliminate(a: MatMut<T>, l: Vector<T>, u: Vector<T>);

    /// to = alpha from, or its conjugate, whatever the strides.
    copy::copy(alpha: T, from: Mat<T>, conj: bool, to: MatMut<T>);
    /// Copies the rows of `from` into panels of `mr` rows, each contiguous and with room for
    /// `pitch` columns.
    copy::pack_a(from: Mat<T>, to: VectorMut<T>, pitch: usize);
    /// The same in panels of `nr` rows.
    copy::pack_b(from: Mat<T>, to: VectorMut<T>, pitch: usize);

    /// C = (I - tau v v*) C. C's rows are contiguous, or its columns and v are.
    orthogonal::reflect(reflector: Reflector<T>, c: MatMut<T>);
    /// X = X H, or X conj(H), for each reflector H of each chain in turn.
    orthogonal::reflect_chains(chains: &[Chain<T>], conj: bool, x: MatMut<T>);
    /// C = (I - tau v v*) (C + x y*), for a square of `bulge_order` with contiguous columns.
    bulge::reflect_bulge(tau: T, v: Vector<T>, outer: [Vector<T>; 2], c: MatMut<T>);
}

family! {
    /// The kernels for the spectra of tridiagonal and bidiagonal matrices, which are always real.
    struct SpectralKernels<T: Real> {} by spectral_entry_points, spectral_table;

    /// Each (c, s) in turn takes the next two columns x and y to c x + s y and c y - s x.
    orthogonal::rotate_columns(rotations: &[[T; 2]], x: MatMut<T>);
    /// Takes the last sweep through `rows`, and the others as far ahead as they are. It returns the
    /// row at which it stopped, which is early if a pivot there is tiny.
    sweeps::sweep_steps(sweeps: &mut [Sweep<T>; SWEEPS], d: &mut [T], squares: &mut [T], rows: Range<usize>) -> usize;
    /// For each point, how many eigenvalues of the tridiagonal matrix are no greater.
    sturm::sturm_counts(d: &[T], e: &[T], points: &[T; STURM_POINTS]) -> [usize; STURM_POINTS];
    /// The sums of z^2 / (poles - root) and of (z / (poles - root))^2.
    secular::secular_sums(poles: Vector<T>, z: Vector<T>, root: Root<T>) -> [T; 2];
    /// product *= (poles - root) / (poles - own_pole)
    secular::secular_factor(poles: Vector<T>, root: Root<T>, own_pole: T, product: VectorMut<T>);
    /// vector = scale z / (poles - root)
    secular::secular_vector(poles: Vector<T>, z: Vector<T>, root: Root<T>, scale: T, vector: VectorMut<T>);
}

family! {
    /// The kernels for operands of half precision.
    struct HalfKernels<T: Half> {} by half_entry_points, half_table;

    /// to = from, for a `to` with contiguous columns.
    halves::widen(from: Mat<T>, to: MatMut<f32>);
    /// to = from, rounded to nearest with ties to even, for a `from` with contiguous columns.
    halves::round(from: Mat<f32>, to: MatMut<T>);
    /// As `pack_a` and `pack_b` do for `f32`, into panels with no room to spare.
    halves::pack_halves_a(from: Mat<T>, to: VectorMut<f32>);
    halves::pack_halves_b(from: Mat<T>, to: VectorMut<f32>);
    halves::half_dot(x: Vector<T>, y: Vector<T>) -> f32;
    /// C = alpha A B + beta C. The rows of A and the columns of B are contiguous, and fill a
    /// register.
    halves::by_rows(update: Update<f32>, a: Mat<T>, b: Mat<f32>, c: MatMut<f32>);
    /// The same if the columns of all three are contiguous. A is not empty.
    halves::by_columns(update: Update<f32>, a: Mat<T>, b: Mat<f32>, c: MatMut<f32>);
}
