//! Finds the strides of a view of stored memory, so that the runtime can read it where it is.

use super::Lowerer;
use super::array::{Array, Source};
use super::dense::Dense;
use super::nest::Span;
use crate::Address;
use crate::build::{Affine, Builder, Index, Indices};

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

impl Lowerer {
    /// The layout of a region of an array, if it is in memory and a step along an axis is always as long.
    pub(super) fn layout(&mut self, array: &Array, region: &[Span]) -> Option<Layout> {
        self.code.open_probe();
        let variables: Vec<_> = region.iter().map(|span| self.code.probe_variable(&span.extent)).collect();
        let step = |span: &Span, variable| if span.extent.is(1) { 0.into() } else { Affine::atom(variable) };
        let index: Indices =
            region.iter().zip(&variables).map(|(span, &it)| (&span.start + step(span, it)).into()).collect();
        let found = self.locate(array, &index);
        let layout = self.code.close_probe(|code, probe| {
            let (memory, place) = found.filter(|_| probe.conditions.is_empty())?;
            let strides = variables.iter().map(|&it| code.stride(&place, it)).collect::<Option<Vec<_>>>()?;
            let walked = variables.iter().zip(&strides).map(|(&it, stride)| code.product(&Affine::atom(it), stride));
            Some(Layout { memory, first: walked.fold(place, |place, walked| place - walked), strides })
        })?;
        Some(layout).filter(|it| it.strides.iter().chain([&it.first]).all(|it| self.code.is_available(it)))
    }

    /// The layout of a region of stored memory.
    pub(super) fn dense_layout(&mut self, memory: Dense, region: &[Span]) -> Layout {
        let strides = (1..=region.len()).map(|after| self.code.product_of(&memory.extents[after..])).collect();
        Layout { first: memory.place(&mut self.code, &Span::origin(region)).lane(0), memory, strides }
    }

    fn locate(&mut self, array: &Array, index: &[Index]) -> Option<(Dense, Affine)> {
        if let Some(memory) = array.as_dense() {
            let place = memory.place(&mut self.code, index).lane(0);
            return Some((memory, place));
        }
        let (index, operand) = match array.source() {
            Source::View(operand, rule) => (rule(self, index), operand),
            Source::Reshaped(operand) => (self.code.reshape(index, &array.extents, &operand.extents), operand),
            _ => return None,
        };
        self.locate(&operand, &index)
    }
}
