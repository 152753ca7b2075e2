//! Ops that combine or order the elements along some axes, or within windows.

use std::ops::Range;

use hlolift_ir::{ComputationId, Error, Op, Operands, Padding, Result, Window, WindowAxis};

use super::Table;
use crate::emit::Emit;
use crate::stablehlo::site::Site;

pub const OPS: Table = &[
    ("reduce", |site| {
        let (dimensions, to_apply) = (site.or_default("dimensions")?, reducer(site)?);
        site.is(Op::Reduce { dimensions, to_apply })
    }),
    ("reduce_window", |site| {
        let (window, to_apply) = (window(site, Some(["base_dilations", "window_dilations"]))?, reducer(site)?);
        site.is(Op::ReduceWindow { window, to_apply })
    }),
    ("select_and_scatter", |site| {
        let (window, [select, scatter]) = (window(site, None)?, site.regions()?);
        let (select, scatter) = (site.applied(select, "select")?, site.applied(scatter, "scatter")?);
        site.is(Op::SelectAndScatter { window, select, scatter })
    }),
    ("sort", sort),
    ("top_k", top_k),
    ("topk", top_k),
    ("scan", scan),
];

/// The region of an op that takes some arrays, and then an initial value for each.
fn reducer(site: &mut Site) -> Result<ComputationId> {
    let ([block], count) = (site.regions()?, site.operands.len() / 2);
    let to_apply = site.applied(block, "reducer")?;
    promote(site, to_apply, 0..count)?;
    promote(site, to_apply, count..2 * count)?;
    Ok(to_apply)
}

/// A reducer may take wider types than its operands have. This converts some operands to those of its first parameters.
pub fn promote(site: &mut Site, reducer: ComputationId, positions: Range<usize>) -> Result<()> {
    let reducer = site.builder().module().shared(reducer);
    for (position, shape) in positions.zip(reducer.parameter_shapes()) {
        let (from, id) = (site.operand(position)?.element, site.operands[position]);
        let kind = |it: hlolift_ir::ElementType| (it.is_integer(), it.is_float(), it.is_complex());
        if let Some(to) =
            shape.as_array().filter(|to| kind(to.element) == kind(from) && to.element.bytes() >= from.bytes())
        {
            site.operands[position] = site.builder().convert(id, to.element)?;
        }
    }
    Ok(())
}

/// The window over every axis of the first operand. `dilations` are the keys for those of the base and of the window.
fn window(site: &mut Site, dilations: Option<[&'static str; 2]>) -> Result<Window> {
    let rank = site.operand(0)?.rank();
    let sizes = site.per_axis("window_dimensions", rank, 1)?;
    window_of(site, &sizes, dilations)
}

/// A window of the given sizes, with the op's strides and padding.
pub fn window_of(site: &mut Site, sizes: &[usize], dilations: Option<[&'static str; 2]>) -> Result<Window> {
    let rank = sizes.len();
    let mut axes = Vec::from_iter(sizes.iter().map(|&size| WindowAxis::of_size(size)));
    axes.iter_mut().zip(site.per_axis("window_strides", rank, 1)?).for_each(|(axis, stride)| axis.stride = stride);
    if let Some([base, window]) = dilations {
        let dilations = site.per_axis(base, rank, 1)?.into_iter().zip(site.per_axis(window, rank, 1)?);
        axes.iter_mut().zip(dilations).for_each(|(axis, pair)| (axis.base_dilation, axis.window_dilation) = pair);
    }
    let padding: Vec<i64> = site.or_default("padding")?;
    if !padding.is_empty() && padding.len() != 2 * rank {
        return Err(Error::invalid(format!("`padding` needs {rank} pairs, not {} numbers", padding.len())));
    }
    axes.iter_mut().zip(padding.chunks(2)).for_each(|(axis, pair)| (axis.low, axis.high) = (pair[0], pair[1]));
    Ok(Window { axes: axes.into(), padding: Padding::Explicit })
}

fn sort(site: &mut Site) -> Result<Operands> {
    let (axis, rank) = (site.optional::<i64>("dimension")?.unwrap_or(-1), site.operand(0)?.rank());
    let dimension = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis })
        .map_err(|_| Error::invalid(format!("`dimension` is {axis}, which is out of range for rank {rank}")))?;
    let (is_stable, [block]) = (site.or_default("is_stable")?, site.regions()?);
    let to_apply = site.applied(block, "comparator")?;
    site.is(Op::Sort { dimension, is_stable, to_apply })
}

/// The graph's `topk` is always stable.
fn top_k(site: &mut Site) -> Result<Operands> {
    site.skip(&["is_stable"]);
    let op = Op::TopK { k: site.required("k")?, largest: site.optional("largest")?.unwrap_or(true) };
    site.is(op)
}

fn scan(site: &mut Site) -> Result<Operands> {
    site.skip(&["is_associative", "scan_dim_size", "resultSegmentSizes"]);
    let (dimension, is_reverse) = (site.required("dimension")?, site.or_default("is_reverse")?);
    let [_, num_carries] = site.required::<hlolift_ir::Axes>("operandSegmentSizes")?[..] else {
        return Err(Error::invalid("`operandSegmentSizes` must count the inputs and the carries"));
    };
    let [block] = site.regions()?;
    let to_apply = site.applied(block, "step")?;
    site.is(Op::Scan { dimension, num_carries, is_reverse, to_apply })
}
