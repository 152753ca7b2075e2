//! The whole compiler, against the interpreter and at its limits.

mod claims;
mod complex;
mod exact;
mod identities;
mod limits;
mod loops;
mod overflow;
mod random;
mod rare_ops;
mod small_types;
mod sums;
