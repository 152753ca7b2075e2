//! Floats of 16 bits or fewer to `f32` and back, by one rule for every format.

use hlolift_ir::{ElementType, FloatFormat, Specials};

use super::Element;
use crate::build::Builder;
use crate::{Binary, Cast, Kind, Relation, Unary, Value};

/// The bits of an infinite `f32`.
const INFINITY: i64 = 0xff << 23;

const NAN: i64 = INFINITY | 1 << 22;

/// The numbers of a format that the rules below are written in.
struct Layout {
    /// How many more bits the mantissa of an `f32` has.
    dropped: i64,
    /// What the exponent of an `f32` has more, in its place.
    rebias: i64,
    /// How far the sign is below that of an `f32`.
    sign_shift: i64,
    sign: i64,
    /// The gap between subnormal numbers.
    gap: f64,
}

impl Layout {
    fn of(format: FloatFormat) -> Self {
        Self {
            dropped: (23 - format.mantissa_bits).into(),
            rebias: i64::from(127 - format.bias) << 23,
            sign_shift: (31 - format.exponent_bits - format.mantissa_bits).into(),
            sign: format.sign_bit() as i64,
            gap: 2_f64.powi(format.least_exponent() - format.mantissa_bits as i32),
        }
    }
}

impl Builder {
    /// The `f32` that equals a narrow float.
    pub(super) fn widen(&mut self, x: Element) -> Element {
        let bits = match x.ty {
            ElementType::F16 if let Some(wide) = self.cast_half(x.re) => return Element::real(ElementType::F32, wide),
            ElementType::Bf16 => self.with(Binary::ShiftLeft, x.re, 16),
            // It is the exponent of an `f32`, except that the least stands for a subnormal power.
            ElementType::F8e8m0fnu => {
                let [least, nan] = [1 << 22, NAN].map(|bits| self.constant(Kind::I32, bits));
                let power = self.with(Binary::ShiftLeft, x.re, 23);
                self.by_threshold(x.re, [1, 0xff], [least, power, nan])
            }
            ty => self.decode(x.re, ty.format().expect("the type is a float")),
        };
        self.with_bits(ElementType::F32, bits)
    }

    /// The bits of the narrow float that is nearest to an `f32`.
    pub(super) fn narrow(&mut self, x: Value, to: ElementType) -> Value {
        match to {
            ElementType::F16 if let Some(bits) = self.cast_half(x) => bits,
            ElementType::Bf16 => self.round_to_bf16(x),
            ElementType::F8e8m0fnu => self.round_to_power(x),
            _ => self.encode(x, to.format().expect("the type is a float")),
        }
    }

    fn decode(&mut self, bits: Value, format: FloatFormat) -> Value {
        let Layout { dropped, rebias, sign_shift, sign, gap } = Layout::of(format);
        let magnitude = self.with(Binary::And, bits, sign - 1);
        let shifted = self.with(Binary::ShiftLeft, magnitude, dropped);
        let (normal, special) = (self.with(Binary::Add, shifted, rebias), self.with(Binary::Or, shifted, INFINITY));
        let (count, gap) = (self.cast(Cast::Signed, magnitude, Kind::F32), self.float(Kind::F32, gap));
        let subnormal = self.multiply(count, gap);
        let subnormal = self.cast(Cast::Bits, subnormal, Kind::I32);
        let thresholds = [1 << format.mantissa_bits, format.largest() as i64 + 1];
        let mut widened = self.by_threshold(magnitude, thresholds, [subnormal, normal, special]);
        if format.specials == Specials::NanAtMinusZero {
            let (is_nan, nan) = (self.compare_with(Relation::Equal, bits, sign), self.constant(Kind::I32, NAN));
            widened = self.select(is_nan, nan, widened);
        }
        let sign = self.with(Binary::And, bits, if format.has_sign { sign } else { 0 });
        let sign = self.with(Binary::ShiftLeft, sign, sign_shift);
        self.or(sign, widened)
    }

