//! Covers a block of C with tiles.

use super::table::{Kernels, MOST, Tiles};
use super::tile::{Job, Tile};
use super::tuning::{PREFETCH_DOWN, PREFETCH_STEPS};
use super::{Update, dots};
use crate::scalar::Scalar;
use crate::view::{Mat, MatMut, Region, Vector, VectorMut, blocks};
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Range;

/// The most elements in a full tile: AVX-512's 48 by 8.
const LARGEST_TILE: usize = 48 * 8;

/// A, or the transpose of B, as tiles read it: in the caller's memory or in packed panels.
#[derive(Clone, Copy)]
pub struct Panels<'a, T> {
    first: *const T,
    rows: usize,
    depth: usize,
    /// From one k to the next.
    step: isize,
    /// From one row to the next within a panel.
    lane: isize,
    /// From one panel to the next, for each row between them.
    pitch: isize,
    /// Rows in a panel, if packed.
    width: Option<usize>,
    life: PhantomData<&'a T>,
}

impl<'a, T: Copy> Panels<'a, T> {
    #[inline(always)]
    pub fn in_place(m: Mat<'a, T>) -> Self {
        let (first, (rows, depth)) = (m.address(0, 0), m.shape());
        Self {
            first,
            rows,
            depth,
            step: m.cs(),
            lane: m.rs(),
            pitch: m.rs(),
            width: None,
            life: PhantomData,
        }
    }

    #[inline(always)]
    pub fn packed(storage: Vector<'a, T>, rows: usize, depth: usize, width: usize) -> Self {
        // The first test spares a small product the division.
        let holds = |rows: usize| rows * depth <= storage.len();
        assert!(storage.inc() == 1 && (holds(rows + width) || holds(rows.next_multiple_of(width))));
        let (first, step, pitch) = (storage.address(0), width as isize, depth as isize);
        Self { first, rows, depth, step, lane: 1, pitch, width: Some(width), life: PhantomData }
    }

    /// Row `i`, which starts a panel.
    #[inline(always)]
    fn at(self, i: usize) -> *const T {
        self.first.wrapping_offset(i as isize * self.pitch)
    }
}

/// alpha A B + beta C, for one slice of k. Either operand may be conjugated.
#[derive(Clone, Copy)]
pub struct Product<'a, T> {
    pub a: Panels<'a, T>,
    pub b: Panels<'a, T>,
    pub conj: [bool; 2],
    pub update: Update<T>,
}

impl<T: Scalar> Product<'_, T> {
    #[inline(always)]
    fn job(&self, c: MatMut<T>, ahead: isize) -> Job<T> {
        let Self { a, b, conj, update } = *self;
        assert!(c.shape() == (a.rows, b.rows) && a.depth == b.depth && a.depth > 0);
        let (a_step, b_step, a_pitch, b_lane) = (a.step, b.step, a.pitch, b.lane);
        Job {
            depth: a.depth,
            a_step,
            b_step,
            a_pitch,
            b_lane,
            ahead,
            packed: core::ptr::null_mut(),
            c_rs: c.rs(),
            c_cs: c.cs(),
            update,
            conj,
            across: false,
        }
    }
}

/// How far down a column in place to prefetch.
const fn down<T>() -> isize {
    (PREFETCH_DOWN / size_of::<T>()) as isize
}

/// The next strip's width with `left` columns to go. The last two strips share evenly, since a
/// very narrow one would wait on latency.
#[inline(always)]
fn balanced(left: usize, widest: usize) -> usize {
    if left <= widest {
        left
    } else if left < widest + widest.div_ceil(2) {
        left.div_ceil(2)
    } else {
        widest
    }
}

