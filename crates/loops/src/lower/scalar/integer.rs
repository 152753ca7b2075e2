//! Integers and `pred`. HLO's operations wrap, never trap, and shift everything out at a large count.

use hlolift_ir::{BinaryOp, ElementType, UnaryOp};

use super::{Element, kind, width};
use crate::build::{Builder, Hoist, Range};
use crate::{Binary, Cast, Kind, Node, Relation, Unary, Value};

impl Builder {
    /// The low bits of a value, as an integer of type `ty`.
    pub(super) fn wrap(&mut self, ty: ElementType, x: Value) -> Element {
        Element::real(ty, if ty.is_signed() { self.sign_extend(x, width(ty)) } else { self.zero_extend(x, width(ty)) })
    }

    pub(super) fn sign_extend(&mut self, x: Value, bits: i64) -> Value {
        if bits >= 32 || Range::of_bits(bits as u32, true).contains(self.range(x)) {
            return x;
        }
        let raised = self.with(Binary::ShiftLeft, x, 32 - bits);
        self.with(Binary::ShiftRight, raised, 32 - bits)
    }

    pub(super) fn zero_extend(&mut self, x: Value, bits: i64) -> Value {
        if bits >= 32 { x } else { self.with(Binary::And, x, (1 << bits) - 1) }
    }

    pub(super) fn integer_unary(&mut self, op: UnaryOp, x: Element) -> Element {
        let (ty, bits) = (x.ty, width(x.ty));
        let result = match op {
            UnaryOp::Not if ty == ElementType::Pred => return x.map(|x| self.unary(Unary::Not, x)),
            _ if ty == ElementType::Pred => return self.as_bytes([x], |code, [x]| code.integer_unary(op, x)),
            UnaryOp::Not => self.unary(Unary::Not, x.re),
            UnaryOp::Negate => self.unary(Unary::Negate, x.re),
            UnaryOp::Abs if ty.is_signed() => self.unary(Unary::Abs, x.re),
            UnaryOp::Abs => x.re,
            UnaryOp::Sign if ty.is_signed() => {
                let at_most_one = self.with(Binary::Min, x.re, 1);
                self.with(Binary::Max, at_most_one, -1)
            }
            UnaryOp::Sign => self.with(Binary::MinUnsigned, x.re, 1),
            UnaryOp::Popcnt => {
                let own = self.zero_extend(x.re, bits);
                self.unary(Unary::Popcount, own)
            }
            UnaryOp::CountLeadingZeros => {
                let own = self.zero_extend(x.re, bits);
                let zeros = self.unary(Unary::LeadingZeros, own);
                self.with(Binary::Subtract, zeros, i64::from(kind(ty).bits()) - bits)
            }
            _ => unreachable!("the verifier refuses {op:?} of an integer"),
        };
        self.wrap(ty, result)
    }

    pub(super) fn integer_binary(&mut self, op: BinaryOp, x: Element, y: Element) -> Element {
        let (ty, a, b) = (x.ty, x.re, y.re);
        let (is_pred, is_signed) = (ty == ElementType::Pred, ty.is_signed() || width(ty) < 32);
        let closed = match op {
            BinaryOp::And => Some(Binary::And),
            BinaryOp::Or => Some(Binary::Or),
            BinaryOp::Xor => Some(Binary::Xor),
            BinaryOp::Maximum | BinaryOp::Add if is_pred => Some(Binary::Or),
            BinaryOp::Minimum | BinaryOp::Multiply if is_pred => Some(Binary::And),
            BinaryOp::Maximum => Some(if is_signed { Binary::Max } else { Binary::MaxUnsigned }),
            BinaryOp::Minimum => Some(if is_signed { Binary::Min } else { Binary::MinUnsigned }),
            _ => None,
        };
        if let Some(op) = closed {
            return Element::real(ty, self.binary(op, a, b));
        }
        let result = match op {
            _ if is_pred => return self.as_bytes([x, y], |code, [x, y]| code.integer_binary(op, x, y)),
            BinaryOp::Add => self.add(a, b),
            BinaryOp::Subtract => self.subtract(a, b),
            BinaryOp::Multiply => self.multiply(a, b),
            BinaryOp::Mulhi => self.multiply_high(ty, a, b),
            BinaryOp::Divide => self.truncating_divide(a, b, is_signed),
            BinaryOp::Remainder => {
                let quotient = self.truncating_divide(a, b, is_signed);
                let multiple = self.multiply(quotient, b);
                self.subtract(a, multiple)
            }
            BinaryOp::Power => self.integer_power(ty, a, b),
            BinaryOp::ShiftRightArithmetic => {
                let (own, count) = (self.sign_extend(a, width(ty)), self.with(Binary::MinUnsigned, b, width(ty) - 1));
                self.binary(Binary::ShiftRight, own, count)
            }
            BinaryOp::ShiftLeft | BinaryOp::ShiftRightLogical => {
                let shift = if op == BinaryOp::ShiftLeft { Binary::ShiftLeft } else { Binary::ShiftRightUnsigned };
                let (own, keeps_some) =
                    (self.zero_extend(a, width(ty)), self.compare_with(Relation::LessUnsigned, b, width(ty)));
                let (shifted, zero) = (self.binary(shift, own, b), self.zero(ty).re);
                self.select(keeps_some, shifted, zero)
            }
            _ => unreachable!("the verifier refuses {op:?} of integers"),
        };
        self.wrap(ty, result)
    }

