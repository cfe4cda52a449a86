//! Which tiles cover a block of C, and in what order. This is geometry alone: no element is
//! touched.

use super::{dots, shallow};
use crate::scalar::Scalar;
use crate::tuning::{
    ACROSS_WORK, RESIDENT_PANEL, RESIDENT_SPAN, SHALLOW, SHALLOW_REGISTERS, SMALL_SIDE, SetTuning,
    Stream, Tiling, VIRTUAL,
};
use crate::view::Region;
use core::iter::from_fn;
use core::ops::Range;

/// The most real columns, and the most vectors, that any tile has.
pub const MOST: usize = 8;

/// The shapes of one instruction set's tiles for one type, in elements.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// Elements in a register: a power of two.
    pub lanes: usize,
    /// Rows of the full tile, and the width of a packed panel of A.
    pub mr: usize,
    /// Columns of the full tile, and the width of a packed panel of B.
    pub nr: usize,
    /// Rows and columns of the widest dot-form tile.
    pub dot: (usize, usize),
    /// See [`SetTuning`].
    pub pack_b_rows: usize,
    /// The same.
    resident_slice: usize,
    /// The same.
    pub tiled_gemv: usize,
    /// By steps of k, the columns in a strip of a shallow product.
    strip_widths: [usize; SHALLOW + 1],
    /// Bytes in an element.
    size: usize,
    /// Columns of the widest tile that is one register tall.
    widest: usize,
    /// Rows and columns of the tall tile.
    tall: (usize, usize),
    /// By columns less one, the rows of the tallest tile.
    tallest: [usize; MOST],
}

/// All that may decide how a product of one type rounds, besides its shape. It is the same for
/// every instruction set of a class.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    /// The class's nominal tiles, in its virtual registers.
    pub nominal: Geometry,
    pub stream: Stream,
}

impl Arithmetic {
    pub const fn new<T: Scalar>(tuning: SetTuning) -> Self {
        let (class, lanes) = (tuning.class, VIRTUAL / size_of::<T>());
        let nominal = Geometry::new::<T>(lanes, SetTuning { tiling: class.nominal, ..tuning });
        Self { nominal, stream: class.stream }
    }
}

impl Geometry {
    pub const fn new<T: Scalar>(lanes: usize, tuning: SetTuning) -> Self {
        let tiling = tuning.tiling;
        let kind = (size_of::<T::Real>() / 8) + 2 * (T::PARTS - 1);
        let (mut tallest, mut cols) = ([0; MOST], 1);
        while cols <= MOST / T::PARTS {
            tallest[cols - 1] = Self::most_vectors(tiling, cols * T::PARTS) * lanes;
            cols += 1;
        }
        let (mut strip_widths, mut depth) = ([0; SHALLOW + 1], 1);
        while depth <= SHALLOW {
            strip_widths[depth] =
                shallow::strip_width::<T>((tiling.full.vectors, tiling.full.cols), depth);
            depth += 1;
        }
        Self {
            lanes,
            mr: tiling.full.vectors * lanes,
            nr: tiling.full.cols / T::PARTS,
            dot: (
                dots::ROWS * (lanes * size_of::<T>()).div_ceil(VIRTUAL),
                tiling.dot_cols / T::PARTS,
            ),
            pack_b_rows: tuning.pack_b_rows[kind],
            resident_slice: tuning.resident_slice,
            tiled_gemv: tuning.tiled_gemv,
            strip_widths,
            size: size_of::<T>(),
            widest: MOST / T::PARTS,
            tall: (tiling.tall.vectors * lanes, tiling.tall.cols / T::PARTS),
            tallest,
        }
    }

    #[inline(always)]
    pub fn is_one_tile(&self, (m, n): (usize, usize)) -> bool {
        self.tallest.get(n.wrapping_sub(1)).is_some_and(|&tallest| m <= tallest)
    }

