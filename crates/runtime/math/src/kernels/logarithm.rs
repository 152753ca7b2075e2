//! `log`, and the inverse hyperbolic functions.

use std::f64::consts::LOG2_E;

use crate::coefficients::Precision;
use crate::lanes::Lanes;

/// `log1p(f)`, for `f` from -1/4 to 1/2.
///
/// With `s = f / (2 + f)`, `log1p(f)` is `2 atanh(s)`. Writing its first term as `f - s f` keeps the rounding of the
/// quotient out of the leading digits.
#[inline(always)]
fn small_log1p<V: Lanes>(f: V) -> V {
    let s = f / (f + 2.0);
    let square = s * s;
    s.mul_add(square.mul_add(square.polynomial(V::Element::ATANH), -f), f)
}

/// `exponent * ln 2 + log1p(f)`.
#[inline(always)]
fn assemble<V: Lanes>(f: V, exponent: V) -> V {
    let [high, low] = V::Element::LN_2;
    small_log1p(f).plus(exponent, low).plus(exponent, high)
}

#[inline(always)]
pub fn log<V: Lanes>(x: V) -> V {
    let (mantissa, exponent) = x.split();
    assemble(mantissa - 1.0, exponent)
}

#[inline(always)]
pub fn log2<V: Lanes>(x: V) -> V {
    let (mantissa, exponent) = x.split();
    exponent.plus(small_log1p(mantissa - 1.0), LOG2_E)
}

#[inline(always)]
pub fn log1p<V: Lanes>(x: V) -> V {
    // The rounded sum only chooses the exponent; the fraction comes from `x` itself.
    let (_, exponent) = (x + 1.0).split();
    let shrink = x.constant(1.0).scale(-exponent);
    let f = x.mul_add(shrink, shrink - 1.0);
    // Where the exponent is not finite it is the result, and the fraction must not turn it into NaN.
    assemble(f.min(x.constant(1.0)).max(x.constant(-0.5)), exponent) | x.sign()
}

/// Where `x * x` is finite.
#[inline(always)]
pub fn has_square<V: Lanes>(x: V) -> V::Mask {
    x.abs().below(1e18)
}

/// For an argument that has a square.
#[inline(always)]
pub fn asinh<V: Lanes>(x: V) -> V {
    let root = x.mul_add(x, x.constant(1.0)).sqrt();
    log1p(x.abs() + x * x / (root + 1.0)) | x.sign()
}

/// For an argument above -1 that has a square.
#[inline(always)]
pub fn acosh<V: Lanes>(x: V) -> V {
    let excess = x - 1.0;
    log1p(excess + excess.mul_add(excess, excess + excess).sqrt())
}

#[inline(always)]
pub fn atanh<V: Lanes>(x: V) -> V {
    let magnitude = x.abs();
    (log1p((magnitude + magnitude) / (x.constant(1.0) - magnitude)) * 0.5) | x.sign()
}
