//! Collectives in a module of one device. `exchange` has those among several.

use hlolift_ir::{Collective, Error, Op, Operands, Result};

use super::Table;
use super::reduction::promote;
use crate::stablehlo::site::Site;

pub const OPS: Table = &[
    ("all_reduce", |site| reduced(site, |to_apply| Collective::AllReduce { to_apply })),
    ("collective_reduce", |site| reduced(site, |to_apply| Collective::AllReduce { to_apply })),
    ("reduce_scatter", |site| {
        let dimension = site.required("scatter_dimension")?;
        reduced(site, |to_apply| Collective::ReduceScatter { dimension, to_apply })
    }),
    ("all_gather", |site| {
        let dimension = site.required("all_gather_dim")?;
        alone(site).and_then(|()| site.is(Op::Collective(Collective::AllGather { dimension })))
    }),
    ("all_to_all", |site| {
        site.skip(&["split_dimension", "concat_dimension"]);
        match site.optional("split_count")? {
            None | Some(1_usize) => unchanged(site),
            Some(_) => Err(other_replicas()),
        }
    }),
    ("collective_broadcast", unchanged),
    ("cross-replica-sum", unchanged),
    ("collective_permute", |site| {
        site.skip(&["channel_handle"]);
        match site.or_default::<Vec<i64>>("source_target_pairs")?[..] {
            [] => site.is(Op::Collective(Collective::Permute { to_self: false })),
            [0, 0] => site.is(Op::Collective(Collective::Permute { to_self: true })),
            _ => Err(other_replicas()),
        }
    }),
    ("replica_id", |site| site.is(Op::Collective(Collective::ReplicaId))),
    ("partition_id", |site| site.is(Op::Collective(Collective::PartitionId))),
];

fn unchanged(site: &mut Site) -> Result<Operands> {
    alone(site).map(|()| site.operands.clone())
}

fn reduced(site: &mut Site, collective: impl Fn(hlolift_ir::ComputationId) -> Collective) -> Result<Operands> {
    alone(site)?;
    let [block] = site.regions()?;
    let to_apply = site.applied(block, "reducer")?;
    for position in 0..site.operands.len() {
        promote(site, to_apply, position..position + 1)?;
    }
    site.is(Op::Collective(collective(to_apply)))
}

/// Checks that the op's group has one member, and drops the operand that would name the root among several.
fn alone(site: &mut Site) -> Result<()> {
    site.skip(&["channel_handle", "use_global_device_ids"]);
    if site.or_default("has_dynamic_root")? {
        site.operands.pop();
    }
    // Groups that are given by the axes of a mesh are not a list. With one device, the axes have size 1.
    let members = site.optional::<&crate::mlir::Attribute>("replica_groups")?.and_then(|groups| groups.integers());
    match members.as_deref() {
        None | Some([] | [0]) => Ok(()),
        _ => Err(other_replicas()),
    }
}

fn other_replicas() -> Error {
    Error::unsupported("it needs more than one device, and the module has one")
}
