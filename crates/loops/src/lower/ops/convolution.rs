//! `convolution`: a call of the runtime for large real ones, and a fold over the window for the rest.

use std::sync::Arc;

use hlolift_ir::{BinaryOp, Convolution, ElementType, Op};
use hlolift_runtime::abi::Routine;

use super::Site;
use super::library::number;
use super::product::{multiply_add, sum_type};
use super::reduce::pick;
use super::window::{Sliding, over_windows, sliding};
use crate::Argument;
use crate::build::{Affine, Builder, Extents, Index, Indices, lanes_of};
use crate::cost::LIBRARY_CONVOLUTION;
use crate::lower::array::{Array, Datum, Source};
use crate::lower::dense::Dense;
use crate::lower::layout::Layout;
use crate::lower::nest;
use crate::lower::scalar::Element;
use crate::schedule::Span;

/// The most spatial axes that the runtime takes.
const LIBRARY_AXES: usize = 3;

struct Convolved {
    attributes: Arc<Convolution>,
    input: Array,
    kernel: Array,
    axes: Vec<Sliding>,
    /// The sizes of the result.
    extents: Extents,
    /// How many output features a group has.
    group_features: Affine,
    sum_type: ElementType,
}

pub(super) fn convolution(code: &mut Builder, site: &Site, attributes: &Arc<Convolution>) -> Datum {
    let Convolution { input: from, kernel: with, output: to, .. } = &**attributes;
    let (input, kernel, ty) = (site.array(0).clone(), site.array(1).clone(), site.shape().element);
    let (feature_groups, batch_groups) = (attributes.feature_group_count as i64, attributes.batch_group_count as i64);
    let (depth, features) = (&kernel.extents[with.input_feature], &kernel.extents[with.output_feature]);
    code.agree(
        "the input features of the input and the kernel",
        &input.extents[from.feature],
        &(depth * feature_groups),
    );
    let batch = group_size(code, "a batch", &input.extents[from.batch], batch_groups);
    let group_features = group_size(code, "an output feature count", features, feature_groups * batch_groups);

    let axes = convolution_window(code, site, attributes);
    let mut extents = vec![features.clone(); input.rank()];
    extents[to.batch] = batch;
    to.spatial.iter().zip(&axes).for_each(|(&to, axis)| extents[to] = axis.output.clone());
    let extents = code.limited(ty, &extents);

    let work: f64 =
        extents.iter().chain(axes.iter().map(|it| &it.size)).chain([depth]).map(|it| code.estimate(it)).product();
    let sum_type = sum_type([input.ty, kernel.ty, ty]);
    let is_library = sum_type.is_float() && axes.len() <= LIBRARY_AXES && work >= LIBRARY_CONVOLUTION;
    let convolved = Convolved {
        attributes: attributes.clone(),
        input,
        kernel,
        axes,
        extents: extents.clone(),
        group_features,
        sum_type,
    };
    let source = if is_library {
        match convolved.call(code) {
            sums if sum_type == ty => sums.source(),
            sums => Source::formula(move |code, index| {
                let sum = sums.at(code, index);
                code.convert(sum, ty)
            }),
        }
    } else {
        Source::formula(move |code, index| {
            let sum = convolved.fold(code, index);
            code.convert(sum, ty)
        })
    };
    site.result(code, &extents, source)
}

fn convolution_window(code: &mut Builder, site: &Site, attributes: &Convolution) -> Vec<Sliding> {
    let is_dynamic = matches!(site.instruction.op, Op::DynamicConvolution(_));
    let padding = if is_dynamic { site.array(2).as_sizes(code, "the padding", None) } else { Vec::new() };
    let inputs = pick(&site.array(0).extents, &attributes.input.spatial);
    let sizes = pick(&site.array(1).extents, &attributes.kernel.spatial);
    let axes =
        itertools::izip!(0.., attributes.window.axes.iter(), &inputs, sizes).map(|(number, axis, input, size)| {
            let (size, low, high) = if is_dynamic {
                (size, padding[2 * number].clone(), padding[2 * number + 1].clone())
            } else {
                (
                    code.agree("the sizes of the window and the kernel", &(axis.size as i64).into(), &size),
                    axis.low.into(),
                    axis.high.into(),
                )
            };
            sliding(code, input, axis, [size, (axis.stride as i64).into(), low, high])
        });
    axes.collect()
}

fn group_size(code: &mut Builder, what: &str, total: &Affine, groups: i64) -> Affine {
    let (size, rest) = code.divide(total, &groups.into());
    code.require(-rest, &format!("{what} of {{}} does not split into {groups} groups"), &[total]);
    size
}

