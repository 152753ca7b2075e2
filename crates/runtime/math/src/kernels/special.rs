//! The error function and the remainder.

use crate::coefficients::Precision;
use crate::lanes::{Lanes, rounder};

/// A polynomial on each of 16 pieces, the last of which is 1.
#[inline(always)]
pub fn erf<V: Lanes>(x: V) -> V {
    let (step, rows) = (V::Element::ERF_STEP, V::Element::ERF);
    let magnitude = x.constant(15.0 * step).min(x.abs());
    let piece = magnitude.multiply_add(1.0 / step, rounder::<V>());
    let offset = magnitude.plus(piece - rounder::<V>(), -step);
    offset.piecewise(piece, rows) | x.sign()
}

/// Where the divisor is finite, and the quotient small enough to round by addition.
#[inline(always)]
pub fn has_small_quotient<V: Lanes>(x: V, y: V) -> V::Mask {
    (x.abs() / y.abs()).below(rounder::<V>() / 6.0) & y.abs().below(f64::INFINITY)
}

/// C's `fmod`, for a small quotient. With a fused multiply-add every step is exact.
#[inline(always)]
pub fn rem<V: Lanes>(x: V, y: V) -> V {
    let (dividend, divisor) = (x.abs(), y.abs());
    let quotient = (dividend / divisor + rounder::<V>()) - rounder::<V>();
    let rest = (-quotient).mul_add(divisor, dividend);
    V::select(rest.below(0.0), rest + divisor, rest) | x.sign()
}
