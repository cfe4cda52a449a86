//! The threads that run the core's tasks.

mod fpenv;
mod job;
#[cfg(feature = "planted-panic")]
pub mod planted;
mod pool;
mod team;
mod workers;

pub use workers::Workers;

use crate::host::sync;
