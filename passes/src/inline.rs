//! Inlining.

use hlolift_ir::{Error, Module, Op, Result, limits};
use slotmap::SecondaryMap;

use crate::Pass;
use crate::simplifier::Rules;

/// Replaces each `call` and `fusion` by the instructions of its computation.
///
/// ```text
/// square(x) { ROOT y = multiply(x, x) }
///
/// b = call(a), to_apply=square          =>     y = multiply(a, a)
/// ROOT c = call(b), to_apply=square            ROOT y.1 = multiply(y, y)
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Inline;

impl Pass for Inline {
    fn name(&self) -> &str {
        "inline"
    }

    fn summary(&self) -> &str {
        "replaces each call and fusion by its computation"
    }

    fn run(&self, module: &mut Module) -> Result<bool> {
        let has_calls = module.iter().flat_map(|(_, it)| it.iter()).any(|(_, it)| matches!(it.op, Op::Call(_)));
        Ok(has_calls && Rules { inline: true, ..Rules::NONE }.apply(module)?)
    }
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
