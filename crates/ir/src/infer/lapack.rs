//! JAX's LAPACK custom calls, by their [signatures](crate::lapack).

use super::Inference;
use super::checks::*;
use super::elementwise::complex_of;
use crate::lapack::{Member, Side};
use crate::{ArrayShape, Dim, Dims, Lapack, Result, Shape};

impl Inference<'_> {
    pub(super) fn lapack(&self, routine: Lapack) -> Result<Shape> {
        let operands = self.many_arrays(1)?;
        let a = operands[0];
        ensure!(complex_of(a.element.real()).is_some(), "takes f32, f64, c64 or c128, not {a}");
        let signature = routine.signature(a.element);
        let (count, rank) = (signature.operands.len(), signature.operands[0].sides.len());
        let plural = if count == 1 { "" } else { "s" };
        ensure!(operands.len() == count, "takes {count} operand{plural}, not {}", operands.len());
        ensure!(
            a.rank() >= rank,
            "takes a {} or a batch of them, not {a}",
            if rank == 2 { "matrix" } else { "vector" }
        );

        let mut known = Known { batch: a.dims[..a.rank() - rank].into(), sides: [Dim::Any; 4] };
        for (operand, member) in operands.iter().zip(&signature.operands) {
            let expected = known.shape(member);
            let dims = unify(&operand.dims, &expected.dims).filter(|_| operand.element == expected.element);
            let dims = dims.ok_or_else(|| invalid!("needs an operand to be {expected}, not {operand}"))?;
            let (batch, sides) = dims.split_at(known.batch.len());
            known.batch = batch.into();
            for (&side, &dim) in member.sides.iter().zip(sides) {
                let unified = known.side(side).unify(dim);
                known.sides[side as usize] = unified.ok_or_else(|| invalid!("takes square matrices, not {operand}"))?;
            }
        }
        for &[short, long] in signature.ordered {
            let (least, most) = (known.side(short), known.side(long));
            let fits = least.fixed().is_none_or(|size| most.can_hold(size));
            ensure!(fits, "needs {} to be no more than {}, but they are {least} and {most}", short.name(), long.name());
        }
        Ok(one_or_tuple(signature.results.iter().map(|member| known.shape(member))))
    }
}

/// What the operands have shown of the sizes.
struct Known {
    batch: Dims,
    /// The sides that operands can have, by their number.
    sides: [Dim; 4],
}

impl Known {
    fn side(&self, side: Side) -> Dim {
        match side {
            Side::Diagonal => match (self.side(Side::Rows), self.side(Side::Columns)) {
                (Dim::Fixed(rows), Dim::Fixed(columns)) => Dim::Fixed(rows.min(columns)),
                (rows, columns) if rows.is_same(columns) => rows,
                (rows, columns) => Dim::at_most(rows.bound().into_iter().chain(columns.bound()).min()),
            },
            Side::Subdiagonal => self.side(Side::Rows).map(|rows| rows.saturating_sub(1)),
            _ => self.sides[side as usize],
        }
    }

    fn shape(&self, member: &Member) -> ArrayShape {
        let sides = member.sides.iter().map(|&side| self.side(side));
        ArrayShape::new(member.element, self.batch.iter().copied().chain(sides))
    }
}
