//! Vector forms of the operations on 32-bit integers that machines have only for scalars. Each gives the same bits.

use super::Builder;
use crate::{Binary, Cast, Kind, Unary, Value};

const SIGN: i64 = 1 << 31;

impl Builder {
    /// Counts in pairs of bits, then in fours and in bytes, and adds the bytes by a multiplication.
    pub(super) fn count_ones(&mut self, x: Value) -> Value {
        let field = |code: &mut Self, x: Value, shift: i64, mask: i64| {
            let shifted = code.with(Binary::ShiftRightUnsigned, x, shift);
            code.with(Binary::And, shifted, mask)
        };
        let odd = field(self, x, 1, 0x5555_5555);
        let pairs = self.subtract(x, odd);
        let [low, high] = [0, 2].map(|shift| field(self, pairs, shift, 0x3333_3333));
        let fours = self.add(low, high);
        let upper = self.with(Binary::ShiftRightUnsigned, fours, 4);
        let both = self.add(fours, upper);
        let bytes = field(self, both, 0, 0x0f0f_0f0f);
        let sums = self.with(Binary::Multiply, bytes, 0x0101_0101);
        self.with(Binary::ShiftRightUnsigned, sums, 24)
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

    /// A quotient of such integers is never so near a whole number that an `f64` rounds to it. Adding `1.5 * 2^52` leaves
    /// it in the low bits.
    pub(super) fn divide_as_floats(&mut self, cast: Cast, operands: [Value; 2]) -> Value {
        let [a, b] = operands.map(|it| self.cast(cast, it, Kind::F64));
        let (quotient, shifter) = (self.binary(Binary::Divide, a, b), self.float(Kind::F64, (3_i64 << 51) as f64));
        let whole = self.unary(Unary::Trunc, quotient);
        let shifted = self.add(whole, shifter);
        let bits = self.cast(Cast::Bits, shifted, Kind::I64);
        self.cast(Cast::Signed, bits, Kind::I32)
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
