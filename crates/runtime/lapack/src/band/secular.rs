//! The eigenvalues and vectors of `diag(p) + z * z^T`, which are the roots of `1 + sum of z[i]^2 / (p[i] - x)`.
//!
//! One root lies after each pole `p[i]`. It is kept as its offset from the nearer pole, so that its distance from every
//! pole has a small relative error. With Gu and Eisenstat's weights, that makes the vectors orthogonal.

use super::Kind;
use crate::vector::{CHUNK, Chains, chunk, vectorised};

/// No root is nearer to a pole, since a merge keeps the weights and the gaps above 1e-32.
const NEAREST: f64 = 1e-120;
/// About four steps are usual. After so many, every other one bisects.
const PATIENT_STEPS: usize = 12;
/// Enough to bisect from [`NEAREST`] to the last digit.
const MOST_STEPS: usize = PATIENT_STEPS + 2 * 70;

/// The poles are `d`, or for a bidiagonal matrix its squares. They ascend strictly, and no weight is zero.
pub struct Secular<'a> {
    pub kind: Kind,
    pub d: &'a [f64],
    pub z: &'a [f64],
}

/// A root, at `offset` from the pole `origin`.
#[derive(Clone, Copy)]
pub struct Root {
    pub origin: usize,
    pub offset: f64,
}

impl Secular<'_> {
    /// Sets `gaps` to each pole minus a root.
    #[inline(always)]
    pub fn gaps(&self, Root { origin, offset }: Root, gaps: &mut [f64]) {
        let (from, pairs) = (self.d[origin], gaps.iter_mut().zip(self.d));
        match self.kind {
            Kind::Symmetric => pairs.for_each(|(gap, d)| *gap = (d - from) - offset),
            Kind::Bidiagonal => pairs.for_each(|(gap, d)| *gap = (d - from) * (d + from) - offset),
        }
    }

    /// The eigenvalue or singular value at a root.
    pub fn value(&self, Root { origin, offset }: Root) -> f64 {
        let d = self.d[origin];
        if self.kind == Kind::Symmetric { d + offset } else { (d * d + offset).sqrt() }
    }

    /// The root after pole `j`, unless it does not converge. `gaps` is room for a number for each pole.
    pub fn root(&self, j: usize, gaps: &mut [f64]) -> Option<Root> {
        vectorised(
            #[inline(always)]
            || self.find(j, gaps),
        )
    }

    #[inline(always)]
    fn find(&self, j: usize, gaps: &mut [f64]) -> Option<Root> {
        let is_last = j + 1 == self.d.len();
        if is_last && j == 0 {
            return Some(Root { origin: 0, offset: self.z[0] * self.z[0] });
        }
        self.gaps(Root { origin: j, offset: 0.0 }, gaps);
        let mut far = if is_last { self.z.iter().map(|z| z * z).sum::<f64>() * 1.001 } else { gaps[j + 1] / 2.0 };
        let (mut origin, mut other, mut offset) = (j, if is_last { j - 1 } else { j + 1 }, far);
        let mut sums = self.sums(origin, offset, gaps);
        if !is_last && sums.value < 0.0 {
            (origin, other, offset) = (j + 1, j, -far);
            self.gaps(Root { origin, offset: 0.0 }, gaps);
            sums = self.sums(origin, offset, gaps);
        }
        let (side, gap) = (offset.signum(), gaps[other]);
        let (mut near, mut is_shared) = (NEAREST, false);
        for step in 0..MOST_STEPS {
            // The function ascends between two poles.
            *(if side * sums.value > 0.0 { &mut far } else { &mut near }) = offset.abs();
            if sums.value.abs() <= 2.0 * f64::EPSILON * sums.size || far - near <= 2.0 * f64::EPSILON * far {
                return Some(Root { origin, offset });
            }
            // The model has the poles `origin` and `other`, and the value and slope of the function. The poles behind
            // the origin are lumped with it or with the other, whichever has been making progress.
            let [behind, ahead] = if other > origin { sums.slopes } else { [sums.slopes[1], sums.slopes[0]] };
            let (with_origin, with_other) = if is_shared { (behind, ahead) } else { (0.0, behind + ahead) };
            let distance = gap - offset;
            let weight = self.z[origin] * self.z[origin] + offset * offset * with_origin;
            let constant = sums.rest + offset * with_origin - distance * with_other;
            let mut next = model_root(constant, weight, distance * distance * with_other, gap, is_last);
            if (next - offset).abs() <= f64::EPSILON * offset.abs() {
                return Some(Root { origin, offset: next });
            }
            if !(near < side * next && side * next < far) || step >= PATIENT_STEPS && step % 2 == 0 {
                next = side * (near * far).sqrt();
            }
            let before = sums.value;
            (offset, sums) = (next, self.sums(origin, next, gaps));
            is_shared ^= sums.value / before > 0.1;
        }
        None
    }

    /// The function at an offset from a pole, given the gaps from that pole.
    #[inline(always)]
    fn sums(&self, origin: usize, offset: f64, gaps: &[f64]) -> Sums {
        let (before, before_slope) = terms(&self.z[..origin], &gaps[..origin], offset);
        let (after, after_slope) = terms(&self.z[origin + 1..], &gaps[origin + 1..], offset);
        let (own, rest) = (-self.z[origin] * self.z[origin] / offset, 1.0 + before + after);
        Sums { value: rest + own, rest, size: 1.0 - before + after + own.abs(), slopes: [before_slope, after_slope] }
    }

    /// Sets `weights` to the `z` whose exact roots are those given. `room` has two numbers for each pole.
    pub fn weights(
        &self,
        roots: impl Iterator<Item = Root>,
        weights: &mut [f64],
        [from_root, from_pole]: [&mut [f64]; 2],
    ) {
        weights.fill(1.0);
        vectorised(
            #[inline(always)]
            || {
                for (j, root) in roots.enumerate() {
                    self.gaps(root, from_root);
                    self.gaps(Root { origin: j, offset: 0.0 }, from_pole);
                    from_pole[j] = 1.0;
                    weights.iter_mut().zip(from_root.iter().zip(&*from_pole)).for_each(|(w, (x, y))| *w *= x / y);
                }
            },
        );
        weights.iter_mut().zip(self.z).for_each(|(weight, z)| *weight = weight.abs().sqrt().copysign(*z));
    }
}

