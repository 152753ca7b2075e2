//! Real floats. Those of 16 bits or fewer are computed as `f32`, and rounded after each operation.

use hlolift_ir::{BinaryOp, Direction, ElementType, Op, UnaryOp};

use super::{Element, width, working_type};
use crate::build::Builder;
use crate::plan::math_of;
use crate::{Binary, Relation, Unary, Value};

impl Builder {
    pub(super) fn float_unary(&mut self, op: UnaryOp, operand: Element) -> Element {
        match op {
            UnaryOp::Abs if width(operand.ty) == 16 => return operand.map(|bits| self.with(Binary::And, bits, 0x7fff)),
            UnaryOp::Negate if width(operand.ty) == 16 => {
                return operand.map(|bits| self.with(Binary::Xor, bits, 0x8000));
            }
            _ => {}
        }
        let Element { ty, re: x, .. } = self.convert(operand, working_type(operand.ty));
        let kind = self.kind(x);
        let result = match op {
            UnaryOp::Abs => self.unary(Unary::Abs, x),
            UnaryOp::Negate => self.unary(Unary::Negate, x),
            UnaryOp::Ceil => self.unary(Unary::Ceil, x),
            UnaryOp::Floor => self.unary(Unary::Floor, x),
            UnaryOp::RoundNearestEven => self.unary(Unary::Nearest, x),
            UnaryOp::Sqrt => self.unary(Unary::Sqrt, x),
            UnaryOp::Sign => self.float_sign(x),
            UnaryOp::IsFinite => return Element::real(ElementType::Pred, self.is_finite(x)),
            UnaryOp::Rsqrt => {
                let (one, root) = (self.float(kind, 1.0), self.unary(Unary::Sqrt, x));
                self.binary(Binary::Divide, one, root)
            }
            UnaryOp::RoundNearestAfz => {
                let (whole, sign, half) = (self.unary(Unary::Trunc, x), self.float_sign(x), self.float(kind, 0.5));
                let fraction = self.subtract(x, whole);
                let (distance, away) = (self.unary(Unary::Abs, fraction), self.add(whole, sign));
                let rounds_away = self.at_most(half, distance);
                self.select(rounds_away, away, whole)
            }
            _ => self.math(math_of(&Op::Unary(op)).expect("the verifier has checked the op"), x, None),
        };
        self.convert(Element::real(ty, result), operand.ty)
    }

    pub(super) fn float_binary(&mut self, op: BinaryOp, lhs: Element, rhs: Element) -> Element {
        let ty = working_type(lhs.ty);
        let [x, y] = [lhs, rhs].map(|operand| self.convert(operand, ty).re);
        let result = match op {
            BinaryOp::Add => self.add(x, y),
            BinaryOp::Subtract => self.subtract(x, y),
            BinaryOp::Multiply => self.multiply(x, y),
            BinaryOp::Divide => self.binary(Binary::Divide, x, y),
            BinaryOp::Maximum => self.extreme_or_nan(Binary::Max, x, y),
            BinaryOp::Minimum => self.extreme_or_nan(Binary::Min, x, y),
            _ => self.math(math_of(&Op::Binary(op)).expect("the verifier has checked the op"), x, Some(y)),
        };
        self.convert(Element::real(ty, result), lhs.ty)
    }

    /// `a * b + c`, rounded once.
    pub(super) fn fma_op(&mut self, operands: [Element; 3]) -> Element {
        let ty = operands[0].ty;
        if working_type(ty) == ty {
            return Element::real(ty, self.fused_multiply_add(operands.map(|operand| operand.re)));
        }
        // The product is exact in `f64`.
        let [a, b, c] = operands.map(|operand| self.convert(operand, ElementType::F64).re);
        let product = self.multiply(a, b);
        let [sum, tail] = self.two_sum(product, c);
        let odd = self.round_to_odd(sum, tail);
        self.convert(odd, ty)
    }

    /// `a + b`, and what its rounding leaves out, by Knuth's method.
    pub(in crate::lower) fn two_sum(&mut self, a: Value, b: Value) -> [Value; 2] {
        let sum = self.add(a, b);
        let of_b = self.subtract(sum, a);
        let of_a = self.subtract(sum, of_b);
        let lost = [self.subtract(a, of_a), self.subtract(b, of_b)];
        [sum, self.add(lost[0], lost[1])]
    }

