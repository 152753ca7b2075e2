//! Each LAPACK routine, on one member of a batch.

use hlolift_ir::{ElementType, Error, Lapack, Result};
use num_complex::Complex64;

use super::{Matrix, eigenvectors, elimination, householder, jacobi, schur};
use crate::meter::Meter;
use crate::scalar::Field;

/// The elements of each result, or the `info` of a failure that leaves NaN in the others.
pub type Outputs = Result<Vec<Vec<Complex64>>, i32>;

/// JAX refuses input that is not finite as LAPACK would its fourth argument.
const NOT_FINITE: i32 = -4;
const NOT_CONVERGED: i32 = 1;

/// Runs a routine, whose operands have the sizes of its signature and were of the type `element`.
pub fn run<T: Field>(
    meter: &Meter,
    routine: Lapack,
    element: ElementType,
    operands: Vec<Matrix<T>>,
) -> Result<Outputs> {
    let mut operands = operands.into_iter();
    let mut next = || operands.next().expect("inference has counted the operands");
    let mut a = next();
    Ok(Ok(match routine {
        Lapack::Getrf => {
            let (pivots, info) = elimination::factor_lu(&mut a);
            vec![a.complex(), from_one(&pivots), code(info)]
        }
        Lapack::Potrf { lower } => {
            let mut a = if lower { a } else { a.adjoint() };
            let info = elimination::factor_cholesky(&mut a);
            vec![if lower { a } else { a.adjoint() }.complex(), code(info)]
        }
        Lapack::Trsm(attributes) => vec![elimination::solve_triangular(attributes, &a, next()).complex()],
        Lapack::Gtsv => {
            let (mut diagonal, mut upper, mut b) = (next(), next(), next());
            let info =
                elimination::solve_tridiagonal(&mut a.entries, &mut diagonal.entries, &mut upper.entries, &mut b);
            vec![a.complex(), diagonal.complex(), upper.complex(), b.complex(), code(info)]
        }
        Lapack::GtsvPerturbed => {
            let (diagonal, upper, mut b) = (next(), next(), next());
            let [epsilon, least] = match element.real() {
                ElementType::F32 => [f32::EPSILON, f32::MIN_POSITIVE].map(f64::from),
                _ => [f64::EPSILON, f64::MIN_POSITIVE],
            };
            elimination::solve_perturbed([&a.entries, &diagonal.entries, &upper.entries], &mut b, epsilon, least);
            vec![b.complex()]
        }
        Lapack::Geqrf => {
            let tau = householder::factor_qr(&mut a);
            vec![a.complex(), complex(&tau)]
        }
        Lapack::Geqp3 => {
            let lead: Vec<_> = next().entries.iter().map(|flag| !flag.is_zero()).collect();
            let (tau, order) = householder::factor_pivoted(&mut a, &lead);
            vec![a.complex(), from_one(&order), complex(&tau)]
        }
        Lapack::Orgqr => {
            vec![householder::multiply(&a, &next().entries, false, Matrix::identity(a.rows, a.columns)).complex()]
        }
        Lapack::Ormqr { left: true, transpose } => {
            vec![householder::multiply(&a, &next().entries, transpose, next()).complex()]
        }
        Lapack::Ormqr { left: false, transpose } => {
            vec![householder::multiply(&a, &next().entries, !transpose, next().adjoint()).adjoint().complex()]
        }
        Lapack::Gehrd => {
            let tau = householder::reduce_to_hessenberg(&mut a);
            vec![a.complex(), complex(&tau), code(0)]
        }
        Lapack::Sytrd { lower: true } => tridiagonal(a),
        // LAPACK reduces an upper triangle from its far corner.
        Lapack::Sytrd { lower: false } => {
            tridiagonal(a.reversed()).into_iter().map(|result| result.into_iter().rev().collect()).collect()
        }
        _ => return spectrum(meter, routine, a, !element.is_complex()),
    }))
}

fn tridiagonal<T: Field>(a: Matrix<T>) -> Vec<Vec<Complex64>> {
    let (order, mut reduced) = (a.rows, a.hermitian_from_lower());
    let tau = householder::reduce_to_hessenberg(&mut reduced);
    let band = |offset: usize| (offset..order).map(|row| reduced[(row, row - offset)].re().into()).collect();
    let packed = Matrix::from_fn(order, order, |row, column| match row.cmp(&column) {
        std::cmp::Ordering::Less => a[(row, column)],
        std::cmp::Ordering::Equal => T::of(reduced[(row, row)].re()),
        std::cmp::Ordering::Greater => reduced[(row, column)],
    });
    vec![packed.complex(), band(0), band(1), complex(&tau), code(0)]
}

/// The routines that iterate.
fn spectrum<T: Field>(meter: &Meter, routine: Lapack, a: Matrix<T>, is_real: bool) -> Result<Outputs> {
    let a = match routine {
        Lapack::Syevd { lower, .. } => if lower { a } else { a.adjoint() }.hermitian_from_lower(),
        _ => a,
    };
    if !a.is_finite() {
        let is_refused = matches!(routine, Lapack::Gesdd { .. } | Lapack::Geev { .. });
        return Ok(Err(if is_refused { NOT_FINITE } else { NOT_CONVERGED }));
    }
    // A real matrix has a result for each part of its eigenvalues.
    let parts = |values: Vec<Complex64>| {
        let imaginary = is_real.then(|| values.iter().map(|value| value.im.into()).collect());
        [values].into_iter().chain(imaginary)
    };
    let outputs = match routine {
        Lapack::Syevd { .. } => {
            jacobi::eigen(meter, a)?.map(|(values, vectors)| vec![vectors.complex(), complex(&values), code(0)])
        }
        Lapack::Gesdd { vectors, full } => jacobi::singular(meter, a.clone(), vectors && full)?
            .map(|it| vec![a.complex(), complex(&it.values), it.u.complex(), it.v.adjoint().complex(), code(0)]),
        Lapack::Geev { .. } => eigenvectors::eigen(meter, a, is_real)?
            .map(|it| parts(it.values).chain([it.left.entries, it.right.entries, code(0)]).collect()),
        Lapack::Gees { .. } => schur::decompose(meter, a, is_real)?.map(|it| {
            let scaled = |entries: Vec<Complex64>| entries.iter().map(|entry| entry * it.scale).collect();
            let matrices = [scaled(it.t.complex()), it.z.complex()];
            matrices.into_iter().chain(parts(scaled(it.values()))).chain([code(0), code(0)]).collect()
        }),
        _ => return Err(Error::unsupported(format!("the interpreter has no LAPACK routine {routine:?}"))),
    };
    Ok(outputs.ok_or(NOT_CONVERGED))
}

fn code(info: usize) -> Vec<Complex64> {
    vec![(info as f64).into()]
}

fn complex<T: Field>(values: &[T]) -> Vec<Complex64> {
    values.iter().map(|value| value.complex()).collect()
}

fn from_one(indices: &[usize]) -> Vec<Complex64> {
    indices.iter().flat_map(|index| code(index + 1)).collect()
}
