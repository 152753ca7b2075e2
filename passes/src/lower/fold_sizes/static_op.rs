//! The plain op that a sized op is, once its size operands are known.

use std::sync::Arc;

use hlolift_ir::{
    ArrayShape, Axes, Builder, Convolution, Dim, Dims, Facts, Formula, Instruction, InstructionId, Op, PadAxis,
    Padding, SliceAxis, Window, WindowAxis, infer, limits,
};
use itertools::{Itertools, izip};

use super::assertions::Asserted;
use super::known::Knowledge;

/// Adds the plain form of a sized op.
///
/// Where too little is known of its size operands, or where the plain op is invalid, there is none: the sized op
/// stays, and is refused if a call reaches it.
pub(super) fn static_op(
    builder: &mut Builder<'_>,
    instruction: &Instruction,
    operands: &[InstructionId],
    known: &Knowledge,
    asserted: &Asserted,
) -> Option<InstructionId> {
    let numbers = |id| known.numbers(id);
    let sizes = |id| numbers(id)?.into_iter().map(|number| usize::try_from(number).ok()).collect::<Option<Axes>>();
    let array = |id: InstructionId| builder[id].shape.as_array();
    let mut shape = instruction.shape.clone();
    let (op, operands) = match (&instruction.op, operands) {
        (&Op::DynamicIota { dimension }, &[vector]) => {
            shape = with_dims(shape.as_array()?, &known.dims(vector)?)?.into();
            (Op::Iota { dimension }, &[][..])
        }
        (Op::DynamicReshape, [_, scalars @ ..]) => {
            let dims = scalars.iter().map(|&scalar| Some(known.dims(scalar)?[0])).collect::<Option<Dims>>()?;
            shape = with_dims(shape.as_array()?, &dims)?.into();
            (Op::Reshape, &operands[..1])
        }
        (Op::DynamicBroadcast { dimensions }, &[x, vector]) => {
            let shape = with_dims(shape.as_array()?, &known.dims(vector)?)?;
            return broadcast(builder, x, vector, dimensions, shape);
        }
        (Op::RealDynamicSlice, &[x, starts, limits, strides])
            if numbers(starts)?.iter().all(|&start| start == 0)
                && numbers(strides)?.iter().all(|&stride| stride == 1)
                && known.dims(limits)? == array(x)?.dims
                && !array(x)?.is_static() =>
        {
            (Op::Convert, &operands[..1])
        }
        (
            Op::DynamicReduceWindow { base_dilations, window_dilations, to_apply },
            [data @ .., taps, strides, padding],
        ) if numbers(*taps).is_none() => {
            let mut steps = itertools::chain!(&**base_dilations, &**window_dilations).copied().chain(sizes(*strides)?);
            let window =
                running(&array(data[0])?.dims, known.formulas(*taps)?, known.formulas(*padding)?, &asserted.facts);
            (Op::ReduceWindow { window: window.filter(|_| steps.all(|step| step == 1))?, to_apply: *to_apply }, data)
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
    let shapes = operands.iter().map(|&operand| &builder[operand].shape).collect_vec();
    let shape = asserted.simplified_result(&op, infer(builder.module(), &op, &shapes, Some(&shape)).ok()?);
    Some(builder.add_unchecked(op, operands.into(), shape))
}

/// `broadcast` does not repeat an axis of size 1, so those are dropped first. An axis that may or may
/// not be of size 1 still needs `dynamic-broadcast`, but the result's sizes are known all the same.
fn broadcast(
    builder: &mut Builder<'_>,
    x: InstructionId,
    vector: InstructionId,
    dimensions: &Axes,
    shape: ArrayShape,
) -> Option<InstructionId> {
    let own = builder[x].shape.as_array()?.dims.clone();
    let axes = || izip!(own.clone(), dimensions.clone());
    if !axes().all(|(dim, to)| dim == Dim::Fixed(1) || dim.is_same(shape.dims[to])) {
        return builder.add_shaped(Op::DynamicBroadcast { dimensions: dimensions.clone() }, &[x, vector], shape).ok();
    }
    let (kept, dimensions): (Dims, Axes) = axes().filter(|&(dim, to)| dim == shape.dims[to]).unzip();
    let x = if kept == own {
        x
    } else {
        builder.add_shaped(Op::Reshape, &[x], ArrayShape::new(shape.element, kept)).ok()?
    };
    builder.add_shaped(Op::Broadcast { dimensions }, &[x], shape).ok()
}

/// The shape with these sizes, unless the declared one claims something else, for the call to check.
fn with_dims(declared: &ArrayShape, dims: &[Dim]) -> Option<ArrayShape> {
    let follows = |(&claim, &dim): (&Dim, &Dim)| match claim {
        Dim::Bounded(bound) => dim.fixed().is_some_and(|size| size <= bound),
        _ => claim == Dim::Any || claim == dim,
    };
    izip!(&declared.dims, dims).all(follows).then(|| ArrayShape::new(declared.element, dims.iter().copied()))
}

/// The window of a running total over a whole dynamic axis. Padding is skipped, so one that is as long as any axis
/// can be gives the same results, and its size is a number.
fn running(input: &[Dim], taps: Vec<Formula>, padding: Vec<Formula>, facts: &Facts) -> Option<Window> {
    let axis = |(dim, taps, (low, high)): (&Dim, Formula, (Formula, Formula))| {
        let numbers = [&low, &high].map(|edge| edge.constant().and_then(|it| i64::try_from(it).ok()));
        if let (Some(size), [Some(low), Some(high)]) = (taps.constant(), numbers) {
            return Some(WindowAxis { low, high, ..WindowAxis::of_size(size.try_into().ok()?) });
        }
        // The call refuses a window without taps.
        let is_whole = dim.formula()? == taps && facts.range(&taps).0 >= 1 && low + high + 1 == taps;
        let reach = |edge: Option<i64>| if edge == Some(0) { 0 } else { limits::DYNAMIC_SIZE as i64 - 1 };
        let longest =
            WindowAxis { low: reach(numbers[0]), high: reach(numbers[1]), ..WindowAxis::of_size(limits::DYNAMIC_SIZE) };
        (is_whole && numbers.contains(&Some(0))).then_some(longest)
    };
    let axes = izip!(input, taps, padding.into_iter().tuples()).map(axis);
    Some(Window { axes: axes.collect::<Option<_>>()?, padding: Padding::Explicit })
}

fn strided(sizes: Axes, strides: Axes) -> impl Iterator<Item = WindowAxis> {
    izip!(sizes, strides).map(|(size, stride)| WindowAxis { stride, ..WindowAxis::of_size(size) })
}

fn padded(axes: impl Iterator<Item = WindowAxis>, edges: &[i64]) -> Window {
    let axes = izip!(axes, edges.iter().tuples()).map(|(axis, (&low, &high))| WindowAxis { low, high, ..axis });
    Window { axes: axes.collect(), padding: Padding::Explicit }
}
