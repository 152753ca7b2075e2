//! Sliding windows, and `reduce-window`. Padding and the holes of a dilation are skipped.

use hlolift_ir::{BinaryOp, ComputationId, Op, WindowAxis};

use super::Site;
use super::reduce::{Reducer, folded};
use crate::Value;
use crate::build::{Affine, Builder, Index, Indices, lanes_of};
use crate::lower::Lowerer;
use crate::lower::array::{Array, Datum, Extents, Source};
use crate::lower::dense::Dense;
use crate::lower::nest::{BLOCK, Span, Walk, is_float_sum};
use crate::lower::scalar::{Element, Elements};
use crate::plan::{Role, first_array, running_axis};

/// One axis of a window over an input. Places count along the input once it is dilated.
#[derive(Clone)]
pub(super) struct Sliding {
    pub size: Affine,
    pub stride: Affine,
    pub low: Affine,
    pub base_dilation: i64,
    pub window_dilation: i64,
    /// The size of the dilated input.
    pub spread: Affine,
    /// How many windows there are.
    pub output: Affine,
    /// Whether a window may reach before the input, and past it.
    has_edges: [bool; 2],
}

/// The windows at one index.
pub(super) struct Taps<'a> {
    axes: &'a [Sliding],
    /// The place of tap 0 on each axis.
    firsts: Indices,
    /// The taps that are not in the padding.
    pub region: Vec<Span>,
}

impl Lowerer {
    pub(super) fn reduce_window(&mut self, site: &Site, computation: ComputationId) -> Datum {
        let arrays = site.arrays();
        let reduced =
            if matches!(site.instruction.op, Op::ReduceWindow { .. }) { arrays.len() } else { arrays.len() - 3 };
        let reducer = Reducer::new(self, site, &arrays[..reduced], computation);
        let input = self.common_extents(&reducer.inputs);
        if let (Op::ReduceWindow { window, .. }, Role::Written { .. }) = (&site.instruction.op, site.role) {
            let dims =
                first_array(&site.computation[site.instruction.operands[0]].shape).map_or(&[][..], |it| &it.dims);
            let (axis, is_reversed) =
                running_axis(window, dims, &self.module[computation]).expect("the plan has found it");
            let source = Source::written(move |this, region, targets| {
                this.running(&reducer, axis, is_reversed, region, &targets[0])
            });
            return self.result(site, &input, source);
        }
        let axes = self.window(site, &input, &arrays[reduced..]);
        let extents: Extents = axes.iter().map(|axis| axis.output.clone()).collect();
        let source = folded(site, move |this, index| {
            this.over_windows(&axes, index, &mut |this, index, taps| {
                this.fold(&taps.region, &reducer.initial, lanes_of(index), reducer.monoid, &mut |this, tap, totals| {
                    let (at, is_element) = taps.input(&mut this.code, tap);
                    let next = reducer.step(this, &at, totals);
                    next.iter().zip(totals).map(|(&next, &total)| this.code.choose(is_element, next, total)).collect()
                })
            })
        });
        self.result(site, &extents, source)
    }

    /// A cumulative reduction, in which each result is one step from the one before.
    fn running(&mut self, reducer: &Reducer, axis: usize, is_reversed: bool, region: &[Span], target: &Dense) {
        let mut lines = region.to_vec();
        let line = std::mem::replace(&mut lines[axis], Span::new(0.into(), 1.into()));
        let is_long = is_float_sum(reducer.monoid, reducer.initial[0]) && self.code.bounds(&line.extent).high > BLOCK;
        self.each(&lines, Walk::FREE, &mut |this, index| {
            let (mut at, lanes): (Indices, _) = (index.into(), lanes_of(index));
            // Takes in some steps of the line, and stores each total with what has been carried.
            let mut advance = |this: &mut Self, steps: Span, total: &[Element], carried: Option<Element>| {
                this.fold(&[steps], total, lanes, None, &mut |this, step, total| {
                    at[axis] = if is_reversed { step[0].times(-1).plus(&line.extent - 1) } else { step[0].clone() };
                    let total = reducer.step(this, &at, total);
                    let whole = carried.map_or(total[0], |high| this.code.combine(BinaryOp::Add, high, total[0]));
                    let element = this.code.convert(whole, target.ty);
                    target.store(&mut this.code, &at, element);
                    total
                })
            };
            if !is_long {
                advance(this, line.clone(), &reducer.initial, None);
                return;
            }
            let mut state = reducer.initial[0].parts().map(|part| this.code.splat(part, lanes)).collect();
            let always = this.code.boolean(true);
            this.with_high_parts(&mut state, |this, state| {
                this.in_blocks((&line.extent, BLOCK), always, state, |this, steps, state| {
                    let [low, high] = Element::like(&[reducer.initial[0]; 2], state)[..] else {
                        unreachable!("a sum has two parts")
                    };
                    let low = advance(this, Span::new(&line.start + steps.start, steps.extent), &[low], Some(high))[0];
                    *state = low.parts().chain(high.parts()).collect();
                });
            });
        });
    }

