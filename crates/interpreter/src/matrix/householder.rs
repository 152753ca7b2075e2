//! QR by reflections. Reflector `k` is `I - tau[k] v v*`, where `v` is 1 at row `k` and below that is column `k`.

use super::{Matrix, norm};
use crate::scalar::Field;

/// `geqrf`: overwrites `a` with R and the reflectors, and returns `tau`.
///
/// As in LAPACK, a diagonal entry of R is real, with the sign opposite to the entry that it replaces,
/// unless the column needs no reflection.
pub fn factor_qr<T: Field>(a: &mut Matrix<T>) -> Vec<T> {
    let steps = 0..a.rows.min(a.columns);
    let reflect_column = |step: usize| {
        let (head, tail) = (a[(step, step)], norm(a.column(step).skip(step + 1)));
        if tail == 0.0 && head.im() == 0.0 {
            return T::zero();
        }
        let image = T::of(-libm::hypot(head.abs(), tail).copysign(head.re()));
        a[(step, step)] = image;
        (step + 1..a.rows).for_each(|row| a[(row, step)] = a[(row, step)].over(head - image));
        let tau = (image - head).over(image);
        reflect(&vector(a, step), tau.conj(), a, step + 1);
        tau
    };
    steps.map(reflect_column).collect()
}

/// `Q c`, or `Q* c`, where Q is the product of the reflectors.
pub fn multiply<T: Field>(reflectors: &Matrix<T>, tau: &[T], adjoint: bool, mut c: Matrix<T>) -> Matrix<T> {
    for turn in 0..tau.len() {
        let step = if adjoint { turn } else { tau.len() - 1 - turn };
        reflect(&vector(reflectors, step), if adjoint { tau[step].conj() } else { tau[step] }, &mut c, 0);
    }
    c
}

/// The entries of a reflector's `v` from its 1 on, with their rows.
fn vector<T: Field>(reflectors: &Matrix<T>, step: usize) -> Vec<(usize, T)> {
    [(step, T::one())].into_iter().chain(reflectors.column(step).enumerate().skip(step + 1)).collect()
}

fn reflect<T: Field>(vector: &[(usize, T)], tau: T, c: &mut Matrix<T>, first_column: usize) {
    for column in first_column..c.columns {
        let amount = tau * vector.iter().map(|&(row, v)| v.conj() * c[(row, column)]).sum();
        vector.iter().for_each(|&(row, v)| c[(row, column)] -= v * amount);
    }
}
