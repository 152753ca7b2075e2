//! What a custom call means.
//!
//! Each front end describes a call as a [`Call`], and [`resolve`] puts its meaning into the graph: a `custom-call`
//! with a typed [`Target`], or plain instructions. A new target is a line in a family's table, and a function.

mod approximate;
mod config;
mod gamma;
mod lapack;
mod padding;
mod placement;
mod sized;
mod sparse;
mod windows;

use std::sync::Arc;

use hlolift_ir::{ArrayShape, Builder, ComputationId, CustomCall, Error, InstructionId, Op, Result, Shape, Target};

pub use self::config::escaped;
use crate::attributes::Attributes;
use crate::cursor::Cursor;
use crate::emit::Emit;
use crate::shape::Layout;
use crate::suggest::excerpt;

/// A custom call as it is written, in whichever form.
pub struct Call<'a, 'm, 't> {
    pub builder: &'a mut Builder<'m>,
    pub name: &'t str,
    pub operands: &'a [InstructionId],
    /// HLO text may leave the result's shape out.
    pub result: Option<&'a Shape>,
    /// The `backend_config` as HLO text spells it, quotes or braces included; empty if there is none.
    pub config: Cursor<'t>,
    /// The layout of each array among the operands; empty if the call asks for none.
    pub operand_layouts: Vec<Layout>,
    /// The layout of each array of the result.
    pub result_layouts: Vec<Layout>,
    pub computations: Vec<ComputationId>,
    pub has_side_effect: bool,
    /// Those that only HLO text has, such as `window`. The front end refuses any that the target leaves unread.
    pub attributes: Attributes<'a, 't>,
}

/// Adds the instructions that a call stands for, and gives its result.
type Meaning = fn(&mut Call) -> Result<InstructionId>;

type Table = &'static [(&'static str, Meaning)];

const FAMILIES: &[Table] = &[
    approximate::TARGETS,
    gamma::TARGETS,
    padding::TARGETS,
    placement::TARGETS,
    sized::TARGETS,
    sparse::TARGETS,
    windows::TARGETS,
    CALLBACKS,
];

const CALLBACKS: Table = &[
    ("xla_ffi_python_cpu_callback", callback),
    ("xla_ffi_partitioned_python_cpu_callback", callback),
    ("xla_buffer_python_cpu_callback", callback),
    ("xla_python_cpu_callback", callback),
];

/// Adds the meaning of a call to its builder. A target that hlolift does not provide is left to the host.
pub fn resolve(call: &mut Call) -> Result<InstructionId> {
    meaning(call.name).unwrap_or(host)(call)
}

/// Whether hlolift provides this target.
pub fn is_provided(name: &str) -> bool {
    meaning(name).is_some()
}

fn meaning(name: &str) -> Option<Meaning> {
    let listed = FAMILIES.iter().copied().flatten().find(|(listed, _)| *listed == name);
    listed.map(|&(_, meaning)| meaning).or_else(|| lapack::meaning(name))
}

fn callback(call: &mut Call) -> Result<InstructionId> {
    call.keep(Target::PythonCallback)
}

fn host(call: &mut Call) -> Result<InstructionId> {
    // XLA's own targets call computations, such as the comparator of `TopK`. A function of the host cannot.
    if !call.computations.is_empty() {
        let name = excerpt(call.name);
        return Err(Error::unsupported(format!("the target `{name}`, which calls a computation, is not supported")));
    }
    call.keep(Target::Host)
}

impl<'a> Call<'a, '_, '_> {
    /// Adds the call as it is, for the back ends to run.
    fn keep(&mut self, target: Target) -> Result<InstructionId> {
        let call = CustomCall::new(self.name.into(), target, self.config.rest().into(), self.has_side_effect);
        self.replace(Op::CustomCall(Arc::new(call)), self.operands)
    }

    /// Adds the instruction that gives the call's result.
    fn replace(&mut self, op: Op, operands: &[InstructionId]) -> Result<InstructionId> {
        self.builder.emit_declared(op, operands, self.result)
    }

    /// The shape of an operand, if there is one at that position and it is an array.
    fn operand(&self, position: usize) -> Option<&ArrayShape> {
        self.builder[*self.operands.get(position)?].shape.as_array()
    }

    /// The result's shape, for a target whose operands do not decide it.
    fn written_result(&self) -> Result<&'a Shape> {
        self.result.ok_or_else(|| Error::invalid(format!("`{}` needs a written result shape", self.name)))
    }
}
