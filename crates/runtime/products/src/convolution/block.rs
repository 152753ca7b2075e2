//! Computes one block of a convolution: pads its input, lists its offsets, and runs the tiles.

use hlolift_math::simd::Float;

use super::nest::*;
use crate::kernels::{Geometry, Indexed, Kernels, Tiles, cover};
use crate::space::{self, Span};

/// The memory of one task.
pub struct Scratch<T> {
    input: *mut T,
    panel: *mut T,
    /// Takes the results when the output is not contiguous along the vectors.
    pub output: *mut T,
    /// Takes the latest terms of a long sum.
    pub latest: *mut T,
    rows: *mut [isize; 2],
    terms: *mut isize,
}

/// Where each part of a [`Scratch`] ends, in bytes.
pub struct Layout([usize; 6]);

impl<T: Copy> Scratch<T> {
    pub fn layout(nest: &Nest<T>, block: &Sizes, rows: usize, is_long: bool, geometry: &Geometry) -> Layout {
        let terms = volume(block, TERMS);
        let [input, panel, output] =
            [nest.footprint(block), terms * geometry.panel, volume(block, RESULTS)].map(|count| count * size_of::<T>());
        let (latest, mut end) = (if is_long { output } else { 0 }, 0);
        Layout([input, panel, output, latest, rows * size_of::<[isize; 2]>(), terms * size_of::<isize>()].map(
            |bytes| {
                end += bytes.next_multiple_of(64);
                end
            },
        ))
    }
}

impl Layout {
    pub fn bytes(&self) -> usize {
        self.0[5]
    }

    pub fn place<T>(&self, memory: *mut u8) -> Scratch<T> {
        let [panel, output, latest, rows, terms, _] = self.0.map(|offset| memory.wrapping_add(offset));
        Scratch {
            input: memory.cast(),
            panel: panel.cast(),
            output: output.cast(),
            latest: latest.cast(),
            rows: rows.cast(),
            terms: terms.cast(),
        }
    }
}

impl<T: Float> Nest<T> {
    /// Computes the block with vectors along the axis `lane`, which is contiguous in the output.
    ///
    /// # Safety
    /// As for [`crate::Element::convolve`], and the scratch is laid out for a block this large.
    pub unsafe fn compute(self, lane: usize, accumulate: bool, kernels: &Kernels<T>, scratch: &Scratch<T>) {
        // SAFETY: the contract is the caller's.
        let nest = unsafe { self.padded(lane, kernels, scratch.input) };
        let across = |index: usize| {
            let Axis { size, input, output, .. } = nest.axes[index];
            Span { size: if index == lane { 1 } else { size }, from: input, to: output }
        };
        let mut row_spans = [BATCH, PLACE, PLACE + 1, PLACE + 2].map(across);
        let mut term_spans = [CHANNEL, TAP, TAP + 1, TAP + 2].map(|index| Span {
            size: nest.axes[index].size,
            from: nest.axes[index].input,
            to: nest.axes[index].kernel,
        });
        // The order of the terms follows the kernel, which is the same for every block of results.
        let term_spans = space::simplify(&mut term_spans);
        // SAFETY: the tables have room for the block's rows and terms.
        let (rows, depth) = unsafe {
            let rows = tabulate(space::simplify(&mut row_spans), scratch.rows, |from, to| [from, to]);
            (rows, tabulate(term_spans, scratch.terms, |from, _| from))
        };

        let (vector, family) = (nest.axes[lane], if lane == FEATURE { kernels.indexed } else { kernels.lanewise });
        let mut held = None;
        for group in 0..across(GROUP).size {
            for feature in 0..across(FEATURE).size {
                for column in (0..vector.size).step_by(kernels.panel) {
                    let offset = |stride: fn(Axis) -> isize| {
                        let steps = [(nest.axes[GROUP], group), (nest.axes[FEATURE], feature), (vector, column)];
                        steps.into_iter().map(|(axis, index)| stride(axis) * index as isize).sum::<isize>()
                    };
                    let columns = kernels.panel.min(vector.size - column);
                    let kernel = nest.kernel.wrapping_offset(offset(|axis| axis.kernel));
                    // Along a row of the image, every panel but the last is the same.
                    let (rhs, rhs_stride) = match held {
                        Some((source, panel)) if source == (kernel, columns) => panel,
                        _ => {
                            let columns = Span { size: columns, from: vector.kernel, to: 1 };
                            // SAFETY: the terms and columns are the block's own, and fit the scratch.
                            unsafe { panel(kernel, term_spans, columns, rows, kernels, scratch.panel) }
                        }
                    };
                    held = Some(((kernel, columns), (rhs, rhs_stride)));
                    let lhs = nest.input.wrapping_offset(offset(|axis| axis.input));
                    let out = nest.output.wrapping_offset(offset(|axis| axis.output));
                    cover(family[kernels.vectors(columns) - 1], rows, |(_, kernel), first, count| {
                        let walk = Indexed { rows: scratch.rows.wrapping_add(first), terms: scratch.terms };
                        // SAFETY: the tables list elements of the padded input and of the output.
                        unsafe { kernel(&Tiles { lhs, rhs, out, count, depth, columns, rhs_stride, accumulate, walk }) }
                    });
                }
            }
        }
    }

