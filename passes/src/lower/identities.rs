//! Ops that do nothing to a value on one device.

use hlolift_ir::{Collective, ElementType, Module, Op, Result, Target};

use super::emit::{Emitter, Value, lower};

/// Removes `copy`, `opt-barrier`, `add-dependency`, sharding annotations and the collectives, which on
/// one replica hand on their operands.
///
/// ```text
/// held = opt-barrier(x)
/// total = all-reduce(held), to_apply=sum    =>    y = negate(x)
/// y = negate(total)
/// ```
#[derive(Clone, Copy, Debug)]
pub struct RemoveIdentities;

pass!(RemoveIdentities, "remove-identities", "removes copies, barriers, sharding annotations and collectives", run);

fn run(module: &mut Module) -> Result<bool> {
    lower(
        module,
        |_, it| match &it.op {
            Op::CustomCall(call) => call.target == Target::Identity,
            op => matches!(op, Op::Copy | Op::OptBarrier | Op::AddDependency | Op::Collective(_)),
        },
        |emitter, it, operands| match it.op {
            Op::Collective(collective) => alone(emitter, collective, operands, it.shape.as_tuple().is_some()).map(Some),
            _ => Ok(Some(operands[0])),
        },
    )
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
