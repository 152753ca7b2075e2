//! What generated code calls: threads, memory, wide math, products, sorting, LAPACK and FFT.
//!
//! This crate knows nothing of the compiler. [`abi`] is the contract between the two.

pub mod abi;
