//! The LAPACK routines that OpenBLAS threads itself, by recursion over level 3.
//!
//! A failure is reported as LAPACK's INFO counts: the order of the leading minor at fault.
#![forbid(unsafe_code)]

mod cholesky;
mod inverse;
mod lu;

pub use cholesky::potrf;
pub use inverse::{first_zero, lauum, trtri};
pub use lu::{Pivot, getrf, getrs};
