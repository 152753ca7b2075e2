//! The reduction of a square matrix to one with zeros below its subdiagonal.

use std::ops::Range;

use super::{reflector, spell_out};
use crate::columns::{Columns, matrix_bytes};
use crate::vector::{chunk_start, dot, subtract_multiple, vectorised};
use crate::{Bytes, Scalar, Workspace};

/// The workspace of [`gehrd`].
pub fn gehrd_workspace<T: Scalar>(n: usize) -> Bytes {
    matrix_bytes::<T>([(n, n)]) + workspace::<T>(n)
}

/// Overwrites `a` with the Hessenberg matrix `Q^H * a * Q`, and the reflectors of `Q` below it.
pub fn gehrd<T: Scalar>(a: &mut [T], n: usize, tau: &mut [T], mut workspace: Workspace) {
    let [mut matrix] = workspace.matrices([(n, n)]);
    matrix.load(|i, j| a[i * n + j]);
    reduce(&mut matrix, tau, workspace);
    matrix.store(a);
}

/// The workspace of [`reduce`].
pub(crate) fn workspace<T: Scalar>(n: usize) -> Bytes {
    matrix_bytes::<T>([(n, 1); 2])
}

/// [`gehrd`] in place.
pub(crate) fn reduce<T: Scalar>(matrix: &mut Columns<T>, tau: &mut [T], mut workspace: Workspace) {
    let n = matrix.rows;
    let [v, y] = workspace.take([matrix.height; 2]);
    for (j, tau) in tau.iter_mut().enumerate() {
        *tau = reflector(&mut matrix.column_mut(j)[j + 1..n]);
        if !tau.is_zero() {
            let v = spell_out(matrix.column(j), j + 1, v);
            vectorised(
                #[inline(always)]
                || reflect_both_sides(matrix, j + 1..n, v, *tau, y),
            );
        }
    }
}

/// `a = H^H * a * H`, for the columns that `H` mixes. `y` is room for a column.
#[inline(always)]
fn reflect_both_sides<T: Scalar>(a: &mut Columns<T>, columns: Range<usize>, v: &[T], tau: T, y: &mut [T]) {
    let first = chunk_start(columns.start);
    y.fill(T::zero());
    for k in columns.clone() {
        subtract_multiple(y, -v[k - first], a.column(k));
    }
    for k in columns {
        let column = a.column_mut(k);
        subtract_multiple(column, tau * v[k - first].conjugate(), y);
        let column = &mut column[first..];
        subtract_multiple(column, tau.conjugate() * dot(v, column, T::conjugate), v);
    }
}