impl Convolved {
    fn fold(&self, code: &mut Builder, index: &[Index]) -> Element {
        let Convolution { window, input: from, kernel: with, output: to, .. } = &*self.attributes;
        let (depth, zero) = (&self.kernel.extents[with.input_feature], code.zero(self.sum_type));
        // The batch and the feature are passed along after the spatial axes, which are all that have windows.
        let index = pick(index, &[&to.spatial[..], &[to.batch, to.feature]].concat());
        let sums = over_windows(code, &self.axes, &index, &mut |code, index, taps| {
            let (batch, feature) = (&index[self.axes.len()], &index[self.axes.len() + 1]);
            let mut group_start = |groups: usize, size: &Affine| {
                let group =
                    if groups > 1 { feature.map(|it| code.quotient(it, &self.group_features)) } else { 0.into() };
                code.scale(&group, size)
            };
            let first_feature = group_start(self.attributes.feature_group_count, depth);
            let batch = group_start(self.attributes.batch_group_count, &self.extents[to.batch]).plus(batch.clone());
            let terms = [&taps.region[..], &[Span::new(0.into(), depth.clone())]].concat();
            nest::fold(code, &terms, &[zero], lanes_of(index), Some(BinaryOp::Add), &mut |code, term, sum| {
                let (channel, tap) = term.split_last().expect("the features are the last axis");
                let (pixel, is_element) = taps.input(code, tap);
                let mut in_input: Indices = smallvec::smallvec![batch.clone(); self.input.rank()];
                let mut in_kernel: Indices = smallvec::smallvec![feature.clone(); self.kernel.rank()];
                (in_input[from.feature], in_kernel[with.input_feature]) =
                    (first_feature.plus(channel.clone()), channel.clone());
                for (axis, (tap, pixel)) in tap.iter().zip(pixel).enumerate() {
                    let is_reversed = window.axes[axis].reversed;
                    in_kernel[with.spatial[axis]] =
                        if is_reversed { tap.times(-1).plus(&self.axes[axis].size - 1) } else { tap.clone() };
                    in_input[from.spatial[axis]] = pixel;
                }
                let factors = [self.input.at(code, &in_input), self.kernel.at(code, &in_kernel)];
                let next = multiply_add(code, factors, sum[0])[0];
                smallvec::smallvec![code.choose(is_element, next, sum[0])]
            })
        });
        sums[0]
    }

    fn call(&self, code: &mut Builder) -> Array {
        let Convolution { window, input: from, kernel: with, output: to, .. } = &*self.attributes;
        let [input, kernel] = [&self.input, &self.kernel].map(|array| self.layout(code, array));
        let result = Dense::allocate(code, self.sum_type, &self.extents);
        let output = result.clone().layout(code, &Span::whole(&self.extents));

        let mut words = vec![
            self.input.extents[from.batch].clone(),
            self.input.extents[from.feature].clone(),
            self.extents[to.feature].clone(),
            (self.attributes.feature_group_count as i64).into(),
            (self.attributes.batch_group_count as i64).into(),
        ];
        words.extend(pick(&input.strides, &[from.batch, from.feature]));
        words.extend(pick(&kernel.strides, &[with.input_feature, with.output_feature]));
        words.extend(pick(&output.strides, &[to.batch, to.feature]));
        words.extend((self.axes.len()..LIBRARY_AXES).flat_map(|_| [1, 1, 1, 0, 0, 0, 1, 0, 1, 1].map(Affine::from)));
        for (number, axis) in self.axes.iter().enumerate() {
            let (from, with, to) = (from.spatial[number], with.spatial[number], to.spatial[number]);
            let kernel_stride = &kernel.strides[with] * if window.axes[number].reversed { -1 } else { 1 };
            words.extend([&self.input.extents[from], &axis.size, &self.extents[to]].map(Affine::clone));
            words.extend(
                [&input.strides[from], &kernel_stride, &output.strides[to], &axis.stride, &axis.low].map(Affine::clone),
            );
            words.extend([axis.base_dilation, axis.window_dilation].map(Affine::from));
        }

        let reversed = (0..self.axes.len()).filter(|&axis| window.axes[axis].reversed);
        let mut arguments = vec![
            Argument::Input(input.address(code, [])),
            Argument::Input(kernel.address(code, reversed.map(|axis| (with.spatial[axis], &self.axes[axis].size - 1)))),
            Argument::Output(output.address(code, [])),
        ];
        arguments.extend(code.words(&words));
        code.call(Routine::Convolution(number(self.sum_type)), arguments);
        result.array(code)
    }

    fn layout(&self, code: &mut Builder, array: &Array) -> Layout {
        let region = Span::whole(&array.extents);
        (array.ty == self.sum_type).then(|| array.layout(code, &region)).flatten().unwrap_or_else(|| {
            let packed = array.dense_as(code, self.sum_type);
            packed.layout(code, &region)
        })
    }
}
