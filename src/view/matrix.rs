//! Strided matrices.

use super::{Origin, Read, Vector, VectorMut, Write, checked_len};
use core::ops::Range;

/// A matrix with a row stride and a column stride. Transposing and reversing change only those.
#[derive(Clone, Copy)]
pub struct Mat<'a, T, Access = Read> {
    origin: Origin<'a, T, Access>,
    rows: usize,
    cols: usize,
    rs: isize,
    cs: isize,
}

pub type MatMut<'a, T> = Mat<'a, T, Write>;

impl<'a, T: Copy, Access: Copy> Mat<'a, T, Access> {
    /// # Safety
    /// `first + i * rs + j * cs` must allow `Access` throughout `'a`, for each element (i, j).
    #[inline(always)]
    pub unsafe fn new(first: *const T, rows: usize, cols: usize, rs: isize, cs: isize) -> Self {
        Self { origin: Origin::new(first), rows, cols, rs, cs }
    }

    #[inline(always)]
    pub fn rows(self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn cols(self) -> usize {
        self.cols
    }

    #[inline(always)]
    pub fn shape(self) -> (usize, usize) {
        (self.rows, self.cols)
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.rows == 0 || self.cols == 0
    }

    #[inline(always)]
    pub fn rs(self) -> isize {
        self.rs
    }

    #[inline(always)]
    pub fn cs(self) -> isize {
        self.cs
    }

    /// Whether each column is contiguous.
    #[inline(always)]
    pub fn is_column_major(self) -> bool {
        self.rs == 1 || self.rows <= 1
    }

    #[inline(always)]
    pub fn address(self, i: usize, j: usize) -> *mut T {
        self.origin.0.wrapping_offset(i as isize * self.rs + j as isize * self.cs)
    }

    #[inline(always)]
    pub fn get(self, i: usize, j: usize) -> T {
        self.col(j).get(i)
    }

    #[inline(always)]
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let origin = Origin::new(self.address(rows.start, cols.start));
        let (rows, cols) = (checked_len(&rows, self.rows), checked_len(&cols, self.cols));
        Self { origin, rows, cols, ..self }
    }

    #[inline(always)]
    pub fn row_block(self, rows: Range<usize>) -> Self {
        self.block(rows, 0..self.cols)
    }

    #[inline(always)]
    pub fn col_block(self, cols: Range<usize>) -> Self {
        self.block(0..self.rows, cols)
    }

    /// Top left, top right, bottom left and bottom right, cut before row and column `at`.
    #[inline(always)]
    pub fn quadrants(self, at: usize) -> [Self; 4] {
        let (top, bottom) = (self.row_block(0..at), self.row_block(at..self.rows));
        let (left, right) = (|m: Self| m.col_block(0..at), |m: Self| m.col_block(at..m.cols));
        [left(top), right(top), left(bottom), right(bottom)]
    }

    #[inline(always)]
    pub fn col(self, j: usize) -> Vector<'a, T, Access> {
        assert!(j < self.cols);
        // SAFETY: a part of this view.
        unsafe { Vector::new(self.address(0, j), self.rows, self.rs) }
    }

    /// The transpose.
    #[inline(always)]
    pub fn t(self) -> Self {
        Self { rows: self.cols, cols: self.rows, rs: self.cs, cs: self.rs, ..self }
    }

    #[inline(always)]
    pub fn t_if(self, transpose: bool) -> Self {
        if transpose { self.t() } else { self }
    }

    /// The same columns, last first.
    #[inline(always)]
    pub fn reversed_cols(self) -> Self {
        let origin = Origin::new(self.address(0, self.cols.saturating_sub(1)));
        Self { origin, cs: -self.cs, ..self }
    }

    /// Rows and columns both reversed, which turns a lower triangle into an upper one.
    #[inline(always)]
    pub fn reversed(self) -> Self {
        self.reversed_cols().t().reversed_cols().t()
    }

    #[inline(always)]
    pub fn read(self) -> Mat<'a, T> {
        let Self { origin, rows, cols, rs, cs } = self;
        Mat { origin: Origin::new(origin.0), rows, cols, rs, cs }
    }
}

impl<'a, T: Copy> MatMut<'a, T> {
    /// A column-major matrix at the start of `storage`.
    #[inline(always)]
    pub fn within(storage: VectorMut<'a, T>, rows: usize, cols: usize) -> Self {
        assert!(storage.inc() == 1 && rows * cols <= storage.len());
        Self { origin: Origin::new(storage.address(0)), rows, cols, rs: 1, cs: rows as isize }
    }

    #[inline(always)]
    pub fn set(self, i: usize, j: usize, value: T) {
        self.col(j).set(i, value);
    }
}
