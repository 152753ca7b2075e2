//! Vector forms of the operations on integers that machines have only for scalars. Each gives the same bits.

use super::Builder;
use crate::{Binary, Cast, Kind, Relation, Unary, Value};

const SIGN: i64 = 1 << 31;
/// The gap between the upper halves of two `I64`, and the `f64` from which on all are whole.
const HALF: f64 = (1_u64 << 32) as f64;
const WHOLE: f64 = (1_u64 << 52) as f64;

impl Builder {
    /// Counts in pairs of bits, then in fours and in bytes, and adds the bytes by a multiplication.
    pub(super) fn count_ones(&mut self, x: Value) -> Value {
        const BYTES: i64 = 0x0101_0101_0101_0101;
        let field = |code: &mut Self, x: Value, shift: i64, mask: i64| {
            let shifted = code.with(Binary::ShiftRightUnsigned, x, shift);
            code.with(Binary::And, shifted, mask * BYTES)
        };
        let odd = field(self, x, 1, 0x55);
        let pairs = self.subtract(x, odd);
        let [low, high] = [0, 2].map(|shift| field(self, pairs, shift, 0x33));
        let fours = self.add(low, high);
        let upper = self.with(Binary::ShiftRightUnsigned, fours, 4);
        let both = self.add(fours, upper);
        let bytes = field(self, both, 0, 0x0f);
        let sums = self.with(Binary::Multiply, bytes, BYTES);
        self.with(Binary::ShiftRightUnsigned, sums, i64::from(self.kind(x).bits()) - 8)
    }

    /// Reads the exponent of the number as a float. A zero among its leading digits keeps that from rounding up.
    pub(super) fn count_leading_zeros(&mut self, x: Value) -> Value {
        let lower = self.with(Binary::ShiftRightUnsigned, x, 8);
        let kept = self.unary(Unary::Not, lower);
        let thinned = self.and(x, kept);
        let float = self.cast(Cast::Signed, thinned, Kind::F32);
        let (bits, top) = (self.cast(Cast::Bits, float, Kind::I32), self.constant(Kind::I32, 127 + 31));
        let exponent = self.with(Binary::ShiftRightUnsigned, bits, 23);
        let zeros = self.subtract(top, exponent);
        let zeros = self.with(Binary::Max, zeros, 0);
        self.with(Binary::Min, zeros, 32)
    }

    /// The wrapped quotient by a vector of `I32`, and anything in a lane where that is 0, if the target has a way that cannot trap.
    pub fn divide_without_trap(&mut self, cast: Cast, a: Value, b: Value) -> Option<Value> {
        (self.target().is_wide() && self.kind(b) == Kind::I32 && self.is_true_vector(b))
            .then(|| self.divide_as_floats(cast, [a, b]))
    }

    /// A quotient of such integers is never so near a whole number that an `f64` rounds to it.
    pub(super) fn divide_as_floats(&mut self, cast: Cast, operands: [Value; 2]) -> Value {
        let [a, b] = operands.map(|it| self.cast(cast, it, Kind::F64));
        let quotient = self.binary(Binary::Divide, a, b);
        let whole = self.unary(Unary::Trunc, quotient);
        let bits = self.low_digits(whole);
        self.cast(Cast::Signed, bits, Kind::I32)
    }

    /// An `I64` whose low 51 bits are those of a whole `f64` that needs no more.
    fn low_digits(&mut self, whole: Value) -> Value {
        let shifter = self.float(Kind::F64, 1.5 * WHOLE);
        let shifted = self.add(whole, shifter);
        self.cast(Cast::Bits, shifted, Kind::I64)
    }

