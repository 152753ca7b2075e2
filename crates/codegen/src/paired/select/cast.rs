//! Conversions between kinds. Those that change the width of a lane change the number of vectors.

use hlolift_loops::{Binary, Cast, Kind, Relation, Value};
use iced_x86::Code::{self, *};
use itertools::Itertools;

use super::{Selector, Vectors};
use crate::paired::machine::Operand::{Anywhere, Byte, Half, Whole};
use crate::paired::machine::Vector;

impl Selector<'_> {
    pub fn cast(&mut self, cast: Cast, x: Value, to: Kind) -> Option<Vectors> {
        use {Cast::*, Kind::*};
        self.count(to.bits())?;
        let operands = self.vectors(x)?;
        Some(match (cast, self.program[x].ty.kind, to) {
            (_, Bool, _) | (_, _, Bool) => return None,
            (Bits, ..) => operands,
            (_, F32, F64) => self.widen(VEX_Vcvtps2pd_ymm_xmmm128, &operands),
            (Signed, I32, F64) => self.widen(VEX_Vcvtdq2pd_ymm_xmmm128, &operands),
            (Signed, I32, I64) => self.widen(VEX_Vpmovsxdq_ymm_xmmm128, &operands),
            (Unsigned, I32, I64) => self.widen(VEX_Vpmovzxdq_ymm_xmmm128, &operands),
            (_, I64, I32) => self.low_halves(&operands),
            (_, F64, F32) => self.shrink(VEX_Vcvtpd2ps_xmm_ymmm256, &operands),
            (Signed, I32, F32) => {
                operands.iter().map(|&x| self.emit(VEX_Vcvtdq2ps_ymm_ymmm256, &[Anywhere(x)])).collect()
            }
            (Signed, F32, I32) => operands.iter().map(|&x| self.saturate(x)).collect::<Option<_>>()?,
            (Signed, F64, I32) => {
                let limit = |&x| {
                    let number = self.without_nan(F64, x)?;
                    self.with_constant(Binary::Min, F64, number, f64::from(i32::MAX).to_bits() as i64)
                };
                let limited: Vectors = operands.iter().map(limit).collect::<Option<_>>()?;
                self.shrink(VEX_Vcvttpd2dq_xmm_ymmm256, &limited)
            }
            _ => return None,
        })
    }

    /// The vectors of a value, whose lanes have so many bits unless it is a mask; that is converted.
    pub fn vectors_as(&mut self, value: Value, bits: u32) -> Option<Vectors> {
        self.count(bits)?;
        if self.program.is_immediate(value) {
            return self.immediate(value, bits);
        }
        let vectors = self.vectors(value)?;
        Some(match self.width_of(&vectors) {
            found if found == bits => vectors,
            64 => self.low_halves(&vectors),
            _ => self.widen(VEX_Vpmovsxdq_ymm_xmmm128, &vectors),
        })
    }

    fn without_nan(&mut self, kind: Kind, x: Vector) -> Option<Vector> {
        let is_number = self.relate(Relation::Equal, kind, x, x)?;
        self.operate(Binary::And, kind, x, is_number)
    }

    /// `F32` to `I32`. The instruction gives the least integer for any lane out of range.
    fn saturate(&mut self, x: Vector) -> Option<Vector> {
        let (number, limit) = (self.without_nan(Kind::F32, x)?, self.repeated(32, (i32::MAX as f32).to_bits().into()));
        let is_too_large = self.relate(Relation::AtMost, Kind::F32, limit, number)?;
        let integer = self.emit(VEX_Vcvttps2dq_ymm_ymmm256, &[Anywhere(number)]);
        self.operate(Binary::Xor, Kind::I32, integer, is_too_large)
    }

    /// Applies an instruction that makes a whole vector of a half.
    fn widen(&mut self, code: Code, vectors: &[Vector]) -> Vectors {
        let halves = |&x| {
            let high = self.emit_as(Half, VEX_Vextractf128_xmmm128_ymm_imm8, &[Whole(x), Byte(1)]);
            [x, high].map(|half| self.emit(code, &[Half(half)]))
        };
        vectors.iter().flat_map(halves).collect()
    }

    /// Applies an instruction that makes a half of a whole vector.
    fn shrink(&mut self, code: Code, vectors: &[Vector]) -> Vectors {
        let join = |(&low, &high)| {
            let [low, high] = [low, high].map(|x| self.emit_as(Half, code, &[Anywhere(x)]));
            self.emit(VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, &[Whole(low), Half(high), Byte(1)])
        };
        vectors.iter().tuples().map(join).collect()
    }

    /// Lanes of 64 bits, cut to 32.
    fn low_halves(&mut self, vectors: &[Vector]) -> Vectors {
        let join = |(&a, &b)| {
            let even = self.emit(VEX_Vshufps_ymm_ymm_ymmm256_imm8, &[Whole(a), Anywhere(b), Byte(0b10_00_10_00)]);
            self.in_order(even)
        };
        vectors.iter().tuples().map(join).collect()
    }

    /// Puts right the result of an instruction that joins the low halves of two vectors, and then the high halves.
    pub fn in_order(&mut self, x: Vector) -> Vector {
        self.emit(VEX_Vpermq_ymm_ymmm256_imm8, &[Anywhere(x), Byte(0b11_01_10_00)])
    }
}
