//! The part of LAPACK that keelblas provides.
//!
//! A failure is reported as LAPACK's INFO counts: the order of the leading minor at fault.
#![forbid(unsafe_code)]

mod cholesky;
mod householder;
mod inverse;
mod lu;
mod merge;
mod qr;
mod secular;

pub use cholesky::potrf;
pub use inverse::{first_zero, lauum, trtri};
pub use lu::{Pivot, getrf, getrs};
pub use merge::{Deflated, merge};
pub use qr::{geqrf, orgqr, qr_workspace};
