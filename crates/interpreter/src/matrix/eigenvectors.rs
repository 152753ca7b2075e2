//! Eigenvalues and eigenvectors of a general matrix, from its Schur form.

use hlolift_ir::Result;
use num_complex::Complex64;

use super::schur::{self, Schur};
use super::{Matrix, norm};
use crate::meter::Meter;
use crate::scalar::Field;

/// Balancing usually settles in two or three.
const MOST_SWEEPS: usize = 64;

/// Each vector is a column of unit length, whose largest entry is real. LAPACK promises no order of the values.
pub struct Eigen {
    pub values: Vec<Complex64>,
    pub left: Matrix<Complex64>,
    pub right: Matrix<Complex64>,
}

/// `geev`, unless the iteration does not converge. `is_real` says whether `T` is.
pub fn eigen<T: Field>(meter: &Meter, mut a: Matrix<T>, is_real: bool) -> Result<Option<Eigen>> {
    let (order, scale) = (a.rows, a.normalize());
    let weights = balance(&mut a);
    let Some(schur) = schur::decompose(meter, a, is_real)? else { return Ok(None) };
    let (values, widen) = (schur.values(), |it: &Matrix<T>| Matrix::from_fn(order, order, |i, j| it[(i, j)].complex()));

    // In complex numbers the blocks can be made triangular too.
    let mut triangle = Schur { t: widen(&schur.t), z: widen(&schur.z), scale: 1.0 };
    for row in (0..order).filter(|&row| schur.starts_pair(row)) {
        triangle.rotate(row, Complex64::new(0.0, values[row].im), triangle.t[(row + 1, row)]);
    }
    let [left, right] = [true, false].map(|is_left| {
        let t = if is_left { triangle.t.adjoint() } else { triangle.t.clone() };
        let mut vectors = Matrix::identity(order, order);
        for column in (0..order).filter(|&column| !is_real || values[column].im >= 0.0) {
            let x = substitute(&t, column, is_left);
            let entry = |row: usize| (0..order).map(|at| triangle.z[(row, at)] * x[at]).sum::<Complex64>();
            let weight = |row: usize| if is_left { weights[row].recip() } else { weights[row] };
            let mut x: Vec<_> = (0..order).map(|row| entry(row) * weight(row)).collect();
            normalize(&mut x);
            if is_real && values[column].im == 0.0 {
                // The real part is an eigenvector too, and it holds the largest entry.
                x.iter_mut().for_each(|entry| entry.im = 0.0);
                normalize(&mut x);
            }
            (0..order).for_each(|row| vectors[(row, column)] = x[row]);
            if schur.starts_pair(column) {
                (0..order).for_each(|row| vectors[(row, column + 1)] = x[row].conj());
            }
        }
        vectors
    });
    Ok(Some(Eigen { values: values.iter().map(|value| value * schur.scale * scale).collect(), left, right }))
}

/// Replaces `a` with `D^-1 a D`, for the powers of two `D`, which it returns, that make each row about as long as its
/// column. The small eigenvalues of a badly scaled matrix drown in rounding otherwise.
fn balance<T: Field>(a: &mut Matrix<T>) -> Vec<f64> {
    let mut weights = vec![1.0; a.rows];
    // A triangle has its eigenvalues in plain sight, and scaling would only ruin its vectors.
    let mut coupled: Vec<_> = (0..a.rows).collect();
    let is_alone = |lines: &[usize], line: usize| {
        let others = || lines.iter().filter(|&&other| other != line);
        others().all(|&other| a[(line, other)].is_zero()) || others().all(|&other| a[(other, line)].is_zero())
    };
    while let Some(place) = coupled.iter().position(|&line| is_alone(&coupled, line)) {
        coupled.remove(place);
    }
    for _ in 0..MOST_SWEEPS {
        let before = weights.clone();
        for &line in &coupled {
            let row = norm(coupled.iter().map(|&at| a[(line, at)]));
            let column = norm(coupled.iter().map(|&at| a[(at, line)]));
            let factor = libm::exp2((libm::log2(row / column) / 2.0).round());
            if column * factor + row / factor < 0.95 * (column + row)
                && (1e-100..1e100).contains(&(weights[line] * factor))
            {
                (0..a.rows).for_each(|at| a[(at, line)] *= T::of(factor));
                (0..a.rows).for_each(|at| a[(line, at)] *= T::of(factor.recip()));
                weights[line] *= factor;
            }
        }
        if weights == before {
            break;
        }
    }
    weights
}

/// The eigenvector of a triangular matrix of unit scale, for one entry of its diagonal.
fn substitute(triangle: &Matrix<Complex64>, column: usize, is_lower: bool) -> Vec<Complex64> {
    let (order, value) = (triangle.rows, triangle[(column, column)]);
    let mut x = vec![Complex64::ZERO; order];
    x[column] = Complex64::ONE;
    let rows: Vec<_> = if is_lower { (column + 1..order).collect() } else { (0..column).rev().collect() };
    for row in rows {
        let (gap, least) = (value - triangle[(row, row)], (f64::EPSILON * value.norm()).max(1e-150));
        let sum: Complex64 = (0..order).map(|at| triangle[(row, at)] * x[at]).sum();
        x[row] = sum.over(if gap.norm() < least { least.into() } else { gap });
        let size = x[row].norm().max(1.0);
        x.iter_mut().for_each(|entry| *entry /= size);
    }
    x
}

fn normalize(x: &mut [Complex64]) {
    let peak = (0..x.len()).max_by(|&a, &b| x[a].norm().total_cmp(&x[b].norm())).unwrap_or_default();
    let factor = x[peak].conj() / x[peak].norm() / norm(x.iter().copied());
    x.iter_mut().for_each(|entry| *entry *= factor);
    x[peak].im = 0.0;
}
