//! LAPACK's routines, with its conventions, on dense row-major matrices.
//!
//! Each problem has one solver. It cuts a large matrix into blocks, so that most of the work is matrix products, and
//! takes plain loops for the blocks. Results do not depend on the number of threads.
//!
//! No routine allocates. One that needs memory has a function beside it that says how much, and takes that from a
//! [`Workspace`]. A routine that can fail returns LAPACK's `info`, which is 0 on success. Empty matrices are allowed,
//! and no input makes a routine panic or run for ever.

mod band;
mod columns;
mod factor;
mod general;
mod hermitian;
mod product;
mod reflect;
mod scalar;
mod scaling;
mod singular;
mod vector;
mod view;
mod workspace;

pub use factor::cholesky::{cholesky, potrf, potrf_workspace};
pub use factor::lu::getrf;
pub use factor::triangular::{Solve, trsm};
pub use factor::tridiagonal::{gtsv, gtsv_perturbed, gtsv_perturbed_workspace};
pub use general::{gees, gees_workspace, geev, geev_workspace};
pub use hermitian::{syevd, syevd_workspace};
pub use num_complex::Complex;
pub use product::Tiles;
pub use reflect::hessenberg::{gehrd, gehrd_workspace};
pub use reflect::pivoted::{geqp3, geqp3_workspace};
pub use reflect::qr::{geqrf, geqrf_workspace, orgqr, orgqr_workspace, ormqr, ormqr_workspace};
pub use reflect::tridiagonal::{sytrd, sytrd_workspace};
pub use scalar::Scalar;
pub use singular::{gesdd, gesdd_workspace};
pub use workspace::{Bytes, Task, Threads, Workspace};

/// The rows and columns of a matrix.
pub type Size = (usize, usize);

/// The largest order at which plain loops beat matrix products.
const SMALL: usize = 32;

/// The `info` of a matrix that is not finite, which JAX reports as a bad fourth argument.
const NOT_FINITE: i32 = -4;
/// The `info` of an iteration that did not converge.
const NOT_CONVERGED: i32 = 1;
