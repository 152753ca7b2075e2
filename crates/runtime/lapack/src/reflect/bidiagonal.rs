//! The reduction of a matrix to a real upper bidiagonal one, by reflectors on both sides.
//!
//! Its time goes into reading the matrix, so each step passes over it once. The product with the reflector of a row
//! is summed while that row is still being found, and scaled afterwards.

use super::{reflector, spell_out};
use crate::columns::{Columns, matrix_bytes};
use crate::vector::{CHUNK, chunk, chunk_start, subtract_multiple, sum_chunks, vectorised};
use crate::{Bytes, Scalar, Workspace};

/// The end of a row is dropped if it is this small, since its products with the matrix might underflow.
const NEGLIGIBLE: f64 = 1e-100;

/// The workspace of [`reduce`].
pub fn workspace<W: Scalar>(rows: usize) -> Bytes {
    matrix_bytes::<W>([(rows, 1); 3])
}

/// Reduces a matrix whose largest entry is near 1, and that is no wider than it is tall.
///
/// The diagonal and the reflectors of the columns are left in `matrix`. The other diagonal and the reflectors of the
/// rows are left below the diagonal of `mirror`, as columns of the adjoint.
pub fn reduce<W: Scalar<Part = f64>>(
    matrix: &mut Columns<W>,
    mirror: &mut Columns<W>,
    [left_tau, right_tau]: [&mut [W]; 2],
    mut workspace: Workspace,
) {
    let (rows, n) = (matrix.rows, matrix.columns);
    // The matrix has yet to lose `y * v^H`, for the reflector `v` of the last row. `next` is to take the place of `y`.
    let [u, mut y, mut next] = workspace.take::<W, 3>([matrix.height; 3]);
    vectorised(
        #[inline(always)]
        || {
            for j in 0..n {
                let (column, first) = (matrix.column_mut(j), chunk_start(j));
                subtract_multiple(&mut column[first..], W::one(), &y[first..]);
                left_tau[j] = reflector(&mut column[j..rows]);
                let Some(tau) = right_tau.get_mut(j) else { return };
                let (u, sums) = (spell_out(column, j, u), &mut next[first..]);
                sums.fill(W::zero());
                for k in j + 1..n {
                    let of_y = if j == 0 { W::zero() } else { mirror[(k, j - 1)].conjugate() };
                    let column = &mut matrix.column_mut(k)[first..];
                    let of_u = left_tau[j].conjugate() * subtract_and_dot(column, of_y, &y[first..], u);
                    mirror[(k, j)] = (column[j - first] - of_u).conjugate();
                    subtract_and_add(column, of_u, u, if k == j + 1 { W::zero() } else { mirror[(k, j)] }, sums);
                }
                let row = &mut mirror.column_mut(j)[j + 1..n];
                let (alpha, is_done) = (row[0], row[1..].iter().all(|x| x.size() < NEGLIGIBLE));
                if is_done {
                    row[1..].fill(W::zero());
                }
                *tau = reflector(row);
                let inverse = if is_done { W::zero() } else { W::one().over(alpha - row[0]) };
                sums.iter_mut().zip(&matrix.column(j + 1)[first..]).for_each(|(y, &x)| *y = *tau * (x + *y * inverse));
                std::mem::swap(&mut y, &mut next);
            }
        },
    );
}

/// `column -= factor * y`, and then `u^H * column`.
#[inline(always)]
fn subtract_and_dot<W: Scalar>(column: &mut [W], factor: W, y: &[W], u: &[W]) -> W {
    let column = column.as_chunks_mut::<CHUNK>().0;
    let [y, u] = [y, u].map(|vector| &vector.as_chunks::<CHUNK>().0[..column.len()]);
    sum_chunks(
        column.len(),
        #[inline(always)]
        |at| {
            let (x, u) = (chunk(|i| column[at][i] - factor * y[at][i]), u[at]);
            column[at] = x;
            chunk(|i| u[i].conjugate() * x[i])
        },
    )
}

/// `column -= factor * u`, and then `sums += weight * column`.
#[inline(always)]
fn subtract_and_add<W: Scalar>(column: &mut [W], factor: W, u: &[W], weight: W, sums: &mut [W]) {
    let (column, sums) = (column.as_chunks_mut::<CHUNK>().0, sums.as_chunks_mut::<CHUNK>().0);
    for ((column, sums), u) in column.iter_mut().zip(sums).zip(u.as_chunks::<CHUNK>().0) {
        let x = chunk(|i| column[i] - factor * u[i]);
        (*column, *sums) = (x, chunk(|i| sums[i] + weight * x[i]));
    }
}
