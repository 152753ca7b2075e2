//! Where buffers, sizes and failures are, from the context and the arena.

use std::mem::offset_of;

use hlolift_loops::{Address, Buffer, BufferId, Home, Storage, Value};
use hlolift_runtime::abi::{Context, FAILURE_VALUES, Slot, Status, status};
use smallvec::smallvec;

use super::{Parameter, Registers, Values};
use crate::compile::Symbol;

/// Something that is the same throughout a call of a function, and so is loaded outside its loops.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Invariant {
    /// The pointer at this offset of the context.
    Field(usize),
    Base(Home),
    Import(Value),
}

pub(crate) trait Places<'a>: Values<'a> {
    /// An address, in a form that instructions take.
    type Place: Copy;

    fn offset(&mut self, pointer: Self::Register, bytes: i64) -> Self::Place;
    fn locate(&mut self, address: &Address) -> Self::Place;
    fn pointer(&mut self, place: Self::Place) -> Self::Register;
    fn address(&mut self, symbol: Symbol) -> Self::Register;
    fn read_word(&mut self, place: Self::Place) -> Self::Register;
    fn write_word(&mut self, place: Self::Place, word: Self::Register);
    fn store(&mut self, place: Self::Place, storage: Storage, value: Value);
    /// Copies by moves that do not overlap, so that a later load of one element is served by one earlier store.
    fn copy_in_line(&mut self, to: Self::Place, from: Self::Place, bytes: usize);
    /// The registers that `load` gives, which is run before the outermost loop unless they are at hand.
    fn invariant(
        &mut self,
        key: Invariant,
        load: impl FnOnce(&mut Self) -> Registers<Self::Register>,
    ) -> Registers<Self::Register>;

    fn in_arena(&mut self, offset: usize) -> Self::Place {
        self.offset(self.parameter(Parameter::Arena), offset as i64)
    }

    fn read_field(&mut self, pointer: Self::Register, offset: usize) -> Self::Register {
        let place = self.offset(pointer, offset as i64);
        self.read_word(place)
    }

    fn write_field(&mut self, pointer: Self::Register, offset: usize, value: Value) {
        let (word, place) = (self.scalar(value), self.offset(pointer, offset as i64));
        self.write_word(place, word);
    }

    /// The start of the memory that a buffer is in.
    fn base(&mut self, buffer: BufferId) -> Self::Register {
        let Buffer { bytes, home, offset, .. } = self.program()[buffer];
        let load = |this: &mut Self| match home {
            Home::Argument(it) => this.slot_field(offset_of!(Context, arguments), it, offset_of!(Slot, data)),
            Home::Result(it) => this.slot_field(offset_of!(Context, results), it, offset_of!(Slot, data)),
            Home::Constant(it) => this.address(Symbol::Constant(it)),
            _ => unreachable!("a slot has a dynamic size"),
        };
        match home {
            _ if bytes.is_none() => self.read_field(self.parameter(Parameter::Arena), offset),
            Home::Arena => self.parameter(Parameter::Arena),
            Home::Scratch | Home::DynamicScratch => self.parameter(Parameter::Scratch),
            _ => self.invariant(Invariant::Base(home), |this| smallvec![load(this)])[0],
        }
    }

    /// How far a buffer's first byte is from the start of the memory that it is in.
    fn start(&self, buffer: BufferId) -> i64 {
        let Buffer { bytes, offset, .. } = self.program()[buffer];
        bytes.map_or(0, |_| offset as i64)
    }

    /// The pointer at an offset of the context.
    fn context_field(&mut self, offset: usize) -> Self::Register {
        let context = self.parameter(Parameter::Context);
        self.invariant(Invariant::Field(offset), |this| smallvec![this.read_field(context, offset)])[0]
    }

    fn slot_field(&mut self, table: usize, position: usize, field: usize) -> Self::Register {
        let table = self.context_field(table);
        self.read_field(table, position * size_of::<Slot>() + field)
    }

    fn argument_size(&mut self, argument: usize, axis: usize) -> Self::Register {
        let sizes = self.slot_field(offset_of!(Context, arguments), argument, offset_of!(Slot, sizes));
        self.read_field(sizes, 8 * axis)
    }

    fn set_result_size(&mut self, result: usize, axis: usize, size: Value) {
        let sizes = self.slot_field(offset_of!(Context, results), result, offset_of!(Slot, sizes));
        self.write_field(sizes, 8 * axis, size);
    }

    /// Writes the numbers for the message of a failure, and gives its status.
    fn report(&mut self, failure: usize, values: &[Value]) -> Status {
        assert!(values.len() <= FAILURE_VALUES, "a failure has too many values");
        let numbers = self.read_field(self.parameter(Parameter::Context), offset_of!(Context, failure));
        values.iter().enumerate().for_each(|(position, &value)| self.write_field(numbers, 8 * position, value));
        status::FAILED + failure as Status
    }
}
