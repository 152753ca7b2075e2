//! The gradients of a convolution, each as another convolution.
//!
//! Along one axis the forward op is `y[p] = Σ x[p·stride + j·dilation - low] · kernel[j]`. Collecting
//! the terms of one element of `x`, or of the kernel, gives a sum of the same form over `dy`, with
//! the steps in other roles.

use hlolift_ir::{Convolution, ImageAxes, KernelAxes, Op, Padding, Window, WindowAxis};
use itertools::{Itertools, izip};

use super::windows::{Slide, checked_kernel, convolve, slides};
use crate::rewriter::{Size, Value, fixed};

pub(super) fn gradient(node: Value) -> Option<Value> {
    let (Op::ConvolutionInputGrad(forward) | Op::ConvolutionKernelGrad(forward), &[x, kernel, dy]) =
        (node.op, node.operands)
    else {
        return None;
    };
    let (slides, kernel) = (slides(forward, x), checked_kernel(forward, x, kernel));
    let mut sizes = vec![kernel.size(forward.kernel.output_feature); x.rank()];
    sizes[forward.output.batch] = x.size(forward.input.batch) / forward.batch_group_count;
    izip!(&forward.output.spatial, &slides).for_each(|(&axis, slide)| sizes[axis] = slide.output);
    let arrays = [x, kernel, dy.expect("dy, like the convolution's result,", &sizes)];

    // A static window cannot be empty.
    let has_no_terms =
        fixed(&arrays.into_iter().flat_map(Value::sizes).collect_vec()).is_some_and(|it| it.contains(&0));
    Some(match node.op {
        Op::ConvolutionInputGrad(_) if has_no_terms => x.filled_with(0),
        Op::ConvolutionInputGrad(_) => {
            input_grad(forward, arrays, &slides).expect("its result, like the input,", &x.sizes())
        }
        _ if has_no_terms => kernel.filled_with(0),
        _ => kernel_grad(forward, arrays, &slides).expect("its result, like the kernel,", &kernel.sizes()),
    })
}

/// Convolves `dy`, spread out by the stride, with the reversed kernel.
fn input_grad<'r>(forward: &Convolution, [x, kernel, dy]: [Value<'r>; 3], slides: &[Slide<'r>]) -> Value<'r> {
    let edges = |(axis, slide): (&WindowAxis, &Slide<'r>)| {
        [Size::from(axis.span()) - 1 - slide.edges[0], slide.input + slide.edges[0] - slide.output.spread(axis.stride)]
    };
    // Each group of the output's features feeds one group of the input's, so the groups change sides.
    let KernelAxes { input_feature, output_feature, ref spatial } = forward.kernel;
    let groups = forward.feature_group_count * forward.batch_group_count;
    let kernel = move_groups(kernel, groups, output_feature, input_feature).reverse(spatial_axes(forward, false));
    let backward = Convolution {
        window: window(forward, |axis| WindowAxis { stride: axis.base_dilation, base_dilation: axis.stride, ..axis }),
        input: forward.output.clone(),
        kernel: KernelAxes { input_feature: output_feature, output_feature: input_feature, spatial: spatial.clone() },
        output: forward.input.clone(),
        feature_group_count: groups,
        batch_group_count: 1,
    };
    let mut sizes = x.sizes();
    sizes[forward.input.batch] = dy.size(forward.output.batch);
    sizes[forward.input.feature] = kernel.size(input_feature);
    let (op, operands) =
        convolve(backward, dy, kernel, &izip!(forward.window.axes.iter(), slides).map(edges).collect_vec());
    let dx = x.graph.add_sized(op, &operands, x.element(), &sizes);
    move_groups(dx, forward.batch_group_count, forward.input.feature, forward.input.batch)
}

/// Slides `dy` over `x` as a kernel, summing over the batch as if it were the features.
fn kernel_grad<'r>(forward: &Convolution, [x, kernel, dy]: [Value<'r>; 3], slides: &[Slide<'r>]) -> Value<'r> {
    let edges = |(axis, slide): (&WindowAxis, &Slide<'r>)| {
        let covered = slide.output.spread(axis.stride) + axis.span() - 1;
        [slide.edges[0], covered - slide.input - slide.edges[0]]
    };
    let Convolution { input, kernel: taps, output, .. } = forward.clone();
    let backward = Convolution {
        window: window(forward, |axis| WindowAxis {
            stride: axis.window_dilation,
            window_dilation: axis.stride,
            ..axis
        }),
        input: ImageAxes { batch: input.feature, feature: input.batch, ..input },
        kernel: KernelAxes { input_feature: output.batch, output_feature: output.feature, spatial: output.spatial },
        output: ImageAxes { batch: taps.input_feature, feature: taps.output_feature, spatial: taps.spatial },
        feature_group_count: forward.batch_group_count,
        batch_group_count: forward.feature_group_count,
    };
    let (op, operands) = convolve(backward, x, dy, &izip!(forward.window.axes.iter(), slides).map(edges).collect_vec());
    x.graph.add_sized(op, &operands, x.element(), &kernel.sizes()).reverse(spatial_axes(forward, true))
}

/// The forward window with its steps exchanged. Reversal is left to a `reverse`, which folds or fuses.
fn window(forward: &Convolution, exchange: impl Fn(WindowAxis) -> WindowAxis) -> Window {
    let axes = forward.window.axes.iter().map(|&axis| exchange(WindowAxis { reversed: false, ..axis }));
    Window { axes: axes.collect(), padding: Padding::Explicit }
}

/// The kernel's spatial axes whose window is reversed, or those whose window is not.
fn spatial_axes(forward: &Convolution, is_reversed: bool) -> impl Iterator<Item = usize> {
    forward
        .window
        .axes
        .iter()
        .positions(move |axis| axis.reversed == is_reversed)
        .map(|number| forward.kernel.spatial[number])
}

/// Splits the axis `from` into equal groups, and lays them one after another along the axis `to`.
fn move_groups(array: Value, groups: usize, from: usize, to: usize) -> Value {
    if groups == 1 {
        return array;
    }
    let mut sizes = array.sizes();
    sizes[from] = sizes[from] / groups;
    let mut split = sizes.clone();
    split.insert(from, groups.into());
    let mut order = (0..split.len()).filter(|&axis| axis != from).collect_vec();
    order.insert(to, from);
    sizes[to] = sizes[to] * groups;
    array.reshape(&split).transpose(order).reshape(&sizes)
}
