//! Hermitian eigenvalues and singular values by Jacobi's rotations.
//!
//! The values are ordered as LAPACK orders them. LAPACK promises no sign or phase of a vector.

use hlolift_ir::Result;

use super::{Matrix, Rotation, householder, norm};
use crate::meter::Meter;
use crate::scalar::Field;

/// Convergence is quadratic, and takes about ten sweeps.
const MOST_SWEEPS: usize = 60;

/// `syevd`: the eigenvalues in ascending order, and the eigenvectors as columns.
pub fn eigen<T: Field>(meter: &Meter, mut a: Matrix<T>) -> Result<(Vec<f64>, Matrix<T>)> {
    let mut vectors = Matrix::identity(a.rows, a.rows);
    sweep(meter, a.rows, a.rows, |p, q| {
        let rotation = diagonalize(a[(p, p)].re(), a[(p, q)], a[(q, q)].re())?;
        a.rotate_columns(p, q, rotation);
        a.rotate_rows(p, q, rotation);
        (a[(p, q)], a[(q, p)]) = (T::zero(), T::zero());
        vectors.rotate_columns(p, q, rotation);
        Some(())
    })?;
    let mut order: Vec<_> = (0..a.rows).map(|at| (a[(at, at)].re(), at)).collect();
    order.sort_by(|x, y| x.0.total_cmp(&y.0));
    Ok((order.iter().map(|entry| entry.0).collect(), reorder(&vectors, &order)))
}

/// `gesdd`: `(u, values, v)` with `a = u diag(values) v*`, and the values in descending order.
pub fn singular<T: Field>(meter: &Meter, a: &Matrix<T>, is_full: bool) -> Result<(Matrix<T>, Vec<f64>, Matrix<T>)> {
    if a.rows < a.columns {
        let (v, values, u) = singular(meter, &a.adjoint(), is_full)?;
        return Ok((u, values, v));
    }
    // Rotations from the right make the columns orthogonal. At unit scale their products cannot overflow.
    let scale = norm(a.entries.iter().copied()).max(f64::MIN_POSITIVE);
    let mut a = Matrix::from_fn(a.rows, a.columns, |row, column| a[(row, column)].over(T::of(scale)));
    let mut v = Matrix::identity(a.columns, a.columns);
    sweep(meter, a.columns, a.rows, |p, q| {
        let product = |p, q| a.column(p).zip(a.column(q)).map(|(x, y)| x.conj() * y).sum::<T>();
        let rotation = diagonalize(product(p, p).re(), product(p, q), product(q, q).re())?;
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
    Ok((u, order.iter().map(|entry| entry.0).collect(), reorder(&v, &order)))
}

/// Visits all pairs of columns until `rotate` finds nothing to do for any.
fn sweep(meter: &Meter, columns: usize, rows: usize, mut rotate: impl FnMut(usize, usize) -> Option<()>) -> Result<()> {
    for _ in 0..MOST_SWEEPS {
        let mut is_done = true;
        for q in 0..columns {
            meter.spend(q * rows)?;
            (0..q).for_each(|p| is_done &= rotate(p, q).is_none());
        }
        if is_done {
            break;
        }
    }
    Ok(())
}

/// The smaller rotation that makes `[first, off; off*, second]` diagonal, unless it nearly is.
fn diagonalize<T: Field>(first: f64, off: T, second: f64) -> Option<Rotation<T>> {
    if off.abs() <= f64::EPSILON * first.abs().sqrt() * second.abs().sqrt() + f64::MIN_POSITIVE {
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
