//! Links keelblas into a program, for crates that call the BLAS by its C or Fortran names.
//!
//! It has no items. Name it once, so that it is linked: `use keelblas_src as _;`
#![no_std]
