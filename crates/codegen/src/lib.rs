//! The loop IR to machine code, through Cranelift. This crate knows no HLO op.
//!
//! Each function of a program is translated to Cranelift's IR and compiled on its own, on any thread. The
//! pieces are then linked into one block of code, which goes into memory or into an object file.
//!
//! Cranelift's optimiser is off. The loop IR arrives with common values shared, invariants hoisted and
//! loops unrolled, and the translation picks the forms that Cranelift turns into single instructions.
//! Cranelift has no registers wider than 128 bits, so with AVX2 or AVX-512 the module `wide` compiles the functions that have vectors.

mod compile;
mod emitter;
mod isa;
mod jit;
mod link;
#[cfg(target_os = "macos")]
mod macos;
mod object;
mod platform;
mod text;
mod translate;
mod wide;

use hlolift_runtime::Cpu;

pub use jit::{Code, jit};
pub use object::object;
pub use platform::Platform;
pub use text::{assembly, clif};

/// How code is generated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Where the code will run. [`jit`] takes only this machine's.
    pub platform: Platform,
    /// The highest level of instructions to use. [`jit`] takes none above this machine's.
    pub cpu: Cpu,
    /// How many threads may compile a large program, the calling one included.
    pub threads: usize,
    /// Whether [`jit`] names its functions in `/tmp/perf-PID.map`, for Linux's `perf`.
    pub perf_map: bool,
    /// Whether Cranelift verifies each function before it compiles it.
    pub verify: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            platform: Platform::default(),
            cpu: Cpu::detect(),
            threads: 1,
            perf_map: false,
            verify: cfg!(debug_assertions),
        }
    }
}

/// A failure of Cranelift, which a valid program does not cause.
fn internal(cause: impl std::fmt::Debug) -> hlolift_ir::Error {
    hlolift_ir::Error::internal(format!("code generation failed: {cause:?}"))
}
