//! What the two emitters have in common: the meaning of each statement, and the contract with the runtime.
//!
//! An emitter says how it moves words, calls and branches. The rest is written here once, in terms of those.

mod call;
mod memory;
mod vector;

use hlolift_loops::{BlockId, Branch, Loop, Program, Statement, Value};
use smallvec::SmallVec;

pub(crate) use self::call::{Calls, number, signature};
pub(crate) use self::memory::{Invariant, Places};
pub(crate) use self::vector::{MASK_DEPTH, pairing, repeated_bytes};

/// The parameters of every function are the context and the arena. A task also gets its number and its scratch memory.
#[derive(Clone, Copy)]
pub(crate) enum Parameter {
    Context,
    Arena,
    Task,
    Scratch,
}

/// The registers that hold one value.
pub(crate) type Registers<R> = SmallVec<[R; 4]>;

pub(crate) trait Values<'a>: Sized {
    /// One of any number, each of which is written once.
    type Register: Copy;

    fn program(&self) -> &'a Program;
    fn parameter(&self, parameter: Parameter) -> Self::Register;
    fn scalar(&mut self, value: Value) -> Self::Register;
    fn word(&mut self, word: i64) -> Self::Register;
    /// Computes a value, and binds it.
    fn evaluate(&mut self, value: Value);
}

pub(crate) trait Control<'a>: Calls<'a> {
    fn repeat(&mut self, looped: &Loop);
    fn exit_unless(&mut self, condition: Value);
    fn branch(&mut self, branch: &Branch);
    /// Unless a condition holds, returns what [`Places::report`] gives.
    fn check(&mut self, condition: Value, failure: usize, values: &[Value]);
    fn poll(&mut self);

    fn statements(&mut self, block: BlockId) {
        for statement in &self.program()[block] {
            match *statement {
                Statement::Let(value) => self.evaluate(value),
                Statement::Define { buffer, bytes } => self.define(buffer, bytes),
                Statement::Store { ref address, storage, value } => {
                    let place = self.locate(address);
                    self.store(place, storage, value);
                }
                Statement::Copy { to, from, bytes, defines } => {
                    if defines {
                        self.define(to, bytes);
                    }
                    self.copy(to, from, bytes);
                }
                Statement::Call { routine, ref arguments } => self.call_routine(routine, arguments),
                Statement::Check { condition, failure, ref values } => self.check(condition, failure, values),
                Statement::Poll => self.poll(),
                Statement::ResultSize { result, axis, size } => self.set_result_size(result, axis, size),
                Statement::Loop(ref looped) => self.repeat(looped),
                Statement::ExitUnless(condition) => self.exit_unless(condition),
                Statement::Branch(ref branch) => self.branch(branch),
                Statement::Parallel(ref parallel) => self.parallel(parallel),
                Statement::Invoke(function) => self.invoke(function),
            }
        }
    }
}
