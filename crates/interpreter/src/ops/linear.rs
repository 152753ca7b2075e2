//! Batched linear algebra: `cholesky`, `triangular-solve` and JAX's LAPACK calls.

use hlolift_ir::{ArrayShape, ElementType, Error, Lapack, Result, TriangularSolve};
use num_complex::Complex64;

use crate::array::Array;
use crate::index;
use crate::matrix::{Matrix, elimination, householder, jacobi, schur};
use crate::meter::Meter;
use crate::scalar::{Field, Scalar};
use crate::sizes::agree;

/// The other triangle is zero. As in XLA, a matrix that has no factor gives NaN throughout.
pub fn cholesky(meter: &Meter, a: &Array, lower: bool) -> Result<Array> {
    let declared = [&a.shape(), &ArrayShape::fixed(ElementType::S32, &a.sizes[..a.rank() - 2])];
    let results = lapack(meter, Lapack::Potrf { lower }, &declared, &[a])?;
    let (factor, info, order) = (&results[0], &results[1], a.sizes[a.rank() - 1]);
    Array::from_positions(meter, a.element, &a.sizes, |at| {
        let (row, column) = (at / order % order, at % order);
        Ok(match info.get(at / (order * order)).is_true() {
            true => Scalar::from_complex(a.element, Complex64::new(f64::NAN, f64::NAN)),
            false if row == column || (row > column) == lower => factor.get(at),
            false => Scalar::zero(a.element),
        })
    })
}

pub fn triangular_solve(meter: &Meter, attributes: TriangularSolve, a: &Array, b: &Array) -> Result<Array> {
    Ok(lapack(meter, Lapack::Trsm(attributes), &[&b.shape()], &[a, b])?.swap_remove(0))
}

/// Runs a routine on each matrix of a batch.
pub fn lapack(meter: &Meter, routine: Lapack, declared: &[&ArrayShape], operands: &[&Array]) -> Result<Vec<Array>> {
    let leading = operands[0].rank() - if routine == Lapack::Gtsv { 1 } else { 2 };
    let batch = &operands[0].sizes[..leading];
    operands.iter().try_for_each(|operand| agree("the batch sizes", batch, &operand.sizes[..leading]))?;
    let cores: Vec<_> = operands.iter().map(|operand| &operand.sizes[leading..]).collect();
    let result_cores = result_sizes(routine, &cores, declared)?;
    let results = declared
        .iter()
        .zip(result_cores)
        .map(|(shape, core)| Array::zeros(meter, shape.element, &[batch, &core].concat()));
    let mut results = results.collect::<Result<Vec<_>>>()?;
    if results.iter().all(|result| result.count() == 0) {
        return Ok(results);
    }
    for member in 0..index::count(batch) {
        if operands[0].element.is_complex() {
            run::<Complex64>(meter, routine, operands, leading, member, &mut results)?;
        } else {
            run::<f64>(meter, routine, operands, leading, member, &mut results)?;
        }
    }
    Ok(results)
}

/// Checks the sizes of one member of the batch, and gives those of its results.
fn result_sizes(routine: Lapack, operands: &[&[usize]], declared: &[&ArrayShape]) -> Result<Vec<Vec<usize>>> {
    let a = operands[0];
    let (rows, columns) = (a[0], a[a.len() - 1]);
    let least = rows.min(columns);
    if matches!(routine, Lapack::Potrf { .. } | Lapack::Trsm(_) | Lapack::Syevd { .. } | Lapack::Geev { .. }) {
        agree("the sizes of a square matrix", &[rows], &[columns])?;
    }
    if matches!(routine, Lapack::Orgqr | Lapack::Ormqr { .. }) && operands[1][0] > least {
        return Err(Error::invalid(format!("a matrix of sizes {a:?} cannot hold {} reflectors", operands[1][0])));
    }
    let (a, info) = (a.to_vec(), Vec::new());
    Ok(match routine {
        Lapack::Getrf => vec![a, vec![least], info],
        Lapack::Potrf { .. } => vec![a, info],
        Lapack::Trsm(TriangularSolve { left_side: left, .. }) | Lapack::Ormqr { left, .. } => {
            let other = operands[operands.len() - 1];
            agree("the sizes that the matrices share", &[rows], &[other[usize::from(!left)]])?;
            vec![other.to_vec()]
        }
        Lapack::Geqrf => vec![a, vec![least]],
        Lapack::Orgqr => vec![a],
        Lapack::Syevd { .. } => vec![a, vec![rows], info],
        Lapack::Gesdd { .. } => {
            let is_square = |shape: &ArrayShape| matches!(*shape.dims, [.., rows, columns] if rows == columns);
            let (u, vt) =
                if is_square(declared[2]) && is_square(declared[3]) { (rows, columns) } else { (least, least) };
            vec![a, vec![least], vec![rows, u], vec![vt, columns], info]
        }
        Lapack::Geev { .. } => [vec![vec![rows]; declared.len() - 3], vec![a.clone(), a, info]].concat(),
        Lapack::Gtsv => {
            operands.iter().try_for_each(|operand| agree("the lengths of the diagonals", &[rows], &operand[..1]))?;
            operands.iter().map(|operand| operand.to_vec()).chain([info]).collect()
        }
        _ => return Err(unknown(routine)),
    })
}

