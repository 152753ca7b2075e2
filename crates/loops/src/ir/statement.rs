//! Statements: memory, calls and structured control flow.

use std::sync::Arc;

use hlolift_runtime::abi::Routine;

use crate::{Address, BufferId, FunctionId, Node, Program, Storage, Value};

key!(
    /// A list of statements. Its values are visible in the rest of it, and in the blocks inside it.
    BlockId, "block", blocks: Vec<Statement>
);

/// One step of a block.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Statement {
    /// Computes a value. Values for which [`Program::is_immediate`] holds need no statement.
    Let(Value),
    /// Starts the life of a buffer, and finds it `bytes` of memory if its size is dynamic.
    Define {
        buffer: BufferId,
        bytes: Value,
    },
    /// Writes the lanes of `value`, each of which fits the storage, to consecutive places.
    Store {
        address: Address,
        storage: Storage,
        value: Value,
    },
    /// Gives `to` the contents of `from`. If `defines`, it first does what `Define` does.
    Copy {
        to: BufferId,
        from: BufferId,
        bytes: Value,
        defines: bool,
    },
    /// Calls the runtime, and returns from the program if that fails.
    Call {
        routine: Routine,
        arguments: Vec<Argument>,
    },
    /// Unless `condition` holds, returns from the program with a failure and the numbers for its message.
    Check {
        condition: Value,
        failure: usize,
        values: Vec<Value>,
    },
    /// Returns from the program if the host has cancelled the call.
    Poll,
    /// Tells the host the size of an axis of a dynamic result.
    ResultSize {
        result: usize,
        axis: usize,
        size: Value,
    },
    Loop(Box<Loop>),
    /// Leaves the loop whose body this statement is directly in, unless the value is true.
    ExitUnless(Value),
    Branch(Box<Branch>),
    Parallel(Box<Parallel>),
    /// Runs a function that was cut out of this block.
    Invoke(FunctionId),
}

/// One word that is passed to a routine.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    /// An `I64`.
    Word(Value),
    /// A pointer into a buffer that the routine reads.
    Input(Address),
    /// A pointer into a buffer that the routine writes, and may read.
    Output(Address),
}

/// A loop.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The instruction that it computes, for profiles.
    pub name: Arc<str>,
    /// Without a counter, the loop ends at a [`Statement::ExitUnless`].
    pub counter: Option<Counter>,
    /// The values that one iteration hands to the next.
    pub carried: Vec<Carried>,
    /// One iteration.
    pub body: BlockId,
}

/// Counts the iterations of a loop from 0.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    /// The number of the iteration.
    pub variable: Value,
    /// How many there are; none if this is negative.
    pub count: Value,
    /// Whether `count` may be below 1.
    pub may_be_empty: bool,
}

/// One value of a loop's state.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    /// Its value before the first iteration.
    pub initial: Value,
    /// Its name in the body.
    pub current: Value,
    /// Its value for the next iteration.
    pub next: Value,
    /// Its name after the loop.
    pub result: Value,
}

/// A two-way branch.
#[derive(Clone, Debug)]
pub struct Branch {
    /// A scalar `Bool`.
    pub condition: Value,
    /// The block for true and the block for false, each with the values that it yields.
    pub arms: [(BlockId, Vec<Value>); 2],
    /// The names of the yielded values after the branch.
    pub results: Vec<Value>,
    /// Whether the condition nearly always holds.
    pub is_likely: bool,
}

/// A loop whose iterations may run on any threads. They cannot fail.
#[derive(Clone, Debug)]
pub struct Parallel {
    /// The body, which binds the number of the task.
    pub function: FunctionId,
    /// The number of tasks.
    pub tasks: Value,
    /// The scratch memory that a task needs after its function's static part.
    pub dynamic_scratch: Value,
}

/// How a statement touches a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Touch {
    Read,
    /// Writes some of it.
    Write,
    /// Makes its earlier contents irrelevant.
    Define,
}

