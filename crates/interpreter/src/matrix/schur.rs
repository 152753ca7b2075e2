//! Eigenvalues of a general matrix, by the shifted QR iteration in complex numbers.

use hlolift_ir::Result;
use num_complex::Complex64;

use super::{Matrix, Rotation, norm};
use crate::meter::Meter;
use crate::scalar::Field;

const MOST_STEPS_FOR_A_VALUE: usize = 300;

/// Each vector is a column of unit length, whose largest entry is real. LAPACK promises no order of the values.
pub struct Eigen {
    pub values: Vec<Complex64>,
    pub left: Matrix<Complex64>,
    pub right: Matrix<Complex64>,
}

/// `geev`, unless the iteration does not converge.
pub fn eigen(meter: &Meter, mut a: Matrix<Complex64>, is_real: bool) -> Result<Option<Eigen>> {
    let size = norm(a.entries.iter().copied()).max(f64::MIN_POSITIVE);
    a.entries.iter_mut().for_each(|entry| *entry /= size);
    let Some(basis) = triangulate(meter, &mut a)? else { return Ok(None) };
    let mut eigen = Eigen {
        values: (0..a.rows).map(|at| a[(at, at)] * size).collect(),
        left: vectors(&a.adjoint(), true, &basis),
        right: vectors(&a, false, &basis),
    };
    if is_real {
        eigen = pair_conjugates(&eigen, size);
    }
    Ok(Some(eigen))
}

/// Makes `a` upper triangular by a change of basis, and returns the basis.
fn triangulate(meter: &Meter, a: &mut Matrix<Complex64>) -> Result<Option<Matrix<Complex64>>> {
    let order = a.rows;
    let mut basis = Matrix::identity(order, order);
    // Changes the basis by the rotation of two neighbouring axes that turns `(x, y)` into `(r, 0)`.
    let mut rotate = |a: &mut Matrix<Complex64>, row: usize, x: Complex64, y: Complex64| {
        if y != Complex64::ZERO {
            let length = norm([x, y].into_iter());
            let rotation = Rotation { cosine: x / length, sine: y / length };
            a.rotate_rows(row, row + 1, rotation);
            a.rotate_columns(row, row + 1, rotation);
            basis.rotate_columns(row, row + 1, rotation);
        }
    };
    for column in 0..order {
        for row in (column + 1..order - 1).rev() {
            rotate(a, row, a[(row, column)], a[(row + 1, column)]);
        }
    }
    for last in (1..order).rev() {
        for step in 1.. {
            let first = (1..=last).rev().find(|&row| a[(row, row - 1)].norm() <= f64::EPSILON).unwrap_or(0);
            if first == last {
                break;
            }
            if step > MOST_STEPS_FOR_A_VALUE {
                return Ok(None);
            }
            meter.spend(order * (last - first))?;
            // Now and then an arbitrary shift breaks the symmetry on which Wilkinson's can stall.
            let nudge =
                if step % 10 == 0 { Complex64::new(0.75, 0.4) * a[(last, last - 1)].norm() } else { 0.0.into() };
            rotate(a, first, a[(first, first)] - wilkinson_shift(a, last) - nudge, a[(first + 1, first)]);
            for row in first + 1..last {
                rotate(a, row, a[(row, row - 1)], a[(row + 1, row - 1)]);
            }
        }
    }
    Ok(Some(basis))
}

/// The eigenvalue of the block of order 2 that ends at `last`, nearer to its last entry.
fn wilkinson_shift(a: &Matrix<Complex64>, last: usize) -> Complex64 {
    let half_gap = (a[(last - 1, last - 1)] - a[(last, last)]) / 2.0;
    let root = (half_gap * half_gap + a[(last - 1, last)] * a[(last, last - 1)]).sqrt();
    a[(last, last)] + std::cmp::min_by(half_gap + root, half_gap - root, |x, y| x.norm().total_cmp(&y.norm()))
}

/// The eigenvectors of a triangular matrix of unit norm, by substitution, in the original basis.
fn vectors(triangle: &Matrix<Complex64>, is_lower: bool, basis: &Matrix<Complex64>) -> Matrix<Complex64> {
    let order = triangle.rows;
    let mut vectors = Matrix::identity(order, order);
    for column in 0..order {
        let mut x = vec![Complex64::ZERO; order];
        x[column] = Complex64::ONE;
        let rows: Vec<_> = if is_lower { (column + 1..order).collect() } else { (0..column).rev().collect() };
        for row in rows {
            let gap = triangle[(column, column)] - triangle[(row, row)];
            let sum: Complex64 = (0..order).map(|at| triangle[(row, at)] * x[at]).sum();
            x[row] = sum.over(if gap.norm() < f64::EPSILON { f64::EPSILON.into() } else { gap });
            normalize(&mut x);
        }
        let mut x: Vec<_> = (0..order).map(|row| (0..order).map(|at| basis[(row, at)] * x[at]).sum()).collect();
        normalize(&mut x);
        (0..order).for_each(|row| vectors[(row, column)] = x[row]);
    }
    vectors
}

fn normalize(x: &mut [Complex64]) {
    let largest = x.iter().copied().max_by(|a, b| a.norm().total_cmp(&b.norm())).unwrap_or_default();
    let factor = largest.conj() / largest.norm() / norm(x.iter().copied());
    x.iter_mut().for_each(|entry| *entry *= factor);
}

/// Restores what rounding hides of a real matrix: each value is exactly real, with real vectors, or
/// is followed by its exact conjugate, the one above the real axis first.
fn pair_conjugates(eigen: &Eigen, size: f64) -> Eigen {
    let order = eigen.values.len();
    let mut result = Eigen { values: Vec::new(), left: eigen.left.clone(), right: eigen.right.clone() };
    let mut push = |from: usize, change: fn(Complex64) -> Complex64| {
        for (source, target) in [(&eigen.left, &mut result.left), (&eigen.right, &mut result.right)] {
            let length = norm(source.column(from).map(change));
            (0..order).for_each(|row| target[(row, result.values.len())] = change(source[(row, from)]) / length);
        }
        result.values.push(change(eigen.values[from]));
    };
    let mut waiting: Vec<usize> = (0..order).collect();
    while let Some(&next) = waiting.first() {
        let value = eigen.values[next];
        let distance = |at: usize| (eigen.values[at] - value.conj()).norm();
        let partner = waiting.iter().copied().min_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap_or(next);
        if partner == next || value.im.abs() <= 16.0 * f64::EPSILON * size {
            push(next, |z| z.re.into());
            waiting.remove(0);
        } else {
            let upper = if value.im > 0.0 { next } else { partner };
            push(upper, |z| z);
            push(upper, |z| z.conj());
            waiting.retain(|&at| at != next && at != partner);
        }
    }
    result
}
