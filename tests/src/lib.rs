//! Differential testing with random programs.
//!
//! [`generate`] makes a valid [`Case`] from a seed. [`check`] runs it on the interpreter, again after each
//! pass, and as native code, and compares the results within what the floating-point contract leaves open.
//! [`shrink`] makes a failing case small. A [`Worker`] runs the check in another process, so that a fault or an
//! endless loop is a failure like any other, and [`Xla`] asks XLA the same questions.

mod case;
mod check;
mod data;
mod generate;
mod guarded;
mod numbers;
mod oracle;
mod peer;
mod shrink;
mod verdict;
mod worker;
mod xla;

pub use case::Case;
pub use check::{Coverage, check};
pub use generate::{Dialect, Scale, generate, generate_false};
pub use oracle::{Contract, Oracle};
pub use shrink::shrink;
pub use verdict::{Failure, Verdict};
pub use worker::{Worker, serve};
pub use xla::Xla;

/// Runs the Rust examples of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct Embedding;
