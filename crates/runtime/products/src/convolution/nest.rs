//! A convolution without base dilation, as ten nested loops around `output += input * kernel`.

use std::ops::Range;

use crate::space::Span;

pub const GROUP: usize = 0;
/// The output feature within a group.
pub const FEATURE: usize = 1;
pub const BATCH: usize = 2;
/// The first of the three spatial axes of the output.
pub const PLACE: usize = 3;
/// The input feature within a group.
pub const CHANNEL: usize = 6;
/// The first of the three spatial axes of the kernel.
pub const TAP: usize = 7;

/// The axes of the output.
pub const RESULTS: Range<usize> = GROUP..CHANNEL;
/// The axes of the output along which the kernel stays the same.
pub const ROWS: Range<usize> = BATCH..CHANNEL;
/// The axes that are summed over.
pub const TERMS: Range<usize> = CHANNEL..TAP + 3;

/// A number for each axis.
pub type Sizes = [usize; 10];

/// One loop, with its stride in each array.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub size: usize,
    pub input: isize,
    pub kernel: isize,
    pub output: isize,
}

/// A spatial axis of the input, read at `start + place * place_step + tap * tap_step`, and zero outside its size.
#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub size: usize,
    pub stride: isize,
    pub start: isize,
    pub place_step: isize,
    pub tap_step: isize,
}

#[derive(Clone, Copy, Debug)]
pub struct Nest<T> {
    /// The element at position 0, rather than `start`, of each image axis.
    pub input: *const T,
    pub kernel: *const T,
    pub output: *mut T,
    pub axes: [Axis; 10],
    pub images: [Image; 3],
}

// SAFETY: this only describes memory; whoever runs a part of it vouches for that part.
unsafe impl<T> Sync for Nest<T> {}

impl<T: Copy> Nest<T> {
    /// Derives the input strides of places and taps from the images.
    pub fn with_image_strides(mut self) -> Self {
        for (index, image) in self.images.iter().enumerate() {
            // A step so long that it overflows leaves the input, and such a block is padded before it is read.
            self.axes[PLACE + index].input = image.place_step.wrapping_mul(image.stride);
            self.axes[TAP + index].input = image.tap_step.wrapping_mul(image.stride);
        }
        self
    }

    pub fn sizes(&self) -> Sizes {
        self.axes.map(|axis| axis.size)
    }

    /// How many positions of each image axis a block reaches across.
    pub fn reach(&self, block: &Sizes) -> [usize; 3] {
        std::array::from_fn(|index| {
            let Image { place_step, tap_step, .. } = self.images[index];
            (block[PLACE + index] - 1) * place_step as usize + (block[TAP + index] - 1) * tap_step as usize + 1
        })
    }

    /// How many elements of the padded input a block reaches across.
    pub fn footprint(&self, block: &Sizes) -> usize {
        self.reach(block).into_iter().fold(block[GROUP] * block[BATCH] * block[CHANNEL], usize::saturating_mul)
    }

    /// Block `number` of those that the given axes are cut into.
    pub fn block(mut self, axes: Range<usize>, block: &Sizes, mut number: usize) -> Self {
        for index in axes.rev() {
            let axis = &mut self.axes[index];
            if axis.size <= block[index] {
                continue;
            }
            let count = axis.size.div_ceil(block[index]);
            let first = number % count * block[index];
            number /= count;
            axis.size = block[index].min(axis.size - first);
            let first = first as isize;
            self.kernel = self.kernel.wrapping_offset(first * axis.kernel);
            self.output = self.output.wrapping_offset(first * axis.output);
            match index {
                PLACE..CHANNEL => self.images[index - PLACE].start += first * self.images[index - PLACE].place_step,
                TAP.. => self.images[index - TAP].start += first * self.images[index - TAP].tap_step,
                CHANNEL | ..PLACE => self.input = self.input.wrapping_offset(first * axis.input),
            }
        }
        self
    }

    /// The same loops writing to a dense array whose last axis is `lane`, and the spans that copy it to the output.
    pub fn redirect(mut self, dense: *mut T, lane: usize) -> (Self, [Span; 6]) {
        let mut spans =
            std::array::from_fn(|index| Span { size: self.axes[index].size, from: 0, to: self.axes[index].output });
        let mut stride = 1;
        for index in [lane].into_iter().chain(RESULTS.rev().filter(|&index| index != lane)) {
            (self.axes[index].output, spans[index].from) = (stride, stride);
            stride *= self.axes[index].size as isize;
        }
        (Self { output: dense, ..self }, spans)
    }
}

/// The number of points in some of the axes.
pub fn volume(sizes: &Sizes, axes: Range<usize>) -> usize {
    sizes[axes].iter().product()
}