    /// Does arithmetic on `pred` as on 0 and 1.
    fn as_bytes<const N: usize>(
        &mut self,
        operands: [Element; N],
        operation: impl FnOnce(&mut Self, [Element; N]) -> Element,
    ) -> Element {
        let bytes = operands.map(|x| self.convert(x, ElementType::U8));
        let result = operation(self, bytes);
        self.convert(result, ElementType::Pred)
    }

    fn multiply_high(&mut self, ty: ElementType, a: Value, b: Value) -> Value {
        if width(ty) < 32 {
            let product = self.multiply(a, b);
            return self.with(Binary::ShiftRight, product, width(ty));
        }
        let unsigned = self.binary(Binary::MultiplyHigh, a, b);
        if !ty.is_signed() {
            return unsigned;
        }
        // Read as unsigned, a negative factor is too large by `2^width`, which adds the other to the high half.
        [(a, b), (b, a)].into_iter().fold(unsigned, |high, (factor, other)| {
            let sign = self.with(Binary::ShiftRight, factor, width(ty) - 1);
            let excess = self.and(sign, other);
            self.subtract(high, excess)
        })
    }

    /// `a / b`; all ones if `b` is 0.
    fn truncating_divide(&mut self, a: Value, b: Value, is_signed: bool) -> Value {
        let kind = self.kind(a);
        if let Some(divisor @ 2..) = self.bits(b) {
            return self.divide_by_constant(a, divisor, is_signed);
        }
        let [one, minus_one] = [1, -1].map(|n| self.constant(kind, n));
        let is_zero = self.compare_with(Relation::Equal, b, 0);
        // `jnp.remainder` divides by 1 in place of 0. This way it shares its division with a quotient beside it.
        if let Node::Select(is_one, known, other) = *self.node(b)
            && self.bits(known) == Some(1)
        {
            let quotient = self.truncating_divide(a, other, is_signed);
            return self.select(is_one, a, quotient);
        }
        if let Some(quotient) = self.divide_without_trap(if is_signed { Cast::Signed } else { Cast::Unsigned }, a, b) {
            return self.select(is_zero, minus_one, quotient);
        }
        let negates = if is_signed { self.equal(b, minus_one) } else { self.boolean(false) };
        let would_trap = self.or(is_zero, negates);
        let divisor = self.select(would_trap, one, b);
        let quotient = match (kind, is_signed, self.ty(a).lanes, self.ty(divisor).lanes) {
            (Kind::I32, true, 2.., 1) => self.divide_lanes(a, divisor),
            _ => self.binary(if is_signed { Binary::Divide } else { Binary::DivideUnsigned }, a, divisor),
        };
        let negated = self.unary(Unary::Negate, a);
        let quotient = self.select(negates, negated, quotient);
        self.select(is_zero, minus_one, quotient)
    }

    /// Divides signed 32-bit lanes by one number other than 0. For a magnitude, which is at most `2^31`, a reciprocal
    /// that is rounded down gives the quotient or one less.
    fn divide_lanes(&mut self, a: Value, b: Value) -> Value {
        let ([dividend, divisor], all_ones) =
            ([a, b].map(|it| self.unary(Unary::Abs, it)), self.constant(Kind::I32, -1));
        let reciprocal = self.binary(Binary::DivideUnsigned, all_ones, divisor);
        let estimate = self.binary(Binary::MultiplyHigh, dividend, reciprocal);
        let (taken, next) = (self.multiply(estimate, divisor), self.with(Binary::Add, estimate, 1));
        let rest = self.subtract(dividend, taken);
        let is_short = self.compare(Relation::AtMostUnsigned, divisor, rest);
        let (quotient, signs) = (self.select(is_short, next, estimate), self.xor(a, b));
        self.negated_with(quotient, signs)
    }

