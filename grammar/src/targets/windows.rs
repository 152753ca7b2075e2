//! TensorFlow's windows over bounded sizes.
//!
//! Their attributes are those of a plain op on arrays as large as the bounds, so their padding is right only for
//! those. Each becomes the op with `pad=same` or `pad=valid`, or its gradient, which `dynamic-windows` lowers.

use std::sync::Arc;

use hlolift_ir::{
    ArrayShape, Axes, Convolution, Dim, Error, ImageAxes, InstructionId, KernelAxes, Op, Padding, Result, Window,
    WindowAxis,
};

use super::{Call, Table};
use crate::bounded;
use crate::cursor::Cursor;
use crate::emit::Emit;
use crate::ops::{convolution, window};

pub const TARGETS: Table = &[
    ("DynamicConvolutionForward", forward),
    ("DynamicConvolutionInputGrad", input_grad),
    ("DynamicConvolutionKernelGrad", kernel_grad),
    ("DynamicReduceWindowSamePadding", reduce_window),
    ("DynamicSelectAndScatterSamePadding", select_and_scatter),
];

fn forward(call: &mut Call) -> Result<InstructionId> {
    let (written, padding) = written_convolution(call)?;
    let window = repadded(&written.window, padding, |axis| axis);
    call.replace_bounded(Op::Convolution(Arc::new(Convolution { window, ..written })), call.operands)
}

/// It is written as a convolution of `dy`, spread out by the stride, with the reversed kernel.
fn input_grad(call: &mut Call) -> Result<InstructionId> {
    let (backward, padding) = written_convolution(call)?;
    let (&[sizes, dy, kernel], result) = (call.operands, gradient_shape(call, &backward)?) else {
        return Err(Error::invalid(format!("`{}` takes the input's sizes, a gradient and a kernel", call.name)));
    };
    let KernelAxes { input_feature, output_feature, spatial } = backward.kernel;
    let forward = Convolution {
        window: repadded(&backward.window, padding, |axis| WindowAxis {
            stride: axis.base_dilation,
            base_dilation: axis.stride,
            ..axis
        }),
        input: backward.output,
        kernel: KernelAxes { input_feature: output_feature, output_feature: input_feature, spatial: spatial.clone() },
        output: backward.input,
        ..backward
    };
    let kernel = call.builder.emit(Op::Reverse { dimensions: spatial }, &[kernel])?;
    let kernel = move_groups(call, kernel, forward.feature_group_count, output_feature, input_feature)?;
    let zero = call.builder.integer(result.element, 0)?;
    let x =
        call.builder.emit_shaped(Op::DynamicBroadcast { dimensions: Axes::new() }, &[zero, sizes], result.clone())?;
    call.replace_bounded(Op::ConvolutionInputGrad(Arc::new(forward)), &[x, kernel, dy])
}

/// It is written as a convolution of `x` with `dy` for a kernel, in which batch and features have changed places.
fn kernel_grad(call: &mut Call) -> Result<InstructionId> {
    let (backward, padding) = written_convolution(call)?;
    let (&[x, dy], result) = (call.operands, gradient_shape(call, &backward)?) else {
        return Err(Error::invalid(format!("`{}` takes an input and a gradient", call.name)));
    };
    let Convolution { window, input, kernel, output, feature_group_count, batch_group_count } = backward;
    let mut taps = output.spatial.iter().map(|&axis| result.dims[axis].bound().unwrap_or(0));
    let forward = Convolution {
        window: repadded(&window, padding, |axis| WindowAxis {
            size: taps.next().unwrap_or(0),
            stride: axis.window_dilation,
            window_dilation: axis.stride,
            ..axis
        }),
        input: ImageAxes { batch: input.feature, feature: input.batch, ..input },
        output: ImageAxes { batch: kernel.input_feature, feature: kernel.output_feature, spatial: kernel.spatial },
        kernel: KernelAxes { input_feature: output.batch, output_feature: output.feature, spatial: output.spatial },
        feature_group_count: batch_group_count,
        batch_group_count: feature_group_count,
    };
    let zero = call.builder.integer(result.element, 0)?;
    let kernel = call.builder.emit_shaped(Op::Broadcast { dimensions: Axes::new() }, &[zero], result.clone())?;
    call.replace_bounded(Op::ConvolutionKernelGrad(Arc::new(forward)), &[x, kernel, dy])
}

