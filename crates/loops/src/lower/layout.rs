//! Finds the strides of a view of stored memory, so that the runtime can read it where it is.

use super::array::{Array, Source};
use super::dense::Dense;
use crate::Address;
use crate::build::{Affine, Builder, Index, Indices};
use crate::schedule::Span;

/// Where the elements of a region of an array are.
pub(super) struct Layout {
    memory: Dense,
    /// The place of the region's first element.
    first: Affine,
    pub strides: Vec<Affine>,
}

impl Layout {
    /// The address of the element that is `steps` from the first along some axes.
    pub fn address(&self, code: &mut Builder, steps: impl IntoIterator<Item = (usize, Affine)>) -> Address {
        let place = steps
            .into_iter()
            .fold(self.first.clone(), |sum, (axis, step)| sum + code.product(&step, &self.strides[axis]));
        code.address(self.memory.pointer, &(place * self.memory.ty.bytes() as i64))
    }

    /// The stride with which some axes, each with its span, are one axis in row-major order.
    pub fn joint_stride(&self, code: &mut Builder, axes: &[usize], spans: &[Span]) -> Option<Affine> {
        let axes = axes.iter().zip(spans).map(|(&axis, span)| (&self.strides[axis], &span.extent));
        let long: Vec<_> = axes.filter(|(_, extent)| !extent.is(1)).collect();
        let is_nested = long.windows(2).all(|pair| *pair[0].0 == code.product(pair[1].0, pair[1].1));
        is_nested.then(|| long.last().map_or(1.into(), |&(stride, _)| stride.clone()))
    }
}

impl Array {
    /// The layout of a region of an array, if it is in memory and a step along an axis is always as long.
    pub fn layout(&self, code: &mut Builder, region: &[Span]) -> Option<Layout> {
        code.open_sketch();
        let variables: Vec<_> = region.iter().map(|span| code.sketch_variable(&span.extent)).collect();
        let step = |span: &Span, variable| if span.extent.is(1) { 0.into() } else { Affine::atom(variable) };
        let index: Indices =
            region.iter().zip(&variables).map(|(span, &it)| (&span.start + step(span, it)).into()).collect();
        let found = self.locate(code, &index);
        let layout = code.close_sketch(|code, sketch| {
            let (memory, place) = found.filter(|_| sketch.conditions.is_empty())?;
            let strides = variables.iter().map(|&it| code.stride(&place, it)).collect::<Option<Vec<_>>>()?;
            let walked = variables.iter().zip(&strides).map(|(&it, stride)| code.product(&Affine::atom(it), stride));
            Some(Layout { memory, first: walked.fold(place, |place, walked| place - walked), strides })
        })?;
        Some(layout).filter(|it| it.strides.iter().chain([&it.first]).all(|it| code.is_available(it)))
    }

    fn locate(&self, code: &mut Builder, index: &[Index]) -> Option<(Dense, Affine)> {
        if let Some(memory) = self.as_dense() {
            let place = memory.place(code, index).lane(0);
            return Some((memory, place));
        }
        let (index, operand) = match self.source() {
            Source::View(operand, rule) => (rule(code, index), operand),
            Source::Reshaped(operand) => (code.reshape(index, &self.extents, &operand.extents), operand),
            _ => return None,
        };
        operand.locate(code, &index)
    }
}

impl Dense {
    /// The layout of a region of stored memory.
    pub fn layout(&self, code: &mut Builder, region: &[Span]) -> Layout {
        let strides = (1..=region.len()).map(|after| code.product_of(&self.extents[after..])).collect();
        Layout { first: self.place(code, &Span::origin(region)).lane(0), memory: self.clone(), strides }
    }
}