    /// Whether a product is so small that one panel of A stays in L1 while the rest passes by from
    /// L2.
    #[inline(always)]
    pub fn is_resident(&self, (m, n): (usize, usize), depth: usize) -> bool {
        let is_small = m < SMALL_SIDE || m * (n + depth) * self.size <= RESIDENT_SPAN;
        let b_fits = n < SMALL_SIDE && n * depth * self.size <= self.resident_slice;
        is_small && b_fits && depth * self.mr * self.size <= RESIDENT_PANEL
    }

    /// Whether a product has so few steps of k that strips of B can stay in registers, and enough
    /// rows to repay loading them.
    #[inline(always)]
    pub fn is_shallow(&self, (m, n): (usize, usize), depth: usize) -> bool {
        let has_strip = self.strip_widths.get(depth).is_some_and(|width| (1..=n).contains(width));
        has_strip && m >= depth.max(SHALLOW_REGISTERS) * self.lanes
    }

    /// The next tile's height with `left` rows to go. A last tile of one register would wait for
    /// its loads of B, so it takes a second from the tile before.
    #[inline(always)]
    pub fn height(&self, left: usize, tallest: usize) -> usize {
        if left <= tallest {
            left
        } else if left <= tallest + self.lanes && tallest > 2 * self.lanes {
            tallest - self.lanes
        } else {
            tallest
        }
    }

    /// The most vectors in a tile of `cols` real columns. Narrow tiles grow tall and low ones wide,
    /// since it takes eight independent sums to hide the latency of a multiply-add.
    pub(super) const fn most_vectors(tiling: Tiling, cols: usize) -> usize {
        let least = match (cols <= tiling.tall.cols, cols <= tiling.full.cols) {
            (true, _) => tiling.tall.vectors,
            (_, true) => tiling.full.vectors,
            _ => 1,
        };
        if MOST / cols > least { MOST / cols } else { least }
    }
}

/// The next strip's width with `left` columns to go. The last two strips share evenly, since a
/// very narrow one would wait on latency.
#[inline(always)]
pub fn balanced(left: usize, widest: usize) -> usize {
    if left <= widest {
        left
    } else if left < widest + widest.div_ceil(2) {
        left.div_ceil(2)
    } else {
        widest
    }
}

/// `count` strips side by side, each one tile wide. Only a walk across has more than one.
#[derive(Clone, Copy, Debug)]
pub struct Strips {
    pub col: usize,
    pub width: usize,
    pub count: usize,
}

impl Strips {
    #[inline(always)]
    pub fn cols(self) -> Range<usize> {
        self.col..self.col + self.width * self.count
    }
}

/// `count` equal tiles, one below another.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub row: usize,
    pub height: usize,
    pub count: usize,
    /// It is a single tile that may reach outside the region, and start inside a panel of A.
    pub clipped: bool,
}

/// A block of C to cover.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub geometry: &'a Geometry,
    pub shape: (usize, usize),
    pub depth: usize,
    pub region: Region,
    /// Whether A, and whether B, is in packed panels, which no tile may straddle.
    pub packed: [bool; 2],
}

