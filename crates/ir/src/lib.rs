//! The instruction graph: modules, computations, instructions, shapes and literals, with shape
//! inference, a verifier, a builder and a printer.

mod attributes;
mod builder;
mod call_graph;
mod element;
mod error;
mod infer;
pub mod limits;
mod literal;
mod module;
mod op;
mod opcode;
mod shape;
mod verify;

pub use attributes::*;
pub use builder::Builder;
pub use call_graph::SideEffects;
pub use element::{Element, ElementType};
pub use error::{Error, ErrorKind, Result, Span};
pub use infer::infer;
pub use literal::Literal;
pub use module::{Computation, ComputationId, Instruction, InstructionId, Module, Operands, Origin};
pub use op::{BinaryOp, Op, UnaryOp};
pub use shape::{ArrayShape, Axes, Dim, Dims, Shape, SizeName};
pub use verify::verify;
