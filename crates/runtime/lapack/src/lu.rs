//! Gaussian elimination with partial pivoting.

use std::ops::Range;

use faer::MatMut;
use faer::reborrow::{Reborrow, ReborrowMut};
use num_traits::Float;

use crate::vector::{subtract_multiple, vectorised};
use crate::{SMALL, Scalar, Size};

/// Overwrites `a` with its LU factors. Row `i` was exchanged with row `pivots[i]`, counted from 1.
///
/// Returns the place, from 1, of the first pivot that is exactly zero; the factors are complete even then.
pub fn getrf<T: Scalar>(a: &mut [T], (rows, columns): Size, pivots: &mut [i32]) -> i32 {
    match (rows, columns) {
        // With constant sizes the loops unroll.
        (2, 2) => eliminate(&mut a[..4], (2, 2), 0..2, pivots),
        (3, 3) => eliminate(&mut a[..9], (3, 3), 0..3, pivots),
        (4, 4) => eliminate(&mut a[..16], (4, 4), 0..4, pivots),
        _ => halve(a, (rows, columns), 0..columns, pivots),
    }
    (0..rows.min(columns)).find(|i| a[i * columns + i].is_zero()).map_or(0, |i| i as i32 + 1)
}

/// Factors a panel of columns by halves, which turns most of the work into matrix products.
///
/// faer's own LU chooses other complex pivots than LAPACK, and does not go on past a zero pivot.
fn halve<T: Scalar>(a: &mut [T], (rows, columns): Size, panel: Range<usize>, pivots: &mut [i32]) {
    let (start, half) = (panel.start, (panel.end.min(rows) - panel.start) / 2);
    if half <= 4 || rows.min(columns) <= SMALL {
        return vectorised(
            #[inline(always)]
            || eliminate(a, (rows, columns), panel, pivots),
        );
    }
    halve(a, (rows, columns), start..start + half, pivots);
    let whole = MatMut::from_row_major_slice_mut(a, rows, columns);
    let (factored, mut right, below, rest) =
        whole.submatrix_mut(start, start, rows - start, panel.len()).split_at_mut(half, half);
    T::solve_lower(factored.rb(), false, true, right.rb_mut());
    T::subtract_product(rest, below.rb(), right.rb());
    halve(a, (rows, columns), start + half..panel.end, pivots);
}

/// Factors a panel of columns one at a time. Rows are exchanged whole.
#[inline(always)]
fn eliminate<T: Scalar>(a: &mut [T], (rows, columns): Size, panel: Range<usize>, pivots: &mut [i32]) {
    for j in panel.start..panel.end.min(rows) {
        let (mut best, mut largest) = (j, a[j * columns + j].size());
        for i in j + 1..rows {
            let size = a[i * columns + j].size();
            if size > largest {
                (best, largest) = (i, size);
            }
        }
        pivots[j] = best as i32 + 1;
        let (row, below) = a[j * columns..].split_at_mut(columns);
        if best != j {
            row.swap_with_slice(&mut below[(best - j - 1) * columns..][..columns]);
        }
        let pivot = row[j];
        if pivot.is_zero() {
            continue;
        }
        let (inverse, overflows) = (T::one().over(pivot), largest < Float::min_positive_value());
        for i in 0..rows - j - 1 {
            let other = &mut below[i * columns..][j..panel.end];
            let factor = if overflows { other[0].over(pivot) } else { other[0] * inverse };
            other[0] = factor;
            subtract_multiple(&mut other[1..], factor, &row[j + 1..]);
        }
    }
}

/// Overwrites `b` with the solution of a tridiagonal system, and the diagonals with its upper factor.
///
/// As in JAX, the three diagonals have one length, and `lower[0]` and the last of `upper` are unused.
/// Returns the place, from 1, of a pivot that is exactly zero.
pub fn gtsv<T: Scalar>(lower: &mut [T], diagonal: &mut [T], upper: &mut [T], b: &mut [T], columns: usize) -> i32 {
    if columns == 1 {
        solve_bands(lower, diagonal, upper, b, 1)
    } else {
        solve_bands(lower, diagonal, upper, b, columns)
    }
}

#[inline(always)]
fn solve_bands<T: Scalar>(lower: &mut [T], diagonal: &mut [T], upper: &mut [T], b: &mut [T], columns: usize) -> i32 {
    let n = diagonal.len();
    let (lower, upper, b) = (&mut lower[..n], &mut upper[..n], &mut b[..n * columns]);
    let Some(&(mut pivot)) = diagonal.first() else { return 0 };
    for i in 0..n - 1 {
        let (row, next) = b[i * columns..][..2 * columns].split_at_mut(columns);
        let (below, corner) = (lower[i + 1], diagonal[i + 1]);
        let factor;
        // An exchange fills a second upper diagonal, which takes the place of the lower one.
        if pivot.size() >= below.size() {
            if pivot.is_zero() {
                return i as i32 + 1;
            }
            factor = below.over(pivot);
            pivot = corner - factor * upper[i];
            if i + 2 < n {
                lower[i + 1] = T::zero();
            }
        } else {
            factor = pivot.over(below);
            pivot = upper[i] - factor * corner;
            (diagonal[i], upper[i]) = (below, corner);
            if i + 2 < n {
                lower[i + 1] = upper[i + 1];
                upper[i + 1] *= -factor;
            }
            row.swap_with_slice(next);
        }
        diagonal[i + 1] = pivot;
        subtract_multiple(next, factor, row);
    }
    if pivot.is_zero() {
        return n as i32;
    }
    if columns == 1 {
        // The last two unknowns stay in registers, and no division waits for them.
        let (mut next, mut after) = (T::zero(), T::zero());
        for i in (0..n).rev() {
            let x = if i + 2 < n { b[i] - lower[i + 1] * after } else { b[i] };
            let x = x.over(diagonal[i]);
            (next, after) = (if i + 1 < n { x - upper[i].over(diagonal[i]) * next } else { x }, next);
            b[i] = next;
        }
        return 0;
    }
    for i in (0..n).rev() {
        let (row, solved) = b[i * columns..].split_at_mut(columns);
        if i + 2 < n {
            subtract_multiple(row, lower[i + 1], &solved[columns..]);
        }
        subtract_multiple(row, upper[i], solved);
        row.iter_mut().for_each(|x| *x = x.over(diagonal[i]));
    }
    0
}
