//! Level 2: a matrix and vectors. [`Band`](crate::view::Band) hides the storage.
#![forbid(unsafe_code)]

mod general;
mod rank;
mod symmetric;
mod triangular;
mod window;

pub use general::{gbmv, gbmv_of_conjugate, gemv};
pub use rank::{rank_update, symmetric_rank_update};
pub(crate) use symmetric::hemv_in_turn;
pub use symmetric::symv;
pub use triangular::triangular;
pub(crate) use window::Window;
