//! When a part is worth having in place of the whole.

use hlolift_ir::{ArrayShape, Dim, Formula};

use super::part::Part;
use crate::rewriter::Size;

/// A pass over fewer elements than this takes no longer than finding a part of them.
const LARGE: usize = 256;

/// A part may cost one in this many of the whole.
pub(super) const NARROW: usize = 8;

/// What finding one of several windows costs, in elements.
const WINDOW: f64 = 4.0;

/// A comparison must hold where each named size is the first of these, and where it is the second.
const SCALES: [i128; 2] = [1 << 10, 1 << 20];

pub(crate) fn is_large(array: &ArrayShape) -> bool {
    array.count().is_none_or(|count| count >= LARGE) && !array.dims.contains(&Dim::Fixed(0))
}

/// Whether some parts of an array cost at most one in `ratio` of all of it. Nothing is known of a number of windows
/// that the array's own sizes do not decide.
pub(super) fn are_within<'r>(parts: &[Part<'r>], whole: &[Size<'r>], ratio: usize) -> bool {
    let names: Vec<_> = whole.iter().flat_map(|size| size.formula().names()).collect();
    parts.iter().all(|part| part.distinct().windows.formula().names().iter().all(|name| names.contains(name)))
        && SCALES.iter().all(|&scale| cost_at(parts, scale) * ratio as f64 <= count(whole, scale))
}

/// About how many elements' worth of time some parts take.
pub(super) fn cost(parts: &[Part]) -> f64 {
    cost_at(parts, SCALES[0])
}

fn cost_at(parts: &[Part], scale: i128) -> f64 {
    let cost = |part: &Part| {
        let sizes = part.distinct().sizes();
        count(&sizes, scale) + if sizes[0].is(1) { 0.0 } else { WINDOW * count(&sizes[..1], scale) }
    };
    parts.iter().map(cost).sum()
}

fn count(sizes: &[Size], scale: i128) -> f64 {
    let estimate = |size: &Size| {
        let formula = || size.formula().substitute(&|_| Some(Formula::from(scale)))?.constant();
        size.constant().map(i128::from).or_else(formula).map_or(f64::INFINITY, |size| size as f64)
    };
    sizes.iter().map(estimate).product()
}
