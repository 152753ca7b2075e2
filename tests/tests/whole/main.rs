//! The whole compiler, against the interpreter and at its limits.

mod limits;
mod random;
