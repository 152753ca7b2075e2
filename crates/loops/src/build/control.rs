//! Loops, branches and tasks.

use super::{Affine, Builder, Hoist, Range};
use crate::{BlockId, Branch, Carried, Counter, Kind, Loop, Node, Parallel, Statement, Value};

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

/// A branch whose rare arm is being built.
pub(crate) struct OpenRare {
    condition: Value,
    usual: State,
    block: BlockId,
}

/// The values that one iteration hands to the next, or that an arm yields.
pub(crate) type State = Vec<Value>;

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
        let name = self.subject.origin.name.clone();
        self.push(Statement::Loop(Box::new(Loop { name, counter: open.counter, carried, body: open.body })));
        results
    }

    /// A value of the current block that lies in `0..count`.
    pub(super) fn variable_below(&mut self, count: &Affine) -> Value {
        let variable = self.bind(Node::Bound, Kind::I64.into(), Range::new(0, self.bounds(count).high.max(1) - 1));
        self.assume(count - Affine::atom(variable) - 1);
        variable
    }

    /// Emits one loop. Its body does not write what it loads, unless it says so by reloading.
    pub fn repeat(
        &mut self,
        count: &Affine,
        hoist: Hoist,
        state: &mut State,
        body: impl FnOnce(&mut Self, Affine, &mut State),
    ) {
        if self.bounds(count).high <= 0 {
            return;
        }
        if count.is(1) {
            return body(self, 0.into(), state);
        }
        let open = self.open_loop(Some(count), state, hoist);
        let mut next = open.state.clone();
        self.repeatedly(self.estimate(count), |code| body(code, open.iteration.clone(), &mut next));
        *state = self.close_loop(open, &next);
    }

    /// Emits a loop whose iterations may run on any threads. The body gets the number of the task.
    pub fn parallel(&mut self, tasks: &Affine, body: impl FnOnce(&mut Self, Affine)) {
        let block = self.open(Hoist::Arithmetic);
        self.scopes.last_mut().expect("a scope was just opened").in_task = true;
        let task = self.variable_below(tasks);
        self.repeatedly(self.estimate(tasks), |code| body(code, Affine::atom(task)));
        self.close();
        let function = self.program.add_function(&self.subject.origin.name, block);
        self.program[function].task = Some(task);
        let scratch = std::mem::take(&mut self.dynamic_scratch);
        let (tasks, dynamic_scratch) = (self.value(tasks), self.value(&scratch));
        self.push(Statement::Parallel(Box::new(Parallel { function, tasks, dynamic_scratch })));
    }

    /// Adds code that runs `times` as often as the code around it.
    pub fn repeatedly<T>(&mut self, times: f64, add: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frequency;
        self.frequency = (outer * times).min(1e12);
        let added = add(self);
        self.frequency = outer;
        added
    }

    /// Emits `arm` for each value that a scalar condition may have, and returns what the one that runs gives.
    /// The two must yield the same types.
    pub fn either(&mut self, condition: Value, hoist: Hoist, mut arm: impl FnMut(&mut Self, bool) -> State) -> State {
        if let Some(known) = self.bits(condition) {
            return arm(self, known != 0);
        }
        let arms = [true, false].map(|holds| {
            let (block, yielded) = (self.open(hoist), arm(self, holds));
            self.close();
            (block, yielded)
        });
        let results: Vec<_> = arms[0].1.iter().map(|&value| self.unknown(self.ty(value))).collect();
        let chosen = itertools::izip!(&arms[0].1, &arms[1].1, &results);
        let chosen = chosen.map(|(&yes, &no, &result)| if yes == no { yes } else { result }).collect();
        self.push(Statement::Branch(Box::new(Branch { condition, arms, results, is_likely: false })));
        chosen
    }

    /// Opens the arm that runs unless a mask holds in every lane, which it nearly always does. Then the values are `usual`.
    pub fn open_rare(&mut self, mask: Value, usual: &[Value]) -> OpenRare {
        OpenRare { condition: self.all(mask), usual: usual.to_vec(), block: self.open(Hoist::Nothing) }
    }

    /// Closes that arm with its own values, and returns those of the one that runs. Either may have only scalars.
    pub fn close_rare(&mut self, OpenRare { condition, usual, block }: OpenRare, rare: &[Value]) -> State {
        let lanes = self.most_lanes(&[&usual, rare].concat());
        let close = |code: &mut Self, block: BlockId, values: &[Value]| {
            let yielded: State = values.iter().map(|&value| code.splat(value, lanes)).collect();
            code.close();
            (block, yielded)
        };
        let (rare, block) = (close(self, block, rare), self.open(Hoist::Everything));
        let arms = [close(self, block, &usual), rare];
        let results: State = arms[0].1.iter().map(|&value| self.unknown(self.ty(value))).collect();
        self.push(Statement::Branch(Box::new(Branch { condition, arms, results: results.clone(), is_likely: true })));
        results
    }

    /// Emits code that changes a state only if a count is at least 1, and that knows so.
    pub fn if_positive(
        &mut self,
        count: &Affine,
        hoist: Hoist,
        state: &mut State,
        mut body: impl FnMut(&mut Self, &mut State),
    ) {
        let is_positive = self.is_non_negative(&(count - 1));
        let is_open = self.bits(is_positive).is_none();
        *state = self.either(is_positive, hoist, |code, is_positive| {
            let mut state = state.clone();
            if is_positive {
                if is_open {
                    code.assume(count - 1);
                }
                body(code, &mut state);
            }
            state
        });
    }

    /// Emits code that runs only if a scalar condition holds.
    pub fn when(&mut self, condition: Value, mut body: impl FnMut(&mut Self)) {
        self.either(condition, Hoist::Arithmetic, |code, holds| {
            if holds {
                body(code);
            }
            State::new()
        });
    }
}
