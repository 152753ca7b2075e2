//! Eigenvalues and singular values of small matrices: reflectors reduce the matrix to two real diagonals, and
//! implicitly shifted QR steps remove the second.
//!
//! The functions have the contracts of those in [`Spectral`](crate::faer_calls::Spectral). They also rely on the
//! largest entry being near 1, so that no square overflows and those that underflow do not matter.

use std::ops::Range;

use faer::MatRef;

use crate::Scalar;
use crate::faer_calls::Vectors;
use crate::householder::{Reflectors, reflect, reflector, spell_out};
use crate::scratch::with_buffers;
use crate::vector::{Columns, chunk_start, dot, padded, subtract_multiple, vectorised};

/// For each value. About two are usual.
const MOST_STEPS: usize = 30;

pub fn hermitian<W: Scalar<Part = f64>>(a: MatRef<W>, values: &mut [W], vectors: Vectors<W>) -> bool {
    let (n, height) = (a.nrows(), padded(a.nrows()));
    let lengths = [height * n, if vectors.is_some() { height * n } else { 0 }, height, height, n - 1];
    with_buffers(lengths, |[matrix, q, v, w, tau]| {
        let mut matrix = Columns::new(matrix, n, |i, j| if i < j { a[(j, i)].conjugate() } else { a[(i, j)] });
        for (j, tau) in tau.iter_mut().enumerate() {
            *tau = reflector(&mut matrix.column_mut(j)[j + 1..n]);
            let (done, mut rest) = matrix.split(j + 1);
            let v = spell_out(done.column(j), j + 1, v);
            vectorised(
                #[inline(always)]
                || reflect_both_sides(v, *tau, j + 1, w, &mut rest),
            );
        }
        let q = Reflectors { vectors: &matrix, tau, offset: 1 }.product(n, v, q);
        with_buffers([n, n - 1], |[d, e]| {
            (0..n).for_each(|j| d[j] = matrix.at(j, j).parts().0);
            (0..n - 1).for_each(|j| e[j] = matrix.at(j + 1, j).parts().0);
            let mut band = Band { d, e, bases: [q, Columns { data: &mut [], height }] };
            let converged = vectorised(
                #[inline(always)]
                || band.iterate(true),
            );
            band.write(|x, y| x < y, values, [vectors, None]);
            converged
        })
    })
}

pub fn singular<W: Scalar<Part = f64>>(a: MatRef<W>, values: &mut [W], u: Vectors<W>, v: Vectors<W>) -> bool {
    // A wide matrix is the adjoint of a tall one.
    let is_wide = a.nrows() < a.ncols();
    let (a, vectors) = if is_wide { (a.transpose(), [v, u]) } else { (a, [u, v]) };
    let ((rows, n), [height, short]) = (a.shape(), [a.nrows(), a.ncols()].map(padded));
    let widths = vectors.each_ref().map(|vectors| vectors.as_ref().map_or(0, |vectors| vectors.ncols()));
    let lengths = [height * n, short * n, height * widths[0], short * widths[1], height, height, n, n - 1];
    with_buffers(lengths, |[matrix, mirror, u, v, room, y, left_tau, right_tau]| {
        let mut matrix = Columns::new(matrix, rows, |i, j| if is_wide { a[(i, j)].conjugate() } else { a[(i, j)] });
        // The reflectors of the rows are kept as the columns of the adjoint.
        let mut mirror = Columns { data: mirror, height: short };
        for j in 0..n {
            left_tau[j] = reflector(&mut matrix.column_mut(j)[j..rows]);
            let (done, mut rest) = matrix.split(j + 1);
            reflect(spell_out(done.column(j), j, room), left_tau[j].conjugate(), &mut rest);
            if let Some(tau) = right_tau.get_mut(j) {
                let row = &mut mirror.column_mut(j)[j + 1..n];
                row.iter_mut().enumerate().for_each(|(k, x)| *x = rest.at(j, k).conjugate());
                *tau = reflector(row);
                vectorised(
                    #[inline(always)]
                    || reflect_rows(row, *tau, &mut y[chunk_start(j + 1)..], &mut rest),
                );
            }
        }
        let u = Reflectors { vectors: &matrix, tau: left_tau, offset: 0 }.product(rows, room, u);
        let v = Reflectors { vectors: &mirror, tau: right_tau, offset: 1 }.product(n, room, v);
        with_buffers([n, n - 1], |[d, e]| {
            (0..n).for_each(|j| d[j] = matrix.at(j, j).parts().0);
            (0..n - 1).for_each(|j| e[j] = mirror.at(j + 1, j).parts().0);
            let mut band = Band { d, e, bases: [u, v] };
            let converged = vectorised(
                #[inline(always)]
                || band.iterate(false),
            );
            for j in (0..n).filter(|_| widths[1] > 0) {
                let sign = band.d[j].signum();
                band.bases[1].column_mut(j).iter_mut().for_each(|x| *x = x.times(sign));
            }
            band.d.iter_mut().for_each(|x| *x = x.abs());
            band.write(|x, y| x > y, values, vectors);
            converged
        })
    })
}

