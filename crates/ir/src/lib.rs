//! The instruction graph: modules, computations, instructions, shapes and literals, with shape
//! inference, a verifier, a builder and a printer.

mod attributes;
mod element;
mod error;
mod literal;
mod module;
mod op;
mod shape;

pub use attributes::*;
pub use element::{Element, ElementType};
pub use error::{Error, ErrorKind, Result, Span};
pub use literal::Literal;
pub use module::{Computation, ComputationId, Instruction, InstructionId, Module, Operands, Origin};
pub use op::{BinaryOp, Op, UnaryOp};
pub use shape::{ArrayShape, Axes, Dim, Dims, Shape, SizeName};