impl Statement {
    /// The blocks directly inside it, which are part of the same function.
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> + use<> {
        let blocks = match self {
            Self::Loop(looped) => [Some(looped.body), None],
            Self::Branch(branch) => branch.arms.each_ref().map(|arm| Some(arm.0)),
            _ => [None; 2],
        };
        blocks.into_iter().flatten()
    }
}

impl Program {
    /// Calls `visit` on each value that a statement uses itself, outside its blocks or at their ends.
    pub fn uses(&self, statement: &Statement, mut visit: impl FnMut(Value)) {
        match statement {
            Statement::Let(value) => self[*value].node.operands(visit),
            Statement::Define { bytes: value, .. }
            | Statement::Copy { bytes: value, .. }
            | Statement::ResultSize { size: value, .. }
            | Statement::ExitUnless(value) => visit(*value),
            Statement::Store { address, value, .. } => [address.pointer, *value].into_iter().for_each(visit),
            Statement::Call { arguments, .. } => arguments.iter().for_each(|argument| match argument {
                Argument::Word(value) => visit(*value),
                Argument::Input(address) | Argument::Output(address) => visit(address.pointer),
            }),
            Statement::Check { condition, values, .. } => values.iter().chain([condition]).copied().for_each(visit),
            Statement::Loop(looped) => {
                looped.counter.iter().for_each(|counter| visit(counter.count));
                looped.carried.iter().flat_map(|carried| [carried.initial, carried.next]).for_each(visit);
            }
            Statement::Branch(branch) => {
                visit(branch.condition);
                branch.arms.iter().flat_map(|(_, yielded)| yielded).copied().for_each(visit);
            }
            Statement::Parallel(parallel) => [parallel.tasks, parallel.dynamic_scratch].into_iter().for_each(visit),
            Statement::Poll | Statement::Invoke(_) => {}
        }
    }

    /// Calls `visit` on each value that a statement binds.
    pub(crate) fn bindings(&self, statement: &Statement, mut visit: impl FnMut(Value)) {
        match statement {
            Statement::Let(value) => visit(*value),
            Statement::Loop(looped) => {
                looped.counter.iter().for_each(|counter| visit(counter.variable));
                looped.carried.iter().flat_map(|carried| [carried.current, carried.result]).for_each(visit);
            }
            Statement::Branch(branch) => branch.results.iter().copied().for_each(visit),
            _ => {}
        }
    }

    /// Calls `visit` on each buffer that a statement touches itself, outside its blocks.
    pub(crate) fn touches(&self, statement: &Statement, mut visit: impl FnMut(BufferId, Touch)) {
        match statement {
            Statement::Let(value) => {
                if let Node::Load { address, .. } | Node::Gather { address, .. } = self[*value].node {
                    visit(address.buffer, Touch::Read);
                }
            }
            Statement::Define { buffer, .. } => visit(*buffer, Touch::Define),
            Statement::Store { address, .. } => visit(address.buffer, Touch::Write),
            Statement::Copy { to, from, .. } => {
                visit(*to, Touch::Define);
                visit(*from, Touch::Read);
            }
            Statement::Call { arguments, .. } => arguments.iter().for_each(|argument| match argument {
                Argument::Word(_) => {}
                Argument::Input(address) => visit(address.buffer, Touch::Read),
                Argument::Output(address) => visit(address.buffer, Touch::Write),
            }),
            _ => {}
        }
    }

    /// The blocks directly inside a statement, the bodies of functions included.
    pub(crate) fn children(&self, statement: &Statement) -> impl Iterator<Item = BlockId> + use<> {
        let function = match statement {
            Statement::Parallel(parallel) => Some(parallel.function),
            Statement::Invoke(function) => Some(*function),
            _ => None,
        };
        statement.blocks().chain(function.map(|function| self[function].body))
    }
}
