//! Calls of the runtime's routines, and of the program's other functions.

use std::mem::offset_of;

use hlolift_loops::{Argument, BufferId, FunctionId, Parallel, Value};
use hlolift_runtime::abi::{Math, Reserve, Routine};
use iced_x86::Code::{Lea_r64_m, Mov_r64_rm64};
use iced_x86::Register;

use super::Selector;
use crate::compile::Symbol;
use crate::routines::{self, Passing};
use crate::wide::machine::Width::Long;
use crate::wide::machine::{Class, Memory, Operand, Step, Variable};

impl Selector<'_> {
    pub fn call_routine(&mut self, routine: Routine, arguments: &[Argument]) {
        let word = |this: &mut Self, position: usize| match &arguments[position] {
            Argument::Word(value) => this.scalar(*value),
            Argument::Input(address) | Argument::Output(address) => {
                let place = this.locate(address);
                this.pointer(place)
            }
        };
        match routines::passing(routine, arguments) {
            Passing::Struct => self.call_with_struct(routine, arguments.len(), word),
            Passing::Registers => {
                let words: Vec<_> = (0..arguments.len()).map(|position| word(self, position)).collect();
                self.call(Symbol::Routine(routine), &words, None);
            }
        }
    }

    pub fn math(&mut self, function: Math, x: Value, y: Option<Value>) -> Variable {
        let routine = Routine::Scalar { function, number: routines::number(self.kind(x)), fma: true };
        let (operands, result) =
            (Vec::from_iter([x].into_iter().chain(y).map(|it| self.scalar(it))), self.variable(Class::Vector));
        self.call(Symbol::Routine(routine), &operands, Some(result));
        result
    }

    /// Finds memory for a buffer of dynamic size, and keeps the pointer in the arena.
    pub fn define(&mut self, buffer: BufferId, bytes: Value) {
        let Some((routine, slot)) = routines::reservation(&self.program[buffer]) else { return };
        let words = [self.word(slot as i64), self.scalar(bytes), self.word(0)];
        self.call_with_struct(routine, words.len(), |_, position| words[position]);
        let (data, cell) =
            (self.read_word(Memory::frame(offset_of!(Reserve, data))), self.in_arena(self.program[buffer].offset));
        self.write_word(cell, data);
    }

    pub fn parallel(&mut self, parallel: &Parallel) {
        let scratch = self.scalar(parallel.dynamic_scratch);
        let scratch = self.offset(scratch, self.program[parallel.function].scratch_bytes as i64);
        let words = [
            self.address(Symbol::Function(parallel.function)),
            self.arena(),
            self.scalar(parallel.tasks),
            self.pointer(scratch),
        ];
        self.call_with_struct(Routine::Parallel, words.len(), |_, position| words[position]);
    }

    pub fn invoke(&mut self, function: FunctionId) {
        self.call(Symbol::Function(function), &[self.context(), self.arena()], None);
        self.propagate();
    }

    /// Calls a routine that takes the context and a struct of `words` words, each of which `word` makes.
    fn call_with_struct(&mut self, routine: Routine, words: usize, word: impl Fn(&mut Self, usize) -> Variable) {
        self.output.argument_bytes = self.output.argument_bytes.max(routines::struct_bytes(routine, words));
        for position in 0..words {
            let word = word(self, position);
            self.write_word(Memory::frame(8 * position), word);
        }
        let arguments = self.emit(Lea_r64_m, Long, &[Operand::Memory(Memory::frame(0))]);
        self.call(Symbol::Routine(routine), &[self.context(), arguments], None);
        self.propagate();
    }

    pub fn call(&mut self, callee: Symbol, arguments: &[Variable], result: Option<Variable>) {
        self.push(Step::Call { callee, arguments: arguments.into(), result });
        self.forget();
    }

    pub fn address(&mut self, symbol: Symbol) -> Variable {
        self.push(Step::Address(symbol));
        self.emit(Mov_r64_rm64, Long, &[Operand::Fixed(Register::RAX)])
    }
}
