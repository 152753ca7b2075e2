//! `approx_max_k` and `approx_min_k`. The exact answer meets any target of recall, so that is what they give.

use hlolift_ir::{Axes, Builder, ComputationId, Direction, ElementType, Error, InstructionId, Op, Operands, Result};

use super::{Call, Table};
use crate::attributes::number;
use crate::emit::Emit;

pub const TARGETS: Table =
    &[("ApproxTopK", |call| top_k(call, call.operands, None)), ("stablehlo.dynamic_approx_top_k", dynamic_top_k)];

fn dynamic_top_k(call: &mut Call) -> Result<InstructionId> {
    let (&k, operands) = call.operands.split_last().ok_or_else(|| misuse(call))?;
    top_k(call, operands, Some(k))
}

/// The operands are the arrays to sort together, and then an initial value for each, which no exact answer holds.
fn top_k(call: &mut Call, operands: &[InstructionId], k: Option<InstructionId>) -> Result<InstructionId> {
    let (dimension, written_k) = call.configuration(|config| {
        config.skip(&["recall_target", "aggregate_to_topk", "reduction_input_size_override", "is_fallback"]);
        Ok((config.required("reduction_dim", number::<usize>)?, config.optional("top_k", number::<u32>)?))
    })?;
    let arrays = &operands[..operands.len() / 2];
    let has_axis = call.operand(0).is_some_and(|first| dimension < first.rank());
    let (&[to_apply], true) =
        (&call.computations[..], has_axis && operands.len().is_multiple_of(2) && !arrays.is_empty())
    else {
        return Err(misuse(call));
    };
    // Without `aggregate_to_topk` the result has more than `k` candidates, and only its shape says how many.
    let result = call.written_result()?;
    let kept = result.arrays().first().and_then(|first| first.dims.get(dimension)?.fixed());
    let builder = &mut *call.builder;
    let heads = match (kept, is_largest_first(builder, arrays, dimension, to_apply)) {
        (Some(k), Some(largest)) => select(builder, arrays[0], dimension, Op::TopK { k, largest })?,
        _ => {
            let known = kept.map(|kept| kept as i64).or(written_k.map(i64::from));
            let known = known.map(|known| builder.integer(ElementType::S64, known)).transpose()?;
            let mut sizes = builder.sizes(arrays[0])?;
            sizes[dimension] = known.or(k).ok_or_else(|| Error::invalid("`ApproxTopK` needs the attribute `top_k`"))?;
            let sorted = builder.emit(Op::Sort { dimension, is_stable: true, to_apply }, arrays)?;
            let sorted = if arrays.len() == 1 { [sorted][..].into() } else { builder.elements(sorted)? };
            sorted.into_iter().map(|sorted| builder.head(sorted, &sizes)).collect::<Result<_>>()?
        }
    };
    call.replace(if result.as_tuple().is_some() { Op::Tuple } else { Op::Copy }, &heads)
}

/// Which end is wanted, if the call is just what `topk` does: JAX passes values, their positions, and `>` or `<`.
fn is_largest_first(builder: &Builder, arrays: &[InstructionId], axis: usize, to_apply: ComputationId) -> Option<bool> {
    let (&[_, positions], comparator) = (arrays, &builder.module()[to_apply]) else { return None };
    let counts =
        matches!(builder[positions].op, Op::Iota { dimension } | Op::DynamicIota { dimension } if dimension == axis);
    let root = &comparator[comparator.root()];
    match root.op {
        _ if !counts || builder.array(positions).ok()?.element != ElementType::S32 => None,
        _ if root.operands[..] != *comparator.parameters().get(..2)? => None,
        Op::Compare { direction: Direction::Gt, .. } => Some(true),
        Op::Compare { direction: Direction::Lt, .. } => Some(false),
        _ => None,
    }
}

/// A `topk` along any axis.
fn select(builder: &mut Builder, values: InstructionId, axis: usize, top_k: Op) -> Result<Operands> {
    let mut permutation: Axes = (0..builder.array(values)?.rank()).collect();
    let last = permutation.len() - 1;
    permutation.swap(axis, last);
    let swap = Op::Transpose { permutation };
    let lines = builder.emit(swap.clone(), &[values])?;
    let both = builder.emit(top_k, &[lines])?;
    builder.elements(both)?.into_iter().map(|part| builder.emit(swap.clone(), &[part])).collect()
}

fn misuse(call: &Call) -> Error {
    Error::invalid(format!(
        "`{}` takes arrays that have its `reduction_dim`, as many scalars, and a comparator",
        call.name
    ))
}
