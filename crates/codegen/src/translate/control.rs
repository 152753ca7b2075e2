//! Loops, branches, and the ways out of a function.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, types};
use hlolift_loops::{Branch, Loop, Value};
use hlolift_runtime::abi::{Context, FAILURE_VALUES, Status, status};
use smallvec::{SmallVec, smallvec};

use super::value::{register_count, register_type};
use super::{Register, Registers, STATUS, Translator, WORD};

type BlockArguments = SmallVec<[BlockArg; 8]>;

/// The way out of a loop before the end of an iteration.
pub(super) struct Exit {
    block: Block,
    state: BlockArguments,
}

impl Translator<'_> {
    /// A counted loop tests its counter at the bottom, and before the first iteration only if it may be empty.
    pub fn repeat(&mut self, looped: &Loop) {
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
        self.block(looped.body, Some(&Exit { block: after, state }));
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

    pub fn exit_unless(&mut self, condition: Value, exit: &Exit) {
        let (condition, rest) = (self.scalar(condition), self.new_block());
        self.code.ins().brif(condition, rest, &[], exit.block, &exit.state);
        self.enter(rest);
    }

    pub fn branch(&mut self, branch: &Branch) {
        let (condition, starts, after) =
            (self.scalar(branch.condition), [self.new_block(), self.new_block()], self.new_block());
        self.code.ins().brif(condition, starts[0], &[], starts[1], &[]);
        for (start, (arm, yielded)) in starts.into_iter().zip(&branch.arms) {
            self.enter(start);
            if branch.is_likely && start == starts[1] {
                self.code.func.layout.set_cold(start);
            }
            self.block(*arm, None);
            let yielded = self.block_arguments(yielded.iter().copied());
            self.code.ins().jump(after, &yielded);
            self.forget_invariants();
        }
        self.enter(after);
        self.receive(after, branch.results.iter().copied());
    }

    pub fn check(&mut self, condition: Value, failure: usize, values: &[Value]) {
        assert!(values.len() <= FAILURE_VALUES, "a failure has too many values");
        let (condition, rest, failed) = (self.scalar(condition), self.new_block(), self.new_block());
        self.code.ins().brif(condition, rest, &[], failed, &[]);
        self.enter_cold(failed);
        let values: Registers = values.iter().map(|&value| self.scalar(value)).collect();
        let numbers = self.read_word(self.context, offset_of!(Context, failure));
        self.write(self.place(numbers, 0), &values);
        self.leave(status::FAILED + failure as Status);
        self.forget_invariants();
        self.enter(rest);
    }

    /// With its optimiser off, Cranelift leaves the load of the flag where it is.
    pub fn poll(&mut self) {
        let flag = self.context_field(offset_of!(Context, cancelled));
        let is_set = self.read(self.place(flag, 0), types::I8, 1)[0];
        let (cancelled, rest) = (self.new_block(), self.new_block());
        self.code.ins().brif(is_set, cancelled, &[], rest, &[]);
        self.enter_cold(cancelled);
        self.leave(status::CANCELLED);
        self.enter(rest);
    }

    /// Returns a status unless it is [`status::OK`].
    pub fn propagate(&mut self, status: Register) {
        let failure = *self.failure.get_or_insert_with(|| self.code.func.dfg.make_block());
        let rest = self.new_block();
        self.code.ins().brif(status, failure, &[status.into()], rest, &[]);
        self.enter(rest);
    }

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
