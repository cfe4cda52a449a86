//! The macro-kernel: one block of C, updated tile by tile from one slice of k.

use super::panels::{Panels, Product};
use super::table::{Kernels, PANEL_BYTES};
use super::tile::{Direction, Tile, TileArgs};
use super::walk::{Geometry, MOST, Run, Strips, Walk, balanced};
use super::{Update, dots};
use crate::out_of_line;
use crate::scalar::Scalar;
use crate::tuning::{CHAIN, FAR_C, FAR_DOTS, FEW_SUMS, PREFETCH_DOWN, PREFETCH_STEPS};
use crate::view::{Mat, MatMut, Region, VectorMut, blocks};
use core::mem::MaybeUninit;

/// A product and the block of C that it updates, checked once for all its tiles.
pub struct MacroKernel<'a, T: Scalar> {
    kernels: &'a Kernels<T>,
    product: Product<'a, T>,
    /// Written through `&self`, which is sound because the raw pointers beside it keep the whole
    /// on one thread.
    c: MatMut<'a, T>,
    walk: Walk<'a>,
}

/// The columns of the block that share a panel of B.
pub struct Strip<'a, T: Scalar>(&'a MacroKernel<'a, T>, Strips);

/// Equal tiles of a strip, which one call of the micro-kernel computes.
pub struct Tiles<'a, T: Scalar>(&'a MacroKernel<'a, T>, Strips, Run);

/// How far down a column in place to prefetch.
const fn down<T>() -> isize {
    (PREFETCH_DOWN.bytes / size_of::<T>()) as isize
}

impl<'a, T: Scalar> MacroKernel<'a, T> {
    /// For `region` of C. The columns of A and C are contiguous.
    #[inline(always)]
    pub fn new(
        kernels: &'a Kernels<T>,
        product: Product<'a, T>,
        c: MatMut<'a, T>,
        region: Region,
    ) -> Self {
        let (Product { a, b, .. }, geometry) = (product, kernels.geometry());
        assert!(c.is_column_major() && (a.lane == 1 || a.rows <= 1));
        assert!(a.width.is_none_or(|width| width == geometry.mr));
        assert!(b.width.is_none_or(|width| width == geometry.nr));
        assert!(product.fits(&c));
        let packed = [a.width.is_some(), b.width.is_some()];
        let walk = Walk { geometry, shape: c.shape(), depth: a.depth, region, packed };
        Self { kernels, product, c, walk }
    }

    #[inline(always)]
    fn args(&self) -> TileArgs<T> {
        let ahead = match self.product.a {
            a if self.walk.packed[0] => PREFETCH_STEPS * a.step,
            a if a.depth <= PREFETCH_DOWN.most_depth => down::<T>(),
            _ => 0,
        };
        self.product.args(&self.c, ahead)
    }

    /// Whether C comes from memory, which takes longer than a tile does.
    #[inline(always)]
    fn c_is_far(&self) -> bool {
        let bytes = self.c.rows() * self.c.cols() * size_of::<T>();
        self.walk.depth < FAR_C.depth && bytes > FAR_C.bytes
    }

    /// Computes the first strip with tiles that pack A into `room` as they read it, and returns
    /// the rest of the block. A is in place, and C is whole and at least one tile wide.
    pub fn packing_a(self, mut room: VectorMut<'a, T>) -> Self {
        let args = TileArgs { packed: room.address(0), ahead: down::<T>(), ..self.args() };
        let Self { kernels, product, c, walk } = self;
        let &Geometry { mr, nr, .. } = walk.geometry;
        let (Product { a, b, .. }, whole) = (product, c.rows() / mr * mr);
        assert!(a.lane == 1 && a.width.is_none() && walk.region == Region::ALL);
        assert!(room.inc() == 1 && a.rows.next_multiple_of(mr) * a.depth <= room.len());
        let (first, rest) = c.split_at_col(nr);
        // SAFETY: the strip lies within C, whose shape matches the operands'; `room` holds A; and
        // the last rows of A are a part of it.
        let edge = unsafe {
            (kernels.tiles.packing)(&args, a.first, b.first, first.address(0, 0), mr, whole / mr);
            Mat::from_raw(a.at(whole), a.rows - whole, a.depth, 1, a.step)
        };
        kernels.pack_a(edge, room.rb_mut().split_at(whole * a.depth).1, a.depth);
        let a = Panels::packed(room.into_const(), (a.rows, a.depth), mr, a.depth);
        if !edge.is_empty() {
            let product = Product { a: a.skip(whole), b: b.take(nr), ..product };
            Self::new(kernels, product, first.split_at_row(whole).1, Region::ALL).compute();
        }
        Self::new(kernels, Product { a, b: b.skip(nr), ..product }, rest, Region::ALL)
    }

