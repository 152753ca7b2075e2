//! Ops that make, move or measure elements.

use std::sync::Arc;

use hlolift_ir::{Error, Gather, GridIndexing, Indexing, Op, PadAxis, Result, SliceAxis};

use super::{Table, Written};
use crate::attributes::{choice, number, numbers, one_axis};
use crate::cursor::{BRACES, Cursor};
use crate::shape::{Layout, layouts};

pub const OPS: Table = &[
    ("iota", |op| Ok(Op::Iota { dimension: op.required("iota_dimension", number)? })),
    ("broadcast", |op| Ok(Op::Broadcast { dimensions: op.or_default("dimensions", numbers)? })),
    ("reshape", |op| {
        op.skip(&["inferred_dimension"]);
        Ok(Op::Reshape)
    }),
    ("transpose", |op| Ok(Op::Transpose { permutation: op.required("dimensions", numbers)? })),
    ("reverse", |op| Ok(Op::Reverse { dimensions: op.required("dimensions", numbers)? })),
    ("slice", |op| Ok(Op::Slice(op.required("slice", slice)?.into()))),
    ("pad", pad),
    ("concatenate", |op| Ok(Op::Concatenate { dimension: op.required("dimensions", one_axis)? })),
    ("dynamic-slice", |op| Ok(Op::DynamicSlice { sizes: op.required("dynamic_slice_sizes", numbers)? })),
    ("dynamic-update-slice", |_| Ok(Op::DynamicUpdateSlice)),
    ("gather", gather),
    ("scatter", scatter),
    ("copy", |_| Ok(Op::Copy)),
    ("bitcast", bitcast),
    ("get-dimension-size", |op| Ok(Op::GetDimensionSize { dimension: op.required("dimensions", one_axis)? })),
    ("set-dimension-size", |op| Ok(Op::SetDimensionSize { dimension: op.required("dimensions", one_axis)? })),
    ("dynamic-reshape", |_| Ok(Op::DynamicReshape)),
    ("dynamic-broadcast", |op| Ok(Op::DynamicBroadcast { dimensions: op.or_default("dimensions", numbers)? })),
    ("dynamic-iota", |op| Ok(Op::DynamicIota { dimension: op.required("iota_dimension", number)? })),
    ("real-dynamic-slice", |_| Ok(Op::RealDynamicSlice)),
    ("dynamic-pad", |_| Ok(Op::DynamicPad)),
    ("tile", |op| Ok(Op::Tile { reps: op.required("reps", numbers)? })),
    ("tile-grad", |op| Ok(Op::TileGrad { reps: op.required("reps", numbers)? })),
    ("meshgrid", |op| Ok(Op::Meshgrid(op.optional("indexing", choice)?.unwrap_or(GridIndexing::Ij)))),
    ("meshgrid-grad", |op| Ok(Op::MeshgridGrad(op.optional("indexing", choice)?.unwrap_or(GridIndexing::Ij)))),
    ("broadcast-grad", |_| Ok(Op::BroadcastGrad)),
];

/// `{[0:4], [1:9:2]}`
fn slice(cursor: &mut Cursor) -> Result<Vec<SliceAxis>> {
    cursor.list(BRACES, |cursor| {
        cursor.expect("[")?;
        let start = number(cursor)?;
        cursor.expect(":")?;
        let limit = number(cursor)?;
        let stride = if cursor.eat(":") { number(cursor)? } else { 1 };
        cursor.expect("]")?;
        Ok(SliceAxis { start, limit, stride })
    })
}

fn pad(op: &mut Written) -> Result<Op> {
    // The padding of a scalar has no spelling.
    match op.operand(0).is_some_and(|operand| operand.rank() == 0) {
        true => Ok(Op::Pad(op.or_default("padding", padding)?.into())),
        false => Ok(Op::Pad(op.required("padding", padding)?.into())),
    }
}

/// `0_0x1_-2_3`
fn padding(cursor: &mut Cursor) -> Result<Vec<PadAxis>> {
    let axis = |text: &str| {
        let mut parts = text.splitn(3, '_');
        let (low, high) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(PadAxis { low, high, interior: parts.next().map_or(Ok(0), str::parse).ok()? })
    };
    let word = cursor.word();
    let axes: Option<_> = word.split('x').map(axis).collect();
    axes.ok_or_else(|| cursor.misread(word, "`low_high` or `low_high_interior` for each axis, joined by `x`"))
}

fn gather(op: &mut Written) -> Result<Op> {
    op.skip(&["indices_are_sorted"]);
    let dimensions = Indexing {
        window_dims: op.required("offset_dims", numbers)?,
        collapsed_dims: op.or_default("collapsed_slice_dims", numbers)?,
        index_map: op.required("start_index_map", numbers)?,
        operand_batching_dims: op.or_default("operand_batching_dims", numbers)?,
        indices_batching_dims: op.or_default("start_indices_batching_dims", numbers)?,
        index_vector_dim: op.required("index_vector_dim", number)?,
    };
    Ok(Op::Gather(Arc::new(Gather { dimensions, slice_sizes: op.required("slice_sizes", numbers)? })))
}

fn scatter(op: &mut Written) -> Result<Op> {
    op.skip(&["indices_are_sorted", "unique_indices"]);
    let dimensions = Arc::new(Indexing {
        window_dims: op.required("update_window_dims", numbers)?,
        collapsed_dims: op.or_default("inserted_window_dims", numbers)?,
        index_map: op.required("scatter_dims_to_operand_dims", numbers)?,
        operand_batching_dims: op.or_default("input_batching_dims", numbers)?,
        indices_batching_dims: op.or_default("scatter_indices_batching_dims", numbers)?,
        index_vector_dim: op.required("index_vector_dim", number)?,
    });
    Ok(Op::Scatter { dimensions, to_apply: op.computation("to_apply")? })
}

/// The one op whose result depends on layouts.
fn bitcast(op: &mut Written) -> Result<Op> {
    let result = op.result.and_then(|(shape, text)| Some((shape.as_array()?, text)));
    let (Some(operand), Some((result, result_text))) = (op.operand(0), result) else {
        return Err(Error::invalid("`bitcast` needs an array operand and a written array shape"));
    };
    let layout = |text: Option<&str>, rank: usize| {
        let written = text.map(|text| layouts(op.source, text)).transpose()?.and_then(|mut arrays| arrays.pop());
        match written.map_or_else(|| Layout::row_major(rank), |(_, layout)| layout) {
            Layout { is_tiled: true, .. } => Err(Error::unsupported("a `bitcast` of tiled layouts is not supported")),
            Layout { minor_to_major, .. } => Ok(minor_to_major[..].into()),
        }
    };
    let operand_layout = layout(op.operand_text, operand.rank())?;
    Ok(Op::Bitcast { operand_layout, result_layout: layout(Some(result_text), result.rank())? })
}
