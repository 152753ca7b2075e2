//! Choices without branches.

use cranelift_codegen::ir::{self, InstBuilder, InstructionData, Opcode};
use hlolift_loops::{Kind, Type, Value};
use hlolift_runtime::Cpu;
use itertools::izip;
use smallvec::smallvec;

use super::value::{register_type, scalar_type};
use super::{Register, Registers, Translator};
use crate::emitter::{MASK_DEPTH, Values};

impl Translator<'_> {
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Registers {
        let ty = self.program[a].ty;
        if ty.lanes == 1 {
            return smallvec![self.select_scalar(condition, a, b)];
        }
        let masks = match ty.kind {
            Kind::Bool => self.registers(condition),
            _ => self.registers_as(condition, register_type(ty).as_int()),
        };
        let register = if ty.kind == Kind::Bool { self.type_of(masks[0]) } else { register_type(ty) };
        let zeros = [a, b].map(|value| self.program.bits(value) == Some(0));
        let operands = izip!(masks, self.registers_as(a, register), self.registers_as(b, register));
        operands.map(|(mask, a, b)| self.blend(mask, [a, b], zeros)).collect()
    }

    /// Whether a mask holds in every lane.
    pub fn all(&mut self, mask: Value) -> Register {
        let all = self.standard(mask).into_iter().reduce(|a, b| self.code.ins().band(a, b));
        self.code.ins().vall_true(all.expect("it has a register"))
    }

    /// `a` in the lanes where `mask` is set, and `b` in the others. `zeros` tells which are all zero.
    fn blend(&mut self, mask: Register, [a, b]: [Register; 2], zeros: [bool; 2]) -> Register {
        let ty = self.type_of(a);
        if zeros == [false; 2] && self.isa.set.level() >= Cpu::Avx2 {
            let [a, b] = [a, b].map(|x| self.reinterpret(x, ty.as_int()));
            let blended = self.code.ins().blendv(mask, a, b);
            return self.reinterpret(blended, ty);
        }
        let mask = self.reinterpret(mask, ty);
        match zeros {
            [_, true] => self.code.ins().band(a, mask),
            [true, _] => self.code.ins().band_not(b, mask),
            _ => self.code.ins().bitselect(mask, a, b),
        }
    }

    fn select_scalar(&mut self, condition: Value, a: Value, b: Value) -> Register {
        let (kind, condition) = (self.program[a].ty.kind, self.scalar(condition));
        if matches!(kind, Kind::I32 | Kind::I64) && (self.program.bits(a), self.program.bits(b)) == (Some(1), Some(0)) {
            return self.code.ins().uextend(scalar_type(kind), condition);
        }
        if !(kind.is_float() && self.isa.is_x86()) {
            let (a, b) = (self.scalar(a), self.scalar(b));
            return self.code.ins().select(condition, a, b);
        }
        // On x86, Cranelift selects floats by a branch. So they are chosen in the lowest lane of a vector if
        // the condition comes from floats, and otherwise as integers.
        if self.is_maskable(condition, scalar_type(kind), MASK_DEPTH) {
            let (mask, zeros) = (self.low_mask(condition), [a, b].map(|value| self.program.bits(value) == Some(0)));
            let choices = [a, b].map(|value| match self.program.bits(value) {
                Some(bits) => self.repeated(register_type(Type { kind, lanes: 4 }), bits),
                None => {
                    let scalar = self.scalar(value);
                    self.in_low_lane(scalar)
                }
            });
            let blended = self.blend(mask, choices, zeros);
            return self.code.ins().extractlane(blended, 0);
        }
        let [a, b] = [a, b].map(|value| match self.program.bits(value) {
            Some(bits) => self.constant(kind.integer(), bits),
            None => {
                let scalar = self.scalar(value);
                self.reinterpret(scalar, scalar_type(kind.integer()))
            }
        });
        let chosen = self.code.ins().select(condition, a, b);
        self.reinterpret(chosen, scalar_type(kind))
    }

    /// Whether a condition is made of comparisons of floats of one type.
    fn is_maskable(&self, condition: Register, float: ir::Type, depth: usize) -> bool {
        match self.maker(condition) {
            Some(InstructionData::FloatCompare { args: [a, _], .. }) => self.type_of(a) == float,
            Some(InstructionData::Binary { opcode: Opcode::Band | Opcode::Bor, args }) => {
                depth > 0 && args.iter().all(|&operand| self.is_maskable(operand, float, depth - 1))
            }
            _ => false,
        }
    }

    /// A mask whose lowest lane is a maskable condition.
    fn low_mask(&mut self, condition: Register) -> Register {
        match self.maker(condition) {
            Some(InstructionData::FloatCompare { cond, args, .. }) => {
                let [a, b] = args.map(|operand| self.in_low_lane(operand));
                self.code.ins().fcmp(cond, a, b)
            }
            Some(InstructionData::Binary { opcode, args }) => {
                let [a, b] = args.map(|operand| self.low_mask(operand));
                if opcode == Opcode::Band { self.code.ins().band(a, b) } else { self.code.ins().bor(a, b) }
            }
            _ => unreachable!("the condition is maskable"),
        }
    }
}
