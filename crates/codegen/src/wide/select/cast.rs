//! Conversions between kinds. Those that change the width of a lane change the number of registers.

use hlolift_loops::{Binary, Cast, Kind, Node, Relation, Storage, Type, Value};
use iced_x86::Code::{self, *};
use iced_x86::ConditionCode;
use smallvec::smallvec;

use super::integer::width;
use super::{Selector, Variables, by_width};
use crate::emitter::Values;
use crate::wide::machine::Operand::{Anywhere, Byte, Held, Number};
use crate::wide::machine::Width::{Half, Int, Long, Low, Whole};
use crate::wide::machine::{Role, Variable};

impl Selector<'_> {
    pub fn cast(&mut self, cast: Cast, x: Value, to: Kind) -> Variables {
        use Cast::{Bits, Signed, Unsigned};
        use Kind::*;
        let (ty, operands) = (self.program[x].ty, self.variables(x));
        let mut each =
            |convert: &dyn Fn(&mut Self, Variable) -> Variable| operands.iter().map(|&x| convert(self, x)).collect();
        match (cast, ty.kind, to) {
            (Bits, ..) => operands,
            (Cast::Half, I32, _) => each(&|this, x| {
                let shorts = Storage::Narrow { bytes: 2, signed: false };
                let halves = if this.has_avx512() {
                    this.truncate_lanes(x, I32, shorts)
                } else {
                    this.narrow(smallvec![x], ty, shorts)[0]
                };
                this.emit(VEX_Vcvtph2ps_ymm_xmmm128, Whole, &[Anywhere(halves, Half)])
            }),
            (Cast::Half, ..) => each(&|this, x| {
                let halves = this.emit(VEX_Vcvtps2ph_xmmm128_ymm_imm8, Half, &[Held(x, Whole), Byte(0)]);
                this.emit(VEX_Vpmovzxwd_ymm_xmmm128, Whole, &[Anywhere(halves, Half)])
            }),
            (Signed, I32, F32) => each(&|this, x| this.emit(VEX_Vcvtdq2ps_ymm_ymmm256, Whole, &[this.whole(x)])),
            (Signed, F32, I32) => each(&|this, x| {
                // The instruction gives the least integer for any lane out of range.
                let (number, limit) = (this.without_nan(ty, x), this.float(F32, 2_f64.powi(31)));
                let is_too_large = this.float_compare(Relation::AtMost, ty, limit, number);
                let integer = this.emit(VEX_Vcvttps2dq_ymm_ymmm256, Whole, &[Anywhere(number, Whole)]);
                this.operate(Binary::Xor, I32, integer, is_too_large)
            }),
            (Signed, F64, I32) => {
                let limited: Variables = each(&|this, x| {
                    let (number, limit) = (this.without_nan(ty, x), this.float(F64, i32::MAX.into()));
                    this.float_binary(Binary::Min, ty, number, limit)
                });
                self.shrink(VEX_Vcvttpd2dq_xmm_ymmm256, &limited)
            }
            (_, F64, F32) => self.shrink(VEX_Vcvtpd2ps_xmm_ymmm256, &operands),
            (_, I64, I32) => self.low_halves(&operands),
            (_, F32, F64) => self.widen(VEX_Vcvtps2pd_ymm_xmmm128, &operands, ty.lanes),
            (Signed, I32, F64) => self.widen(VEX_Vcvtdq2pd_ymm_xmmm128, &operands, ty.lanes),
            (Signed, I32, I64) => self.widen(VEX_Vpmovsxdq_ymm_xmmm128, &operands, ty.lanes),
            (Unsigned, I32, I64) => self.widen(VEX_Vpmovzxdq_ymm_xmmm128, &operands, ty.lanes),
            _ => unreachable!("the verifier refuses this cast of {ty} to {to}"),
        }
    }

    /// The variables of a value, whose lanes have so many bits unless it is a mask; that is converted.
    pub fn variables_as(&mut self, value: Value, bits: u32) -> Variables {
        let lanes = self.program[value].ty.lanes;
        if lanes > 1 && self.program.is_immediate(value) {
            return self.immediate(value, bits);
        }
        match (self.variables(value), self.lane_bits(value)) {
            (variables, own) if own == bits || lanes == 1 => variables,
            (variables, 64) => self.low_halves(&variables),
            (variables, _) => self.widen(VEX_Vpmovsxdq_ymm_xmmm128, &variables, lanes),
        }
    }

    fn float(&mut self, kind: Kind, value: f64) -> Variable {
        self.constant(kind.bits(), &[by_width(kind.bits(), (value as f32).to_bits().into(), value.to_bits() as i64)])
    }

    fn without_nan(&mut self, ty: Type, x: Variable) -> Variable {
        let is_number = self.float_compare(Relation::Equal, ty, x, x);
        self.float_binary(Binary::And, ty, x, is_number)
    }

    /// Applies an instruction that makes a whole register of a half.
    fn widen(&mut self, code: Code, vectors: &[Variable], lanes: u8) -> Variables {
        let count = self.count(lanes, 64);
        let widen = |part: usize| {
            let half = self.half(vectors[part / 2], part % 2);
            self.emit(code, Whole, &[half])
        };
        (0..count).map(widen).collect()
    }

    /// Applies an instruction that makes a half of a whole register.
    fn shrink(&mut self, code: Code, vectors: &[Variable]) -> Variables {
        let halves: Variables = vectors.iter().map(|&x| self.emit(code, Half, &[self.whole(x)])).collect();
        halves
            .chunks(2)
            .map(|pair| if let &[low, high] = pair { self.join_halves(low, high) } else { pair[0] })
            .collect()
    }

    /// Lanes of 64 bits, cut to 32.
    fn low_halves(&mut self, vectors: &[Variable]) -> Variables {
        let join = |pair: &[Variable]| {
            if self.has_avx512() {
                return self
                    .gather(&pair.iter().flat_map(|&it| (0..8).map(move |lane| (it, 2 * lane))).collect::<Vec<_>>());
            }
            let even = self.emit(
                VEX_Vshufps_ymm_ymm_ymmm256_imm8,
                Whole,
                &[Held(pair[0], Whole), self.whole(pair[pair.len() - 1]), Byte(0b10_00_10_00)],
            );
            self.in_order(even)
        };
        vectors.chunks(2).map(join).collect()
    }

    pub fn cast_scalar(&mut self, cast: Cast, value: Value, to: Kind) -> Variable {
        use Kind::*;
        let (from, x) = (self.kind(value), self.scalar(value));
        let source = match self.local_node(value) {
            Some(&Node::Extract(vector, lane)) if !from.is_float() && self.kind(vector) == from => {
                self.stored_lane(vector, lane)
            }
            _ => None,
        };
        let source = source.unwrap_or(self.source(x, width(from.bits()), from.bits() as usize / 8));
        match (cast, from, to) {
            (Cast::Bits, ..) if to.is_float() => self.lane_of(value, to.bits()),
            (Cast::Bits, ..) => self.emit(
                by_width(to.bits(), VEX_Vmovd_rm32_xmm, VEX_Vmovq_rm64_xmm),
                width(to.bits()),
                &[Held(x, Low)],
            ),
            (_, I64, I32) => x,
            (Cast::Signed, I32, I64) => self.emit(Movsxd_r64_rm32, Long, &[source]),
            (_, I32, I64) => self.emit(Mov_r32_rm32, Int, &[source]),
            (_, F32, F64) => self.emit(VEX_Vcvtss2sd_xmm_xmm_xmmm32, Low, &[Held(x, Low); 2]),
            (_, F64, F32) => self.emit(VEX_Vcvtsd2ss_xmm_xmm_xmmm64, Low, &[Held(x, Low); 2]),
            (Cast::Signed, I32 | I64, _) => self.integer_to_float(x, from.bits(), to),
            (_, I32, _) => {
                let wide = self.emit(Mov_r32_rm32, Int, &[source]);
                self.integer_to_float(wide, 64, to)
            }
            (_, I64, _) => self.unsigned_to_float(x, to),
            (Cast::Signed, ..) => {
                let number = self.without_nan(from.into(), x);
                let (integer, most) = (self.truncate(number, from, to.bits()), self.word(i64::MAX >> (64 - to.bits())));
                self.beyond_power(number, from, to.bits() - 1, most, integer)
            }
            _ => self.float_to_unsigned(x, from, to.bits()),
        }
    }

    fn integer_to_float(&mut self, x: Variable, bits: u32, to: Kind) -> Variable {
        let codes = by_width(
            to.bits(),
            [VEX_Vcvtsi2ss_xmm_xmm_rm32, VEX_Vcvtsi2ss_xmm_xmm_rm64],
            [VEX_Vcvtsi2sd_xmm_xmm_rm32, VEX_Vcvtsi2sd_xmm_xmm_rm64],
        );
        let zero = self.constant(32, &[0]);
        self.emit(by_width(bits, codes[0], codes[1]), Low, &[Held(zero, Low), Anywhere(x, width(bits))])
    }

    /// A number from `2^63` on is halved first, with its last bit kept so that it rounds the same.
    fn unsigned_to_float(&mut self, x: Variable, to: Kind) -> Variable {
        let (half, last) = (
            self.overwrite(Shr_rm64_imm8, Long, x, &[Byte(1)]),
            self.overwrite(And_rm64_imm32, Long, x, &[Number(1, Long)]),
        );
        let half = self.overwrite(Or_r64_rm64, Long, half, &[Anywhere(last, Long)]);
        let [small, half] = [x, half].map(|it| self.integer_to_float(it, 64, to));
        let large = self.float_binary(Binary::Add, to.into(), half, half);
        self.blend(to.bits(), small, large, small)
    }

    fn float_to_unsigned(&mut self, x: Variable, from: Kind, bits: u32) -> Variable {
        let (zero, sign) = (self.float(from, 0.0), self.float(from, 2_f64.powi(63)));
        let positive = self.float_binary(Binary::Max, from.into(), x, zero);
        let (small, excess) =
            (self.truncate(positive, from, 64), self.float_binary(Binary::Subtract, from.into(), positive, sign));
        let excess = self.truncate(excess, from, 64);
        let (large, most) = (self.overwrite(Bts_rm64_imm8, Long, excess, &[Byte(63)]), self.word(-1));
        let integer = if bits == 64 { self.beyond_power(positive, from, 63, large, small) } else { small };
        self.beyond_power(positive, from, bits, most, integer)
    }

    fn truncate(&mut self, x: Variable, from: Kind, bits: u32) -> Variable {
        let codes = by_width(
            from.bits(),
            [VEX_Vcvttss2si_r32_xmmm32, VEX_Vcvttss2si_r64_xmmm32],
            [VEX_Vcvttsd2si_r32_xmmm64, VEX_Vcvttsd2si_r64_xmmm64],
        );
        self.emit(by_width(bits, codes[0], codes[1]), width(bits), &[Anywhere(x, Low)])
    }

    /// `large` if a float is at least a power of two, and else `small`.
    fn beyond_power(&mut self, x: Variable, kind: Kind, power: u32, large: Variable, small: Variable) -> Variable {
        let limit = self.float(kind, 2_f64.powi(power as i32));
        self.perform(
            Role::Test,
            by_width(kind.bits(), VEX_Vucomiss_xmm_xmmm32, VEX_Vucomisd_xmm_xmmm64),
            &[Held(x, Low), Anywhere(limit, Low)],
        );
        self.choose(64, ConditionCode::ae, large, small)
    }
}
