//! Scalar integers and truth values, in general registers, and the flags.

use hlolift_loops::{Binary, Kind, Node, Relation, Unary, Value};
use iced_x86::Code::{self, *};
use iced_x86::{ConditionCode, Register};

use super::{Selector, by_width};
use crate::emitter::Values;
use crate::wide::machine::Operand::{self, Anywhere, Byte, Fixed, Held, Number};
use crate::wide::machine::Width::{self, Int, Long, Low};
use crate::wide::machine::{Memory, Role, Step, Variable, opposite};

impl Selector<'_> {
    /// An integer as the last operand of an instruction.
    pub fn integer_operand(&mut self, value: Value) -> Operand {
        let bits = self.kind(value).bits();
        match self.program.bits(value) {
            Some(number) if bits == 32 || i32::try_from(number).is_ok() => Number(number as i32, width(bits)),
            _ => Anywhere(self.scalar(value), width(bits)),
        }
    }

    pub fn integer_unary(&mut self, op: Unary, x: Value) -> Variable {
        let (kind, x) = (self.kind(x), self.scalar(x));
        let (bits, source) = (kind.bits(), Anywhere(x, width(kind.bits())));
        match op {
            Unary::Not if kind == Kind::Bool => self.overwrite(Xor_rm32_imm32, Int, x, &[Number(1, Int)]),
            Unary::Not => self.overwrite(by_width(bits, Not_rm32, Not_rm64), width(bits), x, &[]),
            Unary::Negate => self.overwrite(by_width(bits, Neg_rm32, Neg_rm64), width(bits), x, &[]),
            Unary::Abs => {
                let negated = self.overwrite(by_width(bits, Neg_rm32, Neg_rm64), width(bits), x, &[]);
                self.compare_integers(bits, x, Number(0, width(bits)));
                self.choose(bits, ConditionCode::l, negated, x)
            }
            Unary::LeadingZeros => self.emit(by_width(bits, Lzcnt_r32_rm32, Lzcnt_r64_rm64), width(bits), &[source]),
            Unary::Popcount => self.emit(by_width(bits, Popcnt_r32_rm32, Popcnt_r64_rm64), width(bits), &[source]),
            _ => unreachable!("the verifier refuses {op} of an integer"),
        }
    }

    pub fn integer_binary(&mut self, op: Binary, a: Value, b: Value) -> Variable {
        use Binary::*;
        let (bits, left, right) = (self.kind(a).bits(), self.scalar(a), self.integer_operand(b));
        let (own, pick) = (width(bits), |codes: [Code; 2]| by_width(bits, codes[0], codes[1]));
        let codes = match (op, right) {
            (Add, Number(displacement, _)) => {
                return self.emit(
                    pick([Lea_r32_m, Lea_r64_m]),
                    own,
                    &[Operand::Memory(Memory { displacement, ..Memory::at(left, 0) })],
                );
            }
            (Add, Anywhere(right, _)) => {
                return self.emit(
                    pick([Lea_r32_m, Lea_r64_m]),
                    own,
                    &[Operand::Memory(Memory { index: Some((right, 1)), ..Memory::at(left, 0) })],
                );
            }
            (Multiply, Number(..)) => {
                return self.emit(pick([Imul_r32_rm32_imm32, Imul_r64_rm64_imm32]), own, &[Anywhere(left, own), right]);
            }
            (Subtract, Number(..)) => [Sub_rm32_imm32, Sub_rm64_imm32],
            (And, Number(..)) => [And_rm32_imm32, And_rm64_imm32],
            (Or, Number(..)) => [Or_rm32_imm32, Or_rm64_imm32],
            (Xor, Number(..)) => [Xor_rm32_imm32, Xor_rm64_imm32],
            (Subtract, _) => [Sub_r32_rm32, Sub_r64_rm64],
            (Multiply, _) => [Imul_r32_rm32, Imul_r64_rm64],
            (And, _) => [And_r32_rm32, And_r64_rm64],
            (Or, _) => [Or_r32_rm32, Or_r64_rm64],
            (Xor, _) => [Xor_r32_rm32, Xor_r64_rm64],
            (Min | Max | MinUnsigned | MaxUnsigned, _) => {
                let (right, condition) =
                    (self.scalar(b), [ConditionCode::g, ConditionCode::l, ConditionCode::a, ConditionCode::b]);
                self.compare_integers(bits, left, Anywhere(right, own));
                let rank =
                    [Min, Max, MinUnsigned, MaxUnsigned].iter().position(|&it| it == op).expect("it is one of them");
                return self.choose(bits, condition[rank], right, left);
            }
            (Divide | DivideUnsigned | MultiplyHigh, _) => return self.in_two_registers(op, bits, left, b),
            _ => return self.integer_shift(op, bits, left, b),
        };
        self.overwrite(pick(codes), own, left, &[right])
    }

    fn integer_shift(&mut self, op: Binary, bits: u32, x: Variable, count: Value) -> Variable {
        let (own, pick) = (width(bits), |codes: [Code; 2]| by_width(bits, codes[0], codes[1]));
        let (fixed, variable) = match op {
            Binary::ShiftLeft => ([Shl_rm32_imm8, Shl_rm64_imm8], [VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64]),
            Binary::ShiftRight => ([Sar_rm32_imm8, Sar_rm64_imm8], [VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64]),
            Binary::ShiftRightUnsigned => {
                ([Shr_rm32_imm8, Shr_rm64_imm8], [VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64])
            }
            _ => ([Rol_rm32_imm8, Rol_rm64_imm8], [VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64]),
        };
        if let Some(count) = self.program.bits(count) {
            return self.overwrite(pick(fixed), own, x, &[Byte(count as u8 % bits as u8)]);
        }
        let count = self.scalar(count);
        let shifted = self.emit(pick(variable), own, &[Anywhere(x, own), Held(count, own)]);
        if op != Binary::RotateLeft {
            return shifted;
        }
        let back = self.overwrite(Neg_rm32, Int, count, &[]);
        let wrapped =
            self.emit(pick([VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64]), own, &[Anywhere(x, own), Held(back, own)]);
        self.overwrite(pick([Or_r32_rm32, Or_r64_rm64]), own, shifted, &[Anywhere(wrapped, own)])
    }

    /// An instruction on the number whose halves are `RDX` and `RAX`.
    fn in_two_registers(&mut self, op: Binary, bits: u32, a: Variable, b: Value) -> Variable {
        let (own, b, copy) = (width(bits), self.scalar(b), by_width(bits, Mov_r32_rm32, Mov_r64_rm64));
        let [high, low] = by_width(bits, [Register::EDX, Register::EAX], [Register::RDX, Register::RAX]).map(Fixed);
        self.push(Step::Lock(true));
        self.perform(Role::Effect, copy, &[low, Anywhere(a, own)]);
        match op {
            Binary::Divide => self.perform(Role::Effect, by_width(bits, Cdq, Cqo), &[]),
            Binary::DivideUnsigned => self.perform(Role::Effect, Xor_r32_rm32, &[Fixed(Register::EDX); 2]),
            _ => {}
        }
        let (code, result) = match op {
            Binary::Divide => (by_width(bits, Idiv_rm32, Idiv_rm64), low),
            Binary::DivideUnsigned => (by_width(bits, Div_rm32, Div_rm64), low),
            _ => (by_width(bits, Mul_rm32, Mul_rm64), high),
        };
        self.perform(Role::Effect, code, &[Anywhere(b, own)]);
        let result = self.emit(copy, own, &[result]);
        self.push(Step::Lock(false));
        result
    }

    pub fn integer_select(&mut self, condition: Value, a: Value, b: Value) -> Variable {
        let (bits, [a, b]) = (self.kind(a).bits(), [a, b].map(|it| self.scalar(it)));
        let holds = self.test(condition);
        self.choose(bits, holds, a, b)
    }

    /// `a` if the flags meet a condition, and else `b`.
    pub fn choose(&mut self, bits: u32, condition: ConditionCode, a: Variable, b: Variable) -> Variable {
        let [narrow, wide, _] = conditional(condition);
        self.add(Role::Conditional, by_width(bits, narrow, wide), width(bits), Some(b), &[Anywhere(a, width(bits))])
    }

    /// The result of a comparison, as 0 or 1.
    pub fn truth(&mut self, condition: Value) -> Variable {
        let holds = self.test_node(&self.program[condition].node).expect("the value is a comparison");
        let (set, zero) = (conditional(holds)[2], self.word(0));
        self.add(Role::Conditional, set, Width::Byte, Some(zero), &[])
    }

    /// Sets the flags, and gives the condition on them that stands for a scalar `Bool`.
    pub fn test(&mut self, condition: Value) -> ConditionCode {
        self.local_node(condition).and_then(|node| self.test_node(node)).unwrap_or_else(|| {
            let truth = self.scalar(condition);
            self.perform(Role::Test, Test_rm32_r32, &[Held(truth, Int); 2]);
            ConditionCode::ne
        })
    }

    fn test_node(&mut self, node: &Node) -> Option<ConditionCode> {
        use Relation::*;
        Some(match *node {
            Node::Unary(Unary::Not, inner) => opposite(self.test(inner)),
            Node::All(mask) => {
                let (bits, masks) = (self.lane_bits(mask), self.variables(mask));
                let all = masks
                    .into_iter()
                    .reduce(|a, b| self.commute(VEX_Vandps_ymm_ymm_ymmm256, a, b))
                    .expect("it has a register");
                let signs = self.mask_bits(bits, all);
                let missing = self.overwrite(Not_rm32, Int, signs, &[]);
                let lanes = usize::from(self.program[mask].ty.lanes).min(self.lanes(bits));
                self.perform(Role::Test, Test_rm32_imm32, &[Held(missing, Int), Number((1 << lanes) - 1, Int)]);
                ConditionCode::e
            }
            Node::Compare(relation @ (Equal | NotEqual), a, b) if self.kind(a).is_float() => {
                let mask = self.compare(relation, a, b)[0];
                let sign = self.emit(VEX_Vmovd_rm32_xmm, Int, &[Held(mask, Low)]);
                self.perform(Role::Test, Test_rm32_r32, &[Held(sign, Int); 2]);
                ConditionCode::ne
            }
            // A NaN sets the carry flag, which makes both of these false.
            Node::Compare(relation, a, b) if self.kind(a).is_float() => {
                let (code, [a, b]) = (
                    by_width(self.kind(a).bits(), VEX_Vucomiss_xmm_xmmm32, VEX_Vucomisd_xmm_xmmm64),
                    [a, b].map(|it| self.scalar(it)),
                );
                self.perform(Role::Test, code, &[Held(b, Low), Anywhere(a, Low)]);
                if matches!(relation, Less | LessUnsigned) { ConditionCode::a } else { ConditionCode::ae }
            }
            Node::Compare(relation, a, b) => {
                use ConditionCode as C;
                let is_swapped = self.program.bits(a).is_some();
                let (a, b) = if is_swapped { (b, a) } else { (a, b) };
                let (left, right) = (self.scalar(a), self.integer_operand(b));
                self.compare_integers(self.kind(a).bits(), left, right);
                let conditions = match relation {
                    Equal => [C::e; 2],
                    NotEqual => [C::ne; 2],
                    Less => [C::l, C::g],
                    AtMost => [C::le, C::ge],
                    LessUnsigned => [C::b, C::a],
                    AtMostUnsigned => [C::be, C::ae],
                };
                conditions[usize::from(is_swapped)]
            }
            _ => return None,
        })
    }

    pub fn compare_integers(&mut self, bits: u32, a: Variable, b: Operand) {
        match b {
            Number(..) => {
                self.perform(Role::Test, by_width(bits, Cmp_rm32_imm32, Cmp_rm64_imm32), &[Anywhere(a, width(bits)), b])
            }
            _ => self.perform(Role::Test, by_width(bits, Cmp_r32_rm32, Cmp_r64_rm64), &[Held(a, width(bits)), b]),
        }
    }

    /// An instruction whose first operand is also its result.
    pub fn overwrite(&mut self, code: Code, width: Width, old: Variable, operands: &[Operand]) -> Variable {
        self.add(Role::Pure, code, width, Some(old), operands)
    }
}

