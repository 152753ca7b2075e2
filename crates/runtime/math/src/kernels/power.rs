//! Powers and roots.

use super::exponential::{Reduced, exp, reduce, saturate};
use super::logarithm::log;
use crate::coefficients::Precision;
use crate::lanes::{Lanes, by_precision, rounder};
use crate::one::One;

/// `ln x` as a sum of two numbers, with about a dozen more bits than one holds. It needs a fused multiply-add.
///
/// With `c` the nearest sixteenth to the mantissa `m`, `ln m = ln c + 2 atanh(s / 2)`, where `s = 2 (m - c) / (m + c)`.
#[inline(always)]
fn long_log<V: Lanes>(x: V) -> (V, V) {
    let (mantissa, exponent) = x.split();
    let index = mantissa + rounder::<V>() / 16.0;
    let centre = index - rounder::<V>() / 16.0;
    let offset = mantissa - centre;
    let inverse = x.constant(2.0) / (mantissa + centre);
    let s = offset * inverse;
    let residue = (-s).mul_add(offset * 0.5, (-s).mul_add(centre, offset));

    let ([high, low], table) = (V::Element::LN_2, V::Element::LOGARITHMS);
    let logarithm = index.lookup(&table);
    let coarse = logarithm(0).plus(exponent, high);
    let fine = residue.mul_add(inverse, logarithm(1).plus(exponent, low));
    let square = s * s;
    let head = coarse + s;
    let tail = (s * square).mul_add(square.polynomial(V::Element::SHORT_ATANH), (coarse - head) + s + fine);
    let sum = head + tail;
    (sum, (head - sum) + tail)
}

/// Where [`pow`] applies: the base is finite, and the exponent small enough to round by addition.
#[inline(always)]
pub fn is_plain_power<V: Lanes>(x: V, y: V) -> V::Mask {
    x.abs().below(f64::INFINITY) & y.abs().below(rounder::<V>() / 3.0)
}

/// It errs so little before its last rounding that a representable power, such as `10^2`, is exact.
#[inline(always)]
pub fn pow<V: Lanes>(x: V, y: V) -> V {
    let (log_head, log_tail) = long_log(x.abs());
    let head = y * log_head;
    let tail = y.mul_add(log_tail, y.mul_add(log_head, -head));
    let Reduced { steps, exponent, rest } = reduce(saturate(head), rounder::<V>() / 16.0);
    // The tail is large only where the head saturates.
    let rest = rest + tail.clamp(-0.01, 0.01);
    let [power, correction] = [0, 1].map(steps.lookup(&V::Element::POWERS));
    let magnitude =
        (power + (power * rest).mul_add(rest.polynomial(V::Element::SHORT_EXP), correction)).scale(exponent);
    V::usually(x.above(0.0), [magnitude], || [signed_power(x, y, magnitude)])[0]
}

/// The power of any base, from that of its magnitude unless that is zero.
#[inline(always)]
fn signed_power<V: Lanes>(x: V, y: V, magnitude: V) -> V {
    let zero = x.constant(0.0);
    let of_zero = V::select(y.above(0.0), zero, V::select(y.below(0.0), x.constant(f64::INFINITY), x.constant(1.0)));
    let magnitude = V::select(x.equal(zero), of_zero, magnitude);
    let rounded = y + rounder::<V>();
    let of_fraction = V::select(x.below(0.0), x.constant(f64::NAN), magnitude);
    V::select((rounded - rounder::<V>()).equal(y), magnitude | (rounded.bit_as_sign(0) & x), of_fraction)
}

/// `libm` has the special values, but loses hundreds of ULP on a huge power of a number near 1. There the kernel
/// serves, if need be with the fused multiply-add in software.
pub fn general_pow(x: f64, y: f64) -> f64 {
    let rough = libm::pow(x, y);
    if (2e9..1e20).contains(&y.abs()) && (0.5..2.0).contains(&x.abs()) && !rough.is_nan() {
        return pow(One::<f64, true>(x.abs()), One(y)).0.copysign(rough);
    }
    rough
}

/// One step of Newton's method, from `exp(ln |x| / 3)`.
#[inline(always)]
pub fn cbrt<V: Lanes>(x: V) -> V {
    let magnitude = x.abs();
    let guess = exp(log(magnitude) * (1.0 / 3.0));
    let root = guess.plus(magnitude / (guess * guess) - guess, 1.0 / 3.0);
    V::select(magnitude.above(0.0) & magnitude.below(f64::INFINITY), root | x.sign(), x)
}

/// Where the sum of the squares neither overflows nor loses bits among the subnormals.
#[inline(always)]
pub fn has_squares<V: Lanes>(x: V, y: V) -> V::Mask {
    let (sum, limit) = (x.abs() + y.abs(), by_precision::<V>(1e15, 1e145));
    sum.below(limit) & (sum.above(1.0 / limit) | sum.equal(x.constant(0.0)))
}

/// For arguments that have squares.
#[inline(always)]
pub fn hypot<V: Lanes>(x: V, y: V) -> V {
    x.mul_add(x, y * y).sqrt()
}
