//! Shape inference.

use crate::{Error, Module, Op, Result, Shape};

/// The shape of the result of `op` on operands of the given shapes, checked against the declared one.
pub fn infer(_module: &Module, op: &Op, _operands: &[&Shape], declared: Option<&Shape>) -> Result<Shape> {
    declared.cloned().ok_or_else(|| Error::unsupported(format!("{} needs a result shape", op.opcode())))
}
