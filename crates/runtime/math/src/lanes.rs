//! What the math kernels need of a vector beyond arithmetic. AVX-512 has an instruction for most of it.

use crate::coefficients::Precision;
use crate::simd::{Array, Float, Vector};

/// `single` for `f32`, and `double` for `f64`.
#[inline(always)]
pub fn by_precision<V: Vector>(single: f64, double: f64) -> f64 {
    if size_of::<V::Element>() == 4 { single } else { double }
}

/// Adding this to a small number rounds it to an integer, which the low bits of the sum then hold.
#[inline(always)]
pub fn rounder<V: Vector>() -> f64 {
    (3u64 << (V::Element::FRACTION_BITS - 1)) as f64
}

/// A [`rounder`] whose sum with `n`, given to [`Lanes::power_of_two`], makes `2^n`.
#[inline(always)]
pub fn biased_rounder<V: Vector>() -> f64 {
    rounder::<V>() + V::Element::BIAS as f64
}

/// A vector that the math kernels run on.
pub trait Lanes: Vector<Element: Precision> {
    /// Whether [`Lanes::lookup`] is about as cheap as a multiplication.
    const QUICK_TABLES: bool = Self::LANES == 1;

    /// Like [`Vector::load_first`], for elements that 128-bit stores have just written. A wider load would have to
    /// wait until those reach the cache.
    #[inline(always)]
    unsafe fn load_recent(from: *const Self::Element, count: usize) -> Self {
        // SAFETY: the conditions are the same.
        unsafe { Self::load_first(from, count) }
    }

    /// Like [`Vector::store_first`], for elements that are read at once. A masked store does not forward to loads.
    #[inline(always)]
    unsafe fn store_urgent(self, to: *mut Self::Element, count: usize) {
        // SAFETY: the conditions are the same.
        unsafe { self.store_first(to, count) }
    }

    /// The entries that the low four bits of the encodings select.
    #[inline(always)]
    fn lookup(self, table: &[Self::Element; 16]) -> Self {
        let mut lanes = self.to_array();
        for lane in &mut lanes[..Self::LANES] {
            *lane = table[lane.bits() as usize % 16];
        }
        // SAFETY: `self` proves the level, and the array has 16 elements.
        unsafe { Self::load(lanes.as_ptr()) }
    }

    /// `self * 2^floor(exponent)`, where the exponent is in sixteenths and at most twice the greatest normal one.
    #[inline(always)]
    fn scale(self, exponent: Self) -> Self {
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
        if Self::all(is_large & self.less(infinity)) {
            return split_normal(self);
        }
        let (mantissa, exponent) = split_normal(Self::select(is_large, self, self * (1u64 << 60) as f64));
        let exponent = Self::select(is_large, exponent, exponent - 60.0);
        let special = Self::select(self.equal(zero), -infinity, self.sqrt());
        (mantissa, Self::select(zero.less(self) & self.less(infinity), exponent, special))
    }

    /// `1 / sqrt(self)`.
    #[inline(always)]
    fn rsqrt(self) -> Self {
        self.constant(1.0) / self.sqrt()
    }

    /// The lanes, followed by zeros.
    #[inline(always)]
    fn to_array(self) -> [Self::Element; 16] {
        let mut lanes = [Self::Element::default(); 16];
        // SAFETY: no vector has more lanes.
        unsafe { self.store(lanes.as_mut_ptr()) };
        lanes
    }

    /// Whether the mask holds in every lane.
    #[inline(always)]
    fn all(mask: Self::Mask) -> bool {
        Self::bitmask(mask) == (1 << Self::LANES) - 1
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
        if Self::LANES == 1 {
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
        let mut degree = rows.len() - 1;
        let mut sum = piece.lookup(&rows[degree]);
        while degree > 0 {
            degree -= 1;
            sum = sum.mul_add(self, piece.lookup(&rows[degree]));
        }
        sum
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
fn split_normal<V: Lanes>(x: V) -> (V, V) {
    let bits = V::Element::FRACTION_BITS;
    // Adding a half to the fraction carries into the exponent from 3/2 on.
    let carried = x.add_bits(x.pattern(1 << (bits - 1)));
    let mantissa = (carried & x.pattern((1 << bits) - 1)).add_bits(x.constant(0.75));
    (mantissa, (carried.shift_right(bits) | x.constant(rounder::<V>())) - biased_rounder::<V>())
}

impl<T: Precision, const N: usize, const FUSED: bool> Lanes for Array<T, N, FUSED> {}
