//! Elementwise ops on complex numbers, with the branch cuts of C99, and XLA's infinities and NaNs.

use std::f64::consts::{FRAC_PI_2, LN_2};

use hlolift_ir::{BinaryOp, ElementType, UnaryOp};
use libm::{asinh, atan2, cos, cosh, expm1, hypot, log1p, sin, sinh};
use num_complex::{Complex64, c64};

use super::Scalar;

const NAN: Complex64 = Complex64::new(f64::NAN, f64::NAN);

/// A modulus beside which 1 is negligible.
const FAR: f64 = 1e100;

pub fn unary(op: UnaryOp, operand: Scalar) -> Option<Scalar> {
    let (z, part) = (operand.complex(), operand.element.real());
    let result = match op {
        UnaryOp::Real => return Some(Scalar::from_bits(part, operand.bits)),
        UnaryOp::Imag => return Some(Scalar::from_bits(part, operand.imaginary)),
        UnaryOp::Abs => return Some(Scalar::from_float(part, abs(z))),
        UnaryOp::Negate => -z,
        UnaryOp::Sign if z == Complex64::ZERO => z,
        UnaryOp::Sign => z / abs(z),
        UnaryOp::Sqrt => sqrt(z),
        UnaryOp::Rsqrt if is_infinite(z) => c64(0.0, -0_f64.copysign(z.im)),
        UnaryOp::Rsqrt => divide(Complex64::ONE, sqrt(z)),
        UnaryOp::Cbrt => polar(libm::cbrt(abs(z)), atan2(z.im, z.re) / 3.0),
        UnaryOp::Exponential => exp(z),
        UnaryOp::Exp2 if z.re.abs() < 1000.0 => polar(libm::exp2(z.re), z.im * LN_2),
        UnaryOp::Exp2 => exp(z * LN_2),
        UnaryOp::ExponentialMinusOne => exp_minus_one(z),
        UnaryOp::Log => log(z),
        UnaryOp::Log2 => log(z) / LN_2,
        UnaryOp::LogPlusOne => log_plus_one(z),
        UnaryOp::Logistic => divide(Complex64::ONE, exp(-z) + 1.0),
        UnaryOp::Sinh => hyperbolic_sine(z),
        UnaryOp::Cosh => hyperbolic_cosine(z),
        UnaryOp::Tanh => hyperbolic_tangent(z),
        UnaryOp::Sine => over_i(hyperbolic_sine(times_i(z))),
        UnaryOp::Cosine => hyperbolic_cosine(times_i(z)),
        UnaryOp::Tan => over_i(hyperbolic_tangent(times_i(z))),
        UnaryOp::Asin => arcsine(z),
        UnaryOp::Acos => arccosine(z),
        UnaryOp::Asinh => over_i(arcsine(times_i(z))),
        UnaryOp::Acosh => c64(arccosine(z).im.abs(), arccosine(z).re.copysign(z.im)),
        UnaryOp::Atanh if is_infinite(z) => c64(0_f64.copysign(z.re), FRAC_PI_2 * z.im.signum()),
        UnaryOp::Atanh => (log_plus_one(z) - log_plus_one(-z)) / 2.0,
        _ => return None,
    };
    Some(Scalar::from_complex(operand.element, result))
}

pub fn binary(op: BinaryOp, lhs: Scalar, rhs: Scalar) -> Option<Scalar> {
    let (z, w) = (lhs.complex(), rhs.complex());
    let result = match op {
        BinaryOp::Add => z + w,
        BinaryOp::Subtract => z - w,
        // The four real products overflow and round in the type of the parts.
        BinaryOp::Multiply if lhs.element == ElementType::C64 => {
            let product = |x: f64, y: f64| f64::from((x * y) as f32);
            c64(product(z.re, w.re) - product(z.im, w.im), product(z.re, w.im) + product(z.im, w.re))
        }
        BinaryOp::Multiply => z * w,
        BinaryOp::Divide => divide(z, w),
        BinaryOp::Power => power(z, w),
        BinaryOp::Atan2 => over_i(log(divide(w + times_i(z), sqrt(z * z + w * w)))),
        BinaryOp::Maximum => return Some(if (z.re, z.im) >= (w.re, w.im) { lhs } else { rhs }),
        BinaryOp::Minimum => return Some(if (z.re, z.im) <= (w.re, w.im) { lhs } else { rhs }),
        _ => return None,
    };
    Some(Scalar::from_complex(lhs.element, result))
}

/// Smith's quotient, with the infinities and zeros that C99's Annex G recovers from NaN.
pub fn divide(z: Complex64, w: Complex64) -> Complex64 {
    let quotient = if w.re.abs() >= w.im.abs() {
        let ratio = w.im / w.re;
        c64(z.re + z.im * ratio, z.im - z.re * ratio) / (w.re + w.im * ratio)
    } else {
        let ratio = w.re / w.im;
        c64(z.re * ratio + z.im, z.im * ratio - z.re) / (w.re * ratio + w.im)
    };
    let unit = |x: f64| f64::from(x.is_infinite()).copysign(x);
    if !(quotient.re.is_nan() && quotient.im.is_nan()) {
        quotient
    } else if w == Complex64::ZERO {
        z * f64::INFINITY.copysign(w.re)
    } else if is_infinite(z) && w.is_finite() {
        c64(unit(z.re), unit(z.im)) * w.conj() * f64::INFINITY
    } else if is_infinite(w) && z.is_finite() {
        z * c64(unit(w.re), -unit(w.im)) * 0.0
    } else {
        quotient
    }
}

fn is_infinite(z: Complex64) -> bool {
    z.re.is_infinite() || z.im.is_infinite()
}

