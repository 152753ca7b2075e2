//! A compiler from XLA's HLO and StableHLO to native CPU code.
//!
//! ```
//! use hlolift::{Output, TensorView};
//!
//! let executable = hlolift::compile(
//!     "ENTRY main {
//!        x = f32[n] parameter(0)
//!        ROOT y = multiply(x, x)
//!      }",
//! )?;
//!
//! // The results come as new tensors,
//! let results = executable.run(&[TensorView::vector(&[1.0_f32, 2.0, 3.0])])?;
//! assert_eq!(results[0].values::<f32>()?, [1.0, 4.0, 9.0]);
//!
//! // or go into the caller's memory, and then nothing is copied or allocated.
//! let mut squares = [0.0_f32; 2];
//! executable.run_into(&[TensorView::vector(&[4.0_f32, 5.0])], &mut [Output::slice(&mut squares)])?;
//! assert_eq!(squares, [16.0, 25.0]);
//! # Ok::<(), hlolift::Error>(())
//! ```
//!
//! A [`Program`] is parsed or built, and compiles under some [`Options`] to an [`Executable`]. Arrays are
//! row-major, whatever layout the text names. Tuples are flattened depth first on both sides of a call,
//! and tokens are left out.
//!
//! The feature `ndarray` converts between this crate's tensors and the views of that one.
#![deny(unsafe_code)]

mod assertions;
mod control;
mod custom_call;
mod devices;
mod donation;
mod error;
mod executable;
mod inspect;
mod interpreted;
mod lines;
mod native;
#[cfg(feature = "ndarray")]
mod ndarray;
mod options;
mod output;
mod profile;
mod program;
mod rounding;
mod signature;
mod source;
mod stack;
mod tensor;
mod view;

pub use control::Control;
pub use custom_call::{Call, RawResult};
pub use error::{Error, ErrorKind, Mismatch, Result};
pub use executable::{Executable, Phase};
pub use half::{bf16, f16};
pub use hlolift_codegen::Platform;
pub use hlolift_grammar::{Donation, PythonLine};
pub use hlolift_ir::{ArrayShape, Dim, Element, ElementType};
pub use hlolift_runtime::{Cpu, HostError};
pub use inspect::{Fault, Observation};
pub use native::Object;
pub use num_complex::{Complex32, Complex64};
pub use options::{Backend, Options};
pub use output::Output;
pub use profile::{Kernel, Profile, Profiler};
pub use program::{Emit, Program};
pub use signature::{Parameter, Signature};
pub use source::{Location, Provenance, Warning};
pub use tensor::Tensor;
pub use view::TensorView;

/// The graph that a [`Program`] holds: build one with [`ir::Builder`], or rewrite one in a pass.
pub mod ir {
    // Modules.
    pub use hlolift_ir::{
        Alias, Builder, Computation, ComputationId, Instruction, InstructionId, Module, Operands, Origin,
    };
    // Ops, and their attributes.
    pub use hlolift_ir::{
        BatchNormKind, BinaryOp, Collective, Convolution, CustomCall, Direction, DotDimensions, Epsilon, FftKind,
        Gather, GridIndexing, ImageAxes, Indexing, KernelAxes, Lapack, Op, PadAxis, Padding, RaggedDot, RngAlgorithm,
        SliceAxis, Target, Transposition, TriangularSolve, UnaryOp, Window, WindowAxis,
    };
    // Shapes and values.
    pub use hlolift_ir::{
        ArrayShape, Axes, Dim, Dims, Element, ElementType, Literal, Placement, Port, Shape, Sharding, SizeName,
    };
    // Checks.
    pub use hlolift_ir::{Error, ErrorKind, Result, Span, limits, verify};
}

/// The [`Pass`](passes::Pass) trait for your own passes. [`Pipeline::from_names`](passes::Pipeline::from_names) gives
/// the built-in ones.
pub mod passes {
    pub use hlolift_passes::{Dce, Pass, Pipeline, rewrite};
}

/// Compiles HLO or StableHLO text under the default [`Options`]. [`Program`] gives more control.
///
/// ```
/// let executable = hlolift::compile("ENTRY main { ROOT answer = s32[] constant(42) }")?;
/// assert_eq!(executable.run(&[])?[0].values::<i32>()?, [42]);
/// # Ok::<(), hlolift::Error>(())
/// ```
pub fn compile(text: &str) -> Result<Executable> {
    Program::parse(text)?.compile(&Options::default())
}
