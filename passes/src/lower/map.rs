//! `map`.

use hlolift_ir::{ArrayShape, ComputationId, Dim, ElementType, Instruction, Module, Op, Result};

use super::emit::{Value, lower};

/// Applies the scalar computation of a `map` to whole arrays, or, if it holds more than elementwise
/// ops, to one element after another in a `while`.
///
/// ```text
/// f(a, b) { ROOT c = atan2(a, b) }
///
/// z = f32[4] map(x, y), to_apply=f    =>    z = f32[4] atan2(x, y)
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ExpandMap;

pass!(ExpandMap, "expand-map", "writes map as elementwise ops, or as a loop", run);

fn run(module: &mut Module) -> Result<bool> {
    lower(
        module,
        |_, it| matches!(it.op, Op::Map { .. }),
        |emitter, it, operands| {
            let (&Op::Map { to_apply }, Some(result)) = (&it.op, it.shape.as_array()) else { return Ok(None) };
            let sizes = operands[0].sizes();
            let operands = operands
                .iter()
                .map(|operand| operand.expect("each operand, like the first,", &sizes))
                .collect::<Result<Vec<_>>>()?;
            if emitter.callee(to_apply).iter().all(|(_, instruction)| is_scalar_op(instruction)) {
                all_at_once(to_apply, &operands).map(Some)
            } else {
                one_by_one(to_apply, &operands, result.element).map(Some)
            }
        },
    )
}

fn is_scalar_op(Instruction { op, shape, .. }: &Instruction) -> bool {
    let is_scalar = shape.as_array().is_some_and(|array| array.rank() == 0);
    is_scalar && (op.is_elementwise() || matches!(op, Op::Parameter(_) | Op::Constant(_) | Op::BitcastConvert))
}

/// What does not depend on the operands stays a scalar until it meets something that does.
fn all_at_once<'e>(function: ComputationId, operands: &[Value<'e>]) -> Result<Value<'e>> {
    let emitter = operands[0].emitter;
    let result = emitter.transcribe(&emitter.callee(function), |it, inputs| match (&it.op, it.shape.as_array()) {
        (&Op::Parameter(number), _) => Ok(Some(operands[number])),
        (Op::Constant(_), _) | (_, None) => Ok(None),
        (op, Some(scalar)) => emitter.elementwise(op.clone(), inputs, scalar.element).map(Some),
    })?;
    if result.rank() == 0 { result.broadcast(&operands[0].sizes(), &[]) } else { Ok(result) }
}

fn one_by_one<'e>(function: ComputationId, operands: &[Value<'e>], element: ElementType) -> Result<Value<'e>> {
    let emitter = operands[0].emitter;
    let flatten = |array: &Value<'e>| match array.rank() {
        1 => Ok(*array),
        _ => emitter.add_shaped(Op::Reshape, &[*array], ArrayShape::new(array.element(), [Dim::Any])),
    };
    let mut state = operands.iter().map(flatten).collect::<Result<Vec<_>>>()?;
    let count = state[0].size(0);
    state.insert(0, emitter.zeros(element, &[count])?);
    let state = emitter.repeat(count, &state, |index, state| {
        let (results, inputs) = (state[0], &state[1..]);
        let arguments = inputs.iter().map(|input| input.layer(0, index)).collect::<Result<Vec<_>>>()?;
        let result = results.emitter.inline(function, &arguments)?;
        Ok([&[results.with_layer(0, index, result)?], inputs].concat())
    })?;
    state[0].reshape(&operands[0].sizes())
}