    /// Each half becomes the digits of a large `f64`, so only their sum rounds.
    pub(super) fn long_to_float(&mut self, cast: Cast, x: Value, to: Kind) -> Value {
        let x = if to == Kind::F32 { self.round_long_to_odd(cast, x) } else { x };
        let sign = if cast == Cast::Signed { SIGN } else { 0 };
        let halves = [
            (self.with(Binary::ShiftRightUnsigned, x, 32), HALF * WHOLE, sign),
            (self.with(Binary::And, x, 0xffff_ffff), WHOLE, 0),
        ];
        let [high, low] = halves.map(|(half, large, sign)| {
            let bits = self.with(Binary::Xor, half, large.to_bits() as i64 | sign);
            self.cast(Cast::Bits, bits, Kind::F64)
        });
        let excess = self.float(Kind::F64, HALF * (WHOLE + sign as f64) + WHOLE);
        let high = self.subtract(high, excess);
        let sum = self.add(high, low);
        self.cast(Cast::Signed, sum, to)
    }

    /// A number that an `f64` holds, and that rounds to the same `f32`: in a long one, one bit stands for all the lowest 12.
    fn round_long_to_odd(&mut self, cast: Cast, x: Value) -> Value {
        let lowest = self.with(Binary::And, x, 0x7ff);
        let carry = self.with(Binary::Add, lowest, 0x7ff);
        let marked = self.or(x, carry);
        let offset = if cast == Cast::Signed { 1 << 53 } else { 0 };
        let (odd, moved) = (self.with(Binary::And, marked, !0x7ff), self.with(Binary::Add, x, offset));
        let is_short = self.compare_with(Relation::LessUnsigned, moved, (1 << 53) + offset);
        self.select(is_short, x, odd)
    }

    /// Splits the whole part into halves, which is exact. The largest integer is no `f64`, so it is chosen apart.
    pub(super) fn float_to_long(&mut self, cast: Cast, x: Value) -> Value {
        let x = self.cast(Cast::Signed, x, Kind::F64);
        let (least, limit, most) = if cast == Cast::Signed { (-0.5, 0.5, i64::MAX) } else { (0.0, 1.0, -1) };
        let [least, limit, down, up] =
            [least * HALF * HALF, limit * HALF * HALF, HALF.recip(), HALF].map(|it| self.float(Kind::F64, it));
        let above = self.binary(Binary::Max, x, least);
        let whole = self.unary(Unary::Trunc, above);
        let scaled = self.multiply(whole, down);
        let high = self.unary(Unary::Floor, scaled);
        let taken = self.multiply(high, up);
        let low = self.subtract(whole, taken);
        let [high, low] = [high, low].map(|half| self.low_digits(half));
        let [high, low] = [self.with(Binary::ShiftLeft, high, 32), self.with(Binary::And, low, 0xffff_ffff)];
        let (integer, is_small, is_large) = (self.or(high, low), self.less(x, limit), self.at_most(limit, x));
        let [most, zero] = [most, 0].map(|it| self.word(it));
        let rest = self.select(is_large, most, zero);
        self.select(is_small, integer, rest)
    }

    /// Each half converts exactly, so only their sum rounds.
    pub(super) fn unsigned_to_float(&mut self, x: Value, to: Kind) -> Value {
        let halves = [self.with(Binary::ShiftRightUnsigned, x, 16), self.with(Binary::And, x, 0xffff)];
        let ([high, low], unit) = (halves.map(|half| self.cast(Cast::Signed, half, to)), self.float(to, 65536.0));
        let high = self.multiply(high, unit);
        self.fused_add(high, low)
    }

    /// The upper half of the range is moved down, to where the signed conversion reaches and saturates.
    pub(super) fn float_to_unsigned(&mut self, x: Value) -> Value {
        let [zero, middle] = [0.0, SIGN as f64].map(|it| self.float(self.kind(x), it));
        let positive = self.binary(Binary::Max, x, zero);
        let (is_low, excess) = (self.less(positive, middle), self.subtract(positive, middle));
        let [low, excess] = [positive, excess].map(|it| self.cast(Cast::Signed, it, Kind::I32));
        let high = self.with(Binary::Xor, excess, SIGN);
        self.select(is_low, low, high)
    }
}