fn abs(z: Complex64) -> f64 {
    hypot(z.re, z.im)
}

fn times_i(z: Complex64) -> Complex64 {
    c64(-z.im, z.re)
}

fn over_i(z: Complex64) -> Complex64 {
    c64(z.im, -z.re)
}

/// A product in which an exact zero stays zero, so that a real argument has a real result.
fn scale(x: f64, factor: f64) -> f64 {
    if x == 0.0 && !factor.is_finite() { x } else { x * factor }
}

fn polar(radius: f64, angle: f64) -> Complex64 {
    c64(radius * cos(angle), scale(sin(angle), radius))
}

fn sqrt(z: Complex64) -> Complex64 {
    if z.im.is_infinite() {
        return c64(f64::INFINITY, z.im);
    }
    if z.is_nan() {
        return NAN;
    }
    if z == Complex64::ZERO {
        return c64(0.0, z.im);
    }
    // Scaling by a square keeps the sum below from overflowing or losing digits.
    let factor: f64 = if abs(z) > 1.0 { 0.5 } else { 2_f64.powi(30) };
    let scaled = z * (factor * factor);
    let large = ((scaled.re.abs() + abs(scaled)) / 2.0).sqrt() / factor;
    let small = z.im.abs() / (2.0 * large);
    if z.re >= 0.0 { c64(large, small.copysign(z.im)) } else { c64(small, large.copysign(z.im)) }
}

fn exp(z: Complex64) -> Complex64 {
    match libm::exp(z.re) {
        // The modulus can overflow while a part does not.
        f64::INFINITY if z.im != 0.0 => polar(libm::exp(z.re / 2.0), z.im) * libm::exp(z.re / 2.0),
        radius => polar(radius, z.im),
    }
}

fn exp_minus_one(z: Complex64) -> Complex64 {
    if z.re.abs() >= 1.0 {
        return exp(z) - 1.0;
    }
    c64(expm1(z.re) * cos(z.im) - 2.0 * sin(z.im / 2.0).powi(2), exp(z).im)
}

fn log(z: Complex64) -> Complex64 {
    let (large, small) = (z.re.abs().max(z.im.abs()), z.re.abs().min(z.im.abs()));
    let magnitude = match abs(z) {
        0.5..2.0 => log1p((large - 1.0) * (large + 1.0) + small * small) / 2.0,
        f64::INFINITY => libm::log(abs(z / 2.0)) + LN_2,
        modulus => libm::log(modulus),
    };
    c64(magnitude, atan2(z.im, z.re))
}

fn log_plus_one(z: Complex64) -> Complex64 {
    if z.is_nan() {
        return NAN;
    }
    if abs(z) < 0.5 {
        return c64(log1p(z.re * (2.0 + z.re) + z.im * z.im) / 2.0, atan2(z.im, 1.0 + z.re));
    }
    log(z + 1.0)
}

fn power(z: Complex64, w: Complex64) -> Complex64 {
    if w == Complex64::ZERO || z == Complex64::ONE {
        Complex64::ONE
    } else if z == Complex64::ZERO && w.im == 0.0 && w.re > 0.0 {
        Complex64::ZERO
    } else if z == c64(f64::INFINITY, 0.0) && w.im == 0.0 && !w.is_nan() {
        libm::pow(z.re, w.re).into()
    } else {
        // XLA rounds the modulus first, which decides whether a part of an infinite power is a NaN.
        let logarithm = c64(libm::log(abs(z)), atan2(z.im, z.re));
        let angle = (w * logarithm).im;
        c64(cos(angle), sin(angle)) * (libm::pow(abs(z), w.re) * libm::exp(-w.im * logarithm.im))
    }
}

fn hyperbolic_sine(z: Complex64) -> Complex64 {
    c64(scale(sinh(z.re), cos(z.im)), scale(sin(z.im), cosh(z.re)))
}

fn hyperbolic_cosine(z: Complex64) -> Complex64 {
    c64(cosh(z.re) * cos(z.im), if z.re == 0.0 { scale(z.re, sin(z.im)) } else { scale(sin(z.im), sinh(z.re)) })
}

fn hyperbolic_tangent(z: Complex64) -> Complex64 {
    if z.re.is_infinite() {
        return z.re.signum().into();
    }
    if z.re.abs() > 300.0 && z.im.is_finite() {
        return c64(z.re.signum(), 4.0 * sin(z.im) * cos(z.im) * libm::exp(-2.0 * z.re.abs()));
    }
    let denominator = sinh(z.re).powi(2) + cos(z.im).powi(2);
    let imaginary = if z.im == 0.0 { z.im } else { sin(z.im) * cos(z.im) / denominator };
    c64(sinh(z.re) * cosh(z.re) / denominator, imaginary)
}

/// The square roots of 1 - z and 1 + z, from which Kahan's inverse functions follow without cancellation.
fn roots_beside_one(z: Complex64) -> (Complex64, Complex64) {
    (sqrt(c64(1.0 - z.re, -z.im)), sqrt(c64(1.0 + z.re, z.im)))
}

fn arcsine(z: Complex64) -> Complex64 {
    if abs(z) > FAR {
        return c64(atan2(z.re, z.im.abs()), (log(z).re + LN_2).copysign(z.im));
    }
    let (minus, plus) = roots_beside_one(z);
    c64(atan2(z.re, (minus * plus).re), asinh((minus.conj() * plus).im))
}

fn arccosine(z: Complex64) -> Complex64 {
    if abs(z) > FAR {
        return c64(atan2(z.im.abs(), z.re), -arcsine(z).im);
    }
    let (minus, plus) = roots_beside_one(z);
    c64(2.0 * atan2(minus.re, plus.re), asinh((plus.conj() * minus).im))
}
