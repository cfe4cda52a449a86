//! A BLAS behind the C ABI. docs/architecture.md is the map.
//!
//! This crate is all that knows about the host, and `keelblas_core` has the numerical code. Each
//! module imports only from those listed after it.

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("keelblas runs on Linux, on x86-64 and aarch64");

mod abi;

mod executor;

mod host;
