//! The sizes of a sized op that has no static form, as formulas.

use hlolift_ir::{BinaryOp, Dim, Dims, Op};
use itertools::{Itertools, izip};

use crate::rewriter::{Size, Sizes, Value, fixed};

/// What its size operands say of the sizes of an op's result. Inference sees only their shapes.
pub(super) fn sized_dims<'r>(op: &Op, operands: &[Value<'r>]) -> Option<Dims> {
    let edges = |x: Value<'r>| Some(x.meant_sizes()?.into_iter().tuples().map(|(low, high)| low + high).collect_vec());
    let positive = |x: Value<'r>| fixed(&x.meant_sizes()?).filter(|numbers| !numbers.contains(&0));
    let windows = |padded: Size<'r>, span: Size<'r>, stride: usize| (padded - span + stride).max(0) / stride;
    let sizes: Vec<Option<Size>> = match (op, operands) {
        (Op::RealDynamicSlice, &[_, starts, limits, strides]) => {
            let lengths: Sizes = match limits.as_binary(BinaryOp::Add) {
                // A slice of a known length at any place.
                Some((first, lengths)) if first == starts => lengths.meant_sizes()?,
                _ => izip!(limits.meant_sizes()?, starts.meant_sizes()?).map(|(to, from)| to - from).collect(),
            };
            izip!(lengths, positive(strides)?).map(|(length, step)| Some((length + step - 1) / step)).collect()
        }
        (Op::DynamicPad, &[x, _, lows, highs, interiors]) => {
            let axes = izip!(x.sizes(), lows.meant_sizes()?, highs.meant_sizes()?, interiors.meant_sizes()?);
            axes.map(|(size, low, high, interior)| Some((size - 1).max(0) * interior + size + low + high)).collect()
        }
        (Op::DynamicConvolution(convolution), &[x, kernel, padding]) => {
            let mut sizes = vec![None; x.rank()];
            for (number, (axis, edges)) in izip!(convolution.window.axes.iter(), edges(padding)?).enumerate() {
                let input = x.size(convolution.input.spatial[number]).spread(axis.base_dilation);
                let span = kernel.size(convolution.kernel.spatial[number]).spread(axis.window_dilation);
                sizes[convolution.output.spatial[number]] = Some(windows(input + edges, span, axis.stride));
            }
            sizes
        }
        (Op::DynamicReduceWindow { base_dilations, window_dilations, .. }, &[x, .., taps, strides, padding]) => {
            let axes = izip!(0.., x.sizes(), taps.meant_sizes()?, positive(strides)?, edges(padding)?);
            let size = |(axis, size, taps, stride, edges): (usize, Size<'r>, Size<'r>, _, _)| {
                let [base, window] = [base_dilations, window_dilations].map(|it| it.get(axis).copied().unwrap_or(1));
                Some(windows(size.spread(base) + edges, taps.spread(window), stride))
            };
            axes.map(size).collect()
        }
        _ => return None,
    };
    // A size that is past the limits is left to the call to refuse.
    let is_sane = |dim: &Dim| dim.is_exact() && dim.fixed().is_none_or(|size| size <= hlolift_ir::limits::DYNAMIC_SIZE);
    Some(sizes.into_iter().map(|size| size.map(Size::dim).filter(is_sane).unwrap_or(Dim::Any)).collect())
}
