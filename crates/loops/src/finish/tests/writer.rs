//! Writes programs over arrays of two words, with a copy wherever the value of an array must be kept.

use crate::{
    Address, Binary, BlockId, Branch, BufferId, Carried, Counter, Home, Kind, Loop, Node, Program, Relation, Statement,
    Storage, Value,
};

const WORD: Storage = Storage::Plain(Kind::I64);

#[derive(Clone, Copy)]
pub struct Array {
    buffer: BufferId,
    base: Value,
}

pub struct Writer {
    program: Program,
    block: BlockId,
    is_dynamic: bool,
    /// The size of the next arrays.
    bytes: Value,
    /// Whether the state of loops and the results of branches find their memory anew at each copy.
    pub is_resizable: bool,
}

impl Writer {
    pub fn new(is_dynamic: bool) -> Self {
        let mut program = Program::default();
        let (block, bytes) = (program.add_block(), program.add_value(Node::Constant(16), Kind::I64.into()));
        program.add_function("main", block);
        Self { program, block, is_dynamic, bytes, is_resizable: false }
    }

    pub fn finish(mut self, results: &[Array]) -> Program {
        for (position, result) in results.iter().enumerate() {
            let to = self.program.add_buffer(Home::Result(position), (!self.is_dynamic).then_some(16));
            self.copy(to, *result, true);
        }
        self.program
    }

    /// Goes on with a size that is not known to be the same.
    pub fn change_size(&mut self) {
        self.bytes = self.value(Node::Constant(16));
    }

    pub fn argument(&mut self) -> Array {
        let buffer = self.program.add_buffer(Home::Argument(0), Some(if self.is_dynamic { 0 } else { 16 }));
        self.array(buffer)
    }

    /// A temporary that depends on the argument.
    pub fn input(&mut self) -> Array {
        let argument = self.argument();
        self.mix(argument, argument)
    }

    /// A new array, each word of which is computed from the other word of `a` and `b`.
    pub fn mix(&mut self, a: Array, b: Array) -> Array {
        let buffer = self.temporary();
        self.push(Statement::Define { buffer, bytes: self.bytes });
        let mixed = self.array(buffer);
        for word in 0..2 {
            let (a, b) = (self.load(a, 1 - word), self.load(b, 1 - word));
            self.store_hash(mixed, word, a, b);
        }
        mixed
    }

    /// `array`, with a first word that is computed from `from`.
    pub fn update(&mut self, array: Array, from: Array) -> Array {
        let (a, b) = (self.load(from, 0), self.load(from, 1));
        let buffer = self.copied(array);
        let updated = self.array(buffer);
        self.store_hash(updated, 0, a, b);
        updated
    }

    pub fn repeat(
        &mut self,
        count: i64,
        is_counted: bool,
        initial: &[Array],
        step: impl FnOnce(&mut Self, &[Array]) -> Vec<Array>,
    ) -> Vec<Array> {
        let is_resizable = self.is_resizable;
        let buffers: Vec<_> = initial.iter().map(|&array| self.copied(array)).collect();
        let arrays = |this: &mut Self| buffers.iter().map(|&buffer| this.array(buffer)).collect::<Vec<_>>();
        let fixed = (!is_resizable).then(|| arrays(self));
        let [zero, one, count] = [0, 1, count].map(|number| self.value(Node::Constant(number)));
        let [variable, current, result] = [(); 3].map(|()| self.value(Node::Bound));
        let (body, next) = self.nested(|this| {
            if !is_counted {
                let goes_on = this.value(Node::Compare(Relation::Less, current, count));
                this.push(Statement::ExitUnless(goes_on));
            }
            let state = fixed.clone().unwrap_or_else(|| arrays(this));
            let saved: Vec<_> = step(this, &state).into_iter().map(|next| this.copied(next)).collect();
            for (&to, from) in buffers.iter().zip(saved) {
                this.push(Statement::Copy { to, from, bytes: this.bytes, defines: is_resizable });
            }
            this.value(Node::Binary(Binary::Add, current, one))
        });
        let counter = is_counted.then_some(Counter { variable, count, may_be_empty: true });
        let carried = vec![Carried { initial: zero, current, next, result }];
        self.push(Statement::Loop(Box::new(Loop { name: "while".into(), counter, carried, body })));
        fixed.unwrap_or_else(|| arrays(self))
    }

    /// What the first arm gives if the first word of `choice` is the smaller, and else what the second does.
    pub fn branch(&mut self, choice: Array, mut arm: impl FnMut(&mut Self, bool) -> Array) -> Array {
        let (a, b) = (self.load(choice, 0), self.load(choice, 1));
        let (condition, buffer) = (self.value(Node::Compare(Relation::Less, a, b)), self.temporary());
        let is_reserved = self.is_dynamic && self.is_resizable;
        if is_reserved {
            self.push(Statement::Define { buffer, bytes: self.bytes });
        }
        let arms = [true, false].map(|is_first| {
            self.nested(|this| {
                let yielded = arm(this, is_first);
                this.copy(buffer, yielded, !is_reserved);
                Vec::new()
            })
        });
        self.push(Statement::Branch(Box::new(Branch { condition, arms, results: Vec::new(), is_likely: false })));
        self.array(buffer)
    }

    fn nested<T>(&mut self, fill: impl FnOnce(&mut Self) -> T) -> (BlockId, T) {
        let (outer, inner) = (self.block, self.program.add_block());
        self.block = inner;
        let outcome = fill(self);
        self.block = outer;
        (inner, outcome)
    }

    fn push(&mut self, statement: Statement) {
        self.program[self.block].push(statement);
    }

    fn value(&mut self, node: Node) -> Value {
        let is_bound = node == Node::Bound;
        let kind = if matches!(node, Node::Compare(..)) { Kind::Bool } else { Kind::I64 };
        let value = self.program.add_value(node, kind.into());
        if !is_bound && !self.program.is_immediate(value) {
            self.push(Statement::Let(value));
        }
        value
    }

    fn temporary(&mut self) -> BufferId {
        let (home, bytes) = if self.is_dynamic { (Home::Slot(0), None) } else { (Home::Arena, Some(16)) };
        self.program.add_buffer(home, bytes)
    }

    fn array(&mut self, buffer: BufferId) -> Array {
        Array { buffer, base: self.value(Node::Base(buffer)) }
    }

    fn copy(&mut self, to: BufferId, from: Array, defines: bool) {
        self.push(Statement::Copy { to, from: from.buffer, bytes: self.bytes, defines });
    }

    fn copied(&mut self, from: Array) -> BufferId {
        let to = self.temporary();
        self.copy(to, from, true);
        to
    }

    fn load(&mut self, array: Array, word: i64) -> Value {
        self.value(Node::Load { address: array.at(word), storage: WORD, version: (0, self.block) })
    }

    fn store_hash(&mut self, array: Array, word: i64, a: Value, b: Value) {
        let factor = self.value(Node::Constant(0x2545_f491_4f6c_dd1d + 2 * self.program.values.len() as i64));
        let product = self.value(Node::Binary(Binary::Multiply, a, factor));
        let sum = self.value(Node::Binary(Binary::Add, product, b));
        let value = self.value(Node::Binary(Binary::Add, sum, factor));
        self.push(Statement::Store { address: array.at(word), storage: WORD, value });
    }
}

impl Array {
    fn at(self, word: i64) -> Address {
        Address { buffer: self.buffer, pointer: self.base, displacement: 8 * word }
    }
}
