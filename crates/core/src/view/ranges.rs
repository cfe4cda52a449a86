//! Cutting a range of indices into pieces.

use core::ops::Range;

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
#[inline]
pub fn share(len: usize, unit: usize, count: usize, index: usize) -> Range<usize> {
    let units = len.div_ceil(unit);
    let edge = |i: usize| len.min(units * i / count * unit);
    edge(index)..edge(index + 1)
}
