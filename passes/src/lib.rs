//! The graph passes of hlolift: each takes a verified module to a verified module with the same results.
//!
//! [`Pipeline::standard`] lowers any module to the core ops that the back end takes, and optimises it.

mod dce;
mod pipeline;
mod rewrite;
#[cfg(test)]
mod testing;

pub use dce::Dce;
pub use pipeline::{Pass, Pipeline};
pub use rewrite::rewrite;
