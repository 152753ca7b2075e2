//! The three `batch-norm-*` ops.

use hlolift_ir::{BatchNormKind, Result};

use crate::array::Array;
use crate::index::stride;
use crate::meter::Meter;
use crate::scalar::Scalar;
use crate::sizes::agree;

pub fn batch_norm(
    meter: &Meter,
    kind: BatchNormKind,
    epsilon: f64,
    axis: usize,
    operands: &[&Array],
) -> Result<Vec<Array>> {
    let x = operands[0];
    let (features, stride) = (x.sizes[axis], stride(&x.sizes, axis));
    for (number, operand) in operands.iter().enumerate().skip(1) {
        let expected = if kind == BatchNormKind::Grad && number == 4 { &x.sizes[..] } else { &[features] };
        agree("the sizes of the operands", &operand.sizes, expected)?;
    }
    let values = operands.iter().map(|operand| operand.widen::<f64>(meter)).collect::<Result<Vec<_>>>()?;
    let (input, scale) = (&values[0], &values[1]);
    // Two sums of the features at a time, and two more that they are computed from.
    let _statistics = meter.claim(features, 4 * size_of::<f64>())?;
    let samples = (x.count() / features.max(1)) as f64;

    // Each of these takes a function of an element's position and of its feature.
    let sums = |term: &dyn Fn(usize, usize) -> f64| {
        let mut sums = vec![0.0; features];
        for at in 0..x.count() {
            sums[at / stride % features] += term(at, at / stride % features);
        }
        sums
    };
    let like_input = |value: &dyn Fn(usize, usize) -> f64| {
        Array::from_positions(meter, x.element, &x.sizes, |at| {
            Ok(Scalar::from_float(x.element, value(at, at / stride % features)))
        })
    };
    let means = |term: &dyn Fn(usize, usize) -> f64| sums(term).iter().map(|sum| sum / samples).collect::<Vec<_>>();
    let by_feature = |values: &[f64]| Array::narrow(meter, x.element, &[features], values);
    let normalize = |mean: &[f64], variance: &[f64]| {
        like_input(&|at, f| (input[at] - mean[f]) / (variance[f] + epsilon).sqrt() * scale[f] + values[2][f])
    };

    Ok(match kind {
        BatchNormKind::Inference => vec![normalize(&values[3], &values[4])?],
        BatchNormKind::Training => {
            let mean = means(&|at, _| input[at]);
            let variance = means(&|at, f| (input[at] - mean[f]).powi(2));
            vec![normalize(&mean, &variance)?, by_feature(&mean)?, by_feature(&variance)?]
        }
        BatchNormKind::Grad => {
            let (mean, variance, dy) = (&values[2], &values[3], &values[4]);
            let deviation = |f: usize| (variance[f] + epsilon).sqrt();
            let normal = |at: usize, f: usize| (input[at] - mean[f]) / deviation(f);
            let (d_scale, d_offset) = (sums(&|at, f| dy[at] * normal(at, f)), sums(&|at, _| dy[at]));
            let dx = like_input(&|at, f| {
                scale[f] / deviation(f) * (dy[at] - (d_offset[f] + normal(at, f) * d_scale[f]) / samples)
            })?;
            vec![dx, by_feature(&d_scale)?, by_feature(&d_offset)?]
        }
    })
}
