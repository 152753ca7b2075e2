//! Tridiagonal systems. As in JAX, entry `i` of each diagonal is in row `i`, so that the first of `lower` and the last
//! of `upper` are unused.

use num_traits::{Float, One, Zero};

use crate::vector::subtract_multiple;
use crate::workspace::{Bytes, bytes};
use crate::{Scalar, Workspace};

/// Overwrites `b` with the solution of a tridiagonal system, and the diagonals with its upper factor.
///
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

/// The workspace of [`gtsv_perturbed`].
pub fn gtsv_perturbed_workspace<T: Scalar>(n: usize) -> Bytes {
    bytes::<T>([n, n, n])
}

/// Overwrites `b` with the solution of a system that may be singular, for inverse iteration.
///
/// Pivots are chosen relative to their rows, and one that would make the solution overflow is moved away from zero.
pub fn gtsv_perturbed<T: Scalar>(bands: [&[T]; 3], b: &mut [T], columns: usize, mut workspace: Workspace) {
    let ([lower, diagonal, upper], n) = (bands, bands[1].len());
    if b.is_empty() {
        return;
    }
    let factor = workspace.take::<T, 3>([n, n, n]);
    let upper = |i: usize| if i + 1 < n { upper[i] } else { T::zero() };
    let weight = |row: [T; 3]| row[0].modulus() + row[1].modulus() + row[2].modulus();
    let mut top = [diagonal[0], upper(0), T::zero()];
    let (mut top_weight, mut largest) = (weight(top), top[0].modulus().max(top[1].modulus()));
    for i in 0..n - 1 {
        let (row, next) = b[i * columns..][..2 * columns].split_at_mut(columns);
        let mut bottom = [lower[i + 1], diagonal[i + 1], upper(i + 1)];
        let (bottom_weight, is_done) = (weight(bottom), bottom[0].is_zero());
        let exchanges =
            !is_done && (top[0].is_zero() || bottom[0].modulus() / bottom_weight > top[0].modulus() / top_weight);
        if exchanges {
            std::mem::swap(&mut top, &mut bottom);
            row.swap_with_slice(next);
        }
        (0..3).for_each(|band| factor[band][i] = top[band]);
        if i + 2 < n {
            largest = top.iter().fold(largest, |largest, x| largest.max(x.modulus()));
        }
        let multiple = if is_done { T::zero() } else { bottom[0].over(top[0]) };
        subtract_multiple(next, multiple, row);
        top = [bottom[1] - multiple * top[1], bottom[2] - multiple * top[2], T::zero()];
        top_weight = if exchanges { weight(top) } else { bottom_weight };
    }
    factor[0][n - 1] = top[0];
    let least = T::Part::min_positive_value();
    let nudge = (largest.max(top[0].modulus()) * Float::epsilon()).max(least);
    for i in (0..n).rev() {
        let (row, solved) = b[i * columns..].split_at_mut(columns);
        for (band, known) in factor[1..].iter().zip(solved.chunks(columns)) {
            subtract_multiple(row, band[i], known);
        }
        let safe = row.iter().fold(T::Part::zero(), |largest, x| largest.max(x.modulus())) * least;
        let mut pivot = factor[0][i];
        let mut nudge = T::real(nudge.copysign(pivot.parts().0));
        while pivot.is_zero() || pivot.modulus() < safe.min(One::one()) {
            (pivot, nudge) = (pivot + nudge, nudge + nudge);
        }
        row.iter_mut().for_each(|x| *x = x.over(pivot));
    }
}
