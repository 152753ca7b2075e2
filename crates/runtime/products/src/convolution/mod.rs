//! Convolutions, as products whose left operand is read through tables of offsets.
//!
//! Base dilation is removed here, by computing each phase of the output as a convolution of its own.
//! [`plan`] cuts what remains into blocks that fit the cache, and [`block`] computes one. The gradients
//! of a convolution are convolutions with other sizes and strides, and need no code of their own.

mod block;
mod nest;
mod plan;

use hlolift_math::simd::Float;

use self::nest::{Axis, Image, Nest};
use crate::kernels::{Geometry, Kernels};
use crate::machine::{Machine, Need, Outcome};

/// HLO's `convolution` over three spatial axes. Features and batches are totals over all groups, and
/// strides count elements.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs, reason = "the fields are named as in HLO")]
pub struct Convolution<T> {
    pub input: *const T,
    pub kernel: *const T,
    pub output: *mut T,
    pub input_batch: usize,
    pub input_features: usize,
    pub output_features: usize,
    pub feature_groups: usize,
    pub batch_groups: usize,
    pub input_batch_stride: isize,
    pub input_feature_stride: isize,
    pub kernel_input_stride: isize,
    pub kernel_output_stride: isize,
    pub output_batch_stride: isize,
    pub output_feature_stride: isize,
    pub axes: [Window; 3],
}

/// One spatial axis of a [`Convolution`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs, reason = "the fields are named as in HLO")]
pub struct Window {
    pub input_size: usize,
    pub kernel_size: usize,
    pub output_size: usize,
    pub input_stride: isize,
    pub kernel_stride: isize,
    pub output_stride: isize,
    pub window_stride: usize,
    /// The padding before, which may be negative.
    pub padding: isize,
    pub base_dilation: usize,
    pub window_dilation: usize,
}

/// The outputs along one axis that meet the same taps of the kernel, with no holes between the inputs.
struct Phase {
    place: Axis,
    tap: Axis,
    image: Image,
    kernel_offset: isize,
    output_offset: isize,
}

impl Window {
    /// Output `o` and tap `k` meet an input where the base dilation divides `o * stride + k * dilation - padding`.
    fn phases(self) -> impl Iterator<Item = Phase> {
        let base = self.base_dilation;
        let [(period, stride), (spacing, dilation)] = [self.window_stride, self.window_dilation].map(|step| {
            let common = greatest_common_divisor(step, base);
            (base / common, step / common)
        });
        (0..period.min(self.output_size)).map(move |first| {
            let position = |tap: usize| {
                first as i128 * self.window_stride as i128 + tap as i128 * self.window_dilation as i128
                    - self.padding as i128
            };
            let tap = (0..spacing.min(self.kernel_size)).find(|&tap| position(tap) % base as i128 == 0);
            let (places, taps) = (
                (self.output_size - first).div_ceil(period),
                tap.map_or(0, |tap| (self.kernel_size - tap).div_ceil(spacing)),
            );
            // A step that is never taken may be large enough to overflow.
            let step = |count: usize, step: usize| if count > 1 { step as isize } else { 1 };
            Phase {
                place: Axis { size: places, input: 0, kernel: 0, output: self.output_stride * step(places, period) },
                tap: Axis { size: taps, input: 0, kernel: self.kernel_stride * step(taps, spacing), output: 0 },
                image: Image {
                    size: self.input_size,
                    stride: self.input_stride,
                    start: (position(tap.unwrap_or(0)) / base as i128) as isize,
                    place_step: step(places, stride),
                    tap_step: step(taps, dilation),
                },
                kernel_offset: tap.unwrap_or(0) as isize * self.kernel_stride,
                output_offset: first as isize * self.output_stride,
            }
        })
    }
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

impl<T: Float> Convolution<T> {
    /// The longest axis that vectors are likely to lie along.
    pub(crate) fn width(&self) -> usize {
        let by_features = self.output_feature_stride == 1 && self.output_features > 4;
        if by_features { self.output_features } else { usize::from(u16::MAX) }
    }

    /// # Safety
    /// As for [`crate::Element::convolve`].
    pub(crate) unsafe fn run(&self, kernels: &Kernels<T>, machine: &dyn Machine) -> Outcome {
        // SAFETY: the phases divide the output between them.
        self.each_phase(|nest| unsafe { plan::run(nest, kernels, machine) })
    }

    /// Tells what each part of [`Convolution::run`] borrows.
    pub(crate) fn needs(&self, geometry: &Geometry, tell: &mut dyn FnMut(Need)) {
        _ = self.each_phase(|nest| {
            tell(plan::need(nest, geometry));
            Ok(())
        });
    }

    fn each_phase(&self, mut visit: impl FnMut(&Nest<T>) -> Outcome) -> Outcome {
        if self.input_batch == 0 || self.output_features == 0 || self.axes.iter().any(|axis| axis.output_size == 0) {
            return Ok(());
        }
        for depth in self.axes[0].phases() {
            for height in self.axes[1].phases() {
                for width in self.axes[2].phases() {
                    visit(&self.nest([&depth, &height, &width]))?;
                }
            }
        }
        Ok(())
    }

    fn nest(&self, phases: [&Phase; 3]) -> Nest<T> {
        let groups = self.feature_groups * self.batch_groups;
        let (batch, features) = (self.input_batch / self.batch_groups, self.output_features / groups);
        let channels = self.input_features / self.feature_groups;
        let axis = |size, input, kernel, output| Axis { size, input, kernel, output };
        let group_stride = match self.batch_groups {
            1 => channels as isize * self.input_feature_stride,
            _ => batch as isize * self.input_batch_stride,
        };
        let (kernel_stride, output_stride) = (self.kernel_output_stride, self.output_feature_stride);
        Nest {
            input: self.input,
            kernel: self.kernel.wrapping_offset(phases.iter().map(|phase| phase.kernel_offset).sum()),
            output: self.output.wrapping_offset(phases.iter().map(|phase| phase.output_offset).sum()),
            axes: [
                axis(groups, group_stride, features as isize * kernel_stride, features as isize * output_stride),
                axis(features, 0, kernel_stride, output_stride),
                axis(batch, self.input_batch_stride, 0, self.output_batch_stride),
                phases[0].place,
                phases[1].place,
                phases[2].place,
                axis(channels, self.input_feature_stride, self.kernel_input_stride, 0),
                phases[0].tap,
                phases[1].tap,
                phases[2].tap,
            ],
            images: phases.map(|phase| phase.image),
        }
        .with_image_strides()
    }
}
