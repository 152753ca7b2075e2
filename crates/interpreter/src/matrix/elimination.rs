//! Gaussian elimination and its kin. An `info` is 0, or the number, from 1, of the pivot that failed.

use hlolift_ir::{Transposition, TriangularSolve};

use super::Matrix;
use crate::scalar::Field;

/// `getrf`: overwrites `a` with L and U, and returns the row swapped in at each step, and `info`.
pub fn factor_lu<T: Field>(a: &mut Matrix<T>) -> (Vec<usize>, usize) {
    let (mut pivots, mut info) = (Vec::new(), 0);
    for step in 0..a.rows.min(a.columns) {
        // LAPACK takes the first of the entries with the largest |re| + |im|.
        let size = |row: usize| a[(row, step)].l1_norm();
        let pivot = (step..a.rows).fold(step, |best, row| if size(row) > size(best) { row } else { best });
        pivots.push(pivot);
        a.swap_rows(step, pivot);
        if a[(step, step)].is_zero() {
            info = if info == 0 { step + 1 } else { info };
            continue;
        }
        for row in step + 1..a.rows {
            a[(row, step)] = a[(row, step)].over(a[(step, step)]);
            a.subtract_row(row, a[(row, step)], step, step + 1);
        }
    }
    (pivots, info)
}

/// `potrf`: overwrites the lower triangle with its factor, and returns `info`.
pub fn factor_cholesky<T: Field>(a: &mut Matrix<T>) -> usize {
    for column in 0..a.rows {
        for row in column..a.rows {
            let rest = a[(row, column)] - (0..column).map(|k| a[(row, k)] * a[(column, k)].conj()).sum();
            if row > column {
                a[(row, column)] = rest.unscaled(a[(column, column)].re());
            } else if rest.re() > 0.0 {
                a[(row, column)] = T::of(rest.re().sqrt());
            } else {
                a[(row, column)] = T::of(rest.re());
                return column + 1;
            }
        }
    }
    0
}

/// `trsm`: solves `op(a) x = b` or `x op(a) = b`, reading only one triangle of `a`.
pub fn solve_triangular<T: Field>(attributes: TriangularSolve, a: &Matrix<T>, b: Matrix<T>) -> Matrix<T> {
    let TriangularSolve { left_side, lower, unit_diagonal, transpose_a } = attributes;
    let (a, lower) = match transpose_a {
        Transposition::NoTranspose => (a.clone(), lower),
        Transposition::Transpose => (a.transposed(), !lower),
        Transposition::Adjoint => (a.adjoint(), !lower),
    };
    if left_side {
        substitute(&a, lower, unit_diagonal, b)
    } else {
        substitute(&a.transposed(), !lower, unit_diagonal, b.transposed()).transposed()
    }
}

fn substitute<T: Field>(a: &Matrix<T>, lower: bool, unit_diagonal: bool, mut x: Matrix<T>) -> Matrix<T> {
    let row_at = |step: usize| if lower { step } else { a.rows - 1 - step };
    for step in 0..a.rows {
        let row = row_at(step);
        for solved in (0..step).map(row_at) {
            x.subtract_row(row, a[(row, solved)], solved, 0);
        }
        if !unit_diagonal {
            (0..x.columns).for_each(|column| x[(row, column)] = x[(row, column)].over(a[(row, row)]));
        }
    }
    x
}

/// `gtsv`: overwrites `b` with the solution and the diagonals with those of U, and returns `info`.
///
/// Entry `i` of each diagonal is in row `i`, so the first of `lower` and the last of `upper` are not read.
/// Swapping rows gives U a second superdiagonal, which takes the place of `lower`.
pub fn solve_tridiagonal<T: Field>(lower: &mut [T], diagonal: &mut [T], upper: &mut [T], b: &mut Matrix<T>) -> usize {
    let order = diagonal.len();
    for (row, next) in (1..order).map(|next| (next - 1, next)) {
        let has_third = next + 1 < order;
        let mut top = [diagonal[row], upper[row], T::zero()];
        let mut bottom = [lower[next], diagonal[next], if has_third { upper[next] } else { T::zero() }];
        if top[0].l1_norm() < bottom[0].l1_norm() {
            std::mem::swap(&mut top, &mut bottom);
            b.swap_rows(row, next);
        }
        if top[0].is_zero() {
            return row + 1;
        }
        let factor = bottom[0].over(top[0]);
        b.subtract_row(next, factor, row, 0);
        (diagonal[row], upper[row], diagonal[next]) = (top[0], top[1], bottom[1] - factor * top[1]);
        if has_third {
            (lower[next], upper[next]) = (top[2], bottom[2] - factor * top[2]);
        }
    }
    if diagonal.last().is_some_and(|pivot| pivot.is_zero()) {
        return order;
    }
    for row in (0..order).rev() {
        if row + 1 < order {
            b.subtract_row(row, upper[row], row + 1, 0);
        }
        if row + 2 < order {
            b.subtract_row(row, lower[row + 1], row + 2, 0);
        }
        (0..b.columns).for_each(|column| b[(row, column)] = b[(row, column)].over(diagonal[row]));
    }
    0
}

/// JAX's solve of a tridiagonal system that may be singular.
///
/// Pivots are chosen relative to their rows, and one that would make the solution overflow is moved away from zero.
/// `epsilon` and `least` are the precision and the least normal number of the element type.
pub fn solve_perturbed<T: Field>([lower, diagonal, upper]: [&[T]; 3], b: &mut Matrix<T>, epsilon: f64, least: f64) {
    let order = diagonal.len();
    let above = |row: usize| if row + 1 < order { upper[row] } else { T::zero() };
    let weight = |row: [T; 3]| row.iter().map(|entry| entry.abs()).sum::<f64>();
    // Each row of U, from its diagonal on.
    let mut rows = vec![[diagonal[0], above(0), T::zero()]];
    let mut top_weight = weight(rows[0]);
    for next in 1..order {
        let (top, mut bottom) = (&mut rows[next - 1], [lower[next], diagonal[next], above(next)]);
        let bottom_weight = weight(bottom);
        let exchanges =
            !bottom[0].is_zero() && (top[0].is_zero() || bottom[0].abs() / bottom_weight > top[0].abs() / top_weight);
        if exchanges {
            std::mem::swap(top, &mut bottom);
            b.swap_rows(next - 1, next);
        }
        let factor = if bottom[0].is_zero() { T::zero() } else { bottom[0].over(top[0]) };
        b.subtract_row(next, factor, next - 1, 0);
        let rest = [bottom[1] - factor * top[1], bottom[2] - factor * top[2], T::zero()];
        top_weight = if exchanges { weight(rest) } else { bottom_weight };
        rows.push(rest);
    }
    // JAX leaves the last row but one out of this.
    let entries = rows[..order.saturating_sub(2)].iter().flatten().copied();
    let largest = entries.chain([diagonal[0], above(0), rows[order - 1][0]]).fold(0.0, |most, x| x.abs().max(most));
    for (row, &[mut pivot, second, third]) in rows.iter().enumerate().rev() {
        for (known, factor) in (row + 1..order).zip([second, third]) {
            b.subtract_row(row, factor, known, 0);
        }
        let safe = (0..b.columns).fold(0.0, |most, column| b[(row, column)].abs().max(most)) * least;
        let mut nudge = (epsilon * largest).max(least).copysign(pivot.re());
        while pivot.is_zero() || pivot.abs() < safe.min(1.0) {
            (pivot, nudge) = (pivot + T::of(nudge), 2.0 * nudge);
        }
        (0..b.columns).for_each(|column| b[(row, column)] = b[(row, column)].over(pivot));
    }
}
