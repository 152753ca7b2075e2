//! Where a sliding window reads its input.

use hlolift_ir::{Axes, Padding, Result, Window, WindowAxis};

use crate::array::Array;
use crate::index::origin;
use crate::meter::Meter;
use crate::sizes::{at_least, extent};

/// A window on an input of known sizes.
pub struct Sliding {
    /// With the padding written out.
    axes: Vec<WindowAxis>,
    /// The size of each axis of the input once it is dilated.
    spreads: Vec<i64>,
    /// How many places the window takes along each axis.
    pub outputs: Axes,
}

impl Sliding {
    pub fn new(window: &Window, inputs: &[usize]) -> Result<Self> {
        let dilate = |size: usize, dilation: usize| (size as i128 - 1).max(0) * dilation as i128 + size.min(1) as i128;
        let mut sliding = Self { axes: Vec::new(), spreads: Vec::new(), outputs: Axes::new() };
        for (axis, &input) in window.axes.iter().zip(inputs) {
            let spread = extent("the dilated input's size", dilate(input, axis.base_dilation))?;
            let span = extent("the dilated window's size", dilate(axis.size, axis.window_dilation))?;
            let stride = axis.stride as i64;
            let (low, output) = if window.padding == Padding::Same {
                let output = (spread + stride - 1) / stride;
                (((output - 1) * stride + span - spread).max(0) / 2, output)
            } else {
                let padded = axis.low + spread + axis.high;
                (axis.low, if padded < span { 0 } else { (padded - span) / stride + 1 })
            };
            sliding.axes.push(WindowAxis { low, ..*axis });
            sliding.spreads.push(spread);
            sliding.outputs.push(output as usize);
        }
        Ok(sliding)
    }

    /// Walks the window at one output index in row-major order, and visits the index in the window
    /// and the index in the input of each element that is neither padding nor a hole of the dilation.
    pub fn each_tap(
        &self,
        meter: &Meter,
        output: &[usize],
        mut visit: impl FnMut(&[usize], &[usize]) -> Result<()>,
    ) -> Result<()> {
        self.walk(meter, 0, output, &mut origin(output.len()), &mut origin(output.len()), &mut visit)
    }

    fn walk(
        &self,
        meter: &Meter,
        depth: usize,
        output: &[usize],
        tap: &mut [usize],
        input: &mut [usize],
        visit: &mut impl FnMut(&[usize], &[usize]) -> Result<()>,
    ) -> Result<()> {
        let Some(axis) = self.axes.get(depth) else { return visit(tap, input) };
        let (start, step) = ((output[depth] * axis.stride) as i64 - axis.low, axis.window_dilation);
        // The taps that lie before a place of the dilated input. A window may be mostly padding.
        let before = |place: i64| ((place - start).max(0) as usize).div_ceil(step).min(axis.size);
        let taps = before(0)..before(self.spreads[depth]);
        // Holes take time too, though nothing visits them.
        meter.spend(taps.len() - taps.len().div_ceil(axis.base_dilation))?;
        for at in taps {
            let place = (start + (at * step) as i64) as usize;
            if place.is_multiple_of(axis.base_dilation) {
                tap[depth] = if axis.reversed { axis.size - 1 - at } else { at };
                input[depth] = place / axis.base_dilation;
                self.walk(meter, depth + 1, output, tap, input, visit)?;
            }
        }
        Ok(())
    }
}

/// The window that the operands `sizes, strides, padding` describe. Dilations may be left out.
pub fn from_operands(operands: &[&Array], base_dilations: &[usize], window_dilations: &[usize]) -> Result<Window> {
    let axis = |axis: usize| {
        Ok(WindowAxis {
            size: at_least("the window's size", operands[0].get(axis).integer(), 1)?,
            stride: at_least("the window's stride", operands[1].get(axis).integer(), 1)?,
            low: 0,
            high: 0,
            base_dilation: base_dilations.get(axis).copied().unwrap_or(1),
            window_dilation: window_dilations.get(axis).copied().unwrap_or(1),
            reversed: false,
        })
    };
    let axes = (0..operands[0].count()).map(axis).collect::<Result<_>>()?;
    padded(&Window { axes, padding: Padding::Explicit }, operands[2])
}

/// The window with the padding that an array of `[axes, 2]` gives.
pub fn padded(window: &Window, padding: &Array) -> Result<Window> {
    let edge = |axis, side| extent("the padding", padding.at(&[axis, side]).integer());
    let axes = window.axes.iter().enumerate();
    let axes = axes.map(|(number, axis)| Ok(WindowAxis { low: edge(number, 0)?, high: edge(number, 1)?, ..*axis }));
    Ok(Window { axes: axes.collect::<Result<_>>()?, padding: Padding::Explicit })
}
