//! Comparing two descriptions of one value, such as a declared shape and an inferred one.

use std::sync::Arc;

use crate::{ArrayShape, Dim, Result, Shape};

/// Equality that does not walk a tuple that the two share.
pub(super) fn is_equal(a: &Shape, b: &Shape) -> bool {
    matches!((a, b), (Shape::Tuple(a), Shape::Tuple(b)) if Arc::ptr_eq(a, b)) || a == b
}

/// Whether some value has both shapes.
pub(super) fn can_match(a: &Shape, b: &Shape) -> bool {
    is_equal(a, b) || combine(a, b, Dim::unify).is_some()
}

/// The shape that an instruction gets: the declared one, with what is inferred where that says more.
pub(super) fn reconcile(declared: &Shape, inferred: &Shape) -> Result<Shape> {
    let choose = |declared: Dim, inferred: Dim| match (declared, inferred) {
        // Giving up a name for a number, or a bound for a name, would lose the check that it holds.
        (Dim::Named(_), _) | (Dim::Bounded(_), Dim::Named(_)) => Some(declared),
        _ => declared.unify(inferred),
    };
    combine(declared, inferred, choose)
        .ok_or_else(|| invalid!("gives {inferred}, but the declared shape is {declared}"))
}

/// Merges two shapes size by size, if they have the same structure, types and ranks.
pub(super) fn combine(a: &Shape, b: &Shape, merge: fn(Dim, Dim) -> Option<Dim>) -> Option<Shape> {
    match (a, b) {
        (Shape::Array(a), Shape::Array(b)) if a.element == b.element && a.rank() == b.rank() => {
            let dims = a.dims.iter().zip(&b.dims).map(|(&a, &b)| merge(a, b)).collect::<Option<_>>()?;
            Some(ArrayShape { element: a.element, dims }.into())
        }
        (Shape::Tuple(a), Shape::Tuple(b)) if a.len() == b.len() => {
            a.iter().zip(b.iter()).map(|(a, b)| combine(a, b, merge)).collect::<Option<_>>().map(Shape::Tuple)
        }
        (Shape::Token, Shape::Token) => Some(Shape::Token),
        _ => None,
    }
}
