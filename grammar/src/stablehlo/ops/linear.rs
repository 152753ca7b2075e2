//! Products, convolutions, transforms and other library work.

use std::sync::Arc;

use hlolift_ir::{
    Axes, BatchNormKind, Convolution, DotDimensions, Epsilon, Error, ImageAxes, KernelAxes, Literal, Op, Operands,
    RaggedDot, Result, RngAlgorithm, Transposition, TriangularSolve,
};
use itertools::Itertools;

use super::Table;
use super::reduction::window_of;
use crate::distribution::draw;
use crate::emit::Emit;
use crate::stablehlo::fields::{Case, Fields};
use crate::stablehlo::site::Site;
use crate::suggest::excerpt;

pub const OPS: Table = &[
    ("dot_general", |site| {
        site.skip(PRECISION);
        let dimensions = site.record("dot_dimension_numbers", dot_dimensions)?;
        site.is(Op::Dot(Arc::new(dimensions)))
    }),
    ("dot", |site| {
        site.skip(PRECISION);
        let lhs_contracting = [site.operand(0)?.rank().saturating_sub(1)][..].into();
        site.is(Op::Dot(Arc::new(DotDimensions {
            lhs_contracting,
            rhs_contracting: [0][..].into(),
            ..Default::default()
        })))
    }),
    ("ragged_dot", |site| {
        site.skip(PRECISION);
        let ragged = site.record("ragged_dot_dimension_numbers", ragged_dimensions)?;
        site.is(Op::RaggedDot(Arc::new(ragged)))
    }),
    ("einsum", super::einsum::einsum),
    ("unary_einsum", super::einsum::einsum),
    ("convolution", convolution),
    ("dynamic_conv", convolution),
    ("fft", |site| {
        let op = Op::Fft { kind: site.choice("fft_type")?, length: site.required("fft_length")? };
        site.is(op)
    }),
    ("cholesky", |site| site.or_default("lower").and_then(|lower| site.is(Op::Cholesky { lower }))),
    ("triangular_solve", |site| {
        let solve = TriangularSolve {
            left_side: site.or_default("left_side")?,
            lower: site.or_default("lower")?,
            unit_diagonal: site.or_default("unit_diagonal")?,
            transpose_a: site.choice::<Transposition>("transpose_a")?,
        };
        site.is(Op::TriangularSolve(solve))
    }),
    ("batch_norm_training", |site| batch_norm(site, BatchNormKind::Training)),
    ("batch_norm_inference", |site| batch_norm(site, BatchNormKind::Inference)),
    ("batch_norm_grad", |site| batch_norm(site, BatchNormKind::Grad)),
    ("rng", rng),
    ("mhlo.xla.rng_get_and_update_state", |site| {
        let delta = site.required::<i64>("delta")? as u64;
        site.is(Op::RngGetAndUpdateState { delta })
    }),
    ("rng_bit_generator", |site| algorithm(site).and_then(|algorithm| site.is(Op::RngBitGenerator(algorithm)))),
];

/// These allow a product to use fewer bits than its types have. hlolift always uses them all.
const PRECISION: &[&str] = &["precision_config", "algorithm"];

fn dot_dimensions(fields: &mut Fields) -> Result<DotDimensions> {
    Ok(DotDimensions {
        lhs_batch: fields.or_default("lhs_batching_dimensions")?,
        lhs_contracting: fields.or_default("lhs_contracting_dimensions")?,
        rhs_batch: fields.or_default("rhs_batching_dimensions")?,
        rhs_contracting: fields.or_default("rhs_contracting_dimensions")?,
    })
}

/// MHLO has the fields of a `dot` in a record of their own, and CHLO has them beside the others.
fn ragged_dimensions(fields: &mut Fields) -> Result<RaggedDot> {
    let dot = match fields.optional::<Fields>("dot_dimension_numbers")? {
        Some(_) => fields.record("dot_dimension_numbers", dot_dimensions)?,
        None => dot_dimensions(fields)?,
    };
    let (ragged, group): (Axes, Axes) =
        (fields.or_default("lhs_ragged_dimensions")?, fields.or_default("rhs_group_dimensions")?);
    match ragged[..] {
        [lhs_ragged] if group.len() <= 1 => Ok(RaggedDot { dot, lhs_ragged, rhs_group: group.first().copied() }),
        _ => Err(Error::invalid("there must be one ragged axis, and at most one axis of groups")),
    }
}

