//! Windows whose padding depends on the size of their input.

use std::sync::Arc;

use hlolift_ir::{Convolution, Error, Op, Padding, Window, WindowAxis};
use itertools::{Itertools, izip};

use super::convolution_grad::gradient;
use crate::rewriter::{Graph, Size, Value, replace_each};

pass! {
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
    pub DynamicWindows, "dynamic-windows", "works out pad=same and pad=valid, and lowers convolution gradients",
    |module| replace_each(module, |_, it| is_implicit(&it.op), lower)
}

fn is_implicit(op: &Op) -> bool {
    match op {
        Op::ReduceWindow { window, .. } | Op::SelectAndScatter { window, .. } => window.padding != Padding::Explicit,
        Op::Convolution(convolution) => convolution.window.padding != Padding::Explicit,
        op => matches!(op, Op::ConvolutionInputGrad(_) | Op::ConvolutionKernelGrad(_)),
    }
}

fn lower(node: Value) -> Option<Value> {
    match (node.op, node.operands) {
        (Op::ReduceWindow { window, .. } | Op::SelectAndScatter { window, .. }, _) => pool(node, window),
        (Op::Convolution(convolution), &[x, kernel]) => {
            let edges = slides(convolution, x).iter().map(|slide| slide.edges).collect_vec();
            let (op, operands) =
                convolve(Convolution::clone(convolution), x, checked_kernel(convolution, x, kernel), &edges);
            Some(node.with(op, &operands))
        }
        _ => gradient(node),
    }
}

/// How a window passes over one axis.
#[derive(Clone, Copy)]
pub(super) struct Slide<'r> {
    /// The size of the input, once it is dilated.
    pub input: Size<'r>,
    /// The padding before and after it.
    pub edges: [Size<'r>; 2],
    /// The number of places that the window takes.
    pub output: Size<'r>,
}

impl<'r> Slide<'r> {
    fn of(axis: &WindowAxis, padding: Padding, size: Size<'r>) -> Self {
        let (input, stride, span) = (size.spread(axis.base_dilation), axis.stride, axis.span());
        if padding == Padding::Same {
            let output = (input + stride - 1) / stride;
            let needed = ((output - 1) * stride + span - input).max(0);
            return Self { input, edges: [needed / 2, needed - needed / 2], output };
        }
        let output = (input + axis.low + axis.high + stride - span).max(0) / stride;
        Self { input, edges: [axis.low.into(), axis.high.into()], output }
    }
}

/// How a convolution passes over each spatial axis of `x`.
pub(super) fn slides<'r>(Convolution { window, input, .. }: &Convolution, x: Value<'r>) -> Vec<Slide<'r>> {
    izip!(window.axes.iter(), &input.spatial)
        .map(|(axis, &along)| Slide::of(axis, window.padding, x.size(along)))
        .collect()
}

/// A kernel, which the call refuses unless it has the window's spatial sizes, and takes the features of `x`.
pub(super) fn checked_kernel<'r>(convolution: &Convolution, x: Value<'r>, kernel: Value<'r>) -> Value<'r> {
    let (mut sizes, groups) = (kernel.sizes(), convolution.feature_group_count);
    let features = [x.size(convolution.input.feature), sizes[convolution.kernel.input_feature] * groups];
    let message =
        format!("has other features in {{}} than the kernel {{}} takes with a feature_group_count of {groups}");
    x.graph.require(&[features], &message, &[x, kernel].map(|it| (it.element(), it.sizes())));
    for (axis, &along) in izip!(convolution.window.axes.iter(), &convolution.kernel.spatial) {
        sizes[along] = axis.size.into();
    }
    kernel.expect("its kernel, by its window,", &sizes)
}

