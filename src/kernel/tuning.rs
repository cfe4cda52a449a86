//! Every block size and threshold, with its reason.
//!
//! Those marked *rounds* choose between algorithms that round differently, so only the problem's
//! shape may meet them: never the thread count, the memory at hand or the cache sizes.

pub fn knob(i: usize, default: usize) -> usize {
    use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    static K: [AtomicUsize; 32] = [const { AtomicUsize::new(usize::MAX) }; 32];
    #[cold]
    fn read(i: usize, default: usize) {
        K[i].store(std::env::var(format!("K{i}")).map_or(default, |v| v.parse().unwrap()), Relaxed);
    }
    if K[i].load(Relaxed) == usize::MAX {
        read(i, default);
    }
    K[i].load(Relaxed)
}

pub const ALIASING_STRIDE: usize = 512;
pub const NARROW_BAND: usize = 9;
pub const CACHE_LINE: usize = 64;
pub const PREFETCH_C_DEPTH: usize = 32;
pub const ALIGN_FROM_BYTES: usize = 2048;
pub const COPY_BLOCK: usize = 64;
pub const PACK_COLUMNS: usize = 8;
pub const STACK_PACK: usize = 16 << 10;
pub const WINDOW: usize = 8 << 10;
pub const TRIANGLE_BLOCK: usize = 96;
pub const SPLIT_UNIT: usize = 48;
pub const VECTOR_TRIANGLE_BLOCK: usize = 512;
pub const REDUCTION_PIECE: usize = 64 << 10;
pub const BYTES_PER_CYCLE: usize = 24;
pub const LU_PANEL: usize = 8;
pub const LU_SMALL: usize = 32;
pub const CHOLESKY_BLOCK: usize = 32;
pub const INVERSE_BLOCK: usize = 8;
pub const SLICE_SUMS: usize = 2 << 20;