/// The third operand holds the sizes, which the result's type may leave open.
fn rng(site: &mut Site) -> Result<Operands> {
    let ([a, b, sizes], Case(case)) = (site.exactly()?, site.required("rng_distribution")?);
    let distribution = format!("rng_{}", case.to_lowercase()).parse();
    let distribution =
        distribution.map_err(|_| Error::invalid(format!("there is no distribution `{}`", excerpt(case))))?;
    let (shape, mut like) = (site.result_array()?, None);
    if !shape.is_static() {
        let sizes = site.builder().entries(sizes)?;
        like = Some(site.builder().broadcast(a, &sizes, Axes::new())?);
    }
    let drawn = draw(site.builder(), distribution, &[a, b], &shape, like)?;
    site.gives(Op::Convert, &[drawn])
}

/// The graph's static convolution has its window's sizes as an attribute, so a dynamic kernel takes the sized op too.
fn convolution(site: &mut Site) -> Result<Operands> {
    site.skip(PRECISION);
    let (input, kernel, output) = site.record("dimension_numbers", axis_roles)?;
    let dims = &site.operand(1)?.dims;
    let taps: Option<Axes> = kernel.spatial.iter().map(|&axis| dims.get(axis)?.fixed().filter(|&it| it > 0)).collect();
    let sizes = taps.clone().unwrap_or_else(|| smallvec::smallvec![1; kernel.spatial.len()]);
    let mut window = window_of(site, &sizes, Some(["lhs_dilation", "rhs_dilation"]))?;
    let axes = Arc::make_mut(&mut window.axes);
    let reversals = site.per_axis("window_reversal", sizes.len(), 0)?;
    axes.iter_mut().zip(reversals).for_each(|(axis, reversed)| axis.reversed = reversed != 0);

    let is_sized = site.operation.name.ends_with("dynamic_conv") || taps.is_none();
    if is_sized {
        let edges = axes.iter_mut().flat_map(|axis| [&mut axis.low, &mut axis.high]).map(std::mem::take).collect_vec();
        let padding = match site.operands.get(2) {
            Some(&padding) => site.builder().size_operand(padding)?,
            None => site.builder().constant(Literal::new(&[sizes.len(), 2], &edges)?),
        };
        site.operands.truncate(2);
        site.operands.push(padding);
    }
    let feature_group_count = site.optional("feature_group_count")?.unwrap_or(1);
    let batch_group_count = site.optional("batch_group_count")?.unwrap_or(1);
    let convolution = Arc::new(Convolution { window, input, kernel, output, feature_group_count, batch_group_count });
    site.is(if is_sized { Op::DynamicConvolution(convolution) } else { Op::Convolution(convolution) })
}

fn axis_roles(fields: &mut Fields) -> Result<(ImageAxes, KernelAxes, ImageAxes)> {
    let mut roles = |[first, second, spatial]: [&'static str; 3]| -> Result<(usize, usize, Axes)> {
        Ok((fields.or_default(first)?, fields.or_default(second)?, fields.or_default(spatial)?))
    };
    let image = |(batch, feature, spatial)| ImageAxes { batch, feature, spatial };
    let input = roles(["input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"])?;
    let output = roles(["output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"])?;
    let (input_feature, output_feature, spatial) =
        roles(["kernel_input_feature_dimension", "kernel_output_feature_dimension", "kernel_spatial_dimensions"])?;
    Ok((image(input), KernelAxes { input_feature, output_feature, spatial }, image(output)))
}

fn batch_norm(site: &mut Site, kind: BatchNormKind) -> Result<Operands> {
    let epsilon = Epsilon((site.required::<f64>("epsilon")? as f32).to_bits());
    let feature_index = site.required("feature_index")?;
    site.is(Op::BatchNorm { kind, epsilon, feature_index })
}

pub fn algorithm(fields: &mut Fields) -> Result<RngAlgorithm> {
    let Case(case) = fields.required("rng_algorithm")?;
    let algorithm = format!("rng_{}", case.to_lowercase()).parse();
    algorithm.map_err(|_| Error::invalid(format!("there is no algorithm `{}`", excerpt(case))))
}
