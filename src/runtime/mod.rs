//! The process around us: its processor, settings, threads and memory.
//!
//! Nothing here runs at load, and nothing waits on a lock for its set-up, since a forked child
//! could inherit the lock held. Racing first calls each work out the same value instead.

mod alloc;
mod cgroup;
mod claims;
pub mod cpu;
pub mod crew;
mod fork;
mod fpenv;
pub mod loader;
pub mod neighbours;
pub mod os;
mod pool;
pub mod scratch;
mod settings;
mod sync;
mod team;
pub mod threads;
pub mod trace;
