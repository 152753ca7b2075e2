//! Scalar and wide math functions for code compiled by hlolift. `docs/math.md` has their accuracy.

mod coefficients;
pub mod complex;
mod cpu;
mod driver;
pub mod functions;
mod kernels;
mod lanes;
mod scalar;
pub mod simd;

pub use cpu::Cpu;
pub use driver::Variants;
pub use num_complex::Complex64;
