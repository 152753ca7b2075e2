//! Elementwise ops on real floats.
//!
//! Each is computed in `f64` and rounded. For arithmetic and `sqrt` that gives the correctly rounded
//! result of the narrower type, since `f64` has more than twice its digits.

use std::cmp::Ordering;

use hlolift_ir::{BinaryOp, ElementType, FloatFormat, UnaryOp};

use super::{Scalar, gamma};

pub fn unary(op: UnaryOp, operand: Scalar) -> Option<Scalar> {
    let x = operand.float();
    let result = match op {
        UnaryOp::Abs if operand.element.is_minifloat() => x.abs(),
        UnaryOp::Negate if operand.element.is_minifloat() => -x,
        UnaryOp::Abs => return Some(Scalar { bits: operand.bits & !operand.sign_bit(), ..operand }),
        UnaryOp::Negate => return Some(Scalar { bits: operand.bits ^ operand.sign_bit(), ..operand }),
        UnaryOp::IsFinite => return Some(Scalar::from_bool(x.is_finite())),
        UnaryOp::Real => return Some(operand),
        UnaryOp::Imag => 0.0,
        UnaryOp::Sign if x == 0.0 => x,
        UnaryOp::Sign => x.signum(),
        UnaryOp::Ceil => x.ceil(),
        UnaryOp::Floor => x.floor(),
        UnaryOp::RoundNearestAfz => x.round(),
        UnaryOp::RoundNearestEven => x.round_ties_even(),
        UnaryOp::Sqrt => x.sqrt(),
        UnaryOp::Rsqrt => x.sqrt().recip(),
        UnaryOp::Cbrt => libm::cbrt(x),
        UnaryOp::Exp2 => libm::exp2(x),
        UnaryOp::Exponential => libm::exp(x),
        UnaryOp::ExponentialMinusOne => libm::expm1(x),
        UnaryOp::Log => libm::log(x),
        UnaryOp::Log2 => libm::log2(x),
        UnaryOp::LogPlusOne => libm::log1p(x),
        UnaryOp::Logistic if x < 0.0 => libm::exp(x) / (1.0 + libm::exp(x)),
        UnaryOp::Logistic => 1.0 / (1.0 + libm::exp(-x)),
        UnaryOp::Erf => libm::erf(x),
        UnaryOp::Lgamma => libm::lgamma(x),
        UnaryOp::Digamma => gamma::digamma(x),
        UnaryOp::Sine => libm::sin(x),
        UnaryOp::Cosine => libm::cos(x),
        UnaryOp::Tan => libm::tan(x),
        UnaryOp::Asin => libm::asin(x),
        UnaryOp::Acos => libm::acos(x),
        UnaryOp::Sinh => libm::sinh(x),
        UnaryOp::Cosh => libm::cosh(x),
        UnaryOp::Tanh => libm::tanh(x),
        UnaryOp::Asinh => libm::asinh(x),
        UnaryOp::Acosh if x < 1.0 => f64::NAN,
        UnaryOp::Acosh => libm::acosh(x),
        UnaryOp::Atanh => libm::atanh(x),
        _ => return None,
    };
    Some(Scalar::from_float(operand.element, result))
}

pub fn binary(op: BinaryOp, lhs: Scalar, rhs: Scalar) -> Option<Scalar> {
    let (x, y) = (lhs.float(), rhs.float());
    let result = match op {
        BinaryOp::Add => x + y,
        BinaryOp::Subtract => x - y,
        BinaryOp::Multiply => x * y,
        BinaryOp::Divide => x / y,
        BinaryOp::Remainder => libm::fmod(x, y),
        BinaryOp::Power => libm::pow(x, y),
        BinaryOp::Atan2 => libm::atan2(x, y),
        // NaN comes through from either side, and -0 is below +0.
        BinaryOp::Maximum | BinaryOp::Minimum if x.is_nan() => x,
        BinaryOp::Maximum | BinaryOp::Minimum if y.is_nan() => y,
        BinaryOp::Maximum => std::cmp::max_by(x, y, f64::total_cmp),
        BinaryOp::Minimum => std::cmp::min_by(x, y, f64::total_cmp),
        BinaryOp::Complex => {
            let element = if lhs.element == ElementType::F64 { ElementType::C128 } else { ElementType::C64 };
            return Some(Scalar { element, bits: lhs.bits, imaginary: rhs.bits });
        }
        _ => return None,
    };
    Some(Scalar::from_float(lhs.element, result))
}

/// `a * b + c`, rounded once.
pub fn fma(a: Scalar, b: Scalar, c: Scalar) -> Scalar {
    let (element, [a, b, c]) = (a.element, [a, b, c].map(Scalar::float));
    let result = match element {
        ElementType::F64 => libm::fma(a, b, c),
        ElementType::F32 => libm::fmaf(a as f32, b as f32, c as f32).into(),
        // The product is exact. Of the two `f32` around the sum, the odd one rounds on as the sum itself would.
        _ => {
            let (large, small) = if (a * b).abs() < c.abs() { (c, a * b) } else { (a * b, c) };
            let near = (large + small) as f32;
            let odd = match ((large - f64::from(near)) + small).partial_cmp(&0.0) {
                _ if near.to_bits() % 2 == 1 || near.is_infinite() => near,
                Some(Ordering::Greater) => near.next_up(),
                Some(Ordering::Less) => near.next_down(),
                _ => near,
            };
            odd.into()
        }
    };
    Scalar::from_float(element, result)
}

/// Rounds away from zero if `random` is less than the fraction of `x`, cut to as many bits, and else toward it.
pub fn stochastic_convert(x: Scalar, random: Scalar, element: ElementType) -> Scalar {
    let threshold = libm::scalbn(x.float().fract().abs(), random.element.bits() as i32) as i128;
    let step = if random.integer() < threshold { x.float().signum() } else { 0.0 };
    Scalar::from_float(element, x.float().trunc() + step)
}

/// Rounds to a narrower format, ties to even. What that format holds only as a subnormal becomes zero.
pub fn reduce_precision(x: Scalar, exponent_bits: u32, mantissa_bits: u32) -> Option<Scalar> {
    if x.element.is_minifloat() {
        return Some(reduce_precision(x.convert(ElementType::F32), exponent_bits, mantissa_bits)?.convert(x.element));
    }
    let FloatFormat { exponent_bits: own_exponent_bits, mantissa_bits: own_mantissa_bits, .. } = x.element.format()?;
    if x.float().is_nan() {
        return Some(x);
    }
    let (sign, mut magnitude) = (x.bits & x.sign_bit(), x.bits & !x.sign_bit());
    if mantissa_bits < own_mantissa_bits {
        let unit = 1 << (own_mantissa_bits - mantissa_bits);
        let (kept, dropped) = (magnitude / unit, magnitude % unit);
        let rounds_up = dropped > unit / 2 || (dropped == unit / 2 && kept % 2 == 1);
        magnitude = (kept + u64::from(rounds_up)) * unit;
    }
    if exponent_bits < own_exponent_bits {
        let bias = |bits: u32| (1_i64 << bits.saturating_sub(1)) - 1;
        let exponent = (magnitude >> own_mantissa_bits) as i64 - bias(own_exponent_bits);
        if exponent > bias(exponent_bits) {
            magnitude = ((1 << own_exponent_bits) - 1) << own_mantissa_bits;
        } else if exponent <= -bias(exponent_bits) {
            magnitude = 0;
        }
    }
    Some(Scalar { bits: sign | magnitude, ..x })
}
