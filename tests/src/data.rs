//! Random arrays.

use std::ops::{Add, Mul};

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
    /// Whole numbers up to 255, as in an image, among whose quotients many are whole.
    Counts,
    /// One number that uses all its digits, whose roundings in a sum do not cancel.
    Constant,
    /// A few such numbers, with many ties.
    Repeated,
    /// Matrices along the last two axes, of rank 1 or 2.
    LowRank,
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
        let mut number = || {
            let mut part = || match flavor {
                Flavor::Wild if rng.usize(..rarity) == 0 => wild_float(&mut rng, Format::of(element)),
                Flavor::Full | Flavor::Constant | Flavor::Repeated | Flavor::LowRank => (rng.f64() - 0.4) * 5.0,
                Flavor::Counts => rng.u8(..).into(),
                _ => rng.i32(-3..=5).into(),
            };
            let z = Complex64::new(part(), part());
            if element.is_complex() { z } else { z.re.into() }
        };
        let drawn: Vec<_> = (0..count).map(|_| number()).collect();
        return floats(element, sizes, arranged(drawn, sizes, flavor, &mut rng).into_iter());
    }
    let value = |_| match flavor {
        _ if element == ElementType::Pred => rng.i64(0..=1),
        Flavor::Wild | Flavor::Index if rng.usize(..rarity) == 0 => wild_integer(&mut rng, element),
        Flavor::Index => rng.i64(0..reach),
        Flavor::Counts => rng.u8(..).into(),
        Flavor::Full => rng.i64(..) >> (64 - element.bits()),
        _ => rng.i64(if element.is_signed() { -4 } else { 0 }..=9),
    };
    let drawn = (0..count).map(value).collect();
    integers(element, sizes, arranged(drawn, sizes, flavor, &mut rng))
}

/// Gives independent numbers the structure of a flavor.
fn arranged<T: Copy + Add<Output = T> + Mul<Output = T>>(
    drawn: Vec<T>,
    sizes: &[usize],
    flavor: Flavor,
    rng: &mut Rng,
) -> Vec<T> {
    let (count, few, rank) = (drawn.len(), rng.usize(2..=4), rng.usize(1..=2));
    let element = |at: usize| match flavor {
        Flavor::Constant => drawn[0],
        Flavor::Repeated => drawn[rng.usize(..few) % count],
        Flavor::LowRank => {
            let columns = sizes.last().copied().unwrap_or(1);
            let (row, column) = (at / columns, at % columns);
            let term = |k| drawn[(rank * row + k) % count] * drawn[count - 1 - (rank * column + k) % count];
            (1..rank).map(term).fold(term(0), Add::add)
        }
        _ => drawn[at],
    };
    (0..count).map(element).collect()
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
