//! `exp`, and the functions that are rational in it.

use std::f64::consts::{LN_2, LOG2_E};

use crate::coefficients::Precision;
use crate::lanes::{Lanes, biased_rounder, by_precision, rounder};

/// Where `exp(x)` and its reciprocal are far from overflow and from the subnormals.
#[inline(always)]
pub fn is_moderate<V: Lanes>(x: V) -> V::Mask {
    x.abs().below(by_precision::<V>(80.0, 700.0))
}

/// Limits `x` to where `exp` has just reached zero and infinity.
#[inline(always)]
pub fn saturate<V: Lanes>(x: V) -> V {
    x.clamp(by_precision::<V>(-105.0, -746.0), by_precision::<V>(89.0, 710.0))
}

/// `x = exponent * ln 2 + rest`.
pub struct Reduced<V> {
    /// The exponent plus the rounder, so that its low bits count steps.
    pub steps: V,
    pub exponent: V,
    pub rest: V,
}

/// Rounds the exponent as adding `rounder` does.
#[inline(always)]
pub fn reduce<V: Lanes>(x: V, rounder: f64) -> Reduced<V> {
    let steps = x.multiply_add(LOG2_E, rounder);
    let exponent = steps - rounder;
    let [high, low] = V::Element::LN_2;
    Reduced { steps, exponent, rest: x.plus(exponent, -high).plus(exponent, -low) }
}

/// `expm1` of a reduced argument.
#[inline(always)]
fn small_expm1<V: Lanes>(rest: V) -> V {
    (rest * rest).mul_add(rest.polynomial(V::Element::EXPM1), rest)
}

/// `power * exp(rest)`, for an argument reduced by sixteenths.
#[inline(always)]
pub fn grow<V: Lanes>(power: V, rest: V) -> V {
    (power * rest).mul_add(rest.polynomial(V::Element::SHORT_EXP), power)
}

/// The rounder of the exponents that [`assemble`] takes: sixteenths where tables are quick, or else whole numbers.
#[inline(always)]
fn step_rounder<V: Lanes>() -> f64 {
    if V::IS_ALONE { rounder::<V>() / 16.0 } else { biased_rounder::<V>() }
}

/// `2^exponent * exp(rest)`.
#[inline(always)]
fn assemble<V: Lanes>(Reduced { steps, exponent, rest }: Reduced<V>) -> V {
    if V::IS_ALONE {
        return grow(steps.lookup(&V::Element::POWERS)(0), rest).scale(exponent);
    }
    let fraction = small_expm1(rest) + 1.0;
    fraction.scale_at_once(exponent).unwrap_or_else(|| {
        // Two factors reach both the subnormals and infinity.
        let first = exponent.multiply_add(0.5, biased_rounder::<V>());
        fraction * first.power_of_two() * (steps - (first - biased_rounder::<V>())).power_of_two()
    })
}

#[inline(always)]
pub fn exp<V: Lanes>(x: V) -> V {
    assemble(reduce(saturate(x), step_rounder::<V>()))
}

#[inline(always)]
pub fn exp2<V: Lanes>(x: V) -> V {
    let limited = x.clamp(by_precision::<V>(-152.0, -1077.0), by_precision::<V>(129.0, 1025.0));
    let steps = limited + step_rounder::<V>();
    let exponent = steps - step_rounder::<V>();
    assemble(Reduced { steps, exponent, rest: (limited - exponent) * LN_2 })
}

#[inline(always)]
pub fn expm1<V: Lanes>(x: V) -> V {
    // Working with half of `2^n` keeps it finite as long as the result is.
    let limited = x.clamp(-40.0, by_precision::<V>(89.0, 710.0));
    let Reduced { steps, rest, .. } = reduce(limited, biased_rounder::<V>() - 1.0);
    let half_power = steps.power_of_two();
    let half = half_power.mul_add(small_expm1(rest), half_power - 0.5);
    V::select(x.abs().below(1e-18), x, half + half)
}

#[inline(always)]
pub fn logistic<V: Lanes>(x: V) -> V {
    let small = exp(x | x.constant(-0.0));
    V::select(x.below(0.0), small, x.constant(1.0)) / (small + 1.0)
}

/// The addition formula on `|x| = n ln 2 / 2 + rest`, where `tanh(n ln 2 / 2) = (2^n - 1) / (2^n + 1)`.
#[inline(always)]
pub fn tanh<V: Lanes>(x: V) -> V {
    let magnitude = x.constant(20.0).min(x.abs());
    let steps = magnitude.multiply_add(2.0 * LOG2_E, biased_rounder::<V>());
    let n = steps - biased_rounder::<V>();
    let [high, low] = V::Element::LN_2;
    // The function flattens faster than the error of a rounded `ln 2` grows.
    let rest =
        if x.is_fused() { magnitude.plus(n, -LN_2 / 2.0) } else { magnitude.plus(n, -high / 2.0).plus(n, -low / 2.0) };
    let square = rest * rest;
    let small = (rest * square).mul_add(square.polynomial(V::Element::TANH), rest);
    let (less, more) = (steps.power_of_two() - 1.0, steps.power_of_two() + 1.0);
    (more.mul_add(small, less) / less.mul_add(small, more)) | x.sign()
}

/// For a moderate argument.
#[inline(always)]
pub fn sinh<V: Lanes>(x: V) -> V {
    let growth = expm1(x.abs());
    ((growth + growth / (growth + 1.0)) * 0.5) | x.sign()
}

/// For a moderate argument.
#[inline(always)]
pub fn cosh<V: Lanes>(x: V) -> V {
    let power = exp(x.abs());
    (x.constant(0.5) / power).plus(power, 0.5)
}
