//! Products, convolutions, transforms and other library work.

use std::sync::Arc;

use hlolift_ir::{
    Axes, BatchNormKind, Convolution, DotDimensions, Epsilon, Error, ImageAxes, KernelAxes, Op, RaggedDot, Result,
    Transposition, TriangularSolve,
};

use super::window::window;
use super::{Table, Written};
use crate::attributes::{Attributes, choice, flag, number, numbers, one_axis};
use crate::cursor::Cursor;
use crate::distribution::draw;

pub const OPS: Table = &[
    ("dot", dot),
    ("dot-general", dot),
    ("ragged-dot", ragged_dot),
    ("scaled-dot", |op| dot_dimensions(op).map(|dimensions| Op::ScaledDot(Arc::new(dimensions)))),
    ("convolution", |op| convolution(op).map(Op::Convolution)),
    ("dynamic-convolution", |op| convolution(op).map(Op::DynamicConvolution)),
    ("convolution-input-grad", |op| convolution(op).map(Op::ConvolutionInputGrad)),
    ("convolution-kernel-grad", |op| convolution(op).map(Op::ConvolutionKernelGrad)),
    ("fft", |op| Ok(Op::Fft { kind: op.required("fft_type", choice)?, length: op.required("fft_length", numbers)? })),
    ("cholesky", |op| Ok(Op::Cholesky { lower: op.or_default("lower", flag)? })),
    ("triangular-solve", |op| {
        Ok(Op::TriangularSolve(TriangularSolve {
            left_side: op.or_default("left_side", flag)?,
            lower: op.or_default("lower", flag)?,
            unit_diagonal: op.or_default("unit_diagonal", flag)?,
            transpose_a: op.optional("transpose_a", choice)?.unwrap_or(Transposition::NoTranspose),
        }))
    }),
    ("batch-norm-training", |op| batch_norm(op, BatchNormKind::Training)),
    ("batch-norm-inference", |op| batch_norm(op, BatchNormKind::Inference)),
    ("batch-norm-grad", |op| batch_norm(op, BatchNormKind::Grad)),
    ("rng", rng),
    ("rng-get-and-update-state", |op| Ok(Op::RngGetAndUpdateState { delta: op.required("delta", number)? })),
    ("rng-bit-generator", |op| Ok(Op::RngBitGenerator(op.required("algorithm", choice)?))),
];

/// These allow a product to use fewer bits than its types have. hlolift always uses them all.
const PRECISION: &[&str] = &["operand_precision", "algorithm"];

fn dot(op: &mut Written) -> Result<Op> {
    dot_dimensions(op).map(|dimensions| Op::Dot(Arc::new(dimensions)))
}

fn dot_dimensions(op: &mut Written) -> Result<DotDimensions> {
    op.skip(PRECISION);
    Ok(DotDimensions {
        lhs_batch: op.or_default("lhs_batch_dims", numbers)?,
        lhs_contracting: op.or_default("lhs_contracting_dims", numbers)?,
        rhs_batch: op.or_default("rhs_batch_dims", numbers)?,
        rhs_contracting: op.or_default("rhs_contracting_dims", numbers)?,
    })
}

fn ragged_dot(op: &mut Written) -> Result<Op> {
    let (dot, lhs_ragged) = (dot_dimensions(op)?, op.required("lhs_ragged_dims", one_axis)?);
    let has_group = !op.or_default("rhs_group_dims", numbers)?.is_empty();
    let rhs_group = has_group.then(|| op.required("rhs_group_dims", one_axis)).transpose()?;
    Ok(Op::RaggedDot(Arc::new(RaggedDot { dot, lhs_ragged, rhs_group })))
}

fn rng(op: &mut Written) -> Result<Op> {
    let distribution = op.required("distribution", choice)?;
    let Some(shape) = op.result.and_then(|(shape, _)| shape.as_array()) else {
        return Err(Error::invalid("`rng` needs a written result shape, which is an array"));
    };
    *op.operands = [draw(op.builder, distribution, op.operands, shape, None)?][..].into();
    Ok(Op::Convert)
}

pub fn convolution(op: &mut Attributes) -> Result<Arc<Convolution>> {
    op.skip(PRECISION);
    let (input, kernel, output) = op.required("dim_labels", dim_labels)?;
    let feature_group_count = op.optional("feature_group_count", number)?.unwrap_or(1);
    let batch_group_count = op.optional("batch_group_count", number)?.unwrap_or(1);
    Ok(Arc::new(Convolution { window: window(op)?, input, kernel, output, feature_group_count, batch_group_count }))
}

/// `b01f_01io->b01f`
fn dim_labels(cursor: &mut Cursor) -> Result<(ImageAxes, KernelAxes, ImageAxes)> {
    let image = |labels| roles(labels, 'b', 'f').map(|(batch, feature, spatial)| ImageAxes { batch, feature, spatial });
    let length = cursor.rest().len();
    let text = cursor.take(length);
    let parse = || {
        let (input, rest) = text.split_once('_')?;
        let (kernel, output) = rest.split_once("->")?;
        let (input_feature, output_feature, spatial) = roles(kernel, 'i', 'o')?;
        Some((image(input)?, KernelAxes { input_feature, output_feature, spatial }, image(output)?))
    };
    parse().ok_or_else(|| cursor.misread(text, "labels that name each axis once, like `b01f_01io->b01f`"))
}

/// Where two letters stand, and where each digit does. Nothing else fits in labels of that length.
fn roles(labels: &str, first: char, second: char) -> Option<(usize, usize, Axes)> {
    let digits = (0..labels.len().checked_sub(2)?).map(|axis| labels.find(char::from_digit(axis as u32, 10)?));
    Some((labels.find(first)?, labels.find(second)?, digits.collect::<Option<_>>()?))
}

fn batch_norm(op: &mut Written, kind: BatchNormKind) -> Result<Op> {
    let epsilon: f32 = op.required("epsilon", |cursor: &mut Cursor| cursor.parse("a number"))?;
    let feature_index = op.required("feature_index", number)?;
    Ok(Op::BatchNorm { kind, epsilon: Epsilon(epsilon.to_bits()), feature_index })
}