impl<T: Scalar> Kernels<T> {
    /// Updates `region` of C with outer-product tiles. The columns of A and C are contiguous.
    #[inline(always)]
    pub fn sweep(&self, product: &Product<T>, c: MatMut<T>, region: Region) {
        let (Product { a, b, .. }, tiles) = (product, &self.tiles);
        assert!(c.is_column_major() && (a.lane == 1 || a.rows <= 1));
        assert!(a.width.is_none_or(|w| w == tiles.mr) && b.width.is_none_or(|w| w == tiles.nr));
        let ahead = if a.width.is_some() { PREFETCH_STEPS * a.step } else { down::<T>() };
        let mut job = product.job(c, ahead);
        if c.rows() <= tiles.mr && b.width.is_none() && region == Region::ALL {
            job.across = true;
            // SAFETY: C is one tile tall, and its shape matches the operands'.
            return unsafe { self.row_of_tiles(product, &job, c) };
        }
        let mut j = 0;
        while j < c.cols() {
            let left = c.cols() - j;
            let cols = j..j + if b.width.is_some() {
                left.min(tiles.nr)
            } else {
                balanced(left, tiles.nr)
            };
            j = cols.end;
            // SAFETY: the strip lies within C, whose shape matches the operands'.
            unsafe {
                if region == Region::ALL {
                    self.strip(product, &job, c, 0..c.rows(), cols);
                } else {
                    self.clipped_strip(product, &job, c, region, cols);
                }
            }
        }
    }

    /// A single row of tiles, with B in place.
    #[inline(always)]
    unsafe fn row_of_tiles(&self, product: &Product<T>, job: &Job<T>, c: MatMut<T>) {
        let ((m, n), mut j) = (c.shape(), 0);
        let widest = if m <= self.tiles.lanes { MOST / T::PARTS } else { self.tiles.nr };
        while j < n {
            let width = balanced(n - j, widest);
            // All but the last two go in one run.
            let count = if n - j < 3 * widest {
                1
            } else {
                (n - j).checked_div(widest).unwrap_unchecked() - 1
            };
            self.tile(m, width)(job, product.a.first, product.b.at(j), c.address(0, j), m, count);
            j += count * width;
        }
    }

    /// As `sweep` on all of C, for an A in place, which it packs into `room` on the way.
    /// C is at least one tile wide.
    pub fn sweep_packing(&self, product: &Product<T>, c: MatMut<T>, room: VectorMut<T>) {
        let (Product { a, b, .. }, Tiles { mr, nr, .. }) = (*product, &self.tiles);
        let packed = Product { a: Panels::packed(room.read(), a.rows, a.depth, *mr), ..*product };
        assert!(
            c.is_column_major()
                && c.cols() >= *nr
                && a.lane == 1
                && a.width.is_none()
                && b.width.is_none_or(|w| w == *nr)
        );
        let whole = a.rows / mr * mr;
        let job = Job { packed: room.address(0), ..product.job(c, down::<T>()) };
        // SAFETY: the first strip lies within C, whose shape matches the operands'; `room` has
        // been checked to hold A; and the last rows of A are a part of it.
        unsafe {
            (self.tiles.packing)(&job, a.first, b.first, c.address(0, 0), *mr, whole / mr);
            if whole < a.rows {
                let edge = Mat::new(a.at(whole), a.rows - whole, a.depth, 1, a.step);
                self.pack_a(edge, room.slice(whole * a.depth..room.len()));
                self.strip(&packed, &packed.job(c, 0), c, whole..a.rows, 0..*nr);
            }
        }
        let b = Panels { first: b.at(*nr), rows: b.rows - nr, ..b };
        self.sweep(&Product { b, ..packed }, c.col_block(*nr..c.cols()), Region::ALL);
    }

    /// `rows` starts a panel of A, and `cols` one of B.
    #[inline(always)]
    unsafe fn strip(
        &self,
        product: &Product<T>,
        job: &Job<T>,
        c: MatMut<T>,
        rows: Range<usize>,
        cols: Range<usize>,
    ) {
        let (Product { a, b, .. }, tiles, width) = (product, &self.tiles, cols.end - cols.start);
        let height = a.width.unwrap_or_else(|| *tiles.tallest.get_unchecked(width - 1));
        let mut i = rows.start;
        if rows.end - i >= height {
            let count = if rows.end - i < 2 * height {
                1
            } else {
                (rows.end - i).checked_div(height).unwrap_unchecked()
            };
            let all_packed = a.width.is_some() && b.width == Some(width);
            let tile = if all_packed { tiles.packed } else { self.tile(height, width) };
            tile(job, a.at(i), b.at(cols.start), c.address(i, cols.start), height, count);
            i += count * height;
        }
        if i < rows.end {
            let height = rows.end - i;
            self.tile(height, width)(
                job,
                a.at(i),
                b.at(cols.start),
                c.address(i, cols.start),
                height,
                1,
            );
        }
    }

