//! A BLAS behind the C ABI.