fn reduce_window(call: &mut Call) -> Result<InstructionId> {
    let [to_apply] = call.computations[..] else {
        return Err(Error::invalid(format!("`{}` takes one reducer in `called_computations`", call.name)));
    };
    let window = repadded(&window(&mut call.attributes)?, Padding::Same, |axis| axis);
    call.replace_bounded(Op::ReduceWindow { window, to_apply }, call.operands)
}

fn select_and_scatter(call: &mut Call) -> Result<InstructionId> {
    let [select, scatter] = call.computations[..] else {
        return Err(Error::invalid(format!("`{}` takes a select and a scatter in `called_computations`", call.name)));
    };
    let window = repadded(&window(&mut call.attributes)?, Padding::Same, |axis| axis);
    call.replace_bounded(Op::SelectAndScatter { window, select, scatter }, call.operands)
}

fn written_convolution(call: &mut Call) -> Result<(Convolution, Padding)> {
    let padding = call.attributes.required("padding_type", |cursor: &mut Cursor| match cursor.word() {
        "PADDING_SAME" => Ok(Padding::Same),
        "PADDING_VALID" => Ok(Padding::Valid),
        other => Err(cursor.misread(other, "`PADDING_SAME` or `PADDING_VALID`")),
    })?;
    Ok((Arc::unwrap_or_clone(convolution(&mut call.attributes)?), padding))
}

/// The written result of a gradient, which has the axes that the labels name.
fn gradient_shape<'a>(call: &Call<'a, '_, '_>, backward: &Convolution) -> Result<&'a ArrayShape> {
    let (result, rank) = (call.written_result()?, backward.output.spatial.len() + 2);
    let misfit =
        || Error::invalid(format!("`{}` gives an array of rank {rank} by its labels, not {result}", call.name));
    result.as_array().filter(|array| array.rank() == rank).ok_or_else(misfit)
}

fn repadded(window: &Window, padding: Padding, mut map: impl FnMut(WindowAxis) -> WindowAxis) -> Window {
    Window { axes: window.axes.iter().map(|&axis| map(WindowAxis { low: 0, high: 0, ..axis })).collect(), padding }
}

/// Splits an axis of a kernel into equal groups, and lays them one after another along another axis. The kernel of
/// an input gradient has its groups on the other side.
fn move_groups(call: &mut Call, kernel: InstructionId, groups: usize, from: usize, to: usize) -> Result<InstructionId> {
    if groups == 1 {
        return Ok(kernel);
    }
    let shape = call.builder.array(kernel)?.clone();
    let divides = |sizes: &Axes| from.max(to) < sizes.len() && sizes[from].checked_rem(groups) == Some(0);
    let Some(mut sizes) = shape.sizes().filter(divides) else {
        return Err(Error::invalid(format!("the kernel {shape} does not split into {groups} groups")));
    };
    sizes[from] /= groups;
    let mut split = ArrayShape::fixed(shape.element, &sizes);
    split.dims.insert(from, Dim::Fixed(groups));
    let mut permutation: Axes = (0..split.rank()).filter(|&axis| axis != from).collect();
    permutation.insert(to, from);
    sizes[to] = sizes[to].saturating_mul(groups);
    let split = call.builder.emit_shaped(Op::Reshape, &[kernel], split)?;
    let moved = call.builder.emit(Op::Transpose { permutation }, &[split])?;
    call.builder.emit_shaped(Op::Reshape, &[moved], ArrayShape::fixed(shape.element, &sizes))
}

impl Call<'_, '_, '_> {
    fn replace_bounded(&mut self, op: Op, operands: &[InstructionId]) -> Result<InstructionId> {
        bounded::emit(self.builder, op, operands, self.result)
    }
}
