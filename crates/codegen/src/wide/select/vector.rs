//! Operations that go lane by lane, within one type.

use hlolift_loops::{Binary, Kind, Node, Relation, Unary, Value};
use iced_x86::Code::{self, *};
use itertools::izip;
use smallvec::smallvec;

use super::mask::{Comparison, predicate};
use super::{Selector, Variables, by_lane, by_width};
use crate::emitter::MASK_DEPTH;
use crate::wide::machine::Operand::{Byte, Held};
use crate::wide::machine::Width::Whole;
use crate::wide::machine::{Origin, Variable};

/// The two comparisons of integers that AVX2 has, for each width of a lane.
const EQUAL: [Code; 4] = [
    VEX_Vpcmpeqb_ymm_ymm_ymmm256,
    VEX_Vpcmpeqw_ymm_ymm_ymmm256,
    VEX_Vpcmpeqd_ymm_ymm_ymmm256,
    VEX_Vpcmpeqq_ymm_ymm_ymmm256,
];
const GREATER: [Code; 4] = [
    VEX_Vpcmpgtb_ymm_ymm_ymmm256,
    VEX_Vpcmpgtw_ymm_ymm_ymmm256,
    VEX_Vpcmpgtd_ymm_ymm_ymmm256,
    VEX_Vpcmpgtq_ymm_ymm_ymmm256,
];

