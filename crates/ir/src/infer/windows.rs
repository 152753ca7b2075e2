//! Ops that slide a window over an array.

use super::Inference;
use super::checks::*;
use super::sized::size_operand;
use crate::window::dilated;
use crate::{ArrayShape, ComputationId, Dim, Dims, ElementType, Formula, Padding, Result, Shape, Window, WindowAxis};

impl Inference<'_> {
    pub(super) fn reduce_window(&self, window: &Window, to_apply: ComputationId) -> Result<Shape> {
        let operands = self.many_arrays(2)?;
        let (inputs, input) = self.reduced_inputs(&operands, to_apply)?;
        Ok(each_with_dims(inputs, &windows_over(&input, window)?))
    }

    pub(super) fn select_and_scatter(
        &self,
        window: &Window,
        select: ComputationId,
        scatter: ComputationId,
    ) -> Result<ArrayShape> {
        let [operand, source, initial] = self.arrays()?;
        let windows = windows_over(operand, window)?;
        self.selection([operand, source, initial], windows, select, scatter)
    }

    /// An empty list of dilations means none.
    pub(super) fn dynamic_reduce_window(&self, dilations: [&[usize]; 2], to_apply: ComputationId) -> Result<Shape> {
        let operands = self.many_arrays(5)?;
        let (reduced, window) = operands.split_at(operands.len() - 3);
        let (inputs, input) = self.reduced_inputs(reduced, to_apply)?;
        for (name, dilations) in ["base_dilations", "window_dilations"].into_iter().zip(dilations) {
            if !dilations.is_empty() {
                one_per_axis(name, dilations.len(), &input)?;
            }
            dilations.iter().try_for_each(|&dilation| positive_extent("dilation", dilation))?;
        }
        Ok(each_with_dims(inputs, &dynamic_windows(input.rank(), [window[0], window[1], window[2]])?))
    }

    pub(super) fn dynamic_select_and_scatter(
        &self,
        select: ComputationId,
        scatter: ComputationId,
    ) -> Result<ArrayShape> {
        let [operand, source, initial, sizes, strides, padding] = self.arrays()?;
        let windows = dynamic_windows(operand.rank(), [sizes, strides, padding])?;
        self.selection([operand, source, initial], windows, select, scatter)
    }

    fn selection(
        &self,
        [operand, source, initial]: [&ArrayShape; 3],
        windows: Dims,
        select: ComputationId,
        scatter: ComputationId,
    ) -> Result<ArrayShape> {
        let element = operand.element;
        operand_is("its initial value", initial, &ArrayShape::scalar(element))?;
        returns("select", self.scalar_callee("select", select, [element; 2])?, &scalar(ElementType::Pred))?;
        self.reducer("scatter", scatter, &[operand])?;
        operand_is("its source, one value for each window,", source, &ArrayShape { element, dims: windows })?;
        Ok(operand.clone())
    }
}

fn dynamic_windows(rank: usize, [sizes, strides, padding]: [&ArrayShape; 3]) -> Result<Dims> {
    size_operand("window sizes", sizes, &[rank])?;
    size_operand("strides", strides, &[rank])?;
    size_operand("padding", padding, &[rank, 2])?;
    Ok(smallvec::smallvec![Dim::Any; rank])
}

fn windows_over(input: &ArrayShape, window: &Window) -> Result<Dims> {
    one_per_axis("window", window.axes.len(), input)?;
    window.axes.iter().zip(&input.dims).map(|(axis, &dim)| windows_along(dim, axis, window.padding)).collect()
}

/// Checks one axis of a window, and gives the number of its positions over an axis of the input.
pub(super) fn windows_along(input: Dim, axis: &WindowAxis, padding: Padding) -> Result<Dim> {
    positive_extent("window size", axis.size)?;
    window_steps(axis)?;
    extent("dilated window", axis.span() as i128)?;
    extent("dilated input", dilated(input.fixed().unwrap_or(0), axis.base_dilation) as i128)?;
    [axis.low, axis.high].into_iter().try_for_each(|edge| extent("padding", edge.into()))?;
    if padding != Padding::Explicit {
        ensure!(axis.low == 0 && axis.high == 0, "has both explicit padding and pad=same or pad=valid");
        ensure!(axis.base_dilation == 1, "needs explicit padding with lhs_dilate, not pad=same or pad=valid");
    }
    let makes_up_for_span = padding == Padding::Same || axis.low + axis.high + 1 == axis.span() as i64;
    if makes_up_for_span && axis.stride == 1 && axis.base_dilation == 1 {
        return Ok(input);
    }
    let formula = |size: Formula| match padding {
        Padding::Same => (size + axis.stride - 1) / axis.stride as i128,
        _ => (size.spread(axis.base_dilation) + axis.low + axis.high).windows(axis.span(), axis.stride),
    };
    Ok(input.derive(formula, |size| axis.output_size(size, padding)))
}

pub(super) fn window_steps(axis: &WindowAxis) -> Result<()> {
    positive_extent("window stride", axis.stride)?;
    positive_extent("window lhs_dilate", axis.base_dilation)?;
    positive_extent("window rhs_dilate", axis.window_dilation)
}
