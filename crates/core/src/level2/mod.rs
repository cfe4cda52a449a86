//! Level 2: a matrix and vectors. [`Band`](crate::view::Band) hides the storage.
#![forbid(unsafe_code)]

mod general;
mod rank;
mod symmetric;
mod triangular;
mod window;

pub use general::{gbmv, gemv};
pub use rank::{rank_update, symmetric_rank_update};
pub use symmetric::symv;
pub use triangular::triangular;
