//! Transposes of results that are always stored.

use std::sync::Arc;

use hlolift_ir::{Axes, Computation, Convolution, Instruction, Op};
use itertools::Itertools;

use crate::factor::Factor;
use crate::rewriter::{Value, replace_sole_users};

pass! {
    /// Has a `dot`, a `convolution` or a `concatenate` write its result in the order that a transpose would put it in.
    ///
    /// ```text
    /// p = dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    /// ROOT y = transpose(p), dimensions={1,0}
    ///     =>
    /// ROOT y = dot(b, a), lhs_contracting_dims={0}, rhs_contracting_dims={1}
    /// ```
    ///
    /// The transpose must be the product's only user, or the product would be computed twice. That is
    /// why this is not a rule of `algebraic`, which folds the transposes of operands.
    pub FoldTransposes, "fold-transposes", "folds a transpose into the dot, convolution or concatenate before it",
    |module| replace_sole_users(module, transposes_a_writer, reordered)
}

fn transposes_a_writer(computation: &Computation, Instruction { op, operands, .. }: &Instruction) -> bool {
    matches!(op, Op::Transpose { .. })
        && matches!(computation[operands[0]].op, Op::Dot(_) | Op::Convolution(_) | Op::Concatenate { .. })
}

/// The operand of a transpose, written in its order.
fn reordered(node: Value) -> Option<Value> {
    let (writer, permutation) = node.as_transpose()?;
    let place = |axis: usize| permutation.iter().position(|&from| from == axis);
    match writer.op {
        &Op::Concatenate { dimension } => {
            let pieces = writer.producer()?.1.iter().map(|piece| piece.transpose(permutation.clone()));
            Some(node.with(Op::Concatenate { dimension: place(dimension)? }, &pieces.collect_vec()))
        }
        Op::Convolution(convolution) => {
            let mut convolution = Convolution::clone(convolution);
            let output = &mut convolution.output;
            for axis in [&mut output.batch, &mut output.feature].into_iter().chain(&mut output.spatial) {
                *axis = place(*axis)?;
            }
            Some(node.with(Op::Convolution(Arc::new(convolution)), writer.operands))
        }
        _ => {
            let mut factors = Factor::both(writer)?;
            let (batch, free) = permutation.split_at(factors[0].batch.len());
            for factor in &mut factors {
                factor.batch = batch.iter().map(|&axis| factor.batch.get(axis).copied()).collect::<Option<Axes>>()?;
            }
            if !free.is_sorted() {
                let middle = batch.len() + factors[0].free().len();
                (middle..permutation.len())
                    .chain(batch.len()..middle)
                    .eq(free.iter().copied())
                    .then(|| factors.reverse())?;
            }
            Some(Factor::dot(factors, node.element()))
        }
    }
}
