//! Sums of products: `dot`, `convolution` and the gradients of a convolution.
//!
//! Each is a list of terms, and a term is a position in each of three arrays. The forward op adds
//! `input * kernel` to the output for every term; a gradient walks the same terms, and adds
//! `output * kernel` to the input, or `output * input` to the kernel.

use std::num::Wrapping;
use std::sync::Arc;

use hlolift_ir::{Axes, BinaryOp, Convolution, DotDimensions, ElementType, Error, Op, RaggedDot, Result};
use num_complex::Complex64;

use super::window::{Sliding, padded};
use crate::array::Array;
use crate::index::{each_index, origin, other_axes, pick, place, position, stride};
use crate::meter::Meter;
use crate::scalar::{Number, Scalar, Total, apply};
use crate::sizes::agree;

/// The places of the three arrays in a term.
pub const INPUT: usize = 0;
pub const KERNEL: usize = 1;
pub const OUTPUT: usize = 2;

/// `count` terms, evenly spaced in each array.
struct Terms {
    first: [usize; 3],
    step: [usize; 3],
    count: usize,
}

type Add<'a> = &'a mut dyn FnMut(Terms) -> Result<()>;

pub fn dot(meter: &Meter, dimensions: &DotDimensions, element: ElementType, lhs: &Array, rhs: &Array) -> Result<Array> {
    let DotDimensions { lhs_batch, lhs_contracting, rhs_batch, rhs_contracting } = dimensions;
    let (batch, mut depth) = (pick(&lhs.sizes, lhs_batch), pick(&lhs.sizes, lhs_contracting));
    agree("the batch sizes", &batch, &pick(&rhs.sizes, rhs_batch))?;
    agree("the contracted sizes", &depth, &pick(&rhs.sizes, rhs_contracting))?;
    let lhs_free = other_axes(lhs.rank(), &[lhs_batch, lhs_contracting]);
    let rhs_free = other_axes(rhs.rank(), &[rhs_batch, rhs_contracting]);
    let sizes = [&batch[..], &pick(&lhs.sizes, &lhs_free), &pick(&rhs.sizes, &rhs_free)].concat();

    // The terms along the last contracted axis go together.
    let last_stride = |x: &Array, axes: &[usize]| axes.last().map_or(0, |&axis| stride(&x.sizes, axis));
    let step = [last_stride(lhs, lhs_contracting), last_stride(rhs, rhs_contracting), 0];
    let count = depth.pop().unwrap_or(1);
    let (mut in_lhs, mut in_rhs) = (origin(lhs.rank()), origin(rhs.rank()));
    accumulate(meter, &[lhs, rhs], OUTPUT, element, &sizes, &mut |add| {
        each_index(&sizes, |output| {
            let (in_batch, in_free) = output.split_at(batch.len());
            place(&mut in_lhs, lhs_batch, in_batch);
            place(&mut in_rhs, rhs_batch, in_batch);
            place(&mut in_lhs, &lhs_free, in_free);
            place(&mut in_rhs, &rhs_free, &in_free[lhs_free.len()..]);
            each_index(&depth, |contracted| {
                place(&mut in_lhs, lhs_contracting, contracted);
                place(&mut in_rhs, rhs_contracting, contracted);
                let first = [position(&lhs.sizes, &in_lhs), position(&rhs.sizes, &in_rhs), position(&sizes, output)];
                add(Terms { first, step, count })
            })
        })
    })
}

/// A factor of a `scaled-dot`, with each block multiplied by its scale. As in XLA, a scalar stands for no scale.
pub fn scaled(meter: &Meter, factor: &Array, scale: &Array) -> Result<Array> {
    if scale.rank() == 0 {
        return Ok(factor.clone());
    }
    let element = factor.element.scaled_by(scale.element);
    Array::from_indices(meter, element, &factor.sizes, |index| {
        let block = (0..index.len()).map(|axis| index[axis] / (factor.sizes[axis] / scale.sizes[axis]));
        let operands = [factor.at(index), scale.at(&block.collect::<Axes>())];
        apply(&Op::Binary(BinaryOp::Multiply), element, |number| operands[number].convert(element))
    })
}

