//! Batched linear algebra: `cholesky`, `triangular-solve` and JAX's LAPACK calls.

use std::collections::HashMap;

use hlolift_ir::lapack::{Side, Signature};
use hlolift_ir::{ElementType, Error, Lapack, Result, TriangularSolve};
use num_complex::Complex64;

use crate::array::Array;
use crate::index;
use crate::matrix::{Matrix, routines};
use crate::meter::Meter;
use crate::scalar::{Field, Scalar};
use crate::sizes::agree;

/// How many matrices of complex numbers a routine holds at once, at most.
const MOST_COPIES: usize = 8;

/// The other triangle is zero. As in XLA, a matrix that has no factor gives NaN throughout.
pub fn cholesky(meter: &Meter, a: &Array, lower: bool) -> Result<Array> {
    let results = lapack(meter, Lapack::Potrf { lower }, &[a])?;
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
    Ok(lapack(meter, Lapack::Trsm(attributes), &[a, b])?.swap_remove(0))
}

/// Runs a routine on each matrix of a batch.
pub fn lapack(meter: &Meter, routine: Lapack, operands: &[&Array]) -> Result<Vec<Array>> {
    let element = operands[0].element;
    let signature = routine.signature(element);
    let leading = operands[0].rank() - signature.operands[0].sides.len();
    let batch = &operands[0].sizes[..leading];
    operands.iter().try_for_each(|operand| agree("the batch sizes", batch, &operand.sizes[..leading]))?;
    let sides = checked_sides(&signature, operands, leading)?;
    let results = signature.results.iter().map(|member| {
        let sizes: Vec<_> = batch.iter().copied().chain(member.sides.iter().map(|side| sides[side])).collect();
        Array::zeros(meter, member.element, &sizes)
    });
    let mut results = results.collect::<Result<Vec<_>>>()?;
    if results.iter().all(|result| result.count() == 0) {
        return Ok(results);
    }

    // No routine does more than a few sweeps of cubic work, or holds more than a few copies of its largest matrix.
    let cores = || operands.iter().copied().chain(&results).map(|array| &array.sizes[leading..]);
    let _copies = meter.admit(cores().map(index::count).max().unwrap_or(0), MOST_COPIES * size_of::<Complex64>())?;
    let depth = if signature.operands[0].sides.len() == 2 { sides[&Side::Diagonal] } else { 1 };
    let work = cores().map(index::count).max().unwrap_or(0).saturating_mul(depth);
    for member in 0..index::count(batch) {
        meter.spend(work)?;
        let outputs = match element.is_complex() {
            true => routines::run(meter, routine, element, matrices::<Complex64>(operands, leading, member))?,
            false => routines::run(meter, routine, element, matrices::<f64>(operands, leading, member))?,
        };
        let last = results.len() - 1;
        for (number, result) in results.iter_mut().enumerate() {
            let length = index::count(&result.sizes[leading..]);
            let entry = |at: usize| match outputs {
                _ if !signature.results[number].is_computed => Complex64::ZERO,
                Ok(ref outputs) => outputs[number][at],
                Err(info) if number == last => f64::from(info).into(),
                Err(_) => Complex64::new(f64::NAN, f64::NAN),
            };
            (0..length)
                .for_each(|at| result.set(member * length + at, Scalar::from_complex(result.element, entry(at))));
        }
    }
    Ok(results)
}

/// The size of each side, if the operands agree on them.
fn checked_sides(signature: &Signature, operands: &[&Array], leading: usize) -> Result<HashMap<Side, usize>> {
    let mut sides = HashMap::new();
    for (operand, member) in operands.iter().zip(&signature.operands) {
        for (&side, &size) in member.sides.iter().zip(&operand.sizes[leading..]) {
            let is_square = member.sides == [Side::Rows; 2];
            let what =
                if is_square { "the rows and columns of the matrix" } else { "the sizes that the operands share" };
            agree(what, &[*sides.entry(side).or_insert(size)], &[size])?;
        }
    }
    if let Some([short, long]) = signature.ordered.iter().find(|[short, long]| sides[short] > sides[long]) {
        let (what, most) = (short.name(), long.name());
        let message = format!("{what} must be no more than {most}, but they are {} and {}", sides[short], sides[long]);
        return Err(Error::invalid(message));
    }
    let rows = sides[&Side::Rows];
    let diagonal = rows.min(*sides.get(&Side::Columns).unwrap_or(&rows));
    sides.extend([(Side::Diagonal, diagonal), (Side::Subdiagonal, rows.saturating_sub(1))]);
    Ok(sides)
}

/// One member of each operand. A vector becomes a column.
fn matrices<T: Field>(operands: &[&Array], leading: usize, member: usize) -> Vec<Matrix<T>> {
    let read = |array: &&Array| {
        let (rows, columns) = (array.sizes[leading], array.sizes.get(leading + 1).copied().unwrap_or(1));
        Matrix::from_fn(rows, columns, |row, column| match array.get((member * rows + row) * columns + column) {
            entry if array.element == ElementType::S32 => T::of(entry.integer() as f64),
            entry => T::widen(entry),
        })
    };
    operands.iter().map(read).collect()
}
