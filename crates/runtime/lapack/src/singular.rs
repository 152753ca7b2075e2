//! Singular values, in double precision.

use crate::band::{self, Band, Kind};
use crate::columns::{Columns, matrix_bytes};
use crate::reflect::sequence::{self, Reflectors};
use crate::reflect::{bidiagonal, qr};
use crate::scaling::normalise;
use crate::workspace::bytes;
use crate::{Bytes, NOT_CONVERGED, NOT_FINITE, SMALL, Scalar, Size, Workspace};

/// The matrix, or its adjoint if that is taller, and its left and right vectors.
fn sizes((rows, columns): Size, vectors: bool, full: bool) -> [Size; 3] {
    let (long, short) = (rows.max(columns), rows.min(columns));
    let [left, right] = if vectors { [if full { long } else { short }, short] } else { [0, 0] };
    [(long, short), (long, left), (short, right)]
}

/// Whether it saves work to take the `R` of a QR factorisation in place of the matrix.
fn is_tall((rows, columns): Size) -> bool {
    rows > 2 * SMALL && rows / 2 >= columns
}

/// The workspace of [`gesdd`], for thin or `full` vectors or none.
pub fn gesdd_workspace<T: Scalar>(size: Size, vectors: bool, full: bool) -> Bytes {
    let sizes = sizes(size, vectors, full);
    matrix_bytes::<T::Wide>(sizes) + bytes::<f64>([sizes[0].1]) + solve_workspace::<T::Wide>(sizes[0], sizes[1].1)
}

/// The descending singular values of `a`, and on request the `U` and `V^H` of `a = U * S * V^H`.
/// Their lengths choose between the thin and the full decomposition.
///
/// A matrix that is not finite, or that does not converge, gives NaN and an `info` that is not 0.
pub fn gesdd<T: Scalar>(
    a: &[T],
    size @ (rows, columns): Size,
    values: &mut [T::Part],
    vectors: Option<(&mut [T], &mut [T])>,
    mut workspace: Workspace,
) -> i32 {
    let (wanted, is_wide) = (vectors.is_some(), rows < columns);
    let (u, adjoint) = vectors.unwrap_or_default();
    if a.is_empty() {
        for (basis, n) in [(u, rows), (adjoint, columns)] {
            basis.iter_mut().enumerate().for_each(|(i, x)| *x = if i % (n + 1) == 0 { T::one() } else { T::zero() });
        }
        return 0;
    }
    let is_full = u.len().max(adjoint.len()) > a.len();
    let [mut matrix, mut left, mut right] = workspace.matrices::<T::Wide, 3>(sizes(size, wanted, is_full));
    let [d] = workspace.take([values.len()]);
    matrix.load(|i, j| if is_wide { a[j * columns + i].conjugate().to() } else { a[i * columns + j].to() });
    let scale = normalise(matrix.data).ok_or(NOT_FINITE);
    match scale
        .and_then(|it| solve(&mut matrix, d, &mut left, &mut right, workspace).then_some(it).ok_or(NOT_CONVERGED))
    {
        Ok(scale) => {
            values.iter_mut().zip(d).for_each(|(value, d)| *value = (*d * scale).to());
            let (left, right) = if is_wide { (right, left) } else { (left, right) };
            left.store(u);
            right.store_adjoint(adjoint);
            0
        }
        Err(info) => {
            u.fill(T::not_a_number());
            adjoint.fill(T::not_a_number());
            values.fill(Scalar::not_a_number());
            info
        }
    }
}

/// The workspace of [`solve`], when `u` has `width` columns.
fn solve_workspace<W: Scalar>(size @ (rows, n): Size, width: usize) -> Bytes {
    let (square, reflecting) = ((n, width.min(n)), sequence::workspace::<W>(n, (rows, width.max(n))));
    if is_tall(size) && n > 0 {
        let inner = matrix_bytes::<W>([(n, n), square]) + solve_workspace::<W>((n, n), square.1);
        return bytes::<W>([n]) + inner.max(reflecting);
    }
    let band = bytes::<f64>([n]) + matrix_bytes::<f64>([square; 2]) + band::workspace(n, width > 0);
    matrix_bytes::<W>([(n, n), (n, 1), (n, 1)]) + bidiagonal::workspace::<W>(rows).max(band).max(reflecting)
}

/// Decomposes a matrix that is no wider than it is tall, and says whether the values converged.
fn solve<W: Scalar<Part = f64>>(
    matrix: &mut Columns<W>,
    d: &mut [f64],
    u: &mut Columns<W>,
    v: &mut Columns<W>,
    mut workspace: Workspace,
) -> bool {
    let (n, square) = (matrix.columns, (v.rows, v.columns));
    u.set_diagonal(n);
    if is_tall((matrix.rows, n)) {
        let [tau] = workspace.take([n]);
        qr::factor(matrix, tau, workspace.nested());
        let mut inner = workspace.nested();
        let [mut triangle, mut left] = inner.matrices([(n, n), square]);
        triangle.load(|i, j| if i <= j { matrix[(i, j)] } else { W::zero() });
        let converged = solve(&mut triangle, d, &mut left, v, inner);
        u.embed(&left, 0);
        Reflectors { vectors: matrix, tau, offset: 0 }.apply(false, u, workspace);
        return converged;
    }
    let [mut mirror, left_tau, right_tau] = workspace.matrices([(n, n), (n, 1), (n, 1)]);
    let (left_tau, right_tau) = (&mut left_tau.data[..n], &mut right_tau.data[..n - 1]);
    bidiagonal::reduce(matrix, &mut mirror, [left_tau, right_tau], workspace.nested());
    let mut inner = workspace.nested();
    let [e] = inner.take([n - 1]);
    (0..n).for_each(|j| d[j] = matrix[(j, j)].parts().0);
    (0..n - 1).for_each(|j| e[j] = mirror[(j + 1, j)].parts().0);
    let mut band = Band { kind: Kind::Bidiagonal, d, e, bases: inner.matrices([square; 2]) };
    let converged = band.diagonalise(inner);
    u.embed(&band.bases[0], 0);
    v.embed(&band.bases[1], 0);
    Reflectors { vectors: matrix, tau: left_tau, offset: 0 }.apply(false, u, workspace.nested());
    Reflectors { vectors: &mirror, tau: right_tau, offset: 1 }.apply(false, v, workspace);
    converged
}
