//! Cholesky factors and triangular solves.

use faer::{MatMut, MatRef};
use num_traits::{Float, Zero};

use crate::scratch::with_buffers;
use crate::vector::{CHUNK, chunk_start, dot, padded, subtract_multiple, vectorised};
use crate::{SMALL, Scalar, Size};

/// The largest order at which plain loops find a Cholesky factor sooner than faer.
const FACTORED: usize = 96;

/// Overwrites one triangle of the Hermitian `a` with its Cholesky factor, and leaves the other alone.
///
/// Returns the order of the first leading minor that is not positive.
pub fn potrf<T: Scalar>(a: &mut [T], n: usize, lower: bool) -> i32 {
    // The upper factor is the transpose of the lower factor of the transpose.
    let (height, [row_stride, column_stride]) = (padded(n), if lower { [n, 1] } else { [1, n] });
    let outcome = with_buffers([height * n], |[columns]| {
        let triangle = |j: usize| (j..n).map(move |i| (i * row_stride + j * column_stride, j * height + i));
        (0..n).for_each(|j| triangle(j).for_each(|(outer, inner)| columns[inner] = a[outer]));
        let outcome = if n > FACTORED {
            T::factor_lower(MatMut::from_column_major_slice_with_stride_mut(columns, n, n, height))
        } else {
            vectorised(
                #[inline(always)]
                || {
                    for j in 0..n {
                        let (done, column) = columns[..(j + 1) * height].split_at_mut(j * height);
                        factor_column(done, column, j)?;
                    }
                    Ok(())
                },
            )
        };
        (0..n).for_each(|j| triangle(j).for_each(|(outer, inner)| a[outer] = columns[inner]));
        outcome
    });
    outcome.map_or_else(|index| index as i32 + 1, |()| 0)
}

/// Turns column `j` of the matrix into that of the lower factor, given the columns before it.
#[inline(always)]
fn factor_column<T: Scalar>(done: &[T], column: &mut [T], j: usize) -> Result<(), usize> {
    let height = column.len();
    for first in (chunk_start(j)..height).step_by(CHUNK) {
        let mut sums = [T::zero(); CHUNK];
        for k in 0..j {
            let (earlier, factor) = (&done[k * height + first..][..CHUNK], done[k * height + j].conjugate());
            (0..CHUNK).for_each(|i| sums[i] += factor * earlier[i]);
        }
        column[first..][..CHUNK].iter_mut().zip(sums).for_each(|(x, sum)| *x -= sum);
    }
    let square = column[j].parts().0;
    if square <= Zero::zero() || square.is_nan() {
        return Err(j);
    }
    let root = square.sqrt();
    column[chunk_start(j)..].iter_mut().for_each(|x| *x = x.times(root.recip()));
    column[j] = T::new(root, Zero::zero());
    Ok(())
}

/// HLO's `cholesky`: [`potrf`] with zeros in the other triangle, or NaN throughout if there is no factor.
pub fn cholesky<T: Scalar>(a: &mut [T], n: usize, lower: bool) {
    if potrf(a, n, lower) != 0 {
        return a.fill(T::not_a_number());
    }
    for i in 0..n {
        a[i * n..][if lower { i + 1..n } else { 0..i }].fill(T::zero());
    }
}

/// Which triangular system [`trsm`] solves.
#[derive(Clone, Copy, Debug)]
pub struct Solve {
    /// `a * x = b`, rather than `x * a = b`.
    pub left: bool,
    /// The triangle of `a` that is read.
    pub lower: bool,
    /// The diagonal is taken as ones, and not read.
    pub unit: bool,
    /// `a` enters transposed.
    pub transpose: bool,
    /// `a` enters conjugated.
    pub conjugate: bool,
}

/// Overwrites `b`, of the given size, with the solution of a triangular system.
pub fn trsm<T: Scalar>(solve: Solve, a: &[T], b: &mut [T], (rows, columns): Size) {
    if b.is_empty() {
        return;
    }
    // A system on the right is the transpose of one on the left.
    let (n, count) = if solve.left { (rows, columns) } else { (columns, rows) };
    let transpose = solve.transpose == solve.left;
    let forward = solve.lower != transpose;
    if count > 2 && n * n * count > SMALL * SMALL * 4 {
        let (a, b) = (MatRef::from_row_major_slice(a, n, n), MatMut::from_row_major_slice_mut(b, rows, columns));
        let (a, b) = (if transpose { a.transpose() } else { a }, if solve.left { b } else { b.transpose_mut() });
        let (a, b) = if forward { (a, b) } else { (a.reverse_rows_and_cols(), b.reverse_rows_mut()) };
        return T::solve_lower(a, solve.conjugate, solve.unit, b);
    }
    let solve = Solve { transpose, ..solve };
    match (n, count) {
        // With constant sizes the loops unroll.
        (2, 1) => substitute(solve, a, b, 2, 1),
        (3, 1) => substitute(solve, a, b, 3, 1),
        (4, 1) => substitute(solve, a, b, 4, 1),
        _ => vectorised(
            #[inline(always)]
            || substitute(solve, a, b, n, count),
        ),
    }
}

/// Solves for `count` vectors of `n` unknowns, which are the columns of `b` for a system on the left, and its rows
/// for the transpose of one on the right.
#[inline(always)]
fn substitute<T: Scalar>(solve: Solve, a: &[T], b: &mut [T], n: usize, count: usize) {
    let (transpose, forward) = (solve.transpose, solve.lower != solve.transpose);
    let entry = |x: T| if solve.conjugate { x.conjugate() } else { x };
    let divide = |x: T, i: usize| if solve.unit { x } else { x.over(entry(a[i * n + i])) };
    let order = (0..n).map(|step| if forward { step } else { n - 1 - step });
    // The part of row `i` of `a` that lies in its triangle, off the diagonal.
    let beside = |i: usize| if solve.lower { 0..i } else { i + 1..n };
    if solve.left && count > 1 {
        for i in order {
            let (before, rest) = b.split_at_mut(i * count);
            let (row, after) = rest.split_at_mut(count);
            let (solved, known) = if forward { (before, 0..i) } else { (after, i + 1..n) };
            for (place, k) in known.enumerate() {
                let factor = entry(a[if transpose { k * n + i } else { i * n + k }]);
                subtract_multiple(row, factor, &solved[place * count..]);
            }
            row.iter_mut().for_each(|x| *x = divide(*x, i));
        }
        return;
    }
    // Each vector of unknowns is contiguous, and both forms below read `a` along its rows.
    for x in (0..count).map(|vector| vector * n) {
        let x = &mut b[x..][..n];
        for i in order.clone() {
            let row = &a[i * n..][beside(i)];
            if transpose {
                let known = divide(x[i], i);
                x[i] = known;
                x[beside(i)].iter_mut().zip(row).for_each(|(x, &a)| *x -= entry(a) * known);
            } else {
                x[i] = divide(x[i] - dot(row, &x[beside(i)], entry), i);
            }
        }
    }
}
