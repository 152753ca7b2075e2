//! Loops, branches, and the ways out of a function.

use std::mem::offset_of;

use hlolift_loops::{Branch, Loop, Value};
use hlolift_runtime::abi::{Context, Status, status};
use iced_x86::Code::*;
use iced_x86::{ConditionCode, Register};
use itertools::izip;
use smallvec::smallvec;

use super::{Block, Selector, Variables, class};
use crate::emitter::{Control, Places, Values};
use crate::wide::machine::Operand::{self, Byte, Fixed, Number};
use crate::wide::machine::Width::{Int, Long};
use crate::wide::machine::{self, Carried, Class, Memory, Role, Step, Variable, opposite};

impl<'a> Control<'a> for Selector<'a> {
    fn repeat(&mut self, looped: &Loop) {
        let mut initial = self.flattened(looped.carried.iter().map(|carried| carried.initial));
        let count = looped.counter.map(|counter| self.integer_operand(counter.count));
        initial.extend(count.map(|_| self.word(0)));
        let outer = self.preheader;
        self.preheader = outer.or(Some(self.blocks.len() - 1));
        let (body, (current, next)) = self.nested(|this| {
            let mut current = this.receive(looped.carried.iter().map(|carried| carried.current));
            let variable = looped.counter.map(|counter| this.receive([counter.variable].into_iter())[0]);
            this.statements(looped.body);
            let mut next = this.flattened(looped.carried.iter().map(|carried| carried.next));
            if let Some((variable, count)) = variable.zip(count) {
                let following = this.emit(Lea_r64_m, Long, &[Operand::Memory(Memory::at(variable, 1))]);
                this.compare_integers(64, following, count);
                current.push(variable);
                next.push(following);
            }
            (current, next)
        });
        self.preheader = outer;
        let skip = looped.counter.filter(|counter| counter.may_be_empty).map(|counter| {
            let count = self.scalar(counter.count);
            self.compare_integers(64, count, Number(0, Long));
            ConditionCode::le
        });
        let results: Vec<_> =
            current.iter().map(|it| self.variable(self.output.variables[it.position()].class())).collect();
        let state = izip!(initial, current, next, &results).map(|(initial, current, next, &result)| Carried {
            initial,
            current,
            next,
            result,
        });
        self.push(Step::Loop(Box::new(machine::Loop {
            state: state.collect(),
            skip,
            body,
            again: count.map(|_| ConditionCode::l),
        })));
        self.name(looped.carried.iter().map(|carried| carried.result), &results);
    }

    fn exit_unless(&mut self, condition: Value) {
        let holds = self.test(condition);
        self.push(Step::Exit(opposite(holds)));
    }

    fn branch(&mut self, branch: &Branch) {
        let arms = branch.arms.each_ref().map(|(arm, yielded)| {
            self.nested(|this| {
                this.statements(*arm);
                this.flattened(yielded.iter().copied())
            })
        });
        let results: Vec<_> =
            arms[0].1.iter().map(|it| self.variable(self.output.variables[it.position()].class())).collect();
        let condition = self.test(branch.condition);
        self.push(Step::Branch(Box::new(machine::Branch {
            condition,
            arms,
            results: results.clone(),
            is_likely: branch.is_likely,
        })));
        self.name(branch.results.iter().copied(), &results);
    }

    fn check(&mut self, condition: Value, failure: usize, values: &[Value]) {
        let (report, ()) = self.nested(|this| {
            let status = this.report(failure, values);
            this.leave(status, ConditionCode::None);
        });
        let (condition, arms) = (self.test(condition), [Default::default(), (report, Vec::new())]);
        self.push(Step::Branch(Box::new(machine::Branch { condition, arms, results: Vec::new(), is_likely: true })));
    }

    fn poll(&mut self) {
        let flag = self.context_field(offset_of!(Context, cancelled));
        self.perform(Role::Test, Cmp_rm8_imm8, &[Operand::Memory(Memory::at(flag, 0)), Byte(0)]);
        self.leave(status::CANCELLED, ConditionCode::ne);
    }
}

impl Selector<'_> {
    fn leave(&mut self, status: Status, condition: ConditionCode) {
        self.perform(Role::Effect, Mov_r32_imm32, &[Fixed(Register::EAX), Number(status as i32, Int)]);
        self.push(Step::Leave(condition));
    }

    fn nested<T>(&mut self, fill: impl FnOnce(&mut Self) -> T) -> (Vec<Step>, T) {
        self.blocks_seen += 1;
        self.blocks.push(Block { number: self.blocks_seen, ..Block::default() });
        self.forget();
        let outcome = fill(self);
        self.forget();
        (self.blocks.pop().expect("it was opened above").steps, outcome)
    }

    /// Marks a place past which no load, shuffle or comparison is used again.
    pub fn forget(&mut self) {
        self.fresh.clear();
        self.shuffles.clear();
        self.conditions.clear();
    }

    fn flattened(&mut self, values: impl Iterator<Item = Value>) -> Vec<Variable> {
        values.flat_map(|value| self.standard(value)).collect()
    }

    /// Binds values to new variables, and returns those.
    fn receive(&mut self, values: impl Iterator<Item = Value> + Clone) -> Vec<Variable> {
        let classes =
            values.clone().map(|value| self.program[value].ty).flat_map(|ty| -> smallvec::SmallVec<[Class; 4]> {
                smallvec![class(ty); self.count(ty.lanes, ty.kind.bits())]
            });
        let variables: Vec<_> = classes.collect::<Vec<_>>().into_iter().map(|class| self.variable(class)).collect();
        self.name(values, &variables);
        variables
    }

    fn name(&mut self, values: impl Iterator<Item = Value>, mut variables: &[Variable]) {
        for value in values {
            let own = variables.split_off(..self.count(self.program[value].ty.lanes, self.kind(value).bits()));
            self.bind(value, Variables::from_slice(own.expect("there are variables for each value")));
        }
    }
}
