//! Francis's QR steps with two shifts, which bring a Hessenberg matrix to its Schur form.

use std::ops::Range;

use num_complex::Complex;

use super::block;
use crate::Scalar;
use crate::columns::Columns;
use crate::reflect::reflector;
use crate::scaling::normalise;
use crate::vector::vectorised;

/// For one value. About two are usual, and a defective value takes dozens.
const MOST_STEPS: usize = 600;
/// Every so many steps for one value take arbitrary shifts, since the usual ones can go round in a cycle.
const EXCEPTIONAL_STEPS: usize = 10;
/// After so many steps for one value, an entry is dropped if it is small beside the matrix, not only beside its
/// neighbours. In a graded matrix the shifts may be lost on their way.
const PATIENT_STEPS: usize = 30;
/// Smaller entries are always dropped.
const NEGLIGIBLE: f64 = f64::MIN_POSITIVE / f64::EPSILON;

/// The matrix `z * t * z^H`, where the largest entry of `t` is near 1.
pub struct Schur<'a, W> {
    pub t: Columns<'a, W>,
    pub z: Columns<'a, W>,
    /// Whether all of `t` is wanted, or only the blocks on its diagonal.
    pub is_whole: bool,
}

impl<W: Scalar<Part = f64>> Schur<'_, W> {
    /// Whether rows `j - 1` and `j` of the finished form hold a conjugate pair.
    pub fn ends_pair(&self, j: usize) -> bool {
        (1..self.t.rows).contains(&j) && !self.t[(j, j - 1)].is_zero()
    }

    /// An eigenvalue of the finished form.
    pub fn eigenvalue(&self, j: usize) -> Complex<f64> {
        let height = |j: usize| self.t[(j, j - 1)].size().sqrt() * self.t[(j - 1, j)].size().sqrt();
        match self.t[(j, j)].widen() {
            value if self.ends_pair(j + 1) => Complex::new(value.re, height(j + 1)),
            value if self.ends_pair(j) => Complex::new(value.re, -height(j)),
            value => value,
        }
    }

    /// Takes steps on the last block that is not finished, and says whether none is left.
    pub fn iterate(&mut self) -> bool {
        let (mut end, mut steps) = (self.t.rows, 0);
        while end > 0 {
            let start = (1..end).rfind(|&k| self.is_negligible(k, steps >= PATIENT_STEPS)).unwrap_or(0);
            if start > 0 {
                self.t[(start, start - 1)] = W::zero();
            }
            if end - start <= 2 {
                if end - start == 2 {
                    self.finish_pair(start);
                }
                (end, steps) = (start, 0);
            } else if steps == MOST_STEPS {
                return false;
            } else {
                steps += 1;
                let bulge = self.bulge(start, self.shifts(start..end, steps));
                vectorised(
                    #[inline(always)]
                    || self.chase(start..end, bulge),
                );
            }
        }
        true
    }

    fn block(&self, k: usize) -> [Complex<f64>; 4] {
        [(k, k), (k, k + 1), (k + 1, k), (k + 1, k + 1)].map(|at| self.t[at].widen())
    }

    /// Whether the entry before the diagonal in row `k` can be dropped.
    fn is_negligible(&self, k: usize, is_stalled: bool) -> bool {
        let (t, below) = (&self.t, self.t[(k, k - 1)].size());
        if below <= if is_stalled { f64::EPSILON } else { NEGLIGIBLE } {
            return true;
        }
        let mut around = t[(k - 1, k - 1)].size() + t[(k, k)].size();
        if around == 0.0 {
            around = [k - 1, k + 1].iter().filter(|i| (1..t.rows).contains(i)).map(|&i| t[(i, i - 1)].size()).sum();
        }
        // Ahues and Tisseur's test: the eigenvalue moves by the product of the two corners over the gap.
        below <= f64::EPSILON * around && {
            let (above, value, gap) = (t[(k - 1, k)].size(), t[(k, k)].size(), (t[(k - 1, k - 1)] - t[(k, k)]).size());
            let scale = below.max(above) + value.max(gap);
            below * (above / scale) <= (f64::EPSILON * value * (gap / scale)).max(NEGLIGIBLE)
        }
    }

    /// The eigenvalue of the last corner that is nearer to the last entry, twice, or with its conjugate if that keeps
    /// the matrix real.
    fn shifts(&self, Range { start, end }: Range<usize>, steps: usize) -> [Complex<f64>; 2] {
        let shift = if steps.is_multiple_of(EXCEPTIONAL_STEPS) {
            let (row, first) =
                if steps.is_multiple_of(2 * EXCEPTIONAL_STEPS) { (end - 1, end - 2) } else { (start, start + 1) };
            let spread = self.t[(first, first - 1)].size() + self.t[(first + 1, first)].size();
            self.t[(row, row)].widen() + Complex::new(0.75, 0.66) * spread
        } else {
            block::eigenvalues(self.block(end - 2)).0
        };
        [shift, if W::COMPLEX { shift } else { shift.conj() }]
    }

    /// A multiple of the first column of the product of the two shifted matrices.
    fn bulge(&self, start: usize, [first, second]: [Complex<f64>; 2]) -> [W; 3] {
        let ([a, b, c, d], next) = (self.block(start), self.t[(start + 2, start + 1)].widen());
        let scale = (a - second).size() + c.size();
        let c = c / scale;
        [c * b + (a - first) * ((a - second) / scale), c * ((a - first) + (d - second)), c * next].map(W::narrow)
    }

    /// A reflector at the top of the block makes a bulge, and the others chase it out at the bottom.
    #[inline(always)]
    fn chase(&mut self, block: Range<usize>, bulge: [W; 3]) {
        self.reflect(block.start, bulge, &block);
        for k in block.start + 1..block.end - 2 {
            self.push::<3>(k, &block);
        }
        self.push::<2>(block.end - 2, &block);
    }

    /// Clears the column before `k`, below row `k`.
    #[inline(always)]
    fn push<const N: usize>(&mut self, k: usize, block: &Range<usize>) {
        let column = &mut self.t.column_mut(k - 1)[k..k + N];
        let bulge = std::array::from_fn::<_, N, _>(|i| std::mem::replace(&mut column[i], W::zero()));
        self.t[(k, k - 1)] = self.reflect(k, bulge, block);
    }

    /// Changes the basis by the reflector of `v`, from row `k` of a block on. Returns what is left of `v`.
    #[inline(always)]
    fn reflect<const N: usize>(&mut self, k: usize, mut v: [W; N], block: &Range<usize>) -> W {
        let tau = reflector(&mut v);
        let Range { start, end } = if self.is_whole { 0..self.t.rows } else { block.clone() };
        let (height, adjoint) = (self.t.height, tau.conjugate());
        for j in k..end {
            let x = &mut self.t.data[j * height + k..][..N];
            let amount = adjoint * (1..N).fold(x[0], |sum, i| sum + v[i].conjugate() * x[i]);
            x[0] -= amount;
            (1..N).for_each(|i| x[i] -= amount * v[i]);
        }
        reflect_rows(&mut self.t, k, start..block.end.min(k + 4), v, tau);
        if self.z.columns > 0 {
            reflect_rows(&mut self.z, k, 0..height, v, tau);
        }
        v[0]
    }

    /// Makes the block at `k` triangular, or if it has a conjugate pair, makes its diagonal constant.
    fn finish_pair(&mut self, k: usize) {
        let (block @ [a, b, c, d], rows) = (self.block(k), k..k + 2);
        let (mut near, mut far) = block::eigenvalues(block);
        if !W::COMPLEX && far.im != 0.0 {
            if a != d {
                // The difference on the diagonal and the sum off it turn as a vector does, through twice the angle.
                let (sum, difference) = (b.re + c.re, a.re - d.re);
                let mut direction = [sum + sum.hypot(difference).copysign(sum), -difference].map(W::real);
                normalise(&mut direction);
                self.reflect(k, direction, &rows);
            }
            let mean = W::narrow((a + d) / 2.0);
            (self.t[(k, k)], self.t[(k + 1, k + 1)]) = (mean, mean);
            // Rounding may have made the values real.
            (near, far) = block::eigenvalues(self.block(k));
            if far.im != 0.0 {
                return;
            }
        }
        let [_, _, c, d] = self.block(k);
        if c != Complex::ZERO {
            self.reflect(k, [far, c].map(W::narrow), &rows);
            (self.t[(k, k)], self.t[(k + 1, k + 1)]) = (W::narrow(d + far), W::narrow(near));
            self.t[(k + 1, k)] = W::zero();
        }
    }
}

/// `a = a * H`, for some rows and the `N` columns from `k` on. `v[0]` stands for 1.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "the index runs down every column")]
fn reflect_rows<W: Scalar, const N: usize>(a: &mut Columns<W>, k: usize, rows: Range<usize>, v: [W; N], tau: W) {
    let (mut rest, height) = (&mut a.data[k * a.height..], a.height);
    let x: [_; N] = std::array::from_fn(|_| {
        &mut rest.split_off_mut(..height).expect("the columns are in the matrix")[rows.start..][..rows.len()]
    });
    for i in 0..rows.len() {
        let amount = tau * (1..N).fold(x[0][i], |sum, j| sum + x[j][i] * v[j]);
        x[0][i] -= amount;
        (1..N).for_each(|j| x[j][i] -= amount * v[j].conjugate());
    }
}
