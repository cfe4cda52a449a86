//! Kernels that count their work, for the tests' model of machines larger than the one at hand. No
//! library links them.

use super::tile::{Direction, Tile, TileArgs};
use super::walk::{Arithmetic, Geometry, MOST};
use super::{Arch, KernelSet, Kernels, SWEEPS, SpectralKernels};
use crate::tuning::SetTuning;
use crate::view::{Band, Divisible};
use core::cell::Cell;

/// What the kernels on this thread have been asked for.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub calls: usize,
    /// Those of tiles, whose operands are in registers.
    pub multiply_adds: usize,
    /// Elements that any other kernel reads or writes.
    pub streamed: usize,
    pub divided: usize,
    pub packed: usize,
    pub merged: usize,
}

thread_local! {
    pub static COUNTS: Cell<Counts> = Cell::default();
    static NR: Cell<usize> = Cell::default();
}

/// Adds a call with these counts.
macro_rules! count {
    ($($field:ident: $amount:expr),*) => {{
        let mut counts = COUNTS.get();
        counts.calls += 1;
        $(counts.$field += $amount;)*
        COUNTS.set(counts);
    }};
}

/// With no `COLS`, the tile has the full width. It writes a constant where it would overwrite C,
/// since divide and conquer would have little to do if its vectors stayed mostly zeros.
unsafe fn tile<const COLS: usize, const PACKS: bool>(
    args: &TileArgs<f64>,
    _: *const f64,
    _: *const f64,
    c: *mut f64,
    rows: usize,
    tiles: usize,
) {
    let (of_a, cols) = (rows * tiles * args.depth, if COLS == 0 { NR.get() } else { COLS });
    let (packed, streamed) = (if PACKS { of_a } else { 0 }, if cols == 1 { of_a } else { 0 });
    count!(multiply_adds: of_a * cols, packed: packed, streamed: streamed);
    let (rows, cols) = match args.direction {
        _ if args.update.beta != 0.0 => return,
        Direction::Down => (rows * tiles, cols),
        Direction::Across => (rows, cols * tiles),
        Direction::Along => (rows, cols),
    };
    for j in 0..cols as isize {
        core::slice::from_raw_parts_mut(c.offset(j * args.c_cs), rows).fill(0.01);
    }
}

fn dot_tile<const COLS: usize>(
    args: &TileArgs<f64>,
    _: *const f64,
    _: *const f64,
    _: *mut f64,
    rows: usize,
    _: usize,
) {
    count!(multiply_adds: rows * args.depth * COLS, streamed: rows * args.depth);
}

fn stored<A>(a: &Band<f64, A>) -> usize {
    (0..a.cols()).map(|j| a.span(j).len()).sum()
}

fn real() -> &'static KernelSet {
    KernelSet::of(Arch::Portable).expect("every processor has the portable set")
}

/// Only the kernels that steer an algorithm compute: norms, searches, copies and the spectra.
fn table(lanes: usize, tuning: SetTuning) -> Kernels<f64> {
    let mut d = real().d.clone();
    let by_width: [Tile<f64>; MOST] = [
        tile::<1, false>,
        tile::<2, false>,
        tile::<3, false>,
        tile::<4, false>,
        tile::<5, false>,
        tile::<6, false>,
        tile::<7, false>,
        tile::<8, false>,
    ];
    let dots: [Tile<f64>; _] =
        [dot_tile::<1>, dot_tile::<1>, dot_tile::<2>, dot_tile::<3>, dot_tile::<4>];
    NR.set(tuning.tiling.full.cols);
    d.tiles.geometry = Geometry::new::<f64>(lanes, tuning);
    d.tiles.arithmetic = Arithmetic::new::<f64>(tuning);
    (d.tiles.packed, d.tiles.packing) = (tile::<0, false>, tile::<0, true>);
    d.tiles.strided = by_width.map(|tile| [Some(tile); _]);
    d.tiles.short = by_width.map(|tile| [Some(tile); _]);
    d.tiles.dots = dots.map(Some);
    d.tiles.triangular = |_, u, _, x| count!(multiply_adds: x.rows() * u.rows() * u.cols() / 2);
    d.pack_a = |from, _, _| count!(packed: from.rows() * from.cols());
    d.pack_b = d.pack_a;
    d.merge = |_, from, _, _| count!(merged: from.rows() * from.cols());

    // These three leave all to the tiles.
    d.shallow = |_, _| 0;
    d.shallow_slices = |_, _, _, _| 0;
    d.short_rows = d.shallow_slices;
    d.stream_column = |product, _| count!(streamed: product.a.rows * product.a.depth);
    d.few_rows = |_, a, _, _, _| count!(streamed: a.rows() * a.cols());
    d.conj_axpy = |_, _, xy| count!(streamed: 3 * xy.shape().0);
    d.axpby = |_, xy| count!(streamed: 3 * xy.shape().0);
    d.rotate = |_, xy| count!(streamed: 4 * xy.shape().0);
    d.swap = |xy| count!(streamed: 4 * xy.shape().0);
    d.band_axpy = |_, a, _, _, _| count!(streamed: stored(a));
    d.band_dot = d.band_axpy;
    d.band_both = |_, a, _, _, _| count!(streamed: stored(a));
    d.band_triangular = |a, _, _| count!(streamed: stored(a));
    d.band_rank = |a, _, _| count!(streamed: 2 * stored(a));
    d.eliminate = |a, _, _| count!(streamed: 2 * a.rows() * a.cols());
    d.reflect = |_, c| count!(streamed: 3 * c.rows() * c.cols());
    d.reflect_bulge = |_, _, _, c| count!(streamed: 3 * c.rows() * c.cols());
    d.copy = |_, from, _, _| count!(streamed: 2 * from.rows() * from.cols());
    d.scal = |_, x| count!(streamed: 2 * x.len());

    d.copy_vector = |conj, xy| {
        count!(streamed: 2 * xy.shape().0);
        real().d.copy_vector(conj, xy)
    };
    d.dot = |x, conj, y| {
        count!(streamed: 2 * x.len());
        real().d.dot(x, conj, y)
    };
    d.sum_squares = |x, scale, cap| {
        count!(streamed: x.len());
        real().d.sum_squares(x, scale, cap)
    };
    d.extreme = |which, x| {
        count!(streamed: x.len());
        real().d.extreme(which, x)
    };
    d
}

fn spectral_table() -> SpectralKernels<f64> {
    let mut d = real().spectral.1.clone();
    d.rotate_columns = |rotations, x| {
        count!(streamed: 2 * x.rows() * x.cols(), divided: 3 * rotations.len());
        real().spectral.1.rotate_columns(rotations, x)
    };
    d.sweep_steps = |sweeps, d, squares, rows| {
        count!(divided: 3 * SWEEPS * rows.len());
        real().spectral.1.sweep_steps(sweeps, d, squares, rows)
    };
    d.secular_sums = |poles, z, root| {
        count!(divided: poles.len());
        real().spectral.1.secular_sums(poles, z, root)
    };
    d.secular_factor = |poles, root, own_pole, product| {
        count!(divided: poles.len());
        real().spectral.1.secular_factor(poles, root, own_pole, product)
    };
    d.secular_vector = |poles, _, _, _, _| count!(divided: poles.len());
    d
}

/// A set with the geometry of a real one, which counts in double precision.
pub fn counting(lanes: usize, tuning: SetTuning) -> KernelSet {
    let mut set = real().clone();
    (set.d, set.spectral.1) = (table(lanes, tuning), spectral_table());
    set
}