fn run<T: Field>(
    meter: &Meter,
    routine: Lapack,
    operands: &[&Array],
    leading: usize,
    member: usize,
    results: &mut [Array],
) -> Result<()> {
    let read = |number: usize| {
        let (x, core) = (operands[number], &operands[number].sizes[leading..]);
        let (rows, columns) = (core[0], core.get(1).copied().unwrap_or(1));
        Matrix::from_fn(rows, columns, |row, column| T::widen(x.get((member * rows + row) * columns + column)))
    };
    // No routine does more than a few sweeps of cubic work, or holds more than a few square matrices.
    let sizes = || operands.iter().flat_map(|operand| operand.sizes[leading..].iter().copied());
    let (least, most) = (operands[0].sizes[leading..].iter().min().copied().unwrap_or(0), sizes().max().unwrap_or(0));
    let widest = operands.iter().copied().chain(&*results).map(|x| index::count(x.sizes.get(leading..).unwrap_or(&[])));
    meter.admit(widest.max().unwrap_or(0), size_of::<Complex64>())?;
    meter.spend(if routine == Lapack::Gtsv { most } else { least.saturating_mul(least).saturating_mul(most) })?;

    let last_size = |result: &Array| result.sizes.last().copied().unwrap_or(0);
    let mut a = read(0);
    let outputs: Vec<Vec<Complex64>> = match routine {
        Lapack::Getrf => {
            let (pivots, info) = elimination::factor_lu(&mut a);
            vec![a.complex(), pivots.iter().map(|&row| (row as f64 + 1.0).into()).collect(), code(info as f64)]
        }
        Lapack::Potrf { lower } => {
            let mut a = if lower { a } else { a.adjoint() };
            let info = elimination::factor_cholesky(&mut a);
            vec![if lower { a } else { a.adjoint() }.complex(), code(info as f64)]
        }
        Lapack::Trsm(attributes) => vec![elimination::solve_triangular(attributes, &a, read(1)).complex()],
        Lapack::Gtsv => {
            let (mut diagonal, mut upper, mut b) = (read(1), read(2), read(3));
            let info =
                elimination::solve_tridiagonal(&mut a.entries, &mut diagonal.entries, &mut upper.entries, &mut b);
            vec![a.complex(), diagonal.complex(), upper.complex(), b.complex(), code(info as f64)]
        }
        Lapack::Geqrf => {
            let scales = householder::factor_qr(&mut a);
            vec![a.complex(), scales.iter().map(|scale| Complex64::new(scale.re(), scale.im())).collect()]
        }
        Lapack::Orgqr => {
            let identity = Matrix::identity(a.rows, a.columns);
            vec![householder::multiply(&a, &read(1).entries, false, identity).complex()]
        }
        Lapack::Ormqr { left: true, transpose } => {
            vec![householder::multiply(&a, &read(1).entries, transpose, read(2)).complex()]
        }
        Lapack::Ormqr { left: false, transpose } => {
            vec![householder::multiply(&a, &read(1).entries, !transpose, read(2).adjoint()).adjoint().complex()]
        }
        Lapack::Syevd { lower, .. } => {
            let a = if lower { a } else { a.adjoint() }.hermitian_from_lower();
            match a.is_finite().then(|| jacobi::eigen(meter, a)).transpose()? {
                Some((values, vectors)) => vec![vectors.complex(), reals(&values), code(0.0)],
                None => failure(results, 1.0),
            }
        }
        // JAX refuses input that is not finite as LAPACK would its fourth argument.
        Lapack::Gesdd { .. } | Lapack::Geev { .. } if !a.is_finite() => failure(results, -4.0),
        Lapack::Gesdd { vectors } => {
            let is_full = vectors && last_size(&results[2]) == a.rows && results[3].sizes[leading] == a.columns;
            let (u, values, v) = jacobi::singular(meter, &a, is_full)?;
            let wanted = |matrix: Matrix<T>| if vectors { matrix.complex() } else { Vec::new() };
            vec![a.complex(), reals(&values), wanted(u), wanted(v.adjoint()), code(0.0)]
        }
        Lapack::Geev { left, right } => {
            let is_real = !operands[0].element.is_complex();
            let a = Matrix { rows: a.rows, columns: a.columns, entries: a.complex() };
            match schur::eigen(meter, a, is_real)? {
                Some(eigen) => {
                    let wanted = |is_wanted, matrix: Matrix<_>| if is_wanted { matrix.entries } else { Vec::new() };
                    let imaginary = is_real.then(|| eigen.values.iter().map(|value| value.im.into()).collect());
                    let rest = [wanted(left, eigen.left), wanted(right, eigen.right), code(0.0)];
                    [eigen.values].into_iter().chain(imaginary).chain(rest).collect()
                }
                None => failure(results, 1.0),
            }
        }
        _ => return Err(unknown(routine)),
    };
    for (result, output) in results.iter_mut().zip(outputs) {
        let length = index::count(result.sizes.get(leading..).unwrap_or(&[]));
        for (at, value) in output.into_iter().take(length).enumerate() {
            result.set(member * length + at, Scalar::from_complex(result.element, value));
        }
    }
    Ok(())
}

fn code(info: f64) -> Vec<Complex64> {
    vec![info.into()]
}

fn reals(values: &[f64]) -> Vec<Complex64> {
    values.iter().map(Complex64::from).collect()
}

/// NaN in each result but the last, which is `info`.
fn failure(results: &[Array], info: f64) -> Vec<Vec<Complex64>> {
    let batch = results[results.len() - 1].count();
    let not_numbers = |result: &Array| vec![Complex64::new(f64::NAN, f64::NAN); result.count() / batch];
    results[..results.len() - 1].iter().map(not_numbers).chain([code(info)]).collect()
}

fn unknown(routine: Lapack) -> Error {
    Error::unsupported(format!("the interpreter has no LAPACK routine {routine:?}"))
}
