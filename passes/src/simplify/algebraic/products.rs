//! `dot` and `convolution`, which read their operands' axes in any order.

use std::sync::Arc;

use hlolift_ir::{Axes, Convolution, ElementType, Op};
use itertools::{Itertools, izip};

use super::arithmetic::widens;
use super::movement::unrepeated;
use crate::factor::Factor;
use crate::query::{other_axes, pick};
use crate::rewriter::{Size, Value, volume};

/// A sum of one product is that product, and a sum of none is zero.
pub(super) fn dot_without_sum(node: Value) -> Option<Value> {
    let (factors, element) = (Factor::both(node)?, node.element());
    let is_exact = |x: &Value| x.element() == element || widens(x.element(), element);
    match volume(&pick(&factors[0].array.sizes(), &factors[0].contracting))? {
        Size::ZERO => return Some(node.filled_with(0)),
        Size::ONE if element != ElementType::Pred && node.operands.iter().all(is_exact) => {}
        _ => return None,
    }
    let spread = izip!(node.operands, Factor::places(&factors)).map(|(x, places)| {
        let kept: Axes = places.iter().positions(Option::is_some).collect();
        let places: Axes = places.into_iter().flatten().collect();
        x.reshape(&pick(&x.sizes(), &kept)).convert(element).broadcast(&node.sizes(), &places)
    });
    spread.reduce(|lhs, rhs| lhs * rhs)
}

/// A dot reads through a transpose that leaves its free axes in order.
pub(super) fn dot_of_transpose(node: Value) -> Option<Value> {
    let factors = Factor::both(node)?.map(|factor| match factor.array.as_transpose() {
        Some((source, from)) if pick(from, &factor.free()).is_sorted() => factor.moved(source, |axis| from[axis]),
        _ => factor,
    });
    (factors.iter().map(|factor| factor.array).ne(node.operands.iter().copied()))
        .then(|| Factor::dot(factors, node.element()))
}

/// Equal rows of a factor give equal rows of the product, so one is computed.
pub(super) fn dot_before_broadcast(node: Value) -> Option<Value> {
    let mut factors = Factor::both(node)?;
    let (side, (source, axes), repeated) = factors.iter().enumerate().find_map(|(side, factor)| {
        let broadcast = factor.array.as_broadcast()?;
        let repeated: Axes = factor.free().into_iter().filter(|axis| !broadcast.1.contains(axis)).collect();
        (!repeated.is_empty()).then_some((side, broadcast, repeated))
    })?;
    let dropped: Axes = pick(&Factor::places(&factors)[side], &repeated).into_iter().flatten().collect();
    let (smaller, place) = unrepeated(source, axes, &node.operands[side].sizes(), &repeated);
    factors[side] = factors[side].moved(smaller, place);
    Some(Factor::dot(factors, node.element()).broadcast(&node.sizes(), &other_axes(node.rank(), &[&dropped])))
}

/// A convolution reads through any transpose, by its `dim_labels`.
pub(super) fn convolution_of_transpose(node: Value) -> Option<Value> {
    let (Op::Convolution(convolution), &[mut x, mut weights]) = (node.op, node.operands) else { return None };
    let mut convolution = Convolution::clone(convolution);
    let Convolution { input, kernel, .. } = &mut convolution;
    if let Some((source, from)) = x.as_transpose() {
        x = source;
        let axes = [&mut input.batch, &mut input.feature].into_iter().chain(&mut input.spatial);
        axes.for_each(|axis| *axis = from[*axis]);
    }
    if let Some((source, from)) = weights.as_transpose() {
        weights = source;
        let axes = [&mut kernel.input_feature, &mut kernel.output_feature].into_iter().chain(&mut kernel.spatial);
        axes.for_each(|axis| *axis = from[*axis]);
    }
    ([x, weights] != *node.operands).then(|| node.with(Op::Convolution(Arc::new(convolution)), &[x, weights]))
}
