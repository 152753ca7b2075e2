//! Chooses the axis that vectors lie along, and cuts a convolution into blocks and tasks.

use std::cmp::Reverse;
use std::ops::Range;

use hlolift_math::simd::{Float, carry};

use super::block::{Layout, Scratch};
use super::nest::*;
use crate::kernels::{Geometry, Kernels};
use crate::machine::{self, ACCUMULATIONS, Machine, Need, Outcome, PARALLEL_WORK, even_block};
use crate::space::{self, Span};

/// The most bytes in a block's part of the input, of the output, and in a panel of the kernel. The
/// three together fit a second-level cache.
const BLOCK_BYTES: usize = 192 << 10;
/// The most entries in a table of offsets.
const TABLE: usize = 1024;

/// # Safety
/// As for [`crate::Element::convolve`].
pub unsafe fn run<T: Float>(nest: &Nest<T>, kernels: &Kernels<T>, machine: &dyn Machine) -> Outcome {
    let sizes = nest.sizes();
    let (results, terms) = (volume(&sizes, RESULTS), volume(&sizes, TERMS));
    if terms == 0 {
        let mut spans: [_; 6] = std::array::from_fn(|i| Span { size: sizes[i], from: 0, to: nest.axes[i].output });
        // SAFETY: the spans are those of the output.
        unsafe { space::copy(kernels, &mut spans, &T::default(), nest.output) };
        return Ok(());
    }
    let (plan @ Plan { lane, .. }, slices) = Plan::new(nest, kernels, machine.threads());
    // SAFETY: the contract is the caller's, and each slice writes its own part of the loan.
    unsafe {
        if slices == 1 {
            return plan.run(1, kernels, machine);
        }
        machine.lend(slices * results * size_of::<T>(), &mut |partials| {
            let (partial, mut spans) = nest.redirect(partials.cast(), lane);
            Plan { nest: &partial, ..plan }.run(slices, kernels, machine)?;
            machine::add_slices(partial.output, slices, results);
            space::copy(kernels, &mut spans, partial.output, nest.output);
            Ok(())
        })
    }
}

/// What [`run`] borrows. More threads only make its blocks smaller.
pub fn need<T: Float>(nest: &Nest<T>, geometry: &Geometry) -> Need {
    if volume(&nest.sizes(), TERMS) == 0 {
        return Need::default();
    }
    let (plan, slices) = Plan::new(nest, geometry, 1);
    Need::new(plan.work, slices, volume(&nest.sizes(), RESULTS) * size_of::<T>(), plan.layout(slices).bytes())
}

/// The cheapest axis for vectors, and its cost for each term in vector multiply-adds.
///
/// Along output features one input serves a whole row of vectors. Along groups, as in a depthwise
/// convolution, or along a row of the image, each multiply-add needs a load of its own.
fn choose_lane<T: Copy>(nest: &Nest<T>, geometry: &Geometry) -> (usize, usize) {
    let results = volume(&nest.sizes(), RESULTS);
    let cost = |lane: usize| {
        let Axis { size, input, output, .. } = nest.axes[lane];
        let weight = if lane == FEATURE { 1 } else { 2 + usize::from(input != 1) };
        (lane, results / size * geometry.vectors(size) * (weight + usize::from(output != 1)))
    };
    let places = (0..3).filter(|&index| nest.images[index].place_step == 1).map(|index| PLACE + index);
    [GROUP]
        .into_iter()
        .chain(places)
        .map(cost)
        .fold(cost(FEATURE), |best, next| if next.1 < best.1 { next } else { best })
}

#[derive(Clone, Copy)]
struct Plan<'a, T> {
    nest: &'a Nest<T>,
    geometry: &'a Geometry,
    lane: usize,
    work: usize,
    block: Sizes,
}

impl<'a, T: Float> Plan<'a, T> {
    /// The plan for a nest that has terms, and the number of slices of its sum.
    fn new(nest: &'a Nest<T>, geometry: &'a Geometry, threads: usize) -> (Self, usize) {
        let (sizes, (lane, cost)) = (nest.sizes(), choose_lane(nest, geometry));
        let mut plan =
            Self { nest, geometry, lane, work: cost.saturating_mul(volume(&sizes, TERMS) + 8), block: sizes };
        plan.cut_terms();
        let slices = machine::slices(plan.work, volume(&sizes, RESULTS), plan.count(TERMS));
        plan.cut_results(if plan.work < PARALLEL_WORK { 1 } else { threads }, slices);
        (plan, slices)
    }

    fn is_long(&self, slices: usize) -> bool {
        self.count(TERMS).div_ceil(slices) > ACCUMULATIONS
    }

    fn layout(&self, slices: usize) -> Layout {
        Scratch::layout(self.nest, &self.block, self.rows(), self.is_long(slices), self.geometry)
    }

    /// The number of blocks in some of the axes.
    fn count(&self, axes: Range<usize>) -> usize {
        axes.map(|index| self.nest.axes[index].size.div_ceil(self.block[index])).product()
    }

    fn rows(&self) -> usize {
        ROWS.filter(|&index| index != self.lane).map(|index| self.block[index]).product()
    }

