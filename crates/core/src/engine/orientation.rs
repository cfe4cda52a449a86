//! Whether outer-product tiles compute C, or C' = B' A'.
//!
//! Each element is the same chain of multiply-adds either way, so this belongs to the schedule.
//! Vectors should run along a side that fills them, and down an operand that needs no
//! transposition.

use super::Operand;
use crate::kernel::{Element, Geometry};
use crate::out_of_line;
use crate::tuning::{ORIENTATION, RESIDENT_B};

/// The cost of a step of k with `a` as the tiles' A.
#[inline(always)]
fn step_cost<T: Element>(geometry: &Geometry, a: &Operand<T>, b: &Operand<T>) -> usize {
    let (&Geometry { lanes, mr, .. }, (m, k), n) = (geometry, a.mat.shape(), b.mat.rows());
    let (vectors, tiles) = ((m + lanes - 1) >> lanes.trailing_zeros(), m.div_ceil(mr));
    let loads = tiles + usize::from(m < lanes);
    let transposed = if a.runs_across_k() { 0 } else { vectors * lanes * size_of::<T>() };
    let is_far = m * k * size_of::<T>() > RESIDENT_B;
    let price = if is_far { ORIENTATION.far_transposed_byte } else { ORIENTATION.transposed_byte };
    let spread = if !b.runs_along_k() && b.span(k) > RESIDENT_B {
        n * size_of::<T>().min(ORIENTATION.spread_size)
    } else {
        0
    };
    n * T::PARTS * (vectors * ORIENTATION.multiply_add + loads * ORIENTATION.load)
        + transposed * price
        + spread * ORIENTATION.spread_byte
}

/// For a whole, column-major C.
#[inline(always)]
pub fn is_better_transposed<T: Element>(
    geometry: &Geometry,
    a: &Operand<T>,
    b: &Operand<T>,
) -> bool {
    let ((m, k), n) = (a.mat.shape(), b.mat.rows());
    // It must spare A its transposition, or lay the vectors along the longer side. The larger
    // operand is never transposed for it.
    let may_gain =
        if a.runs_across_k() { b.runs_across_k() && m < n } else { b.runs_across_k() || n < m };
    if !may_gain
        || k < ORIENTATION.least_depth
        || n == 1
        || (m * n).saturating_mul(k) < ORIENTATION.least_work
    {
        return false;
    }
    let (a, b) = (*a, *b);
    out_of_line(move || {
        // The model is rough, so it must promise an eighth.
        let saved =
            (step_cost(geometry, &a, &b) / 8 * 7).saturating_sub(step_cost(geometry, &b, &a));
        saved.saturating_mul(k)
            > m * n * size_of::<T>() * ORIENTATION.staged_byte + ORIENTATION.plan
    })
}
