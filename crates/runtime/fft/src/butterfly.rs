//! Transforms of a few points, which stay in registers.

use hlolift_math::simd::Vector;

use crate::point::{Point, inlined};

/// The largest prime that is a radix. A butterfly with this much room takes any odd length.
pub(crate) const LARGEST_RADIX: usize = 31;

inlined! {
    /// Transforms `x`, which it overwrites, to `y`. Both have as many points as there are `roots` of unity.
    pub(crate) fn butterfly<V: Vector, const RADIX: usize>(x: &mut [Point<V>], y: &mut [Point<V>], roots: &[Point<V::Element>]) {
        match RADIX {
            6 => composite::<V, 3, 2>(x, y, roots),
            8 => composite::<V, 4, 2>(x, y, roots),
            9 => composite::<V, 3, 3>(x, y, roots),
            10 => composite::<V, 5, 2>(x, y, roots),
            12 => composite::<V, 3, 4>(x, y, roots),
            16 => composite::<V, 4, 4>(x, y, roots),
            _ => simple::<V, RADIX>(x, y, roots, 1),
        }
    }

    /// Its own roots are every `step`th of `roots`.
    fn simple<V: Vector, const RADIX: usize>(x: &mut [Point<V>], y: &mut [Point<V>], roots: &[Point<V::Element>], step: usize) {
        match RADIX {
            2 => (y[0], y[1]) = (x[0] + x[1], x[0] - x[1]),
            4 => {
                let (even, odd) = ((x[0] + x[2], x[0] - x[2]), (x[1] + x[3], (x[1] - x[3]).turned()));
                (y[0], y[1], y[2], y[3]) = (even.0 + odd.0, even.1 + odd.1, even.0 - odd.0, even.1 - odd.1);
            }
            _ => odd(x, y, roots, step),
        }
    }

    /// By the definition, with a quarter of its multiplications: points and frequencies are taken in mirrored pairs.
    fn odd<V: Vector>(x: &mut [Point<V>], y: &mut [Point<V>], roots: &[Point<V::Element>], step: usize) {
        let (length, middle) = (x.len(), x.len() / 2 + 1);
        y[0] = x[0];
        for j in 1..middle {
            (x[j], x[length - j]) = (x[j] + x[length - j], (x[length - j] - x[j]).turned());
            y[0] = y[0] + x[j];
        }
        for k in 1..middle {
            let (mut turns, root) = (k, roots[k * step]);
            let mut cosines = x[1].mul_add(root.re, x[0]);
            let mut sines = x[length - 1].scaled(Point { re: root.im, im: root.im });
            for j in 2..middle {
                turns = if turns + k < length { turns + k } else { turns + k - length };
                let root = roots[turns * step];
                (cosines, sines) = (x[j].mul_add(root.re, cosines), x[length - j].mul_add(root.im, sines));
            }
            (y[k], y[length - k]) = (cosines + sines, cosines - sines);
        }
    }

    /// `B` transforms of `A` points, and then `A` of `B`. If the two have no common factor, Good's order of the points
    /// saves the rotations between them.
    fn composite<V: Vector, const A: usize, const B: usize>(x: &[Point<V>], y: &mut [Point<V>], roots: &[Point<V::Element>]) {
        let (length, is_coprime) = (A * B, !A.is_multiple_of(B));
        let mut halfway = [[x[0]; B]; A];
        each!(b in B => {
            let (mut from, mut to) = ([x[0]; A], [x[0]; A]);
            each!(a in A => from[a] = x[(B * a + if is_coprime { A * b } else { b }) % length]);
            simple::<V, A>(&mut from, &mut to, roots, B);
            each!(a in A => halfway[a][b] = match a * b {
                turns if turns == 0 || is_coprime => to[a],
                turns if 4 * turns == length => to[a].turned(),
                turns => to[a].rotated(roots[turns]),
            });
        });
        // The frequencies that leave 1 and 0 when divided by `A` and `B`, and those that leave 0 and 1.
        let steps = if is_coprime { const { [unit(A, B), unit(B, A)] } } else { [1, A] };
        each!(a in A => {
            let mut to = [x[0]; B];
            simple::<V, B>(&mut halfway[a], &mut to, roots, A);
            each!(b in B => y[(steps[0] * a + steps[1] * b) % length] = to[b]);
        });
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