impl Walk<'_> {
    /// Whether tiles follow one another across the block, instead of down it. That takes B in
    /// place, and one row of tiles or a block that sits in cache.
    #[inline(always)]
    pub fn is_across(self) -> bool {
        let (geometry, (m, n)) = (self.geometry, self.shape);
        // Each row of tiles takes a call, as each strip would.
        let has_few_rows = m < SMALL_SIDE && m * geometry.nr <= 2 * n * geometry.mr;
        let is_wide = n > geometry.nr && (has_few_rows || n * self.depth >= ACROSS_WORK);
        let suits = m <= geometry.mr || (is_wide && geometry.is_resident((m, n), self.depth));
        suits && !self.packed[1] && self.region == Region::ALL
    }

    /// The walk across: shows `visit` each row of tiles, as a few sets of equal ones.
    #[inline(always)]
    pub fn across(self, mut visit: impl FnMut(Strips, Run)) {
        let (&Geometry { lanes, mr, nr, widest, tall, .. }, (m, n)) = (self.geometry, self.shape);
        let mut row = 0;
        while row < m {
            let height = match m - row {
                left if self.packed[0] => left.min(mr),
                left if left <= tall.0 => left,
                left if left > mr + tall.0 && left <= 2 * tall.0 => tall.0,
                left => self.geometry.height(left, mr),
            };
            let widest = if height <= lanes {
                widest
            } else if height <= mr {
                nr
            } else {
                tall.1
            };
            let mut tiles = |col, width, count| {
                visit(Strips { col, width, count }, Run { row, height, count: 1, clipped: false })
            };
            // Full tiles go together, but for one that may have to share with a narrow last one.
            let mut col = 0;
            if n >= 2 * widest {
                let count =
                    n / widest - usize::from((1..widest.div_ceil(2)).contains(&(n % widest)));
                tiles(0, widest, count);
                col = count * widest;
            }
            while col < n {
                let width = balanced(n - col, widest);
                tiles(col, width, 1);
                col += width;
            }
            row += height;
        }
    }

    /// The whole walk, if the block is a single tile that straddles no panels.
    #[inline(always)]
    pub fn as_one_tile(self) -> Option<(Strips, Run)> {
        let (height, width) = self.shape;
        (self.geometry.is_one_tile(self.shape) && self.region == Region::ALL).then_some((
            Strips { col: 0, width, count: 1 },
            Run { row: 0, height, count: 1, clipped: false },
        ))
    }

    /// The walk down: its strips, each of which has `runs`.
    #[inline(always)]
    pub fn strips(self) -> impl Iterator<Item = Strips> {
        let (nr, n) = (self.geometry.nr, self.shape.1);
        let mut col = 0;
        from_fn(
            #[inline(always)]
            move || {
                let left = n.checked_sub(col).filter(|&left| left > 0)?;
                let width = if self.packed[1] { left.min(nr) } else { balanced(left, nr) };
                col += width;
                Some(Strips { col: col - width, width, count: 1 })
            },
        )
    }

    /// The rows that tiles must cover in `cols`, and the whole panels among them that lie entirely
    /// in the region.
    #[inline(always)]
    fn rows(self, cols: Range<usize>) -> (Range<usize>, Range<usize>) {
        let (&Geometry { lanes, mr, .. }, m) = (self.geometry, self.shape.0);
        if self.region == Region::ALL {
            return (0..m, 0..m);
        }
        let reach = self.region.reach(cols.clone(), m);
        if reach.is_empty() {
            return (0..0, 0..0);
        }
        let (start, end) =
            (self.region.span(cols.end - 1, m).start, self.region.span(cols.start, m).end);
        (
            reach.start & !(lanes - 1)..m.min((reach.end + lanes - 1) & !(lanes - 1)),
            start.next_multiple_of(mr)..if end == m { m } else { end / mr * mr },
        )
    }

    #[inline(always)]
    pub fn runs(self, strips: Strips) -> impl Iterator<Item = Run> {
        let (Range { start: mut row, end }, inside) = self.rows(strips.cols());
        let Geometry { mr, tallest, .. } = self.geometry;
        let tallest = if self.packed[0] { *mr } else { tallest[strips.width - 1] };
        from_fn(
            #[inline(always)]
            move || {
                if row >= end {
                    return None;
                }
                let clipped = self.region != Region::ALL && !inside.contains(&row);
                let (height, count) = if clipped {
                    ((end - row).min(mr - row % mr), 1)
                } else if inside.end - row < 2 * tallest {
                    let left = inside.end - row;
                    (
                        if self.packed[0] {
                            left.min(tallest)
                        } else {
                            self.geometry.height(left, tallest)
                        },
                        1,
                    )
                } else {
                    (tallest, (inside.end - row) / tallest)
                };
                let run = Run { row, height, count, clipped };
                row += height * count;
                Some(run)
            },
        )
    }
}
