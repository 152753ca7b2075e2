//! What the math kernels compute on: one number in the runtime, or a vector of the compiler's loop IR.

use std::ops::{BitAnd, BitOr, BitXor, Neg};

use crate::coefficients::Precision;
use crate::simd::{Arithmetic, Float};

/// `single` for `f32`, and `double` for `f64`.
#[inline(always)]
pub fn by_precision<V: Lanes>(single: f64, double: f64) -> f64 {
    if size_of::<V::Element>() == 4 { single } else { double }
}

/// Adding this to a small number rounds it to an integer, which the low bits of the sum then hold.
#[inline(always)]
pub fn rounder<V: Lanes>() -> f64 {
    (3u64 << (V::Element::FRACTION_BITS - 1)) as f64
}

/// A [`rounder`] whose sum with `n`, given to [`Lanes::power_of_two`], makes `2^n`.
#[inline(always)]
pub fn biased_rounder<V: Lanes>() -> f64 {
    rounder::<V>() + V::Element::BIAS as f64
}

/// Floats, side by side. An `f64` on the right of an operator is a constant, rounded to the element type, and the
/// bitwise operators act on the encodings.
pub trait Lanes:
    Arithmetic + Arithmetic<f64> + Neg<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    /// The type of a lane.
    type Element: Precision;
    /// One truth value for each lane.
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask>;
    /// Whether there is one lane, for which a short chain of operations counts more than their number, and a table is quick.
    const IS_ALONE: bool;

    /// Whether [`Lanes::mul_add`] rounds once.
    fn is_fused(self) -> bool;
    /// The encoding `bits` in every lane.
    fn pattern(self, bits: u64) -> Self;
    /// `self * factor + addend`.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The lesser, or `other` if either is NaN.
    fn min(self, other: Self) -> Self;
    /// The greater, or `other` if either is NaN.
    fn max(self, other: Self) -> Self;
    /// Where `self < other`.
    fn less(self, other: Self) -> Self::Mask;
    /// Where `self == other`.
    fn equal(self, other: Self) -> Self::Mask;
    /// `yes` where the mask holds, and `no` elsewhere.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    /// The wrapping sum of the encodings.
    fn add_bits(self, other: Self) -> Self;
    /// Shifts the encodings left.
    fn shift_left(self, count: u32) -> Self;
    /// Shifts the encodings right, bringing in zeros.
    fn shift_right(self, count: u32) -> Self;
    /// Gives, for a row of a table, the entries that the low four bits of the encodings select.
    fn lookup(self, rows: &[[Self::Element; 16]]) -> impl Fn(usize) -> Self;
    /// `quick` if the mask holds in every lane, and else what `general` gives, which must be the same in such lanes.
    fn usually<const N: usize>(mask: Self::Mask, quick: [Self; N], general: impl FnOnce() -> [Self; N]) -> [Self; N];

    /// [`Lanes::scale`], if one instruction does it.
    #[inline(always)]
    fn scale_at_once(self, _: Self) -> Option<Self> {
        None
    }

    /// `value` in every lane.
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        self.pattern(Self::Element::narrow(value).bits())
    }

    /// `self * 2^floor(exponent)`, where the exponent is in sixteenths and at most twice the greatest normal one.
    #[inline(always)]
    fn scale(self, exponent: Self) -> Self {
        if let Some(scaled) = self.scale_at_once(exponent) {
            return scaled;
        }
        // Two factors reach both the subnormals and infinity.
        let first = exponent.multiply_add(0.5, biased_rounder::<Self>());
        let second = (exponent - 15.0 / 32.0) - (first - biased_rounder::<Self>()) + biased_rounder::<Self>();
        self * first.power_of_two() * second.power_of_two()
    }

    /// `(m, e)` with `self = m * 2^e` and `m` in `[3/4, 3/2)`. If `ln(self)` is not finite, `e` is that value, and
    /// `m` is in range unless `e` is NaN.
    #[inline(always)]
    fn split(self) -> (Self, Self) {
        let (zero, infinity) = (self.constant(0.0), self.constant(f64::INFINITY));
        let is_large = self.pattern((1 << Self::Element::FRACTION_BITS) - 1).less(self);
        let [mantissa, exponent] = Self::usually(is_large & self.less(infinity), split_normal(self), || {
            let [mantissa, exponent] = split_normal(Self::select(is_large, self, self * (1u64 << 60) as f64));
            let exponent = Self::select(is_large, exponent, exponent - 60.0);
            let special =
                Self::select(self.equal(zero), -infinity, Self::select(zero.less(self), self, self.constant(f64::NAN)));
            [mantissa, Self::select(zero.less(self) & self.less(infinity), exponent, special)]
        });
        (mantissa, exponent)
    }

    /// Moves the low bits of the encoding into the exponent.
    #[inline(always)]
    fn power_of_two(self) -> Self {
        self.shift_left(Self::Element::FRACTION_BITS)
    }

    /// The magnitude.
    #[inline(always)]
    fn abs(self) -> Self {
        self & self.pattern(u64::MAX >> (65 - 8 * size_of::<Self::Element>()))
    }

    /// A zero of the same sign.
    #[inline(always)]
    fn sign(self) -> Self {
        self & self.constant(-0.0)
    }

    /// Bit `bit` of the encoding, as the sign of a zero.
    #[inline(always)]
    fn bit_as_sign(self, bit: u32) -> Self {
        self.shift_left(8 * size_of::<Self::Element>() as u32 - 1 - bit).sign()
    }

    /// Where the sign bit is set.
    #[inline(always)]
    fn is_negative(self) -> Self::Mask {
        (self.sign() | self.constant(1.0)).below(0.0)
    }

    /// Where the lowest bit of the encoding is clear.
    #[inline(always)]
    fn is_even(self) -> Self::Mask {
        (self & self.pattern(1)).power_of_two().equal(self.constant(0.0))
    }

    /// Where `self < limit`.
    #[inline(always)]
    fn below(self, limit: f64) -> Self::Mask {
        self.less(self.constant(limit))
    }

    /// Where `self > limit`.
    #[inline(always)]
    fn above(self, limit: f64) -> Self::Mask {
        self.constant(limit).less(self)
    }

    /// Limits the value, and keeps NaN.
    #[inline(always)]
    fn clamp(self, low: f64, high: f64) -> Self {
        self.constant(high).min(self.constant(low).max(self))
    }

    /// `self * factor + addend`.
    #[inline(always)]
    fn multiply_add(self, factor: f64, addend: f64) -> Self {
        self.mul_add(self.constant(factor), self.constant(addend))
    }

    /// `self + multiple * unit`.
    #[inline(always)]
    fn plus(self, multiple: Self, unit: f64) -> Self {
        multiple.mul_add(self.constant(unit), self)
    }

    /// The polynomial with these coefficients, from the constant term up. Vectors take the fewest operations
    /// (Horner's rule), and a single lane takes the shortest chain (Estrin's scheme, for up to 16 terms).
    #[inline(always)]
    fn polynomial(self, coefficients: &[f64]) -> Self {
        if Self::IS_ALONE {
            return estrin(self, coefficients);
        }
        let mut degree = coefficients.len() - 1;
        let mut sum = self.constant(coefficients[degree]);
        while degree > 0 {
            degree -= 1;
            sum = sum.mul_add(self, self.constant(coefficients[degree]));
        }
        sum
    }

    /// One of 16 polynomials, which `piece` selects as in [`Lanes::lookup`]. Row `k` has their coefficients of `self^k`.
    #[inline(always)]
    fn piecewise(self, piece: Self, rows: &[[Self::Element; 16]]) -> Self {
        let coefficient = piece.lookup(rows);
        (0..rows.len() - 1)
            .rev()
            .fold(coefficient(rows.len() - 1), |sum, degree| sum.mul_add(self, coefficient(degree)))
    }
}