pub(super) fn width(bits: u32) -> Width {
    by_width(bits, Int, Long)
}

/// The conditional moves of 32 and 64 bits, and the instruction that sets a byte.
fn conditional(condition: ConditionCode) -> [Code; 3] {
    use ConditionCode::*;
    match condition {
        e => [Cmove_r32_rm32, Cmove_r64_rm64, Sete_rm8],
        ne => [Cmovne_r32_rm32, Cmovne_r64_rm64, Setne_rm8],
        l => [Cmovl_r32_rm32, Cmovl_r64_rm64, Setl_rm8],
        ge => [Cmovge_r32_rm32, Cmovge_r64_rm64, Setge_rm8],
        le => [Cmovle_r32_rm32, Cmovle_r64_rm64, Setle_rm8],
        g => [Cmovg_r32_rm32, Cmovg_r64_rm64, Setg_rm8],
        b => [Cmovb_r32_rm32, Cmovb_r64_rm64, Setb_rm8],
        ae => [Cmovae_r32_rm32, Cmovae_r64_rm64, Setae_rm8],
        be => [Cmovbe_r32_rm32, Cmovbe_r64_rm64, Setbe_rm8],
        a => [Cmova_r32_rm32, Cmova_r64_rm64, Seta_rm8],
        _ => unreachable!("the selection uses no other condition"),
    }
}
