//! Reductions by reflections `I - tau v v*`. Each `v` starts with a 1, and the rest of it is kept where the
//! reflection has made zeros.

use super::{Matrix, norm, scale};
use crate::scalar::Field;

/// The entries of a `v` from its 1 on, with their rows.
type Vector<T> = Vec<(usize, T)>;

/// `geqrf`: overwrites `a` with R and the reflectors, and returns `tau`.
pub fn factor_qr<T: Field>(a: &mut Matrix<T>) -> Vec<T> {
    (0..a.rows.min(a.columns)).map(|step| clear(a, step, step)).collect()
}

/// `geqp3`: like [`factor_qr`], but each step takes the longest column that is left, after those that `lead`.
/// Also returns the order of the columns.
pub fn factor_pivoted<T: Field>(a: &mut Matrix<T>, lead: &[bool]) -> (Vec<T>, Vec<usize>) {
    let mut order: Vec<_> = (0..a.columns).collect();
    let leading: Vec<_> = (0..a.columns).filter(|&column| lead[column]).collect();
    let mut exchange = |a: &mut Matrix<T>, first, second| {
        a.swap_columns(first, second);
        order.swap(first, second);
    };
    leading.iter().enumerate().for_each(|(place, &column)| exchange(a, place, column));
    let tau = (0..a.rows.min(a.columns)).map(|step| {
        if step >= leading.len() {
            let lengths = (step..a.columns).map(|column| (column, norm(a.column(column).skip(step))));
            let longest = lengths.reduce(|best, next| if next.1 > best.1 { next } else { best });
            exchange(a, step, longest.map_or(step, |(column, _)| column));
        }
        clear(a, step, step)
    });
    (tau.collect(), order)
}

/// `gehrd`: overwrites `a` with `Q* a Q`, which is zero below its subdiagonal, and the reflectors. Returns `tau`.
///
/// Of a Hermitian matrix, the lower triangle is then that of `sytrd`.
pub fn reduce_to_hessenberg<T: Field>(a: &mut Matrix<T>) -> Vec<T> {
    let order = a.rows;
    let reduce = |row: usize| {
        let tau = clear(a, row, row - 1);
        let vector = vector(a, row, row - 1);
        for row in 0..a.rows {
            let amount = tau * vector.iter().map(|&(column, v)| a[(row, column)] * v).sum();
            vector.iter().for_each(|&(column, v)| a[(row, column)] -= amount * v.conj());
        }
        tau
    };
    (1..order).map(reduce).collect()
}

/// `Q c`, or `Q* c`, where Q is the product of the reflectors of [`factor_qr`].
pub fn multiply<T: Field>(reflectors: &Matrix<T>, tau: &[T], adjoint: bool, mut c: Matrix<T>) -> Matrix<T> {
    for turn in 0..tau.len() {
        let step = if adjoint { turn } else { tau.len() - 1 - turn };
        reflect(&vector(reflectors, step, step), if adjoint { tau[step].conj() } else { tau[step] }, &mut c, 0);
    }
    c
}

/// Reflects a column onto its entry in the row `top`, and the later columns with it. Returns `tau`.
///
/// As in LAPACK, the entry becomes real, with the opposite sign, unless the column needs no reflection.
fn clear<T: Field>(a: &mut Matrix<T>, top: usize, column: usize) -> T {
    if a[(top, column)].im() == 0.0 && a.column(column).skip(top + 1).all(|entry| entry.is_zero()) {
        return T::zero();
    }
    // The reflection is unitary only if it comes from an accurate length, which a subnormal one is not.
    let scale = scale(a.column(column).skip(top));
    let x: Vec<_> = a.column(column).skip(top).map(|entry| entry.unscaled(scale)).collect();
    let image = -norm(x.iter().copied()).copysign(x[0].re());
    a[(top, column)] = T::of(image * scale);
    (1..x.len()).for_each(|at| a[(top + at, column)] = x[at].over(x[0] - T::of(image)));
    let tau = (T::of(image) - x[0]).unscaled(image);
    reflect(&vector(a, top, column), tau.conj(), a, column + 1);
    tau
}

fn vector<T: Field>(reflectors: &Matrix<T>, top: usize, column: usize) -> Vector<T> {
    [(top, T::one())].into_iter().chain(reflectors.column(column).enumerate().skip(top + 1)).collect()
}

fn reflect<T: Field>(vector: &Vector<T>, tau: T, c: &mut Matrix<T>, first_column: usize) {
    for column in first_column..c.columns {
        let amount = tau * vector.iter().map(|&(row, v)| v.conj() * c[(row, column)]).sum();
        vector.iter().for_each(|&(row, v)| c[(row, column)] -= v * amount);
    }
}
