//! Inlining.

use hlolift_ir::{ElementType, Error, Module, Op, Result, limits};
use slotmap::SecondaryMap;

use super::Rules;
use crate::query::instructions;
use crate::rewriter::Value;

pass! {
    /// Replaces each `call` and `fusion` by the instructions of its computation.
    ///
    /// ```text
    /// square(x) { ROOT y = multiply(x, x) }
    ///
    /// b = call(a), to_apply=square          =>     y = multiply(a, a)
    /// ROOT c = call(b), to_apply=square            ROOT y.1 = multiply(y, y)
    /// ```
    pub Inline, "inline", "replaces each call and fusion by its computation",
    |module| {
        let has_calls = instructions(module).any(|(_, it)| matches!(it.op, Op::Call(_)));
        Ok(has_calls && Rules { inline: true, ..Rules::NONE }.apply(module)?)
    }
}

/// Inlines a call, or the branch that a conditional with a constant selector takes.
pub(super) fn known_callee(node: Value) -> Option<Value> {
    let (graph, rules) = (node.graph, node.graph.rewriter.rules);
    let (callee, arguments) = match node.op {
        &Op::Call(callee) if rules.inline => (callee, node.operands),
        Op::Conditional(branches) if rules.algebra => {
            let (selector, last) = (node.operands[0].as_constant()?, branches.len() - 1);
            let taken = match (selector.element(), selector.integer(0)?) {
                (ElementType::Pred, holds) => usize::from(holds == 0),
                (_, index) => usize::try_from(index).map_or(last, |index| index.min(last)),
            };
            (branches[taken], &node.operands[taken + 1..=taken + 1])
        }
        _ => return None,
    };
    Some(graph.splice(graph.rewriter.computation(callee), arguments).declare(node.shape))
}

/// Refuses a module that would grow too large, before any of it is copied.
///
/// A loop body or a reducer counts once for each use too, since each use gets code of its own.
pub(crate) fn check_size(module: &Module) -> Result<()> {
    let mut sizes = SecondaryMap::new();
    for id in module.callees_first()? {
        let mut size = 0;
        for (_, instruction) in module[id].iter() {
            let callees = instruction.op.computations();
            size = callees.iter().fold(size + 1, |size: usize, &callee| size.saturating_add(sizes[callee]));
            if size > limits::INLINED_INSTRUCTIONS {
                let limit = limits::INLINED_INSTRUCTIONS;
                let message = format!("with its calls inlined, the program is over the limit of {limit} instructions");
                return Err(instruction.origin.blame(Error::limit(message)));
            }
        }
        sizes.insert(id, size);
    }
    Ok(())
}
