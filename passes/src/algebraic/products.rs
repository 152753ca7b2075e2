//! `dot` and `convolution`, which read their operands' axes in any order.

use std::sync::Arc;

use hlolift_ir::{Axes, BinaryOp, Convolution, DotDimensions, ElementType, InstructionId as Id, Op};

use super::arithmetic::widens;
use super::movement::pick;
use crate::simplifier::{Node, Simplifier};

/// The axes of an operand of `dot` that are neither batch axes nor summed over.
fn free_axes(rank: usize, batch: &[usize], contracting: &[usize]) -> Axes {
    (0..rank).filter(|axis| !batch.contains(axis) && !contracting.contains(axis)).collect()
}

/// A sum of one product is that product, and a sum of none is zero.
pub(super) fn dot_without_sum(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (Op::Dot(dot), &[lhs, rhs]) = (node.op, node.operands) else { return None };
    let is_exact = |x: Id| s.element(x) == node.element || widens(s.element(x), node.element);
    match pick(&s.sizes(lhs), &dot.lhs_contracting).iter().product() {
        0 => return Some(s.splat(node.element, 0, &node.sizes)),
        1 if node.element != ElementType::Pred && is_exact(lhs) && is_exact(rhs) => {}
        _ => return None,
    }
    // The result's axes are the batch axes, then the free axes of each operand in turn.
    let mut next_free = dot.lhs_batch.len();
    let sides = [(lhs, &dot.lhs_batch, &dot.lhs_contracting), (rhs, &dot.rhs_batch, &dot.rhs_contracting)];
    let [lhs, rhs] = sides.map(|(x, batch, contracting)| {
        let kept: Axes = (0..s.rank(x)).filter(|axis| !contracting.contains(axis)).collect();
        let place = |axis: &usize| {
            batch.iter().position(|it| it == axis).unwrap_or_else(|| {
                next_free += 1;
                next_free - 1
            })
        };
        let dimensions = kept.iter().map(place).collect();
        let x = s.reshape(x, &pick(&s.sizes(x), &kept));
        let x = s.convert(x, node.element);
        s.broadcast(x, dimensions, &node.sizes)
    });
    Some(s.binary(BinaryOp::Multiply, lhs, rhs))
}

/// A dot reads through a transpose that leaves its free axes in order.
pub(super) fn dot_of_transpose(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (Op::Dot(dot), &[lhs, rhs]) = (node.op, node.operands) else { return None };
    let through = |x: Id, batch: &Axes, contracting: &Axes| match s.as_transpose(x) {
        Some((source, from)) if pick(&from, &free_axes(from.len(), batch, contracting)).is_sorted() => {
            (source, pick(&from, batch), pick(&from, contracting))
        }
        _ => (x, batch.clone(), contracting.clone()),
    };
    let (a, lhs_batch, lhs_contracting) = through(lhs, &dot.lhs_batch, &dot.lhs_contracting);
    let (b, rhs_batch, rhs_contracting) = through(rhs, &dot.rhs_batch, &dot.rhs_contracting);
    ((a, b) != (lhs, rhs)).then(|| {
        let dot = Op::Dot(Arc::new(DotDimensions { lhs_batch, lhs_contracting, rhs_batch, rhs_contracting }));
        s.array_op(&dot, &[a, b], node.element, &node.sizes)
    })
}

/// A convolution reads through any transpose, by its `dim_labels`.
pub(super) fn convolution_of_transpose(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (Op::Convolution(convolution), &[mut x, mut weights]) = (node.op, node.operands) else { return None };
    let mut convolution = Convolution::clone(convolution);
    let Convolution { input, kernel, .. } = &mut convolution;
    if let Some((source, from)) = s.as_transpose(x) {
        x = source;
        let axes = [&mut input.batch, &mut input.feature].into_iter().chain(&mut input.spatial);
        axes.for_each(|axis| *axis = from[*axis]);
    }
    if let Some((source, from)) = s.as_transpose(weights) {
        weights = source;
        let axes = [&mut kernel.input_feature, &mut kernel.output_feature].into_iter().chain(&mut kernel.spatial);
        axes.for_each(|axis| *axis = from[*axis]);
    }
    ([x, weights] != *node.operands)
        .then(|| s.array_op(&Op::Convolution(Arc::new(convolution)), &[x, weights], node.element, &node.sizes))
}
