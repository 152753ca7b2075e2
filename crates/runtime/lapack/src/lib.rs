//! LAPACK's routines, with its conventions, on dense row-major matrices.
//!
//! Small matrices take plain loops that neither allocate nor dispatch. Large ones, and all spectral
//! problems, go to faer on one thread. A routine that can fail returns LAPACK's `info`, which is 0 on
//! success. Empty matrices are allowed, and NaN or infinite input gives NaN, never a panic.

mod faer_calls;
mod householder;
mod lu;
mod scalar;
mod spectral;
mod triangular;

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
