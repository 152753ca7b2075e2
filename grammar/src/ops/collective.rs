//! Ops between replicas, of which hlolift runs exactly one.

use hlolift_ir::{Axes, Collective, Error, Op, Result};

use super::{Table, Written};
use crate::attributes::{numbers, one_axis};
use crate::cursor::{BRACES, Cursor};

pub const OPS: Table = &[
    ("all-reduce", |op| {
        let to_apply = op.computation("to_apply")?;
        grouped(op, Collective::AllReduce { to_apply })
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
    ("collective-broadcast", |op| grouped(op, Collective::Broadcast)),
    ("collective-permute", |op| {
        op.skip(&["channel_id"]);
        Ok(Op::Collective(Collective::Permute { to_self: op.required("source_target_pairs", sends_to_self)? }))
    }),
    ("replica-id", |_| Ok(Op::Collective(Collective::ReplicaId))),
    ("partition-id", |_| Ok(Op::Collective(Collective::PartitionId))),
];

fn grouped(op: &mut Written, collective: Collective) -> Result<Op> {
    op.skip(&["channel_id", "use_global_device_ids", "constrain_layout", "mode"]);
    op.optional("replica_groups", one_replica)?;
    Ok(Op::Collective(collective))
}

/// `{}`, `{{0}}`, or the short form `[1,1]<=[1]`.
fn one_replica(cursor: &mut Cursor) -> Result<()> {
    let text = cursor.rest();
    let is_alone = match text.starts_with('[') {
        true => cursor.take(text.len()) == "[1,1]<=[1]",
        false => matches!(&groups(cursor)?.concat()[..], [] | [0]),
    };
    if is_alone { Ok(()) } else { Err(other_replicas().at(cursor.source.span(text))) }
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
