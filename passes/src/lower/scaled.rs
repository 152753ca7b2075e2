//! `scaled-dot`.

use hlolift_ir::Op;
use itertools::{Itertools, izip};

use crate::rewriter::{Size, Value, replace_each};

pass! {
    /// Repeats each scale over its block, and multiplies the factors by those before the product.
    ///
    /// ```text
    /// y = scaled-dot(a, b, s, t)    =>    y = dot(a * repeat(s), b * repeat(t))
    /// ```
    pub ExpandScaledDot, "expand-scaled-dot", "writes scaled-dot as multiplications and a dot",
    |module| replace_each(module, |_, it| matches!(it.op, Op::ScaledDot(_)), expand)
}

fn expand(node: Value) -> Option<Value> {
    let (Op::ScaledDot(dimensions), &[lhs, rhs, lhs_scale, rhs_scale]) = (node.op, node.operands) else { return None };
    Some(node.with(Op::Dot(dimensions.clone()), &[scaled(lhs, lhs_scale), scaled(rhs, rhs_scale)]))
}

fn scaled<'r>(factor: Value<'r>, scale: Value<'r>) -> Value<'r> {
    if scale.rank() == 0 {
        return factor;
    }
    let split = |(blocks, size): (Size<'r>, Size<'r>)| match blocks.fixed() {
        Some(count @ 1..) => [blocks, size / count],
        _ => [blocks, Size::ONE],
    };
    let (sizes, element) = (factor.sizes(), factor.element().scaled_by(scale.element()));
    let split = izip!(scale.sizes(), sizes.clone()).flat_map(split).collect_vec();
    let repeated = scale.convert(element).broadcast(&split, &(0..split.len()).step_by(2).collect_vec());
    factor.convert(element) * repeated.reshape(&sizes)
}
