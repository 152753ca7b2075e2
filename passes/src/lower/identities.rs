//! Ops that do nothing to a value on one device.

use hlolift_ir::{Collective, ElementType, Op, Shape, Target};
use itertools::Itertools;

use crate::query::calls;
use crate::rewriter::{Value, replace_each};

pass! {
    /// Removes `copy`, `add-dependency`, sharding annotations and the collectives, which on one replica hand on their
    /// operands. What is left of an `opt-barrier` is a rounding of each float to its own type, which no rule looks through.
    ///
    /// ```text
    /// held = opt-barrier(x)                           held = reduce-precision(x), exponent_bits=8, mantissa_bits=23
    /// total = all-reduce(held), to_apply=sum    =>    y = negate(held)
    /// y = negate(total)
    /// ```
    pub RemoveIdentities, "remove-identities", "removes copies, annotations and collectives, and lowers barriers",
    |module| replace_each(module, |_, it| is_identity(&it.op), remove)
}

fn is_identity(op: &Op) -> bool {
    calls(op, Target::Identity) || matches!(op, Op::Copy | Op::OptBarrier | Op::AddDependency | Op::Collective(_))
}

/// A collective gives what it would to the only replica.
fn remove(node: Value) -> Option<Value> {
    let results = match node.op {
        Op::Collective(Collective::ReplicaId | Collective::PartitionId) => vec![node.filled_with(0)],
        Op::Collective(Collective::Permute { to_self: false }) => {
            node.operands.iter().map(|x| x.filled_with(0)).collect()
        }
        Op::Collective(_) => node.operands.to_vec(),
        Op::OptBarrier => return Some(rounded(node.operands[0])),
        _ => return Some(node.operands[0]),
    };
    Some(if node.shape.as_tuple().is_some() { node.graph.tuple(&results) } else { results[0] })
}

/// Arithmetic on the other types is the same with a barrier as without.
fn rounded(value: Value) -> Value {
    let (exponent_bits, mantissa_bits) = match value.shape {
        Shape::Tuple(_) => return value.graph.tuple(&value.elements().into_iter().map(rounded).collect_vec()),
        Shape::Array(array) if array.element == ElementType::F16 => (5, 10),
        Shape::Array(array) if array.element == ElementType::Bf16 => (8, 7),
        Shape::Array(array) if array.element == ElementType::F32 => (8, 23),
        Shape::Array(array) if array.element == ElementType::F64 => (11, 52),
        _ => return value,
    };
    value.graph.add(Op::ReducePrecision { exponent_bits, mantissa_bits }, &[value])
}
