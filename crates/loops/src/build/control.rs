//! Loops, branches and checks. Each construct is opened, filled by the caller, and closed.

use hlolift_ir::ErrorKind;

use super::{Affine, Builder, Hoist, Range};
use crate::{
    BlockId, Branch, Carried, Counter, Failure, Function, FunctionId, Kind, Loop, Node, Parallel, Statement, Value,
};

/// A loop whose body is being built.
pub(crate) struct OpenLoop {
    /// The number of the iteration; 0 in a loop without a counter.
    pub iteration: Affine,
    /// The state, as this iteration finds it.
    pub state: Vec<Value>,
    initial: Vec<Value>,
    counter: Option<Counter>,
    body: BlockId,
}

/// A finished arm of a branch, with the values that it yields.
pub(crate) type Arm = (BlockId, Vec<Value>);

impl Builder {
    /// Opens a loop that runs `count` times, or until a [`Statement::ExitUnless`].
    pub fn open_loop(&mut self, count: Option<&Affine>, initial: &[Value], hoist: Hoist) -> OpenLoop {
        let may_be_empty = count.is_none_or(|count| !self.proves(&(count - 1)));
        let count = count.map(|count| (count, self.value(count)));
        let body = self.open(if may_be_empty && hoist == Hoist::Everything { Hoist::Arithmetic } else { hoist });
        let counter =
            count.map(|(count, value)| Counter { variable: self.variable_below(count), count: value, may_be_empty });
        OpenLoop {
            iteration: counter.map_or(0.into(), |counter| Affine::atom(counter.variable)),
            state: initial.iter().map(|&value| self.unknown(self.ty(value))).collect(),
            initial: initial.to_vec(),
            counter,
            body,
        }
    }

    /// Closes a loop, and returns its final state.
    pub fn close_loop(&mut self, open: OpenLoop, next: &[Value]) -> Vec<Value> {
        let next: Vec<_> =
            next.iter().zip(&open.state).map(|(&next, &current)| self.splat(next, self.ty(current).lanes)).collect();
        self.close();
        let carried: Vec<_> = itertools::izip!(open.initial, open.state, next)
            .map(|(initial, current, next)| Carried { initial, current, next, result: self.unknown(self.ty(current)) })
            .collect();
        let results = carried.iter().map(|it| if it.next == it.current { it.initial } else { it.result }).collect();
        let name = self.origin.name.clone();
        self.push(Statement::Loop(Box::new(Loop { name, counter: open.counter, carried, body: open.body })));
        results
    }

    /// A value of the current block that lies in `0..count`.
    pub(super) fn variable_below(&mut self, count: &Affine) -> Value {
        let variable = self.bind(Node::Bound, Kind::I64.into(), Range::new(0, self.bounds(count).high.max(1) - 1));
        self.assume(count - Affine::atom(variable) - 1);
        variable
    }

    pub fn open_arm(&mut self, hoist: Hoist) {
        self.open(hoist);
    }

    /// Closes an arm. The two arms of a branch must yield the same types.
    pub fn close_arm(&mut self, yielded: Vec<Value>) -> Arm {
        let block = self.block();
        self.close();
        (block, yielded)
    }

    /// Runs the first arm if `condition` holds and else the second, and returns what that arm yields.
    pub fn branch(&mut self, condition: Value, arms: [Arm; 2]) -> Vec<Value> {
        let results: Vec<_> = arms[0].1.iter().map(|&value| self.unknown(self.ty(value))).collect();
        let chosen = itertools::izip!(&arms[0].1, &arms[1].1, &results);
        let chosen = chosen.map(|(&yes, &no, &result)| if yes == no { yes } else { result }).collect();
        self.push(Statement::Branch(Box::new(Branch { condition, arms, results })));
        chosen
    }

    /// Opens the body of a parallel loop, and returns the number of the task.
    pub fn open_task(&mut self, tasks: &Affine) -> Value {
        self.open(Hoist::Arithmetic);
        self.scopes.last_mut().expect("a scope was just opened").in_task = true;
        self.variable_below(tasks)
    }

    /// Closes a parallel loop. `dynamic_scratch` must not depend on the task.
    pub fn close_task(&mut self, task: Value, tasks: &Affine, dynamic_scratch: &Affine) {
        let function = Function { task: Some(task), ..Function::new(self.origin.name.clone(), self.block()) };
        self.close();
        self.program.functions.push(function);
        let function = FunctionId::new(self.program.functions.len() - 1);
        let (tasks, dynamic_scratch) = (self.value(tasks), self.value(dynamic_scratch));
        self.push(Statement::Parallel(Box::new(Parallel { function, tasks, dynamic_scratch })));
    }

    /// Refuses the call unless `condition` holds. Each `{}` of the message stands for one of `values`.
    pub fn check(&mut self, condition: Value, kind: ErrorKind, message: impl FnOnce() -> String, values: &[&Affine]) {
        if self.bits(condition) == Some(1)
            || self.scopes.iter().any(|scope| self.checked.contains(&(condition, scope.block)))
        {
            return;
        }
        self.checked.insert((condition, self.block()));
        let values = values.iter().map(|value| self.value(value)).collect();
        self.program.failures.push(Failure { kind, origin: self.origin.clone(), message: message() });
        self.push(Statement::Check { condition, failure: self.program.failures.len() - 1, values });
    }
}
