//! The gradients of a convolution, each as another convolution.
//!
//! Along one axis the forward op is `y[p] = Σ x[p·stride + j·dilation - low] · kernel[j]`. Collecting
//! the terms of one element of `x`, or of the kernel, gives a sum of the same form over `dy`, with
//! the steps in other roles.

use hlolift_ir::{Convolution, ImageAxes, KernelAxes, Padding, Result, Window, WindowAxis};
use itertools::{Itertools, izip};

use super::emit::{Size, Value};
use super::windows::{Slide, checked_kernel, convolve, slides};

const DY: &str = "dy, like the convolution's result,";

/// Convolves `dy`, spread out by the stride, with the reversed kernel.
pub(super) fn input_grad<'e>(
    forward: &Convolution,
    x: Value<'e>,
    kernel: Value<'e>,
    dy: Value<'e>,
) -> Result<Value<'e>> {
    let (emitter, slides) = (x.emitter, slides(forward, x));
    let kernel = checked_kernel(forward, x, kernel)?;
    let dy = dy.expect(DY, &output_sizes(forward, x, kernel, &slides))?;
    if has_no_terms([x, kernel, dy]) {
        return emitter.zeros(x.element(), &x.sizes());
    }

    let edges = |(axis, slide): (&WindowAxis, &Slide<'e>)| {
        let low = emitter.size(axis.span()) - 1 - slide.edges[0];
        [low, slide.input + slide.edges[0] - slide.output.spread(axis.stride)]
    };
    let edges = izip!(forward.window.axes.iter(), &slides).map(edges).collect_vec();

    // Each group of the output's features feeds one group of the input's, so the groups change sides.
    let KernelAxes { input_feature, output_feature, ref spatial } = forward.kernel;
    let groups = forward.feature_group_count * forward.batch_group_count;
    let kernel = move_groups(kernel, groups, output_feature, input_feature)?;
    let kernel = kernel.reverse(spatial_axes(forward, |axis| !axis.reversed))?;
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
    let (op, operands) = convolve(backward, dy, kernel, &edges)?;
    let dx = emitter.add_sized(op, &operands, x.element(), &sizes)?;
    move_groups(dx, forward.batch_group_count, forward.input.feature, forward.input.batch)?
        .expect("its result, like the input,", &x.sizes())
}

/// Slides `dy` over `x` as a kernel, summing over the batch as if it were the features.
pub(super) fn kernel_grad<'e>(
    forward: &Convolution,
    x: Value<'e>,
    kernel: Value<'e>,
    dy: Value<'e>,
) -> Result<Value<'e>> {
    let (emitter, slides) = (x.emitter, slides(forward, x));
    let kernel = checked_kernel(forward, x, kernel)?;
    let dy = dy.expect(DY, &output_sizes(forward, x, kernel, &slides))?;
    if has_no_terms([x, kernel, dy]) {
        return emitter.zeros(x.element(), &kernel.sizes());
    }

    let edges = |(axis, slide): (&WindowAxis, &Slide<'e>)| {
        let covered = slide.output.spread(axis.stride) + axis.span() - 1;
        [slide.edges[0], covered - slide.input - slide.edges[0]]
    };
    let edges = izip!(forward.window.axes.iter(), &slides).map(edges).collect_vec();

    let Convolution { input, kernel: taps, output, .. } = forward.clone();
    let sizes = kernel.sizes();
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
    let (op, operands) = convolve(backward, x, dy, &edges)?;
    let dk = emitter.add_sized(op, &operands, x.element(), &sizes)?;
    dk.reverse(spatial_axes(forward, |axis| axis.reversed))?.expect("its result, like the kernel,", &kernel.sizes())
}

/// The sizes of the forward convolution's result.
fn output_sizes<'e>(forward: &Convolution, x: Value<'e>, kernel: Value<'e>, slides: &[Slide<'e>]) -> Vec<Size<'e>> {
    let mut sizes = vec![kernel.size(forward.kernel.output_feature); x.rank()];
    sizes[forward.output.batch] = x.size(forward.input.batch) / forward.batch_group_count;
    izip!(&forward.output.spatial, slides).for_each(|(&axis, slide)| sizes[axis] = slide.output);
    sizes
}

/// Whether the gradient is zero because an array is empty, which a static window cannot be.
fn has_no_terms(arrays: [Value<'_>; 3]) -> bool {
    let sizes = arrays.into_iter().flat_map(Value::sizes).collect_vec();
    sizes.iter().all(|size| size.constant().is_some()) && sizes.iter().any(|size| size.is(0))
}

/// The forward window with its steps exchanged. Reversal is left to a `reverse`, which folds or fuses.
fn window(forward: &Convolution, exchange: impl Fn(WindowAxis) -> WindowAxis) -> Window {
    let axes = forward.window.axes.iter().map(|&axis| exchange(WindowAxis { reversed: false, ..axis }));
    Window { axes: axes.collect(), padding: Padding::Explicit }
}

/// The kernel's spatial axes whose window is chosen.
fn spatial_axes(forward: &Convolution, chosen: fn(&WindowAxis) -> bool) -> impl Iterator<Item = usize> {
    forward.window.axes.iter().positions(chosen).map(|number| forward.kernel.spatial[number])
}

/// Splits the axis `from` into equal groups, and lays them one after another along the axis `to`.
fn move_groups(array: Value<'_>, groups: usize, from: usize, to: usize) -> Result<Value<'_>> {
    if groups == 1 {
        return Ok(array);
    }
    let mut sizes = array.sizes();
    sizes[from] = sizes[from] / groups;
    let mut split = sizes.clone();
    split.insert(from, array.emitter.size(groups));
    let mut order = (0..split.len()).filter(|&axis| axis != from).collect_vec();
    order.insert(to, from);
    sizes[to] = sizes[to] * groups;
    array.reshape(&split)?.transpose(order)?.reshape(&sizes)
}