/// A negative size counts as 0, groups end where their axis does, and what is past the last group adds no term.
pub fn ragged_dot(meter: &Meter, ragged: &RaggedDot, element: ElementType, operands: [&Array; 3]) -> Result<Array> {
    let ([lhs, rhs, groups], RaggedDot { dot: dimensions, lhs_ragged, rhs_group }) = (operands, ragged);
    let DotDimensions { lhs_batch, lhs_contracting, rhs_batch, rhs_contracting } = dimensions;
    if lhs_batch.contains(lhs_ragged) {
        return dot(meter, dimensions, element, lhs, rhs);
    }
    let (batch, depth) = (pick(&lhs.sizes, lhs_batch), pick(&lhs.sizes, lhs_contracting));
    agree("the batch sizes", &batch, &pick(&rhs.sizes, rhs_batch))?;
    agree("the contracted sizes", &depth, &pick(&rhs.sizes, rhs_contracting))?;
    let outer = ragged.outer_axes(groups.rank());
    let count = rhs_group.map_or(groups.sizes[outer.len()], |axis| rhs.sizes[axis]);
    agree("the shapes of the groups", &groups.sizes, &[&pick(&lhs.sizes, &outer)[..], &[count]].concat())?;
    let group_of = |in_lhs: &[usize]| {
        let (first, mut end) = (position(&groups.sizes[..outer.len()], &pick(in_lhs, &outer)) * count, 0);
        (0..count).find(|group| {
            end += groups.get(first + group).integer().max(0);
            end > in_lhs[*lhs_ragged] as i128
        })
    };

    let lhs_free = other_axes(lhs.rank(), &[lhs_batch, lhs_contracting]);
    let rhs_free = other_axes(rhs.rank(), &[rhs_batch, rhs_contracting, rhs_group.as_slice()]);
    let each = [&batch[..], &pick(&lhs.sizes, &lhs_free), &pick(&rhs.sizes, &rhs_free)].concat();
    let sizes = [&[count][..usize::from(ragged.is_contracting())], &each].concat();
    let (mut in_lhs, mut in_rhs) = (origin(lhs.rank()), origin(rhs.rank()));
    accumulate(meter, &[lhs, rhs], OUTPUT, element, &sizes, &mut |add| {
        each_index(&[&each[..], &depth].concat(), |index| {
            let (output, contracted) = index.split_at(each.len());
            let (in_batch, in_free) = output.split_at(batch.len());
            let (left, right) = in_free.split_at(lhs_free.len());
            place(
                &mut in_lhs,
                &[&lhs_batch[..], &lhs_free, lhs_contracting].concat(),
                &[in_batch, left, contracted].concat(),
            );
            place(
                &mut in_rhs,
                &[&rhs_batch[..], &rhs_free, rhs_contracting].concat(),
                &[in_batch, right, contracted].concat(),
            );
            meter.spend(count)?;
            let Some(group) = group_of(&in_lhs) else { return Ok(()) };
            place(&mut in_rhs, rhs_group.as_slice(), &[group]);
            let sum = position(&sizes, &[&[group][..sizes.len() - each.len()], output].concat());
            add(Terms {
                first: [position(&lhs.sizes, &in_lhs), position(&rhs.sizes, &in_rhs), sum],
                step: [0; 3],
                count: 1,
            })
        })
    })
}

