//! Calls of the program's functions, and of the runtime's routines, checked against the signatures of their Rust types.

use std::mem::offset_of;

use hlolift_loops::{Argument, BufferId, FunctionId, Home, Kind, Parallel, Value, cost};
use hlolift_runtime::abi::{Number, Reserve, Routine};
use hlolift_runtime::signature::{Signature, Type};

use super::{Parameter, Places, Registers};
use crate::compile::Symbol;

pub(crate) trait Calls<'a>: Places<'a> {
    /// Calls a routine that has no result.
    fn call_plainly(&mut self, callee: Symbol, arguments: &[Self::Register]);
    /// Calls a routine or a function, and returns its status unless all is well.
    fn call_or_leave(&mut self, callee: Symbol, arguments: &[Self::Register]);
    /// A place in the memory on the stack for what any call is passed, which grows to hold so many bytes from there.
    fn in_frame(&mut self, offset: usize, bytes: usize) -> Self::Place;

    /// A routine takes the context and a struct of the words, and returns a status; or it takes just the words.
    fn call_routine(&mut self, routine: Routine, arguments: &[Argument]) {
        let word = |this: &mut Self, position: usize| match &arguments[position] {
            Argument::Word(value) => this.scalar(*value),
            Argument::Input(address) | Argument::Output(address) => {
                let place = this.locate(address);
                this.pointer(place)
            }
        };
        let Signature { parameters, result, .. } = signature(routine);
        if let [Type::Context, Type::Struct { .. }] = parameters {
            return self.call_with_struct(routine, arguments.len(), word);
        }
        let fits = |(parameter, argument): (&Type, &Argument)| match argument {
            Argument::Word(_) => *parameter == Type::Word,
            Argument::Input(_) => *parameter == Type::Input,
            Argument::Output(_) => matches!(parameter, Type::Input | Type::Output),
        };
        let agrees =
            result.is_none() && parameters.len() == arguments.len() && parameters.iter().zip(arguments).all(fits);
        assert!(agrees, "{routine:?} takes {parameters:?}, not {arguments:?}");
        let words: Registers<_> = (0..arguments.len()).map(|position| word(self, position)).collect();
        self.call_plainly(Symbol::Routine(routine), &words);
    }

    /// Calls a routine that takes the context and a struct of `words` words, each of which `word` makes.
    fn call_with_struct(&mut self, routine: Routine, words: usize, word: impl Fn(&mut Self, usize) -> Self::Register) {
        let bytes = match *signature(routine).parameters {
            [Type::Context, Type::Struct { bytes, fewest_words, most_words }]
                if (fewest_words..=most_words).contains(&words) =>
            {
                bytes
            }
            ref parameters => panic!("{routine:?} takes {parameters:?}, not a struct of {words} words"),
        };
        for position in 0..words {
            let (word, place) = (word(self, position), self.in_frame(8 * position, 8));
            self.write_word(place, word);
        }
        let start = self.in_frame(0, bytes);
        let arguments = [self.parameter(Parameter::Context), self.pointer(start)];
        self.call_or_leave(Symbol::Routine(routine), &arguments);
    }

    /// Finds memory for a buffer of dynamic size, and keeps the pointer in the arena.
    fn define(&mut self, buffer: BufferId, bytes: Value) {
        let buffer = &self.program()[buffer];
        let (routine, slot) = match buffer.home {
            _ if buffer.bytes.is_some() => return,
            Home::Slot(slot) => (Routine::Reserve, slot),
            Home::Result(result) => (Routine::ReserveResult, result),
            home => unreachable!("a buffer in {home:?} has a static size"),
        };
        let words = [self.word(slot as i64), self.scalar(bytes), self.word(0)];
        self.call_with_struct(routine, words.len(), |_, position| words[position]);
        let found = self.in_frame(offset_of!(Reserve, data), 8);
        let (data, cell) = (self.read_word(found), self.in_arena(buffer.offset));
        self.write_word(cell, data);
    }

    fn copy(&mut self, to: BufferId, from: BufferId, bytes: Value) {
        let [to, from] = [to, from].map(|buffer| {
            let base = self.base(buffer);
            self.offset(base, self.start(buffer))
        });
        if let Some(bytes @ ..=cost::INLINE_COPY_BYTES) = self.program().bits(bytes) {
            return self.copy_in_line(to, from, bytes as usize);
        }
        let arguments = [self.pointer(to), self.pointer(from), self.scalar(bytes)];
        self.call_plainly(Symbol::Routine(Routine::Copy), &arguments);
    }

    fn parallel(&mut self, &Parallel { function, tasks, dynamic_scratch }: &Parallel) {
        let scratch = self.scalar(dynamic_scratch);
        let scratch = self.offset(scratch, self.program()[function].scratch_bytes as i64);
        let (task, arena) = (self.address(Symbol::Function(function)), self.parameter(Parameter::Arena));
        let words = [task, arena, self.scalar(tasks), self.pointer(scratch)];
        self.call_with_struct(Routine::Parallel, words.len(), |_, position| words[position]);
    }

    fn invoke(&mut self, function: FunctionId) {
        let arguments = [Parameter::Context, Parameter::Arena].map(|it| self.parameter(it));
        self.call_or_leave(Symbol::Function(function), &arguments);
    }
}

pub(crate) fn signature(routine: Routine) -> Signature {
    routine.signature().unwrap_or_else(|| panic!("the runtime has no {routine:?}"))
}

pub(crate) fn number(kind: Kind) -> Number {
    if kind == Kind::F32 { Number::F32 } else { Number::F64 }
}
