//! The arithmetic of sliding windows, for static sizes. It saturates, so no input overflows it.

use crate::{Padding, Window, WindowAxis};

impl WindowAxis {
    /// An axis with a stride of 1, and no padding or dilation.
    pub const fn of_size(size: usize) -> Self {
        Self { size, stride: 1, low: 0, high: 0, base_dilation: 1, window_dilation: 1, reversed: false }
    }

    /// The distance that the dilated window covers.
    pub fn span(&self) -> usize {
        dilated(self.size, self.window_dilation)
    }

    /// The padding before and after an input of the given size. The stride must be positive.
    pub fn edges(&self, input: usize, padding: Padding) -> (i64, i64) {
        match padding {
            Padding::Explicit => (self.low, self.high),
            Padding::Valid => (0, 0),
            Padding::Same => {
                let output = input.div_ceil(self.stride) as i128;
                let needed = (output - 1) * self.stride as i128 + self.span() as i128 - input as i128;
                let needed = needed.clamp(0, i64::MAX.into()) as i64;
                (needed / 2, needed - needed / 2)
            }
        }
    }

    /// The number of windows over an input of the given size. The stride must be positive.
    pub fn output_size(&self, input: usize, padding: Padding) -> usize {
        let (low, high) = self.edges(input, padding);
        let padded = dilated(input, self.base_dilation) as i128 + i128::from(low) + i128::from(high);
        let stride = self.stride as i128;
        usize::try_from((padded + stride - self.span() as i128).max(0) / stride).unwrap_or(usize::MAX)
    }
}

impl Window {
    /// The same window with explicit padding, over an input with one size for each of its axes.
    #[must_use]
    pub fn with_explicit_padding(&self, input: &[usize]) -> Self {
        let axes = self.axes.iter().zip(input).map(|(axis, &size)| {
            let (low, high) = axis.edges(size, self.padding);
            WindowAxis { low, high, ..*axis }
        });
        Self { axes: axes.collect(), padding: Padding::Explicit }
    }
}

/// The distance that `size` elements cover when they lie `dilation` apart.
pub(crate) fn dilated(size: usize, dilation: usize) -> usize {
    size.checked_sub(1).map_or(0, |gaps| gaps.saturating_mul(dilation).saturating_add(1))
}
