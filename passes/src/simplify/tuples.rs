//! Tuple simplification.

use hlolift_ir::Op;

use super::Rules;
use crate::rewriter::Value;

pub(super) const RULES: Rules = Rules { tuples: true, ..Rules::NONE };

pass! {
    /// Cancels `tuple` against `get-tuple-element`.
    ///
    /// ```text
    /// t = tuple(a, b)
    /// x = get-tuple-element(t), index=1     =>     ROOT y = negate(b)
    /// ROOT y = negate(x)
    /// ```
    pub SimplifyTuples, "simplify-tuples", "cancels tuple against get-tuple-element",
    |module| RULES.apply(module)
}

/// `tuple(a, b).1 = b`, unless the result's shape says more about a size than `b`'s does.
pub(super) fn element_of_tuple(node: Value, index: usize) -> Option<Value> {
    let tuple = node.operands[0];
    (*tuple.op == Op::Tuple).then(|| tuple.operands[index]).filter(|element| element.shape == node.shape)
}

/// `tuple(t.0, t.1) = t`.
///
/// Only `simplify-tuples` itself does this: the passes over loops and conditionals follow each
/// element on its own, and need them spelt out.
pub(super) fn repacked(node: Value) -> Option<Value> {
    let source = *node.operands.first()?.operands.first()?;
    let is_in_place = |index: usize| {
        *node.operands[index].op == Op::GetTupleElement(index) && node.operands[index].operands == [source]
    };
    (source.shape == node.shape && (0..node.operands.len()).all(is_in_place)).then_some(source)
}
