//! A `reshape` to several bounded sizes, each of which comes from the axes whose bounds make up its own.

use hlolift_ir::{ArrayShape, BinaryOp, Builder, Dim, ElementType, InstructionId, Op, Result};
use itertools::Itertools;

use crate::emit::Emit;

/// Adds it as a `dynamic-reshape`, if the bounds decide it. With one bounded size the plain op needs no help.
///
/// From `[2,<=6,<=5,4]` to `[<=12,<=20]` the axes fall into two groups with as many elements on each side. Within a
/// group, the one bounded size of the result takes what the others leave.
pub fn with_bounds(
    builder: &mut Builder,
    operands: &[InstructionId],
    declared: Option<&ArrayShape>,
) -> Result<Option<InstructionId>> {
    let bounds = |array: &ArrayShape| array.dims.iter().map(|dim| dim.bound()).collect::<Option<Vec<_>>>();
    let (&[x], Some(declared)) = (operands, declared) else { return Ok(None) };
    let open = declared.dims.iter().positions(|dim| matches!(dim, Dim::Bounded(_))).collect_vec();
    let (Some(from), Some(to), 2..) = (builder.array(x).ok().and_then(bounds), bounds(declared), open.len()) else {
        return Ok(None);
    };
    let count = |sizes: &[usize]| sizes.iter().try_fold(1_usize, |count, &size| count.checked_mul(size));
    let is_open = |axis: &usize| builder.array(x).is_ok_and(|array| array.dims[*axis].fixed().is_none());

    // Each group, as the ends of its axes in the operand and in the result.
    let mut ends = vec![(0, 0)];
    for (&axis, &next) in open.iter().tuple_windows() {
        let start = ends[ends.len() - 1].0;
        let cuts = (axis + 1..=next).cartesian_product(start..=from.len());
        let cuts = cuts.filter(|&(cut, end)| count(&to[..cut]).is_some_and(|it| count(&from[..end]) == Some(it)));
        // A bound of 1 leaves the count as it is, so the group is made to hold a bounded axis if it can.
        let Some((cut, end)) = cuts.min_by_key(|&(_, end)| !(start..end).any(|axis| is_open(&axis))) else {
            return Ok(None);
        };
        ends.push((end, cut));
    }
    ends.push((from.len(), to.len()));

    let mut sizes =
        to.iter().map(|&size| builder.integer(ElementType::S64, size as i64)).collect::<Result<Vec<_>>>()?;
    for (&axis, (start, end)) in open.iter().zip(ends.into_iter().tuple_windows()) {
        let mut size = builder.integer(ElementType::S64, 1)?;
        for source in start.0..end.0 {
            let factor = builder.size(x, source)?;
            size = builder.emit(Op::Binary(BinaryOp::Multiply), &[size, factor])?;
        }
        for other in (start.1..end.1).filter(|&other| other != axis) {
            size = builder.emit(Op::Binary(BinaryOp::Divide), &[size, sizes[other]])?;
        }
        sizes[axis] = size;
    }
    builder.emit_shaped(Op::DynamicReshape, &[vec![x], sizes].concat(), declared.clone()).map(Some)
}
