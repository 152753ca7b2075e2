//! Ops that do nothing to a value on one device.

use hlolift_ir::{Collective, ElementType, Module, Op, Result, Target};

use super::emit::{Emitter, Value, lower};

/// Removes `copy`, `add-dependency`, sharding annotations and the collectives, which on one replica hand on their
/// operands. What is left of an `opt-barrier` is a rounding of each float to its own type, which no rule looks through.
///
/// ```text
/// held = opt-barrier(x)                           held = reduce-precision(x), exponent_bits=8, mantissa_bits=23
/// total = all-reduce(held), to_apply=sum    =>    y = negate(held)
/// y = negate(total)
/// ```
#[derive(Clone, Copy, Debug)]
pub struct RemoveIdentities;

pass!(RemoveIdentities, "remove-identities", "removes copies, annotations and collectives, and lowers barriers", run);

fn run(module: &mut Module) -> Result<bool> {
    lower(
        module,
        |_, it| match &it.op {
            Op::CustomCall(call) => call.target == Target::Identity,
            op => matches!(op, Op::Copy | Op::OptBarrier | Op::AddDependency | Op::Collective(_)),
        },
        |emitter, it, operands| match it.op {
            Op::Collective(collective) => alone(emitter, collective, operands, it.shape.as_tuple().is_some()).map(Some),
            Op::OptBarrier => rounded(emitter, operands[0]).map(Some),
            _ => Ok(Some(operands[0])),
        },
    )
}

/// Arithmetic on the other types is the same with a barrier as without.
fn rounded<'e>(emitter: &'e Emitter<'e>, value: Value<'e>) -> Result<Value<'e>> {
    let shape = value.shape();
    if shape.as_tuple().is_some() {
        let elements = value.elements()?.into_iter().map(|element| rounded(emitter, element));
        return emitter.add(Op::Tuple, &elements.collect::<Result<Vec<_>>>()?);
    }
    let (exponent_bits, mantissa_bits) = match shape.as_array().map(|array| array.element) {
        Some(ElementType::F16) => (5, 10),
        Some(ElementType::Bf16) => (8, 7),
        Some(ElementType::F32) => (8, 23),
        Some(ElementType::F64) => (11, 52),
        _ => return Ok(value),
    };
    emitter.add(Op::ReducePrecision { exponent_bits, mantissa_bits }, &[value])
}

/// What a collective gives to the only replica.
fn alone<'e>(
    emitter: &'e Emitter<'e>,
    collective: Collective,
    operands: &[Value<'e>],
    is_tuple: bool,
) -> Result<Value<'e>> {
    let results = match collective {
        Collective::ReplicaId | Collective::PartitionId => vec![emitter.zeros(ElementType::U32, &[])?],
        Collective::Permute { to_self: false } => {
            operands.iter().map(|operand| emitter.zeros(operand.element(), &operand.sizes())).collect::<Result<_>>()?
        }
        _ => operands.to_vec(),
    };
    if is_tuple { emitter.add(Op::Tuple, &results) } else { Ok(results[0]) }
}
