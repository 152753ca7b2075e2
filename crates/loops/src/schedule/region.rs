//! Ranges of indices, and ways to cut them up. A *region* of an array has a span for each axis.

use crate::build::{Affine, Builder, Indices};

/// A range of indices along one axis.
#[derive(Clone)]
pub(crate) struct Span {
    pub start: Affine,
    pub extent: Affine,
    /// A bound on the extent that is the same for every tile.
    pub most: Affine,
}

impl Span {
    pub fn new(start: Affine, extent: Affine) -> Self {
        Self { start, most: extent.clone(), extent }
    }

    /// The region that is all of an array.
    pub fn whole(extents: &[Affine]) -> Vec<Self> {
        extents.iter().map(|extent| Self::new(0.into(), extent.clone())).collect()
    }

    /// The first index of a region.
    pub fn origin(region: &[Self]) -> Indices {
        region.iter().map(|span| (&span.start).into()).collect()
    }
}

/// A span in equal pieces, of which the last may be shorter.
pub(crate) struct Cut {
    span: Span,
    step: Affine,
    pub count: Affine,
}

impl Cut {
    /// Pieces of `step` indices.
    pub fn new(code: &mut Builder, span: &Span, step: Affine) -> Self {
        Self { count: code.quotient_up(&span.extent, &step), span: span.clone(), step }
    }

    /// At most `pieces` multiples of `granule`.
    pub fn at_most(code: &mut Builder, span: &Span, pieces: &Affine, granule: i64) -> Self {
        let granules = code.quotient_up(&span.extent, &granule.into());
        let mut step = code.quotient_up(&granules, pieces) * granule;
        if let (Some(extent), Some(pieces)) = (span.extent.as_constant(), pieces.as_constant()) {
            // Equal pieces have static sizes; and an even number of them keeps a pair of threads equally busy.
            let is_even = |count: &i64| extent % (count * granule) == 0 && (count % 2 == 0 || *count > 16);
            step = (pieces / 2 + 1..=pieces).rev().find(is_even).map_or(step, |count| (extent / count).into());
        }
        Self::new(code, span, step)
    }

    /// Pieces of at most `step` indices, all the same if that takes fewer than twice as many.
    pub fn evenly(code: &mut Builder, span: &Span, step: i64) -> Self {
        let is_even = |step: &i64| span.extent.as_constant().is_some_and(|extent| extent % step == 0);
        Self::new(code, span, (step / 2 + 1..=step).rev().find(is_even).unwrap_or(step).into())
    }

    pub fn piece(&self, code: &mut Builder, number: &Affine) -> Span {
        let Self { span, step, count } = self;
        let before = code.product(number, step);
        let is_even = code.product(count, step) == span.extent;
        // The last piece is found by its number, which must then not run on into an outer axis.
        code.note(|sketch| sketch.is_warped |= !is_even);
        let extent = if is_even { step.clone() } else { code.min(step, &(&span.extent - &before)) };
        Span { start: &span.start + before, extent, most: step.clone() }
    }
}
