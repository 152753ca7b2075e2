//! Ops that read sizes, or take them as operands.

use std::iter::repeat_n;

use super::Inference;
use super::checks::*;
use crate::{ArrayShape, Dim, ElementType, Error, Result};

impl Inference<'_> {
    pub(super) fn get_dimension_size(&self, dimension: usize) -> Result<ArrayShape> {
        let [operand] = self.arrays()?;
        let dim = axis("dimensions", dimension, operand)?;
        if self.declared_element() == Some(ElementType::S64) {
            return Ok(ArrayShape::scalar(ElementType::S64));
        }
        if dim.fixed().is_some_and(|size| i32::try_from(size).is_err()) {
            return Err(Error::limit(format!("gives {dim}, which is too large for s32")).with_help("declare it s64[]"));
        }
        Ok(ArrayShape::scalar(ElementType::S32))
    }

    pub(super) fn set_dimension_size(&self, dimension: usize) -> Result<ArrayShape> {
        let [operand, size] = self.arrays()?;
        size_operand("size", size, &[])?;
        let bound = axis("dimensions", dimension, operand)?.bound();
        let mut result = operand.clone();
        result.dims[dimension] = Dim::at_most(bound);
        Ok(result)
    }

    pub(super) fn dynamic_reshape(&self) -> Result<ArrayShape> {
        let operands = self.many_arrays(1)?;
        let (operand, sizes) = (operands[0], &operands[1..]);
        sizes.iter().try_for_each(|size| size_operand("sizes", size, &[]))?;
        let declared = self.declared.and_then(|declared| declared.as_array());
        let count = if sizes.is_empty() { Some(1) } else { declared.and_then(ArrayShape::count) };
        if let (Some(wanted), Some(present)) = (count, operand.count()) {
            ensure!(wanted == present, "cannot make {wanted} elements from those of {operand}");
        }
        Ok(any_sizes(operand.element, sizes.len()))
    }

    pub(super) fn dynamic_broadcast(&self, dimensions: &[usize]) -> Result<ArrayShape> {
        let [operand, sizes] = self.arrays()?;
        let mut result = any_sizes(operand.element, rank_from(sizes)?);
        one_per_axis("dimensions", dimensions.len(), operand)?;
        distinct_axes("dimensions", dimensions, result.rank())?;
        for (&axis, &dim) in dimensions.iter().zip(&operand.dims).filter(|(_, dim)| !dim.admits(1)) {
            result.dims[axis] = dim;
        }
        Ok(result)
    }

    pub(super) fn dynamic_iota(&self, dimension: usize) -> Result<ArrayShape> {
        let [sizes] = self.arrays()?;
        let result = any_sizes(self.declared_array()?.element, rank_from(sizes)?);
        axis("iota_dimension", dimension, &result)?;
        Ok(result)
    }

    pub(super) fn real_dynamic_slice(&self) -> Result<ArrayShape> {
        let [operand, starts, limits, strides] = self.arrays()?;
        for (role, vector) in [("starts", starts), ("limits", limits), ("strides", strides)] {
            size_operand(role, vector, &[operand.rank()])?;
        }
        Ok(ArrayShape::new(operand.element, operand.dims.iter().map(|dim| Dim::at_most(dim.bound()))))
    }

    pub(super) fn dynamic_pad(&self) -> Result<ArrayShape> {
        let [operand, value, lows, highs, interiors] = self.arrays()?;
        operand_is("its padding value", value, &ArrayShape::scalar(operand.element))?;
        for (role, vector) in [("low padding", lows), ("high padding", highs), ("interior padding", interiors)] {
            size_operand(role, vector, &[operand.rank()])?;
        }
        Ok(any_sizes(operand.element, operand.rank()))
    }
}

/// Checks an operand that holds sizes. Its own sizes are static.
pub(super) fn size_operand(role: &str, operand: &ArrayShape, sizes: &[usize]) -> Result<()> {
    let [narrow, wide] = [ElementType::S32, ElementType::S64].map(|element| ArrayShape::fixed(element, sizes));
    ensure!(*operand == narrow || *operand == wide, "needs its {role} as {narrow} or {wide}, not {operand}");
    Ok(())
}

/// The rank of the array whose sizes a vector holds.
fn rank_from(sizes: &ArrayShape) -> Result<usize> {
    let [Dim::Fixed(rank)] = sizes.dims[..] else {
        return Err(invalid!("needs its sizes as a vector of static length, not {sizes}"));
    };
    size_operand("sizes", sizes, &[rank])?;
    rank_within_limit(rank).map(|()| rank)
}

fn any_sizes(element: ElementType, rank: usize) -> ArrayShape {
    ArrayShape::new(element, repeat_n(Dim::Any, rank))
}