impl Selector<'_> {
    pub fn is_literal(&self, variable: Variable) -> bool {
        !matches!(self.output.variables[variable.position()], Origin::Computed(_))
    }

    pub fn with_constant(&mut self, code: Code, x: Variable, lane_bits: u32, lane: i64) -> Variable {
        let constant = self.constant(lane_bits, &[lane]);
        self.combine(code, x, constant)
    }

    pub fn unary(&mut self, op: Unary, x: Value) -> Variables {
        let (ty, variables) = (self.program[x].ty, self.variables(x));
        let apply = |x| match op {
            _ if ty.kind.is_float() => self.float_unary(op, ty, x),
            Unary::Not => self.not(x),
            Unary::Abs if ty.kind == Kind::I8 => self.emit(VEX_Vpabsb_ymm_ymmm256, Whole, &[self.whole(x)]),
            Unary::Abs if ty.kind == Kind::I16 => self.emit(VEX_Vpabsw_ymm_ymmm256, Whole, &[self.whole(x)]),
            Unary::Abs if ty.kind == Kind::I32 => self.emit(VEX_Vpabsd_ymm_ymmm256, Whole, &[self.whole(x)]),
            _ => {
                let zero = self.constant(32, &[0]);
                let negated = self.operate(Binary::Subtract, ty.kind, zero, x);
                if op == Unary::Negate { negated } else { self.blend(64, x, negated, x) }
            }
        };
        variables.into_iter().map(apply).collect()
    }

    fn not(&mut self, x: Variable) -> Variable {
        let opposite = self.with_constant(VEX_Vpxor_ymm_ymm_ymmm256, x, 32, -1);
        self.note_opposite(opposite, x);
        opposite
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Variables {
        let (ty, left, right) = (self.program[a].ty, self.variables(a), self.variables_as(b, self.lane_bits(a)));
        let apply =
            |(a, b)| if ty.kind.is_float() { self.float_binary(op, ty, a, b) } else { self.operate(op, ty.kind, a, b) };
        izip!(left, right).map(apply).collect()
    }

    /// An operation on integers or masks.
    pub fn operate(&mut self, op: Binary, kind: Kind, a: Variable, b: Variable) -> Variable {
        use {Binary::*, Kind::*};
        let code = match (op, kind) {
            (And, _) | (Min | MinUnsigned, Bool) => VEX_Vpand_ymm_ymm_ymmm256,
            (Or, _) | (Max | MaxUnsigned, Bool) => VEX_Vpor_ymm_ymm_ymmm256,
            (Xor, _) => VEX_Vpxor_ymm_ymm_ymmm256,
            (Add, I8) => VEX_Vpaddb_ymm_ymm_ymmm256,
            (Add, I16) => VEX_Vpaddw_ymm_ymm_ymmm256,
            (Add, I32) => VEX_Vpaddd_ymm_ymm_ymmm256,
            (Add, I64) => VEX_Vpaddq_ymm_ymm_ymmm256,
            (Subtract, _) => {
                let codes = [
                    VEX_Vpsubb_ymm_ymm_ymmm256,
                    VEX_Vpsubw_ymm_ymm_ymmm256,
                    VEX_Vpsubd_ymm_ymm_ymmm256,
                    VEX_Vpsubq_ymm_ymm_ymmm256,
                ];
                return self.combine(by_lane(kind.bits(), codes), a, b);
            }
            (Multiply, I16) => VEX_Vpmullw_ymm_ymm_ymmm256,
            (Multiply, I32) => VEX_Vpmulld_ymm_ymm_ymmm256,
            (Multiply, I64) if self.has_avx512() => EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64,
            (Multiply, I64) => return self.multiply_long(a, b),
            (MultiplyHigh, I16) => VEX_Vpmulhuw_ymm_ymm_ymmm256,
            (MultiplyHigh, I32) => return self.multiply_high(a, b),
            (MultiplyHigh, I64) => return self.multiply_long_high(a, b),
            (Min, I8) => VEX_Vpminsb_ymm_ymm_ymmm256,
            (Min, I16) => VEX_Vpminsw_ymm_ymm_ymmm256,
            (Min, I32) => VEX_Vpminsd_ymm_ymm_ymmm256,
            (Max, I8) => VEX_Vpmaxsb_ymm_ymm_ymmm256,
            (Max, I16) => VEX_Vpmaxsw_ymm_ymm_ymmm256,
            (Max, I32) => VEX_Vpmaxsd_ymm_ymm_ymmm256,
            (MinUnsigned, I8) => VEX_Vpminub_ymm_ymm_ymmm256,
            (MinUnsigned, I16) => VEX_Vpminuw_ymm_ymm_ymmm256,
            (MinUnsigned, I32) => VEX_Vpminud_ymm_ymm_ymmm256,
            (MaxUnsigned, I8) => VEX_Vpmaxub_ymm_ymm_ymmm256,
            (MaxUnsigned, I16) => VEX_Vpmaxuw_ymm_ymm_ymmm256,
            (MaxUnsigned, I32) => VEX_Vpmaxud_ymm_ymm_ymmm256,
            (Min | Max | MinUnsigned | MaxUnsigned, I64) => {
                let is_less = self.relate(
                    if matches!(op, Min | Max) { Relation::Less } else { Relation::LessUnsigned },
                    kind,
                    a,
                    b,
                );
                return if matches!(op, Min | MinUnsigned) {
                    self.blend(64, is_less, a, b)
                } else {
                    self.blend(64, is_less, b, a)
                };
            }
            _ => unreachable!("the verifier refuses {op} of vectors of {kind}"),
        };
        let result = self.commute(code, a, b);
        self.note_logic(result, op, [a, b]);
        result
    }

    /// The products of the low halves of lanes of 64 bits.
    fn multiply_halves(&mut self, a: Variable, b: Variable) -> Variable {
        self.commute(VEX_Vpmuludq_ymm_ymm_ymmm256, a, b)
    }

    fn high_halves(&mut self, x: Variable) -> Variable {
        if let Origin::Constant(number) = self.output.variables[x.position()] {
            let (lanes, _) = self.output.constants[number].as_chunks();
            return self
                .constant(64, &lanes.iter().map(|&lane| (u64::from_le_bytes(lane) >> 32) as i64).collect::<Vec<_>>());
        }
        self.emit(VEX_Vpsrlq_ymm_ymm_imm8, Whole, &[Held(x, Whole), Byte(32)])
    }

    fn multiply_long(&mut self, a: Variable, b: Variable) -> Variable {
        let [high_a, high_b] = [a, b].map(|x| self.high_halves(x));
        let [low, left, right] = [(a, b), (high_a, b), (a, high_b)].map(|(a, b)| self.multiply_halves(a, b));
        let middle = self.commute(VEX_Vpaddq_ymm_ymm_ymmm256, left, right);
        let middle = self.emit(VEX_Vpsllq_ymm_ymm_imm8, Whole, &[Held(middle, Whole), Byte(32)]);
        self.commute(VEX_Vpaddq_ymm_ymm_ymmm256, low, middle)
    }

    /// Long multiplication by halves. Neither sum in the middle can overflow.
    fn multiply_long_high(&mut self, a: Variable, b: Variable) -> Variable {
        let [high_a, high_b] = [a, b].map(|x| self.high_halves(x));
        let [low, left, right, high] =
            [(a, b), (high_a, b), (a, high_b), (high_a, high_b)].map(|(a, b)| self.multiply_halves(a, b));
        let add_carry = |this: &mut Self, sum: Variable, below: Variable| {
            let carry = this.high_halves(below);
            this.operate(Binary::Add, Kind::I64, sum, carry)
        };
        let left = add_carry(self, left, low);
        let kept = self.with_constant(VEX_Vpand_ymm_ymm_ymmm256, left, 64, u32::MAX.into());
        let (right, high) = (self.operate(Binary::Add, Kind::I64, right, kept), add_carry(self, high, left));
        add_carry(self, high, right)
    }

    fn multiply_high(&mut self, a: Variable, b: Variable) -> Variable {
        let [odd_a, odd_b] = [a, b].map(|x| self.high_halves(x));
        let (even, odd) = (self.multiply_halves(a, b), self.multiply_halves(odd_a, odd_b));
        if self.has_avx512() {
            return self
                .gather(&(0..8).flat_map(|lane| [(even, 2 * lane + 1), (odd, 2 * lane + 1)]).collect::<Vec<_>>());
        }
        let even = self.high_halves(even);
        self.emit(VEX_Vpblendd_ymm_ymm_ymmm256_imm8, Whole, &[Held(even, Whole), self.whole(odd), Byte(0b1010_1010)])
    }

    pub fn shift(&mut self, op: Binary, x: Value, count: Value) -> Variables {
        let (ty, bits, known) = (self.program[x].ty, self.kind(x).bits(), self.program.bits(count));
        if op == Binary::RotateLeft || ty.kind.is_small() {
            let count = known.expect("the verifier has checked that the count is a constant") as u8 % bits as u8;
            let vectors = self.variables(x);
            let each =
                |x| if ty.kind.is_small() { self.shift_small(op, x, bits, count) } else { self.rotate(x, bits, count) };
            return vectors.into_iter().map(each).collect();
        }
        let counts = if self.program[count].ty.lanes == 1 { self.splat(count, ty) } else { self.variables(count) };
        let by = |this: &mut Self, op: Binary, x: Variable, count: Variable| {
            let (fixed, varying) = match (op, bits) {
                (Binary::ShiftLeft, 32) => (VEX_Vpslld_ymm_ymm_imm8, VEX_Vpsllvd_ymm_ymm_ymmm256),
                (Binary::ShiftLeft, _) => (VEX_Vpsllq_ymm_ymm_imm8, VEX_Vpsllvq_ymm_ymm_ymmm256),
                (Binary::ShiftRightUnsigned, 32) => (VEX_Vpsrld_ymm_ymm_imm8, VEX_Vpsrlvd_ymm_ymm_ymmm256),
                (Binary::ShiftRight, 32) => (VEX_Vpsrad_ymm_ymm_imm8, VEX_Vpsravd_ymm_ymm_ymmm256),
                _ => (VEX_Vpsrlq_ymm_ymm_imm8, VEX_Vpsrlvq_ymm_ymm_ymmm256),
            };
            match known {
                Some(count) => this.emit(fixed, Whole, &[Held(x, Whole), Byte(count as u8 % bits as u8)]),
                None => this.combine(varying, x, count),
            }
        };
        let pairs = izip!(self.variables(x), counts);
        let shift = |(x, count)| {
            let count = self.with_constant(VEX_Vpand_ymm_ymm_ymmm256, count, bits, i64::from(bits) - 1);
            if (op, bits) != (Binary::ShiftRight, 64) {
                return by(self, op, x, count);
            }
            // There is no such instruction, but a negative number can be complemented before and after.
            let zero = self.constant(64, &[0]);
            let sign = self.relate(Relation::Less, Kind::I64, x, zero);
            let positive = self.operate(Binary::Xor, Kind::I64, x, sign);
            let shifted = by(self, Binary::ShiftRightUnsigned, positive, count);
            self.operate(Binary::Xor, Kind::I64, shifted, sign)
        };

        pairs.map(shift).collect()
    }

    /// There is no shift of bytes, but one of pairs will do if the bits that cross between the two are cleared.
    fn shift_small(&mut self, op: Binary, x: Variable, bits: u32, count: u8) -> Variable {
        let (code, kept) = match op {
            Binary::ShiftLeft => (VEX_Vpsllw_ymm_ymm_imm8, 0xff << count),
            Binary::ShiftRightUnsigned => (VEX_Vpsrlw_ymm_ymm_imm8, 0xff >> count),
            _ => (VEX_Vpsraw_ymm_ymm_imm8, 0),
        };
        let shifted = self.emit(code, Whole, &[Held(x, Whole), Byte(count)]);
        if bits == 8 { self.with_constant(VEX_Vpand_ymm_ymm_ymmm256, shifted, 8, kept) } else { shifted }
    }

    fn rotate(&mut self, x: Variable, bits: u32, count: u8) -> Variable {
        let has_avx512 = self.has_avx512();
        let mut by =
            |single, double, count| self.emit(by_width(bits, single, double), Whole, &[Held(x, Whole), Byte(count)]);
        if has_avx512 {
            return by(EVEX_Vprold_zmm_k1z_zmmm512b32_imm8, EVEX_Vprolq_zmm_k1z_zmmm512b64_imm8, count);
        }
        let high = by(VEX_Vpslld_ymm_ymm_imm8, VEX_Vpsllq_ymm_ymm_imm8, count);
        let low = by(VEX_Vpsrld_ymm_ymm_imm8, VEX_Vpsrlq_ymm_ymm_imm8, bits as u8 - count);
        self.operate(Binary::Or, Kind::I32, high, low)
    }

    pub fn compare(&mut self, relation: Relation, a: Value, b: Value) -> Variables {
        let (ty, left, right) = (self.program[a].ty, self.variables(a), self.variables(b));
        let apply = |(a, b)| {
            if ty.kind.is_float() {
                self.float_compare(relation, ty, a, b)
            } else {
                self.relate(relation, ty.kind, a, b)
            }
        };
        izip!(left, right).map(apply).collect()
    }

    pub fn relate(&mut self, relation: Relation, kind: Kind, a: Variable, b: Variable) -> Variable {
        use Relation::*;
        let bits = kind.bits();
        let compare = |this: &mut Self, codes: [Code; 4], operands, predicate| {
            this.mask(
                Comparison { code: by_lane(bits, codes), operands, predicate, width: Whole },
                bits,
                this.output.vector_bytes,
            )
        };
        let opposite = match relation {
            _ if self.has_avx512() => {
                let codes = match relation {
                    LessUnsigned | AtMostUnsigned => [
                        EVEX_Vpcmpub_kr_k1_zmm_zmmm512_imm8,
                        EVEX_Vpcmpuw_kr_k1_zmm_zmmm512_imm8,
                        EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8,
                        EVEX_Vpcmpuq_kr_k1_zmm_zmmm512b64_imm8,
                    ],
                    _ => [
                        EVEX_Vpcmpb_kr_k1_zmm_zmmm512_imm8,
                        EVEX_Vpcmpw_kr_k1_zmm_zmmm512_imm8,
                        EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8,
                        EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8,
                    ],
                };
                return compare(self, codes, [a, b], Some(predicate(relation)));
            }
            Equal => return compare(self, EQUAL, [a, b], None),
            Less => return compare(self, GREATER, [b, a], None),
            AtMost | AtMostUnsigned if bits <= 32 => {
                let least =
                    self.operate(if relation == AtMost { Binary::Min } else { Binary::MinUnsigned }, kind, a, b);
                return self.relate(Equal, kind, least, a);
            }
            LessUnsigned => {
                let [a, b] = [a, b].map(|x| self.with_constant(VEX_Vpxor_ymm_ymm_ymmm256, x, bits, 1 << (bits - 1)));
                return self.relate(Less, kind, a, b);
            }
            NotEqual => Equal,
            AtMost => Less,
            AtMostUnsigned => LessUnsigned,
        };
        let is_not = self.relate(opposite, kind, b, a);
        self.not(is_not)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Variables {
        let bits = if self.kind(a) == Kind::Bool { self.lane_bits(condition) } else { self.kind(a).bits() };
        let masks = match self.program[a].ty.lanes {
            1 => smallvec![self.low_mask(condition, bits, MASK_DEPTH).unwrap_or_else(|| self.lane_of(condition, bits))],
            _ => self.variables_as(condition, bits),
        };
        let zeros = [a, b].map(|value| self.program.bits(value) == Some(0) && !self.has_avx512());
        let operands = izip!(masks, self.variables_as(a, bits), self.variables_as(b, bits));
        let choose = |(mask, a, b)| match zeros {
            [_, true] => self.commute(VEX_Vandps_ymm_ymm_ymmm256, mask, a),
            [true, _] => self.combine(VEX_Vandnps_ymm_ymm_ymmm256, mask, b),
            _ => self.blend(bits, mask, a, b),
        };
        operands.map(choose).collect()
    }

    /// A mask whose lowest lane is a scalar condition, if that is made of comparisons of floats of this width.
    fn low_mask(&mut self, condition: Value, bits: u32, depth: usize) -> Option<Variable> {
        match *self.local_node(condition)? {
            Node::Compare(relation, a, b) if self.kind(a).is_float() && self.kind(a).bits() == bits => {
                Some(self.compare(relation, a, b)[0])
            }
            Node::Binary(op, a, b) if depth > 0 => {
                let (a, b) = (self.low_mask(a, bits, depth - 1)?, self.low_mask(b, bits, depth - 1)?);
                Some(self.operate(op, Kind::Bool, a, b))
            }
            _ => None,
        }
    }
}
