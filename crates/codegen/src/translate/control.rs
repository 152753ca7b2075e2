//! Loops, branches, and the ways out of a function.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, types};
use hlolift_loops::{Branch, Loop, Value};
use hlolift_runtime::abi::{Context, Status, status};
use smallvec::{SmallVec, smallvec};

use super::value::{register_count, register_type};
use super::{Registers, STATUS, Translator, WORD};
use crate::emitter::{Control, Places, Values};

type BlockArguments = SmallVec<[BlockArg; 8]>;

/// The way out of a loop before the end of an iteration.
pub(super) struct Exit {
    block: Block,
    state: BlockArguments,
}

impl<'a> Control<'a> for Translator<'a> {
    /// A counted loop tests its counter at the bottom, and before the first iteration only if it may be empty.
    fn repeat(&mut self, looped: &Loop) {
        let (header, after) = (self.new_block(), self.new_block());
        let initial = self.block_arguments(looped.carried.iter().map(|carried| carried.initial));
        let mut first = initial.clone();
        let counter = looped.counter.map(|counter| (counter, self.scalar(counter.count)));
        let start = counter.map(|_| self.word(0));
        first.extend(start.map(BlockArg::from));
        let entry = match counter.zip(start) {
            Some(((counter, count), start)) if counter.may_be_empty => {
                let has_work = self.code.ins().icmp(IntCC::SignedGreaterThan, count, start);
                self.code.ins().brif(has_work, header, &first, after, &initial)
            }
            _ => self.code.ins().jump(header, &first),
        };
        let outer = self.preheader;
        self.preheader = outer.or(Some(entry));

        self.enter(header);
        let state = self.receive(header, looped.carried.iter().map(|carried| carried.current));
        let counter = counter.map(|(counter, count)| {
            let variable = self.code.func.dfg.append_block_param(header, WORD);
            self.bind(counter.variable, smallvec![variable]);
            (variable, self.program.bits(counter.count), count)
        });
        self.exits.push(Exit { block: after, state });
        self.statements(looped.body);
        self.exits.pop();
        let last = self.block_arguments(looped.carried.iter().map(|carried| carried.next));
        if let Some((variable, constant, count)) = counter {
            let following = self.code.ins().iadd_imm_s(variable, 1);
            let count = constant.map_or(count, |count| self.word(count));
            let has_more = self.code.ins().icmp(IntCC::SignedLessThan, following, count);
            let next: BlockArguments = last.iter().copied().chain([following.into()]).collect();
            self.code.ins().brif(has_more, header, &next, after, &last);
        } else {
            self.code.ins().jump(header, &last);
        }

        self.preheader = outer;
        self.forget_invariants();
        self.enter(after);
        self.receive(after, looped.carried.iter().map(|carried| carried.result));
    }

    fn exit_unless(&mut self, condition: Value) {
        let (condition, rest) = (self.scalar(condition), self.new_block());
        let exit = self.exits.last().expect("an exit is in a loop");
        self.code.ins().brif(condition, rest, &[], exit.block, &exit.state);
        self.enter(rest);
    }

    fn branch(&mut self, branch: &Branch) {
        let (condition, starts, after) =
            (self.scalar(branch.condition), [self.new_block(), self.new_block()], self.new_block());
        self.code.ins().brif(condition, starts[0], &[], starts[1], &[]);
        for (start, (arm, yielded)) in starts.into_iter().zip(&branch.arms) {
            self.enter(start);
            if branch.is_likely && start == starts[1] {
                self.code.func.layout.set_cold(start);
            }
            self.statements(*arm);
            let yielded = self.block_arguments(yielded.iter().copied());
            self.code.ins().jump(after, &yielded);
            self.forget_invariants();
        }
        self.enter(after);
        self.receive(after, branch.results.iter().copied());
    }

    fn check(&mut self, condition: Value, failure: usize, values: &[Value]) {
        let (condition, rest, failed) = (self.scalar(condition), self.new_block(), self.new_block());
        self.code.ins().brif(condition, rest, &[], failed, &[]);
        self.enter_cold(failed);
        let status = self.report(failure, values);
        self.leave(status);
        self.forget_invariants();
        self.enter(rest);
    }

    /// With its optimiser off, Cranelift leaves the load of the flag where it is.
    fn poll(&mut self) {
        let flag = self.context_field(offset_of!(Context, cancelled));
        let place = self.offset(flag, 0);
        let is_set = self.read(place, types::I8, 1)[0];
        let (cancelled, rest) = (self.new_block(), self.new_block());
        self.code.ins().brif(is_set, cancelled, &[], rest, &[]);
        self.enter_cold(cancelled);
        self.leave(status::CANCELLED);
        self.enter(rest);
    }
}

impl Translator<'_> {
    pub fn leave(&mut self, status: Status) {
        let status = self.code.ins().iconst(STATUS, i64::from(status));
        self.code.ins().return_(&[status]);
    }

    pub fn new_block(&mut self) -> Block {
        self.code.func.dfg.make_block()
    }

    fn block_arguments(&mut self, values: impl Iterator<Item = Value>) -> BlockArguments {
        values.flat_map(|value| self.standard(value)).map(BlockArg::from).collect()
    }

    /// Binds values to new parameters of a block, and returns those.
    fn receive(&mut self, block: Block, values: impl Iterator<Item = Value>) -> BlockArguments {
        let mut parameters = BlockArguments::new();
        for value in values {
            let ty = self.program[value].ty;
            let registers: Registers = (0..register_count(register_type(ty), ty.lanes))
                .map(|_| self.code.func.dfg.append_block_param(block, register_type(ty)))
                .collect();
            parameters.extend(registers.iter().copied().map(BlockArg::from));
            self.bind(value, registers);
        }
        parameters
    }
}
