//! Ops that move elements by indices that are data.

use std::sync::Arc;

use hlolift_ir::{Axes, ElementType, Gather, Indexing};

use super::Site;
use super::movement::strided;
use crate::build::{Affine, Builder, Extents, Index, Indices};
use crate::lower::array::{Array, Datum, Source};
use crate::lower::scalar::Element;
use crate::{Binary, Cast, Kind, Value};

/// How `gather` and `scatter` pair an *outer* array (the result, or the updates) with the operand.
#[derive(Clone)]
pub(super) struct Pairing {
    pub dimensions: Indexing,
    pub indices: Array,
    /// The axes of the outer array that run over the index vectors.
    pub batch_axes: Axes,
    /// The axes of the operand that its window axes run along.
    pub window_axes: Axes,
}

pub(super) fn dynamic_slice(code: &mut Builder, site: &Site, sizes: &[usize]) -> Datum {
    let extents: Extents = sizes.iter().map(|&size| (size as i64).into()).collect();
    let starts = starts(code, site.array(0), &extents, &site.arrays()[1..]);
    site.result(code, &extents, strided(site.array(0), starts.into_iter().map(|start| (start, 1.into())).collect()))
}

/// Where a slice starts, once it is moved to fit in the operand.
pub(super) fn starts(code: &mut Builder, operand: &Array, extents: &[Affine], starts: &[Array]) -> Extents {
    let room = code.fit(extents, &operand.extents);
    let start = |(start, room): (&Array, &Affine)| {
        let start = start.at(code, &[]);
        clamped(code, start, room).lane(0)
    };
    starts.iter().zip(&room).map(start).collect()
}

pub(super) fn gather(code: &mut Builder, site: &Site, gather: &Arc<Gather>) -> Datum {
    let operand = site.array(0).clone();
    let pairing = pairing(code, &gather.dimensions, &operand, site.array(1));
    let mut window: Extents = gather.slice_sizes.iter().map(|&size| (size as i64).into()).collect();
    gather.dimensions.operand_batching_dims.iter().for_each(|&axis| window[axis] = 0.into());
    let room = code.fit(&window, &operand.extents);
    let mut extents = pairing.batch_extents();
    for (&to, &from) in gather.dimensions.window_dims.iter().zip(&pairing.window_axes) {
        extents.insert(to, window[from].clone());
    }
    let source = Source::formula(move |code, index| {
        let batch: Indices = pairing.batch_axes.iter().map(|&axis| index[axis].clone()).collect();
        let start = pairing.start(code, &batch, |code, start, axis| clamped(code, start, &room[axis]));
        operand.at(code, &pairing.inner(start, index))
    });
    site.result(code, &extents, source)
}

pub(super) fn pairing(code: &mut Builder, dimensions: &Indexing, operand: &Array, indices: &Array) -> Pairing {
    let Indexing { window_dims, collapsed_dims, operand_batching_dims, indices_batching_dims, .. } = dimensions;
    for (&ours, &theirs) in operand_batching_dims.iter().zip(indices_batching_dims) {
        code.agree("the batch sizes of the operand and the indices", &operand.extents[ours], &indices.extents[theirs]);
    }
    let batch_rank = indices.rank() - usize::from(dimensions.index_vector_dim < indices.rank());
    let is_window = |axis: &usize| !collapsed_dims.contains(axis) && !operand_batching_dims.contains(axis);
    Pairing {
        dimensions: dimensions.clone(),
        indices: indices.clone(),
        batch_axes: (0..batch_rank + window_dims.len()).filter(|axis| !window_dims.contains(axis)).collect(),
        window_axes: (0..operand.rank()).filter(is_window).collect(),
    }
}

impl Pairing {
    pub fn batch_extents(&self) -> Extents {
        let extents = self.indices.extents.iter().enumerate();
        extents.filter(|it| it.0 != self.dimensions.index_vector_dim).map(|it| it.1.clone()).collect()
    }

    /// Where in the operand the window of an index vector starts. `admit` gets each component with its axis.
    pub fn start(
        &self,
        code: &mut Builder,
        batch: &[Index],
        mut admit: impl FnMut(&mut Builder, Element, usize) -> Index,
    ) -> Indices {
        let Indexing {
            index_map, collapsed_dims, operand_batching_dims, indices_batching_dims, index_vector_dim, ..
        } = &self.dimensions;
        let rank = self.window_axes.len() + collapsed_dims.len() + operand_batching_dims.len();
        let (mut start, mut at): (Indices, Indices) = (smallvec::smallvec![0.into(); rank], batch.into());
        at.insert(*index_vector_dim, 0.into());
        operand_batching_dims.iter().zip(indices_batching_dims).for_each(|(&to, &from)| start[to] = at[from].clone());
        for (component, &axis) in (0..).zip(index_map) {
            at[*index_vector_dim] = component.into();
            let element = self.indices.at(code, &at[..self.indices.rank()]);
            start[axis] = admit(code, element, axis);
        }
        start
    }

    /// The index in the operand of an element of the outer array, whose window starts at `start`.
    pub fn inner(&self, mut start: Indices, outer: &[Index]) -> Indices {
        for (&from, &to) in self.dimensions.window_dims.iter().zip(&self.window_axes) {
            start[to] = start[to].plus(outer[from].clone());
        }
        start
    }
}

/// An integer of any type, kept between 0 and `last`.
fn clamped(code: &mut Builder, index: Element, last: &Affine) -> Index {
    if last.is(0) {
        return 0.into();
    }
    let (value, last) = with_limit(code, index, last);
    let value = if index.ty.is_signed() { code.with(Binary::Max, value, 0) } else { value };
    let op = if code.range(value).low >= 0 { Binary::Min } else { Binary::MinUnsigned };
    let value = code.binary(op, value, last);
    code.index(value)
}

/// An integer and a limit, in a kind that holds both.
pub(super) fn with_limit(code: &mut Builder, index: Element, limit: &Affine) -> (Value, Value) {
    // A scalar is widened first, so that a start is the same value however its clamping is written.
    let is_wide = index.ty.bytes() == 8
        || code.ty(index.re).lanes == 1 && !code.varies(index.re)
        || code.bounds(limit).high > i32::MAX.into();
    let value = if is_wide { code.convert(index, ElementType::S64).re } else { index.re };
    let limit = code.value(limit);
    (value, code.cast(Cast::Signed, limit, if is_wide { Kind::I64 } else { Kind::I32 }))
}
