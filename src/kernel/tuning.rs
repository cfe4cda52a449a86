//! Every block size and threshold of the algorithms, with its reason. Sizes are in bytes unless
//! they count rows, columns or steps of k. The costs of threads are in `runtime::crew`.
//!
//! Those marked *Rounds* choose between algorithms that round differently, so only a problem's
//! shape may meet them: never the thread count, the memory at hand or the cache sizes.

// The memory system

pub const CACHE_LINE: usize = 64;
/// The level 1 data cache of nearly every core that we run on, the Cortex-A57 included.
pub const L1: usize = 32 << 10;
/// Addresses this far apart share so few cache sets that a slice of k evicts itself.
pub const ALIASING_STRIDE: usize = 512;
/// What one core reads from L2 or L3, for estimating the cost of a call.
pub const BYTES_PER_CYCLE: usize = 24;
/// How far down a column of A in place to prefetch: a few tiles, or one trip to memory.
pub const PREFETCH_DOWN: usize = 256;
/// How many steps of k ahead to prefetch a packed A, which comes from L2.
pub const PREFETCH_STEPS: isize = 8;
/// A tile with fewer steps of k ends before a prefetch of its C could arrive.
pub const PREFETCH_C_DEPTH: usize = 32;
/// From this length on, aligning the stores of an element-wise loop repays its extra step.
pub const ALIGN_FROM: usize = 2048;

// The stack. The deepest call uses both buffers, well within a 64 KiB thread.

/// Room for packing without a lease: one AVX2 panel of A.
pub const STACK_PACK: usize = 16 << 10;
/// Room for a contiguous copy of a piece of a strided vector, or of C. *Rounds* in level 2.
pub const WINDOW: usize = 8 << 10;

// The plan of a product. All of these round.

/// Multiply-adds up to which a product is over before planning, packing or threads could help.
pub const SMALL_PRODUCT: usize = 40 * 40 * 40;
/// Steps of k in a slice: a panel of each operand then fits in L1 together.
pub const KC: usize = 256;
/// A side of C up to this size is slim: packing the other, large operand would not be repaid.
pub const SLIM: usize = 128;
/// How many times its slim side k must be, to repay a sum across lanes or a transposed copy of C.
pub const DEEP: usize = 8;
/// A small product with a transposed A is better off in dot form if it has fewer columns than the
/// first, and at least the second's steps of k. Shallower ones must round alike however many columns
/// they have: LAPACK compares eigenvalues found with and without their vectors.
pub const SMALL_DOTS: (usize, usize) = (4, 32);
/// A slice in dot form: the tile's four rows of A stay in L1 for every column.
pub const DOT_SLICE: usize = 4 << 10;
/// The same with a single column, when only that column needs to stay.
pub const LONE_DOT_SLICE: usize = 16 << 10;
/// An operand streams if its columns are at least this long, and in all it spans more than L2.
pub const STREAM_COLUMN: usize = 512;
pub const STREAM_SPAN: usize = 256 << 10;
/// The most real columns of C for which A streams. With aliasing strides it cannot be reread from
/// L1, so the second applies. Beyond these, packing is cheaper than the extra passes over C.
pub const STREAM_WIDTH: (usize, usize) = (32, 8);
/// The most tiles down C for which B streams.
pub const STREAM_TILES: usize = 4;

/// Steps of k in a streaming slice. Hardware prefetchers follow only so many columns at once, but
/// each slice costs a pass over C, which weighs more the wider it is.
pub const fn stream_kc(cols: usize) -> usize {
    match cols {
        1 => 8,
        2..=4 => 16,
        _ => 32,
    }
}

// Packing and blocking

/// A block of A takes this fraction of a core's L2. B and C pass through the rest.
pub const L2_FRACTION: usize = 2;
/// Rows of C beyond which B is packed although its columns are contiguous, or it fits in L1.
pub const PACK_B_ROWS: usize = 512;
/// Where tiles take packed B by element (NEON), this many tiles down C repay packing it.
pub const PACK_B_TILES_BY_ELEMENT: usize = 8;
/// A slice of B up to this size stays in cache while A goes through the stack panel by panel.
pub const NEAR_B: usize = 64 << 10;
/// Tiles down a streaming block of A that is read more than once: it must stay in L1.
pub const STREAM_BLOCK_TILES: usize = 8;
/// Contiguous columns packed together: enough streams to fill the memory pipeline.
pub const PACK_COLUMNS: usize = 8;
/// Columns that a transposing copy writes at once, whose cache lines must all stay in L1.
pub const COPY_BLOCK: usize = 64;

// Sharing a product among threads

/// A task's reading a row of A costs as much as this many of its multiply-adds: if the tiles pack
/// it on the way, and if it must be transposed first.
pub const REREAD_A: (usize, usize) = (6, 16);
/// The same for a column of B. It includes the price of cutting a column of C.
pub const REREAD_B: usize = 12;
/// Cycles that a task needs for its start-up to vanish, when there are several for each thread.
pub const COMFORTABLE_TASK: usize = 200_000;
/// The same for the piece of each column that a streaming task reads.
pub const STREAM_TASK: usize = 8 << 10;
/// More tasks than this for each thread even out nothing more.
pub const MOST_TASKS_EACH: usize = 8;
/// The most elements of C for which threads take slices of k instead of blocks of C.
pub const SLICED_AREA: usize = 128 * 128;
/// Room for the sums of those slices.
pub const SLICE_SUMS: usize = 2 << 20;

// Other routines. All of these round.

/// A reduction's fixed pieces: each long enough to hide its sum across lanes.
pub const REDUCTION_PIECE: usize = 64 << 10;
/// Elements that i?amax compares faster than its kernel could find the largest and then its place.
pub const SHORT_SEARCH: usize = 8;
/// Diagonals up to which a band is too narrow for vectors down its columns.
pub const NARROW_BAND: usize = 9;
/// The order up to which trmv and trsv stay in one kernel: too small for threads to help.
pub const VECTOR_TRIANGLE_BLOCK: usize = 512;
/// The order of trmm's and trsm's diagonal blocks: a panel of it stays in L1, and on the stack.
pub const TRIANGLE_BLOCK: usize = 96;
/// Recursion halves at multiples of this, which every tile's sides divide.
pub const SPLIT_UNIT: usize = 48;

/// Where to halve a matrix of order `n`, so that the first half is a whole number of tiles.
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

/// Columns of a panel that LU eliminates one by one, each a pass over the rest.
pub const LU_PANEL: usize = 8;
/// The orders up to which a whole matrix sits in L1, so that recursion only adds calls.
pub const LU_SMALL: usize = 32;
pub const CHOLESKY_BLOCK: usize = 32;
/// The order up to which trtri and lauum have too little work for level 3.
pub const INVERSE_BLOCK: usize = 8;