/// The op and the operands of a convolution with the given padding, whose window has the kernel's size.
pub(super) fn convolve<'r>(
    mut convolution: Convolution,
    x: Value<'r>,
    kernel: Value<'r>,
    edges: &[[Size<'r>; 2]],
) -> (Op, Vec<Value<'r>>) {
    let taps = convolution.kernel.spatial.iter().map(|&axis| kernel.size(axis).fixed().filter(|&taps| taps > 0));
    let taps = taps.collect_vec();
    let axes = izip!(convolution.window.axes.iter(), &taps);
    let axes = axes.map(|(axis, taps)| WindowAxis { size: taps.unwrap_or(1), low: 0, high: 0, ..*axis });
    convolution.window = Window { axes: axes.collect(), padding: Padding::Explicit };
    match padded(convolution.window.axes.iter().copied(), edges.as_flattened())
        .filter(|_| taps.iter().all(Option::is_some))
    {
        Some(window) => (Op::Convolution(Arc::new(Convolution { window, ..convolution })), vec![x, kernel]),
        None => (Op::DynamicConvolution(Arc::new(convolution)), vec![x, kernel, padding(x.graph, edges)]),
    }
}

/// Lowers a `reduce-window` or a `select-and-scatter`.
fn pool<'r>(node: Value<'r>, window: &Window) -> Option<Value<'r>> {
    let (graph, mut operands) = (node.graph, node.operands.to_vec());
    let slides =
        izip!(window.axes.iter(), operands[0].sizes()).map(|(axis, size)| Slide::of(axis, window.padding, size));
    let (edges, outputs): (Vec<_>, Vec<_>) = slides.map(|slide| (slide.edges, slide.output)).unzip();
    let each = |field: fn(&WindowAxis) -> usize| window.axes.iter().map(field);
    if let Op::SelectAndScatter { .. } = node.op {
        operands[1] = operands[1].expect("its source, one value for each window,", &outputs);
    }
    let op = match (node.op, padded(window.axes.iter().copied(), edges.as_flattened())) {
        (&Op::ReduceWindow { to_apply, .. }, Some(window)) => {
            return Some(node.with(Op::ReduceWindow { window, to_apply }, &operands));
        }
        (&Op::SelectAndScatter { select, scatter, .. }, Some(window)) => {
            return Some(node.with(Op::SelectAndScatter { window, select, scatter }, &operands));
        }
        (&Op::ReduceWindow { to_apply, .. }, None) => Op::DynamicReduceWindow {
            base_dilations: each(|axis| axis.base_dilation).collect(),
            window_dilations: each(|axis| axis.window_dilation).collect(),
            to_apply,
        },
        (&Op::SelectAndScatter { select, scatter, .. }, None)
            if each(|axis| axis.window_dilation).all(|it| it == 1) =>
        {
            Op::DynamicSelectAndScatter { select, scatter }
        }
        _ => {
            let message = "select-and-scatter cannot take rhs_dilate with a stride and pad=same on a dynamic size";
            graph.refuse(Error::unsupported(message).with_help("write the padding out"));
            return None;
        }
    };
    let vector = |field| graph.vector(&each(field).map(Size::from).collect_vec());
    operands.extend([vector(|axis| axis.size), vector(|axis| axis.stride), padding(graph, &edges)]);
    Some(node.with(op, &operands))
}

/// The `[axes, 2]` operand that gives the padding before and after each axis.
fn padding<'r>(graph: &'r Graph<'r>, edges: &[[Size<'r>; 2]]) -> Value<'r> {
    graph.vector(edges.as_flattened()).reshape(&[edges.len().into(), 2.into()])
}

/// A window with the given padding before and after each axis, if that is known at compile time.
pub(super) fn padded(axes: impl Iterator<Item = WindowAxis>, edges: &[Size]) -> Option<Window> {
    let axes = izip!(axes, edges.iter().tuples());
    let axes =
        axes.map(|(axis, (low, high))| Some(WindowAxis { low: low.constant()?, high: high.constant()?, ..axis }));
    Some(Window { axes: axes.collect::<Option<_>>()?, padding: Padding::Explicit })
}