    /// The tile for a height and width that this set has.
    #[inline(always)]
    unsafe fn tile(&self, height: usize, width: usize) -> Tile<T> {
        let lanes = self.tiles.lanes;
        let vectors =
            if height < lanes { 0 } else { (height + lanes - 1) >> lanes.trailing_zeros() };
        self.tiles.strided.get_unchecked(width - 1).get_unchecked(vectors).unwrap_unchecked()
    }

    /// A strip of a triangle. Tiles that straddle the diagonal go through a buffer.
    #[inline(never)]
    unsafe fn clipped_strip(
        &self,
        product: &Product<T>,
        job: &Job<T>,
        c: MatMut<T>,
        region: Region,
        cols: Range<usize>,
    ) {
        let (mr, lanes, m) = (self.tiles.mr, self.tiles.lanes, c.rows());
        let reach = region.reach(cols.clone(), m);
        let whole = region.span(cols.end - 1, m).start..region.span(cols.start, m).end;
        let mut buffer = MaybeUninit::<[T; LARGEST_TILE]>::uninit();
        let buffer = buffer.as_mut_ptr().cast::<T>();
        let raw = Job { update: Update::copy(), c_cs: mr as isize, ..*job };
        let mut panel = reach.start / mr * mr;
        while panel < reach.end {
            let whole_end = if whole.end == m { m } else { whole.end / mr * mr };
            if panel >= whole.start && panel < whole_end {
                self.strip(product, job, c, panel..whole_end, cols.clone());
                panel = whole_end;
                continue;
            }
            // Only the vectors that the region reaches.
            let start = panel.max(reach.start & !(lanes - 1));
            let end = (panel + mr).min((reach.end + lanes - 1) & !(lanes - 1)).min(m);
            let a = product.a.at(panel).add(start - panel);
            self.tile(end - start, cols.len())(
                &raw,
                a,
                product.b.at(cols.start),
                buffer,
                end - start,
                1,
            );
            let sums = Mat::new(buffer, end - start, cols.len(), 1, mr as isize);
            self.merge(
                &job.update,
                sums,
                c.block(start..end, cols.clone()),
                region.seen_from(start, cols.start),
            );
            panel += mr;
        }
    }

    /// Updates C with dot-form tiles. Both operands run along k, for at least one register.
    /// `lone` says that the whole product has a single column, which rounds differently.
    #[inline(always)]
    pub fn sweep_dots(&self, product: &Product<T>, c: MatMut<T>, lone: bool) {
        let (Product { a, b, .. }, tiles) = (product, &self.tiles);
        assert!(
            a.step == 1 && b.step == 1 && a.depth >= tiles.lanes && a.width.or(b.width).is_none()
        );
        let mut job = product.job(c, 0);
        // With several strips, a few rows of A stay in L1 for them all.
        let height = if c.cols() <= tiles.dot_nr { usize::MAX } else { dots::ROWS };
        for rows in blocks(0..c.rows(), height) {
            let mut j = 0;
            while j < c.cols() {
                let width = balanced(c.cols() - j, tiles.dot_nr);
                let tile = tiles.dots[if lone && c.cols() == 1 { 0 } else { width }].unwrap();
                // Each strip prefetches two of the next rows.
                job.ahead = (dots::ROWS as isize + if j == 0 { 0 } else { 2 }) * a.pitch;
                // SAFETY: the tile lies within C, whose shape matches the operands'.
                unsafe {
                    tile(&job, a.at(rows.start), b.at(j), c.address(rows.start, j), rows.len(), 1)
                };
                j += width;
            }
        }
    }
}
