//! Every tile shape, block size and threshold of the BLAS, with its reason. LAPACK's stand beside
//! their algorithms. Sizes are in bytes unless they count rows, columns or steps of k, and costs
//! are in cycles.
//!
//! Those marked *Rounds* belong to the arithmetic: they choose between algorithms that round
//! differently, so only a problem's shape may meet them. The others belong to the schedule, and can
//! be tuned without changing a bit.

/// Defines a constant of a few numbers that belong together.
macro_rules! group {
    ($(#[$doc:meta])* $name:ident: $type:ident { $($(#[$about:meta])* $field:ident: $value:expr),* $(,)? }) => {
        pub struct $type {
            $($(#[$about])* pub $field: usize),*
        }

        $(#[$doc])*
        pub const $name: $type = $type { $($field: $value),* };
    };
}

// The instruction sets

/// A tile, in registers down and real columns across.
#[derive(Clone, Copy)]
pub struct TileShape {
    pub vectors: usize,
    pub cols: usize,
}

#[derive(Clone, Copy)]
pub struct Tiling {
    /// The full tile. It needs a register for each sum, each vector of A and one element of B;
    /// without fused multiply-add, one more for the product.
    pub full: TileShape,
    /// A taller, narrower one for an A in place, which spares a last tile of few registers. It
    /// must leave a register spare, so only a set with 32 has one.
    pub tall: TileShape,
    /// Real columns of the dot-form tile.
    pub dot_cols: usize,
}

impl Tiling {
    const fn new(vectors: usize, cols: usize, dot_cols: usize) -> Self {
        Self { full: TileShape { vectors, cols }, tall: TileShape { vectors, cols }, dot_cols }
    }
}

/// The virtual register, in whose lanes the parts of a sum are kept apart. *Rounds*.
pub const VIRTUAL: usize = 32;

/// The arithmetic of the instruction sets that give the same bits. All of it *Rounds*.
#[derive(Clone, Copy)]
pub struct Class {
    /// The tiles, in virtual registers, by which a product's form is chosen. A set's own may
    /// differ.
    pub nominal: Tiling,
    pub stream: Stream,
}

/// When a large operand is read a few columns at a time.
#[derive(Clone, Copy)]
pub struct Stream {
    /// It must span more than this, which is about the L2 of the processors that use the class.
    pub span: usize,
    /// Steps of k in a slice. Hardware prefetchers follow only so many columns at once, but each
    /// slice costs a pass over C.
    pub kc: usize,
    /// Shorter slices for a C so narrow that memory is slower than the arithmetic, narrowest first.
    pub narrow: &'static [Narrow],
}

pub struct Narrow {
    /// The most real columns of C.
    pub cols: usize,
    pub kc: usize,
}

impl Stream {
    /// Steps of k in a slice, for a C of `cols` real columns.
    #[inline(always)]
    pub fn slice(&self, cols: usize) -> usize {
        self.narrow.iter().find(|narrow| cols <= narrow.cols).map_or(self.kc, |narrow| narrow.kc)
    }
}

/// SSE2 and AVX.
const UNFUSED: Class = Class {
    nominal: Tiling::new(2, 4, 2),
    stream: Stream { span: 512 << 10, kc: 32, narrow: &[Narrow { cols: 4, kc: 16 }] },
};
/// AVX2, AVX-512 and NEON.
const FUSED: Class = Class {
    nominal: Tiling::new(2, 6, 3),
    stream: Stream {
        narrow: &[Narrow { cols: 2, kc: 8 }, Narrow { cols: 6, kc: 16 }],
        ..UNFUSED.stream
    },
};

/// An instruction set's class, and its own schedule.
#[derive(Clone, Copy)]
pub struct SetTuning {
    pub class: Class,
    pub tiling: Tiling,
    /// Rows of C beyond which B is packed although its columns are contiguous, or it fits in L1. It
    /// is by type: s, d, c and z.
    pub pack_b_rows: [usize; 4],
    /// A slice of B up to this size stays in cache while panels of A meet it in turn.
    pub resident_slice: usize,
    /// If C is a single column, an A that spans up to this is better read in tiles than a few
    /// columns at a time. Tiles of 64-byte registers take whole cache lines, so they serve in L2.
    pub tiled_gemv: usize,
}

pub const SSE2: SetTuning = SetTuning {
    class: UNFUSED,
    tiling: Tiling::new(2, 4, 2),
    pack_b_rows: [512; 4],
    resident_slice: 512 << 10,
    tiled_gemv: 2 * L1,
};
pub const AVX: SetTuning = SSE2;
pub const AVX2: SetTuning = SetTuning { class: FUSED, tiling: Tiling::new(2, 6, 3), ..SSE2 };
pub const AVX512: SetTuning = SetTuning {
    tiling: Tiling { tall: TileShape { vectors: 4, cols: 6 }, ..Tiling::new(3, 8, 4) },
    resident_slice: 4 << 20,
    tiled_gemv: RESIDENT_SPAN,
    ..AVX2
};
/// One register of a packed B serves several columns here, so eight tiles repay packing it.
pub const NEON: SetTuning =
    SetTuning { class: FUSED, tiling: Tiling::new(3, 8, 4), pack_b_rows: [96, 48, 48, 24], ..SSE2 };

// The memory system

pub const CACHE_LINE: usize = 64;
/// The level 1 data cache of nearly every core that we run on, the Cortex-A57 included.
pub const L1: usize = 32 << 10;
/// Addresses this far apart share so few cache sets that a slice of k evicts itself.
pub const ALIASING_STRIDE: usize = 512;
/// Up to this many such addresses still fit in those sets.
pub const ALIASING_DEPTH: usize = 32;
/// What one core reads from L2 or L3, for estimating the cost of a call.
pub const BYTES_PER_CYCLE: usize = 24;
/// The bytes of numbers that it divides in a cycle.
pub const DIVIDED_BYTES: usize = 4;
group! {
    /// Prefetching down a column of A in place.
    PREFETCH_DOWN: PrefetchDown {
        /// A few tiles, or one trip to memory.
        bytes: 256,
        /// A tile with more steps of k would evict those lines before the next one used them.
        most_depth: 32,
    }
}
/// How many steps of k ahead to prefetch a packed A, which comes from L2.
pub const PREFETCH_STEPS: isize = 8;
/// A tile with fewer steps of k ends before a prefetch of its C could arrive.
pub const PREFETCH_C_DEPTH: usize = 32;
group! {
    /// A C that comes from memory, which takes longer than a shallow tile does.
    FAR_C: FarC {
        /// It is larger than this.
        bytes: 2 << 20,
        /// The tile has fewer steps of k.
        depth: 48,
    }
}
/// Such a tile prefetches the C of the one that is this many further down.
pub const PREFETCH_TILES: usize = 2;
/// A slice of A in dot form is worth prefetching if it is too large to be waiting in L2.
pub const FAR_DOTS: usize = 1 << 20;
/// The same for the columns of a band or a triangle.
pub const FAR_COLUMNS: usize = 256 << 10;
/// How far down such columns to prefetch. Past their ends, it goes on in the next.
pub const PREFETCH_COLUMNS: usize = 768;
/// How far down its columns of C a strip of a shallow product prefetches.
pub const PREFETCH_STRIP: usize = 512;
/// From this length on, aligning the stores of an element-wise loop repays its extra step.
pub const ALIGN_FROM: usize = 2048;

// The stack. The deepest call uses both buffers, well within a 64 KiB thread.

/// Room for packing without a lease: a slice of A that is one cache line tall.
pub const STACK_PACK: usize = 16 << 10;
/// Room for a contiguous copy of a piece of a strided vector, or of C. *Rounds* in level 2.
pub const WINDOW: usize = 8 << 10;

// The arithmetic of a product. All of these round.

/// Steps of k in a slice: a panel of each operand then fits in L1 together.
pub const SLICE: usize = 256;
/// Multiply-adds up to which a product is over before planning, packing or threads could help.
pub const SMALL_PRODUCT: usize = 40 * 40 * 40;
/// The same for one whose C has no short side, given the elements in a register and their parts.
/// The arithmetic takes those of the widest.
pub const fn small_product(lanes: usize, parts: usize) -> usize {
    2 * lanes * LEAST_SHARE / parts
}
/// Each side of such a product is less than this, a power of two and at most `SLICE`.
pub const SMALL_SIDE: usize = 256;
/// A shallow one may have a longer side, if its multiply-adds times the size of an element are at
/// most this.
pub const SLENDER_PRODUCT: usize = 256 << 10;
group! {
    /// When a product with several columns is in dot form.
    DOTS: Dots {
        /// The most bytes in the shorter side of C. Beyond them, packing the other operand is
        /// repaid.
        side: 96,
        /// The longer side, in elements, up to which a real C may have a shorter one of any size.
        few: 32,
        /// The most bytes if the narrow operand must be copied first.
        copied_side: 48,
        /// The fewest elements in the wide one that repay that copy.
        least_beside_copy: 1024,
        /// The fewest steps of k, for a side of up to a block. Shallower products must round alike
        /// however many columns they have: LAPACK compares eigenvalues found with and without their
        /// vectors.
        least_depth: 32,
        /// The steps for each further byte of it that repay the sums across lanes.
        depth_per_byte: 3,
    }
}
/// A few last rows of C are computed apart if n and k are at least the first, to repay a second
/// plan; if C is fewer registers tall than the second; and if a B up to the third is still in
/// cache.
pub const APART_SIDE: usize = 64;
pub const APART_REGISTERS: usize = 16;
pub const APART_B: usize = 16 << 20;
/// A slice in dot form: the tile's four rows of A stay in L1 for every column.
pub const DOT_SLICE: usize = 4 << 10;
/// The same with a single strip of columns, when A is read only once.
pub const NARROW_DOT_SLICE: usize = 16 << 10;
/// A tile with at most this many sums would wait for each multiply-add.
pub const FEW_SUMS: usize = 4;
group! {
    /// Steps of k in such a tile.
    CHAIN: ChainDepth {
        /// In one chain: so few that the processor overlaps it with the next.
        depth: 16,
        /// In a slice of those chains.
        slice: 2048,
    }
}
/// Shorter rows of A are transposed in registers, if C is a single real column.
pub const SHORT_ROWS: usize = 2 * VIRTUAL;
/// An operand streams only if its columns are at least this long.
pub const STREAM_COLUMN: usize = 512;
group! {
    /// The most real columns of C for which A streams. Beyond these, packing is cheaper than the
    /// extra passes over C.
    STREAM_WIDTH: StreamWidth {
        /// If A can be reread from L1.
        plain: 32,
        /// If its strides alias, so that it cannot.
        aliasing: 8,
    }
}
/// A column with fewer bytes of real parts ends before the hardware has got far with prefetching
/// it.
pub const SHORT_COLUMN: usize = 2 << 10;
/// Steps of k in a slice of the form for such a column: enough to hide the pass over C, and few
/// enough to share.
pub const COLUMN_SLICE: usize = 64;
/// The most tiles down C for which B streams.
pub const STREAM_TILES: usize = 4;

/// The most columns of C for which a large half-precision operand with contiguous rows is converted
/// in registers, and not packed.
pub const HALF_ROWS_WIDTH: usize = 12;
/// The steps of k in such rows, for each of those columns, that repay their sums across lanes.
pub const HALF_ROWS_DEPTH: usize = 16;
/// The most columns of C if that operand's columns are contiguous. Each converts it anew.
pub const HALF_COLUMNS_WIDTH: usize = 4;
/// Steps of k in a slice of either product. The widest B and its sums fit in the least scratch.
pub const HALF_SLICE: usize = 4096;

// Packing and blocking

group! {
    /// The costs that decide whether tiles compute C or its transpose, in sixteenths of a cycle.
    ORIENTATION: Orientation {
        /// On a whole register.
        multiply_add: 8,
        /// Of an element of B, or of a short register of A.
        load: 3,
        /// Of an A whose rows are contiguous.
        transposed_byte: 1,
        /// The same if it comes from beyond L2, since no arithmetic then hides the wait.
        far_transposed_byte: 2,
        /// Of a large B that runs across k, so that a tile uses little of each cache line.
        spread_byte: 4,
        /// Larger elements than this leave little unused.
        spread_size: 8,
        /// Of a C that goes through a copy.
        staged_byte: 4,
        /// Of setting that up.
        plan: 8000,
        /// With fewer steps of k, the question is not worth asking.
        least_depth: 16,
        /// Nor with fewer multiply-adds.
        least_work: 2048,
    }
}

/// The side of a half-precision C whose sums are held at once. Each such piece packs its operands
/// anew, which then costs about a hundredth of its arithmetic.
pub const HALF_PIECE: usize = 512;
/// The sums that are held at once if nothing is packed: they stay in L1.
pub const HALF_SUMS: usize = 4096;
/// The rows of a half-precision A that one strip's tiles can prefetch without waiting for them.
pub const HALF_STRIP_ROWS: usize = 3;

/// Up to this many steps of k, an operand is so few streams that packing it gains nothing, and a
/// strip of B may fit in registers. *Rounds*.
pub const SHALLOW: usize = 8;
/// The fewest registers down C that repay loading such a strip. A deeper one needs one for each
/// step.
pub const SHALLOW_REGISTERS: usize = 4;
/// Up to this many columns, short pieces of them still stream, so a block of A can stay in L1.
pub const SHALLOW_NARROW: usize = 16;
/// A panel of A up to this size stays in L1 beside the columns of B and C that pass it.
pub const RESIDENT_PANEL: usize = 24 << 10;
/// Such a panel is packed all the same if its registers straddle cache lines, and this many tiles
/// read it.
pub const STRADDLING_TILES: usize = 8;
/// A tall A and its C up to this size stay in L2 together.
pub const RESIDENT_SPAN: usize = 1 << 20;
/// A B that runs across k and spans at most this is reread from L2 as fast as a packed one.
pub const RESIDENT_B: usize = 160 << 10;
/// A tall block goes down its strips if a row of tiles has fewer multiply-adds than this in each
/// lane, which would not repay a call.
pub const ACROSS_WORK: usize = 256;
/// A block of A takes this fraction of a core's L2. B and C pass through the rest.
pub const L2_FRACTION: usize = 2;
group! {
    /// When an A in L2 that spans more than [`SetTuning::tiled_gemv`] is read a few columns at a
    /// time.
    NEAR_COLUMNS: NearColumns {
        /// Its columns are longer than a tile.
        least: 8 * VIRTUAL,
        /// Their real parts take at most this. Tiles stream down longer ones as well.
        most: 5 * SHORT_COLUMN / 8,
    }
}
/// A slice of B up to this size stays in cache while A goes through the stack panel by panel.
pub const NEAR_B: usize = 64 << 10;
/// Tiles down a streaming block of A that is read more than once: it must stay in L1.
pub const STREAM_BLOCK_TILES: usize = 8;
/// The least length of the piece of C that a streaming product keeps in L2.
pub const STREAM_PIECE: usize = 1024;
/// Room for a piece of a C whose columns are not contiguous. It stays in L2.
pub const STAGED: usize = 128 << 10;
/// The side of the squares on a symmetric operand's diagonal that are packed an element at a time.
pub const MIRRORED_SQUARE: usize = 8;
/// Contiguous columns packed together: enough streams to fill the memory pipeline.
pub const PACK_COLUMNS: usize = 8;
/// Columns that a transposing copy writes at once, whose cache lines must all stay in L1.
pub const COPY_BLOCK: usize = 64;

/// The side of the blocks that an in-place transposition exchanges through the stack.
pub const TRANSPOSE_BLOCK: usize = 32;
group! {
    /// The panels that a rectangle is transposed in.
    TRANSPOSE_PANEL: TransposePanel {
        /// Their size.
        bytes: 256 << 10,
        /// The least length of their rows.
        least_row: 2048,
    }
}
/// The rows of X that trmm and trsm copy at once take this much, unless one panel takes more.
pub const TRIANGLE_COPY: usize = 8 << 10;
group! {
    /// When trmm and trsm copy a diagonal block.
    COPY_TRIANGLE: CopyTriangle {
        /// Its columns span more than this.
        span: 2 * L1,
        /// X has at least this many, to repay the copy.
        panels: 8,
    }
}

// Sharing any work among threads

/// The least work that repays handing it to a worker that is awake: its operands must cross to
/// another core, which may share no cache with this one.
pub const LEAST_SHARE: usize = 6_000;
/// The least work in a task when a thread gets more than one.
pub const SPARE_TASK: usize = 10 * LEAST_SHARE;
/// More tasks than this for each thread even out nothing more.
pub const MOST_TASKS_EACH: usize = 8;
/// How many times as many tasks work needs if they are unequal, as a triangle's columns are.
pub const UNEVEN_TASKS: usize = 4;
/// Vectors are cut at multiples of this, so that no two tasks write one cache line. *Rounds*.
pub const VECTOR_UNIT: usize = 64;
/// The same for the rows or columns of a matrix, which come in whole registers. *Rounds*.
pub const MATRIX_UNIT: usize = 16;
/// Tasks take rows of a copy, not columns, if it has this many times more of them.
pub const TALL_COPY: usize = 64;
/// The cost of entering one product of a batch.
pub const BATCH_CALL: usize = 50;
/// A product of a batch is itself worth sharing if it has this much work for each thread.
pub const BATCH_SHARE: usize = 40 * LEAST_SHARE;
/// The cost of starting a column of a band. *Rounds*.
pub const BAND_COLUMN: usize = 16;
/// What starting a column of a triangle's diagonal block costs, in steps of k.
pub const TRIANGLE_COLUMN: usize = 16;

// Sharing a product among threads

group! {
    /// A task's reading a row of A costs as much as this many of its multiply-adds.
    REREAD_A: RereadA {
        /// If the tiles pack it on the way.
        by_tiles: 6,
        /// If it must be transposed or converted first.
        apart: 16,
    }
}
/// The same for a column of B. It includes the price of cutting a column of C.
pub const REREAD_B: usize = 24;
group! {
    /// The same for either in a product that goes in phases.
    REREAD_IN_PHASES: RereadInPhases {
        /// If its packed blocks are shared.
        shared: 2,
        /// If not. It is high, so that the finer grid of a phase does not pack it again and again.
        own: 48,
    }
}
/// The least work in a task that multiplies from such blocks, which has no packing to repay.
pub const SHARED_TASK: usize = SPARE_TASK / 4;
/// Threads share packed operands if packing their own would add one part in this many to the work.
pub const REPACKING: usize = 150;
/// Cycles that a task needs for its start-up to vanish, when there are several for each thread.
pub const COMFORTABLE_TASK: usize = 200_000;
/// The same for the piece of each column that a streaming task reads.
pub const STREAM_TASK: usize = 8 << 10;
/// How many times the longer side of C k must be, for threads to take slices of it.
pub const DEEP: usize = 8;
/// The most elements of C for which two threads take slices of k instead of blocks of C.
pub const SLICED_AREA: usize = 128 * 128;
/// The size of C up to which more threads do, since their blocks would be too few tiles to be even.
pub const SLICED_BY_MANY: usize = 1 << 20;
/// Room for the sums of those slices. Many threads need more, one C each.
pub const SLICE_SUMS: usize = 2 << 20;
/// The slices for each thread that repay mapping more room than a lease of scratch has.
pub const MAPPED_SLICES: usize = 4;

/// How far the last thread may lag, given the cost of one task: cores differ, and start late.
pub const fn lag(task: usize, threads: usize) -> usize {
    match threads {
        ..=2 => task / 16,
        3..16 => task * threads.ilog2() as usize / 8,
        _ => task / 2,
    }
}

// Other routines. All of these round.

/// A reduction's fixed pieces: each long enough to hide its sum across lanes.
pub const REDUCTION_PIECE: usize = 64 << 10;
group! {
    /// The number of those pieces.
    REDUCTION_PIECES: ReductionPieces {
        /// With fewer, the vector stays whole.
        fewest: 4,
        /// With more, they grow.
        most: 128,
    }
}
group! {
    /// The pieces into which gbmv cuts y.
    BAND_PIECES: BandPieces {
        /// In elements.
        least_len: 256,
        /// With more, they grow.
        most: 128,
    }
}
/// The side of symv's blocks of A. It bounds the room for their strips' sums.
pub const SYMV_BLOCK: usize = 32 << 10;
/// The least cost of such a strip, beside which adding its sums to y is little.
pub const SYMV_STRIP: usize = SPARE_TASK / 4;
/// The most strips in a block.
pub const SYMV_STRIPS: usize = 64;
/// Elements that are copied, exchanged or multiplied one by one before a kernel could finish.
pub const SHORT_VECTOR: usize = 8;
/// The same for a search, which a kernel makes in two passes.
pub const SHORT_SEARCH: usize = 16;
group! {
    /// When symm halves its symmetric operand.
    NARROW_SYMM: NarrowSymm {
        /// The other has at most this many real columns.
        width: 64,
        /// Blocks on the diagonal end at this order.
        block: 384,
    }
}
/// Room for all of a small symmetric operand, whose product is then like any other.
pub const WHOLE_SYMMETRIC: usize = 16 << 10;
group! {
    /// When a symmetric result comes from one whole product, and not from tiles that straddle its
    /// diagonal.
    WHOLE_RESULT: WholeResult {
        /// The room for it. That always pays for syr2k, whose second term is the transpose of the
        /// first.
        room: 16 << 10,
        /// Except if k is so short that the passes over a larger result cost as much as the
        /// product.
        shallow_syr2k: 4 << 10,
        /// For syrk it is twice the arithmetic, so its columns must be as short as this,
        syrk_column: 64,
        /// or A as small as this.
        syrk_operand: 3 << 10,
    }
}
/// The reals in the right-hand sides of a solve of low order, beyond which vectors repay their
/// copies.
pub const LOW_ORDER_SOLVE: usize = 50;
/// A matrix of short rows with up to this many elements is multiplied before it could be
/// transposed.
pub const FEW_ELEMENTS: usize = 64;
/// Diagonals up to which a band is too narrow for vectors down its columns.
pub const NARROW_BAND: usize = 9;
/// The order up to which trmv and trsv stay in one kernel: too small for threads to help.
pub const VECTOR_TRIANGLE_BLOCK: usize = 384;
/// The order of trmm's and trsm's diagonal blocks: a panel of it stays in L1, and on the stack.
pub const TRIANGLE_BLOCK: usize = 96;
/// Recursion halves at multiples of this, which every tile's sides divide.
pub const SPLIT_UNIT: usize = 48;

/// Where to halve a matrix of order `n`, so that the first half is a whole number of tiles.
#[inline]
pub fn split(n: usize) -> usize {
    let unit = if n > SPLIT_UNIT + SPLIT_UNIT / 2 {
        SPLIT_UNIT
    } else if n > 8 {
        8
    } else {
        1
    };
    ((n + unit) / (2 * unit)).max(1) * unit
}
