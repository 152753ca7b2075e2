//! The operands of a `dot`, each with the roles of its axes.

use std::sync::Arc;

use hlolift_ir::{ArrayShape, Axes, Dim, DotDimensions, ElementType, Op};
use smallvec::SmallVec;

use crate::query::other_axes;
use crate::rewriter::Value;

pub(crate) struct Factor<'r> {
    pub array: Value<'r>,
    pub batch: Axes,
    pub contracting: Axes,
}

impl<'r> Factor<'r> {
    /// The two of a `dot`.
    pub fn both(node: Value<'r>) -> Option<[Self; 2]> {
        let (Op::Dot(dot), &[lhs, rhs]) = (node.op, node.operands) else { return None };
        let DotDimensions { lhs_batch, lhs_contracting, rhs_batch, rhs_contracting } = DotDimensions::clone(dot);
        Some([
            Self { array: lhs, batch: lhs_batch, contracting: lhs_contracting },
            Self { array: rhs, batch: rhs_batch, contracting: rhs_contracting },
        ])
    }

    /// Their product, which has the batch axes and then the free axes of each in turn.
    pub fn dot([lhs, rhs]: [Self; 2], element: ElementType) -> Value<'r> {
        let shape = ArrayShape::new(element, vec![Dim::Any; lhs.batch.len() + lhs.free().len() + rhs.free().len()]);
        let dot = DotDimensions {
            lhs_batch: lhs.batch,
            lhs_contracting: lhs.contracting,
            rhs_batch: rhs.batch,
            rhs_contracting: rhs.contracting,
        };
        lhs.array.graph.add_shaped(Op::Dot(Arc::new(dot)), &[lhs.array, rhs.array], shape)
    }

    /// For each axis of each, the axis of their product that it runs along, unless it is summed over.
    pub fn places([lhs, rhs]: &[Self; 2]) -> [SmallVec<[Option<usize>; 4]>; 2] {
        [(lhs, 0), (rhs, lhs.free().len())].map(|(factor, before)| {
            let (batch, free) = (&factor.batch, factor.free());
            let as_free = |axis| Some(batch.len() + before + free.iter().position(|&it| it == axis)?);
            (0..factor.array.rank())
                .map(|axis| batch.iter().position(|&it| it == axis).or_else(|| as_free(axis)))
                .collect()
        })
    }

    pub fn free(&self) -> Axes {
        other_axes(self.array.rank(), &[&self.batch, &self.contracting])
    }

    /// Another array in its place, where `to` says which axis has the role that each had.
    pub fn moved(&self, array: Value<'r>, to: impl Fn(usize) -> usize) -> Self {
        let [batch, contracting] = [&self.batch, &self.contracting].map(|axes| axes.iter().copied().map(&to).collect());
        Self { array, batch, contracting }
    }
}
