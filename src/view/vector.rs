//! Strided vectors.

use super::{Mat, Origin, Read, Write, checked_len};
use core::ops::Range;

/// `len` elements, `inc` apart. The increment may be negative or zero.
#[derive(Clone, Copy)]
pub struct Vector<'a, T, Access = Read> {
    origin: Origin<'a, T, Access>,
    len: usize,
    inc: isize,
}

pub type VectorMut<'a, T> = Vector<'a, T, Write>;

impl<'a, T: Copy, Access: Copy> Vector<'a, T, Access> {
    /// # Safety
    /// `first + i * inc` must allow `Access` throughout `'a`, for each `i` below `len`.
    #[inline(always)]
    pub unsafe fn new(first: *const T, len: usize, inc: isize) -> Self {
        Self { origin: Origin::new(first), len, inc }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn inc(self) -> isize {
        self.inc
    }

    #[inline(always)]
    pub fn address(self, i: usize) -> *mut T {
        self.origin.0.wrapping_offset(i as isize * self.inc)
    }

    #[inline(always)]
    pub fn get(self, i: usize) -> T {
        assert!(i < self.len);
        // SAFETY: in bounds.
        unsafe { self.address(i).read() }
    }

    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        let len = checked_len(&range, self.len);
        Self { origin: Origin::new(self.address(range.start)), len, ..self }
    }

    #[inline(always)]
    pub fn reversed(self) -> Self {
        let last = self.address(self.len.saturating_sub(1));
        Self { origin: Origin::new(last), inc: -self.inc, ..self }
    }

    #[inline(always)]
    pub fn read(self) -> Vector<'a, T> {
        Vector { origin: Origin::new(self.origin.0), len: self.len, inc: self.inc }
    }

    /// The vector as a matrix of one column.
    #[inline(always)]
    pub fn as_column(self) -> Mat<'a, T, Access> {
        // SAFETY: the same elements.
        unsafe { Mat::new(self.origin.0, self.len, 1, self.inc, 0) }
    }
}

impl<'a, T: Copy> VectorMut<'a, T> {
    #[inline(always)]
    pub fn from_slice(elements: &'a mut [T]) -> Self {
        Self { len: elements.len(), origin: Origin::new(elements.as_mut_ptr()), inc: 1 }
    }

    #[inline(always)]
    pub fn set(self, i: usize, value: T) {
        assert!(i < self.len);
        // SAFETY: in bounds, and the view may write.
        unsafe { self.address(i).write(value) }
    }

    #[inline(always)]
    pub fn fill(self, value: T) {
        // Apart, the contiguous loop is vectorised.
        if self.inc == 1 {
            (0..self.len).for_each(|i| Self { inc: 1, ..self }.set(i, value));
        } else {
            (0..self.len).for_each(|i| self.set(i, value));
        }
    }
}
