//! The three `batch-norm` ops.

use hlolift_ir::{BatchNormKind, ElementType, Literal, Op, UnaryOp};
use itertools::Itertools;

use crate::rewriter::{Sizes, Value, replace_each};

pass! {
    /// Writes `batch-norm-training`, `batch-norm-inference` and `batch-norm-grad` as sums and elementwise ops.
    ///
    /// ```text
    /// y = (x - mean) * (scale * rsqrt(variance + epsilon)) + offset
    /// ```
    ///
    /// The variance is the mean square of `x - mean`, which does not cancel as `E[x²] - E[x]²` does, and
    /// 16-bit floats are computed in f32.
    pub ExpandBatchNorm, "expand-batch-norm", "writes the batch-norm ops as sums and elementwise ops",
    |module| replace_each(module, |_, it| matches!(it.op, Op::BatchNorm { .. }), expand)
}

fn expand(node: Value) -> Option<Value> {
    let (&Op::BatchNorm { kind, epsilon, feature_index }, element) = (node.op, node.operands[0].element()) else {
        return None;
    };
    let wide = if element == ElementType::F64 { element } else { ElementType::F32 };
    let epsilon = node.graph.constant(Literal::scalar(f32::from_bits(epsilon.0))).convert(wide);
    let batch = Batch { sizes: node.operands[0].sizes(), feature_index, epsilon };
    let results = match (kind, &node.operands.iter().map(|&it| batch.expect(it).convert(wide)).collect_vec()[..]) {
        (BatchNormKind::Inference, &[x, scale, offset, mean, variance]) => {
            return Some(batch.normalize(x - batch.spread(mean), variance, [scale, offset]).convert(element));
        }
        (BatchNormKind::Training, &[x, scale, offset]) => batch.train(x, [scale, offset]),
        (BatchNormKind::Grad, &[x, scale, mean, variance, dy]) => batch.grad([x, scale, mean, variance, dy]),
        _ => return None,
    };
    Some(node.graph.tuple(&results.map(|result| result.convert(element))))
}

struct Batch<'r> {
    sizes: Sizes<'r>,
    feature_index: usize,
    epsilon: Value<'r>,
}

impl<'r> Batch<'r> {
    /// The normalised batch, its mean and its variance.
    fn train(&self, x: Value<'r>, affine: [Value<'r>; 2]) -> [Value<'r>; 3] {
        let count = self.count();
        let mean = self.sum(x) / count;
        let centered = x - self.spread(mean);
        let variance = self.sum(centered * centered) / count;
        [self.normalize(centered, variance, affine), mean, variance]
    }

    fn normalize(&self, centered: Value<'r>, variance: Value<'r>, [scale, offset]: [Value<'r>; 2]) -> Value<'r> {
        centered * self.spread(scale * (variance + self.epsilon).unary(UnaryOp::Rsqrt)) + self.spread(offset)
    }

    /// The gradients of the batch, the scale and the offset.
    fn grad(&self, [x, scale, mean, variance, dy]: [Value<'r>; 5]) -> [Value<'r>; 3] {
        let (count, inverse) = (self.count(), (variance + self.epsilon).unary(UnaryOp::Rsqrt));
        let centered = x - self.spread(mean);
        let (d_offset, d_scale) = (self.sum(dy), self.sum(dy * centered) * inverse);
        let residual = dy - self.spread(d_offset / count) - centered * self.spread(d_scale * inverse / count);
        [residual * self.spread(scale * inverse), d_scale, d_offset]
    }

    /// Holds an operand to the sizes of the batch, or to one value for each feature.
    fn expect(&self, operand: Value<'r>) -> Value<'r> {
        match operand.rank() {
            1 => operand.expect("each operand that has one value for each feature", &[self.sizes[self.feature_index]]),
            _ => operand.expect("the gradient of its output", &self.sizes),
        }
    }

    /// Repeats one value for each feature over the batch.
    fn spread(&self, features: Value<'r>) -> Value<'r> {
        features.broadcast(&self.sizes, &[self.feature_index])
    }

    fn sum(&self, batch: Value<'r>) -> Value<'r> {
        batch.sum(self.summed_axes())
    }

    /// The number of elements of each feature. It is multiplied out as a float, which cannot overflow.
    fn count(&self) -> Value<'r> {
        self.summed_axes().fold(self.epsilon.filled_with(1), |count, axis| count * self.sizes[axis])
    }

    fn summed_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.sizes.len()).filter(|&axis| axis != self.feature_index)
    }
}