    /// Computes a shallow block of operands in place. Tiles take the columns that fill no strip.
    #[inline(never)]
    pub fn compute_shallow(self) {
        let Self { kernels, product, mut c, walk } = self;
        assert!(walk.region == Region::ALL);
        let done = kernels.shallow(&product, c.rb_mut());
        if done < c.cols() {
            let product = Product { b: product.b.skip(done), ..product };
            Self::new(kernels, product, c.split_at_col(done).1, Region::ALL).compute();
        }
    }

    #[inline(always)]
    pub fn strips(&self) -> impl Iterator<Item = Strip<'_, T>> {
        self.walk.strips().map(move |strips| Strip(self, strips))
    }

    /// Computes the block by rows of tiles if that suits it, and says whether it did. Such a block
    /// is in cache, and needs no prefetch, unless its A `streams`.
    #[inline(always)]
    pub fn compute_across(&self, streams: bool) -> bool {
        let suits = self.walk.is_across();
        if suits {
            let args = if streams { self.args() } else { self.product.args(&self.c, 0) };
            let args = TileArgs { direction: Direction::Across, ..args };
            let (Product { a, b, .. }, c) = (self.product, self.c.address(0, 0));
            // SAFETY: the shape of C matches the operands', and B is in place.
            unsafe {
                if self.walk.packed[0] {
                    across::<T, true>(self.kernels, &args, a.first, b.first, c, self.walk.shape);
                } else {
                    across::<T, false>(self.kernels, &args, a.first, b.first, c, self.walk.shape);
                }
            }
        }
        suits
    }

    /// Computes the block if it is a single tile, and says whether it did. The smallest products
    /// would notice even the set-up of loops. A is in place or a single panel, and B is in place.
    #[inline(always)]
    pub fn compute_tile(&self) -> bool {
        let Some((strips, run)) = self.walk.as_one_tile() else { return false };
        Tiles(self, strips, run).compute_with(&self.product.args(&self.c, 0));
        true
    }

    /// The whole block, which is one narrow tile with both operands in place, as a sum of short
    /// chains.
    pub fn compute_in_chains(mut self) {
        let (strips, run) = self.walk.as_one_tile().expect("chains are for a single tile");
        assert!(self.walk.packed == [false; 2] && strips.width <= FEW_SUMS);
        let (tile, Product { a, b, update, .. }) =
            (Tiles(&self, strips, run).micro_kernel(), self.product);
        let mut buffer = [[0.0f64; PANEL_BYTES / 8]; FEW_SUMS];
        let (sums, c_cs) =
            (buffer.as_mut_ptr().cast::<T>(), (PANEL_BYTES / size_of::<T>()) as isize);
        let args = TileArgs { c_cs, direction: Direction::Along, ..self.args() }
            .with_update(Update::add());
        let whole = a.depth / CHAIN.depth;
        for (start, depth, count) in
            [(0, CHAIN.depth, whole), (whole * CHAIN.depth, a.depth % CHAIN.depth, 1)]
        {
            if depth > 0 && count > 0 {
                let [a, b] = [a, b].map(|x| x.first.wrapping_offset(start as isize * x.step));
                // SAFETY: the chains lie within the operands, and the buffer holds the tile.
                unsafe { tile(&TileArgs { depth, ..args }, a, b, sums, run.height, count) };
            }
        }
        // SAFETY: the buffer again.
        let sums = unsafe { Mat::from_raw(sums, run.height, strips.width, 1, c_cs) };
        self.kernels.merge(&update, sums, self.c.rb_mut(), Region::ALL);
    }

    /// The whole block.
    #[inline(always)]
    pub fn compute(&self) {
        if !self.compute_across(false) {
            for strip in self.strips() {
                for tiles in strip.runs() {
                    tiles.compute();
                }
            }
        }
    }
}

impl<'a, T: Scalar> Strip<'a, T> {
    #[inline(always)]
    pub fn runs(self) -> impl Iterator<Item = Tiles<'a, T>> {
        self.0.walk.runs(self.1).map(move |run| Tiles(self.0, self.1, run))
    }
}

