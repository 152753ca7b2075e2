//! Sliding windows, and `reduce-window`. Padding and the holes of a dilation are skipped.

use hlolift_ir::{Op, WindowAxis};

use super::Site;
use super::reduce::{Reducer, folded};
use super::running::Running;
use crate::Value;
use crate::build::{Affine, Builder, Extents, Index, Indices, lanes_of};
use crate::lower::array::{Array, Datum, Source, common_extents};
use crate::lower::callee::{Callee, by_lane};
use crate::lower::nest;
use crate::lower::scalar::Elements;
use crate::plan::running_axis;
use crate::schedule::Span;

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

pub(super) fn reduce_window(code: &mut Builder, site: &Site, computation: Callee) -> Datum {
    let arrays = site.arrays();
    let reduced = if matches!(site.instruction.op, Op::ReduceWindow { .. }) { arrays.len() } else { arrays.len() - 3 };
    let reducer = Reducer::new(code, site, &arrays[..reduced], computation);
    let input = common_extents(code, &reducer.inputs);
    if let Op::ReduceWindow { window, .. } = &site.instruction.op
        && let Some((axis, is_reversed)) = running_axis(window, site.operand_dims(0))
    {
        let running = Running { reducer, axis, is_reversed };
        return site.result(
            code,
            &input,
            Source::written(move |code, region, targets| running.write(code, region, targets)),
        );
    }
    let axes = window(code, site, &input, &arrays[reduced..]);
    let extents: Extents = axes.iter().map(|axis| axis.output.clone()).collect();
    let source = folded(site, move |code, index| {
        over_windows(code, &axes, index, &mut |code, index, taps| {
            nest::fold(
                code,
                &taps.region,
                &reducer.initial,
                lanes_of(index),
                reducer.monoid,
                &mut |code, tap, totals| {
                    let (at, is_element) = taps.input(code, tap);
                    let next = reducer.step(code, &at, totals);
                    next.iter().zip(totals).map(|(&next, &total)| code.choose(is_element, next, total)).collect()
                },
            )
        })
    });
    site.result(code, &extents, source)
}

/// The window of a reduction or a selection: its attribute, or else its operands `sizes, strides, padding`.
pub(super) fn window(code: &mut Builder, site: &Site, input: &[Affine], operands: &[Array]) -> Vec<Sliding> {
    let (base, window): (&[usize], &[usize]) = match &site.instruction.op {
        Op::ReduceWindow { window, .. } | Op::SelectAndScatter { window, .. } => {
            let axis = |(axis, input): (&WindowAxis, _)| {
                sliding(
                    code,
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
    let sizes = operands[0].as_sizes(code, "the window's size", Some(1));
    let strides = operands[1].as_sizes(code, "the window's stride", Some(1));
    let padding = operands[2].as_sizes(code, "the padding", None);
    let axis = |(axis, input): (usize, &Affine)| {
        let [base_dilation, window_dilation] = [base, window].map(|it| it.get(axis).copied().unwrap_or(1));
        let numbers = [&sizes[axis], &strides[axis], &padding[2 * axis], &padding[2 * axis + 1]].map(Affine::clone);
        sliding(code, input, &WindowAxis { base_dilation, window_dilation, ..WindowAxis::of_size(1) }, numbers)
    };
    input.iter().enumerate().map(axis).collect()
}

/// Takes only the dilations from `axis`.
pub(super) fn sliding(
    code: &mut Builder,
    input: &Affine,
    axis: &WindowAxis,
    [size, stride, low, high]: [Affine; 4],
) -> Sliding {
    let (base_dilation, window_dilation) = (axis.base_dilation as i64, axis.window_dilation as i64);
    let spread = code.dilated("the dilated input", input, &base_dilation.into());
    let span = code.dilated("the dilated window", &size, &window_dilation.into());
    let reach = code.max(&(&low + &spread + &high - span + &stride), &0.into());
    let output = code.quotient(&reach, &stride);
    let has_edges = [&low, &high].map(|edge| !code.proves(&-edge));
    Sliding { size, stride, low, base_dilation, window_dilation, spread, output, has_edges }
}

/// Gives `compute` the windows at an index. Vectors take one lane at a time if their windows differ.
pub(super) fn over_windows(
    code: &mut Builder,
    axes: &[Sliding],
    index: &[Index],
    compute: &mut dyn FnMut(&mut Builder, &[Index], &Taps) -> Elements,
) -> Elements {
    let first = |(axis, index): (&Sliding, _)| code.scale(index, &axis.stride).plus(-&axis.low);
    let firsts: Indices = axes.iter().zip(index).map(first).collect();
    match axes.iter().zip(&firsts).map(|(axis, first)| axis.taps(code, first)).collect() {
        Some(region) => compute(code, index, &Taps { axes, firsts, region }),
        None => by_lane(code, lanes_of(index), |code, lane| {
            let index: Indices = index.iter().map(|it| it.lane(lane).into()).collect();
            over_windows(code, axes, &index, compute)
        }),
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
