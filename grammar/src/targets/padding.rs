//! Between an array of bounded sizes and the padded one that XLA keeps it in.

use hlolift_ir::{ArrayShape, Dim, ElementType, Error, InstructionId, Op, Result};

use super::{Call, Table};
use crate::bounded::padded;
use crate::emit::Emit;

pub const TARGETS: Table = &[("PadToStatic", pad_to_static), ("SliceToDynamic", slice_to_dynamic)];

/// It gives the array at the size of its bounds, and then its size on each axis.
fn pad_to_static(call: &mut Call) -> Result<InstructionId> {
    let has_bounds = |array: &&ArrayShape| array.dims.iter().all(|dim| dim.bound().is_some());
    let (&[x], Some(rank)) = (call.operands, call.operand(0).filter(has_bounds).map(ArrayShape::rank)) else {
        return Err(Error::invalid("`PadToStatic` takes one array, whose sizes are fixed or bounded"));
    };
    let mut results = vec![padded(call.builder, x, 0..rank)?];
    for dimension in 0..rank {
        let size = ArrayShape::scalar(ElementType::S32);
        results.push(call.builder.emit_shaped(Op::GetDimensionSize { dimension }, &[x], size)?);
    }
    call.replace(Op::Tuple, &results)
}

/// It takes a padded array, and then its size on each axis. That of an axis which the result has fixed is not read.
fn slice_to_dynamic(call: &mut Call) -> Result<InstructionId> {
    let is_matched = |result: &&ArrayShape| call.operands.len() == 1 + result.rank();
    let Some(result) = call.written_result()?.as_array().filter(is_matched) else {
        return Err(Error::invalid("`SliceToDynamic` gives an array, and takes one with a size for each axis"));
    };
    let mut x = call.operands[0];
    for (dimension, _) in result.dims.iter().enumerate().filter(|(_, dim)| !matches!(dim, Dim::Fixed(_))) {
        x = call.builder.emit(Op::SetDimensionSize { dimension }, &[x, call.operands[1 + dimension]])?;
    }
    call.replace(Op::Copy, &[x])
}