/// Defines a level of Estrin's scheme, which joins two halves by `x^half`.
macro_rules! estrin_level {
    ($name:ident, $lower:ident, $half:literal) => {
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn $name<V: Lanes>(powers: &[V; 4], coefficients: &[f64]) -> V {
            if coefficients.len() <= $half {
                return $lower(powers, coefficients);
            }
            let (low, high) = coefficients.split_at($half);
            $lower(powers, high).mul_add(powers[usize::ilog2($half) as usize], $lower(powers, low))
        }
    };
}

estrin_level!(two_terms, one_term, 1);
estrin_level!(four_terms, two_terms, 2);
estrin_level!(eight_terms, four_terms, 4);
estrin_level!(sixteen_terms, eight_terms, 8);

#[inline(always)]
fn one_term<V: Lanes>(powers: &[V; 4], coefficients: &[f64]) -> V {
    powers[0].constant(coefficients[0])
}

#[inline(always)]
fn estrin<V: Lanes>(x: V, coefficients: &[f64]) -> V {
    let square = x * x;
    let fourth = square * square;
    sixteen_terms(&[x, square, fourth, fourth * fourth], coefficients)
}

/// [`Lanes::split`] of a positive normal number. The mantissa is in range for any other too.
#[inline(always)]
fn split_normal<V: Lanes>(x: V) -> [V; 2] {
    let bits = V::Element::FRACTION_BITS;
    // Adding a half to the fraction carries into the exponent from 3/2 on.
    let carried = x.add_bits(x.pattern(1 << (bits - 1)));
    let mantissa = (carried & x.pattern((1 << bits) - 1)).add_bits(x.constant(0.75));
    [mantissa, (carried.shift_right(bits) | x.constant(rounder::<V>())) - biased_rounder::<V>()]
}
