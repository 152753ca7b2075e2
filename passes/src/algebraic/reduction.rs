//! Reductions that have little to reduce.

use hlolift_ir::{Axes, BinaryOp, ComputationId, InstructionId as Id, Op};

use super::movement::as_unit_reshape;
use crate::simplifier::{Node, Simplifier};

/// A computation from an old value and a new one to their combination, which can be applied to whole arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Combiner {
    /// The parameter of this number.
    Take(usize),
    /// An op on the parameters of these numbers.
    Binary(BinaryOp, [usize; 2]),
}

impl Combiner {
    /// Matches a computation that is exactly one of these, on the type that the two values have.
    pub fn of(s: &Simplifier<'_>, computation: ComputationId, values: [Id; 2]) -> Option<Self> {
        let computation = &s.module()[computation];
        let element = s.element(values[0]);
        let has_type = computation.iter().all(|(_, it)| it.shape.as_array().is_some_and(|it| it.element == element));
        let number = |id: Id| computation.parameters().iter().position(|&parameter| parameter == id);
        let root = &computation[computation.root()];
        match (&root.op, &root.operands[..], computation.order().len()) {
            _ if !has_type || s.element(values[1]) != element => None,
            (&Op::Parameter(number), _, 2) => Some(Self::Take(number)),
            (&Op::Binary(op), &[a, b], 3) => Some(Self::Binary(op, [number(a)?, number(b)?])),
            _ => None,
        }
    }

    pub fn is_sum(self) -> bool {
        matches!(self, Self::Binary(BinaryOp::Add, [a, b]) if a != b)
    }

    pub fn apply(self, s: &mut Simplifier<'_>, old: Id, new: Id) -> Id {
        match self {
            Self::Take(number) => [old, new][number],
            _ if self.is_sum() && s.is_zero(old) => new,
            Self::Binary(op, [a, b]) => s.binary(op, [old, new][a], [old, new][b]),
        }
    }
}

/// Reducing no elements gives the initial value.
pub(super) fn reduce_nothing(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let &[x, initial] = node.operands else { return None };
    (s.count(x) == 0 && s.element(initial) == node.element).then(|| s.fill(initial, &node.sizes))
}

/// Reducing one element combines it with the initial value, which need not be neutral.
pub(super) fn reduce_one(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (Op::Reduce { to_apply, .. }, &[x, initial]) = (node.op, node.operands) else { return None };
    let combiner = (s.count(x) == node.count()).then(|| Combiner::of(s, *to_apply, [initial, x]))??;
    let (initial, x) = (s.fill(initial, &node.sizes), s.reshape(x, &node.sizes));
    Some(combiner.apply(s, initial, x))
}

/// A reduction does not need axes of size 1 added or dropped first.
pub(super) fn reduce_of_reshape(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (Op::Reduce { dimensions, to_apply }, &[x, initial]) = (node.op, node.operands) else { return None };
    let (source, axes) = as_unit_reshape(s, x)?;
    let dimensions: Axes = axes.filter(|(axis, _)| dimensions.contains(axis)).map(|(_, axis)| axis).collect();
    let kept = s.sizes(source).into_iter().enumerate().filter(|(axis, _)| !dimensions.contains(axis));
    let sizes: Axes = kept.map(|(_, size)| size).collect();
    let reduced = s.array_op(&Op::Reduce { dimensions, to_apply: *to_apply }, &[source, initial], node.element, &sizes);
    Some(s.reshape(reduced, &node.sizes))
}
