//! Cutting C into independent tasks.
//!
//! Each task packs its own operands, so none waits for another and no packed data crosses cores.
//! The price is that an operand is read once for each row or column of the grid.

use crate::kernel::tuning::*;
use crate::view::{Region, share};
use core::ops::Range;

/// Whether to share out slices of k instead: C is small beside the depth, and their sums fit.
pub fn prefers_slices((m, n, k): (usize, usize, usize), slices: usize, threads: usize) -> bool {
    m * n <= 128 * 128 && k >= 8 * m.max(n) && slices >= 2 * threads
}

pub struct Grid {
    shape: (usize, usize),
    tile: (usize, usize),
    region: Region,
    down: usize,
    across: usize,
}

impl Grid {
    /// `cost` is in cycles, for the whole product.
    pub fn new(
        shape: (usize, usize),
        tile: (usize, usize),
        region: Region,
        threads: usize,
        cost: usize,
    ) -> Self {
        let (row_tiles, col_tiles) = (shape.0.div_ceil(tile.0), shape.1.div_ceil(tile.1));
        // Reading a row of an operand costs as much as multiplying it by this many of the other's.
        let (per_row, per_col) = (knob(21, 12), knob(22, 8));
        let mut best = (usize::MAX, 1, 1);
        for each in 1..=(cost / threads / knob(23, 200_000)).clamp(1, 8) {
            let tasks = threads * each;
            for down in 1..=tasks.min(row_tiles) {
                let across = (tasks / down).min(col_tiles);
                let rows = shape.0.min(row_tiles.div_ceil(down) * tile.0);
                let cols = shape.1.min(col_tiles.div_ceil(across) * tile.1);
                let task = rows * cols + rows * per_row + cols * per_col;
                // Cores differ, and start late: the last may lag by some share of a task.
                let lag = task * threads.ilog2().min(4) as usize / knob(24, 8);
                best = best.min((task * (down * across).div_ceil(threads) + lag, down, across));
            }
        }
        Self { shape, tile, region, down: best.1, across: best.2 }
    }

    pub fn tasks(&self) -> usize {
        self.down * self.across
    }

    /// The first column of a strip. A triangle's strips have equal areas.
    fn edge(&self, strip: usize) -> usize {
        let ((m, n), unit) = (self.shape, self.tile.1);
        if self.region == Region::ALL || strip == 0 || strip == self.across {
            return share(n, unit, self.across, strip).start;
        }
        // In integers, since every thread must agree and leave the floating-point flags alone.
        let from_tip = |strips: usize| (n * n / self.across * strips).isqrt();
        let lower = self.region.span(0, m).len() > 1;
        let edge = if lower { n - from_tip(self.across - strip) } else { from_tip(strip) };
        n.min((edge + unit / 2) / unit * unit)
    }

    /// A task's rows and columns. Either may be empty.
    pub fn block(&self, task: usize) -> (Range<usize>, Range<usize>) {
        let (strip, piece) = (task / self.down, task % self.down);
        let cols = self.edge(strip)..self.edge(strip + 1);
        let reach = self.region.reach(cols.clone(), self.shape.0);
        let rows = share(reach.len(), self.tile.0, self.down, piece);
        (reach.start + rows.start..reach.start + rows.end, cols)
    }
}
