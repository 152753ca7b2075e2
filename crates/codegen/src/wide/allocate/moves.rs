//! Copies between registers and the stack. None of them changes the flags.

use iced_x86::{Code, Instruction, MemoryOperand, Register};

use super::{Allocator, FIRST_VECTOR, Place, frame};
use crate::wide::encode::Argument;
use crate::wide::machine::{Class, Origin, Variable, Width};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Location {
    Register(Place),
    /// At this offset in the frame.
    Frame(usize),
    Constant(usize),
    Word(i64),
}

pub(super) struct Move {
    pub class: Class,
    pub from: Location,
    pub to: Location,
}

const RAX: Place = 0;

impl Allocator {
    /// Where to read a variable from.
    pub(super) fn location(&mut self, variable: Variable) -> Location {
        match (self.find(variable), self.origin(variable)) {
            (Some(place), _) => Location::Register(self.read(place)),
            (None, Origin::Constant(number)) => Location::Constant(number),
            (None, Origin::Word(word)) => Location::Word(word),
            (None, Origin::Computed(_)) => Location::Frame(self.slot(variable)),
        }
    }

    /// Makes some moves as if all at once.
    pub(super) fn shuffle(&mut self, mut moves: Vec<Move>) {
        moves.retain(|it| it.from != it.to);
        while !moves.is_empty() {
            if let Some(ready) = moves.iter().position(|it| moves.iter().all(|other| other.from != it.to)) {
                let Move { class, from, to } = moves.remove(ready);
                self.transfer(class, from, to);
                continue;
            }
            // Only cycles are left, and setting one variable aside opens one.
            let (Move { class, from, .. }, aside) =
                (&moves[0], Location::Frame(self.slot_offset(0) - self.function.vector_bytes));
            let from = *from;
            self.transfer(*class, from, aside);
            moves.iter_mut().filter(|it| it.from == from).for_each(|it| it.from = aside);
        }
    }

    pub(super) fn transfer(&mut self, class: Class, from: Location, to: Location) {
        match (from, to) {
            (_, Location::Register(place)) => self.emit(self.read_into(place, from)),
            (Location::Register(place), Location::Frame(offset)) => self.emit(self.store(place, frame(offset))),
            _ if class == Class::General => {
                self.transfer(class, from, Location::Register(RAX));
                self.transfer(class, Location::Register(RAX), to);
            }
            _ => {
                let (lent, saved) = (
                    Location::Register(FIRST_VECTOR),
                    Location::Frame(self.slot_offset(0) - 2 * self.function.vector_bytes),
                );
                [(lent, saved), (from, lent), (lent, to), (saved, lent)]
                    .into_iter()
                    .for_each(|(from, to)| self.transfer(class, from, to));
            }
        }
    }

    pub(super) fn store(&self, place: Place, to: MemoryOperand) -> Instruction {
        let (code, width) = if place < FIRST_VECTOR {
            (Code::Mov_rm64_r64, Width::Long)
        } else {
            (Code::VEX_Vmovaps_ymmm256_ymm, Width::Whole)
        };
        self.instruction(code, &[Argument::Memory(to), self.register(place, width)])
    }

    fn read_into(&self, place: Place, from: Location) -> Instruction {
        let (code, width) = if place < FIRST_VECTOR {
            (Code::Mov_r64_rm64, Width::Long)
        } else {
            (Code::VEX_Vmovups_ymm_ymmm256, Width::Whole)
        };
        let (code, width, source) = match from {
            Location::Register(other) => (code, width, self.register(other, width)),
            Location::Frame(offset) => (code, width, Argument::Memory(frame(offset))),
            Location::Constant(number) => {
                (code, width, Argument::Memory(constant(number * self.function.vector_bytes)))
            }
            Location::Word(word) if let Ok(low) = u32::try_from(word) => {
                (Code::Mov_r32_imm32, Width::Int, Argument::Number(low as i32, false))
            }
            Location::Word(word) => (Code::Mov_r64_imm64, width, Argument::Word(word)),
        };
        self.instruction(code, &[self.register(place, width), source])
    }
}

/// A place among the constants, which the encoding finds.
pub(super) fn constant(offset: usize) -> MemoryOperand {
    MemoryOperand::with_base_displ(Register::RIP, offset as i64)
}
