//! `dot`, and the convolutions.

use super::Inference;
use super::checks::*;
use super::sized::size_operand;
use super::windows::{window_steps, windows_along};
use crate::{ArrayShape, Convolution, Dim, Dims, DotDimensions, ElementType, Padding, RaggedDot, Result, WindowAxis};

impl<'a> Inference<'a> {
    pub(super) fn dot(&self, dimensions: &DotDimensions) -> Result<ArrayShape> {
        let [lhs, rhs] = self.arrays()?;
        self.product(dimensions, [lhs, rhs], &[])
    }

    pub(super) fn scaled_dot(&self, dimensions: &DotDimensions) -> Result<ArrayShape> {
        let [lhs, rhs, lhs_scale, rhs_scale] = self.arrays()?;
        for (factor, scale) in [(lhs, lhs_scale), (rhs, rhs_scale)] {
            ensure!(
                factor.element.is_float() && scale.element.is_float(),
                "takes real floats, not {factor} and {scale}"
            );
            let divides = |(&blocks, &size): (&Dim, &Dim)| match (blocks.fixed(), size.fixed()) {
                (Some(1), _) => true,
                (Some(blocks @ 1..), Some(size)) => size % blocks == 0,
                _ => blocks.is_same(size),
            };
            let fits = scale.rank() == factor.rank() && scale.dims.iter().zip(&factor.dims).all(divides);
            ensure!(fits || scale.rank() == 0, "needs the sizes of its scale {scale} to divide those of {factor}");
        }
        self.product(dimensions, [lhs, rhs], &[])
    }

    pub(super) fn ragged_dot(&self, ragged: &RaggedDot) -> Result<ArrayShape> {
        let ([lhs, rhs, groups], RaggedDot { dot, lhs_ragged, rhs_group }) = (self.arrays()?, ragged);
        axis("lhs_ragged_dims", *lhs_ragged, lhs)?;
        let is_free = !ragged.is_contracting() && !dot.lhs_batch.contains(lhs_ragged);
        ensure!(rhs_group.is_some() == is_free, "takes rhs_group_dims exactly if its ragged axis is a free one");
        let rhs_axes = dot.rhs_batch.iter().chain(&dot.rhs_contracting).chain(rhs_group);
        distinct_axes("rhs_batch_dims, rhs_contracting_dims and rhs_group_dims", rhs_axes, rhs.rank())?;
        let mut result = self.product(dot, [lhs, rhs], rhs_group.as_slice())?;

        ensure!(groups.element.is_integer(), "needs integers for the sizes of its groups, not {groups}");
        let outer = ragged.outer_axes(groups.rank()).into_iter().map(|axis| lhs.dims[axis]);
        let expected =
            ArrayShape::new(groups.element, outer.chain([rhs_group.map_or(Dim::Any, |axis| rhs.dims[axis])]));
        operand_is("the sizes of its groups", groups, &expected)?;
        if ragged.is_contracting() {
            result.dims.insert(0, groups.dims[groups.rank() - 1]);
        }
        Ok(result)
    }

    /// The shape of a `dot` whose second factor is without the `unused` axes.
    fn product(
        &self,
        dimensions: &DotDimensions,
        [lhs, rhs]: [&ArrayShape; 2],
        unused: &[usize],
    ) -> Result<ArrayShape> {
        let DotDimensions { lhs_batch, lhs_contracting, rhs_batch, rhs_contracting } = dimensions;
        distinct_axes("lhs_batch_dims and lhs_contracting_dims", lhs_batch.iter().chain(lhs_contracting), lhs.rank())?;
        distinct_axes("rhs_batch_dims and rhs_contracting_dims", rhs_batch.iter().chain(rhs_contracting), rhs.rank())?;
        let paired = |role: &str, left: &[usize], right: &[usize]| -> Result<Dims> {
            ensure!(left.len() == right.len(), "needs as many lhs_{role}_dims as rhs_{role}_dims");
            let unify = |(&left, &right): (&usize, &usize)| {
                lhs.dims[left].unify(rhs.dims[right]).ok_or_else(|| {
                    invalid!("pairs {role} axis {left} of {lhs} with axis {right} of {rhs}, but their sizes differ")
                })
            };
            left.iter().zip(right).map(unify).collect()
        };
        paired("contracting", lhs_contracting, rhs_contracting)?;
        let mut dims = paired("batch", lhs_batch, rhs_batch)?;
        dims.extend(dims_without(lhs, &[lhs_batch, lhs_contracting]));
        dims.extend(dims_without(rhs, &[rhs_batch, rhs_contracting, unused]));
        Ok(ArrayShape { element: self.product_element(lhs, rhs)?, dims })
    }

    pub(super) fn convolution(&self, convolution: &Convolution) -> Result<ArrayShape> {
        let [input, kernel] = self.arrays()?;
        Ok(ArrayShape { element: self.product_element(input, kernel)?, dims: convolved(convolution, input, kernel)? })
    }

