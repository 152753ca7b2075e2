//! Operations that go lane by lane, within one type.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, types};
use hlolift_loops::{Binary, Kind, Node, Relation, Type, Unary, Value};
use itertools::izip;

use super::{Register, Registers, Translator};

impl Translator<'_> {
    pub fn unary(&mut self, op: Unary, x: Value) -> Registers {
        let Type { kind, lanes } = self.program[x].ty;
        let operands = self.registers(x);
        // Cranelift builds the mask of the sign anew for each register, in two instructions.
        if matches!(op, Unary::Negate | Unary::Abs) && kind.is_float() && self.isa.is_x86() {
            let sign = 1 << (kind.bits() - 1);
            let (op, bits) = if op == Unary::Negate { (Binary::Xor, sign) } else { (Binary::And, !sign) };
            let mask = match lanes {
                1 => self.constant(kind, bits),
                _ => self.repeated(self.type_of(operands[0]), bits),
            };
            return operands.iter().map(|&x| self.combine(op, kind, x, mask)).collect();
        }
        if matches!(op, Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Nearest) && self.isa.is_sse2() {
            return operands.iter().map(|&x| self.round_by_adding(op, x)).collect();
        }
        let apply = |&x: &Register| {
            let code = self.code.ins();
            match op {
                Unary::Negate if kind.is_float() => code.fneg(x),
                Unary::Negate => code.ineg(x),
                Unary::Abs if kind.is_float() => code.fabs(x),
                Unary::Abs => code.iabs(x),
                Unary::Not if kind == Kind::Bool && lanes == 1 => code.bxor_imm_u(x, 1),
                Unary::Not => code.bnot(x),
                Unary::Sqrt => code.sqrt(x),
                Unary::Floor => code.floor(x),
                Unary::Ceil => code.ceil(x),
                Unary::Trunc => code.trunc(x),
                Unary::Nearest => code.nearest(x),
                Unary::LeadingZeros => code.clz(x),
                Unary::Popcount => code.popcnt(x),
            }
        };
        operands.iter().map(apply).collect()
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Registers {
        let Type { kind, lanes } = self.program[a].ty;
        let left = self.registers(a);
        let right = match kind {
            Kind::Bool if lanes > 1 => self.registers_as(b, self.type_of(left[0])),
            _ => self.last_operand(b),
        };
        // The count of a shift is one register for all.
        left.iter().zip(right.iter().cycle()).map(|(&a, &b)| self.combine(op, kind, a, b)).collect()
    }

    fn combine(&mut self, op: Binary, kind: Kind, a: Register, b: Register) -> Register {
        if op == Binary::MultiplyHigh && self.type_of(a).is_vector() {
            let products = [false, true].map(|is_high| {
                let [a, b] = [a, b].map(|x| self.widen(x, is_high, types::I64X2, false));
                self.code.ins().imul(a, b)
            });
            return self.join(&products, [1, 3, 5, 7], types::I32X4);
        }
        let code = self.code.ins();
        match op {
            Binary::Scale => unreachable!("only the wide emitter's targets have it"),
            Binary::Add if kind.is_float() => code.fadd(a, b),
            Binary::Subtract if kind.is_float() => code.fsub(a, b),
            Binary::Multiply if kind.is_float() => code.fmul(a, b),
            Binary::Divide if kind.is_float() => code.fdiv(a, b),
            Binary::Min if kind.is_float() => self.choose_if_less([a, b], a, b),
            Binary::Max if kind.is_float() => self.choose_if_less([b, a], a, b),
            Binary::Min | Binary::MinUnsigned if kind == Kind::Bool => code.band(a, b),
            Binary::Max | Binary::MaxUnsigned if kind == Kind::Bool => code.bor(a, b),
            Binary::Add => code.iadd(a, b),
            Binary::Subtract => code.isub(a, b),
            Binary::Multiply => code.imul(a, b),
            Binary::Divide => code.sdiv(a, b),
            Binary::DivideUnsigned => code.udiv(a, b),
            Binary::MultiplyHigh => code.umulhi(a, b),
            Binary::Min => code.smin(a, b),
            Binary::Max => code.smax(a, b),
            Binary::MinUnsigned => code.umin(a, b),
            Binary::MaxUnsigned => code.umax(a, b),
            Binary::And => code.band(a, b),
            Binary::Or => code.bor(a, b),
            Binary::Xor => code.bxor(a, b),
            Binary::ShiftLeft => code.ishl(a, b),
            Binary::ShiftRight => code.sshr(a, b),
            Binary::ShiftRightUnsigned => code.ushr(a, b),
            Binary::RotateLeft => code.rotl(a, b),
        }
    }

    /// The form that Cranelift turns into x86's `min` and `max`.
    fn choose_if_less(&mut self, [left, right]: [Register; 2], a: Register, b: Register) -> Register {
        let (ty, is_less) = (self.type_of(a), self.code.ins().fcmp(FloatCC::LessThan, left, right));
        if ty.is_vector() {
            let mask = self.reinterpret(is_less, ty);
            self.code.ins().bitselect(mask, a, b)
        } else {
            self.code.ins().select(is_less, a, b)
        }
    }

    pub fn compare(&mut self, relation: Relation, a: Value, b: Value) -> Registers {
        let is_float = self.program[a].ty.kind.is_float();
        let (left, right) = (self.compared(a), self.compared(b));
        let (integer, float) = match relation {
            Relation::Equal => (IntCC::Equal, FloatCC::Equal),
            Relation::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
            Relation::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
            Relation::AtMost => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Relation::LessUnsigned => (IntCC::UnsignedLessThan, FloatCC::LessThan),
            Relation::AtMostUnsigned => (IntCC::UnsignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        };
        izip!(left, right)
            .map(
                |(a, b)| if is_float { self.code.ins().fcmp(float, a, b) } else { self.code.ins().icmp(integer, a, b) },
            )
            .collect()
    }

    /// Cranelift would fold a load into SSE2's `cmpps`, which faults unless it is aligned. A cast keeps them apart.
    fn compared(&mut self, value: Value) -> Registers {
        let mut registers = self.registers(value);
        let ty = self.type_of(registers[0]);
        if self.isa.is_sse2() && ty.is_vector() {
            for register in &mut registers {
                let bits = self.reinterpret(*register, ty.as_int());
                *register = self.reinterpret(bits, ty);
            }
        }
        registers
    }

    pub fn multiply_add(&mut self, a: Value, b: Value, c: Value) -> Registers {
        if self.isa.is_sse2() {
            let operands = izip!(self.registers(a), self.last_operand(b), self.last_operand(c));
            let split = |(a, b, c)| {
                let product = self.code.ins().fmul(a, b);
                self.code.ins().fadd(product, c)
            };
            return operands.map(split).collect();
        }
        // The instruction overwrites its first factor, so that should be one that nothing else needs.
        let (a, b) = if self.program.is_immediate(b) && self.program[b].ty.lanes == 1 { (b, a) } else { (a, b) };
        let addend = self.negated(c).unwrap_or_else(|| self.last_operand(c));
        let [a, b] = [a, b].map(|factor| self.negated(factor).unwrap_or_else(|| self.registers(factor)));
        izip!(a, b, addend).map(|(a, b, c)| self.code.ins().fma(a, b, c)).collect()
    }

    /// A negation in the form that Cranelift folds into a fused multiply-add, if the value is one.
    fn negated(&mut self, value: Value) -> Option<Registers> {
        let &Node::Unary(Unary::Negate, operand) = self.local_node(value)? else { return None };
        Some(self.registers(operand).iter().map(|&x| self.code.ins().fneg(x)).collect())
    }
}
