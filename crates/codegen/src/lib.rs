//! The loop IR to machine code, through Cranelift. This crate knows no HLO op.
//!
//! Each function of a program is translated to Cranelift's IR and compiled on its own, on any thread. The
//! pieces are then linked into one block of code, which goes into memory or into an object file.
//!
//! Cranelift's optimiser is off. The loop IR arrives with common values shared, invariants hoisted and
//! loops unrolled, and the translation picks the forms that Cranelift turns into single instructions.
//! Cranelift has no 256-bit registers, so the module `paired` encodes the plainest inner loops for AVX2 itself.

mod compile;
mod isa;
mod jit;
mod link;
mod object;
mod paired;
mod profile;
mod text;
mod translate;

use std::sync::Arc;

use hlolift_runtime::Cpu;

pub use jit::{Code, jit};
pub use object::object;
pub use profile::Profile;
pub use text::{assembly, clif};

/// How code is generated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The highest level of instructions to use. [`jit`] caps it to this machine's.
    pub cpu: Cpu,
    /// How many threads may compile a large program, the calling one included.
    pub threads: usize,
    /// Whether [`jit`] names its functions in `/tmp/perf-PID.map`, for Linux's `perf`.
    pub perf_map: bool,
    /// Where the code of [`jit`] notes which kernel is running.
    pub profile: Option<Arc<Profile>>,
    /// Whether Cranelift verifies each function before it compiles it.
    pub verify: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { cpu: Cpu::detect(), threads: 1, perf_map: false, profile: None, verify: cfg!(debug_assertions) }
    }
}

/// A failure of Cranelift, which a valid program does not cause.
fn internal(cause: impl std::fmt::Debug) -> hlolift_ir::Error {
    hlolift_ir::Error::internal(format!("code generation failed: {cause:?}"))
}
