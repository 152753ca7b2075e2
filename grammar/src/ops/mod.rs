//! Opcodes and attributes to typed ops. Each family has a table with a line or two for each opcode.

mod collective;
mod control;
mod custom_call;
mod elementwise;
mod linear;
mod movement;
mod window;

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use hlolift_ir::{ArrayShape, BinaryOp, Builder, ComputationId, Op, Operands, Result, Shape, UnaryOp};
use rustc_hash::FxHashMap;
use strum::VariantArray;

pub use self::custom_call::{custom_call, host_target};
pub use self::linear::convolution;
pub use self::window::window;
use crate::attributes::Attributes;
use crate::cursor::{BRACES, Cursor, Source};
use crate::scope::Computations;

/// What may follow any instruction, and cannot change its result.
pub const ANNOTATIONS: &[&str] = &[
    "metadata",
    "sharding",
    "frontend_attributes",
    "backend_config",
    "control-predecessors",
    "statistics",
    "origin",
    "parameter_replication",
    "result_accuracy",
];

/// All that is written of one instruction. It dereferences to the attributes, which is all that most ops need.
pub struct Written<'a, 'm, 't> {
    pub attributes: Attributes<'a, 't>,
    pub source: Source<'t>,
    pub computations: &'a Computations<'t>,
    pub builder: &'a mut Builder<'m>,
    /// An opcode that stands for several instructions adds all but the last, and puts that one's operands here.
    pub operands: &'a mut Operands,
    /// How the first operand's shape is spelt, if it is.
    pub operand_text: Option<&'t str>,
    /// The result's shape and its spelling, if it is written.
    pub result: Option<(&'a Shape, &'t str)>,
}

impl Written<'_, '_, '_> {
    fn operand(&self, position: usize) -> Option<&ArrayShape> {
        self.builder[*self.operands.get(position)?].shape.as_array()
    }

    fn computation(&mut self, key: &'static str) -> Result<ComputationId> {
        let computations = self.computations;
        self.required(key, |cursor: &mut Cursor| computations.read(cursor))
    }

    fn computation_list(&mut self, key: &'static str) -> Result<Vec<ComputationId>> {
        let computations = self.computations;
        self.required(key, |cursor: &mut Cursor| cursor.list(BRACES, |cursor| computations.read(cursor)))
    }
}

impl<'a, 't> Deref for Written<'a, '_, 't> {
    type Target = Attributes<'a, 't>;

    fn deref(&self) -> &Self::Target {
        &self.attributes
    }
}

impl DerefMut for Written<'_, '_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.attributes
    }
}

type Table = &'static [(&'static str, fn(&mut Written) -> Result<Op>)];

/// How an opcode becomes an op.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// Its argument is a number.
    Parameter,
    /// Its argument is a literal.
    Constant,
    /// It can stand for several instructions.
    CustomCall,
    /// Its arguments are operands.
    Operation(Operation),
}

/// An opcode that takes operands.
#[derive(Clone, Copy)]
pub enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Other(fn(&mut Written) -> Result<Op>),
}

impl Operation {
    pub fn read(self, written: &mut Written) -> Result<Op> {
        match self {
            Self::Unary(op) => Ok(Op::Unary(op)),
            Self::Binary(op) => Ok(Op::Binary(op)),
            Self::Other(read) => read(written),
        }
    }
}

/// Every opcode.
pub static OPCODES: LazyLock<FxHashMap<&str, Meaning>> = LazyLock::new(|| {
    let families = [collective::OPS, control::OPS, elementwise::OPS, linear::OPS, movement::OPS, window::OPS];
    let unary = UnaryOp::VARIANTS.iter().map(|&op| (op.into(), Operation::Unary(op)));
    let binary = BinaryOp::VARIANTS.iter().map(|&op| (op.into(), Operation::Binary(op)));
    let others = families.into_iter().flatten().map(|&(opcode, read)| (opcode, Operation::Other(read)));
    let operations = unary.chain(binary).chain(others).map(|(opcode, op)| (opcode, Meaning::Operation(op)));
    let special =
        [("parameter", Meaning::Parameter), ("constant", Meaning::Constant), ("custom-call", Meaning::CustomCall)];
    operations.chain(special).collect()
});
