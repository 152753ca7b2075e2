//! How a length is factored, and what that costs. Costs are about the cycles of one vector of transforms.

use crate::butterfly::LARGEST_RADIX;

/// The radices that have a butterfly of their own, the better ones first. Only a first pass takes those over 8: it
/// rotates nothing, and what it writes is contiguous, where so many strided points would evict each other.
const RADICES: [usize; 11] = [16, 12, 10, 9, 8, 7, 6, 5, 4, 3, 2];

/// The part of a length that has no prime factor up to [`LARGEST_RADIX`].
pub(crate) fn rough_part(mut length: usize) -> usize {
    for factor in 2..=LARGEST_RADIX {
        while length.is_multiple_of(factor) {
            length /= factor;
        }
    }
    length
}

/// The radix of each pass. The first is the rough part, if there is one, and a length of 1 has a pass that copies.
pub(crate) fn radices(length: usize) -> impl Iterator<Item = usize> + Clone {
    let next = |rest: usize, largest: usize| {
        // A pass of 2 costs more than one of 4 saves.
        let leaves_enough =
            |radix: usize| rest / radix % 4 != 2 || (rest / radix).is_multiple_of(3) || !radix.is_multiple_of(4);
        let own = RADICES.into_iter().filter(|&radix| radix <= largest && rest.is_multiple_of(radix));
        let first = own.clone().find(|&radix| leaves_enough(radix) && rest != 2 * radix).or(own.clone().next());
        first.or_else(|| (11..=LARGEST_RADIX).find(|&radix| rest.is_multiple_of(radix)))
    };
    let first = Some(rough_part(length)).filter(|&rough| rough > 1).or_else(|| next(length, 16)).unwrap_or(1);
    let later = move |&(_, rest): &(usize, usize)| next(rest, 8).map(|radix| (radix, rest / radix));
    std::iter::successors(Some((first, length / first)), later).map(|(radix, _)| radix)
}

/// The cost of a transform in lanes.
pub(crate) fn cost(length: usize) -> f64 {
    /// Of a call of a kernel.
    const PASS: f64 = 30.0;
    /// So many points of 64 bytes fill a second-level cache.
    const CACHED: f64 = 8192.0;
    let points = length as f64;
    let pass = |radix: usize| match radix {
        ..=16 if RADICES.contains(&radix) => points * (1.5 + (radix as f64).log2()),
        ..=LARGEST_RADIX => points * (3.0 + radix as f64 / 2.0),
        _ => {
            let padded = if suits_rader(radix) { radix - 1 } else { padded(radix, 1) };
            points / radix as f64 * (2.0 * cost(padded) + 7.0 * padded as f64)
        }
    };
    radices(length).map(|radix| PASS + pass(radix)).sum::<f64>() * (1.0 + points / CACHED)
}

/// The cheapest matrix with so many points whose sides are at least `lanes`, and the cost of its two steps.
pub(crate) fn sides(length: usize, lanes: usize) -> Option<([usize; 2], f64)> {
    let short = (lanes..=length.isqrt()).filter(|&side| length.is_multiple_of(side));
    let steps = |[rows, columns]: [usize; 2]| {
        let step = |length: usize, width: usize, moves: f64| {
            // A band that overlaps another is also moved once more.
            let again = if width.is_multiple_of(lanes) { 0.0 } else { 2.0 * length as f64 };
            width.div_ceil(lanes) as f64 * (cost(length) + moves * length as f64) + again
        };
        step(rows, columns, 4.0) + step(columns, rows, 0.0)
    };
    let all = short.flat_map(|side| [[length / side, side], [side, length / side]]);
    all.map(|sides| (sides, steps(sides))).min_by(|a, b| a.1.total_cmp(&b.1))
}

/// Whether a length is a prime that follows a length with small factors.
pub(crate) fn suits_rader(length: usize) -> bool {
    u32::try_from(length).is_ok()
        && radices(length - 1).all(|radix| radix <= 16)
        && (2..=length.isqrt()).all(|factor| !length.is_multiple_of(factor))
}

/// A multiple of `unit` with small factors, which is long enough for a linear convolution of `length` points.
pub(crate) fn padded(length: usize, unit: usize) -> usize {
    let units = (2 * length - 1).div_ceil(unit);
    [1, 3, 5, 7, 9]
        .into_iter()
        .map(|odd| odd * units.div_ceil(odd).next_power_of_two() * unit)
        .fold(usize::MAX, usize::min)
}

/// A number whose powers are all the residues of a prime that [`suits_rader`].
pub(crate) fn generator(prime: usize) -> usize {
    let power = |base: usize, exponent: usize| {
        (0..32)
            .rev()
            .fold(1, |power, bit| power * power % prime * if exponent >> bit & 1 == 1 { base } else { 1 } % prime)
    };
    let factors = (2..=LARGEST_RADIX).filter(|&factor| (prime - 1).is_multiple_of(factor));
    let generates = |&base: &usize| factors.clone().all(|factor| power(base, (prime - 1) / factor) != 1);
    (2..prime).find(generates).expect("every prime has one")
}
