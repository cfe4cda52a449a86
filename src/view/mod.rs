//! Strided views of the caller's memory.
//!
//! Views hold raw pointers, never slices: callers alias their operands, and the gap between two
//! columns may belong to another thread. Like `&[Cell<T>]`, a view is `Copy` even when it can
//! write. Making one from a pointer is `unsafe`; every view cut from it is checked to lie inside.
//! Views cross threads, so the tasks of one job must write to disjoint parts.

mod band;
mod matrix;
mod vector;

pub use band::{Band, BandMut};
pub use matrix::{Mat, MatMut};
pub use vector::{Vector, VectorMut};

use core::marker::PhantomData;
use core::ops::Range;

/// Marks a view that only reads.
#[derive(Clone, Copy)]
pub struct Read;

/// Marks a view that also writes.
#[derive(Clone, Copy)]
pub struct Write;

/// The address of a view's first element.
#[derive(Clone, Copy)]
struct Origin<'a, T, Access>(*mut T, PhantomData<(&'a T, Access)>);

// SAFETY: elements are plain numbers, and tasks write to disjoint parts (see above).
unsafe impl<T: Send, Access> Send for Origin<'_, T, Access> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync, Access> Sync for Origin<'_, T, Access> {}

impl<T, Access> Origin<'_, T, Access> {
    #[inline(always)]
    fn new(ptr: *const T) -> Self {
        Self(ptr.cast_mut(), PhantomData)
    }
}

/// The length of `range`, which must lie within `0..len`.
#[inline(always)]
fn checked_len(range: &Range<usize>, len: usize) -> usize {
    assert!(range.start <= range.end && range.end <= len);
    range.end - range.start
}

/// `range` in consecutive pieces of at most `size`.
#[inline(always)]
pub fn blocks(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = range.start;
    core::iter::from_fn(move || {
        let block = start..range.end.min(start.saturating_add(size));
        start = block.end;
        (!block.is_empty()).then_some(block)
    })
}

/// Piece `index` of `0..len` cut into `count` nearly equal pieces at multiples of `unit`.
pub fn share(len: usize, unit: usize, count: usize, index: usize) -> Range<usize> {
    let units = len.div_ceil(unit);
    let edge = |i: usize| len.min(units * i / count * unit);
    edge(index)..edge(index + 1)
}

/// A triangle of a square matrix.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Uplo {
    Lower,
    Upper,
}

impl Uplo {
    #[inline(always)]
    pub fn flipped_if(self, flip: bool) -> Self {
        if (self == Self::Lower) == flip { Self::Upper } else { Self::Lower }
    }
}

/// Whether a triangle's diagonal is stored, or taken to be ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Diag {
    Stored,
    Unit,
}

/// Where a square matrix stands in a product.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    #[inline(always)]
    pub fn flipped_if(self, flip: bool) -> Self {
        if (self == Self::Left) == flip { Self::Right } else { Self::Left }
    }

    /// The shape of the square matrix on this side of one of `shape`.
    #[inline(always)]
    pub fn square(self, (rows, cols): (usize, usize)) -> (usize, usize) {
        if self == Self::Left { (rows, rows) } else { (cols, cols) }
    }
}

/// How the stored triangle implies the other.
#[derive(Clone, Copy, PartialEq)]
pub enum Symmetry {
    Symmetric,
    Hermitian,
}

/// What is done to a matrix before it is used.
#[derive(Clone, Copy, PartialEq)]
pub struct Op {
    pub trans: bool,
    pub conj: bool,
}

impl Op {
    pub const NONE: Self = Self { trans: false, conj: false };
    pub const TRANS: Self = Self { trans: true, conj: false };
    pub const CONJ: Self = Self { trans: false, conj: true };
    pub const ADJOINT: Self = Self { trans: true, conj: true };

    #[inline(always)]
    pub fn flipped_if(self, flip: bool) -> Self {
        Self { trans: self.trans != flip, ..self }
    }
}

/// The elements (i, j) with `-above <= i - j <= below`: a band, a triangle or everything.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Region {
    below: isize,
    above: isize,
}

impl Region {
    /// Wider than any matrix, with room left for shifting.
    const OPEN: isize = isize::MAX / 4;
    pub const ALL: Self = Self { below: Self::OPEN, above: Self::OPEN };

    #[inline(always)]
    pub fn band(below: usize, above: usize) -> Self {
        let width = |diagonals: usize| diagonals.min(Self::OPEN as usize) as isize;
        Self { below: width(below), above: width(above) }
    }

    #[inline(always)]
    pub fn triangle(uplo: Uplo) -> Self {
        Self::ALL.up_to(uplo, 0)
    }

    /// This region's part of a triangle, without the diagonal.
    #[inline(always)]
    pub fn strictly(self, uplo: Uplo) -> Self {
        self.up_to(uplo, -1)
    }

    #[inline(always)]
    fn up_to(self, uplo: Uplo, diagonal: isize) -> Self {
        match uplo {
            Uplo::Lower => Self { above: diagonal, ..self },
            Uplo::Upper => Self { below: diagonal, ..self },
        }
    }

    #[inline(always)]
    pub fn t(self) -> Self {
        Self { below: self.above, above: self.below }
    }

    /// The region as seen from a block whose first element is (i, j).
    #[inline(always)]
    pub fn seen_from(self, i: usize, j: usize) -> Self {
        let shift = i as isize - j as isize;
        Self { below: self.below - shift, above: self.above + shift }
    }

    #[inline(always)]
    pub fn covers(self, rows: usize, cols: usize) -> bool {
        self.below >= rows as isize - 1 && self.above >= cols as isize - 1
    }

    /// The rows, of `rows`, that column `j` has in the region.
    #[inline(always)]
    pub fn span(self, j: usize, rows: usize) -> Range<usize> {
        self.reach(j..j + 1, rows)
    }

    /// The rows, of `rows`, that any of `cols` has in the region.
    #[inline(always)]
    pub fn reach(self, cols: Range<usize>, rows: usize) -> Range<usize> {
        let end = (cols.end as isize + self.below).min(rows as isize).max(0);
        let start = (cols.start as isize - self.above).max(0).min(end);
        start as usize..end as usize
    }

    /// The most elements that one column has in the region.
    #[inline(always)]
    pub fn width(self) -> usize {
        (self.below + self.above + 1).max(0) as usize
    }
}