/// Computes the array in place `wanted`. The operands are the input, the kernel and, for a gradient,
/// the gradient of the output. Padding adds no term, even against an infinite weight.
pub fn convolve(
    meter: &Meter,
    attributes: &Convolution,
    element: ElementType,
    operands: &[&Array],
    wanted: usize,
) -> Result<Array> {
    let Convolution { window, input, kernel, output, feature_group_count, batch_group_count } = attributes;
    let (input_sizes, kernel_sizes) = (&operands[INPUT].sizes, &operands[KERNEL].sizes);
    let (depth, features) = (kernel_sizes[kernel.input_feature], kernel_sizes[kernel.output_feature]);
    let window_sizes: Vec<_> = window.axes.iter().map(|axis| axis.size).collect();
    agree("the sizes of the window and the kernel", &window_sizes, &pick(kernel_sizes, &kernel.spatial))?;
    let grouped_depth = depth.saturating_mul(*feature_group_count);
    agree("the input features of the input and the kernel", &[input_sizes[input.feature]], &[grouped_depth])?;
    let batch = group_size("a batch", input_sizes[input.batch], *batch_group_count)?;
    let features_in_group = group_size("an output feature count", features, *feature_group_count)?;
    let features_in_batch_group = group_size("an output feature count", features, *batch_group_count)?;

    let sliding = Sliding::new(window, &pick(input_sizes, &input.spatial))?;
    let mut output_sizes = origin(input_sizes.len());
    place(&mut output_sizes, &[output.batch, output.feature], &[batch, features]);
    place(&mut output_sizes, &output.spatial, &sliding.outputs);
    if let Some(gradient) = operands.get(OUTPUT) {
        agree("the sizes of the gradient and of the convolution", &gradient.sizes, &output_sizes)?;
    }

    let step = [stride(input_sizes, input.feature), stride(kernel_sizes, kernel.input_feature), 0];
    let (mut in_input, mut in_kernel) = (origin(input_sizes.len()), origin(kernel_sizes.len()));
    let sizes = [input_sizes, kernel_sizes, &output_sizes][wanted];
    accumulate(meter, operands, wanted, element, sizes, &mut |add| {
        each_index(&output_sizes, |in_output| {
            let feature = in_output[output.feature];
            in_kernel[kernel.output_feature] = feature;
            in_input[input.feature] = feature / features_in_group * depth;
            in_input[input.batch] = feature / features_in_batch_group * batch + in_output[output.batch];
            let at = position(&output_sizes, in_output);
            sliding.each_tap(meter, &pick(in_output, &output.spatial), |tap, pixel| {
                place(&mut in_kernel, &kernel.spatial, tap);
                place(&mut in_input, &input.spatial, pixel);
                let first = [position(input_sizes, &in_input), position(kernel_sizes, &in_kernel), at];
                add(Terms { first, step, count: depth })
            })
        })
    })
}

/// The kernel gives the size of the window, and the third operand its padding.
pub fn dynamic_convolution(
    meter: &Meter,
    attributes: &Convolution,
    element: ElementType,
    operands: &[&Array],
) -> Result<Array> {
    let mut window = padded(&attributes.window, operands[2])?;
    for (axis, &kernel_axis) in Arc::make_mut(&mut window.axes).iter_mut().zip(&attributes.kernel.spatial) {
        axis.size = operands[KERNEL].sizes[kernel_axis];
    }
    convolve(meter, &Convolution { window, ..attributes.clone() }, element, &operands[..2], OUTPUT)
}

fn group_size(what: &str, total: usize, groups: usize) -> Result<usize> {
    if !total.is_multiple_of(groups) {
        return Err(Error::invalid(format!("{what} of {total} does not split into {groups} groups")));
    }
    Ok(total / groups)
}

/// Sums the terms into the array in place `wanted`, in the widest type of their kind.
fn accumulate(
    meter: &Meter,
    operands: &[&Array],
    wanted: usize,
    element: ElementType,
    sizes: &[usize],
    terms: &mut dyn FnMut(Add) -> Result<()>,
) -> Result<Array> {
    let mut result = Array::zeros(meter, element, sizes)?;
    let places = [[KERNEL, OUTPUT, INPUT], [INPUT, OUTPUT, KERNEL], [INPUT, KERNEL, OUTPUT]][wanted];
    let factors = [operands[places[0]], operands[places[1]]];
    let types = [element, factors[0].element, factors[1].element];
    if factors.iter().any(|factor| factor.count() == 0) {
        // There is no term.
        result = Array::filled(meter, sizes, Scalar::from_integer(element, 0))?;
    } else if types.iter().any(|element| element.is_complex()) {
        accumulate_as::<Complex64>(meter, factors, places, &mut result, terms)?;
    } else if types.iter().any(|element| element.is_float()) {
        accumulate_as::<f64>(meter, factors, places, &mut result, terms)?;
    } else {
        accumulate_as::<Wrapping<i64>>(meter, factors, places, &mut result, terms)?;
    }
    Ok(result)
}

fn accumulate_as<T: Number>(
    meter: &Meter,
    factors: [&Array; 2],
    [a, b, sum]: [usize; 3],
    result: &mut Array,
    terms: &mut dyn FnMut(Add) -> Result<()>,
) -> Result<()> {
    let (lhs, rhs) = (factors[0].widen::<T>(meter)?, factors[1].widen::<T>(meter)?);
    let mut sums = meter.vector(result.count(), Total::<T>::default())?;
    terms(&mut |Terms { first, step, count }| {
        for term in 0..count {
            let [a, b, sum] = [a, b, sum].map(|place| first[place] + term * step[place]);
            sums[sum] += lhs[a] * rhs[b];
        }
        meter.spend(count)
    })?;
    sums.iter().enumerate().for_each(|(position, sum)| result.set(position, sum.value().narrow(result.element)));
    Ok(())
}