    fn encode(&mut self, x: Value, format: FloatFormat) -> Value {
        let Layout { dropped, rebias, sign_shift, sign, gap } = Layout::of(format);
        let (bits, magnitude) = (self.cast(Cast::Bits, x, Kind::I32), self.unary(Unary::Abs, x));
        // Adding a number whose last place is the gap leaves a subnormal's digits, rounded, at the end of the mantissa.
        let rounder = self.float(Kind::F32, gap * f64::from(1 << 23));
        let aligned = self.add(magnitude, rounder);
        let [magnitude, aligned, rounder] =
            [magnitude, aligned, rounder].map(|it| self.cast(Cast::Bits, it, Kind::I32));
        let subnormal = self.subtract(aligned, rounder);
        let rebiased = self.with(Binary::Subtract, magnitude, rebias);
        let biased = self.add_rounding_bias(rebiased, dropped);
        let normal = self.with(Binary::ShiftRightUnsigned, biased, dropped);
        let normal = self.with(Binary::Min, normal, format.overflow() as i64);
        let nan = self.constant(Kind::I32, format.nan() as i64);
        let rounded = self.by_threshold(magnitude, [rebias + (1 << 23), INFINITY + 1], [subnormal, normal, nan]);
        if !format.has_sign {
            let zero = self.float(Kind::F32, 0.0);
            let is_negative = self.less(x, zero);
            return self.select(is_negative, nan, rounded);
        }
        let upper = self.with(Binary::ShiftRightUnsigned, bits, sign_shift);
        let sign = self.with(Binary::And, upper, sign);
        let signed = self.or(sign, rounded);
        if format.specials != Specials::NanAtMinusZero {
            return signed;
        }
        let is_zero = self.compare_with(Relation::Equal, rounded, 0);
        self.select(is_zero, rounded, signed)
    }

    fn round_to_bf16(&mut self, x: Value) -> Value {
        let (bits, is_nan) = (self.cast(Cast::Bits, x, Kind::I32), self.unequal(x, x));
        let (nan, biased) = (self.constant(Kind::I32, NAN), self.add_rounding_bias(bits, 16));
        let rounded = self.select(is_nan, nan, biased);
        self.with(Binary::ShiftRightUnsigned, rounded, 16)
    }

    /// The exponent of the nearest power of two, the greater at a tie. All ones unless `x` is positive and finite.
    fn round_to_power(&mut self, x: Value) -> Value {
        let bits = self.cast(Cast::Bits, x, Kind::I32);
        let limited = self.with(Binary::Min, bits, INFINITY);
        let biased = self.with(Binary::Add, limited, 1 << 22);
        let exponent = self.with(Binary::ShiftRightUnsigned, biased, 23);
        let [nan, least] = [0xff, 0].map(|bits| self.constant(Kind::I32, bits));
        self.by_threshold(bits, [1, 3 << 21], [nan, least, exponent])
    }

    /// The `f32` that equals the sum of two `f64`, or else the odd one beside it. That rounds on to a narrower type as
    /// the sum itself would. `tail` is less than a unit in the last place of `head`.
    pub(super) fn round_to_odd(&mut self, head: Value, tail: Value) -> Element {
        let near = self.cast(Cast::Signed, head, Kind::F32);
        let (back, zero) = (self.cast(Cast::Signed, near, Kind::F64), self.float(Kind::F64, 0.0));
        let rest = self.subtract(head, back);
        let rest = self.add(rest, tail);
        let (distance, trend) = (self.unary(Unary::Abs, rest), self.multiply(rest, back));
        let (is_inexact, is_beyond) = (self.less(zero, distance), self.less(trend, zero));
        let bits = self.cast(Cast::Bits, near, Kind::I32);
        let lower = self.with(Binary::Subtract, bits, 1);
        let truncated = self.select(is_beyond, lower, bits);
        let odd = self.with(Binary::Or, truncated, 1);
        let bits = self.select(is_inexact, odd, bits);
        self.with_bits(ElementType::F32, bits)
    }

    /// The first choice below the first threshold, the second below the second, or else the third.
    fn by_threshold(&mut self, x: Value, thresholds: [i64; 2], [low, middle, high]: [Value; 3]) -> Value {
        let [is_low, is_middle] = thresholds.map(|threshold| self.compare_with(Relation::Less, x, threshold));
        let rest = self.select(is_middle, middle, high);
        self.select(is_low, low, rest)
    }
}
