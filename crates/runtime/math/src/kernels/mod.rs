//! The real functions, each written once for every vector and both precisions.
//!
//! No lane's result depends on another lane: where a kernel takes a short cut for a whole vector, both ways give
//! the same bits. A kernel may leave out rare arguments, which [`functions`](crate::functions) sends to `libm`.

pub mod circular;
pub mod exponential;
pub mod gamma;
pub mod logarithm;
pub mod power;
pub mod special;
