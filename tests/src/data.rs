//! Random arrays.

use fastrand::Rng;
use hlolift::Complex64;
use hlolift_ir::{ElementType, Literal};

use crate::numbers::{Format, floats, integers};

/// What kind of values an array holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Flavor {
    /// Small whole numbers, whose sums and products are exact in any order.
    Whole,
    /// Numbers that use all their digits.
    Full,
    /// Also NaN, infinities, signed zeros, and the ends of the type's range.
    Wild,
    /// Positions along axes of any size, a few of them out of range.
    Index,
}

/// The array that a seed stands for.
pub fn array(element: ElementType, sizes: &[usize], flavor: Flavor, seed: u64) -> Literal {
    let (mut rng, count) = (Rng::with_seed(seed), sizes.iter().product());
    // Few wild values in a large array leave most of its sums finite.
    let rarity = if flavor == Flavor::Wild { rng.usize(2..=4 + count / 4) } else { 12 };
    let reach = 1 << rng.u32(1..=7);
    if element.real().is_float() {
        let mut part = || match flavor {
            Flavor::Wild if rng.usize(..rarity) == 0 => wild_float(&mut rng, Format::of(element)),
            Flavor::Full => (rng.f64() - 0.4) * 5.0,
            _ => rng.i32(-3..=5).into(),
        };
        return floats(element, sizes, (0..count).map(|_| Complex64::new(part(), part())));
    }
    let value = |_| match flavor {
        _ if element == ElementType::Pred => rng.i64(0..=1),
        Flavor::Wild | Flavor::Index if rng.usize(..rarity) == 0 => wild_integer(&mut rng, element),
        Flavor::Index => rng.i64(0..reach),
        Flavor::Full => rng.i64(..) >> (64 - element.bits()),
        _ => rng.i64(if element.is_signed() { -4 } else { 0 }..=9),
    };
    integers(element, sizes, (0..count).map(value))
}

fn wild_float(rng: &mut Rng, format: Format) -> f64 {
    let magnitude = match rng.u32(..12) {
        0 | 1 => f64::NAN,
        2 | 3 => f64::INFINITY,
        4 | 5 => 0.0,
        6 => format.largest,
        7 => format.least_normal * rng.f64() * 2.0,
        // Ties of rounding, and the ends of the integer types.
        8 => f64::from(rng.u32(..4)) + 0.5,
        9 => 2_f64.powi([7, 8, 15, 16, 23, 24, 31, 32, 52, 63, 64][rng.usize(..11)]) + f64::from(rng.i32(-1..=1)),
        10 => 0.5 - format.epsilon / 4.0,
        _ => (rng.f64() * 60.0 - 30.0).exp(),
    };
    if rng.bool() { magnitude } else { -magnitude }
}

fn wild_integer(rng: &mut Rng, element: ElementType) -> i64 {
    let bits = i64::from(element.bits());
    let base = [0, bits, 1 << (bits - 1), 1 << (bits - 1), 1 << (bits / 2), rng.i64(..)][rng.usize(..6)];
    base.wrapping_add(rng.i64(-1..=1))
}
