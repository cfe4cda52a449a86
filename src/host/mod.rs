//! The process around us: its processor, settings, memory and other libraries.
//!
//! Nothing here runs at load, and nothing waits on a lock for its set-up, since a forked child
//! could inherit the lock held. Racing first calls each work out the same value instead.

mod alloc;
mod cgroup;
mod claims;
pub mod cpu;
pub mod fork;
pub mod loader;
pub mod neighbours;
pub mod os;
pub mod scratch;
mod settings;
pub mod sync;
pub mod threads;
pub mod trace;
