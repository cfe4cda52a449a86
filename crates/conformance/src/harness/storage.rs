//! Where the BLAS keeps each entry of a matrix or vector.

use crate::matrix::{Matrix, Shape};
use crate::scalar::Kind;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Full,
    Band,
    Packed,
    /// A vector with this increment.
    Strided(isize),
    /// A vector for which no increment is passed.
    Contiguous,
}

impl Storage {
    /// The least legal leading dimension, for storage that has one.
    pub fn least_ld(self, shape: Shape, row_major: bool) -> Option<usize> {
        match self {
            Self::Full => Some(if row_major { shape.cols } else { shape.rows }.max(1)),
            Self::Band => Some((shape.below.max(0) + shape.above.max(0) + 1) as usize),
            _ => None,
        }
    }
}

/// A matrix laid out in an array.
#[derive(Clone, Copy)]
pub struct View {
    pub kind: Kind,
    pub shape: Shape,
    pub storage: Storage,
    pub row_major: bool,
    pub ld: usize,
    /// Elements of the array that come before this matrix.
    pub offset: usize,
}

impl View {
    /// Row-major storage of any sort is column-major storage of the transpose.
    fn column_major_shape(&self) -> Shape {
        if self.row_major { self.shape.transposed() } else { self.shape }
    }

    #[inline]
    pub fn index(&self, i: usize, j: usize) -> usize {
        let (row, col) = if self.row_major { (j, i) } else { (i, j) };
        let Shape { rows, above, .. } = self.column_major_shape();
        self.offset
            + match self.storage {
                Storage::Full => row + col * self.ld,
                Storage::Band => above.max(0) as usize + row - col + col * self.ld,
                Storage::Packed if above > 0 => row + col * (col + 1) / 2,
                Storage::Packed => row + col * (2 * rows - col - 1) / 2,
                Storage::Strided(inc) if inc < 0 => (self.shape.rows - 1 - i) * inc.unsigned_abs(),
                Storage::Strided(inc) => i * inc as usize,
                Storage::Contiguous => i,
            }
    }

    /// The length of the shortest array that a caller may pass.
    pub fn len(&self) -> usize {
        let Shape { rows, cols, .. } = self.column_major_shape();
        if rows == 0 || cols == 0 {
            return 0;
        }
        match self.storage {
            Storage::Full | Storage::Band => {
                (cols - 1) * self.ld
                    + self.storage.least_ld(self.shape, self.row_major).unwrap_or(0)
            }
            Storage::Packed => rows * (rows + 1) / 2,
            Storage::Strided(inc) => (self.shape.rows - 1) * inc.unsigned_abs() + 1,
            Storage::Contiguous => self.shape.rows,
        }
    }

    pub fn write(&self, array: &mut [u8], a: &Matrix) {
        self.shape
            .entries()
            .for_each(|(i, j)| self.kind.store(array, self.index(i, j), a.get(i, j)));
    }

    pub fn read(&self, array: &[u8]) -> Matrix {
        Matrix::new(self.shape, self.kind.complex, |i, j| self.kind.load(array, self.index(i, j)))
    }

    /// Copies this matrix's entries, bit for bit, and nothing else.
    pub fn copy(&self, from: &[u8], to: &mut [u8]) {
        self.for_each_run(|run| to[run.clone()].copy_from_slice(&from[run]));
    }

    /// Visits the ranges of bytes that hold this matrix's entries.
    pub fn for_each_run(&self, mut visit: impl FnMut(Range<usize>)) {
        let (shape, bytes) = (self.column_major_shape(), self.kind.bytes());
        let mut run = |first: usize, count: usize| visit(first * bytes..(first + count) * bytes);
        if let Storage::Strided(_) = self.storage {
            return self.shape.entries().for_each(|(i, j)| run(self.index(i, j), 1));
        }
        for col in 0..shape.cols {
            let rows = shape.rows_of(col);
            if !rows.is_empty() {
                let (i, j) = if self.row_major { (col, rows.start) } else { (rows.start, col) };
                run(self.index(i, j), rows.len());
            }
        }
    }
}
