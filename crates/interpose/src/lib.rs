//! What the two libraries that handle signals share: the crash recorder and the rescue library.
//!
//! With both loaded, in either order, the host's actions go to the recorder, the recorder's go to
//! the rescue library, and the rescue library's go to the kernel.

pub mod actions;
pub mod maps;
pub mod sys;
