//! Calls a routine as programs do, and checks what holds for every routine alike.

mod call;
mod execute;
mod guarded;
mod library;
mod process;
mod storage;

pub use call::{Api, Call, Handle, Interface};
pub use execute::Outcome;
pub use library::{Library, Returns, take_reports};
pub use process::{Note, run_isolated};
pub use storage::{Storage, View};
