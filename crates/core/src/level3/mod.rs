//! Level 3 beyond the plain product, which is the engine itself.
#![forbid(unsafe_code)]

mod batch;
mod matcopy;
mod rank;
mod symmetric;
mod transpose;
mod triangular;

pub use batch::batch;
pub use matcopy::{InPlace, geadd, imatcopy, omatcopy};
pub use rank::rank_update;
pub use symmetric::symm;
pub(crate) use transpose::transpose_square;
pub use triangular::triangular;
