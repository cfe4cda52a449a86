//! A BLAS behind the C ABI. docs/architecture.md is the map.
//!
//! Each module imports only from those listed after it.

// Without LAPACK, its one kernel goes unused.
#![cfg_attr(not(feature = "lapack"), allow(dead_code))]

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("keelblas runs on Linux, on x86-64 and aarch64");

mod abi;

#[cfg(feature = "lapack")]
mod lapack;

mod level3;

mod level2;

mod level1;

mod engine;

mod kernel;

mod simd;

mod runtime;

mod view;

mod scalar;