    /// The window of a reduction or a selection: its attribute, or else its operands `sizes, strides, padding`.
    pub(super) fn window(&mut self, site: &Site, input: &[Affine], operands: &[Array]) -> Vec<Sliding> {
        let (base, window): (&[usize], &[usize]) = match &site.instruction.op {
            Op::ReduceWindow { window, .. } | Op::SelectAndScatter { window, .. } => {
                let axis = |(axis, input): (&WindowAxis, _)| {
                    self.sliding(
                        input,
                        axis,
                        [axis.size as i64, axis.stride as i64, axis.low, axis.high].map(Affine::from),
                    )
                };
                return window.axes.iter().zip(input).map(axis).collect();
            }
            Op::DynamicReduceWindow { base_dilations, window_dilations, .. } => (base_dilations, window_dilations),
            _ => (&[], &[]),
        };
        let sizes = self.size_operand("the window's size", &operands[0], Some(1));
        let strides = self.size_operand("the window's stride", &operands[1], Some(1));
        let padding = self.size_operand("the padding", &operands[2], None);
        let axis = |(axis, input): (usize, &Affine)| {
            let [base_dilation, window_dilation] = [base, window].map(|it| it.get(axis).copied().unwrap_or(1));
            let numbers = [&sizes[axis], &strides[axis], &padding[2 * axis], &padding[2 * axis + 1]].map(Affine::clone);
            self.sliding(input, &WindowAxis { base_dilation, window_dilation, ..WindowAxis::of_size(1) }, numbers)
        };
        input.iter().enumerate().map(axis).collect()
    }

    /// Takes only the dilations from `axis`.
    pub(super) fn sliding(
        &mut self,
        input: &Affine,
        axis: &WindowAxis,
        [size, stride, low, high]: [Affine; 4],
    ) -> Sliding {
        let (base_dilation, window_dilation) = (axis.base_dilation as i64, axis.window_dilation as i64);
        let spread = self.dilated("the dilated input", input, &base_dilation.into());
        let span = self.dilated("the dilated window", &size, &window_dilation.into());
        let reach = self.code.max(&(&low + &spread + &high - span + &stride), &0.into());
        let output = self.code.quotient(&reach, &stride);
        let has_edges = [&low, &high].map(|edge| !self.code.proves(&-edge));
        Sliding { size, stride, low, base_dilation, window_dilation, spread, output, has_edges }
    }

    /// Gives `compute` the windows at an index. Vectors take one lane at a time if their windows differ.
    pub(super) fn over_windows(
        &mut self,
        axes: &[Sliding],
        index: &[Index],
        compute: &mut dyn FnMut(&mut Self, &[Index], &Taps) -> Elements,
    ) -> Elements {
        let first = |(axis, index): (&Sliding, _)| self.code.scale(index, &axis.stride).plus(-&axis.low);
        let firsts: Indices = axes.iter().zip(index).map(first).collect();
        match axes.iter().zip(&firsts).map(|(axis, first)| axis.taps(&mut self.code, first)).collect() {
            Some(region) => compute(self, index, &Taps { axes, firsts, region }),
            None => self.by_lane(lanes_of(index), |this, lane| {
                let index: Indices = index.iter().map(|it| it.lane(lane).into()).collect();
                this.over_windows(axes, &index, compute)
            }),
        }
    }
}

impl Sliding {
    /// Whether an element can be in more than one window.
    pub fn may_overlap(&self, code: &Builder) -> bool {
        !code.proves(&(&self.stride - (&self.size - 1) * self.window_dilation - 1))
    }

    /// The taps that are inside the input, if they are the same in every lane.
    fn taps(&self, code: &mut Builder, first: &Index) -> Option<Span> {
        let to_end = first.times(-1).plus(&self.spread);
        let starts_inside = !self.has_edges[0] || code.holds(first);
        let ends_inside = !self.has_edges[1] || code.holds(&to_end.plus((&self.size - 1) * -self.window_dilation - 1));
        let mut taps_before = |distance: Index| {
            let Index::Uniform(distance) = distance else { return None };
            let distance = code.max(&distance, &0.into());
            let taps = code.quotient_up(&distance, &self.window_dilation.into());
            Some(code.min(&taps, &self.size))
        };
        let start = if starts_inside { 0.into() } else { taps_before(first.times(-1))? };
        let end = if ends_inside { self.size.clone() } else { taps_before(to_end)? };
        let extent = code.max(&(end - &start), &0.into());
        Some(Span::new(start, extent))
    }
}

impl Taps<'_> {
    /// Whether the windows lie wholly inside the input.
    pub fn are_whole(&self) -> bool {
        self.axes.iter().zip(&self.region).all(|(axis, span)| span.extent == axis.size)
    }

    /// The index in the input of a tap, and whether it is at that element and not in a hole after it.
    pub fn input(&self, code: &mut Builder, tap: &[Index]) -> (Indices, Value) {
        let mut is_element = code.boolean(true);
        let index = itertools::izip!(self.axes, &self.firsts, tap).map(|(axis, first, tap)| {
            let (index, is_exact) =
                code.undilate(&first.plus(tap.times(axis.window_dilation)), &axis.base_dilation.into());
            is_element = code.and(is_element, is_exact);
            index
        });
        (index.collect(), is_element)
    }
}
