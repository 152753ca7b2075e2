//! The whole compiler, against the interpreter and at its limits.

mod bounded;
mod claims;
mod complex;
mod exact;
mod growth;
mod identities;
mod limits;
mod linear;
mod loops;
mod misfits;
mod overflow;
mod random;
mod rare_ops;
mod small_lanes;
mod small_types;
mod sums;
mod vectors;

// The families of hard matrices, which the runtime's own routines are tested on.
#[path = "../../../crates/runtime/lapack/tests/families/dense.rs"]
mod dense;
#[expect(dead_code, reason = "only part is needed here")]
#[path = "../../../crates/runtime/lapack/tests/families/matrices.rs"]
mod matrices;

type Z = hlolift::Complex64;
