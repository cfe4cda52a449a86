//! The kernels: each written once over `Simd`, compiled once for each instruction set, and reached
//! through that set's table.
//!
//! # Safety
//! A kernel needs its instruction set, which holding a [`Kernels`] proves. One that takes views
//! checks their shapes and stays inside them, so the table's methods are safe. One that takes
//! pointers says what they must point to, and asserts what it can in the tests' builds.
#![allow(unsafe_op_in_unsafe_fn)]
// Loops over constant ranges index several arrays of registers at once, and unroll fully.
#![allow(clippy::needless_range_loop)]

mod arch;
mod bulge;
mod columns;
mod copy;
#[doc(hidden)]
pub mod counting;
mod dots;
mod elementwise;
mod halves;
mod lookahead;
mod macro_kernel;
mod orthogonal;
mod panels;
mod pieces;
mod rank;
mod reduce;
mod secular;
mod sets;
mod shallow;
mod short_rows;
mod stream;
mod sturm;
mod substitution;
mod sweeps;
mod table;
mod tile;
mod triangle;
pub(crate) mod walk;

pub use arch::Arch;
pub use bulge::{MOST_BULGE, bulge_order};
pub use elementwise::Update;
pub(crate) use lookahead::Lookahead;
pub(crate) use macro_kernel::MacroKernel;
pub use orthogonal::{Chain, Reflector, ShortReflector};
pub(crate) use panels::{Panels, Product};
pub use reduce::Extreme;
pub use secular::Root;
pub use sets::{Element, HalfElement, KernelSet};
pub use sturm::STURM_POINTS;
pub use sweeps::{SWEEP_LAG, SWEEPS, Sweep};
pub(crate) use table::PANEL_BYTES;
pub use table::{HalfKernels, Kernels, SpectralKernels};
pub(crate) use walk::{Arithmetic, Geometry};