/// `a = H^H * a * H`, for the columns of a Hermitian matrix from `start` on. `w` is room for a column.
#[inline(always)]
fn reflect_both_sides<W: Scalar<Part = f64>>(v: &[W], tau: W, start: usize, w: &mut [W], a: &mut Columns<W>) {
    let (first, v) = (chunk_start(start), &v[..chunk_start(v.len())]);
    let w = &mut w[first..][..v.len()];
    (first..start).for_each(|i| w[i - first] = W::zero());
    for (w, column) in w[start - first..].iter_mut().zip(a.data.chunks(a.height)) {
        *w = tau * dot(&column[first..][..v.len()], v, W::conjugate);
    }
    subtract_multiple(w, tau.times(0.5) * dot(w, v, W::conjugate), v);
    for (k, column) in (start - first..).zip(a.data.chunks_mut(a.height)) {
        let (of_v, of_w) = (w[k].conjugate(), v[k].conjugate());
        column[first..].iter_mut().zip(v.iter().zip(&*w)).for_each(|(x, (&v, &w))| *x -= of_v * v + of_w * w);
    }
}

/// `a = a * H`, for as many of the last rows as `y` has room for. `v[0]` stands for 1.
#[inline(always)]
fn reflect_rows<W: Scalar>(v: &[W], tau: W, y: &mut [W], a: &mut Columns<W>) {
    let first = a.height - y.len();
    y.copy_from_slice(&a.column(0)[first..]);
    for (k, &v) in v.iter().enumerate().skip(1) {
        subtract_multiple(y, -v, &a.column(k)[first..]);
    }
    for (k, v) in v.iter().enumerate() {
        subtract_multiple(&mut a.column_mut(k)[first..], if k == 0 { tau } else { tau * v.conjugate() }, y);
    }
}

/// A symmetric tridiagonal or an upper bidiagonal matrix, between the bases that make it the original one.
struct Band<'a, W> {
    d: &'a mut [f64],
    /// The second diagonal.
    e: &'a mut [f64],
    /// The left and the right one. One that is not wanted has no columns.
    bases: [Columns<'a, W>; 2],
}

impl<W: Scalar<Part = f64>> Band<'_, W> {
    /// Takes steps on the last block that is not diagonal, and says whether none is left.
    #[inline(always)]
    fn iterate(&mut self, symmetric: bool) -> bool {
        let mut end = self.e.len();
        for _ in 0..MOST_STEPS * self.d.len() {
            let Self { d, e, .. } = self;
            let is_negligible = |k: usize| e[k].abs() <= f64::EPSILON * (d[k].abs() + d[k + 1].abs()) / 2.0 + 1e-40;
            let Some(last) = (0..end).rfind(|&k| !is_negligible(k)) else { return true };
            let start = (0..last).rfind(|&k| is_negligible(k)).map_or(0, |k| k + 1);
            if start > 0 {
                e[start - 1] = 0.0;
            }
            end = last + 1;
            if symmetric {
                self.symmetric_step(start..end);
            } else if let Some(k) = (start..end).rfind(|&k| d[k].abs() <= f64::EPSILON * e[k].abs()) {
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
        if let Some([first, second]) = self.bases[basis].pair(columns) {
            for (x, y) in first.iter_mut().zip(second) {
                (*x, *y) = (x.times(c) + y.times(s), y.times(c) - x.times(s));
            }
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

    /// Writes the diagonal in order, and the vectors with it.
    fn write(mut self, precedes: impl Fn(f64, f64) -> bool, values: &mut [W], vectors: [Vectors<W>; 2]) {
        for (j, value) in values.iter_mut().enumerate() {
            let best = (j..self.d.len()).fold(j, |best, k| if precedes(self.d[k], self.d[best]) { k } else { best });
            self.d.swap(j, best);
            *value = W::new(self.d[j], 0.0);
            for [first, second] in self.bases.iter_mut().filter_map(|basis| basis.pair([j, best])) {
                first.swap_with_slice(second);
            }
        }
        for (vectors, basis) in vectors.into_iter().zip(&self.bases) {
            for (j, column) in vectors.into_iter().flat_map(|vectors| vectors.col_iter_mut()).enumerate() {
                column.iter_mut().zip(basis.column(j)).for_each(|(x, &y)| *x = y);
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
