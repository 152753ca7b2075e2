//! Operations that go lane by lane, within one type.

use hlolift_loops::{Binary, Kind, Node, Relation, Unary, Value};
use iced_x86::Code::*;
use itertools::izip;

use super::{Selector, Vectors, by_width};
use crate::paired::machine::Operand::{Anywhere, Byte, Whole};
use crate::paired::machine::{Op, Vector};

impl Selector<'_> {
    pub fn unary(&mut self, op: Unary, kind: Kind, x: Value) -> Option<Vectors> {
        self.vectors(x)?.into_iter().map(|x| self.apply(op, kind, x)).collect()
    }

    fn apply(&mut self, op: Unary, kind: Kind, x: Vector) -> Option<Vector> {
        let (bits, sign) = (kind.bits(), 1 << (kind.bits() - 1));
        let round = by_width(bits, VEX_Vroundps_ymm_ymmm256_imm8, VEX_Vroundpd_ymm_ymmm256_imm8);
        Some(match op {
            Unary::Negate if kind.is_float() => self.with_constant(Binary::Xor, kind, x, sign)?,
            Unary::Abs if kind.is_float() => self.with_constant(Binary::And, kind, x, !sign)?,
            Unary::Not => self.with_constant(Binary::Xor, kind, x, -1)?,
            Unary::Negate => {
                let zero = self.repeated(bits, 0);
                self.operate(Binary::Subtract, kind, zero, x)?
            }
            Unary::Abs if bits == 32 => self.emit(VEX_Vpabsd_ymm_ymmm256, &[Anywhere(x)]),
            Unary::Abs => {
                let negated = self.apply(Unary::Negate, kind, x)?;
                self.blend(bits, x, negated, x)
            }
            Unary::Sqrt => self.emit(by_width(bits, VEX_Vsqrtps_ymm_ymmm256, VEX_Vsqrtpd_ymm_ymmm256), &[Anywhere(x)]),
            Unary::Nearest => self.emit(round, &[Anywhere(x), Byte(0)]),
            Unary::Floor => self.emit(round, &[Anywhere(x), Byte(1)]),
            Unary::Ceil => self.emit(round, &[Anywhere(x), Byte(2)]),
            Unary::Trunc => self.emit(round, &[Anywhere(x), Byte(3)]),
            Unary::LeadingZeros | Unary::Popcount => return None,
        })
    }

    pub fn binary(&mut self, op: Binary, kind: Kind, a: Value, b: Value) -> Option<Vectors> {
        let left = self.vectors(a)?;
        let right = self.vectors_as(b, self.width_of(&left))?;
        izip!(left, right).map(|(a, b)| self.operate(op, kind, a, b)).collect()
    }

    pub fn with_constant(&mut self, op: Binary, kind: Kind, x: Vector, lane: i64) -> Option<Vector> {
        let constant = self.repeated(kind.bits(), lane);
        self.operate(op, kind, x, constant)
    }

    pub fn operate(&mut self, op: Binary, kind: Kind, a: Vector, b: Vector) -> Option<Vector> {
        use {Binary::*, Kind::*};
        let code = match (op, kind) {
            (And, F32 | F64) => VEX_Vandps_ymm_ymm_ymmm256,
            (Or, F32 | F64) => VEX_Vorps_ymm_ymm_ymmm256,
            (Xor, F32 | F64) => VEX_Vxorps_ymm_ymm_ymmm256,
            (And, _) | (Min | MinUnsigned, Bool) => VEX_Vpand_ymm_ymm_ymmm256,
            (Or, _) | (Max | MaxUnsigned, Bool) => VEX_Vpor_ymm_ymm_ymmm256,
            (Xor, _) => VEX_Vpxor_ymm_ymm_ymmm256,
            (Add, F32) => VEX_Vaddps_ymm_ymm_ymmm256,
            (Add, F64) => VEX_Vaddpd_ymm_ymm_ymmm256,
            (Add, I32) => VEX_Vpaddd_ymm_ymm_ymmm256,
            (Add, I64) => VEX_Vpaddq_ymm_ymm_ymmm256,
            (Subtract, F32) => VEX_Vsubps_ymm_ymm_ymmm256,
            (Subtract, F64) => VEX_Vsubpd_ymm_ymm_ymmm256,
            (Subtract, I32) => VEX_Vpsubd_ymm_ymm_ymmm256,
            (Subtract, I64) => VEX_Vpsubq_ymm_ymm_ymmm256,
            (Multiply, F32) => VEX_Vmulps_ymm_ymm_ymmm256,
            (Multiply, F64) => VEX_Vmulpd_ymm_ymm_ymmm256,
            (Multiply, I32) => VEX_Vpmulld_ymm_ymm_ymmm256,
            (Multiply, I64) => return Some(self.multiply_long(a, b)),
            (MultiplyHigh, I32) => return Some(self.multiply_high(a, b)),
            (Divide, F32) => VEX_Vdivps_ymm_ymm_ymmm256,
            (Divide, F64) => VEX_Vdivpd_ymm_ymm_ymmm256,
            (Min, F32) => VEX_Vminps_ymm_ymm_ymmm256,
            (Min, F64) => VEX_Vminpd_ymm_ymm_ymmm256,
            (Min, I32) => VEX_Vpminsd_ymm_ymm_ymmm256,
            (MinUnsigned, I32) => VEX_Vpminud_ymm_ymm_ymmm256,
            (Max, F32) => VEX_Vmaxps_ymm_ymm_ymmm256,
            (Max, F64) => VEX_Vmaxpd_ymm_ymm_ymmm256,
            (Max, I32) => VEX_Vpmaxsd_ymm_ymm_ymmm256,
            (MaxUnsigned, I32) => VEX_Vpmaxud_ymm_ymm_ymmm256,
            (Min | Max | MinUnsigned | MaxUnsigned, I64) => {
                let relation = if matches!(op, Min | Max) { Relation::Less } else { Relation::LessUnsigned };
                let is_less = self.relate(relation, kind, a, b)?;
                let (a, b) = if matches!(op, Min | MinUnsigned) { (a, b) } else { (b, a) };
                return Some(self.blend(64, is_less, a, b));
            }
            _ => return None,
        };
        Some(self.combine(code, a, b))
    }

    /// The products of the low halves of lanes of 64 bits.
    fn multiply_halves(&mut self, a: Vector, b: Vector) -> Vector {
        self.combine(VEX_Vpmuludq_ymm_ymm_ymmm256, a, b)
    }

    fn high_halves(&mut self, x: Vector) -> Vector {
        self.emit(VEX_Vpsrlq_ymm_ymm_imm8, &[Whole(x), Byte(32)])
    }

    fn multiply_long(&mut self, a: Vector, b: Vector) -> Vector {
        let [high_a, high_b] = [a, b].map(|x| self.high_halves(x));
        let [low, left, right] = [(a, b), (high_a, b), (a, high_b)].map(|(a, b)| self.multiply_halves(a, b));
        let middle = self.combine(VEX_Vpaddq_ymm_ymm_ymmm256, left, right);
        let middle = self.emit(VEX_Vpsllq_ymm_ymm_imm8, &[Whole(middle), Byte(32)]);
        self.combine(VEX_Vpaddq_ymm_ymm_ymmm256, low, middle)
    }

    fn multiply_high(&mut self, a: Vector, b: Vector) -> Vector {
        let [odd_a, odd_b] = [a, b].map(|x| self.high_halves(x));
        let (even, odd) = (self.multiply_halves(a, b), self.multiply_halves(odd_a, odd_b));
        let even = self.high_halves(even);
        self.emit(VEX_Vpblendd_ymm_ymm_ymmm256_imm8, &[Whole(even), Anywhere(odd), Byte(0b1010_1010)])
    }

    pub fn shift(&mut self, op: Binary, kind: Kind, x: Value, count: Value) -> Option<Vectors> {
        let code = match (op, kind) {
            (Binary::ShiftLeft, Kind::I32) => VEX_Vpslld_ymm_ymm_imm8,
            (Binary::ShiftLeft, Kind::I64) => VEX_Vpsllq_ymm_ymm_imm8,
            (Binary::ShiftRightUnsigned, Kind::I32) => VEX_Vpsrld_ymm_ymm_imm8,
            (Binary::ShiftRightUnsigned, Kind::I64) => VEX_Vpsrlq_ymm_ymm_imm8,
            (Binary::ShiftRight, Kind::I32) => VEX_Vpsrad_ymm_ymm_imm8,
            _ => return None,
        };
        let count = Byte(self.program.bits(count)? as u8 % kind.bits() as u8);
        Some(self.vectors(x)?.into_iter().map(|x| self.emit(code, &[Whole(x), count])).collect())
    }

    pub fn compare(&mut self, relation: Relation, a: Value, b: Value) -> Option<Vectors> {
        let kind = Some(self.program[a].ty.kind).filter(|&kind| kind != Kind::Bool)?;
        izip!(self.vectors(a)?, self.vectors(b)?).map(|(a, b)| self.relate(relation, kind, a, b)).collect()
    }

    pub fn relate(&mut self, relation: Relation, kind: Kind, a: Vector, b: Vector) -> Option<Vector> {
        use Relation::*;
        let bits = kind.bits();
        if kind.is_float() {
            let predicate = match relation {
                Equal => 0,
                Less | LessUnsigned => 1,
                AtMost | AtMostUnsigned => 2,
                NotEqual => 4,
            };
            let code = by_width(bits, VEX_Vcmpps_ymm_ymm_ymmm256_imm8, VEX_Vcmppd_ymm_ymm_ymmm256_imm8);
            return Some(self.emit(code, &[Whole(a), Anywhere(b), Byte(predicate)]));
        }
        let opposite = match relation {
            Equal => {
                let code = by_width(bits, VEX_Vpcmpeqd_ymm_ymm_ymmm256, VEX_Vpcmpeqq_ymm_ymm_ymmm256);
                return Some(self.combine(code, a, b));
            }
            Less => {
                let code = by_width(bits, VEX_Vpcmpgtd_ymm_ymm_ymmm256, VEX_Vpcmpgtq_ymm_ymm_ymmm256);
                return Some(self.combine(code, b, a));
            }
            LessUnsigned => {
                let [a, b] = [a, b].map(|x| self.with_constant(Binary::Xor, kind, x, 1 << (bits - 1)));
                return self.relate(Less, kind, a?, b?);
            }
            NotEqual => Equal,
            AtMost => Less,
            AtMostUnsigned => LessUnsigned,
        };
        let is_not = self.relate(opposite, kind, b, a)?;
        self.apply(Unary::Not, kind, is_not)
    }

    pub fn choose(&mut self, kind: Kind, condition: Value, a: Value, b: Value) -> Option<Vectors> {
        let own = self.vectors(condition)?;
        let bits = if kind == Kind::Bool { self.width_of(&own) } else { kind.bits() };
        let zeros = [a, b].map(|value| self.program.bits(value) == Some(0));
        let operands = izip!(self.vectors_as(condition, bits)?, self.vectors_as(a, bits)?, self.vectors_as(b, bits)?);
        let choose = |(mask, a, b)| match zeros {
            [_, true] => self.combine(VEX_Vandps_ymm_ymm_ymmm256, mask, a),
            [true, _] => self.combine(VEX_Vandnps_ymm_ymm_ymmm256, mask, b),
            _ => self.blend(bits, mask, a, b),
        };
        Some(operands.map(choose).collect())
    }

    /// `a` in the lanes where the top bit of `mask` is set, and `b` in the others.
    fn blend(&mut self, bits: u32, mask: Vector, a: Vector, b: Vector) -> Vector {
        let code = by_width(bits, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, VEX_Vblendvpd_ymm_ymm_ymmm256_ymm);
        self.emit(code, &[Whole(b), Anywhere(a), Whole(mask)])
    }

    pub fn multiply_add(&mut self, kind: Kind, a: Value, b: Value, c: Value) -> Option<Vectors> {
        let [(a, negates_a), (b, negates_b), (c, subtracts)] = [a, b, c].map(|value| match self.program[value].node {
            Node::Unary(Unary::Negate, operand) if self.bound.contains_key(&operand) => (operand, true),
            _ => (value, false),
        });
        let (single, double) = match (negates_a != negates_b, subtracts) {
            (false, false) => (VEX_Vfmadd213ps_ymm_ymm_ymmm256, VEX_Vfmadd213pd_ymm_ymm_ymmm256),
            (false, true) => (VEX_Vfmsub213ps_ymm_ymm_ymmm256, VEX_Vfmsub213pd_ymm_ymm_ymmm256),
            (true, false) => (VEX_Vfnmadd213ps_ymm_ymm_ymmm256, VEX_Vfnmadd213pd_ymm_ymm_ymmm256),
            (true, true) => (VEX_Vfnmsub213ps_ymm_ymm_ymmm256, VEX_Vfnmsub213pd_ymm_ymm_ymmm256),
        };
        let code = by_width(kind.bits(), single, double);
        let operands = izip!(self.vectors(a)?, self.vectors(b)?, self.vectors(c)?);
        let fuse = |(a, b, c)| {
            // A factor in memory must be loaded anyway. Of two others, the newer is likelier to be at its last use.
            let mut factors: [Vector; 2] = [a, b];
            factors.sort_by_key(|&factor| (self.body.homes[factor.0].is_some(), factor));
            let (result, sources) = (self.body.add_vector(None), [Whole(factors[0]), Anywhere(c)][..].into());
            self.body.ops.push(Op { code, result: Whole(result), overwrites: Some(factors[1]), sources });
            result
        };
        Some(operands.map(fuse).collect())
    }
}
