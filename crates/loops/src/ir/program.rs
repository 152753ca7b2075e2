//! A whole lowered program: its tables, buffers and functions.

use std::sync::Arc;

use hlolift_ir::{ArrayShape, CustomCall, Error, ErrorKind, Literal, Origin};
use rustc_hash::FxHashMap;

use crate::{BlockId, Definition, Node, Statement, Target, Value};

key!(
    /// A range of memory that holds one array at a time.
    BufferId, "b", buffers: Buffer
);

key!(
    /// A piece of the program that is compiled on its own.
    FunctionId, "f", functions: Function
);

impl FunctionId {
    /// The function that the host calls.
    pub const ENTRY: Self = Self::new(0);
}

/// A program of loops, ready for a code generator.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub(crate) values: Vec<Definition>,
    pub(crate) blocks: Vec<Vec<Statement>>,
    pub(crate) buffers: Vec<Buffer>,
    pub(crate) functions: Vec<Function>,
    /// The machine that it is scheduled for.
    pub target: Target,
    /// The arrays that [`Home::Constant`] refers to.
    pub constants: Vec<Literal>,
    /// Where in the arena each value is kept that one function binds and another uses.
    pub cells: FxHashMap<Value, usize>,
    /// The size of the arena: all the static memory that a call needs, but for each thread's scratch.
    pub arena_bytes: usize,
    /// The number of workspace slots, for buffers of dynamic size.
    pub slots: usize,
    /// What each [`Statement::Check`] reports.
    pub failures: Vec<Failure>,
    /// What each call of the host passes.
    pub host_calls: Vec<HostCall>,
    /// What its marks stand for, if it is profiled. The first is all that lies outside the others.
    pub kernels: Vec<Kernel>,
}

impl Program {
    /// The functions, the entry first.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = FunctionId> + use<> {
        (0..self.functions.len()).map(FunctionId::new)
    }

    pub(crate) fn buffers(&self) -> impl Iterator<Item = BufferId> + use<> {
        (0..self.buffers.len()).map(BufferId::new)
    }

    /// Adds room for a scalar or a vector at the end of the arena, and returns its offset.
    pub(crate) fn grow_arena(&mut self, bytes: usize) -> usize {
        let offset = self.arena_bytes.next_multiple_of(bytes.min(16));
        self.arena_bytes = offset + bytes;
        offset
    }

    /// The bits of a scalar constant, or of a vector with one constant in every lane.
    pub fn bits(&self, value: Value) -> Option<i64> {
        match self[value].node {
            Node::Constant(bits) => Some(bits),
            Node::Splat(lane) => self.bits(lane),
            _ => None,
        }
    }

    /// Whether a value is made wherever it is used, and so has no statement: a constant, a vector of
    /// constants, or the base of a buffer that never moves.
    pub fn is_immediate(&self, value: Value) -> bool {
        let is_constant = |lane: &Value| matches!(self[*lane].node, Node::Constant(_));
        match &self[value].node {
            Node::Constant(_) => true,
            Node::Splat(lane) => is_constant(lane),
            Node::Pack(lanes) => lanes.iter().all(is_constant),
            Node::Base(buffer) => self[*buffer].bytes.is_some(),
            _ => false,
        }
    }
}

/// Memory for an array.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// Its size, unless that is dynamic and it needs memory of its own.
    pub bytes: Option<usize>,
    /// Where it is.
    pub home: Home,
    /// Its place in its home. If `bytes` is `None`, the place in the arena of a pointer to it.
    pub offset: usize,
}

/// Where a buffer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    /// In the arena.
    Arena,
    /// In a slot of the workspace.
    Slot(usize),
    /// In the scratch memory of the running task.
    Scratch,
    /// In that scratch memory, after all that has a static size.
    DynamicScratch,
    /// It is one of the flattened arguments.
    Argument(usize),
    /// It is one of the flattened results.
    Result(usize),
    /// It is one of [`Program::constants`].
    Constant(usize),
}

/// A piece of the program. Functions share values through [`Program::cells`], and do not recurse.
#[derive(Clone, Debug)]
pub struct Function {
    /// The instruction that it computes, for profiles.
    pub name: Arc<str>,
    /// Its statements.
    pub body: BlockId,
    /// For the body of a parallel loop, the number of the task.
    pub task: Option<Value>,
    /// The static scratch memory of a task.
    pub scratch_bytes: usize,
    /// Whether it is worth a good register allocator.
    pub is_hot: bool,
    /// Roughly how many machine instructions it has.
    pub size: usize,
    /// The values that it uses and does not bind. Those of a hot function are ready when it starts.
    pub imports: Vec<Value>,
}

impl Function {
    pub(crate) fn new(name: Arc<str>, body: BlockId) -> Self {
        Self { name, body, task: None, scratch_bytes: 0, is_hot: false, size: 0, imports: Vec::new() }
    }
}

/// Why a call may be refused.
#[derive(Clone, Debug)]
pub struct Failure {
    pub(crate) kind: ErrorKind,
    pub(crate) origin: Origin,
    /// Each `{}` stands for one of the check's values.
    pub(crate) message: String,
}

impl Failure {
    /// The error for a call in which the check failed with the given values.
    pub fn error(&self, values: &[i64]) -> Error {
        let message =
            values.iter().fold(self.message.clone(), |text, value| text.replacen("{}", &value.to_string(), 1));
        Error::new(self.kind, format!("`{}`: {message}", self.origin.name)).at(self.origin.span)
    }
}

/// A `custom-call` of a function that the host registers.
#[derive(Clone, Debug)]
pub struct HostCall {
    /// The target and its configuration.
    pub call: Arc<CustomCall>,
    /// The flattened operands.
    pub operands: Vec<ArrayShape>,
    /// The flattened results.
    pub results: Vec<ArrayShape>,
}

/// The code of one instruction and of all that is fused into it. Its figures are estimates, with a guess for each dynamic size.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The instruction.
    pub origin: Origin,
    /// The arrays that it reads and writes.
    pub shapes: String,
    /// The elements of its result.
    pub elements: f64,
    /// The bytes that it reads and writes for those.
    pub bytes: f64,
    /// The operations that it does for those.
    pub operations: f64,
    /// Each of its instructions, with its part of the operations.
    pub parts: Vec<(Origin, f64)>,
}

impl Kernel {
    /// One of control flow, which has no figures of its own.
    pub(crate) fn new(origin: Origin) -> Self {
        Self { origin, shapes: String::new(), elements: 1.0, bytes: 0.0, operations: 0.0, parts: Vec::new() }
    }
}
