//! Scalar and wide math functions for code compiled by hlolift.

mod cpu;
pub mod simd;

pub use cpu::Cpu;
