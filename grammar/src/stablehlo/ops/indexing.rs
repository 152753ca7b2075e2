//! Ops that move elements by indices that are data.

use std::sync::Arc;

use hlolift_ir::{Axes, Dim, Error, Gather, Indexing, Op, Operands, Result};

use super::Table;
use super::dynamic_gather::dynamic_gather;
use super::reduction::promote;
use crate::stablehlo::fields::Fields;
use crate::stablehlo::site::Site;

pub const OPS: Table = &[
    ("dynamic_slice", |site| site.or_default("slice_sizes").and_then(|sizes| site.is(Op::DynamicSlice { sizes }))),
    ("dynamic_update_slice", |site| site.is(Op::DynamicUpdateSlice)),
    ("gather", |site| {
        let gather = Gather { dimensions: gather_dimensions(site)?, slice_sizes: site.or_default("slice_sizes")? };
        site.is(Op::Gather(Arc::new(gather)))
    }),
    ("dynamic_gather", |site| gather_dimensions(site).and_then(|dimensions| dynamic_gather(site, dimensions))),
    ("torch_index_select", index_select),
    ("scatter", scatter),
];

fn gather_dimensions(site: &mut Site) -> Result<Indexing> {
    site.skip(&["indices_are_sorted"]);
    let keys = [
        "offset_dims",
        "collapsed_slice_dims",
        "start_index_map",
        "operand_batching_dims",
        "start_indices_batching_dims",
    ];
    site.record("dimension_numbers", |fields| indexing(fields, keys))
}

fn scatter(site: &mut Site) -> Result<Operands> {
    site.skip(&["indices_are_sorted", "unique_indices"]);
    let keys = [
        "update_window_dims",
        "inserted_window_dims",
        "scatter_dims_to_operand_dims",
        "input_batching_dims",
        "scatter_indices_batching_dims",
    ];
    let dimensions = Arc::new(site.record("scatter_dimension_numbers", |fields| indexing(fields, keys))?);
    let ([block], count) = (site.regions()?, site.operands.len() / 2);
    let to_apply = site.applied(block, "update")?;
    promote(site, to_apply, 0..count)?;
    promote(site, to_apply, count + 1..2 * count + 1)?;
    site.is(Op::Scatter { dimensions, to_apply })
}

fn indexing(fields: &mut Fields, [window, collapsed, map, operand, indices]: [&'static str; 5]) -> Result<Indexing> {
    Ok(Indexing {
        window_dims: fields.or_default(window)?,
        collapsed_dims: fields.or_default(collapsed)?,
        index_map: fields.or_default(map)?,
        operand_batching_dims: fields.or_default(operand)?,
        indices_batching_dims: fields.or_default(indices)?,
        index_vector_dim: fields.or_default("index_vector_dim")?,
    })
}

/// Whole slices along `dim`, whose place in the result the axes of the indices take. Both share the first `batch_dims`.
fn index_select(site: &mut Site) -> Result<Operands> {
    let (operand, indices) = (site.operand(0)?.clone(), site.operand(1)?.rank());
    let mut axis = |key, rank: usize| -> Result<Option<usize>> {
        let axis: i64 = site.required(key)?;
        Ok(usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok())
    };
    let (axis, batch) = match (axis("dim", operand.rank())?, axis("batch_dims", indices)?) {
        (Some(axis), Some(batch)) if batch <= axis && axis < operand.rank() && batch <= indices => (axis, batch),
        _ => return Err(Error::invalid("`dim` or `batch_dims` is out of range")),
    };
    let size = |(at, dim): (usize, &Dim)| if at < batch || at == axis { Some(1) } else { dim.fixed() };
    let slice_sizes = operand.dims.iter().enumerate().map(size).collect::<Option<Axes>>();
    let slice_sizes = slice_sizes.ok_or_else(|| Error::unsupported(format!("it cannot take slices of {operand}")))?;
    let after = axis + indices - batch;
    let dimensions = Indexing {
        window_dims: (batch..axis).chain(after..after + operand.rank() - axis - 1).collect(),
        collapsed_dims: [axis][..].into(),
        index_map: [axis][..].into(),
        operand_batching_dims: (0..batch).collect(),
        indices_batching_dims: (0..batch).collect(),
        index_vector_dim: indices,
    };
    site.is(Op::Gather(Arc::new(Gather { dimensions, slice_sizes })))
}
