//! Real sequences as complex ones.
//!
//! One of even length is a complex one of half the length, whose spectrum is untangled afterwards. One of odd length
//! is given imaginary parts of zero. The inverses prepare the conjugate of a spectrum, for a forward transform.
//!
//! These functions work on sequences of `W` with the instructions of `V`. They ask that the machine has that level,
//! and that the sequences have the lengths that they name.

use hlolift_math::simd::{Float, Vector};

use crate::lanes::Lanes;
use crate::point::{Point, Sequence, inlined};
use crate::tables::Tables;

/// The rotations for an even length: `-i exp(-2 pi i k / length) / 2`, up to a quarter of it.
pub(crate) fn twiddles<T: Float>(length: usize, tables: &mut Tables) -> &'static [Point<T>] {
    tables.of(length / 4 + 1, |k| {
        let root = Point::<f64>::root(k, length);
        Point { re: T::narrow(root.im / 2.0), im: T::narrow(-root.re / 2.0) }
    })
}

/// Turns the `half` frequencies of the complex sequence into the `half + 1` of the real one, or with `inverse` those
/// into the conjugates of these. `to` may be `from`.
pub(crate) unsafe fn untangle<V: Lanes, W: Vector<Element = V::Element>>(
    [from, to]: [*mut Point<W>; 2],
    half: usize,
    twiddles: &[Point<V::Element>],
    inverse: bool,
) {
    let sign = if inverse { -1.0 } else { 1.0 };
    // SAFETY: the two ends meet in the middle, and the table reaches that.
    unsafe {
        V::enter(
            #[inline(always)]
            move || {
                let (first, zero) = (from.get(0), from.get(0).zero());
                if inverse {
                    let last = from.get(half).re;
                    to.put(0, Point { re: (first.re + last) * 0.5, im: (last - first.re) * 0.5 });
                } else {
                    to.put(0, Point { re: first.re + first.im, ..zero });
                    to.put(half, Point { re: first.re - first.im, ..zero });
                }
                let mut k = 1;
                // One sequence fills the lanes with its neighbouring frequencies.
                while W::LANES == 1 && 2 * (k + V::LANES - 1) < half {
                    let mirror = half - k - (V::LANES - 1);
                    let (low, high) = (V::load_points(from.add(k).cast()), V::load_points(from.add(mirror).cast()));
                    let (low, high) = mix(low, reversed(high), V::load_points(twiddles.as_ptr().add(k)), sign);
                    V::store_points(low, to.add(k).cast());
                    V::store_points(reversed(high), to.add(mirror).cast());
                    k += V::LANES;
                }
                for (k, &twiddle) in twiddles.iter().enumerate().skip(k) {
                    let (low, high) = mix(from.get(k), from.get(half - k), zero.spread(twiddle), sign);
                    to.put(k, low);
                    to.put(half - k, high);
                }
            },
        );
    }
}

inlined! {
    /// A frequency and its mirror image, whose imaginary parts are first multiplied by `sign`.
    fn mix<V: Vector>(low: Point<V>, high: Point<V>, twiddle: Point<V>, sign: f64) -> (Point<V>, Point<V>) {
        let (low, high) = (Point { im: low.im * sign, ..low }, Point { im: high.im * -sign, ..high });
        let (sum, odd, half) = (low + high, (low - high).times(twiddle), Float::narrow(0.5));
        (sum.mul_add(half, odd), sum.mul_add(half, Point { re: -odd.re, im: -odd.im }).conjugate())
    }

    fn reversed<V: Lanes>(point: Point<V>) -> Point<V> {
        Point { re: point.re.reversed(), im: point.im.reversed() }
    }
}

/// Gives `length` real numbers imaginary parts.
pub(crate) unsafe fn widen<V: Lanes, W: Vector>(from: *const W, to: *mut Point<W>, length: usize) {
    // SAFETY: the contract is the caller's.
    unsafe {
        V::enter(
            #[inline(always)]
            move || {
                for j in 0..length {
                    to.put(j, Point { re: *from.add(j), im: (*from).constant(0.0) });
                }
            },
        );
    }
}

/// Writes the conjugate of the whole spectrum of an odd length, from its first half.
pub(crate) unsafe fn mirror<V: Lanes, W: Vector>(from: *mut Point<W>, to: *mut Point<W>, length: usize) {
    // SAFETY: the contract is the caller's.
    unsafe {
        V::enter(
            #[inline(always)]
            move || {
                to.put(0, Point { re: from.get(0).re, ..from.get(0).zero() });
                for k in 1..length / 2 + 1 {
                    to.put(length - k, from.get(k));
                    to.put(k, from.get(k).conjugate());
                }
            },
        );
    }
}
