//! A slice as long as a bound takes the whole axis, whatever its size.

use hlolift_ir::{ArrayShape, BinaryOp, Builder, Dim, ElementType, InstructionId, Op, Result, SliceAxis};
use itertools::{Itertools, izip};

use super::padded;
use crate::emit::Emit;

/// Adds a `slice`, a `dynamic-slice` or a `gather` that keeps a bounded axis, as that op on the padded array, with
/// the result cut to its real size. Fusion sees to it that the padding is never made.
pub fn with_bounds(
    builder: &mut Builder,
    op: &Op,
    operands: &[InstructionId],
    declared: Option<&ArrayShape>,
) -> Result<Option<InstructionId>> {
    let Some((&x, Ok(operand))) = operands.first().map(|x| (x, builder.array(*x))) else { return Ok(None) };
    let whole = |limit| SliceAxis { start: 0, limit, stride: 1 };
    // Each axis of the operand, with the axis of the result that runs along it, and the part that it takes.
    let mut parts: Vec<(usize, usize, SliceAxis)> = match op {
        Op::Slice(axes) => axes.iter().enumerate().map(|(axis, &part)| (axis, axis, part)).collect(),
        Op::DynamicSlice { sizes } => sizes.iter().enumerate().map(|(axis, &size)| (axis, axis, whole(size))).collect(),
        Op::Gather(gather) => {
            let dropped = [&gather.dimensions.collapsed_dims, &gather.dimensions.operand_batching_dims];
            let kept =
                gather.slice_sizes.iter().enumerate().filter(|(axis, _)| !dropped.iter().any(|it| it.contains(axis)));
            izip!(kept, &gather.dimensions.window_dims).map(|((from, &size), &to)| (from, to, whole(size))).collect()
        }
        _ => return Ok(None),
    };
    parts.retain(|&(from, to, part)| {
        let is_open =
            matches!(op, Op::Slice(_)) && matches!(declared.and_then(|it| it.dims.get(to)), Some(Dim::Bounded(_)));
        matches!(operand.dims.get(from), Some(&Dim::Bounded(bound)) if is_open || part == whole(bound))
    });
    if parts.is_empty() {
        return Ok(None);
    }
    let full = padded(builder, x, parts.iter().map(|&(from, ..)| from))?;
    let mut result =
        builder.emit(op.clone(), &[full].into_iter().chain(operands[1..].iter().copied()).collect_vec())?;
    for (from, dimension, part) in parts {
        let mut size = builder.size(x, from)?;
        if builder.array(x)?.dims[from].bound().map(whole) != Some(part) {
            let SliceAxis { start, limit, stride } = part;
            let steps = [
                (BinaryOp::Minimum, limit as i64),
                (BinaryOp::Maximum, start as i64),
                (BinaryOp::Add, stride as i64 - 1 - start as i64),
                (BinaryOp::Divide, stride as i64),
            ];
            for (op, number) in steps {
                let number = builder.integer(ElementType::S64, number)?;
                size = builder.emit(Op::Binary(op), &[size, number])?;
            }
        }
        result = builder.emit(Op::SetDimensionSize { dimension }, &[result, size])?;
    }
    Ok(Some(result))
}
