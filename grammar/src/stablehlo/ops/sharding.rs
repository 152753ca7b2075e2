//! Shardy's ops. They say how an array is spread over devices, and here each array is whole.

use hlolift_ir::{Error, Operands, Result};

use super::{Table, control, manual, movement};
use crate::shape::conflict;
use crate::stablehlo::fields::Fields;
use crate::stablehlo::site::Site;

pub const OPS: Table = &[
    ("sdy.sharding_constraint", identity),
    ("sdy.reshard", identity),
    ("sdy.propagation_barrier", identity),
    ("sdy.data_flow_edge", identity),
    ("sdy.func_data_flow_edge", identity),
    ("sdy.all_gather", identity),
    ("sdy.all_slice", identity),
    ("sdy.all_to_all", identity),
    ("sdy.all_reduce", identity),
    ("sdy.reduce_scatter", identity),
    ("sdy.collective_permute", identity),
    ("sdy.replicated_to_unreduced", identity),
    ("sdy.sharded_to_unreduced", identity),
    ("sdy.sharding_group", |site| identity(site).map(|_| Operands::new())),
    ("sdy.constant", movement::constant),
    ("sdy.named_computation", |site| {
        site.skip(&["name", "in_shardings", "out_shardings"]);
        control::once(site)
    }),
    ("sdy.manual_computation", manual_computation),
];

fn identity(site: &mut Site) -> Result<Operands> {
    site.attributes = Fields::default();
    site.exactly::<1>().map(|operand| operand[..].into())
}

/// The region sees one device's part of each array. With one device that must be all of it.
fn manual_computation(site: &mut Site) -> Result<Operands> {
    if site.body.importer.partitions > 1 {
        return manual::spread(site);
    }
    site.skip(&["in_shardings", "out_shardings", "manual_axes"]);
    let ([block], operation) = (site.regions()?, site.operation);
    let returned = block.operations.last().into_iter().flat_map(|terminator| terminator.operands.iter().copied());
    let wholes = operation.operands.iter().copied().chain(operation.results.iter());
    for (whole, part) in wholes.zip(block.arguments.iter().chain(returned)) {
        let (whole, part) = (site.body.shape_of(whole)?, site.body.shape_of(part)?);
        if conflict(&whole, &part) {
            let message = format!("it splits {whole} into parts of {part}, but the module has one device");
            return Err(Error::unsupported(message));
        }
    }
    control::once(site)
}