struct Sums {
    value: f64,
    /// The value without the term of the origin.
    rest: f64,
    /// The sum of the magnitudes of the terms, to which the rounding error is proportional.
    size: f64,
    /// The derivatives of the terms before and after the origin.
    slopes: [f64; 2],
}

/// The sum of `z^2 / (gap - offset)`, and its derivative.
#[inline(always)]
fn terms(z: &[f64], gaps: &[f64], offset: f64) -> (f64, f64) {
    let ((z, z_rest), (gaps, gaps_rest)) = (z.as_chunks::<CHUNK>(), gaps[..z.len()].as_chunks::<CHUNK>());
    let (mut values, mut slopes) = (Chains::new(), Chains::new());
    for (z, gaps) in z.iter().zip(gaps) {
        let ratios = chunk(|i| z[i] / (gaps[i] - offset));
        values.add(chunk(|i| z[i] * ratios[i]));
        slopes.add(chunk(|i| ratios[i] * ratios[i]));
    }
    z_rest.iter().zip(gaps_rest).fold((values.total(), slopes.total()), |(value, slope), (z, gap)| {
        let ratio = z / (gap - offset);
        (value + z * ratio, slope + ratio * ratio)
    })
}

/// The root of `constant - weight / x + other_weight / (gap - x)` that is between its poles, or `beyond` both.
#[inline(always)]
fn model_root(constant: f64, weight: f64, other_weight: f64, gap: f64, beyond: bool) -> f64 {
    let linear = constant * gap + weight + other_weight;
    // The discriminant, as a sum of terms that are not negative.
    let root = ((constant * gap - weight + other_weight).powi(2) + 4.0 * weight * other_weight).sqrt();
    let root = if beyond { -root } else { root };
    if linear * root > 0.0 { 2.0 * weight * gap / (linear + root) } else { (linear - root) / (2.0 * constant) }
}
