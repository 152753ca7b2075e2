//! Windows whose padding depends on the size of their input.

use std::sync::Arc;

use hlolift_ir::{Convolution, Error, Instruction, Module, Op, Padding, Result, Window, WindowAxis};
use itertools::{Itertools, izip};

use super::convolution_grad::{input_grad, kernel_grad};
use super::emit::{Emitter, Size, Value, lower};

/// Works out `pad=same` and `pad=valid`, and writes the gradients of a convolution as convolutions.
///
/// Padding that depends on a dynamic size becomes scalar arithmetic, and an operand of the sized op:
///
/// ```text
/// x = f32[n] parameter(0)
/// y = reduce-window(x, zero), window={size=3 stride=2 pad=same}, to_apply=sum
///
///     =>    output = (n + 1) / 2
///           needed = max((output - 1) * 2 + 3 - n, 0)
///           y = dynamic-reduce-window(x, zero, {3}, {2}, {{needed / 2, needed - needed / 2}}), to_apply=sum
/// ```
#[derive(Clone, Copy, Debug)]
pub struct DynamicWindows;

pass!(DynamicWindows, "dynamic-windows", "works out pad=same and pad=valid, and lowers convolution gradients", run);

fn run(module: &mut Module) -> Result<bool> {
    lower(
        module,
        |_, it| match &it.op {
            Op::ReduceWindow { window, .. } | Op::SelectAndScatter { window, .. } => {
                window.padding != Padding::Explicit
            }
            Op::Convolution(convolution) => convolution.window.padding != Padding::Explicit,
            op => matches!(op, Op::ConvolutionInputGrad(_) | Op::ConvolutionKernelGrad(_)),
        },
        |emitter, it, operands| match (&it.op, operands) {
            (Op::ReduceWindow { window, .. } | Op::SelectAndScatter { window, .. }, _) => {
                pool(emitter, it, window, operands).map(Some)
            }
            (Op::Convolution(convolution), &[x, kernel]) => {
                let edges = slides(convolution, x).iter().map(|slide| slide.edges).collect_vec();
                let kernel = checked_kernel(convolution, x, kernel)?;
                let (op, operands) = convolve(Convolution::clone(convolution), x, kernel, &edges)?;
                emitter.add_shaped(op, &operands, it.shape.clone()).map(Some)
            }
            (Op::ConvolutionInputGrad(forward), &[x, kernel, dy]) => input_grad(forward, x, kernel, dy).map(Some),
            (Op::ConvolutionKernelGrad(forward), &[x, kernel, dy]) => kernel_grad(forward, x, kernel, dy).map(Some),
            _ => Ok(None),
        },
    )
}

/// How a window passes over one axis.
#[derive(Clone, Copy)]
pub(super) struct Slide<'e> {
    /// The size of the input, once it is dilated.
    pub input: Size<'e>,
    /// The padding before and after it.
    pub edges: [Size<'e>; 2],
    /// The number of places that the window takes.
    pub output: Size<'e>,
}

impl<'e> Slide<'e> {
    fn of(emitter: &'e Emitter<'e>, axis: &WindowAxis, padding: Padding, size: Size<'e>) -> Self {
        let (input, stride, span) = (size.spread(axis.base_dilation), axis.stride, axis.span());
        if padding == Padding::Same {
            let output = (input + stride - 1) / stride;
            // No stride leaves more than its own length uncovered, so a window of one element needs nothing.
            let needed = if span == 1 { emitter.size(0) } else { ((output - 1) * stride + span - input).max(0) };
            return Self { input, edges: [needed / 2, needed - needed / 2], output };
        }
        let output = ((input + axis.low + axis.high + stride - span) / stride).max(0);
        Self { input, edges: [axis.low, axis.high].map(|edge| emitter.size(edge)), output }
    }
}

/// How a convolution passes over each spatial axis of `x`.
pub(super) fn slides<'e>(convolution: &Convolution, x: Value<'e>) -> Vec<Slide<'e>> {
    let Convolution { window, input, .. } = convolution;
    let slide = |(axis, &along)| Slide::of(x.emitter, axis, window.padding, x.size(along));
    izip!(window.axes.iter(), &input.spatial).map(slide).collect()
}

