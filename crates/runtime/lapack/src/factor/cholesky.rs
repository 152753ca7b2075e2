//! Cholesky factors.

use std::ops::Range;

use num_traits::{Float, Zero};

use super::triangular::Triangle;
use crate::columns::{Columns, matrix_bytes};
use crate::product::Update;
use crate::vector::{CHUNK, chunk_start, vectorised};
use crate::{Bytes, Scalar, Workspace};

/// The largest order that is not halved.
const BLOCK: usize = 96;

/// The workspace of [`potrf`] and [`cholesky`].
pub fn potrf_workspace<T: Scalar>(n: usize) -> Bytes {
    matrix_bytes::<T>([(n, n)])
}

/// Overwrites one triangle of the Hermitian `a` with its Cholesky factor, and leaves the other alone.
///
/// Returns the order of the first leading minor that is not positive, or is NaN. An infinite pivot is positive.
pub fn potrf<T: Scalar>(a: &mut [T], n: usize, lower: bool, mut workspace: Workspace) -> i32 {
    // The upper factor is the transpose of the lower factor of the transpose.
    let [row_stride, column_stride] = if lower { [n, 1] } else { [1, n] };
    let [mut matrix] = workspace.matrices([(n, n)]);
    let triangle = |j: usize| (j..n).map(move |i| (i * row_stride + j * column_stride, (i, j)));
    (0..n).for_each(|j| triangle(j).for_each(|(outer, inner)| matrix[inner] = a[outer]));
    let outcome = halve(&mut matrix, 0..n, &workspace);
    (0..n).for_each(|j| triangle(j).for_each(|(outer, inner)| a[outer] = matrix[inner]));
    outcome.map_or_else(|index| index as i32 + 1, |()| 0)
}

/// HLO's `cholesky`: [`potrf`] with zeros in the other triangle, or NaN throughout if there is no factor.
pub fn cholesky<T: Scalar>(a: &mut [T], n: usize, lower: bool, workspace: Workspace) {
    if potrf(a, n, lower, workspace) != 0 {
        return a.fill(T::not_a_number());
    }
    for i in 0..n {
        a[i * n..][if lower { i + 1..n } else { 0..i }].fill(T::zero());
    }
}

/// Factors a block on the diagonal, or gives the index of a bad pivot. What is above the diagonal is spoilt.
fn halve<T: Scalar>(matrix: &mut Columns<T>, block: Range<usize>, workspace: &Workspace) -> Result<(), usize> {
    if block.len() <= BLOCK {
        return vectorised(
            #[inline(always)]
            || factor_block(matrix, block),
        );
    }
    let half = (block.len() / 2).next_multiple_of(4 * CHUNK);
    halve(matrix, block.start..block.start + half, workspace)?;
    let (left, right) = matrix.view_mut().part(block.clone(), block.clone()).split_columns(half);
    let ((factored, mut below), (_, rest)) = (left.split_rows(half), right.split_rows(half));
    let triangle = Triangle { entries: factored.view().conjugated(), lower: true, unit: false };
    triangle.solve(below.reborrow().transposed(), workspace);
    workspace.multiply(Update::SubtractLower, rest, below.view(), below.view().adjoint());
    halve(matrix, block.start + half..block.end, workspace)
}

/// Finds each column of the factor from those before it.
#[inline(always)]
fn factor_block<T: Scalar>(matrix: &mut Columns<T>, block: Range<usize>) -> Result<(), usize> {
    let (height, end) = (matrix.height, block.end.next_multiple_of(CHUNK));
    for j in block.clone() {
        let (done, column) =
            matrix.data[block.start * height..(j + 1) * height].split_at_mut((j - block.start) * height);
        let mut first = chunk_start(j);
        while first + 4 * CHUNK <= end {
            first += subtract_earlier::<T, { 4 * CHUNK }>(done, j - block.start, column, j, first);
        }
        while first < end {
            first += subtract_earlier::<T, CHUNK>(done, j - block.start, column, j, first);
        }
        let square = column[j].parts().0;
        if square <= Zero::zero() || square.is_nan() {
            return Err(j);
        }
        let root = square.sqrt();
        column[chunk_start(j)..end].iter_mut().for_each(|x| *x = x.times(root.recip()));
        column[j] = T::real(root);
    }
    Ok(())
}

/// Subtracts what `count` columns that are `done` contribute to `ROWS` rows of column `j`. Returns `ROWS`.
#[inline(always)]
fn subtract_earlier<T: Scalar, const ROWS: usize>(
    done: &[T],
    count: usize,
    column: &mut [T],
    j: usize,
    first: usize,
) -> usize {
    let (mut sums, height) = ([T::zero(); ROWS], column.len());
    for k in 0..count {
        let (earlier, factor) = (&done[k * height + first..][..ROWS], done[k * height + j].conjugate());
        (0..ROWS).for_each(|i| sums[i] += factor * earlier[i]);
    }
    column[first..][..ROWS].iter_mut().zip(sums).for_each(|(x, sum)| *x -= sum);
    ROWS
}
