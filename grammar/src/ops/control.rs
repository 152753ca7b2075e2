//! Tuples, calls, control flow and tokens.

use hlolift_ir::{Op, Result};

use super::{Table, Written};
use crate::attributes::number;

pub const OPS: Table = &[
    ("tuple", |_| Ok(Op::Tuple)),
    ("get-tuple-element", |op| Ok(Op::GetTupleElement(op.required("index", number)?))),
    ("call", |op| {
        op.skip(&["is_composite", "output_to_operand_aliasing"]);
        Ok(Op::Call(op.computation("to_apply")?))
    }),
    ("fusion", |op| {
        op.skip(&["kind", "output_to_operand_aliasing"]);
        Ok(Op::Call(op.computation("calls")?))
    }),
    ("while", |op| Ok(Op::While { condition: op.computation("condition")?, body: op.computation("body")? })),
    ("conditional", conditional),
    ("opt-barrier", |_| Ok(Op::OptBarrier)),
    ("after-all", |_| Ok(Op::AfterAll)),
    ("add-dependency", |_| Ok(Op::AddDependency)),
];

fn conditional(op: &mut Written) -> Result<Op> {
    Ok(Op::Conditional(match op.text("true_computation") {
        Some(_) => [op.computation("true_computation")?, op.computation("false_computation")?].into(),
        None => op.computation_list("branch_computations")?.into(),
    }))
}
