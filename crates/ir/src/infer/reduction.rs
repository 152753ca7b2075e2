//! Ops that combine or order the elements along some axes.

use itertools::Itertools;

use super::Inference;
use super::checks::*;
use super::declared::can_match;
use crate::{ArrayShape, ComputationId, Dim, ElementType, Error, Result, Shape};

impl Inference<'_> {
    pub(super) fn reduce(&self, dimensions: &[usize], to_apply: ComputationId) -> Result<Shape> {
        let operands = self.many_arrays(2)?;
        let (inputs, input) = self.reduced_inputs(&operands, to_apply)?;
        distinct_axes("dimensions", dimensions, input.rank())?;
        Ok(each_with_dims(inputs, &dims_without(&input, &[dimensions]).collect()))
    }

    /// Checks the inputs, initial values and reducer of a reduction. It gives the inputs, and the first
    /// of them with all that is known of their sizes.
    pub(super) fn reduced_inputs<'s>(
        &self,
        operands: &'s [&'s ArrayShape],
        to_apply: ComputationId,
    ) -> Result<(&'s [&'s ArrayShape], ArrayShape)> {
        ensure!(operands.len().is_multiple_of(2), "takes some arrays, and then an initial value for each");
        let (inputs, initial) = operands.split_at(operands.len() / 2);
        for (input, initial) in inputs.iter().zip(initial) {
            operand_is("its initial value", initial, &ArrayShape::scalar(input.element))?;
        }
        self.reducer("to_apply", to_apply, inputs)?;
        Ok((inputs, ArrayShape { element: inputs[0].element, dims: common_dims(inputs)? }))
    }

    pub(super) fn sort(&self, dimension: usize, to_apply: ComputationId) -> Result<Shape> {
        let operands = self.many_arrays(1)?;
        let dims = common_dims(&operands)?;
        axis("dimensions", dimension, operands[0])?;
        has_s32_positions(dims[dimension])?;
        let pairs = operands.iter().flat_map(|operand| [operand.element; 2]);
        returns("to_apply", self.scalar_callee("to_apply", to_apply, pairs)?, &scalar(ElementType::Pred))?;
        Ok(each_with_dims(&operands, &dims))
    }

    pub(super) fn top_k(&self, k: usize) -> Result<Shape> {
        let [operand] = self.arrays()?;
        ensure!(!operand.element.is_complex(), "cannot order the complex numbers of {operand}");
        let mut values = operand.clone();
        let last = values.dims.last_mut().ok_or_else(|| invalid!("needs at least one axis, not {operand}"))?;
        ensure!(last.can_hold(k), "has k={k}, which is more than the last axis of {operand} holds");
        has_s32_positions(std::mem::replace(last, Dim::Fixed(k)))?;
        let positions = values.with_element(ElementType::S32);
        Ok(Shape::tuple([values.into(), positions.into()]))
    }

    /// The step takes a slice of each input and then the carries, and returns a slice of each output
    /// and then the carries.
    pub(super) fn scan(&self, dimension: usize, num_carries: usize, to_apply: ComputationId) -> Result<Shape> {
        ensure!(num_carries < self.operands.len(), "needs an input before its {num_carries} carries");
        let (inputs, carries) = self.operands.split_at(self.operands.len() - num_carries);
        let mut length = Dim::Any;
        let mut slices = Vec::with_capacity(inputs.len());
        for input in inputs {
            let input = array(input)?;
            let mismatch = || invalid!("needs each input to have size {length} on axis {dimension}, unlike {input}");
            length = length.unify(axis("dimensions", dimension, input)?).ok_or_else(mismatch)?;
            slices.push(Shape::from(ArrayShape::new(input.element, dims_without(input, &[&[dimension]]))));
        }
        let step = self.callee("to_apply", to_apply, &slices.iter().chain(carries.iter().copied()).collect_vec())?;

        let (name, result) = (&step.name, step.result_shape());
        let results = result.as_tuple().unwrap_or(std::slice::from_ref(result));
        let (outputs, next) = results.split_at(results.len().saturating_sub(num_carries));
        ensure!(
            next.len() == num_carries && next.iter().zip(carries).all(|(a, b)| can_match(a, b)),
            "needs its to_apply computation to return the carries ({}) last, but `{name}` returns {result}",
            carries.iter().format(", ")
        );
        let stacked = outputs.iter().map(|output| match output.as_array() {
            Some(slice) if dimension <= slice.rank() => {
                let mut stacked = slice.clone();
                stacked.dims.insert(dimension, length);
                Ok(stacked.into())
            }
            _ => Err(invalid!("cannot stack the {output} that `{name}` returns along axis {dimension}")),
        });
        let mut shapes: Vec<Shape> = stacked.chain(carries.iter().map(|&carry| Ok(carry.clone()))).try_collect()?;
        Ok(if result.as_tuple().is_some() { Shape::tuple(shapes) } else { shapes.remove(0) })
    }
}

fn has_s32_positions(dim: Dim) -> Result<()> {
    if dim.fixed().is_some_and(|size| i32::try_from(size).is_err()) {
        return Err(Error::limit(format!("has an axis of {dim}, which is too large: the limit is {}", i32::MAX)));
    }
    Ok(())
}
