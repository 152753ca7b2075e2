//! Constants, and ops that move elements by a rule that is known at compile time.

use hlolift_ir::{ArrayShape, Axes, Error, Op, Operands, PadAxis, Result, SliceAxis};
use itertools::izip;

use super::Table;
use crate::emit::Emit;
use crate::mlir::{Attribute, Dense};
use crate::shape::Layout;
use crate::stablehlo::site::Site;

pub const OPS: Table = &[
    ("constant", constant),
    ("arith.constant", constant),
    ("constant_like", constant_like),
    ("iota", |site| site.required("iota_dimension").and_then(|dimension| site.is(Op::Iota { dimension }))),
    ("broadcast_in_dim", |site| site.or_default("broadcast_dimensions").and_then(|axes| broadcast(site, axes))),
    ("broadcast", |site| {
        let added = site.or_default::<Axes>("broadcast_sizes")?.len();
        let axes = (added..added + site.operand(0)?.rank()).collect();
        broadcast(site, axes)
    }),
    ("reshape", |site| site.is(Op::Reshape)),
    ("transpose", |site| site.or_default("permutation").and_then(|permutation| site.is(Op::Transpose { permutation }))),
    ("reverse", |site| site.or_default("dimensions").and_then(|dimensions| site.is(Op::Reverse { dimensions }))),
    ("concatenate", |site| site.required("dimension").and_then(|dimension| site.is(Op::Concatenate { dimension }))),
    ("slice", slice),
    ("pad", pad),
    ("copy", |site| {
        site.skip(&["cross_program_prefetch_index"]);
        site.is(Op::Copy)
    }),
    ("bitcast", |site| {
        let (from, to) = (site.operand(0)?.rank(), site.result_array()?.rank());
        let mut layout = |key, rank| -> Result<_> {
            Ok(site.optional(key)?.unwrap_or_else(|| Layout::row_major(rank).minor_to_major)[..].into())
        };
        let op =
            Op::Bitcast { operand_layout: layout("source_layout", from)?, result_layout: layout("result_layout", to)? };
        site.is(op)
    }),
];

/// A splat stays one value, whatever the size of its array.
pub fn constant(site: &mut Site) -> Result<Operands> {
    let dense: &Dense = site.required("value")?;
    let literal = site.body.importer.types.literal(dense)?;
    if !dense.is_splat() {
        return site.is(Op::Constant(literal));
    }
    let shape = site.body.importer.types.array(dense.tensor())?;
    let value = site.builder().emit(Op::Constant(literal), &[])?;
    let splat = site.builder().emit_shaped(Op::Broadcast { dimensions: Axes::new() }, &[value], shape)?;
    site.results_in(splat)
}

fn constant_like(site: &mut Site) -> Result<Operands> {
    let ([like], element) = (site.exactly()?, site.result_array()?.element);
    let value = match *site.required::<&Attribute>("value")? {
        Attribute::Float(value) => site.builder().float(element, value)?,
        Attribute::Integer(value) => site.builder().integer(element, value)?,
        Attribute::Boolean(value) => site.builder().integer(element, value.into())?,
        _ => return Err(Error::unsupported("`value` must be a real number")),
    };
    let sizes = site.builder().sizes(like)?;
    let filled = site.builder().broadcast(value, &sizes, Axes::new())?;
    site.results_in(filled)
}

/// JAX broadcasts a scalar to a scalar, too.
fn broadcast(site: &mut Site, dimensions: Axes) -> Result<Operands> {
    let ([operand], ArrayShape { dims, .. }) = (site.exactly()?, site.result_array()?);
    match dims.is_empty() && dimensions.is_empty() {
        true => site.results_in(operand),
        false => site.is(Op::Broadcast { dimensions }),
    }
}

fn slice(site: &mut Site) -> Result<Operands> {
    let rank = site.operand(0)?.rank();
    let (starts, limits) = (site.per_axis("start_indices", rank, 0)?, site.per_axis("limit_indices", rank, 0)?);
    let axes = izip!(starts, limits, site.per_axis("strides", rank, 1)?);
    site.is(Op::Slice(axes.map(|(start, limit, stride)| SliceAxis { start, limit, stride }).collect()))
}

fn pad(site: &mut Site) -> Result<Operands> {
    let rank = site.operand(0)?.rank();
    let (lows, highs): (Vec<i64>, Vec<i64>) =
        (site.or_default("edge_padding_low")?, site.or_default("edge_padding_high")?);
    if lows.len() != highs.len() || lows.len() != rank {
        return Err(Error::invalid(format!("`edge_padding_low` and `edge_padding_high` each need {rank} entries")));
    }
    let axes = izip!(lows, highs, site.per_axis("interior_padding", rank, 0)?);
    site.is(Op::Pad(axes.map(|(low, high, interior)| PadAxis { low, high, interior }).collect()))
}