    /// The same block, with `input` at its first element and every element there to be read.
    ///
    /// The input is copied to `buffer` if the block reaches into the padding, or if vectors of it are not contiguous.
    unsafe fn padded(mut self, lane: usize, kernels: &Kernels<T>, buffer: *mut T) -> Self {
        let reach = self.reach(&self.sizes());
        // The group, the batch and the channel, and then the part of each image axis that holds input.
        let mut spans = [GROUP, BATCH, CHANNEL, PLACE, PLACE, PLACE].map(|index| Span {
            size: self.axes[index].size,
            from: self.axes[index].input,
            to: 0,
        });
        let (mut extents, mut skipped) = (spans.map(|span| span.size), [0; 3]);
        for (index, image) in self.images.iter().enumerate() {
            let clamp = |position: isize| position.clamp(0, image.size as isize);
            let (first, end) = (clamp(image.start), clamp(image.start.saturating_add_unsigned(reach[index])));
            spans[3 + index] = Span { size: (end - first) as usize, from: image.stride, to: 0 };
            (extents[3 + index], skipped[index]) = (reach[index], first.wrapping_sub(image.start));
            self.input = self.input.wrapping_offset(first * image.stride);
        }
        let inside = spans.iter().zip(extents).all(|(span, extent)| span.size == extent);
        if inside && (lane == FEATURE || self.axes[lane].input == 1) {
            return self;
        }
        // The buffer keeps the input's order, but for the axis of the vectors, whose span has its number.
        let mut order = [0, 1, 2, 3, 4, 5];
        order.sort_unstable_by_key(|&index| (index != lane || lane == FEATURE, spans[index].from.unsigned_abs()));
        let mut length = 1;
        for index in order {
            spans[index].to = length as isize;
            length *= extents[index];
        }
        let source = std::mem::replace(&mut self.input, buffer);
        [GROUP, BATCH, CHANNEL].into_iter().zip(spans).for_each(|(index, span)| self.axes[index].input = span.to);
        self.images.iter_mut().zip(&spans[3..]).for_each(|(image, span)| image.stride = span.to);
        // SAFETY: the buffer holds the block's footprint, of which the spans are the part inside the input.
        unsafe {
            if !inside {
                buffer.write_bytes(0, length);
            }
            if spans.iter().all(|span| span.size > 0) {
                let corner = skipped.iter().zip(&spans[3..]).map(|(skipped, span)| skipped * span.to).sum();
                space::copy(kernels, &mut spans, source, buffer.offset(corner));
            }
        }
        self.with_image_strides()
    }
}

/// Writes an entry for each point, and counts them.
unsafe fn tabulate<E>(spans: &[Span], table: *mut E, entry: impl Fn(isize, isize) -> E) -> usize {
    let (inner, outer) = spans.split_last().unwrap_or((&Span::UNIT, &[]));
    let mut count = 0;
    space::walk(outer, 0, 0, &mut |from, to| {
        let (Span { size, from: from_step, to: to_step }, run) = (*inner, table.wrapping_add(count));
        for i in 0..size as isize {
            // SAFETY: the caller vouches for the length of the table.
            unsafe { run.offset(i).write(entry(from + i * from_step, to + i * to_step)) };
        }
        count += size;
    });
    count
}

/// A panel of the kernel with a row for each term, and the stride of those rows. It is packed unless it
/// already has that form, and is either compact or used by too few rows to repay a copy.
unsafe fn panel<T>(
    kernel: *const T,
    terms: &[Span],
    columns: Span,
    rows: usize,
    kernels: &Kernels<T>,
    buffer: *mut T,
) -> (*const T, isize) {
    let width = (kernels.vectors(columns.size) * kernels.lanes) as isize;
    let step = terms.last().map_or(0, |term| term.to);
    let regular = terms.windows(2).all(|pair| pair[0].to == pair[1].to * pair[1].size as isize);
    if regular && (columns.from == 1 || columns.size == 1) && (rows <= 16 || (step.abs() <= width && rows <= 192)) {
        return (kernel, step);
    }
    let (mut spans, mut stride) = ([Span::UNIT; 5], width);
    spans[4] = columns;
    for (span, term) in spans.iter_mut().zip(terms).rev() {
        *span = Span { size: term.size, from: term.to, to: stride };
        stride *= term.size as isize;
    }
    // SAFETY: the caller vouches for the kernel and the buffer.
    unsafe { space::copy(kernels, &mut spans, kernel, buffer) };
    (buffer, width)
}
