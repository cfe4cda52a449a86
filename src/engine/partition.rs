//! Cutting C into independent tasks.
//!
//! Each task packs its own operands, so none waits for another and no packed data crosses cores.
//! The price is that an operand is read once for each row or column of the grid.

use crate::kernel::tuning::*;
use crate::view::{Region, share};
use core::ops::Range;

/// Whether to share out slices of k instead: C is small beside the depth, and their sums fit.
pub fn prefers_slices((m, n, k): (usize, usize, usize), slices: usize, threads: usize) -> bool {
    m * n <= SLICED_AREA && k >= DEEP * m.max(n) && slices >= 2 * threads
}

pub struct Grid {
    shape: (usize, usize),
    tile: (usize, usize),
    region: Region,
    down: usize,
    across: usize,
}

impl Grid {
    /// Each thread gets a task, and more if the work affords `affordable` tasks in all.
    /// `per_row` is the cost of reading a row of A, as in `REREAD_A`.
    pub fn new(
        shape: (usize, usize),
        tile: (usize, usize),
        region: Region,
        threads: usize,
        affordable: usize,
        per_row: usize,
    ) -> Self {
        let (row_tiles, col_tiles) = (shape.0.div_ceil(tile.0), shape.1.div_ceil(tile.1));
        let mut best = (usize::MAX, 1, 1);
        for each in 1..=(affordable / threads).clamp(1, MOST_TASKS_EACH) {
            let tasks = threads * each;
            for down in 1..=tasks.min(row_tiles) {
                let across = (tasks / down).min(col_tiles);
                let rows = shape.0.min(row_tiles.div_ceil(down) * tile.0);
                let cols = shape.1.min(col_tiles.div_ceil(across) * tile.1);
                let task = rows * cols + rows * per_row + cols * REREAD_B;
                // Cores differ, and start late: the last may lag by some share of a task.
                let lag = task * threads.ilog2().min(4) as usize / 8;
                best = best.min((task * (down * across).div_ceil(threads) + lag, down, across));
            }
        }
        Self { shape, tile, region, down: best.1, across: best.2 }
    }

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
        let reach = self.region.reach(cols.clone(), m);
        let rows = equal_areas(reach.len(), cols.len(), lower, self.tile.0, self.down, piece);
        (reach.start + rows.start..reach.start + rows.end, cols)
    }
}

/// As `share`, for equal areas of a trapezium: `len` lines that grow from a tip until they are
/// `width` long. It uses integers, to leave the caller's floating-point flags alone.
fn equal_areas(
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::Uplo;

    /// AVX2's and NEON's double-precision tiles, and AVX-512's single-precision one.
    const TILES: [(usize, usize); 3] = [(8, 6), (6, 8), (48, 8)];

    /// Each task's share of the region, having checked that together they cover it just once.
    fn areas(
        shape: (usize, usize),
        k: usize,
        tile: (usize, usize),
        region: Region,
        threads: usize,
    ) -> Vec<usize> {
        let grid = Grid::new(
            shape,
            tile,
            region,
            threads,
            shape.0 * shape.1 * k / 8 / COMFORTABLE_TASK,
            REREAD_A.0,
        );
        let mut covered: Vec<_> = (0..shape.1).map(|j| region.span(j, shape.0).start).collect();
        let mut area = |(rows, cols): (Range<usize>, Range<usize>)| {
            let mut area = 0;
            for j in cols {
                let span = region.span(j, shape.0);
                let part = span.start.max(rows.start)..span.end.min(rows.end);
                if !part.is_empty() {
                    assert_eq!(covered[j], part.start);
                    (covered[j], area) = (part.end, area + part.len());
                }
            }
            area
        };
        let areas = (0..grid.tasks()).map(|task| area(grid.block(task))).collect();
        assert!(covered.iter().enumerate().all(|(j, &end)| end == region.span(j, shape.0).end));
        areas
    }

    /// The share of the cores' total speed that is used when each takes a task as it falls idle.
    fn efficiency(areas: &[usize], speeds: &[f64]) -> f64 {
        let mut busy_until = vec![0.0f64; speeds.len()];
        for &area in areas {
            let core =
                (0..speeds.len()).min_by(|&a, &b| busy_until[a].total_cmp(&busy_until[b])).unwrap();
            busy_until[core] += area as f64 / speeds[core];
        }
        areas.iter().sum::<usize>() as f64
            / speeds.iter().sum::<f64>()
            / busy_until.into_iter().fold(0.0, f64::max)
    }

    #[test]
    fn tasks_keep_many_and_uneven_cores_busy() {
        let [lower, upper] = [Uplo::Lower, Uplo::Upper].map(Region::triangle);
        let square = [Region::ALL, lower, upper].map(|region| ((4000, 4000), region));
        let skinny = [(100_000, 8), (8, 100_000), (50_000, 100)].map(|shape| (shape, Region::ALL));
        for (shape, region) in square.into_iter().chain(skinny) {
            for (threads, tile) in
                [4, 16, 64].into_iter().flat_map(|threads| TILES.map(|tile| (threads, tile)))
            {
                let areas = areas(shape, 2000, tile, region, threads);
                let big_little: Vec<_> =
                    (0..threads).map(|core| if core % 2 == 0 { 1.0 } else { 0.4 }).collect();
                let (even, uneven) =
                    (efficiency(&areas, &vec![1.0; threads]), efficiency(&areas, &big_little));
                let case = format!(
                    "{shape:?} {region:?}, {threads} threads, {} tasks: {even:.2}, {uneven:.2}",
                    areas.len()
                );
                assert!((2 * threads..=MOST_TASKS_EACH * threads).contains(&areas.len()), "{case}");
                assert!(even >= 0.75 && uneven >= 0.65, "{case}");
            }
        }
    }

    #[test]
    fn awkward_shapes_are_covered_exactly() {
        for n in [1, 2, 7, 49, 100] {
            for region in
                [Region::ALL, Region::triangle(Uplo::Lower), Region::triangle(Uplo::Upper)]
            {
                for threads in [2, 3, 7, 64] {
                    let total: usize =
                        areas((n, n), 100_000, TILES[0], region, threads).iter().sum();
                    assert_eq!(total, if region == Region::ALL { n * n } else { n * (n + 1) / 2 });
                }
            }
        }
    }

    #[test]
    fn a_small_deep_product_is_shared_by_slices() {
        for threads in [4, 16, 64] {
            assert!(prefers_slices((16, 16, 50_000), 50_000 / KC, threads));
            assert!(!prefers_slices((4000, 4000, 50_000), 50_000 / KC, threads));
        }
    }
}
