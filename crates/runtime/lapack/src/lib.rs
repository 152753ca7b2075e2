//! LAPACK's routines, with its conventions, on dense row-major matrices.
//!
//! Small matrices take plain loops, since faer would spend their time on choosing a method. Large ones
//! go to faer on one thread. A repeated call allocates nothing. A routine that can fail returns LAPACK's
//! `info`, which is 0 on success. Empty matrices are allowed, and NaN or infinite input gives NaN, never a panic.

mod faer_calls;
mod householder;
mod iteration;
mod lu;
mod scalar;
mod scratch;
mod spectral;
mod triangular;
mod vector;

pub use householder::{geqrf, orgqr, ormqr};
pub use lu::{getrf, gtsv};
pub use num_complex::Complex;
pub use scalar::Scalar;
pub use spectral::{geev, gesdd, syevd};
pub use triangular::{Solve, cholesky, potrf, trsm};

/// The rows and columns of a matrix.
pub type Size = (usize, usize);

/// The largest order at which plain loops beat faer's blocked code.
const SMALL: usize = 32;

#[cfg(test)]
mod tests;