/// A kernel, which the call refuses unless it has the window's spatial sizes, and takes the features of `x`.
pub(super) fn checked_kernel<'e>(convolution: &Convolution, x: Value<'e>, kernel: Value<'e>) -> Result<Value<'e>> {
    let (emitter, mut sizes, groups) = (x.emitter, kernel.sizes(), convolution.feature_group_count);
    let features = [x.size(convolution.input.feature), sizes[convolution.kernel.input_feature] * groups];
    let message =
        format!("has other features in {{}} than the kernel {{}} takes with a feature_group_count of {groups}");
    emitter.require(&[features], &message, &[(x.element(), &x.sizes()), (kernel.element(), &sizes)])?;
    for (axis, &along) in izip!(convolution.window.axes.iter(), &convolution.kernel.spatial) {
        sizes[along] = emitter.size(axis.size);
    }
    kernel.expect("its kernel, by its window,", &sizes)
}

/// The op and the operands of a convolution with the given padding, whose window has the kernel's size.
pub(super) fn convolve<'e>(
    mut convolution: Convolution,
    x: Value<'e>,
    kernel: Value<'e>,
    edges: &[[Size<'e>; 2]],
) -> Result<(Op, Vec<Value<'e>>)> {
    let taps = convolution.kernel.spatial.iter().map(|&axis| kernel.size(axis).fixed().filter(|&taps| taps > 0));
    let taps = taps.collect_vec();
    let axes = izip!(convolution.window.axes.iter(), &taps);
    let axes = axes.map(|(axis, taps)| WindowAxis { size: taps.unwrap_or(1), low: 0, high: 0, ..*axis });
    convolution.window = Window { axes: axes.collect(), padding: Padding::Explicit };
    Ok(match with_edges(&convolution.window, edges).filter(|_| taps.iter().all(Option::is_some)) {
        Some(window) => (Op::Convolution(Arc::new(Convolution { window, ..convolution })), vec![x, kernel]),
        None => (Op::DynamicConvolution(Arc::new(convolution)), vec![x, kernel, x.emitter.padding(edges)?]),
    })
}

/// Lowers a `reduce-window` or a `select-and-scatter`.
fn pool<'e>(
    emitter: &'e Emitter<'e>,
    instruction: &Instruction,
    window: &Window,
    operands: &[Value<'e>],
) -> Result<Value<'e>> {
    let slides = izip!(window.axes.iter(), operands[0].sizes())
        .map(|(axis, size)| Slide::of(emitter, axis, window.padding, size));
    let (edges, outputs): (Vec<_>, Vec<_>) = slides.map(|slide| (slide.edges, slide.output)).unzip();
    let each = |field: fn(&WindowAxis) -> usize| window.axes.iter().map(field);
    let mut operands = operands.to_vec();
    if let Op::SelectAndScatter { .. } = instruction.op {
        operands[1] = operands[1].expect("its source, one value for each window,", &outputs)?;
    }
    let op = match (instruction.op.clone(), with_edges(window, &edges)) {
        (Op::ReduceWindow { to_apply, .. }, Some(window)) => Op::ReduceWindow { window, to_apply },
        (Op::SelectAndScatter { select, scatter, .. }, Some(window)) => {
            Op::SelectAndScatter { window, select, scatter }
        }
        (Op::ReduceWindow { to_apply, .. }, None) => Op::DynamicReduceWindow {
            base_dilations: each(|axis| axis.base_dilation).collect(),
            window_dilations: each(|axis| axis.window_dilation).collect(),
            to_apply,
        },
        (Op::SelectAndScatter { select, scatter, .. }, None) if each(|axis| axis.window_dilation).all(|it| it == 1) => {
            Op::DynamicSelectAndScatter { select, scatter }
        }
        _ => {
            let message = "select-and-scatter cannot take rhs_dilate with a stride and pad=same on a dynamic size";
            return Err(emitter.blame(Error::unsupported(message).with_help("write the padding out")));
        }
    };
    if matches!(op, Op::DynamicReduceWindow { .. } | Op::DynamicSelectAndScatter { .. }) {
        let vector = |field| emitter.vector(&each(field).map(|number| emitter.size(number)).collect_vec());
        operands.extend([vector(|axis| axis.size)?, vector(|axis| axis.stride)?, emitter.padding(&edges)?]);
    }
    emitter.add_shaped(op, &operands, instruction.shape.clone())
}

/// The window with the given padding, if that is known at compile time.
fn with_edges(window: &Window, edges: &[[Size<'_>; 2]]) -> Option<Window> {
    let axes = izip!(window.axes.iter(), edges);
    let axes =
        axes.map(|(axis, [low, high])| Some(WindowAxis { low: low.constant()?, high: high.constant()?, ..*axis }));
    Some(Window { axes: axes.collect::<Option<_>>()?, padding: Padding::Explicit })
}
