//! The whole compiler, against the interpreter and at its limits.

mod claims;
mod complex;
mod exact;
mod limits;
mod loops;
mod overflow;
mod random;
