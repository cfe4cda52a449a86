//! The rescue library: preloaded, it emulates the instructions that the processor lacks.
//!
//! [`signals`] takes SIGILL unseen by the host, and [`masks`] keeps it from being blocked. [`trap`]
//! runs the instruction in `arch`, whose memory accesses go through [`guard`]. [`ledger`] counts,
//! and [`rewrite`] turns a hot site into a jump. What runs in a handler allocates nothing and never
//! waits for a lock. docs/rescue.md is the manual.

// The unit tests call the emulator alone, and must not take the test runner's signals.
#![cfg_attr(test, allow(dead_code))]

mod aes;
#[cfg_attr(target_arch = "x86_64", path = "x86/mod.rs")]
#[cfg_attr(target_arch = "aarch64", path = "arm/mod.rs")]
mod arch;
mod counts;
mod guard;
mod lanes;
mod ledger;
#[cfg(not(test))]
mod masks;
mod rewrite;
#[cfg(not(test))]
mod signals;
#[cfg(not(test))]
mod start;
#[cfg(test)]
mod tests;
mod trap;
