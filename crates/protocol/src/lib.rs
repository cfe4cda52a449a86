//! What the command and the libraries must agree on. Nothing here allocates.
#![cfg_attr(not(test), no_std)]
#![deny(unsafe_code)]

pub mod definer;
pub mod features;
#[allow(unsafe_code)]
pub mod processor;
pub mod refusals;
pub mod report;
pub mod rescue;
pub mod statistics;
pub mod symbol;