    /// The axes from the outermost in the input to the innermost.
    fn outermost_first<const N: usize>(&self, mut axes: [usize; N]) -> [usize; N] {
        axes.sort_by_key(|&index| Reverse(self.nest.axes[index].input.unsigned_abs()));
        axes
    }

    /// The block with one axis halved, if it can be. Vectors stay whole.
    fn halved(&self, index: usize) -> Option<Sizes> {
        let unit = if index == self.lane { self.geometry.panel } else { 1 };
        let mut block = self.block;
        block[index] = block[index].div_ceil(2).next_multiple_of(unit);
        (block[index] < self.block[index]).then_some(block)
    }

    /// Limits the terms that are summed at once. This decides the rounding, so threads play no part in it.
    fn cut_terms(&mut self) {
        let width = self.geometry.vectors(self.block[self.lane].min(self.geometry.panel)) * self.geometry.lanes;
        let limit = TABLE.min(BLOCK_BYTES / size_of::<T>() / width);
        // A small kernel is cut along its channels, and a large one as it lies in memory.
        let small = volume(&self.block, TAP..TERMS.end) <= 64;
        let order = [CHANNEL, TAP, TAP + 1, TAP + 2];
        let order = if small { order } else { self.outermost_first(order) };
        for index in order {
            let others = volume(&self.block, TERMS) / self.block[index];
            self.block[index] = even_block(self.block[index], (limit / others).max(1));
        }
        // A wide dilation spreads even one window too far.
        let window =
            |block: Sizes| std::array::from_fn(|index| if RESULTS.contains(&index) { 1 } else { block[index] });
        while self.nest.footprint(&window(self.block)) > BLOCK_BYTES / size_of::<T>() / 2 {
            self.block = order.into_iter().find_map(|index| self.halved(index)).expect("one term has one input");
        }
    }

    /// Limits the results of a task, to what fits the cache and then to a share for each thread.
    fn cut_results(&mut self, threads: usize, slices: usize) {
        let limit = BLOCK_BYTES / size_of::<T>();
        let order = self.outermost_first([GROUP, BATCH, PLACE, PLACE + 1, PLACE + 2]);
        let rows = order.into_iter().filter(|&index| index != GROUP);
        let features = [FEATURE].into_iter();
        loop {
            let (footprint, tasks) = (self.nest.footprint(&self.block), slices * self.count(RESULTS));
            let halved = |index| self.halved(index);
            let next = if footprint > limit {
                // An axis that is mostly the window's overlap saves little, and comes last.
                let blocks = order.into_iter().filter_map(halved);
                blocks.min_by_key(|block| self.nest.footprint(block).max(footprint / 10 * 7))
            } else if self.rows() > TABLE {
                rows.clone().filter(|&index| index != self.lane).find_map(halved)
            } else if volume(&self.block, RESULTS) > limit {
                features.clone().chain(order).find_map(halved)
            } else if threads > 1 && tasks < 4 * threads && self.work / tasks > PARALLEL_WORK / 2 {
                // Few rows do not repay the packing of the kernel.
                let rows = order.into_iter().filter(|&index| index == GROUP || self.rows() >= 96);
                rows.chain(features.clone()).find_map(halved)
            } else {
                None
            };
            match next {
                Some(block) => self.block = block,
                None => return,
            }
        }
    }

    /// Each slice of the terms writes its own dense copy of the output, if there are several.
    unsafe fn run(&self, slices: usize, kernels: &Kernels<T>, machine: &dyn Machine) -> Outcome {
        let (blocks, term_blocks) = (self.count(RESULTS), self.count(TERMS));
        let results = volume(&self.nest.sizes(), RESULTS);
        let (is_long, layout) = (self.is_long(slices), self.layout(slices));
        machine::share(machine, self.work, slices * blocks, layout.bytes(), &|task, scratch| {
            let (slice, scratch) = (task / blocks, layout.place(scratch));
            let mut part = self.nest.block(RESULTS, &self.block, task % blocks);
            part.output = part.output.wrapping_add(slice * results);
            let (target, spans) = match part.axes[self.lane] {
                Axis { size: 1, .. } | Axis { output: 1, .. } if !is_long => (part, None),
                _ => {
                    let (target, spans) = part.redirect(scratch.output, self.lane);
                    (target, Some(spans))
                }
            };
            let terms = term_blocks * slice / slices..term_blocks * (slice + 1) / slices;
            // SAFETY: the parts do not overlap, and the scratch is laid out for the largest block.
            unsafe {
                for (step, number) in terms.clone().enumerate() {
                    // The first run of a long sum goes where the total is, and each later one is carried there.
                    let is_later = step >= ACCUMULATIONS;
                    let output = if is_later { scratch.latest } else { target.output };
                    let block = Nest { output, ..target }.block(TERMS, &self.block, number);
                    block.compute(self.lane, step != 0 && step != ACCUMULATIONS, kernels, &scratch);
                    if is_later && ((step + 1) % ACCUMULATIONS == 0 || number + 1 == terms.end) {
                        let [totals, latest] = [target.output, scratch.latest]
                            .map(|data| std::slice::from_raw_parts_mut(data, volume(&target.sizes(), RESULTS)));
                        carry(totals, latest);
                    }
                }
                if let Some(mut spans) = spans {
                    space::copy(kernels, &mut spans, target.output, part.output);
                }
            }
        })
    }
}
