//! Tuple simplification.

use hlolift_ir::{InstructionId as Id, Module, Op, Result, Shape};

use crate::Pass;
use crate::simplifier::{Rules, Simplifier};

pub(crate) const RULES: Rules = Rules { tuples: true, ..Rules::NONE };

/// Cancels `tuple` against `get-tuple-element`.
///
/// ```text
/// t = tuple(a, b)
/// x = get-tuple-element(t), index=1     =>     ROOT y = negate(b)
/// ROOT y = negate(x)
/// ```
#[derive(Clone, Copy, Debug)]
pub struct SimplifyTuples;

impl Pass for SimplifyTuples {
    fn name(&self) -> &str {
        "simplify-tuples"
    }

    fn summary(&self) -> &str {
        "cancels tuple against get-tuple-element"
    }

    fn run(&self, module: &mut Module) -> Result<bool> {
        RULES.apply(module)
    }
}

/// `tuple(a, b).1 = b`, unless the result's shape says more about a size than `b`'s does.
pub(crate) fn element_of_tuple(s: &Simplifier<'_>, tuple: Id, index: usize, shape: &Shape) -> Option<Id> {
    (s[tuple].op == Op::Tuple).then(|| s[tuple].operands[index]).filter(|&element| s[element].shape == *shape)
}

/// `tuple(t.0, t.1) = t`.
///
/// Only `simplify-tuples` itself does this: the passes over loops and conditionals follow each
/// element on its own, and need them spelt out.
pub(crate) fn repacked(s: &Simplifier<'_>, elements: &[Id]) -> Option<Id> {
    let source = *s[*elements.first()?].operands.first()?;
    let shapes = s[source].shape.as_tuple()?;
    let is_in_place = |(index, &element): (usize, &Id)| {
        let element = &s[element];
        element.op == Op::GetTupleElement(index) && element.operands[0] == source && element.shape == shapes[index]
    };
    (shapes.len() == elements.len() && elements.iter().enumerate().all(is_in_place)).then_some(source)
}
