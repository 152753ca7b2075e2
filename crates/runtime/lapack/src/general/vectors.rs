//! Eigenvectors from a Schur form, by substitution.

use num_complex::Complex;

use super::block;
use super::schur::Schur;
use crate::columns::matrix_bytes;
use crate::product::Update;
use crate::scaling::normalise;
use crate::vector::{norm, subtract_multiple, vectorised};
use crate::workspace::bytes;
use crate::{Bytes, SMALL, Scalar, Workspace};

type Z = Complex<f64>;

/// The least gap between two eigenvalues that is divided by.
const LEAST_GAP: f64 = 1e-150;
/// A vector is scaled down when an entry passes this, so that the next division cannot overflow.
const LARGEST: f64 = 1e100;

/// The workspace of [`Schur::eigenvectors`].
pub fn workspace<W: Scalar>(n: usize) -> Bytes {
    matrix_bytes::<W>([(n, n); 2]) + bytes::<Z>([n])
}

impl<W: Scalar<Part = f64>> Schur<'_, W> {
    /// Becomes the form of the adjoint, whose right eigenvectors are the left ones in reverse order.
    pub fn take_adjoint(&mut self) {
        let n = self.t.rows;
        for (i, j) in (0..n).flat_map(|j| (0..n - j).map(move |i| (i, j))) {
            let mirror = (n - 1 - j, n - 1 - i);
            (self.t[(i, j)], self.t[mirror]) = (self.t[mirror].conjugate(), self.t[(i, j)].conjugate());
        }
        (0..n / 2).for_each(|j| self.z.swap_columns(j, n - 1 - j));
    }

    /// Calls `found` with each right eigenvector and its index, after its rows are multiplied by `scales`.
    pub fn eigenvectors(&self, scales: &[f64], mut workspace: Workspace, found: &mut dyn FnMut(usize, &[Z])) {
        let n = self.t.rows;
        // A conjugate pair is kept as the real and imaginary parts of its first vector.
        let [mut own, mut vectors] = workspace.matrices::<W, 2>([(n, n); 2]);
        let [x] = workspace.take([n]);
        let firsts = || (0..n).filter(|&j| !self.ends_pair(j)).map(|j| (j, self.ends_pair(j + 1)));
        for (j, is_pair) in firsts() {
            let x = &mut x[..j + 1 + usize::from(is_pair)];
            vectorised(
                #[inline(always)]
                || self.substitute(j, x),
            );
            own.column_mut(j).iter_mut().zip(&*x).for_each(|(to, &x)| *to = W::narrow(x));
            if is_pair {
                own.column_mut(j + 1).iter_mut().zip(&*x).for_each(|(to, x)| *to = W::real(x.im));
            }
        }
        if n > SMALL {
            workspace.multiply(Update::Set, vectors.view_mut(), self.z.view(), own.view());
        } else {
            for (k, j) in (0..n).flat_map(|j| (0..n.min(j + 2)).map(move |k| (k, j))) {
                subtract_multiple(vectors.column_mut(j), -own[(k, j)], self.z.column(k));
            }
        }
        for (j, is_pair) in firsts() {
            for (i, x) in x.iter_mut().enumerate() {
                let second = if is_pair { vectors[(i, j + 1)].parts().0 } else { 0.0 };
                *x = (vectors[(i, j)].widen() + Z::new(0.0, second)) * scales[i];
            }
            standardise(x, is_pair || W::COMPLEX);
            found(j, x);
            if is_pair {
                x.iter_mut().for_each(|x| *x = x.conj());
                found(j + 1, x);
            }
        }
    }

    /// Sets `x` to the eigenvector of `t` for the value at `j`, as far as it is not zero.
    #[inline(always)]
    fn substitute(&self, j: usize, x: &mut [Z]) {
        let (t, value) = (|i: usize, j: usize| self.t[(i, j)].widen(), self.eigenvalue(j));
        // Dividing by a larger gap than the true one is a small change to the matrix.
        let least = (f64::EPSILON * value.size()).max(LEAST_GAP);
        x.fill(Z::ZERO);
        x[j] = Z::ONE;
        if x.len() > j + 1 {
            let (above, below) = (t(j, j + 1).re, t(j + 1, j).re);
            let ratio = |divisor: f64| Z::new(0.0, value.im / divisor);
            (x[j], x[j + 1]) = if above.abs() >= below.abs() { (Z::ONE, ratio(above)) } else { (ratio(below), Z::ONE) };
        }
        let mut known = j..x.len();
        loop {
            let (rest, solved) = x.split_at_mut(known.start);
            for (k, &factor) in known.clone().zip(&*solved) {
                let product = |t: W| if W::COMPLEX { factor * t.widen() } else { factor * t.parts().0 };
                rest.iter_mut().zip(self.t.column(k)).for_each(|(x, &t)| *x -= product(t));
            }
            let Some(k) = known.start.checked_sub(1) else { return };
            if self.ends_pair(k) {
                let shifted = [t(k - 1, k - 1) - value, t(k - 1, k), t(k, k - 1), t(k, k) - value];
                [x[k - 1], x[k]] = block::solve(shifted, [x[k - 1], x[k]], least);
                known = k - 1..k + 1;
            } else {
                x[k] = x[k].over(block::at_least(t(k, k) - value, least));
                known = k..k + 1;
            }
            if x[known.clone()].iter().any(|x| x.size() > LARGEST) {
                normalise(x);
            }
        }
    }
}

/// Scales a vector to norm 1. If it `may_turn`, its largest entry becomes real.
fn standardise(x: &mut [Z], may_turn: bool) {
    normalise(x);
    let peak = (0..x.len()).fold(0, |peak, i| if x[i].norm_sqr() > x[peak].norm_sqr() { i } else { peak });
    let phase = if may_turn { x[peak].conj() / x[peak].norm_sqr().sqrt() } else { Z::ONE };
    let factor = phase / norm(x);
    x.iter_mut().for_each(|x| *x *= factor);
    x[peak].im = 0.0;
}
