//! Functions of complex numbers, with C99's branch cuts and, as far as XLA follows them, its special values.

use std::f64::consts::{FRAC_PI_2, LN_2};

use libm::{atan2 as angle, hypot, sincos};
use num_complex::Complex64 as Complex;

/// Beyond this a square may overflow, and 1 is negligible beside it.
const HUGE: f64 = 1e150;

fn times_i(z: Complex) -> Complex {
    Complex::new(-z.im, z.re)
}

fn over_i(z: Complex) -> Complex {
    Complex::new(z.im, -z.re)
}

/// `factor * growth(x)`, for a function that behaves like `exp |x|` where it overflows, which the product may not.
fn grown(factor: f64, growth: fn(f64) -> f64, x: f64) -> f64 {
    if factor == 0.0 {
        factor * growth(if x.is_nan() { 1.0 } else { x.clamp(-1.0, 1.0) })
    } else if growth(x).is_infinite() {
        let half = libm::exp(x.abs() / 2.0);
        factor * growth(x / 2.0) * half
    } else {
        factor * growth(x)
    }
}

/// The quotient, by Smith's method.
pub fn div(z: Complex, w: Complex) -> Complex {
    // Halving both keeps the sums below from overflowing.
    let is_near_overflow = |z: Complex| z.re.abs().min(z.im.abs()) > 1.0 && z.l1_norm().is_infinite();
    let scale = if is_near_overflow(z) || is_near_overflow(w) { 0.5 } else { 1.0 };
    let (Complex { re: a, im: b }, Complex { re: c, im: d }) = (z * scale, w * scale);
    let quotient = if c.abs() < d.abs() {
        let ratio = c / d;
        Complex::new(a * ratio + b, b * ratio - a) / (c * ratio + d)
    } else {
        let ratio = d / c;
        Complex::new(a + b * ratio, b - a * ratio) / (c + d * ratio)
    };
    let unit = |x: f64| f64::from(x.is_infinite()).copysign(x);
    let direction = |z: Complex| Complex::new(unit(z.re), unit(z.im));
    let is_infinite = |z: Complex| z.re.is_infinite() || z.im.is_infinite();
    if !(quotient.re.is_nan() && quotient.im.is_nan()) {
        quotient
    } else if c == 0.0 && d == 0.0 {
        z * f64::INFINITY.copysign(c)
    } else if is_infinite(z) && w.is_finite() {
        direction(z) * w.conj() * f64::INFINITY
    } else if is_infinite(w) && z.is_finite() {
        z * direction(w).conj() * 0.0
    } else {
        quotient
    }
}

/// `z / |z|`, or a zero itself.
pub fn sign(z: Complex) -> Complex {
    match hypot(z.re, z.im) {
        0.0 => z,
        f64::INFINITY if z.is_finite() => sign(z * 0.5),
        modulus => z / modulus,
    }
}

/// The exponential.
pub fn exp(z: Complex) -> Complex {
    let (sin, cos) = sincos(z.im);
    Complex::new(grown(cos, libm::exp, z.re), grown(sin, libm::exp, z.re))
}

/// `2^z`, which is exact at a whole number.
pub fn exp2(z: Complex) -> Complex {
    let whole = if z.re.abs() < 1000.0 { z.re.round() } else { 0.0 };
    exp((z - whole) * LN_2) * libm::exp2(whole)
}

/// `exp(z) - 1`.
pub fn expm1(z: Complex) -> Complex {
    if z.re > 1.0 {
        return exp(z) - 1.0;
    }
    let half_sin = libm::sin(z.im / 2.0);
    Complex::new(libm::expm1(z.re) * libm::cos(z.im) - 2.0 * half_sin * half_sin, exp(z).im)
}

/// `1 / (1 + exp(-z))`.
pub fn logistic(z: Complex) -> Complex {
    div(Complex::ONE, exp(-z) + 1.0)
}

/// The principal logarithm.
pub fn log(z: Complex) -> Complex {
    let (short, long) = if z.re.abs() < z.im.abs() { (z.re.abs(), z.im.abs()) } else { (z.im.abs(), z.re.abs()) };
    let real = if (0.5..2.0).contains(&long) {
        libm::log1p((long - 1.0) * (long + 1.0) + short * short) / 2.0
    } else if long > HUGE {
        libm::log(hypot(short / 2.0, long / 2.0)) + LN_2
    } else {
        libm::log(hypot(short, long))
    };
    Complex::new(real, angle(z.im, z.re))
}

/// The principal logarithm to the base 2.
pub fn log2(z: Complex) -> Complex {
    log(z) / LN_2
}

/// `log(1 + z)`.
pub fn log1p(z: Complex) -> Complex {
    if z.re.abs() < 0.5 && z.im.abs() < 0.5 {
        Complex::new(libm::log1p(2.0 * z.re + z.norm_sqr()) / 2.0, angle(z.im, 1.0 + z.re))
    } else if z.is_nan() {
        Complex::new(f64::NAN, f64::NAN)
    } else {
        log(z + 1.0)
    }
}

/// The principal square root.
pub fn sqrt(z: Complex) -> Complex {
    if z.im.is_infinite() {
        return Complex::new(f64::INFINITY, z.im);
    }
    let root = match z.l1_norm() {
        0.0 => return Complex::new(0.0, z.im),
        ..1e-300 => return sqrt(z * libm::exp2(200.0)) * libm::exp2(-100.0),
        1e300.. => 2.0 * (z.re.abs() / 8.0 + hypot(z.re / 8.0, z.im / 8.0)).sqrt(),
        size if size.is_nan() => size,
        _ => ((z.re.abs() + hypot(z.re, z.im)) / 2.0).sqrt(),
    };
    let other = z.im.abs() / (2.0 * root);
    if z.re >= 0.0 { Complex::new(root, other.copysign(z.im)) } else { Complex::new(other, root.copysign(z.im)) }
}