    /// `-x` where `other` is negative, and `x` elsewhere.
    fn negated_with(&mut self, x: Value, other: Value) -> Value {
        let sign = self.with(Binary::ShiftRight, other, i64::from(self.kind(other).bits()) - 1);
        let flipped = self.xor(x, sign);
        self.subtract(flipped, sign)
    }

    /// Divides by a constant above 1.
    fn divide_by_constant(&mut self, a: Value, divisor: i64, is_signed: bool) -> Value {
        let kind = self.kind(a);
        if is_signed && self.range(a).low < 0 {
            let magnitude = self.unary(Unary::Abs, a);
            let quotient = self.divide_magnitude(magnitude, divisor);
            return self.negated_with(quotient, a);
        }
        if divisor.count_ones() == 1 || self.range(a).low >= 0 {
            return self.divide_magnitude(a, divisor);
        }
        // The reciprocal needs one more bit, so the number is added to its product with the others, by halves.
        let (shift, long) = (divisor.ilog2(), u128::from(divisor.unsigned_abs()));
        let others = (((2 << shift) - long) << kind.bits()) / long + 1;
        let product = self.with(Binary::MultiplyHigh, a, others as i64);
        let rest = self.subtract(a, product);
        let half = self.with(Binary::ShiftRightUnsigned, rest, 1);
        let scaled = self.add(product, half);
        self.with(Binary::ShiftRightUnsigned, scaled, shift.into())
    }

    /// Divides an unsigned number by a power of two, or one in the lower half of its range by any constant. There it is
    /// exact to multiply by a reciprocal of as many bits, rounded up.
    fn divide_magnitude(&mut self, a: Value, divisor: i64) -> Value {
        if divisor.count_ones() == 1 {
            return self.with(Binary::DivideUnsigned, a, divisor);
        }
        let shift = i64::from(divisor.ilog2());
        // A reciprocal of 16 bits does for a number of as many, if its error times that stays below its unit.
        let (unit, Range { low, high }) = (1 << (16 + shift.min(16)), self.range(a));
        let (short, is_short) = (unit / divisor + 1, low >= 0 && high.max(divisor) < 1 << 16);
        let scaled = if is_short && (short * divisor - unit) * high < unit {
            let product = self.with(Binary::Multiply, a, short);
            self.with(Binary::ShiftRightUnsigned, product, 16)
        } else {
            self.with(
                Binary::MultiplyHigh,
                a,
                ((1 << (i64::from(self.kind(a).bits()) + shift)) / i128::from(divisor) + 1) as i64,
            )
        };
        self.with(Binary::ShiftRightUnsigned, scaled, shift)
    }

    /// Squares and multiplies. A negative power truncates to 0, unless the base is 1 or -1.
    fn integer_power(&mut self, ty: ElementType, base: Value, exponent: Value) -> Value {
        let (range, lanes) = (self.range(exponent), self.ty(base).lanes.max(self.ty(exponent).lanes));
        let rounds = if range.low < 0 { width(ty) } else { (i64::BITS - range.high.leading_zeros()).into() };
        let [zero, one] = [0, 1].map(|n| self.constant(kind(ty), n));
        let round = |code: &mut Self, [power, square, rest]: [Value; 3]| {
            let (bit, product) = (code.and(rest, one), code.multiply(power, square));
            let is_set = code.equal(bit, one);
            [
                code.select(is_set, product, power),
                code.multiply(square, square),
                code.with(Binary::ShiftRightUnsigned, rest, 1),
            ]
        };
        let power = if range.low == range.high {
            (0..rounds).fold([one, base, exponent], |state, _| round(self, state))[0]
        } else {
            let initial = [one, base, exponent].map(|value| self.splat(value, lanes));
            let open = self.open_loop(Some(&rounds.into()), &initial, Hoist::Everything);
            let next = round(self, [open.state[0], open.state[1], open.state[2]]);
            self.close_loop(open, &next)[0]
        };
        if !ty.is_signed() {
            return power;
        }
        let magnitude = self.unary(Unary::Abs, base);
        let (is_negative, shrinks) = (self.less(exponent, zero), self.unequal(magnitude, one));
        let vanishes = self.and(is_negative, shrinks);
        self.select(vanishes, zero, power)
    }
}
