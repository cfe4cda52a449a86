//! Arrays of seeded noise, and the digest by which two libraries' results are compared.

use std::{cell::UnsafeCell, iter};

use crate::case::Scalar;

/// Every operand starts on a cache line, so that no library is luckier than another.
#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "read through pointers")] UnsafeCell<[u8; 64]>);

/// Real numbers in a routine's precision, which a library may change through `pointer`.
pub struct Operand {
    lines: Vec<Line>,
    len: usize,
    single: bool,
}

/// What one call produced, reduced to a number and the scale of its rounding error.
#[derive(Clone, Copy)]
pub struct Digest {
    pub weighted_sum: f64,
    pub magnitude: f64,
}

/// Uniform in [-1, 1), and exact in single precision.
pub fn noise(mut state: u64) -> impl Iterator<Item = f64> {
    iter::repeat_with(move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 40) as f64 / f64::from(1 << 23) - 1.0
    })
}

impl Operand {
    pub fn new(scalar: Scalar, len: usize, values: impl Iterator<Item = f64>) -> Operand {
        let per_line = if scalar.single { 16 } else { 8 };
        let lines = (0..=len / per_line).map(|_| Line(UnsafeCell::new([0; 64]))).collect();
        let mut operand = Operand { lines, len, single: scalar.single };
        iter::zip(0..len, values).for_each(|(i, value)| operand.set(i, value));
        operand
    }

    pub fn pointer(&self, index: usize) -> *mut u8 {
        assert!(index < self.len);
        let bytes = index * if self.single { 4 } else { 8 };
        self.lines.as_ptr().cast::<u8>().cast_mut().wrapping_add(bytes)
    }

    fn get(&self, index: usize) -> f64 {
        let at = self.pointer(index);
        // SAFETY: `pointer` is in bounds, aligned and initialised.
        unsafe { if self.single { at.cast::<f32>().read().into() } else { *at.cast() } }
    }

    pub fn set(&mut self, index: usize, value: f64) {
        let at = self.pointer(index);
        // SAFETY: as in `get`, and the bytes are inside an `UnsafeCell`.
        unsafe { if self.single { *at.cast() = value as f32 } else { *at.cast() = value } }
    }

    pub fn scale(&mut self, factor: f64) {
        (0..self.len).for_each(|i| self.set(i, factor * self.get(i)));
    }

    pub fn digest(&self) -> Digest {
        let values = || (0..self.len).map(|i| self.get(i));
        Digest {
            weighted_sum: values().zip(noise(0)).map(|(value, weight)| value * weight).sum(),
            magnitude: values().map(|value| value * value).sum::<f64>().sqrt(),
        }
    }
}

impl Digest {
    pub fn agrees_with(self, other: Digest, scalar: Scalar) -> bool {
        let tolerance = if scalar.single { 1e-4 } else { 1e-12 };
        (self.weighted_sum - other.weighted_sum).abs() <= tolerance * other.magnitude
    }
}
