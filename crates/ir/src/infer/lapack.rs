//! JAX's LAPACK custom calls.
//!
//! The runtime takes each array's sizes on trust, so nothing is left to be checked at the call: two
//! sizes that must agree are the same number or the same name.

use super::Inference;
use super::checks::*;
use super::elementwise::complex_of;
use crate::{ArrayShape, Dim, ElementType, Lapack, Result, Shape};

impl Inference<'_> {
    pub(super) fn lapack(&self, routine: Lapack) -> Result<Shape> {
        let operands = self.many_arrays(1)?;
        let is_open = |array: &&&ArrayShape| array.dims.iter().any(|dim| matches!(dim, Dim::Any | Dim::Bounded(_)));
        if let Some(open) = operands.iter().find(is_open) {
            return Err(no_dynamic_size(open).with_help("name the size, as in `f32[batch,3,3]`"));
        }
        let a = if routine == Lapack::Gtsv { operands[operands.len() - 1] } else { operands[0] };
        let (element, real) = (a.element, a.element.real());
        let complex = complex_of(real).ok_or_else(|| invalid!("takes f32, f64, c64 or c128, not {a}"))?;
        let (batch, &[rows, columns]) =
            a.dims.split_last_chunk().ok_or_else(|| invalid!("takes a matrix or a batch of them, not {a}"))?;

        let batched = |element, dims: &[Dim]| ArrayShape::new(element, batch.iter().chain(dims).copied());
        let info = batched(ElementType::S32, &[]);
        let order = || if rows == columns { Ok(rows) } else { Err(invalid!("takes square matrices, not {a}")) };
        let shorter = || match (rows, columns) {
            (Dim::Fixed(rows), Dim::Fixed(columns)) => Ok(Dim::Fixed(rows.min(columns))),
            _ => order().map_err(|_| no_dynamic_size(a)),
        };
        let last_axis =
            |array: &ArrayShape, from_end: usize| array.dims.iter().rev().nth(from_end).copied().unwrap_or(Dim::Any);
        let reflectors = |tau: &ArrayShape| {
            let count = last_axis(tau, 0);
            is_exactly(tau, &batched(element, &[count]))?;
            ensure!(is_at_most(count, shorter()?), "has more reflectors in {tau} than {a} holds");
            Ok(())
        };

        let results = match routine {
            Lapack::Getrf => {
                self.arrays::<1>().and(shorter()).map(|n| vec![a.clone(), batched(ElementType::S32, &[n]), info])?
            }
            Lapack::Potrf { .. } => self.arrays::<1>().and(order()).map(|_| vec![a.clone(), info])?,
            Lapack::Geqrf => self.arrays::<1>().and(shorter()).map(|n| vec![a.clone(), batched(element, &[n])])?,
            Lapack::Syevd { .. } => {
                self.arrays::<1>().and(order()).map(|n| vec![a.clone(), batched(real, &[n]), info])?
            }
            Lapack::Trsm(solve) => {
                let ([_, b], n) = (self.arrays()?, order()?);
                let sides = if solve.left_side { [n, last_axis(b, 0)] } else { [last_axis(b, 1), n] };
                is_exactly(b, &batched(element, &sides))?;
                vec![b.clone()]
            }
            Lapack::Orgqr => {
                let [_, tau] = self.arrays()?;
                ensure!(is_at_most(columns, rows), "takes no more columns than rows, unlike {a}");
                reflectors(tau)?;
                vec![a.clone()]
            }
            Lapack::Ormqr { left, .. } => {
                let [_, tau, c] = self.arrays()?;
                reflectors(tau)?;
                let sides = if left { [rows, last_axis(c, 0)] } else { [last_axis(c, 1), rows] };
                is_exactly(c, &batched(element, &sides))?;
                vec![c.clone()]
            }
            Lapack::Gesdd { .. } => {
                let n = self.arrays::<1>().and(shorter())?;
                let vectors = |left, right| [batched(element, &[rows, left]), batched(element, &[right, columns])];
                let thin = vectors(n, n);
                let declared = self.declared()?.as_tuple().and_then(|results| results.get(2..4)).unwrap_or_default();
                let is_thin = declared.iter().map(Shape::as_array).eq(thin.iter().map(Some));
                let [u, vt] = if is_thin { thin } else { vectors(rows, columns) };
                vec![a.clone(), batched(real, &[n]), u, vt, info]
            }
            Lapack::Geev { .. } => {
                let n = self.arrays::<1>().and(order())?;
                let mut results = vec![batched(element, &[n]); if element.is_complex() { 1 } else { 2 }];
                results.extend([batched(complex, &[n, n]), batched(complex, &[n, n]), info]);
                results
            }
            Lapack::Gtsv => {
                let [lower, diagonal, upper, b] = self.arrays()?;
                [lower, diagonal, upper]
                    .into_iter()
                    .try_for_each(|band| is_exactly(band, &batched(element, &[rows])))?;
                vec![lower.clone(), diagonal.clone(), upper.clone(), b.clone(), info]
            }
        };

        let shape = one_or_tuple(results.into_iter());
        let Some(declared) = self.declared else { return Ok(shape) };
        let exact = |declared: Dim, inferred| (declared == inferred || declared == Dim::Any).then_some(inferred);
        super::declared::combine(declared, &shape, exact)
            .ok_or_else(|| invalid!("gives {shape}, but the declared shape is {declared}"))
    }
}

fn is_exactly(operand: &ArrayShape, expected: &ArrayShape) -> Result<()> {
    ensure!(operand == expected, "needs an operand to be {expected}, not {operand}");
    Ok(())
}

fn is_at_most(a: Dim, b: Dim) -> bool {
    a.is_same(b) || a.fixed().zip(b.fixed()).is_some_and(|(a, b)| a <= b)
}
