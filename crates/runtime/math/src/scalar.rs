//! Short cuts for one element, where a simulation loop waits for each result and latency is all that counts.
//!
//! Each gives `None` for an argument that it leaves to the general kernel.

use std::f64::consts::FRAC_PI_4;

use crate::coefficients::{FINE_LOGARITHMS, Precision};
use crate::kernels::{circular, exponential};
use crate::lanes::{Lanes, rounder};
use crate::one::One;
use crate::simd::Float;

#[inline(always)]
pub fn sin<T: Precision, const FUSED: bool>(x: One<T, FUSED>) -> Option<One<T, FUSED>> {
    if !x.abs().below(FRAC_PI_4) {
        return turned_sin(x, 0.0);
    }
    if x.abs().below(1e-9) {
        return Some(x);
    }
    // Two sums side by side save a level of the tree.
    let sine = T::CIRCULAR[0];
    let (low, high) = sine[..sine.len() - 1].split_at(2);
    let square = x * x;
    let cube = x * square;
    Some((cube * (square * square)).mul_add(square.polynomial(high), cube.mul_add(square.polynomial(low), x)))
}

#[inline(always)]
pub fn cos<T: Precision, const FUSED: bool>(x: One<T, FUSED>) -> Option<One<T, FUSED>> {
    if !x.abs().below(FRAC_PI_4) {
        return turned_sin(x, 1.0);
    }
    let square = x * x;
    Some(square.mul_add(square.polynomial(T::CIRCULAR[1]), x.constant(1.0)))
}

/// The quadrant indexes the coefficients, since a branch on it would often be mispredicted.
#[inline(always)]
fn turned_sin<T: Precision, const FUSED: bool>(x: One<T, FUSED>, turns: f64) -> Option<One<T, FUSED>> {
    /// For each quadrant, the factors of the rest and of 1 in the leading term, and then the polynomial.
    const fn quadrants<T: Precision>() -> [[f64; 9]; 4] {
        let mut rows = [[0.0; 9]; 4];
        let mut quadrant = 0;
        while quadrant < 4 {
            let (row, polynomial) = (&mut rows[quadrant], T::CIRCULAR[quadrant % 2]);
            row[quadrant % 2] = if quadrant < 2 { 1.0 } else { -1.0 };
            row.split_at_mut(2).1.split_at_mut(polynomial.len()).0.copy_from_slice(polynomial);
            quadrant += 1;
        }
        rows
    }

    if !circular::is_reducible(x) {
        return None;
    }
    let circular::Reduced { quadrant, rest, square } = circular::reduce(x, turns);
    let row = &const { &quadrants::<T>() }[quadrant.0.bits() as usize % 4];
    let leading = rest.multiply_add(row[0], row[1]);
    Some((leading * square).mul_add(square.polynomial(&row[2..][..T::CIRCULAR[1].len()]), leading))
}

/// The power of two goes into the table's entry while the polynomial is under way.
#[inline(always)]
pub fn exp<T: Precision, const FUSED: bool>(x: One<T, FUSED>) -> Option<One<T, FUSED>> {
    if !exponential::is_moderate(x) {
        return None;
    }
    let exponential::Reduced { steps, rest, .. } = exponential::reduce(x, rounder::<One<T, FUSED>>() / 16.0);
    Some(exponential::grow(steps.lookup(&T::POWERS)(0).add_bits(steps.shift_right(4).power_of_two()), rest))
}

#[inline(always)]
pub fn logistic<T: Precision, const FUSED: bool>(x: One<T, FUSED>) -> Option<One<T, FUSED>> {
    Some(x.constant(1.0) / (exp(-x)? + 1.0))
}

/// `ln(x) + tail`, to the precision of `T`, from the logarithm of `x` rounded to seven bits.
#[inline(always)]
fn log_plus<T: Precision, const FUSED: bool>(x: f64, tail: f64) -> Option<f64> {
    const DROPPED_BITS: u32 = 46;
    if !(f64::MIN_POSITIVE.to_bits()..f64::INFINITY.to_bits()).contains(&x.to_bits()) {
        return None;
    }
    let rounded = (x.to_bits() + (1 << (DROPPED_BITS - 1))) as i64;
    let position = rounded - 0.75f64.to_bits() as i64;
    let exponent = position >> 52;
    let [inverse, coarse, fine] = FINE_LOGARITHMS[(position >> DROPPED_BITS) as usize % 64];
    let unscaled = |bits: i64| f64::from_bits((bits - (exponent << 52)) as u64);
    let offset = unscaled(x.to_bits() as i64) - unscaled(rounded >> DROPPED_BITS << DROPPED_BITS);

    let one = |value| -> One<f64, FUSED> { One(value) };
    let (r, exponent, [high, low]) = (one(offset * inverse), one(exponent as f64), <f64 as Precision>::LN_2);
    let small = (r * r).mul_add(r.polynomial(T::SHORT_LOG1P), r + one(fine + tail).plus(exponent, low));
    Some((one(coarse).plus(exponent, high) + small).0)
}

#[inline(always)]
pub fn log<T: Precision, const FUSED: bool>(One(x): One<T, FUSED>) -> Option<One<T, FUSED>> {
    Some(One(T::narrow(log_plus::<T, FUSED>(x.widen(), -0.0)?)))
}

#[inline(always)]
pub fn log1p<T: Precision, const FUSED: bool>(One(x): One<T, FUSED>) -> Option<One<T, FUSED>> {
    let (x, sum) = (x.widen(), x.widen() + 1.0);
    let result = if x.abs() < 2e-16 { x } else { log_plus::<T, FUSED>(sum, (x - (sum - 1.0)) / sum)? };
    Some(One(T::narrow(result)))
}

/// For `f32`, plain `f64` arithmetic has all the extra bits that a power needs.
#[inline(always)]
pub fn pow<T: Precision, const FUSED: bool>(x: One<T, FUSED>, y: One<T, FUSED>) -> Option<One<T, FUSED>> {
    if T::FRACTION_BITS == f64::FRACTION_BITS {
        return None;
    }
    let product = y.0.widen() * log_plus::<f64, FUSED>(x.0.widen(), -0.0)?;
    Some(One(T::narrow(exp::<f64, FUSED>(One(product))?.0)))
}
