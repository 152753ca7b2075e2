//! Fourier transforms over the last one to three axes of dense arrays, as HLO's `fft` defines them.
//!
//! It allocates nothing: a [`Plan`] says what memory it needs, and its caller finds that.
//!
//! There is one kernel, which transforms a vector's worth of sequences side by side, one in each lane (`columns`).
//! The columns of an array lie that way already, and short rows are transposed to it (`rows`). A long row is taken
//! as a matrix, whose columns and then rows are transformed (`line`). A large prime factor becomes a
//! `convolution`, so every length takes time in proportion to `n log n`.
//!
//! Results depend on the sizes and the [`Cpu`] level, and never on how the work is shared between threads.

mod butterfly;
mod columns;
mod convolution;
mod crew;
mod factors;
mod lanes;
mod last_axis;
mod line;
mod passes;
mod plan;
mod point;
mod real;
mod rows;
mod tables;

pub use crew::{Crew, Task};
pub use hlolift_math::Cpu;
use hlolift_math::simd::{self, Float};
pub use plan::{Job, Need, Plan, Shape};

/// `f32` or `f64`. The methods are not generic, so that the kernels compile once, in this crate.
pub trait Element: Float {
    /// A plan without its tables, which can say what it needs but cannot run. No length is 0.
    fn sketch(shape: Shape, cpu: Cpu) -> Plan<Self>;

    /// Writes the plan that was sketched at the start of `memory`, and its tables after it.
    ///
    /// # Safety
    /// The machine has the sketch's level. All three are aligned to 64: `memory` has [`Plan::bytes`], and the others
    /// what [`Plan::need`] asks for any job.
    unsafe fn make(sketch: &Plan<Self>, memory: *mut u8, shared: *mut u8, scratch: *mut u8);

    /// Computes a batch of transforms, unless the crew gives up.
    ///
    /// # Safety
    /// The plan is where [`Element::make`] put it. `shared` and the crew's scratch are what [`Plan::need`] asks for
    /// the job, whose arrays have the plan's shape and do not overlap.
    unsafe fn run(plan: &Plan<Self>, job: Job<Self>, shared: *mut u8, crew: Crew) -> Option<()>;
}

/// Calls a method with the vectors of a level. AVX-512 takes those of AVX2, since wider ones would halve the lengths
/// that fit the first-level cache.
macro_rules! at_level {
    ($cpu:expr, $portable:ident, $avx2:ident, $method:ident $arguments:tt) => {
        match $cpu {
            Cpu::Avx2 | Cpu::Avx512 => Plan::$method::<lanes::$avx2> $arguments,
            Cpu::Portable => Plan::$method::<simd::$portable> $arguments,
        }
    };
}

macro_rules! element {
    ($type:ty, $portable:ident, $avx2:ident) => {
        impl Element for $type {
            fn sketch(shape: Shape, cpu: Cpu) -> Plan<Self> {
                at_level!(cpu, $portable, $avx2, sketch(shape, cpu))
            }

            unsafe fn make(sketch: &Plan<Self>, memory: *mut u8, shared: *mut u8, scratch: *mut u8) {
                // SAFETY: the contract is the caller's.
                unsafe { at_level!(sketch.cpu, $portable, $avx2, make(sketch, memory, shared, scratch)) }
            }

            unsafe fn run(plan: &Plan<Self>, job: Job<Self>, shared: *mut u8, crew: Crew) -> Option<()> {
                // SAFETY: the contract is the caller's.
                unsafe { at_level!(plan.cpu, $portable, $avx2, run(plan, job, shared, crew)) }
            }
        }
    };
}

element!(f32, F32x4, F32x8);
element!(f64, F64x2, F64x4);

#[cfg(test)]
mod tests;
