//! Math functions for code compiled by hlolift, which calls them on scalars and expands their kernels on vectors.
//! `docs/math.md` has their accuracy.

mod coefficients;
pub mod complex;
mod cpu;
mod driver;
pub mod functions;
mod kernels;
mod lanes;
mod one;
mod scalar;
pub mod simd;

pub use coefficients::Precision;
pub use cpu::{Cpu, InstructionSet};
pub use driver::{Kernel, Variants};
pub use lanes::Lanes;
pub use num_complex::Complex64;
