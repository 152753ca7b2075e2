//! The three `batch-norm` ops.

use hlolift_ir::{BatchNormKind, ElementType, Literal, Module, Op, Result, UnaryOp};

use super::emit::{Size, Value, lower};

/// Writes `batch-norm-training`, `batch-norm-inference` and `batch-norm-grad` as sums and elementwise ops.
///
/// ```text
/// y = (x - mean) * (scale * rsqrt(variance + epsilon)) + offset
/// ```
///
/// The variance is the mean square of `x - mean`, which does not cancel as `E[x²] - E[x]²` does, and
/// 16-bit floats are computed in f32.
#[derive(Clone, Copy, Debug)]
pub struct ExpandBatchNorm;

pass!(ExpandBatchNorm, "expand-batch-norm", "writes the batch-norm ops as sums and elementwise ops", run);

fn run(module: &mut Module) -> Result<bool> {
    lower(
        module,
        |_, it| matches!(it.op, Op::BatchNorm { .. }),
        |emitter, it, operands| {
            let Op::BatchNorm { kind, epsilon, feature_index } = it.op else { return Ok(None) };
            let element = operands[0].element();
            let wide = if element == ElementType::F64 { element } else { ElementType::F32 };
            let epsilon = emitter.constant(Literal::scalar(f32::from_bits(epsilon.0))).convert(wide)?;
            let batch = Batch { sizes: operands[0].sizes(), feature_index, epsilon };
            let operands = operands.iter().map(|&it| batch.expect(it)?.convert(wide)).collect::<Result<Vec<_>>>()?;
            let results = match (kind, &operands[..]) {
                (BatchNormKind::Inference, &[x, scale, offset, mean, variance]) => {
                    return batch
                        .normalize(x - batch.spread(mean)?, variance, scale, offset)?
                        .convert(element)
                        .map(Some);
                }
                (BatchNormKind::Training, &[x, scale, offset]) => batch.train(x, scale, offset)?,
                (BatchNormKind::Grad, &[x, scale, mean, variance, dy]) => batch.grad(x, scale, mean, variance, dy)?,
                _ => return Ok(None),
            };
            let results = results.iter().map(|result| result.convert(element)).collect::<Result<Vec<_>>>()?;
            emitter.add(Op::Tuple, &results).map(Some)
        },
    )
}

struct Batch<'e> {
    sizes: Vec<Size<'e>>,
    feature_index: usize,
    epsilon: Value<'e>,
}

impl<'e> Batch<'e> {
    /// The normalised batch, its mean and its variance.
    fn train(&self, x: Value<'e>, scale: Value<'e>, offset: Value<'e>) -> Result<[Value<'e>; 3]> {
        let count = self.count()?;
        let mean = self.sum(x)? / count;
        let centered = x - self.spread(mean)?;
        let variance = self.sum(centered * centered)? / count;
        Ok([self.normalize(centered, variance, scale, offset)?, mean, variance])
    }

    fn normalize(
        &self,
        centered: Value<'e>,
        variance: Value<'e>,
        scale: Value<'e>,
        offset: Value<'e>,
    ) -> Result<Value<'e>> {
        Ok(centered * self.spread(scale * self.inverse_deviation(variance)?)? + self.spread(offset)?)
    }

    /// The gradients of the batch, the scale and the offset.
    fn grad(
        &self,
        x: Value<'e>,
        scale: Value<'e>,
        mean: Value<'e>,
        variance: Value<'e>,
        dy: Value<'e>,
    ) -> Result<[Value<'e>; 3]> {
        let (count, inverse) = (self.count()?, self.inverse_deviation(variance)?);
        let centered = x - self.spread(mean)?;
        let (d_offset, d_scale) = (self.sum(dy)?, self.sum(dy * centered)? * inverse);
        let residual = dy - self.spread(d_offset / count)? - centered * self.spread(d_scale * inverse / count)?;
        Ok([residual * self.spread(scale * inverse)?, d_scale, d_offset])
    }

    fn inverse_deviation(&self, variance: Value<'e>) -> Result<Value<'e>> {
        variance.emitter.add(Op::Unary(UnaryOp::Rsqrt), &[variance + self.epsilon])
    }

    /// Holds an operand to the sizes of the batch, or to one value for each feature.
    fn expect(&self, operand: Value<'e>) -> Result<Value<'e>> {
        match operand.rank() {
            1 => operand.expect("each operand that has one value for each feature", &[self.sizes[self.feature_index]]),
            _ => operand.expect("the gradient of its output", &self.sizes),
        }
    }

    /// Repeats one value for each feature over the batch.
    fn spread(&self, features: Value<'e>) -> Result<Value<'e>> {
        features.broadcast(&self.sizes, &[self.feature_index])
    }

    fn sum(&self, batch: Value<'e>) -> Result<Value<'e>> {
        batch.sum(self.summed_axes())
    }

    /// The number of elements of each feature. It is multiplied out as a float, which cannot overflow.
    fn count(&self) -> Result<Value<'e>> {
        let float = |size: Size<'e>| size.value()?.convert(self.epsilon.element());
        let one = float(self.epsilon.emitter.size(1));
        self.summed_axes().map(|axis| float(self.sizes[axis])).reduce(|count, size| Ok(count? * size?)).unwrap_or(one)
    }

    fn summed_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.sizes.len()).filter(|&axis| axis != self.feature_index)
    }
}
