//! Cutting a matrix, or a triangle of it, into blocks of equal area that do not overlap.

use crate::view::{Region, share};
use core::ops::Range;

/// `across` strips of columns, each cut into `down` blocks at multiples of the tile's sides.
pub struct Grid {
    pub shape: (usize, usize),
    pub tile: (usize, usize),
    pub region: Region,
    pub down: usize,
    pub across: usize,
}

impl Grid {
    pub fn tasks(&self) -> usize {
        self.down * self.across
    }

    /// A task's rows and columns. Either may be empty.
    pub fn block(&self, task: usize) -> (Range<usize>, Range<usize>) {
        let ((m, n), (strip, piece)) = (self.shape, (task / self.down, task % self.down));
        if self.region == Region::ALL {
            return (
                share(m, self.tile.0, self.down, piece),
                share(n, self.tile.1, self.across, strip),
            );
        }
        // A lower triangle's columns shrink to a tip, and a strip's rows grow from one.
        let lower = self.region.span(0, m).len() > 1;
        let cols = equal_areas(n, n, !lower, self.tile.1, self.across, strip);
        let mut reach = self.region.reach(cols.clone(), m);
        reach.start -= reach.start % self.tile.0;
        let rows = equal_areas(reach.len(), cols.len(), lower, self.tile.0, self.down, piece);
        (reach.start + rows.start..reach.start + rows.end, cols)
    }
}

/// As `share`, for equal areas of a trapezium: `len` lines that grow from a tip until they are
/// `width` long. It uses integers, to leave the caller's floating-point flags alone.
pub fn equal_areas(
    len: usize,
    width: usize,
    tip_first: bool,
    unit: usize,
    count: usize,
    index: usize,
) -> Range<usize> {
    let corner = width * width / 2;
    let from_tip = |pieces: usize| {
        let area = (len * width).saturating_sub(corner) / count * pieces;
        len.min(if area <= corner { (2 * area).isqrt() } else { width + (area - corner) / width })
    };
    let edge = |i: usize| {
        let exact = if tip_first { from_tip(i) } else { len - from_tip(count - i) };
        if i == 0 {
            0
        } else if i == count {
            len
        } else {
            len.min((exact + unit / 2) / unit * unit)
        }
    };
    edge(index)..edge(index + 1)
}
