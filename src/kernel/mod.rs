//! The kernels: each written once over [`Simd`](crate::simd::Simd), compiled once for each
//! instruction set, and reached through a table chosen at the first call.
//!
//! # Safety
//! A kernel needs its instruction set, which holding a [`Kernels`] proves. One that takes views
//! checks their shapes and stays inside them, so the table's methods are safe. One that takes
//! pointers says what they must point to.
#![allow(unsafe_op_in_unsafe_fn)]
// Loops over constant ranges index several arrays of registers at once, and unroll fully.
#![allow(clippy::needless_range_loop)]

mod columns;
mod copy;
mod dots;
mod elementwise;
mod rank;
mod reduce;
mod sets;
mod substitution;
mod sweep;
mod table;
mod tile;
mod triangle;
pub mod tuning;

pub use dots::ROWS as DOT_ROWS;
pub use elementwise::Update;
pub use sets::{Element, active};
pub use substitution::Triangular;
pub use sweep::{Panels, Product};
pub use table::Kernels;
