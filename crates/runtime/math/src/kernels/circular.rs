//! The circular functions and their inverses.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_4};

use crate::coefficients::Precision;
use crate::lanes::{Lanes, by_precision, rounder};
use crate::simd::Float;

/// Where a few pieces of `pi / 2` reduce the angle to full precision.
#[inline(always)]
pub fn is_reducible<V: Lanes>(x: V) -> V::Mask {
    x.abs().below(if x.is_fused() { by_precision::<V>(2.5e5, 1e12) } else { by_precision::<V>(800.0, 1e6) })
}

/// An angle less its nearest multiple of `pi / 2`.
pub struct Reduced<V> {
    /// The low bits count quarter turns.
    pub quadrant: V,
    pub rest: V,
    /// The square of the rest. It does not wait for the last piece, which matters only if the rest is tiny.
    pub square: V,
}

/// Reduces `x`, and adds `turns` to its quadrant.
#[inline(always)]
pub fn reduce<V: Lanes>(x: V, turns: f64) -> Reduced<V> {
    let quadrant = x.multiply_add(FRAC_2_PI, rounder::<V>() + turns);
    let n = quadrant - (rounder::<V>() + turns);
    let (near, last) = if x.is_fused() {
        let [first, second, last] = V::Element::HALF_PI;
        (x.plus(n, -first).plus(n, -second), last)
    } else {
        let [first, second, third, last] = V::Element::SHORT_HALF_PI;
        (x.plus(n, -first).plus(n, -second).plus(n, -third), last)
    };
    Reduced { quadrant, rest: near.plus(n, -last), square: near * near }
}

/// `sin(x + turns * pi / 2)`, for a reducible angle. The sine and the cosine of one angle share all but the last steps.
#[inline(always)]
pub fn turned_sin<V: Lanes>(x: V, turns: u64) -> V {
    let Reduced { quadrant, rest, square } = reduce(x, 0.0);
    let [sine, cosine] = V::Element::CIRCULAR.map(|series| square.polynomial(series).mul_add(square, x.constant(1.0)));
    let (odd, even) = if turns == 0 { (cosine, sine * rest) } else { (sine * rest, cosine) };
    V::select(quadrant.is_even(), even, odd) ^ quadrant.add_bits(x.pattern(turns)).bit_as_sign(1)
}

/// For a reducible angle.
#[inline(always)]
pub fn tan<V: Lanes>(x: V) -> V {
    let Reduced { quadrant, rest, square } = reduce(x.abs(), 0.0);
    let sine = (rest * square).mul_add(square.polynomial(V::Element::CIRCULAR[0]), rest);
    let cosine = square.mul_add(square.polynomial(V::Element::CIRCULAR[1]), x.constant(1.0));
    let is_even = quadrant.is_even();
    (V::select(is_even, sine, -cosine) / V::select(is_even, cosine, sine)) ^ x.sign()
}

/// `eighths * pi / 4 + angle`.
#[inline(always)]
fn add_eighths<V: Lanes>(eighths: V, angle: V) -> V {
    let high = V::Element::narrow(FRAC_PI_4).widen();
    let low = (V::Element::narrow(V::Element::HALF_PI[0]).widen() / 2.0 - high) + V::Element::HALF_PI[1] / 2.0;
    angle.plus(eighths, low).plus(eighths, high)
}

/// Where `|x| < 1/2`, and there `asin |x|`; elsewhere `acos |x| / 2`.
#[inline(always)]
fn small_arc<V: Lanes>(x: V) -> (V::Mask, V) {
    let is_small = x.abs().below(0.5);
    let square = V::select(is_small, x * x, x.abs().multiply_add(-0.5, 0.5));
    let sine = V::select(is_small, x.abs(), square.sqrt());
    (is_small, (sine * square).mul_add(square.polynomial(V::Element::ASIN), sine))
}

#[inline(always)]
pub fn asin<V: Lanes>(x: V) -> V {
    let (is_small, arc) = small_arc(x);
    V::select(is_small, arc, add_eighths(x.constant(2.0), arc * -2.0)) | x.sign()
}

#[inline(always)]
pub fn acos<V: Lanes>(x: V) -> V {
    let (is_small, arc) = small_arc(x);
    let eighths = V::select(is_small, x.constant(2.0), V::select(x.below(0.0), x.constant(4.0), x.constant(0.0)));
    add_eighths(eighths, V::select(is_small, -arc, arc + arc) ^ x.sign())
}

/// Where the point is neither the origin nor near overflow.
#[inline(always)]
pub fn has_direction<V: Lanes>(y: V, x: V) -> V::Mask {
    let sum = x.abs() + y.abs();
    sum.above(0.0) & sum.below(f64::INFINITY)
}

/// For a point that has a direction. It is folded into the first octant, and measured from the nearer of the axis
/// and the diagonal.
#[inline(always)]
pub fn atan2<V: Lanes>(y: V, x: V) -> V {
    let (short, long) = (x.abs().min(y.abs()), x.abs().max(y.abs()));
    let is_flat = (short + short).less(long);
    let slope = V::select(is_flat, short, short - long) / V::select(is_flat, long, short + long);
    let square = slope * slope;
    let angle = (slope * square).mul_add(square.polynomial(V::Element::ATAN), slope);
    let eighths = V::select(is_flat, x.constant(0.0), x.constant(1.0));

    let is_steep = x.abs().less(y.abs());
    let (eighths, angle) = (V::select(is_steep, -eighths + 2.0, eighths), V::select(is_steep, -angle, angle));
    add_eighths(V::select(x.is_negative(), -eighths + 4.0, eighths), angle ^ x.sign()) | y.sign()
}