    /// The kernel gives the size of the window, since that may be dynamic; the attribute is not read.
    pub(super) fn dynamic_convolution(&self, convolution: &Convolution) -> Result<ArrayShape> {
        let [input, kernel, padding] = self.arrays()?;
        size_operand("padding", padding, &[convolution.window.axes.len(), 2])?;
        let dims = output_dims(convolution, input, kernel, |_, _, axis| {
            let is_padded = convolution.window.padding != Padding::Explicit || axis.low != 0 || axis.high != 0;
            ensure!(!is_padded, "takes its padding as an operand, not in its window");
            window_steps(axis).map(|()| Dim::Any)
        })?;
        Ok(ArrayShape { element: self.product_element(input, kernel)?, dims })
    }

    /// Checks either gradient, and gives the forward convolution's input and kernel.
    pub(super) fn convolution_grad(&self, convolution: &Convolution) -> Result<[&'a ArrayShape; 2]> {
        let [input, kernel, dy] = self.arrays()?;
        same_element(input, kernel)?;
        let output = ArrayShape { element: input.element, dims: convolved(convolution, input, kernel)? };
        operand_is("dy, like the convolution's result,", dy, &output)?;
        Ok([input, kernel])
    }

    /// The operands may differ in type, and the result may be declared with a third.
    fn product_element(&self, lhs: &ArrayShape, rhs: &ArrayShape) -> Result<ElementType> {
        let wider = std::cmp::max_by_key(lhs.element, rhs.element, |&element| precedence(element));
        let element = self.declared_element().unwrap_or(wider);
        ensure!(element.is_complex() || !wider.is_complex(), "of {lhs} and {rhs} cannot give the real type {element}");
        Ok(element)
    }
}

/// XLA's order of types: complex over real, then by range, then by width, then signed over unsigned.
fn precedence(element: ElementType) -> impl Ord {
    let is_number = element != ElementType::Pred;
    let range = element
        .real()
        .format()
        .map(|format| ((format.largest() >> format.mantissa_bits) as i32 - format.bias, format.mantissa_bits));
    (element.is_complex(), range, is_number, element.bits(), element.is_signed())
}

fn convolved(convolution: &Convolution, input: &ArrayShape, kernel: &ArrayShape) -> Result<Dims> {
    output_dims(convolution, input, kernel, |size, taps, axis| {
        ensure!(taps.admits(axis.size), "has a window of size {} where the kernel {kernel} has {taps}", axis.size);
        windows_along(size, axis, convolution.window.padding)
    })
}

/// Checks the labels, features and groups. `spatial` gives an output size from the input's and the kernel's.
fn output_dims(
    convolution: &Convolution,
    input: &ArrayShape,
    kernel: &ArrayShape,
    spatial: impl Fn(Dim, Dim, &WindowAxis) -> Result<Dim>,
) -> Result<Dims> {
    let Convolution { window, input: from, kernel: with, output: to, .. } = convolution;
    let rank = window.axes.len() + 2;
    for (roles, spatial) in [
        ([from.batch, from.feature], &from.spatial),
        ([with.input_feature, with.output_feature], &with.spatial),
        ([to.batch, to.feature], &to.spatial),
    ] {
        ensure!(
            spatial.len() + 2 == rank,
            "has a window of rank {}, but {} spatial axes in dim_labels",
            rank - 2,
            spatial.len()
        );
        distinct_axes("dim_labels", roles.iter().chain(spatial), rank)?;
    }
    ensure!(
        input.rank() == rank && kernel.rank() == rank,
        "has dim_labels for rank {rank}, but operands {input} and {kernel}"
    );

    let (feature_groups, batch_groups) = (convolution.feature_group_count, convolution.batch_group_count);
    positive_extent("feature_group_count", feature_groups)?;
    positive_extent("batch_group_count", batch_groups)?;
    ensure!(feature_groups == 1 || batch_groups == 1, "cannot have both a feature_group_count and a batch_group_count");
    let (features, per_group) = (input.dims[from.feature], kernel.dims[with.input_feature]);
    ensure!(
        features.split(feature_groups).and_then(|features| features.unify(per_group)).is_some(),
        "has {features} features in {input}, but the kernel {kernel} takes {per_group} with a feature_group_count of {feature_groups}"
    );
    let (batch, outputs, groups) =
        (input.dims[from.batch], kernel.dims[with.output_feature], feature_groups * batch_groups);
    ensure!(
        outputs.split(groups).is_some(),
        "cannot divide the {outputs} output features of {kernel} into {groups} groups"
    );

    let mut dims: Dims = smallvec::smallvec![outputs; rank];
    dims[to.batch] = batch
        .split(batch_groups)
        .ok_or_else(|| invalid!("cannot divide the batch of {input} by its batch_group_count of {batch_groups}"))?;
    for (number, axis) in window.axes.iter().enumerate() {
        dims[to.spatial[number]] = spatial(input.dims[from.spatial[number]], kernel.dims[with.spatial[number]], axis)?;
    }
    Ok(dims)
}
