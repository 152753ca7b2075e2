//! Exact scaling. An iteration on numbers near 1 overflows nowhere, and what underflows in it does not matter.

use crate::Scalar;

/// Rounds a magnitude down to a power of two that is normal, as its reciprocal is.
#[inline]
pub fn power_of_two(x: f64) -> f64 {
    f64::from_bits(x.to_bits() & f64::INFINITY.to_bits()).clamp(f64::MIN_POSITIVE, f64::MIN_POSITIVE.recip())
}

/// Brings the largest entry near 1, and returns the factor that undoes this, unless an entry is not finite.
#[inline]
pub fn normalise<W: Scalar<Part = f64>>(entries: &mut [W]) -> Option<f64> {
    // Magnitudes are ordered as their bits are, with NaN last.
    let bits = |(re, im): (f64, f64)| re.abs().to_bits().max(im.abs().to_bits());
    let largest = f64::from_bits(entries.iter().map(|x| bits(x.parts())).fold(0, u64::max));
    let scale = power_of_two(Some(largest).filter(|x| x.is_finite())?);
    entries.iter_mut().for_each(|x| *x = x.times(scale.recip()));
    Some(scale)
}
