//! Reductions that have little to reduce.

use hlolift_ir::analysis::monoid;
use hlolift_ir::{Axes, BinaryOp, ComputationId, ElementType, Op};
use itertools::Itertools;

use super::movement::{as_unit_reshape, unrepeated};
use crate::query::{other_axes, pick};
use crate::rewriter::{Value, volume};

/// A computation from an old value and a new one to their combination, which can be applied to whole arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Combiner {
    /// The parameter of this number.
    Take(usize),
    /// An op on the parameters of these numbers.
    Binary(BinaryOp, [usize; 2]),
}

impl Combiner {
    /// Matches a computation that is exactly one of these, on the type that the two values have.
    pub fn of(computation: ComputationId, [old, new]: [Value; 2]) -> Option<Self> {
        let (computation, element) = (&old.graph.rewriter.module()[computation], old.element());
        let has_type = computation.iter().all(|(_, it)| it.shape.as_array().is_some_and(|it| it.element == element));
        let number = |id| computation.parameters().iter().position(|&parameter| parameter == id);
        let root = &computation[computation.root()];
        match (&root.op, &root.operands[..], computation.order().len()) {
            _ if !has_type || new.element() != element => None,
            (&Op::Parameter(number), _, 2) => Some(Self::Take(number)),
            (&Op::Binary(op), &[a, b], 3) => Some(Self::Binary(op, [number(a)?, number(b)?])),
            _ => None,
        }
    }

    pub fn is_sum(self) -> bool {
        matches!(self, Self::Binary(BinaryOp::Add, [a, b]) if a != b)
    }

    pub fn apply<'r>(self, old: Value<'r>, new: Value<'r>) -> Value<'r> {
        match self {
            Self::Take(number) => [old, new][number],
            _ if self.is_sum() && old.is_zero() => new,
            Self::Binary(op, [a, b]) => [old, new][a].binary(op, [old, new][b]),
        }
    }
}

/// A reduction of one array.
struct Reduction<'r> {
    x: Value<'r>,
    initial: Value<'r>,
    axes: &'r Axes,
    to_apply: ComputationId,
}

impl<'r> Reduction<'r> {
    fn of(node: Value<'r>) -> Option<Self> {
        let (&Op::Reduce { ref dimensions, to_apply }, &[x, initial]) = (node.op, node.operands) else { return None };
        Some(Self { x, initial, axes: dimensions, to_apply })
    }

    /// The same on another array.
    fn over(&self, x: Value<'r>, axes: impl IntoIterator<Item = usize>) -> Value<'r> {
        x.graph.add(Op::Reduce { dimensions: axes.into_iter().collect(), to_apply: self.to_apply }, &[x, self.initial])
    }
}

/// Reducing no elements gives the initial value.
pub(super) fn reduce_nothing(node: Value) -> Option<Value> {
    Reduction::of(node).filter(|it| it.x.is_empty()).map(|it| it.initial.fill(&node.sizes()))
}

/// Reducing one element combines it with the initial value, which need not be neutral.
pub(super) fn reduce_one(node: Value) -> Option<Value> {
    let Reduction { x, initial, axes, to_apply } = Reduction::of(node)?;
    let combiner = axes.iter().all(|&axis| x.size(axis).is(1)).then(|| Combiner::of(to_apply, [initial, x]))??;
    Some(combiner.apply(initial.fill(&node.sizes()), x.reshape(&node.sizes())))
}

/// A reduction does not need axes of size 1 added or dropped first.
pub(super) fn reduce_of_reshape(node: Value) -> Option<Value> {
    let reduction = Reduction::of(node)?;
    let (source, axes) = as_unit_reshape(reduction.x)?;
    let axes = axes.filter(|(axis, _)| reduction.axes.contains(axis)).map(|(_, axis)| axis);
    Some(reduction.over(source, axes).reshape(&node.sizes()))
}

/// Equal rows have equal results, so one is reduced.
pub(super) fn reduce_before_broadcast(node: Value) -> Option<Value> {
    let reduction @ Reduction { x, axes, .. } = Reduction::of(node)?;
    let (source, mapped) = x.as_broadcast()?;
    let repeated = Some(other_axes(x.rank(), &[mapped, axes])).filter(|repeated| !repeated.is_empty())?;
    let (smaller, place) = unrepeated(source, mapped, &x.sizes(), &repeated);
    let varying = other_axes(x.rank(), &[axes]).iter().positions(|axis| mapped.contains(axis)).collect_vec();
    Some(reduction.over(smaller, axes.iter().copied().map(place)).broadcast(&node.sizes(), &varying))
}

/// The sum of some copies is a product, rounded once. Their extreme, `and` or `or` is that of one.
pub(super) fn reduce_of_copies(node: Value) -> Option<Value> {
    let (reduction @ Reduction { x, initial, axes, to_apply }, element) = (Reduction::of(node)?, node.element());
    let (source, mapped) = x.as_broadcast()?;
    let repeated: Axes = axes.iter().copied().filter(|axis| !mapped.contains(axis)).collect();
    let copies = volume(&pick(&x.sizes(), &repeated)).filter(|copies| !repeated.is_empty() && copies.at_least(1))?;
    let op = monoid(&node.graph.rewriter.module()[to_apply])?;
    let (one, place) = unrepeated(source, mapped, &x.sizes(), &repeated);
    let axes = axes.iter().copied().filter(|axis| mapped.contains(axis)).map(place);
    match op {
        BinaryOp::Maximum | BinaryOp::Minimum | BinaryOp::And | BinaryOp::Or => Some(reduction.over(one, axes)),
        BinaryOp::Add if element.is_integer() || element.is_float() && !element.is_minifloat() => {
            let wide = if element.is_float() && element.bits() < 32 { ElementType::F32 } else { element };
            let total = one.convert(wide).sum(axes) * copies;
            Some(if initial.is_zero() { total } else { total + initial.convert(wide) }.convert(element))
        }
        _ => None,
    }
}
