//! Replacing some instructions of a module by others.

use hlolift_ir::{Builder, Computation, Instruction, InstructionId, Module, Operands, Result};
use slotmap::SecondaryMap;

/// Rebuilds each computation that holds an instruction that `wanted` chooses, and says whether any changed.
///
/// `replace` gets each chosen instruction with its operands in the new computation. It builds a value
/// of the same shape, or returns `None` to keep the instruction. What it builds has the origin of
/// what it replaces, and is not offered again. Callees are rebuilt before their callers.
///
/// Where a replacement has a more exact shape than the original, its users are inferred anew.
pub fn rewrite(
    module: &mut Module,
    wanted: impl Fn(&Instruction) -> bool,
    mut replace: impl FnMut(&mut Builder<'_>, &Instruction, &[InstructionId]) -> Result<Option<InstructionId>>,
) -> Result<bool> {
    let is_wanted = |_: &Computation, instruction: &Instruction| wanted(instruction);
    rebuild(module, is_wanted, |module, old| {
        let mut builder = Builder::with_capacity(module, old.name.clone(), old.order().len());
        let mut values = SecondaryMap::with_capacity(old.order().len());
        let (mut changed, mut refined) = (false, false);
        for (id, instruction) in old.iter() {
            let operands: Operands = instruction.operands.iter().map(|&operand| values[operand]).collect();
            let mut replacement = None;
            if wanted(instruction) {
                builder.set_origin(instruction.origin.clone());
                replacement = replace(&mut builder, instruction, &operands)?;
            }
            let value = match replacement {
                Some(value) => {
                    changed = true;
                    refined |= builder[value].shape != instruction.shape;
                    value
                }
                None if refined => {
                    builder.set_origin(instruction.origin.clone());
                    builder.add_shaped(instruction.op.clone(), &operands, instruction.shape.clone())?
                }
                None => builder.copy(instruction, operands),
            };
            values.insert(id, value);
        }
        changed.then(|| builder.finish(values[old.root()])).transpose()
    })
}

/// Offers `build` each computation that holds a `wanted` instruction, callees first, and puts what it gives in that
/// computation's place. Says whether it gave any.
pub(crate) fn rebuild(
    module: &mut Module,
    wanted: impl Fn(&Computation, &Instruction) -> bool,
    mut build: impl FnMut(&mut Module, &Computation) -> Result<Option<Computation>>,
) -> Result<bool> {
    let has_work = |computation: &Computation| computation.iter().any(|(_, it)| wanted(computation, it));
    if !module.iter().any(|(_, computation)| has_work(computation)) {
        return Ok(false);
    }
    let mut changed = false;
    for id in module.callees_first()? {
        let old = module.shared(id);
        if has_work(&old)
            && let Some(new) = build(module, &old)?
        {
            module.replace(id, new);
            changed = true;
        }
    }
    Ok(changed)
}
