//! Gaussian elimination with partial pivoting.

use std::ops::Range;

use num_traits::Float;

use super::triangular::Triangle;
use crate::product::Update;
use crate::vector::{subtract_multiple, vectorised};
use crate::view::ViewMut;
use crate::{SMALL, Scalar, Size, Workspace};

/// Overwrites `a` with its LU factors. Row `i` was exchanged with row `pivots[i]`, counted from 1.
///
/// Returns the place, from 1, of the first pivot that is exactly zero; the factors are complete even then.
pub fn getrf<T: Scalar>(a: &mut [T], (rows, columns): Size, pivots: &mut [i32], workspace: Workspace) -> i32 {
    match (rows, columns) {
        // With constant sizes the loops unroll.
        (2, 2) => eliminate(&mut a[..4], (2, 2), 0..2, pivots),
        (3, 3) => eliminate(&mut a[..9], (3, 3), 0..3, pivots),
        (4, 4) => eliminate(&mut a[..16], (4, 4), 0..4, pivots),
        _ => halve(a, (rows, columns), 0..columns, pivots, &workspace),
    }
    (0..rows.min(columns)).find(|i| a[i * columns + i].is_zero()).map_or(0, |i| i as i32 + 1)
}

/// Factors a panel of columns by halves, which turns most of the work into matrix products.
fn halve<T: Scalar>(
    a: &mut [T],
    (rows, columns): Size,
    panel: Range<usize>,
    pivots: &mut [i32],
    workspace: &Workspace,
) {
    let (start, half) = (panel.start, (panel.end.min(rows) - panel.start) / 2);
    if half <= 4 || rows.min(columns) <= SMALL {
        return vectorised(
            #[inline(always)]
            || eliminate(a, (rows, columns), panel, pivots),
        );
    }
    halve(a, (rows, columns), start..start + half, pivots, workspace);
    let (left, right) = ViewMut::by_rows(a, (rows, columns)).part(start..rows, panel.clone()).split_columns(half);
    let ((factored, below), (mut top, rest)) = (left.split_rows(half), right.split_rows(half));
    Triangle { entries: factored.view(), lower: true, unit: true }.solve(top.reborrow(), workspace);
    workspace.multiply(Update::Subtract, rest, below.view(), top.view());
    halve(a, (rows, columns), start + half..panel.end, pivots, workspace);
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