    /// Rounds away from zero if `random` is less than the fraction of `x`, cut to as many bits, and else toward it.
    pub(super) fn stochastic_convert(&mut self, x: Element, random: Element, to: ElementType) -> Element {
        let x = self.convert(x, working_type(x.ty));
        let (whole, sign) = (self.unary(Unary::Trunc, x.re), self.float_sign(x.re));
        let (fraction, range) =
            (self.subtract(x.re, whole), self.float(self.kind(x.re), 2_f64.powi(random.ty.bits() as i32)));
        let distance = self.unary(Unary::Abs, fraction);
        let scaled = Element::real(x.ty, self.multiply(distance, range));
        let threshold = self.convert(scaled, random.ty);
        let (rounds_away, away) = (self.compare_op(Direction::Lt, false, random, threshold), self.add(whole, sign));
        let rounded = self.select(rounds_away, away, whole);
        self.convert(Element::real(x.ty, rounded), to)
    }

    pub(super) fn is_finite(&mut self, x: Value) -> Value {
        let (magnitude, infinity) = (self.unary(Unary::Abs, x), self.float(self.kind(x), f64::INFINITY));
        self.less(magnitude, infinity)
    }

    /// Zeros and NaN are their own sign.
    fn float_sign(&mut self, x: Value) -> Value {
        let [minus_one, zero, one] = [-1.0, 0.0, 1.0].map(|n| self.float(self.kind(x), n));
        let (is_negative, is_positive) = (self.less(x, zero), self.less(zero, x));
        let rest = self.select(is_negative, minus_one, x);
        self.select(is_positive, one, rest)
    }

    /// The machine's minimum and maximum pass on a NaN only from their second operand. The test is of
    /// `y`, which in a reduction keeps it off the path from one step to the next.
    fn extreme_or_nan(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let (tested, other) = if self.bits(x).is_some() { (x, y) } else { (y, x) };
        let (is_nan, extreme) = (self.unequal(tested, tested), self.binary(op, tested, other));
        self.select(is_nan, tested, extreme)
    }

    /// Rounds to a narrower format, ties to even. What that format holds only as a subnormal becomes zero.
    pub(super) fn reduce_precision(&mut self, x: Element, exponent_bits: i64, mantissa_bits: i64) -> Element {
        if x.ty.is_minifloat() {
            let wide = self.convert(x, ElementType::F32);
            let reduced = self.reduce_precision(wide, exponent_bits, mantissa_bits);
            return self.convert(reduced, x.ty);
        }
        let format = x.ty.format().expect("the verifier has checked the op");
        let [own_exponent_bits, own_mantissa_bits] = [format.exponent_bits, format.mantissa_bits].map(i64::from);
        if mantissa_bits >= own_mantissa_bits && exponent_bits >= own_exponent_bits {
            return x;
        }
        let infinity = ((1 << own_exponent_bits) - 1) << own_mantissa_bits;
        let bits = self.bits_of(x);
        let original = self.with(Binary::And, bits, i64::MAX >> (64 - width(x.ty)));
        let mut magnitude = original;
        if mantissa_bits < own_mantissa_bits {
            let dropped = own_mantissa_bits - mantissa_bits;
            let biased = self.add_rounding_bias(magnitude, dropped);
            magnitude = self.with(Binary::And, biased, -1 << dropped);
        }
        if exponent_bits < own_exponent_bits {
            let [own_bias, bias] = [own_exponent_bits, exponent_bits].map(|bits| (1 << (bits - 1).max(0)) - 1);
            let is_below = |code: &mut Self, exponent: i64| {
                code.compare_with(Relation::Less, magnitude, exponent << own_mantissa_bits)
            };
            let (fits, underflows) = (is_below(self, own_bias + bias + 1), is_below(self, own_bias - bias + 1));
            let [zero, infinity] = [0, infinity].map(|bits| self.constant(self.kind(magnitude), bits));
            let flushed = self.select(underflows, zero, magnitude);
            magnitude = self.select(fits, flushed, infinity);
        }
        let (sign, is_number) = (self.xor(bits, original), self.compare_with(Relation::AtMost, original, infinity));
        let rounded = self.or(sign, magnitude);
        let result = self.select(is_number, rounded, bits);
        self.with_bits(x.ty, result)
    }

    /// Adds what makes dropping the low bits of an integer round it to nearest, ties to even.
    pub(super) fn add_rounding_bias(&mut self, bits: Value, dropped: i64) -> Value {
        let kept = self.with(Binary::ShiftRightUnsigned, bits, dropped);
        let (is_odd, biased) =
            (self.with(Binary::And, kept, 1), self.with(Binary::Add, bits, (1 << (dropped - 1)) - 1));
        self.add(biased, is_odd)
    }
}
