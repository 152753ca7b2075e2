//! The instruction graph: modules, computations, instructions, shapes and literals, with shape
//! inference, a verifier, a builder and a printer.
#![forbid(unsafe_code)]

pub mod analysis;
mod assertion;
mod attributes;
mod broadcast;
mod builder;
mod call_graph;
mod dim;
mod dot;
mod element;
mod error;
mod float;
mod formula;
mod infer;
pub mod lapack;
pub mod limits;
mod literal;
mod module;
mod op;
mod opcode;
mod placement;
mod print;
mod shape;
mod verify;
mod window;

pub use assertion::unescaped;
pub use attributes::*;
pub use broadcast::{Broadcast, PerAxis, Stretch};
pub use builder::Builder;
pub use call_graph::SideEffects;
pub use dim::{Dim, SizeName};
pub use element::{Element, ElementType};
pub use error::{Error, ErrorKind, Result, Span};
pub use float::{FloatFormat, Specials};
pub use formula::{Factor, Facts, Formula};
pub use infer::infer;
pub use literal::Literal;
pub use module::{Computation, ComputationId, Instruction, InstructionId, Module, Operands, Origin};
pub use op::{BinaryOp, Op, UnaryOp};
pub use placement::{Alias, Placement, Port, Sharding, devices};
pub use shape::{ArrayShape, Axes, Dims, Shape};
pub use verify::{verify, verify_built};
