//! Transforms of a few points, which stay in registers.

use std::mem::MaybeUninit;

use hlolift_math::simd::Vector;

use crate::point::{Point, inlined};

/// The largest prime that is a radix. A butterfly with this much room takes any odd length.
pub(crate) const LARGEST_RADIX: usize = 31;

inlined! {
    /// Transforms as many points as there are `roots` of unity. It reads them all before it writes any.
    ///
    /// Each is read just when it is needed and written just when it is known, or the larger radices would spend their
    /// time on spills. Both closures are `#[inline(always)]`.
    pub(crate) fn butterfly<V: Vector, const RADIX: usize>(
        get: impl Fn(usize) -> Point<V>,
        put: impl FnMut(usize, Point<V>),
        roots: &[Point<V::Element>],
    ) {
        match RADIX {
            6 => composite::<V, 3, 2>(get, put, roots),
            8 => composite::<V, 4, 2>(get, put, roots),
            9 => composite::<V, 3, 3>(get, put, roots),
            10 => composite::<V, 5, 2>(get, put, roots),
            12 => composite::<V, 3, 4>(get, put, roots),
            16 => composite::<V, 4, 4>(get, put, roots),
            _ => simple::<V, RADIX>(get, put, roots, 1),
        }
    }

    /// Its own roots are every `step`th of `roots`.
    fn simple<V: Vector, const RADIX: usize>(
        get: impl Fn(usize) -> Point<V>,
        mut put: impl FnMut(usize, Point<V>),
        roots: &[Point<V::Element>],
        step: usize,
    ) {
        match RADIX {
            2 => {
                let (a, b) = (get(0), get(1));
                put(0, a + b);
                put(1, a - b);
            }
            4 => {
                let (a, c) = (get(0), get(2));
                let (even, (b, d)) = ((a + c, a - c), (get(1), get(3)));
                let odd = (b + d, (b - d).turned());
                put(0, even.0 + odd.0);
                put(2, even.0 - odd.0);
                put(1, even.1 + odd.1);
                put(3, even.1 - odd.1);
            }
            _ => odd::<V, RADIX>(get, put, roots, step),
        }
    }

    /// By the definition, with a quarter of its multiplications: points and frequencies are taken in mirrored pairs.
    fn odd<V: Vector, const RADIX: usize>(
        get: impl Fn(usize) -> Point<V>,
        mut put: impl FnMut(usize, Point<V>),
        roots: &[Point<V::Element>],
        step: usize,
    ) {
        let length = if RADIX == LARGEST_RADIX { roots.len() } else { RADIX };
        let (first, middle, mut pairs) = (get(0), length / 2 + 1, [MaybeUninit::uninit(); LARGEST_RADIX / 2]);
        let mut total = first;
        for j in 1..middle {
            let (a, b) = (get(j), get(length - j));
            total = total + pairs[j - 1].write((a + b, (b - a).turned())).0;
        }
        put(0, total);
        // SAFETY: these have just been written.
        let pairs = unsafe { pairs[..middle - 1].assume_init_ref() };
        for k in 1..middle {
            let (mut turns, root) = (k, roots[k * step]);
            let mut cosines = pairs[0].0.mul_add(root.re, first);
            let mut sines = pairs[0].1.scaled(Point { re: root.im, im: root.im });
            for (sum, difference) in &pairs[1..] {
                turns = if turns + k < length { turns + k } else { turns + k - length };
                let root = roots[turns * step];
                (cosines, sines) = (sum.mul_add(root.re, cosines), difference.mul_add(root.im, sines));
            }
            put(k, cosines + sines);
            put(length - k, cosines - sines);
        }
    }

    /// `B` transforms of `A` points, and then `A` of `B`. If the two have no common factor, Good's order of the points
    /// saves the rotations between them.
    fn composite<V: Vector, const A: usize, const B: usize>(
        get: impl Fn(usize) -> Point<V>,
        mut put: impl FnMut(usize, Point<V>),
        roots: &[Point<V::Element>],
    ) {
        let (length, is_coprime) = (A * B, !A.is_multiple_of(B));
        let mut halfway = [[get(0); B]; A];
        each!(b in B => simple::<V, A>(
            #[inline(always)]
            |a| get((B * a + if is_coprime { A * b } else { b }) % length),
            #[inline(always)]
            |a, point| {
                halfway[a][b] = match a * b {
                    turns if turns == 0 || is_coprime => point,
                    turns if 4 * turns == length => point.turned(),
                    turns => point.rotated(roots[turns]),
                }
            },
            roots,
            B,
        ));
        // The frequencies that leave 1 and 0 when divided by `A` and `B`, and those that leave 0 and 1.
        let steps = if is_coprime { const { [unit(A, B), unit(B, A)] } } else { [1, A] };
        each!(a in A => simple::<V, B>(
            #[inline(always)]
            |b| halfway[a][b],
            #[inline(always)]
            |b, point| put((steps[0] * a + steps[1] * b) % length, point),
            roots,
            A,
        ));
    }
}

/// The multiple of `other` that is 1 more than one of `modulus`, if there is one.
const fn unit(modulus: usize, other: usize) -> usize {
    let mut multiple = other;
    while multiple % modulus != 1 && multiple < modulus * other {
        multiple += other;
    }
    multiple
}

/// A loop of up to five trips that is certain to be unrolled, so that its arrays become registers.
macro_rules! each {
    ($index:ident in $count:ident => $body:expr) => {
        each!($index, $count, $body, 0 1 2 3 4)
    };
    ($index:ident, $count:ident, $body:expr, $($value:literal)*) => {{
        $(if const { $value < $count } {
            let $index: usize = $value % $count;
            $body;
        })*
    }};
}

use each;
