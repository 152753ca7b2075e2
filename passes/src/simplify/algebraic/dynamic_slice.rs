//! `dynamic-slice`, a read, and `dynamic-update-slice`, a write. Each clamps its own starts, so two of
//! them merge only if their windows are the same.

use hlolift_ir::Op;
use itertools::izip;
use smallvec::SmallVec;

use crate::query::pick;
use crate::rewriter::{Run, Runs, Size, Value};

/// For each axis, the start operand and, if that is known once it is clamped, the run that is read or written.
fn window(node: Value) -> impl Iterator<Item = (Value, Option<Run>)> {
    let part = if let Op::DynamicSlice { .. } = node.op { node } else { node.operands[1] };
    let starts = &node.operands[node.operands.len() - node.rank()..];
    izip!(starts, part.sizes(), node.operands[0].sizes()).map(|(&start, size, whole)| {
        let written = start.as_integer().map(|start| Size::from(start.clamp(0, i64::MAX.into()) as i64));
        let known = if whole == size { Some(Size::ZERO) } else { written.map(|start| start.min(whole - size)) };
        (start, known.map(|start| Run::contiguous(start, size)))
    })
}

fn runs(node: Value) -> Option<Runs> {
    window(node).map(|(_, run)| run).collect()
}

/// A read at known starts is a `slice`. Otherwise each start that is known becomes that constant.
pub(super) fn known_starts<'r>(node: Value<'r>) -> Option<Value<'r>> {
    if let (Op::DynamicSlice { .. }, Some(runs)) = (node.op, runs(node)) {
        return Some(node.operands[0].slice(&runs));
    }
    let start = |(start, run): (Value<'r>, Option<Run>)| match run.and_then(|run| run.start.constant()) {
        Some(known) if start.as_integer() != Some(known.into()) => start.filled_with(known.into()),
        _ => start,
    };
    let arrays = node.operands[..node.operands.len() - node.rank()].iter().copied();
    let operands: SmallVec<[Value; 8]> = arrays.chain(window(node).map(start)).collect();
    (*operands != *node.operands).then(|| node.with(node.op.clone(), &operands))
}

/// Along a repeated axis it does not matter where a read starts.
pub(super) fn read_of_broadcast(node: Value) -> Option<Value> {
    let ((source, axes), sizes) = (node.operands[0].as_broadcast()?, node.sizes());
    Some(source.dynamic_slice(&pick(&node.operands[1..], axes), &pick(&sizes, axes)).broadcast(&sizes, axes))
}

/// Reading the window that was just written gives the update.
pub(super) fn read_of_write(node: Value) -> Option<Value> {
    let (Op::DynamicUpdateSlice, &[_, update, ref starts @ ..]) = node.operands[0].producer()? else { return None };
    (*starts == node.operands[1..] && update.shape == node.shape).then_some(update)
}

/// Writing back the window that was just read changes nothing.
pub(super) fn write_of_read(node: Value) -> Option<Value> {
    let (Op::DynamicSlice { .. }, &[source, ref starts @ ..]) = node.operands[1].producer()? else { return None };
    (source == node.operands[0] && *starts == node.operands[2..]).then_some(source)
}

/// An update as large as the array replaces it, and an empty one leaves it alone.
pub(super) fn write_all_or_nothing(node: Value) -> Option<Value> {
    let (x, update) = (node.operands[0], node.operands[1]);
    if update.shape == node.shape { Some(update) } else { update.is_empty().then_some(x) }
}

/// A write at known starts into a broadcast scalar is a `pad`, which fuses and needs no buffer.
pub(super) fn write_as_pad(node: Value) -> Option<Value> {
    let value = node.operands[0].as_fill()?;
    node.operands[1].embed(&runs(node)?, &node.sizes(), value)
}
