//! Comparisons and selections whose outcome is known, or has a shorter form.

use std::ops::RangeInclusive;

use hlolift_ir::Direction::{self, *};
use hlolift_ir::{BinaryOp, ElementType, Op, UnaryOp};

use super::arithmetic::{is_discrete, widens};
use super::progression::Progression;
use crate::query::integer_range;
use crate::rewriter::Value;

/// How far a search for bounds goes through choices between a value and a constant.
const MOST_CHOICES: usize = 20;

/// A comparison of integers or `pred`s, for which no NaN has to be thought of.
fn discrete_comparison(node: Value) -> Option<(Direction, Value, Value)> {
    match node.producer()? {
        (&Op::Compare { direction, .. }, &[a, b]) if is_discrete(a.element()) => Some((direction, a, b)),
        _ => None,
    }
}

/// Bounds on the elements of an array of integers.
fn bounds(x: Value) -> RangeInclusive<i128> {
    if let Some((Op::Select, &[_, a, b])) = x.producer()
        && let Some(number) = b.as_integer()
        && let Some(other) = x.graph.nested(MOST_CHOICES, || Some(bounds(a)))
    {
        return number.min(*other.start())..=number.max(*other.end());
    }
    let narrowest = x.operand_of(&Op::Convert).filter(|source| widens(source.element(), x.element())).unwrap_or(x);
    Progression::of(x).map_or_else(|| integer_range(narrowest.element()), Progression::bounds)
}

/// `!(a < b) = a >= b` for integers.
pub(super) fn negated_comparison(node: Value) -> Option<Value> {
    let (direction, a, b) = discrete_comparison(node.as_unary(UnaryOp::Not)?)?;
    let direction = match direction {
        Eq => Ne,
        Ne => Eq,
        Lt => Ge,
        Le => Gt,
        Gt => Le,
        Ge => Lt,
    };
    Some(node.with(Op::Compare { direction, total_order: false }, &[a, b]))
}

/// `x == x` is true and `x < x` is false, for integers.
pub(super) fn compare_with_itself(node: Value) -> Option<Value> {
    let (direction, ..) = discrete_comparison(node).filter(|(_, a, b)| a == b)?;
    Some(node.filled_with(matches!(direction, Eq | Le | Ge).into()))
}

/// `iota < 0` is false, as is `x < 0` for an unsigned `x`. JAX asks this of every index.
pub(super) fn compare_by_range(node: Value) -> Option<Value> {
    let (direction, x, constant) = discrete_comparison(node)?;
    let (constant, (low, high)) = (constant.as_integer()?, bounds(x).into_inner());
    let holds = crate::rewriter::decide(direction, low - constant, high - constant)?;
    Some(node.filled_with(holds.into()))
}

/// `p != false = p`, and likewise for a `pred` that was converted to an integer.
pub(super) fn compare_of_predicate(node: Value) -> Option<Value> {
    let (direction, x, constant) = discrete_comparison(node)?;
    let predicate = x.operand_of(&Op::Convert).unwrap_or(x);
    match (predicate.element(), direction, constant.as_integer()?) {
        (ElementType::Pred, Ne | Gt, 0) | (ElementType::Pred, Eq | Ge, 1) => Some(predicate),
        (ElementType::Pred, Eq | Le, 0) | (ElementType::Pred, Ne | Lt, 1) => Some(!predicate),
        _ => None,
    }
}

/// `select(true, a, b) = select(p, a, a) = a`.
pub(super) fn select_decided(node: Value) -> Option<Value> {
    let &[predicate, a, b] = node.operands else { return None };
    if a == b { Some(a) } else { predicate.as_integer().map(|holds| if holds != 0 { a } else { b }) }
}

/// `select(!p, a, b) = select(p, b, a)`.
pub(super) fn select_on_negation(node: Value) -> Option<Value> {
    let &[predicate, a, b] = node.operands else { return None };
    Some(predicate.as_unary(UnaryOp::Not)?.select(b, a))
}

/// `select(p, true, q) = p | q` and `select(p, q, false) = p & q`.
pub(super) fn select_of_predicates(node: Value) -> Option<Value> {
    let &[predicate, a, b] = node.operands else { return None };
    match (a.as_integer(), b.as_integer()) {
        _ if predicate.shape != a.shape => None,
        (Some(1), _) => Some(predicate | b),
        (_, Some(0)) => Some(predicate & a),
        _ => None,
    }
}

/// `select(p, select(p, a, _), b) = select(p, a, select(p, _, b)) = select(p, a, b)`.
pub(super) fn select_of_select<'r>(node: Value<'r>) -> Option<Value<'r>> {
    let &[predicate, a, b] = node.operands else { return None };
    let chosen = |x: Value<'r>, side: usize| match x.producer() {
        Some((Op::Select, inner)) if inner[0] == predicate && inner[side].shape == x.shape => inner[side],
        _ => x,
    };
    let (on_true, on_false) = (chosen(a, 1), chosen(b, 2));
    ((on_true, on_false) != (a, b)).then(|| predicate.select(on_true, on_false))
}

/// `clamp(low, x, high) = x` where `x` cannot leave those bounds.
pub(super) fn clamp_by_range(node: Value) -> Option<Value> {
    let &[low, x, high] = node.operands else { return None };
    let is_inside = if node.element().is_float() {
        low.as_number()? == f64::NEG_INFINITY && high.as_number()? == f64::INFINITY
    } else {
        let (allowed, bounds) = (low.as_integer()?..=high.as_integer()?, bounds(x));
        allowed.contains(bounds.start()) && allowed.contains(bounds.end())
    };
    is_inside.then_some(x)
}

/// `a > b | a == b = a >= b`, which is how `argmax` keeps the first of equal elements.
pub(super) fn beyond_or_equal(node: Value) -> Option<Value> {
    let (beyond, equal) = node.as_binary(BinaryOp::Or)?;
    let ((direction @ (Gt | Lt), a, b), (Eq, c, d)) = (discrete_comparison(beyond)?, discrete_comparison(equal)?)
    else {
        return None;
    };
    ((a, b) == (c, d)).then(|| a.compare(if direction == Gt { Ge } else { Le }, b))
}

/// `select(a > b, a, b) = max(a, b)` for integers, and likewise the minimum.
pub(super) fn select_as_extreme(node: Value) -> Option<Value> {
    let (direction, a, b) = discrete_comparison(node.operands[0]).filter(|&(_, a, b)| node.operands[1..] == [a, b])?;
    match direction {
        Gt | Ge => Some(a.binary(BinaryOp::Maximum, b)),
        Lt | Le => Some(a.binary(BinaryOp::Minimum, b)),
        Eq | Ne => None,
    }
}

/// `a < b & a != b = a < b`, which JAX asks of every remainder by a positive number.
pub(super) fn less_and_unequal(node: Value) -> Option<Value> {
    let (less, unequal) = node.as_binary(BinaryOp::And)?;
    let ((Lt, a, b), (Ne, c, d)) = (discrete_comparison(less)?, discrete_comparison(unequal)?) else { return None };
    ((a, b) == (c, d)).then_some(less)
}
