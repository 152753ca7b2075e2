//! The sizes of a sized op that has no static form, as formulas.

use hlolift_ir::{BinaryOp, Builder, Dim, Dims, Formula, InstructionId, Op};
use itertools::{Itertools, izip};

use super::known::Knowledge;

/// What its size operands say of the sizes of an op's result. Inference sees only their shapes.
pub(super) fn sized_dims(
    builder: &Builder<'_>,
    op: &Op,
    operands: &[InstructionId],
    known: &Knowledge,
) -> Option<Dims> {
    let dims = |id: InstructionId| builder[id].shape.as_array().map(|array| &array.dims);
    let edges = |id| Some(known.formulas(id)?.into_iter().tuples().map(|(low, high)| low + high).collect_vec());
    let positive = |id| known.numbers(id).filter(|numbers| numbers.iter().all(|&number| number > 0));
    let sizes: Vec<Option<Formula>> = match (op, operands) {
        (Op::RealDynamicSlice, &[_, starts, limits, strides]) => {
            let lengths = match builder[limits].operands[..] {
                // A slice of a known length at any place.
                [first, lengths] if builder[limits].op == Op::Binary(BinaryOp::Add) && first == starts => {
                    known.formulas(lengths).filter(|it| it.len() == dims(operands[0]).map_or(0, Dims::len))?
                }
                _ => izip!(known.formulas(limits)?, known.formulas(starts)?).map(|(to, from)| to - from).collect(),
            };
            izip!(lengths, positive(strides)?).map(|(length, step)| Some((length + step - 1) / step.into())).collect()
        }
        (Op::DynamicPad, &[x, _, lows, highs, interiors]) => {
            let axes = izip!(dims(x)?, known.formulas(lows)?, known.formulas(highs)?, known.formulas(interiors)?);
            axes.map(|(dim, low, high, interior)| Some(dim.formula()?.spread(interior + 1) + low + high)).collect()
        }
        (Op::DynamicConvolution(convolution), &[x, kernel, padding]) => {
            let mut sizes = vec![None; dims(x)?.len()];
            for (number, (axis, edges)) in izip!(convolution.window.axes.iter(), edges(padding)?).enumerate() {
                let input = dims(x)?[convolution.input.spatial[number]].formula();
                let taps = dims(kernel)?[convolution.kernel.spatial[number]].formula();
                sizes[convolution.output.spatial[number]] = input.zip(taps).map(|(input, taps)| {
                    (input.spread(axis.base_dilation) + edges).windows(taps.spread(axis.window_dilation), axis.stride)
                });
            }
            sizes
        }
        (Op::DynamicReduceWindow { base_dilations, window_dilations, .. }, &[x, .., taps, strides, padding]) => {
            let axes = izip!(0.., dims(x)?, known.formulas(taps)?, positive(strides)?, edges(padding)?);
            let size = |(axis, dim, taps, stride, edges): (usize, &Dim, Formula, i64, Formula)| {
                let [base, window] = [base_dilations, window_dilations].map(|it| it.get(axis).copied().unwrap_or(1));
                Some((dim.formula()?.spread(base) + edges).windows(taps.spread(window), stride as usize))
            };
            axes.map(size).collect()
        }
        _ => return None,
    };
    Some(sizes.into_iter().map(|size| size.map_or(Dim::Any, Dim::from)).collect())
}
