//! Ops between replicas, of which hlolift runs exactly one.

use hlolift_ir::{Axes, Collective, Error, Op, Result};

use super::{Table, Written};
use crate::attributes::{flag, number, numbers, one_axis};
use crate::cursor::{BRACES, Cursor};

pub const OPS: Table = &[
    ("all-reduce", |op| {
        let to_apply = op.computation("to_apply")?;
        grouped(op, Collective::AllReduce { to_apply })
    }),
    ("collective-reduce", |op| {
        let to_apply = op.computation("to_apply")?;
        rooted(op, Collective::AllReduce { to_apply })
    }),
    ("reduce-scatter", |op| {
        let (dimension, to_apply) = (op.required("dimensions", one_axis)?, op.computation("to_apply")?);
        grouped(op, Collective::ReduceScatter { dimension, to_apply })
    }),
    ("all-gather", |op| {
        let dimension = op.required("dimensions", one_axis)?;
        grouped(op, Collective::AllGather { dimension })
    }),
    ("all-to-all", |op| {
        let dimension = op.optional("dimensions", one_axis)?;
        grouped(op, Collective::AllToAll { dimension })
    }),
    ("collective-broadcast", |op| rooted(op, Collective::Broadcast)),
    ("collective-permute", |op| {
        op.skip(&["channel_id"]);
        Ok(Op::Collective(Collective::Permute { to_self: op.required("source_target_pairs", sends_to_self)? }))
    }),
    ("replica-id", |_| Ok(Op::Collective(Collective::ReplicaId))),
    ("partition-id", |_| Ok(Op::Collective(Collective::PartitionId))),
];

/// The last operand may name the root among the replicas, where there is no choice.
fn rooted(op: &mut Written, collective: Collective) -> Result<Op> {
    if op.or_default("has_dynamic_root", flag)? {
        op.operands.pop();
    }
    grouped(op, collective)
}

fn grouped(op: &mut Written, collective: Collective) -> Result<Op> {
    op.skip(&["channel_id", "use_global_device_ids", "constrain_layout", "mode"]);
    op.optional("replica_groups", one_replica)?;
    Ok(Op::Collective(collective))
}

/// `{}`, `{{0}}`, or the short form.
fn one_replica(cursor: &mut Cursor) -> Result<()> {
    let text = cursor.rest();
    let is_alone = match text.starts_with('[') {
        true => iota_groups(cursor)?.iter().all(|&size| size == 1),
        false => matches!(&groups(cursor)?.concat()[..], [] | [0]),
    };
    if is_alone { Ok(()) } else { Err(other_replicas().at(cursor.source.span(text))) }
}

/// The sizes in `[2,4]<=[4,2]T(1,0)`: those of the groups, and of the array of replicas that is transposed to make them.
fn iota_groups(cursor: &mut Cursor) -> Result<Axes> {
    let mut sizes: Axes = cursor.list(("[", "]"), number::<usize>)?;
    cursor.expect("<=")?;
    sizes.extend(cursor.list::<_, Axes>(("[", "]"), number::<usize>)?);
    if cursor.eat("T") {
        cursor.list::<_, Axes>(("(", ")"), number::<usize>)?;
    }
    Ok(sizes)
}

/// `{}` or `{{0,0}}`.
fn sends_to_self(cursor: &mut Cursor) -> Result<bool> {
    let text = cursor.rest();
    match &groups(cursor)?[..] {
        [] => Ok(false),
        [pair] if pair[..] == [0, 0] => Ok(true),
        _ => Err(other_replicas().at(cursor.source.span(text))),
    }
}

fn groups(cursor: &mut Cursor) -> Result<Vec<Axes>> {
    cursor.list(BRACES, numbers)
}

fn other_replicas() -> Error {
    Error::unsupported("it names more than one replica, and hlolift runs only replica 0")
}
