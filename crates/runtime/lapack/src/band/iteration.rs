//! Implicitly shifted QR steps, which make the second diagonal vanish.

use std::ops::Range;

use super::{Band, Kind};
use crate::vector::{rotate, vectorised};

/// For each value. About two are usual.
const MOST_STEPS: usize = 30;
/// After so many steps for one value, an entry is dropped if it is small beside the matrix, not only beside its
/// neighbours. In a graded matrix the shift may be lost on its way.
const PATIENT_STEPS: usize = 10;
/// Smaller entries are always dropped, so that no product of four underflows.
const NEGLIGIBLE: f64 = 1e-60;

impl Band<'_> {
    /// [`Band::diagonalise`], in no order.
    pub(super) fn iterate(&mut self) -> bool {
        self.bases.iter_mut().for_each(|basis| basis.set_diagonal(0));
        let n = self.d.len();
        let converged = vectorised(
            #[inline(always)]
            || {
                if self.e.len() == n {
                    self.clear_column(0..n);
                }
                self.take_steps()
            },
        );
        for j in (0..n).filter(|_| self.kind == Kind::Bidiagonal) {
            if self.d[j] < 0.0 && self.bases[1].columns > 0 {
                self.bases[1].column_mut(j).iter_mut().for_each(|x| *x = -*x);
            }
            self.d[j] = self.d[j].abs();
        }
        converged
    }

    /// Takes steps on the last block that is not diagonal, and says whether none is left.
    #[inline(always)]
    fn take_steps(&mut self) -> bool {
        let (mut end, mut stalled) = (self.d.len() - 1, 0);
        for _ in 0..MOST_STEPS * self.d.len() {
            let Self { d, e, .. } = self;
            let mut floor = NEGLIGIBLE;
            if stalled >= PATIENT_STEPS {
                floor = d[..=end].iter().chain(&e[..end]).fold(floor, |floor, x| floor.max(f64::EPSILON * x.abs()));
            }
            let is_negligible = |k: usize| e[k].abs() <= f64::EPSILON * (d[k].abs() + d[k + 1].abs()) / 2.0 + floor;
            let Some(last) = (0..end).rfind(|&k| !is_negligible(k)) else { return true };
            let start = (0..last).rfind(|&k| is_negligible(k)).map_or(0, |k| k + 1);
            if start > 0 {
                e[start - 1] = 0.0;
            }
            (stalled, end) = (if last + 1 == end { stalled + 1 } else { 0 }, last + 1);
            let is_zero = |x: f64, beside: f64| x.abs() <= f64::EPSILON * beside.abs() + floor;
            if self.kind == Kind::Symmetric {
                self.symmetric_step(start..end);
            } else if is_zero(d[end], 0.0) {
                d[end] = 0.0;
                self.clear_column(start..end);
            } else if let Some(k) = (start..end).rfind(|&k| is_zero(d[k], e[k])) {
                self.clear_row(k..end);
            } else {
                self.bidiagonal_step(start..end);
            }
        }
        false
    }

    /// Finds the rotation `(c, s)` that turns `(x, y)` into `(r, 0)`, and applies it to two columns of a basis.
    #[inline(always)]
    fn rotate(&mut self, x: f64, y: f64, basis: usize, columns: [usize; 2]) -> (f64, f64, f64) {
        let square = x * x + y * y;
        if square < 1e-280 {
            return (1.0, 0.0, x);
        }
        let r = square.sqrt();
        let (c, s) = (x / r, y / r);
        if let Some(pair) = self.bases[basis].pair(columns) {
            rotate(pair, c, s);
        }
        (c, s, r)
    }

    /// A shifted rotation at the top of the block makes a bulge, and the others chase it out at the bottom.
    #[inline(always)]
    fn symmetric_step(&mut self, Range { start, end }: Range<usize>) {
        let shift = nearer_eigenvalue(self.d[end - 1], self.e[end - 1], self.d[end]);
        let (mut diagonal, mut beside) = (self.d[start], self.e[start]);
        let (mut x, mut bulge) = (diagonal - shift, beside);
        for k in start..end {
            let (c, s, r) = self.rotate(x, bulge, 0, [k, k + 1]);
            if k > start {
                self.e[k - 1] = r;
            }
            let t = s * (self.d[k + 1] - diagonal) + c * (2.0 * beside);
            (self.d[k], diagonal, x) = (diagonal + s * t, self.d[k + 1] - s * t, c * t - beside);
            if k + 1 < end {
                (bulge, beside) = (s * self.e[k + 1], c * self.e[k + 1]);
            }
        }
        (self.d[end], self.e[end - 1]) = (diagonal, x);
    }

    /// The symmetric step on `B^T * B`, made on `B` by rotations of its columns and rows in turn.
    #[inline(always)]
    fn bidiagonal_step(&mut self, Range { start, end }: Range<usize>) {
        let (d, e, above) = (self.d[end - 1], self.e[end - 1], if end - start > 1 { self.e[end - 2] } else { 0.0 });
        let shift = nearer_eigenvalue(d * d + above * above, d * e, self.d[end] * self.d[end] + e * e);
        let (mut diagonal, mut beside) = (self.d[start], self.e[start]);
        let (mut x, mut bulge) = (diagonal * diagonal - shift, diagonal * beside);
        for k in start..end {
            let (c, s, r) = self.rotate(x, bulge, 1, [k, k + 1]);
            if k > start {
                self.e[k - 1] = r;
            }
            let (upper, lower) = (c * beside - s * diagonal, c * self.d[k + 1]);
            let (c, s, r) = self.rotate(c * diagonal + s * beside, s * self.d[k + 1], 0, [k, k + 1]);
            (self.d[k], diagonal, x) = (r, c * lower - s * upper, c * upper + s * lower);
            if k + 1 < end {
                (bulge, beside) = (s * self.e[k + 1], c * self.e[k + 1]);
            }
        }
        (self.d[end], self.e[end - 1]) = (diagonal, x);
    }

    /// No shift gets past a zero on the diagonal, so the rest of its row is rotated into the rows below.
    #[inline(always)]
    fn clear_row(&mut self, Range { start: row, end }: Range<usize>) {
        let mut bulge = self.e[row];
        (self.d[row], self.e[row]) = (0.0, 0.0);
        for k in row + 1..=end {
            let (c, s, r) = self.rotate(self.d[k], bulge, 0, [k, row]);
            self.d[k] = r;
            if k < end {
                (bulge, self.e[k]) = (-s * self.e[k], c * self.e[k]);
            }
        }
    }

    /// Rotates the one entry of the column after some rows into the columns before it.
    #[inline(always)]
    fn clear_column(&mut self, Range { start, end: column }: Range<usize>) {
        let mut bulge = std::mem::take(&mut self.e[column - 1]);
        for k in (start..column).rev() {
            let (c, s, r) = self.rotate(self.d[k], bulge, 1, [k, column]);
            self.d[k] = r;
            if k > start {
                (bulge, self.e[k - 1]) = (-s * self.e[k - 1], c * self.e[k - 1]);
            }
        }
    }
}

/// Wilkinson's shift: the eigenvalue of `[[a, b], [b, c]]` that is nearer to `c`. `b` is not zero.
#[inline(always)]
fn nearer_eigenvalue(a: f64, b: f64, c: f64) -> f64 {
    let half = (a - c) / 2.0;
    c - b * b / (half + (half * half + b * b).sqrt().copysign(half))
}
