//! The static op that a sized op is, once its size operands are known.

use std::sync::Arc;

use hlolift_ir::{
    ArrayShape, Axes, Builder, Convolution, Dim, Instruction, InstructionId, Op, PadAxis, Padding, SliceAxis, Window,
    WindowAxis,
};
use itertools::{Itertools, izip};

/// Adds the static form of a sized op. `numbers` gives the elements of an operand, if they are known.
///
/// Where they are not, or where the static op is invalid, there is none: the sized op stays, and is
/// refused if a call reaches it.
pub(super) fn static_op(
    builder: &mut Builder<'_>,
    instruction: &Instruction,
    operands: &[InstructionId],
    numbers: impl Fn(InstructionId) -> Option<Vec<i64>>,
) -> Option<InstructionId> {
    let sizes = |id| numbers(id)?.into_iter().map(|number| usize::try_from(number).ok()).collect::<Option<Axes>>();
    let array = |id: InstructionId| builder[id].shape.as_array();
    let mut shape = instruction.shape.clone();
    let (op, operands) = match (&instruction.op, operands) {
        (&Op::DynamicIota { dimension }, &[vector]) => {
            shape = with_sizes(shape.as_array()?, &sizes(vector)?)?.into();
            (Op::Iota { dimension }, &[][..])
        }
        (Op::DynamicReshape, [_, scalars @ ..]) => {
            let sizes = scalars.iter().map(|&scalar| Some(sizes(scalar)?[0])).collect::<Option<Axes>>()?;
            shape = with_sizes(shape.as_array()?, &sizes)?.into();
            (Op::Reshape, &operands[..1])
        }
        (Op::DynamicBroadcast { dimensions }, &[x, vector]) => {
            let shape = with_sizes(shape.as_array()?, &sizes(vector)?)?;
            return broadcast(builder, x, vector, dimensions, shape);
        }
        (&Op::SetDimensionSize { dimension }, &[x, size]) => {
            let mut limits = array(x)?.sizes()?;
            limits[dimension] = sizes(size)?[0];
            (Op::Slice(limits.iter().map(|&limit| SliceAxis { start: 0, limit, stride: 1 }).collect()), &operands[..1])
        }
        (Op::RealDynamicSlice, &[_, starts, limits, strides]) => {
            let axes = izip!(sizes(starts)?, sizes(limits)?, sizes(strides)?);
            (Op::Slice(axes.map(|(start, limit, stride)| SliceAxis { start, limit, stride }).collect()), &operands[..1])
        }
        (Op::DynamicPad, &[_, _, lows, highs, interiors]) => {
            let axes = izip!(numbers(lows)?, numbers(highs)?, sizes(interiors)?);
            (Op::Pad(axes.map(|(low, high, interior)| PadAxis { low, high, interior }).collect()), &operands[..2])
        }
        (Op::DynamicConvolution(convolution), &[_, kernel, padding]) => {
            let kernel = array(kernel)?;
            let taps = convolution.kernel.spatial.iter().map(|&axis| kernel.dims[axis].fixed());
            let axes = izip!(convolution.window.axes.iter(), taps.collect::<Option<Axes>>()?);
            let window = padded(axes.map(|(axis, size)| WindowAxis { size, ..*axis }), &numbers(padding)?);
            (Op::Convolution(Arc::new(Convolution { window, ..Convolution::clone(convolution) })), &operands[..2])
        }
        (
            Op::DynamicReduceWindow { base_dilations, window_dilations, to_apply },
            [data @ .., taps, strides, padding],
        ) => {
            let axes = strided(sizes(*taps)?, sizes(*strides)?).enumerate().map(|(number, axis)| WindowAxis {
                base_dilation: base_dilations.get(number).copied().unwrap_or(1),
                window_dilation: window_dilations.get(number).copied().unwrap_or(1),
                ..axis
            });
            (Op::ReduceWindow { window: padded(axes, &numbers(*padding)?), to_apply: *to_apply }, data)
        }
        (&Op::DynamicSelectAndScatter { select, scatter }, [data @ .., taps, strides, padding]) => {
            let window = padded(strided(sizes(*taps)?, sizes(*strides)?), &numbers(*padding)?);
            (Op::SelectAndScatter { window, select, scatter }, data)
        }
        _ => return None,
    };
    builder.add_shaped(op, operands, shape).ok()
}

/// `broadcast` does not repeat an axis of size 1, so those are dropped first. An axis that may or may
/// not be of size 1 still needs `dynamic-broadcast`, but the result is static all the same.
fn broadcast(
    builder: &mut Builder<'_>,
    x: InstructionId,
    vector: InstructionId,
    dimensions: &Axes,
    shape: ArrayShape,
) -> Option<InstructionId> {
    let Some(own) = builder[x].shape.as_array()?.sizes() else {
        return builder.add_shaped(Op::DynamicBroadcast { dimensions: dimensions.clone() }, &[x, vector], shape).ok();
    };
    let is_kept = |&(size, to): &(usize, usize)| size != 1 || shape.dims[to] == Dim::Fixed(1);
    let (kept, dimensions): (Axes, Axes) = izip!(own.clone(), dimensions.clone()).filter(is_kept).unzip();
    let squeezed = ArrayShape::fixed(shape.element, &kept);
    let x = if kept == own { x } else { builder.add_shaped(Op::Reshape, &[x], squeezed).ok()? };
    builder.add_shaped(Op::Broadcast { dimensions }, &[x], shape).ok()
}

/// The static shape, unless the declared one contradicts it or has a name for the call to check.
fn with_sizes(declared: &ArrayShape, sizes: &[usize]) -> Option<ArrayShape> {
    let admits = |(dim, &size): (&Dim, &usize)| dim.admits(size) && !matches!(dim, Dim::Named(_));
    izip!(&declared.dims, sizes).all(admits).then(|| ArrayShape::fixed(declared.element, sizes))
}

fn strided(sizes: Axes, strides: Axes) -> impl Iterator<Item = WindowAxis> {
    izip!(sizes, strides).map(|(size, stride)| WindowAxis { stride, ..WindowAxis::of_size(size) })
}

fn padded(axes: impl Iterator<Item = WindowAxis>, edges: &[i64]) -> Window {
    let axes = izip!(axes, edges.iter().tuples()).map(|(axis, (&low, &high))| WindowAxis { low, high, ..axis });
    Window { axes: axes.collect(), padding: Padding::Explicit }
}
