//! Comparisons and selections whose outcome is known, or has a shorter form.

use std::ops::RangeInclusive;

use hlolift_ir::Direction::{self, *};
use hlolift_ir::{BinaryOp, ElementType, InstructionId as Id, Op, UnaryOp};

use super::arithmetic::{is_discrete, widens};
use super::progression::Progression;
use crate::simplifier::{Node, Simplifier, integer_range};

/// A comparison of integers or `pred`s, for which no NaN has to be thought of.
fn discrete_comparison(s: &Simplifier<'_>, op: &Op, operands: &[Id]) -> Option<(Direction, Id, Id)> {
    match (op, operands) {
        (&Op::Compare { direction, .. }, &[a, b]) if is_discrete(s.element(a)) => Some((direction, a, b)),
        _ => None,
    }
}

/// Bounds on the elements of an array of integers.
fn bounds(s: &Simplifier<'_>, x: Id) -> RangeInclusive<i128> {
    match s.producer(x) {
        Some((Op::Convert, &[source])) if widens(s.element(source), s.element(x)) => integer_range(s.element(source)),
        _ => Progression::of(s, x).map_or_else(|| integer_range(s.element(x)), Progression::bounds),
    }
}

/// `!(a < b) = a >= b` for integers.
pub(super) fn negated_comparison(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (op, operands) = s.producer(node.operands[0]).filter(|_| *node.op == Op::Unary(UnaryOp::Not))?;
    let (direction, a, b) = discrete_comparison(s, op, operands)?;
    let direction = match direction {
        Eq => Ne,
        Ne => Eq,
        Lt => Ge,
        Le => Gt,
        Gt => Le,
        Ge => Lt,
    };
    Some(s.array_op(&Op::Compare { direction, total_order: false }, &[a, b], node.element, &node.sizes))
}

/// `x == x` is true and `x < x` is false, for integers.
pub(super) fn compare_with_itself(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (direction, ..) = discrete_comparison(s, node.op, node.operands).filter(|(_, a, b)| a == b)?;
    Some(s.splat(node.element, matches!(direction, Eq | Le | Ge).into(), &node.sizes))
}

/// `iota < 0` is false, as is `x < 0` for an unsigned `x`. JAX asks this of every index.
pub(super) fn compare_by_range(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (direction, x, constant) = discrete_comparison(s, node.op, node.operands)?;
    let constant = s.as_integer(constant)?;
    let (low, high) = bounds(s, x).into_inner();
    let (always, never) = match direction {
        Lt | Ge => (high < constant, low >= constant),
        Le | Gt => (high <= constant, low > constant),
        Eq | Ne => (low == constant && high == constant, constant < low || high < constant),
    };
    let holds = always == matches!(direction, Lt | Le | Eq);
    (always || never).then(|| s.splat(node.element, holds.into(), &node.sizes))
}

/// `p != false = p`, and likewise for a `pred` that was converted to an integer.
pub(super) fn compare_of_predicate(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let (direction, x, constant) = discrete_comparison(s, node.op, node.operands)?;
    let predicate = match s.producer(x) {
        Some((Op::Convert, &[source])) => source,
        _ => x,
    };
    match (s.element(predicate), direction, s.as_integer(constant)?) {
        (ElementType::Pred, Ne | Gt, 0) | (ElementType::Pred, Eq | Ge, 1) => Some(predicate),
        (ElementType::Pred, Eq | Le, 0) | (ElementType::Pred, Ne | Lt, 1) => Some(s.unary(UnaryOp::Not, predicate)),
        _ => None,
    }
}

/// `select(true, a, b) = select(p, a, a) = a`.
pub(super) fn select_decided(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let &[predicate, a, b] = node.operands else { return None };
    if a == b { Some(a) } else { s.as_integer(predicate).map(|holds| if holds != 0 { a } else { b }) }
}

/// `select(!p, a, b) = select(p, b, a)`.
pub(super) fn select_on_negation(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let &[predicate, a, b] = node.operands else { return None };
    s.as_unary(predicate, UnaryOp::Not).map(|predicate| s.select(predicate, b, a))
}

/// `select(p, true, q) = p | q` and `select(p, q, false) = p & q`.
pub(super) fn select_of_predicates(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let &[predicate, a, b] = node.operands else { return None };
    if s[predicate].shape != s[a].shape {
        return None;
    }
    match (s.as_integer(a), s.as_integer(b)) {
        (Some(1), _) => Some(s.binary(BinaryOp::Or, predicate, b)),
        (_, Some(0)) => Some(s.binary(BinaryOp::And, predicate, a)),
        _ => None,
    }
}

/// `select(p, select(p, a, _), b) = select(p, a, select(p, _, b)) = select(p, a, b)`.
pub(super) fn select_of_select(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let &[predicate, a, b] = node.operands else { return None };
    let chosen = |x: Id, side: usize| match s.producer(x) {
        Some((Op::Select, inner)) if inner[0] == predicate && s[inner[side]].shape == s[x].shape => inner[side],
        _ => x,
    };
    let (on_true, on_false) = (chosen(a, 1), chosen(b, 2));
    ((on_true, on_false) != (a, b)).then(|| s.select(predicate, on_true, on_false))
}

/// `clamp(low, x, high) = x` where `x` cannot leave those bounds.
pub(super) fn clamp_by_range(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let &[low, x, high] = node.operands else { return None };
    let is_inside = if node.element.is_float() {
        s.as_number(low)? == f64::NEG_INFINITY && s.as_number(high)? == f64::INFINITY
    } else {
        let (allowed, bounds) = (s.as_integer(low)?..=s.as_integer(high)?, bounds(s, x));
        allowed.contains(bounds.start()) && allowed.contains(bounds.end())
    };
    is_inside.then_some(x)
}
