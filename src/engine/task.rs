//! The unit of work that one thread takes.

use crate::kernel::tuning::{SPLIT_UNIT, WINDOW};
use crate::kernel::{Element, Kernels, Update};
use crate::runtime::scratch::Buffer;
use crate::view::{MatMut, blocks};
use core::ops::Range;

/// A block of C and the slices of k to add to it. `rows` and `cols` place it in the problem.
pub struct Task<'a, T> {
    pub c: MatMut<'a, T>,
    pub rows: Range<usize>,
    pub cols: Range<usize>,
    pub slices: Range<usize>,
    /// For the first slice. Later ones add to it.
    pub update: Update<T>,
}

impl<T: Element> Task<'_, T> {
    #[inline(always)]
    pub fn update_for(&self, slice: usize) -> Update<T> {
        if slice == self.slices.start {
            self.update
        } else {
            Update { beta: T::one(), ..self.update }
        }
    }

    /// The part of the task at these rows and columns of the problem.
    #[inline(always)]
    pub fn part(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let (i, j) = (self.rows.start, self.cols.start);
        let c = self.c.block(rows.start - i..rows.end - i, cols.start - j..cols.end - j);
        Self { c, rows, cols, slices: self.slices.clone(), update: self.update }
    }

    /// Gives `work` the task with contiguous columns: as it is, or in pieces copied to the stack.
    #[inline(always)]
    pub fn with_columns(&self, kernels: &Kernels<T>, work: impl Fn(&Task<T>)) {
        if self.c.is_column_major() { work(self) } else { self.staged(kernels, &work) }
    }

    #[inline(never)]
    fn staged(&self, kernels: &Kernels<T>, work: &dyn Fn(&Task<T>)) {
        const NARROW: usize = 16;
        let mut buffer = Buffer::<WINDOW>::new();
        let buffer = buffer.elements::<T>();
        // Pieces keep the short side whole.
        let (height, width) = match buffer.len() / self.rows.len() / SPLIT_UNIT * SPLIT_UNIT {
            0 => (buffer.len() / self.cols.len().min(NARROW).next_power_of_two(), NARROW),
            width => (self.rows.len(), width),
        };
        for cols in blocks(self.cols.clone(), width) {
            for rows in blocks(self.rows.clone(), height) {
                let home = self.part(rows, cols.clone());
                let c = MatMut::within(buffer, home.rows.len(), home.cols.len());
                if !self.update.beta.is_zero() {
                    kernels.copy(T::one(), home.c.read(), false, c);
                }
                work(&Task { c, ..home.part(home.rows.clone(), home.cols.clone()) });
                kernels.copy(T::one(), c.read(), false, home.c);
            }
        }
    }
}
