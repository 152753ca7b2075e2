//! The reduction of a Hermitian matrix to a real tridiagonal one.
//!
//! Its time goes into reading the matrix. So each step passes once over the lower triangle, where it applies the
//! reflector of the step before and multiplies by its own. Squares of a chunk on the diagonal are kept whole.

use super::{reflector, spell_out};
use crate::columns::{Columns, matrix_bytes};
use crate::vector::{CHUNK, chunk, chunk_start, dot, subtract_multiple, sum_chunks, vectorised};
use crate::{Bytes, Scalar, Workspace};

/// The workspace of [`sytrd`].
pub fn sytrd_workspace<T: Scalar>(n: usize) -> Bytes {
    matrix_bytes::<T>([(n, n)]) + workspace::<T>(n)
}

/// Overwrites one triangle of the Hermitian `a` with the tridiagonal `Q^H * a * Q` and the reflectors of `Q`, and
/// writes the diagonal and the one beside it.
pub fn sytrd<T: Scalar>(
    a: &mut [T],
    lower: bool,
    [diagonal, beside]: [&mut [T::Part]; 2],
    tau: &mut [T],
    mut workspace: Workspace,
) {
    let n = diagonal.len();
    let [mut matrix] = workspace.matrices([(n, n)]);
    load(&mut matrix, a, lower);
    reduce(&mut matrix, tau, workspace);
    (0..n).for_each(|i| (0..=i).for_each(|j| a[place(n, lower, i, j)] = matrix[(i, j)]));
    read_band(&matrix, diagonal, beside);
    if !lower {
        diagonal.reverse();
        beside.reverse();
        tau.reverse();
    }
}

/// Where an entry of the lower triangle is kept. LAPACK reduces an upper triangle from its far corner, which is to
/// reduce the lower triangle of the matrix with its rows and columns reversed.
#[inline(always)]
fn place(n: usize, lower: bool, row: usize, column: usize) -> usize {
    if lower { row * n + column } else { n * n - 1 - (row * n + column) }
}

/// Reads a Hermitian matrix from its lower triangle, or the reversed one from its upper triangle.
#[inline]
pub(crate) fn load<T: Scalar, W: Scalar>(matrix: &mut Columns<W>, a: &[T], lower: bool) {
    let n = matrix.rows;
    matrix.load(|i, j| match i.cmp(&j) {
        std::cmp::Ordering::Greater => a[place(n, lower, i, j)].to(),
        std::cmp::Ordering::Equal => a[place(n, lower, i, i)].parts().0.to(),
        std::cmp::Ordering::Less => a[place(n, lower, j, i)].conjugate().to(),
    });
}

/// Copies out the diagonal of a reduced matrix, and the one below it.
#[inline]
pub(crate) fn read_band<T: Scalar>(matrix: &Columns<T>, diagonal: &mut [T::Part], beside: &mut [T::Part]) {
    diagonal.iter_mut().enumerate().for_each(|(j, x)| *x = matrix[(j, j)].parts().0);
    beside.iter_mut().enumerate().for_each(|(j, x)| *x = matrix[(j + 1, j)].parts().0);
}

/// The workspace of [`reduce`].
pub(crate) fn workspace<T: Scalar>(n: usize) -> Bytes {
    matrix_bytes::<T>([(n, 1); 4])
}

/// Leaves the two diagonals in the lower triangle, and the reflectors below them.
pub(crate) fn reduce<T: Scalar>(matrix: &mut Columns<T>, tau: &mut [T], mut workspace: Workspace) {
    let n = matrix.rows;
    // The matrix has yet to lose `v * w^H + w * v^H`. The next such pair comes from `u` and `y`.
    let [mut v, mut w, mut u, mut y] = workspace.take::<T, 4>([matrix.height; 4]);
    vectorised(
        #[inline(always)]
        || {
            for j in 0..n {
                let (column, first) = (matrix.column_mut(j), chunk_start(j));
                let (of_v, of_w) = (w[j].conjugate(), v[j].conjugate());
                let pairs = v[first..].iter().zip(&w[first..]);
                column[first..].iter_mut().zip(pairs).for_each(|(x, (&v, &w))| *x -= of_v * v + of_w * w);
                let Some(tau) = tau.get_mut(j) else { return };
                *tau = reflector(&mut column[j + 1..n]);
                spell_out(column, j + 1, u);
                let first = chunk_start(j + 1);
                y[first..].fill(T::zero());
                for k in j + 1..n {
                    update_and_multiply(matrix.column_mut(k), k, v, w, u, y);
                }
                let (u_rest, y_rest) = (&u[first..], &mut y[first..]);
                y_rest.iter_mut().for_each(|y| *y *= *tau);
                (first..=j).for_each(|i| y_rest[i - first] = T::zero());
                let half = T::narrow(0.5.into());
                subtract_multiple(y_rest, half * *tau * dot(y_rest, u_rest, T::conjugate), u_rest);
                std::mem::swap(&mut v, &mut u);
                std::mem::swap(&mut w, &mut y);
            }
        },
    );
}

/// Takes `v * w^H + w * v^H` from column `k`, and adds what it and its mirror image give to `y = a * u`.
#[inline(always)]
fn update_and_multiply<T: Scalar>(column: &mut [T], k: usize, v: &[T], w: &[T], u: &[T], y: &mut [T]) {
    let (of_v, of_w, of_column, first) = (w[k].conjugate(), v[k].conjugate(), u[k], k / CHUNK);
    let column = &mut column.as_chunks_mut::<CHUNK>().0[first..];
    let count = column.len();
    let [v, w, u] = [v, w, u].map(|vector| &vector.as_chunks::<CHUNK>().0[first..][..count]);
    let y = &mut y.as_chunks_mut::<CHUNK>().0[first..][..count];
    // The square on the diagonal holds its own mirror image.
    let before = y[0];
    let sum = sum_chunks(
        count,
        #[inline(always)]
        |at| {
            let (x, u) = (chunk(|i| column[at][i] - (of_v * v[at][i] + of_w * w[at][i])), u[at]);
            let sums = chunk(|i| y[at][i] + x[i] * of_column);
            (column[at], y[at]) = (x, sums);
            chunk(|i| x[i].conjugate() * u[i])
        },
    );
    y[0] = before;
    y[0][k % CHUNK] += sum;
}
