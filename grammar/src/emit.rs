//! Adding the several instructions that one written instruction can stand for.

use hlolift_ir::{Builder, InstructionId, Op, Result, Shape, infer};
use smallvec::SmallVec;

/// Checked additions to a builder. Unlike its own, they leave it to the front end to say where an error is.
pub trait Emit {
    /// Adds an instruction, whose shape must agree with the declared one if there is any.
    fn emit_declared(&mut self, op: Op, operands: &[InstructionId], declared: Option<&Shape>) -> Result<InstructionId>;
}

impl Emit for Builder<'_> {
    fn emit_declared(&mut self, op: Op, operands: &[InstructionId], declared: Option<&Shape>) -> Result<InstructionId> {
        let shapes: SmallVec<[&Shape; 4]> = operands.iter().map(|&id| &self[id].shape).collect();
        let shape = infer(self.module(), &op, &shapes, declared)?;
        drop(shapes);
        Ok(self.add_unchecked(op, operands.into(), shape))
    }
}
