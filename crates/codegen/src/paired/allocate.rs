//! Registers for straight-line code. When they run out, the vector whose next use is furthest away gives up its own.

use iced_x86::{Code, Instruction, MemoryOperand, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::encode::{Argument, FRAME, LANE, POINTER, instruction};
use super::machine::{Body, Frame, Op, Operand, Place, VECTOR_BYTES, Vector};

const REGISTERS: usize = 16;

struct Allocator<'a> {
    homes: &'a mut [Option<Place>],
    frame: &'a mut Frame,
    /// For each vector, the positions of the ops that have yet to use it, the nearest last.
    uses: Vec<SmallVec<[usize; 4]>>,
    holders: [Option<Vector>; REGISTERS],
    /// The offsets in the frame of the vectors that are spilled, and of those that were and are needed no more.
    spills: FxHashMap<Vector, usize>,
    vacancies: Vec<usize>,
    /// The offset in the frame of what [`POINTER`] holds.
    pointer: Option<usize>,
    instructions: Vec<Instruction>,
}

/// The instructions of the ops that lead to a store. No register is live before or after them.
pub(super) fn allocate(body: &mut Body) -> Vec<Instruction> {
    let mut uses = vec![SmallVec::new(); body.homes.len()];
    let mut needed = Vec::new();
    for (position, op) in body.ops.iter().enumerate().rev() {
        if op.result.vector().is_none_or(|result| !uses[result.0].is_empty()) {
            op.uses().for_each(|vector| uses[vector.0].push(position));
            needed.push(op);
        }
    }
    let mut allocator = Allocator {
        homes: &mut body.homes,
        frame: &mut body.frame,
        uses,
        holders: [None; REGISTERS],
        spills: FxHashMap::default(),
        vacancies: Vec::new(),
        pointer: None,
        instructions: Vec::with_capacity(2 * needed.len()),
    };
    needed.into_iter().rev().for_each(|op| allocator.op(op));
    allocator.instructions
}

fn whole(register: usize) -> Argument {
    Argument::Register(Register::YMM0 + register as u32)
}

impl Allocator<'_> {
    fn op(&mut self, op: &Op) {
        for &source in &op.sources {
            match source {
                Operand::Whole(vector) | Operand::Half(vector) => self.fetch(vector),
                Operand::Anywhere(vector) if self.is_worth_a_register(vector) => self.fetch(vector),
                _ => {}
            }
        }
        let overwritten = op.overwrites.map(|vector| self.disposable(vector));
        let mut arguments: SmallVec<[_; 4]> = op.sources.iter().map(|&source| self.argument(source)).collect();
        for vector in op.uses() {
            self.uses[vector.0].pop();
            if let (true, Some(register)) = (self.uses[vector.0].is_empty(), self.register(vector)) {
                self.holders[register] = None;
            }
        }
        if let Some(result) = op.result.vector() {
            let register = overwritten.unwrap_or_else(|| self.vacate());
            self.holders[register] = Some(result);
        }
        arguments.insert(0, self.argument(op.result));
        self.instructions.push(instruction(op.code, &arguments));
        // Not sooner, or the spill that makes room for the result could overwrite a source.
        let finished = op.uses().filter(|vector| self.uses[vector.0].is_empty());
        self.vacancies.extend(finished.filter_map(|vector| self.spills.remove(&vector)));
    }

    fn register(&self, vector: Vector) -> Option<usize> {
        self.holders.iter().position(|&holder| holder == Some(vector))
    }

    /// Whether to load a vector that the op could read from memory.
    fn is_worth_a_register(&self, vector: Vector) -> bool {
        let uses = &self.uses[vector.0];
        let is_needed_soon = matches!(uses[..], [.., next, now] if next - now <= REGISTERS);
        is_needed_soon && self.holders.iter().filter(|holder| holder.is_none()).count() > 1
    }

    fn fetch(&mut self, vector: Vector) {
        if self.register(vector).is_none() {
            let register = self.copy(vector);
            self.holders[register] = Some(vector);
        }
    }

    /// A register with a vector that no later op expects there.
    fn disposable(&mut self, vector: Vector) -> usize {
        let is_last_use = self.uses[vector.0].first() == self.uses[vector.0].last();
        self.register(vector).filter(|_| is_last_use).unwrap_or_else(|| self.copy(vector))
    }

    fn copy(&mut self, vector: Vector) -> usize {
        let (register, source) = (self.vacate(), self.argument(Operand::Anywhere(vector)));
        self.instructions.push(instruction(Code::VEX_Vmovups_ymm_ymmm256, &[whole(register), source]));
        register
    }

    /// A free register. Until an op has used its sources they are the nearest of all, so none of them is evicted.
    fn vacate(&mut self) -> usize {
        let distance =
            |&register: &usize| self.holders[register].map_or(Some(&usize::MAX), |it| self.uses[it.0].last());
        let register = (0..REGISTERS).rev().max_by_key(distance).expect("there are registers");
        if let Some(vector) = self.holders[register].take()
            && self.homes[vector.0].is_none()
        {
            let offset = self.vacancies.pop().unwrap_or_else(|| self.frame.grow(VECTOR_BYTES));
            self.spills.insert(vector, offset);
            self.homes[vector.0] = Some(Place::Frame(offset));
            let home = self.memory(Place::Frame(offset));
            self.instructions.push(instruction(Code::VEX_Vmovups_ymmm256_ymm, &[home, whole(register)]));
        }
        register
    }

    fn argument(&mut self, operand: Operand) -> Argument {
        match (operand, operand.vector().and_then(|vector| self.register(vector))) {
            (Operand::Half(_), Some(register)) => Argument::Register(Register::XMM0 + register as u32),
            (_, Some(register)) => whole(register),
            (Operand::Anywhere(vector), None) => self.memory(self.homes[vector.0].expect("it is somewhere")),
            (Operand::Memory(place), _) => self.memory(place),
            (Operand::Byte(byte), _) => Argument::Byte(byte),
            (Operand::Whole(_) | Operand::Half(_), None) => unreachable!("it has been fetched"),
        }
    }

    fn memory(&mut self, place: Place) -> Argument {
        Argument::Memory(match place {
            Place::Frame(offset) => MemoryOperand::with_base_displ(FRAME, offset as i64),
            Place::Constant(position) => {
                MemoryOperand::with_base_displ(Register::RIP, (position * VECTOR_BYTES) as i64)
            }
            Place::Array { pointer, lane_bytes, offset } => {
                if self.pointer.replace(pointer) != Some(pointer) {
                    let arguments = [Argument::Register(POINTER), self.memory(Place::Frame(pointer))];
                    self.instructions.push(instruction(Code::Mov_r64_rm64, &arguments));
                }
                MemoryOperand::with_base_index_scale_displ_size(POINTER, LANE, lane_bytes, offset as i64, 1)
            }
        })
    }
}
