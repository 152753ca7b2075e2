//! Hermitian eigenvalues and singular values by Jacobi's rotations.
//!
//! The values are ordered as LAPACK orders them. LAPACK promises no sign or phase of a vector.

use hlolift_ir::Result;

use super::{Matrix, Rotation, householder, norm};
use crate::meter::Meter;
use crate::scalar::Field;

/// Convergence is quadratic, and takes about ten sweeps.
const MOST_SWEEPS: usize = 100;
/// Beside a matrix of unit scale, and far above where products underflow.
const NEGLIGIBLE: f64 = 1e-100;

/// `a = u diag(values) v*`, with the values in descending order.
pub struct Singular<T> {
    pub u: Matrix<T>,
    pub values: Vec<f64>,
    pub v: Matrix<T>,
}

/// `syevd`: the eigenvalues in ascending order, and the eigenvectors as columns, unless they do not converge.
pub fn eigen<T: Field>(meter: &Meter, mut a: Matrix<T>) -> Result<Option<(Vec<f64>, Matrix<T>)>> {
    let (scale, mut vectors) = (a.normalize(), Matrix::identity(a.rows, a.rows));
    let converged = sweep(meter, a.rows, a.rows, |p, q| {
        let rotation = diagonalize(a[(p, p)].re(), a[(p, q)], a[(q, q)].re(), f64::EPSILON)?;
        a.rotate_columns(p, q, rotation);
        a.rotate_rows(p, q, rotation);
        (a[(p, q)], a[(q, p)]) = (T::zero(), T::zero());
        vectors.rotate_columns(p, q, rotation);
        Some(())
    })?;
    let mut order: Vec<_> = (0..a.rows).map(|at| (a[(at, at)].re() * scale, at)).collect();
    order.sort_by(|x, y| x.0.total_cmp(&y.0));
    Ok(converged.then(|| (order.iter().map(|entry| entry.0).collect(), reorder(&vectors, &order))))
}

/// `gesdd`, unless it does not converge.
pub fn singular<T: Field>(meter: &Meter, mut a: Matrix<T>, is_full: bool) -> Result<Option<Singular<T>>> {
    if a.rows < a.columns {
        return Ok(singular(meter, a.adjoint(), is_full)?.map(|it| Singular { u: it.v, values: it.values, v: it.u }));
    }
    // Rotations from the right make the columns orthogonal, as far as the rounding of their products can show it.
    let (scale, noise) = (a.normalize(), (a.rows as f64).sqrt() * f64::EPSILON);
    let mut v = Matrix::identity(a.columns, a.columns);
    let converged = sweep(meter, a.columns, a.rows, |p, q| {
        let product = |p, q| a.column(p).zip(a.column(q)).map(|(x, y)| x.conj() * y).sum::<T>();
        let rotation = diagonalize(product(p, p).re(), product(p, q), product(q, q).re(), noise)?;
        a.rotate_columns(p, q, rotation);
        v.rotate_columns(p, q, rotation);
        Some(())
    })?;
    let mut order: Vec<_> = (0..a.columns).map(|column| (norm(a.column(column)) * scale, column)).collect();
    order.sort_by(|x, y| y.0.total_cmp(&x.0));

    // QR scales those columns to unit length, up to a sign, and completes them to a basis.
    let mut a = reorder(&a, &order);
    let tau = householder::factor_qr(&mut a);
    let mut signs = Matrix::identity(a.rows, if is_full { a.rows } else { a.columns });
    (0..a.columns).for_each(|at| signs[(at, at)] = T::of(a[(at, at)].re().signum()));
    let u = householder::multiply(&a, &tau, false, signs);
    Ok(converged.then(|| Singular { u, values: order.iter().map(|entry| entry.0).collect(), v: reorder(&v, &order) }))
}

/// Visits all pairs of columns until `rotate` finds nothing to do for any, and says whether it came to that.
fn sweep(
    meter: &Meter,
    columns: usize,
    rows: usize,
    mut rotate: impl FnMut(usize, usize) -> Option<()>,
) -> Result<bool> {
    for _ in 0..MOST_SWEEPS {
        let mut is_done = true;
        for q in 0..columns {
            meter.spend(q * rows)?;
            (0..q).for_each(|p| is_done &= rotate(p, q).is_none());
        }
        if is_done {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The smaller rotation that makes `[first, off; off*, second]` diagonal, unless it nearly is.
fn diagonalize<T: Field>(first: f64, off: T, second: f64, noise: f64) -> Option<Rotation<T>> {
    if off.abs() <= noise * first.abs().sqrt() * second.abs().sqrt() + NEGLIGIBLE {
        return None;
    }
    let cotangent = (first - second) / (2.0 * off.abs());
    let tangent = cotangent.signum() / (cotangent.abs() + libm::hypot(1.0, cotangent));
    let cosine = 1.0 / libm::hypot(1.0, tangent);
    Some(Rotation { cosine: T::of(cosine), sine: T::of(tangent * cosine) * off.conj().over(T::of(off.abs())) })
}

fn reorder<T: Field>(a: &Matrix<T>, order: &[(f64, usize)]) -> Matrix<T> {
    Matrix::from_fn(a.rows, a.columns, |row, column| a[(row, order[column].1)])
}
