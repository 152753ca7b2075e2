//! Triangular factors, and the systems that they solve.

pub mod cholesky;
pub mod lu;
pub mod triangular;
pub mod tridiagonal;