/// `1 / sqrt(z)`.
pub fn rsqrt(z: Complex) -> Complex {
    if z.re.is_infinite() || z.im.is_infinite() {
        return Complex::new(0.0, 0f64.copysign(-z.im));
    }
    div(Complex::ONE, sqrt(z))
}

/// The principal cube root.
pub fn cbrt(z: Complex) -> Complex {
    let (sin, cos) = sincos(angle(z.im, z.re) / 3.0);
    let modulus = libm::cbrt(hypot(z.re, z.im));
    Complex::new(modulus * cos, if sin == 0.0 { sin } else { modulus * sin })
}

/// The principal power.
pub fn pow(z: Complex, w: Complex) -> Complex {
    if w == Complex::ZERO || z == Complex::ONE {
        return Complex::ONE;
    }
    if w.im == 0.0 && z.im == 0.0 {
        match (z.re, w.re) {
            (0.0, 0.0..) | (f64::INFINITY, ..0.0) => return Complex::ZERO,
            (f64::INFINITY, 0.0..) => return z,
            _ => {}
        }
    }
    let (modulus, argument) = (hypot(z.re, z.im), angle(z.im, z.re));
    let (sin, cos) = sincos(w.re * argument + w.im * libm::log(modulus));
    Complex::new(cos, sin) * (libm::pow(modulus, w.re) * libm::exp(-w.im * argument))
}

/// The hyperbolic sine.
pub fn sinh(z: Complex) -> Complex {
    let (sin, cos) = sincos(z.im);
    Complex::new(if z.re == 0.0 { z.re } else { grown(cos, libm::sinh, z.re) }, grown(sin, libm::cosh, z.re))
}

/// The hyperbolic cosine.
pub fn cosh(z: Complex) -> Complex {
    let (sin, cos) = sincos(z.im);
    let imaginary = if z.re == 0.0 && sin.is_nan() { z.re } else { grown(sin, libm::sinh, z.re) };
    Complex::new(grown(cos, libm::cosh, z.re), imaginary)
}

/// The hyperbolic tangent.
pub fn tanh(z: Complex) -> Complex {
    let (sin, cos) = sincos(z.im);
    if z.re.is_infinite() {
        return Complex::new(z.re.signum(), 0f64.copysign(z.im));
    }
    if z.re.abs() > 22.0 && z.im.is_finite() {
        return Complex::new(z.re.signum(), 4.0 * sin * cos * libm::exp(-2.0 * z.re.abs()));
    }
    let (sinh, cosh) = (libm::sinh(z.re), libm::cosh(z.re));
    let denominator = sinh * sinh + cos * cos;
    Complex::new(sinh * cosh / denominator, if z.im == 0.0 { z.im } else { sin * cos / denominator })
}

/// The sine.
pub fn sin(z: Complex) -> Complex {
    over_i(sinh(times_i(z)))
}

/// The cosine.
pub fn cos(z: Complex) -> Complex {
    cosh(times_i(z))
}

/// The tangent.
pub fn tan(z: Complex) -> Complex {
    over_i(tanh(times_i(z)))
}

/// The real parts of `asin z` and `acos z`, and the imaginary part of `asin z`, by Kahan's formulas.
fn arcs(z: Complex) -> (f64, f64, f64) {
    if z.re.abs() > HUGE || z.im.abs() > HUGE {
        return (angle(z.re, z.im.abs()), angle(z.im.abs(), z.re), (log(z).re + LN_2).copysign(z.im));
    }
    let (less, more) = (sqrt(-z + 1.0), sqrt(z + 1.0));
    let imaginary = libm::asinh(less.re * more.im - less.im * more.re);
    (angle(z.re, (less * more).re), 2.0 * angle(less.re, more.re), imaginary)
}

/// The principal inverse sine.
pub fn asin(z: Complex) -> Complex {
    let (real, _, imaginary) = arcs(z);
    Complex::new(real, imaginary)
}

/// The principal inverse cosine.
pub fn acos(z: Complex) -> Complex {
    let (_, real, imaginary) = arcs(z);
    Complex::new(real, -imaginary)
}

/// The principal inverse hyperbolic sine.
pub fn asinh(z: Complex) -> Complex {
    over_i(asin(times_i(z)))
}

/// The principal inverse hyperbolic cosine.
pub fn acosh(z: Complex) -> Complex {
    let (_, angle, growth) = arcs(z);
    Complex::new(growth.abs(), angle.copysign(z.im))
}

/// The principal inverse hyperbolic tangent.
pub fn atanh(z: Complex) -> Complex {
    let (x, y) = (z.re.abs(), z.im.abs());
    let (real, imaginary) = if x > HUGE || y > HUGE {
        let modulus = hypot(x, y);
        (if modulus.is_infinite() { 0.0 } else { x / modulus / modulus }, if y.is_nan() { y } else { FRAC_PI_2 })
    } else {
        let real = if x == 1.0 && y < 1.0 / HUGE {
            (LN_2 - libm::log(y)) / 2.0
        } else {
            libm::log1p(4.0 * x / ((1.0 - x) * (1.0 - x) + y * y)) / 4.0
        };
        (real, angle(2.0 * y, (1.0 - x) * (1.0 + x) - y * y) / 2.0)
    };
    Complex::new(real.copysign(z.re), imaginary.copysign(z.im))
}

/// `-i log((x + i y) / sqrt(x^2 + y^2))`.
pub fn atan2(y: Complex, x: Complex) -> Complex {
    over_i(log(div(x + times_i(y), sqrt(x * x + y * y))))
}
