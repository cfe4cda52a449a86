//! Strided views of memory, and the words for their shapes.
//!
//! A view that reads is `Copy`. A view that writes is unique, like `&mut`: cutting it consumes it,
//! `rb` and `rb_mut` reborrow it, and the `split` methods divide it, as in faer. The overlaps that
//! the BLAS allows are all in [`Pair`].
//!
//! Views hold raw pointers, never slices, because the gap between two columns may belong to another
//! thread. Making a view from a pointer is `unsafe`, and every view cut from it is checked to lie
//! inside it.

mod band;
mod matrix;
mod options;
mod pair;
mod ranges;
mod region;
mod vector;

pub use band::{Band, BandMut};
pub use matrix::{Mat, MatMut};
pub use options::{Diag, Op, Side, Symmetry, Triangular, Uplo};
pub use pair::Pair;
pub use ranges::{blocks, share};
pub use region::Region;
pub use vector::{Vector, VectorMut};

use core::marker::PhantomData;
use core::ops::Range;

/// Marks a view whose elements nothing writes while it lives.
#[derive(Clone, Copy)]
pub struct Read;

/// Marks a view whose elements are distinct, and reached through it alone while it lives.
pub struct Write;

/// The address of a view's first element.
#[derive(Clone, Copy)]
struct Origin<'a, T, Access>(*mut T, PhantomData<(&'a T, Access)>);

// SAFETY: a view is a `&[T]` or a `&mut [T]` with gaps.
unsafe impl<T: Send + Sync, Access> Send for Origin<'_, T, Access> {}
// SAFETY: as for `Send`. Writing takes the view by value or by `&mut`.
unsafe impl<T: Sync, Access> Sync for Origin<'_, T, Access> {}

impl<T, Access> Origin<'_, T, Access> {
    #[inline(always)]
    fn new(ptr: *const T) -> Self {
        Self(ptr.cast_mut(), PhantomData)
    }
}

/// A mutable view that tasks can divide among them. A vector counts as one column.
pub(crate) trait Divisible: Send + Sync + Sized {
    fn shape(&self) -> (usize, usize);

    /// Whether disjoint blocks are also disjoint in memory.
    fn is_divisible(&self) -> bool {
        true
    }

    /// A block, which does not consume the view.
    ///
    /// # Safety
    /// While the block lives, no other view may be used to reach its elements.
    unsafe fn alias_block(&self, rows: Range<usize>, cols: Range<usize>) -> Self;
}

/// The length of `range`, which must lie within `0..len`.
#[inline(always)]
fn checked_len(range: &Range<usize>, len: usize) -> usize {
    assert!(range.start <= range.end && range.end <= len);
    range.end - range.start
}
