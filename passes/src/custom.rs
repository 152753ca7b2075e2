//! What a host writes a pass of its own with.

use hlolift_ir::{Builder, Instruction, InstructionId, Module, Operands, Result};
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
    let mut any_changed = false;
    for id in crate::rewriter::holders(module, |_, it| wanted(it))? {
        let old = module.shared(id);
        let mut builder = Builder::with_capacity(module, old.name.clone(), old.order().len());
        let (mut values, mut changed) = (SecondaryMap::with_capacity(old.order().len()), false);
        for (id, instruction) in old.iter() {
            let operands: Operands = instruction.operands.iter().map(|&operand| values[operand]).collect();
            builder.set_origin(instruction.origin.clone());
            let replacement = if wanted(instruction) { replace(&mut builder, instruction, &operands)? } else { None };
            changed |= replacement.is_some();
            let copy = || builder.add_shaped(instruction.op.clone(), &operands, instruction.shape.clone());
            values.insert(id, replacement.map_or_else(copy, Ok)?);
        }
        if changed {
            let new = builder.finish(values[old.root()])?;
            module.replace(id, new);
        }
        any_changed |= changed;
    }
    Ok(any_changed)
}
