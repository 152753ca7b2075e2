//! Linear algebra on small real matrices, in line. A matrix is in registers, and the lanes go across the batch.
//!
//! They give what the runtime's routines give, also where those fail. Only the signs of vectors may differ.

mod eliminate;
mod reflect;
mod rotate;

use std::cell::RefCell;

use hlolift_ir::{ElementType, Lapack};
use hlolift_math::{Lanes, Precision, simd::Float};
use itertools::Itertools;

use crate::build::{Builder, Index, Indices, lanes_of};
use crate::lower::array::Array;
use crate::lower::dense::Dense;
use crate::lower::nest;
use crate::lower::scalar::{Element, Elements, Traced};
use crate::schedule::{Span, Walk};
use crate::{Value, cost};

/// The entries of a matrix, by rows. A vector is one column.
type Matrix<T = Value> = Vec<Vec<T>>;

#[derive(Clone, Copy)]
pub(super) struct Small {
    routine: Lapack,
    /// Whether a Cholesky factor is HLO's op, which clears the other triangle and gives NaN for a failure.
    is_masked: bool,
    /// The axes of the batch.
    leading: usize,
}

impl Small {
    /// The form in line of a routine, if its operands repay one.
    pub fn of(code: &Builder, routine: Lapack, is_masked: bool, operands: &[Array]) -> Option<Self> {
        let small = Self { routine, is_masked, leading: operands[0].rank().checked_sub(2)? };
        let sides = operands.iter().map(|operand| small.sides(operand)).collect::<Option<Vec<_>>>()?;
        let ([rows, columns], [height, width]) = (sides[0], *sides.last()?);
        let cube = (rows * columns * rows.min(columns)) as f64;
        let operations = match routine {
            Lapack::Geqrf => 2.0 * cube,
            Lapack::Orgqr if height <= columns && columns <= rows => 2.0 * cube,
            _ if rows != columns => return None,
            Lapack::Potrf { .. } => 0.5 * cube,
            Lapack::Trsm(_) if operands.len() == 2 => 0.5 * (rows * height * width) as f64,
            Lapack::Getrf => 2.0 * cube,
            Lapack::Syevd { .. } if rows > 1 => 2.0 * cube,
            Lapack::Gesdd { .. } if rows > 1 => 4.0 * cube,
            _ => return None,
        };
        let matrices: f64 = operands[0].extents[..small.leading].iter().map(|extent| code.estimate(extent)).product();
        let is_real = operands.iter().all(|it| matches!(it.ty, ElementType::F32 | ElementType::F64));
        let repays = cost::is_small_problem(operations, matrices, code.frequency)
            || code.is_linked && operations <= cost::LINKED_PROBLEM;
        (is_real && !sides.as_flattened().contains(&0) && repays).then_some(small)
    }

    pub fn write(self, code: &mut Builder, operands: &[Array], results: &[Dense]) {
        nest::each(code, &Span::whole(&results[0].extents[..self.leading]), Walk::FREE, &mut |code, index| {
            let matrices = operands.iter().map(|operand| self.load(code, operand, index)).collect_vec();
            code.note_work((matrices[0].len() * matrices.last().into_iter().flatten().flatten().count()) as f64);
            let outputs = match self.routine {
                Lapack::Potrf { lower } => eliminate::cholesky(code, &matrices[0], lower, self.is_masked),
                Lapack::Getrf => eliminate::lu(code, matrices[0].clone()),
                Lapack::Trsm(how) => vec![eliminate::solve(code, &matrices[0], &matrices[1], how).concat()],
                _ if operands[0].ty == ElementType::F32 => self.orthogonal::<f32>(code, &matrices, lanes_of(index)),
                _ => self.orthogonal::<f64>(code, &matrices, lanes_of(index)),
            };
            for (result, values) in results.iter().zip(outputs).filter(|(_, values)| !values.is_empty()) {
                let first: Indices = index.iter().cloned().pad_using(result.extents.len(), |_| 0.into()).collect();
                let (place, elements) =
                    (result.place(code, &first), values.iter().map(|&it| Element::real(result.ty, it)));
                result.store_row(code, &place, &elements.collect::<Elements>());
            }
        });
    }

    /// The routines that work by reflections and rotations. A result that is not asked for has no entries.
    fn orthogonal<T: Precision>(self, code: &mut Builder, operands: &[Matrix], lanes: u8) -> Vec<Vec<Value>> {
        let code = RefCell::new(code);
        let traced = |matrix: &Matrix| {
            matrix.iter().map(|row| row.iter().map(|&it| Traced::<T>::new(&code, it)).collect()).collect()
        };
        let operands: Vec<Matrix<_>> = operands.iter().map(traced).collect();
        let (results, failure) = match self.routine {
            Lapack::Geqrf => (reflect::factor(&operands[0]), None),
            Lapack::Orgqr => (vec![reflect::basis(&operands[0], &operands[1].concat()).concat()], None),
            Lapack::Syevd { lower, vectors } => rotate::eigen(&operands[0], lower, vectors, lanes),
            Lapack::Gesdd { vectors, .. } => rotate::singular(&operands[0], vectors, lanes),
            routine => unreachable!("{routine:?} has no form in line"),
        };
        let values = |result: Vec<Traced<T>>| result.iter().map(|it| it.value).collect();
        results.into_iter().map(values).chain(failure.map(|info| vec![info])).collect()
    }

    fn sides(self, array: &Array) -> Option<[usize; 2]> {
        let side = |axis: usize| array.extents.get(axis).map_or(Some(1), |size| Some(size.as_constant()? as usize));
        Some([side(self.leading)?, side(self.leading + 1)?])
    }

    fn load(self, code: &mut Builder, array: &Array, batch: &[Index]) -> Matrix {
        let [rows, columns] = self.sides(array).expect("a small matrix has static sides");
        let mut entry = |i: usize, j: usize| {
            array.at(code, &[batch, &[i, j].map(|it| Index::from(it as i64))].concat()[..array.rank()]).re
        };
        (0..rows).map(|i| (0..columns).map(|j| entry(i, j)).collect()).collect()
    }
}

fn transposed_if<T: Copy>(is_wanted: bool, a: &Matrix<T>) -> Matrix<T> {
    if is_wanted { (0..a[0].len()).map(|j| a.iter().map(|row| row[j]).collect()).collect() } else { a.clone() }
}

/// The largest magnitude among some numbers, of which there is at least one.
fn largest<V: Lanes>(numbers: impl IntoIterator<Item = V>) -> V {
    numbers.into_iter().map(V::abs).tree_reduce(V::max).expect("there is a number")
}

/// A power of two near the largest of some numbers. Its reciprocal is normal too, and no square of a quotient that counts
/// leaves the range.
fn scale<V: Lanes>(numbers: impl IntoIterator<Item = V>) -> V {
    let (x, bits, bias) = (largest(numbers), V::Element::FRACTION_BITS, V::Element::BIAS);
    (x & x.constant(f64::INFINITY)).max(x.pattern(1 << bits)).min(x.pattern((2 * bias - 1) << bits))
}
