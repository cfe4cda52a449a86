//! Covering the rows of a column with registers that never overlap.
//!
//! Registers are counted from the far end, and the rest is in pieces whose sizes are powers of two.
//! As a triangle's columns shrink at the near end, each piece then lies within one that was stored
//! before, and its load need not wait for that store to reach the cache.

use core::ops::Range;

#[derive(Clone, Copy)]
pub struct Pieces {
    start: usize,
    len: usize,
    near_top: bool,
}

/// A size beyond any column's.
pub const ANY: usize = 1 << 62;

impl Pieces {
    #[inline(always)]
    pub fn new(rows: Range<usize>, near_top: bool) -> Self {
        Self { start: rows.start, len: rows.end - rows.start, near_top }
    }

    #[inline(always)]
    pub fn all(self) -> Range<usize> {
        self.start..self.start + self.len
    }

    /// The rows that pieces of `size` cover, if those of `larger` have the rest.
    #[inline(always)]
    pub fn rows(self, size: usize, larger: usize) -> Range<usize> {
        let len = self.len & (larger - size);
        let skipped = self.len & if self.near_top { size - 1 } else { !(larger - 1) };
        self.start + skipped..self.start + skipped + len
    }

    /// Where each of those pieces starts.
    #[inline(always)]
    pub fn each(self, size: usize, larger: usize, mut visit: impl FnMut(usize)) {
        let Range { mut start, end } = self.rows(size, larger);
        if larger == 2 * size {
            if self.len & size != 0 {
                visit(start);
            }
            return;
        }
        while start < end {
            visit(start);
            start += size;
        }
    }
}

/// Runs `$body` for the pieces that are smaller than a virtual register, each of which is `$len`
/// elements of a block.
macro_rules! in_blocks {
    ($pieces:expr, |$first:ident, $len:ident| $body:expr) => {
        in_blocks!(@ $pieces, $first, $len, $body, 4 2 1)
    };
    (@ $pieces:expr, $first:ident, $len:ident, $body:expr, $($size:literal)*) => {$(
        if const { $size * size_of::<T>() <= $crate::simd::BLOCK } {
            let $len: usize = $size;
            $pieces.each($size, 2 * $size, #[inline(always)] |$first| $body);
        }
    )*};
}
pub(super) use in_blocks;