impl<T: Scalar> Tiles<'_, T> {
    /// The micro-kernel for these tiles.
    #[inline(always)]
    fn micro_kernel(&self) -> Tile<T> {
        let Self(block, Strips { width, .. }, Run { height, .. }) = *self;
        let (tiles, &Geometry { mr, nr, .. }) = (&block.kernels.tiles, block.walk.geometry);
        if block.walk.packed == [true; 2] && (height, width) == (mr, nr) && !block.c_is_far() {
            return tiles.packed;
        }
        tiles.of_shape(height, width)
    }

    #[inline(always)]
    pub fn compute(self) {
        let args = TileArgs { c_is_far: self.0.c_is_far(), ..self.0.args() };
        self.compute_with(&args);
    }

    #[inline(always)]
    fn compute_with(self, args: &TileArgs<T>) {
        let Self(block, strips, Run { row, height, count, clipped }) = self;
        let MacroKernel { kernels, product: Product { a, b, .. }, ref c, walk } = *block;
        debug_assert!(row + height * count <= c.rows() && strips.cols().end <= c.cols());
        let tile = self.micro_kernel();
        let (b, c) = (b.at(strips.col), c.address(row, strips.col));
        // SAFETY: the walk keeps its tiles within C and within single panels, and the shape of C
        // matches the operands'.
        unsafe {
            if !clipped {
                return tile(args, a.at(row), b, c, height, count * strips.count);
            }
            let (mr, region) = (walk.geometry.mr, walk.region.seen_from(row, strips.col));
            let a = a.at(row / mr * mr).add(row % mr);
            let c = Mat::from_raw(c, height, strips.width, 1, args.c_cs);
            out_of_line(move || through_buffer(kernels, tile, *args, [a, b], c, region));
        }
    }
}

/// The walk across. Its arguments fit in registers, since small products come straight here.
#[inline(never)]
unsafe fn across<T: Scalar, const PACKED_A: bool>(
    kernels: &Kernels<T>,
    args: &TileArgs<T>,
    a: *const T,
    b: *const T,
    c: *mut T,
    shape: (usize, usize),
) {
    let (geometry, depth) = (kernels.geometry(), args.depth);
    Walk { geometry, shape, depth, region: Region::ALL, packed: [PACKED_A, false] }.across(
        #[inline(always)]
        |Strips { col, width, count }, Run { row, height, .. }| {
            let (a, b) =
                (a.offset(row as isize * args.a_pitch), b.offset(col as isize * args.b_lane));
            let c = c.add(row).offset(col as isize * args.c_cs);
            kernels.tiles.of_shape(height, width)(args, a, b, c, height, count);
        },
    );
}

/// A tile that straddles the diagonal: its sums go to a buffer, and from there to `region` of C.
#[inline(always)]
unsafe fn through_buffer<T: Scalar>(
    kernels: &Kernels<T>,
    tile: Tile<T>,
    args: TileArgs<T>,
    [a, b]: [*const T; 2],
    c: MatMut<T>,
    region: Region,
) {
    let ((height, width), mr) = (c.shape(), kernels.geometry().mr);
    assert!(height <= mr && width <= MOST);
    let mut buffer = MaybeUninit::<[[f64; PANEL_BYTES / 8]; MOST]>::uninit();
    let sums = buffer.as_mut_ptr().cast::<T>();
    let into_buffer = TileArgs { c_cs: mr as isize, ..args }.with_update(Update::copy());
    tile(&into_buffer, a, b, sums, height, 1);
    kernels.merge(&args.update, Mat::from_raw(sums, height, width, 1, mr as isize), c, region);
}

impl<T: Scalar> Kernels<T> {
    /// The macro-kernel of the dot form. Both operands run along k, for at least a virtual
    /// register. `lone` says that the whole product has a single column, which rounds differently.
    #[inline(always)]
    pub fn dot_block(&self, product: &Product<T>, c: MatMut<T>, lone: bool) {
        let (Product { a, b, .. }, dot, lanes) =
            (product, self.geometry().dot, self.arithmetic().nominal.lanes);
        assert!(a.step == 1 && b.step == 1 && a.depth >= lanes && a.width.or(b.width).is_none());
        assert!(product.fits(&c));
        let mut args = product.args(&c, 0);
        let row = if lone { a.pitch.unsigned_abs() } else { a.depth };
        let a_is_far = a.rows.saturating_mul(row) > FAR_DOTS / size_of::<T>();
        // With several strips, a few rows of A stay in L1 for them all.
        let height = if c.cols() <= dot.1 { usize::MAX } else { dot.0 };
        for rows in blocks(0..c.rows(), height) {
            let mut j = 0;
            while j < c.cols() {
                // A tall tile hides the latency of a narrow strip, and takes columns in twos.
                let left = c.cols() - j;
                let width =
                    if dot.0 > dots::ROWS { left.min(dot.1) } else { balanced(left, dot.1) };
                let tile = self.tiles.dots[if lone && c.cols() == 1 { 0 } else { width }].unwrap();
                // Each strip prefetches half of the next rows.
                if a_is_far {
                    args.ahead = (dot.0 + if j == 0 { 0 } else { dot.0 / 2 }) as isize * a.pitch;
                }
                // SAFETY: the tile lies within C, whose shape matches the operands'.
                unsafe {
                    tile(&args, a.at(rows.start), b.at(j), c.address(rows.start, j), rows.len(), 1)
                };
                j += width;
            }
        }
    }
}
