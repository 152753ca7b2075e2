//! The logarithm of the gamma function, and its derivative, for positive arguments.
//!
//! From 1/2 to 8 each is its roots times a polynomial, on four pieces an octave. One step of the recurrence brings a
//! smaller argument there, and a larger one takes Stirling's series.

use std::f64::consts::PI;

use super::logarithm::log;
use crate::coefficients::Precision;
use crate::lanes::Lanes;
use crate::one::One;
use crate::simd::Float;

const SMALL: f64 = 0.5;
const LARGE: f64 = 8.0;

/// The polynomial of the piece that `x` is in.
#[inline(always)]
fn by_octaves<V: Lanes>(x: V, rows: &[[V::Element; 16]]) -> V {
    let dropped = V::Element::FRACTION_BITS - 2;
    let piece = x.shift_right(dropped);
    (x - (piece.shift_left(dropped) | x.pattern(1 << (dropped - 1)))).piecewise(piece, rows)
}

#[inline(always)]
pub fn lgamma<V: Lanes>(x: V) -> V {
    let (logarithm, inverse) = (log(x), x.constant(1.0) / x);
    let series = inverse.mul_add((inverse * inverse).polynomial(V::Element::STIRLING), x.constant(STIRLING_CONSTANT));
    let far = (x - 0.5).mul_add(logarithm - 1.0, series);
    let raised = V::select(x.below(SMALL), x + 1.0, x);
    // Adding zero makes that of `lgamma(1)` positive.
    let near = ((raised - 1.0) * (raised - 2.0)).mul_add(by_octaves(raised, V::Element::LGAMMA), x.constant(0.0));
    V::select(x.below(LARGE), V::select(x.below(SMALL), near - logarithm, near), far)
}

/// `(ln(2 pi) - 1) / 2`.
const STIRLING_CONSTANT: f64 = 0.418_938_533_204_672_7;

#[inline(always)]
pub fn digamma<V: Lanes>(x: V) -> V {
    let inverse = x.constant(1.0) / x;
    let series = inverse.mul_add((inverse * inverse).polynomial(V::Element::DIGAMMA_TAIL), x.constant(0.5));
    let far = (-inverse).mul_add(series, log(x));
    let (raised, [high, low]) = (V::select(x.below(SMALL), x + 1.0, x), V::Element::DIGAMMA_ROOT);
    let near = ((raised - high) - low) * by_octaves(raised, V::Element::DIGAMMA);
    V::select(x.below(LARGE), V::select(x.below(SMALL), near - inverse, near), far)
}

/// `digamma(1 - x) - pi cot(pi x)`, for an argument that is not positive. At a pole it is NaN, unless the sign of a
/// zero tells the side.
pub fn reflected_digamma(x: f64) -> f64 {
    let fraction = x - x.round();
    let pole = match fraction.abs() {
        _ if x.abs() < 1e-9 => 1.0 / x,
        0.0 => f64::NAN,
        ..0.25 => PI / libm::tan(PI * fraction),
        distance => PI.copysign(fraction) * libm::tan(PI * (0.5 - distance)),
    };
    digamma(One::<f64, false>(1.0 - x)).0 - pole
}
