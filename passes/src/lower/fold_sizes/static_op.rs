//! The plain op that a sized op is, once its size operands are known.

use std::sync::Arc;

use hlolift_ir::{
    ArrayShape, Axes, Convolution, Dim, Op, PadAxis, Padding, Shape, SliceAxis, Window, WindowAxis, limits,
};
use itertools::{Itertools, izip};

use super::equations::simplified;
use crate::lower::windows::padded;
use crate::query::pick;
use crate::rewriter::{Size, Sizes, Value, fixed};

/// Adds the plain form of a sized op.
///
/// Where too little is known of its size operands, or where the plain op is invalid, there is none: the sized op
/// stays, and is refused if a call reaches it.
pub(super) fn static_op<'r>(op: &Op, operands: &[Value<'r>], declared: &Shape) -> Option<Value<'r>> {
    let graph = operands[0].graph;
    let plain = |op: Op, operands: &[Value<'r>], declared: &Shape| {
        let shape = simplified(graph.rewriter, &op, graph.infer(&op, operands, Some(declared)).ok()?);
        Some(graph.add_unchecked(op, operands, shape))
    };
    let numbers = |x: Value| fixed(&x.meant_sizes()?);
    let (op, operands) = match (op, operands) {
        (&Op::DynamicIota { dimension }, &[vector]) => {
            return plain(Op::Iota { dimension }, &[], &with_sizes(declared, &vector.meant_sizes()?)?);
        }
        (Op::DynamicReshape, [x, scalars @ ..]) => {
            let sizes = scalars.iter().map(|scalar| Some(scalar.meant_sizes()?[0])).collect::<Option<Sizes>>()?;
            return plain(Op::Reshape, &[*x], &with_sizes(declared, &sizes)?);
        }
        (Op::DynamicBroadcast { dimensions }, &[x, vector]) => {
            let sizes = vector.meant_sizes()?;
            let shape = with_sizes(declared, &sizes)?;
            // An axis that may or may not be of size 1 still needs the sized op, but the result's sizes are known.
            if !izip!(x.sizes(), pick(&sizes, dimensions)).all(|(own, size)| own.is(1) || own == size) {
                return plain(op.clone(), operands, &shape);
            }
            graph.infer(op, operands, Some(&shape)).ok()?;
            return Some(x.broadcast(&sizes, dimensions).declare(&shape));
        }
        (&Op::SetDimensionSize { dimension }, &[x, size]) => {
            let mut limits = x.array().sizes()?;
            limits[dimension] = numbers(size)?[0];
            (Op::Slice(limits.iter().map(|&limit| SliceAxis { start: 0, limit, stride: 1 }).collect()), &operands[..1])
        }
        (Op::RealDynamicSlice, &[x, starts, limits, strides]) => {
            let (starts, limits, strides) = (numbers(starts)?, limits.meant_sizes()?, numbers(strides)?);
            let is_all =
                starts.iter().all(|&start| start == 0) && strides.iter().all(|&it| it == 1) && limits == x.sizes();
            let axes = izip!(starts, limits, strides)
                .map(|(start, limit, stride)| Some(SliceAxis { start, limit: limit.fixed()?, stride }));
            (
                if is_all && x.count().is_none() { Op::Convert } else { Op::Slice(axes.collect::<Option<_>>()?) },
                &operands[..1],
            )
        }
        (Op::DynamicPad, &[_, _, lows, highs, interiors]) => {
            let axes = izip!(lows.meant_sizes()?, highs.meant_sizes()?, numbers(interiors)?);
            let axes = axes
                .map(|(low, high, interior)| Some(PadAxis { low: low.constant()?, high: high.constant()?, interior }));
            (Op::Pad(axes.collect::<Option<_>>()?), &operands[..2])
        }
        (Op::DynamicConvolution(convolution), &[_, kernel, padding]) => {
            let axes =
                izip!(convolution.window.axes.iter(), fixed(&pick(&kernel.sizes(), &convolution.kernel.spatial))?);
            let window = padded(axes.map(|(axis, size)| WindowAxis { size, ..*axis }), &padding.meant_sizes()?)?;
            (Op::Convolution(Arc::new(Convolution { window, ..Convolution::clone(convolution) })), &operands[..2])
        }
        (
            Op::DynamicReduceWindow { base_dilations, window_dilations, to_apply },
            [data @ .., taps, strides, padding],
        ) => {
            let (taps, strides, padding) = (taps.meant_sizes()?, numbers(*strides)?, padding.meant_sizes()?);
            let window = match fixed(&taps) {
                Some(taps) => {
                    let axes = strided(taps, strides).enumerate().map(|(number, axis)| WindowAxis {
                        base_dilation: base_dilations.get(number).copied().unwrap_or(1),
                        window_dilation: window_dilations.get(number).copied().unwrap_or(1),
                        ..axis
                    });
                    padded(axes, &padding)?
                }
                None if itertools::chain!(&**base_dilations, &**window_dilations, &strides).all(|&step| step == 1) => {
                    running(&data[0].sizes(), &taps, &padding)?
                }
                None => return None,
            };
            (Op::ReduceWindow { window, to_apply: *to_apply }, data)
        }
        (&Op::DynamicSelectAndScatter { select, scatter }, [data @ .., taps, strides, padding]) => {
            let window = padded(strided(numbers(*taps)?, numbers(*strides)?), &padding.meant_sizes()?)?;
            (Op::SelectAndScatter { window, select, scatter }, data)
        }
        _ => return None,
    };
    plain(op, operands, declared)
}

/// The shape with these sizes, if it can say each exactly, and the declared one claims nothing else for the call to check.
fn with_sizes(declared: &Shape, sizes: &[Size]) -> Option<Shape> {
    let (declared, dims) = (declared.as_array()?, sizes.iter().map(|size| size.dim()));
    let follows = |(&claim, dim): (&Dim, Dim)| match claim {
        Dim::Bounded(bound) => dim.fixed().is_some_and(|size| size <= bound),
        _ => dim.is_exact() && (claim == Dim::Any || claim == dim),
    };
    izip!(&declared.dims, dims.clone()).all(follows).then(|| ArrayShape::new(declared.element, dims).into())
}

/// The window of a running total over a whole dynamic axis. Padding is skipped, so one that is as long as any axis
/// can be gives the same results, and its size is a number.
fn running<'r>(input: &[Size<'r>], taps: &[Size<'r>], padding: &[Size<'r>]) -> Option<Window> {
    let axis = |(&size, &taps, (&low, &high)): (&Size<'r>, &Size<'r>, (&Size<'r>, &Size<'r>))| {
        if let (Some(size), Some(low), Some(high)) = (taps.constant(), low.constant(), high.constant()) {
            return Some(WindowAxis { low, high, ..WindowAxis::of_size(size.try_into().ok()?) });
        }
        // The call refuses a window without taps.
        let is_whole = size == taps && taps.at_least(1) && low + high + 1 == taps && (low.is(0) || high.is(0));
        let [low, high] = [low, high].map(|edge| if edge.is(0) { 0 } else { limits::DYNAMIC_SIZE as i64 - 1 });
        is_whole.then_some(WindowAxis { low, high, ..WindowAxis::of_size(limits::DYNAMIC_SIZE) })
    };
    Some(Window {
        axes: izip!(input, taps, padding.iter().tuples()).map(axis).collect::<Option<_>>()?,
        padding: Padding::Explicit,
    })
}

fn strided(sizes: Axes, strides: Axes) -> impl Iterator<Item = WindowAxis> {
    izip!(sizes, strides).map(|(size, stride)| WindowAxis { stride, ..WindowAxis::of_size(size) })
}
