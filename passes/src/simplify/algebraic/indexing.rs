//! Gathers and scatters that are slices in disguise.
//!
//! A gather clamps a window into range, as `dynamic-slice` does. A scatter skips such a window, which
//! `dynamic-update-slice` does not.

use hlolift_ir::{Axes, Direction, ElementType, Op};

use super::movement::squeezed;
use super::progression::Progression;
use super::reduction::Combiner;
use crate::access::Access;
use crate::query::integer_range;
use crate::rewriter::{Run, Runs, Sizes, Value, long_axes};

/// A strided scatter becomes a pass over the whole array if it writes at least one element in this many.
const DENSE: usize = 4;

/// Windows that follow one another along an axis, and so make up one slice.
struct Stripe<'r> {
    runs: Runs<'r>,
    /// The operand's axis that the indices walk along, if they fall.
    reversed: Option<usize>,
    /// For each long axis of what is moved, which of the slice's long axes it is.
    permutation: Axes,
}

/// The axes of what is moved along which there are several windows.
fn long_batch_axes(access: &Access) -> Axes {
    long_axes(&access.moved).into_iter().filter(|axis| !access.dimensions.window_dims.contains(axis)).collect()
}

/// The start on each axis of the operand, if there is only one window.
fn only_start<'r>(access: &Access<'r>) -> Option<Vec<Value<'r>>> {
    let (indices, map) = (long_batch_axes(access).is_empty().then_some(access.indices)?, &access.dimensions.index_map);
    let mut starts = vec![indices.graph.splat(indices.element(), 0, &[]); access.whole.len()];
    for (position, &axis) in map.iter().enumerate() {
        starts[axis] = indices.reshape(&[map.len().into()]).slice(&[Run::contiguous(position, 1)]).reshape(&[]);
    }
    Some(starts)
}

/// The slice that the windows make up, if the indices are evenly spaced, distinct and in range.
fn stripe<'r>(access: &Access<'r>) -> Option<Stripe<'r>> {
    let Access { dimensions, whole, window, .. } = access;
    let (&[axis], &[_]) = (&dimensions.index_map[..], &long_batch_axes(access)[..]) else { return None };
    let Progression { start, step, count } = Progression::of(access.indices).filter(|it| it.step != 0)?;
    let [start, step] = [i64::try_from(start).ok()?, step.try_into().ok()?];
    let run = Run::new((count - 1) * step.min(0) + start, step.unsigned_abs() as usize, count);
    let is_inside = run.start.at_least(0) && count.at_least(1) && whole[axis].at_least(run.end());
    if !is_inside || !window[axis].is(1) || !dimensions.operand_batching_dims.is_empty() {
        return None;
    }
    let mut runs: Runs = window.iter().map(|&size| Run::contiguous(0, size)).collect();
    runs[axis] = run;
    let place = |moved_axis: usize| {
        let in_window = dimensions.window_dims.iter().position(|&it| it == moved_axis);
        let operand_axis = in_window.map_or(axis, |position| access.window_axes[position]);
        runs[..operand_axis].iter().filter(|run| !run.size.is(1)).count()
    };
    let permutation = long_axes(&access.moved).into_iter().map(place).collect();
    Some(Stripe { runs, reversed: (step < 0).then_some(axis), permutation })
}

/// The windows of a scatter of one array, and how it combines them with what is there.
fn scattered(node: Value) -> Option<(Access, Combiner)> {
    let (&Op::Scatter { to_apply, .. }, &[x, _, updates]) = (node.op, node.operands) else { return None };
    Some((Access::of(node)?, Combiner::of(to_apply, [x, updates])?))
}

/// A gather of one window is a `dynamic-slice`.
pub(super) fn gather_one_window(node: Value) -> Option<Value> {
    let access = Access::of(node)?;
    Some(node.operands[0].dynamic_slice(&only_start(&access)?, &access.window).reshape(&node.sizes()))
}

/// A gather at evenly spaced indices is a `slice`.
pub(super) fn gather_progression(node: Value) -> Option<Value> {
    let Stripe { runs, reversed, permutation } = stripe(&Access::of(node)?)?;
    Some(squeezed(node.operands[0].slice(&runs).reverse(reversed)).transpose(permutation).reshape(&node.sizes()))
}

/// A scatter without updates leaves its operand alone.
pub(super) fn scatter_nothing(node: Value) -> Option<Value> {
    node.operands[2].is_empty().then_some(node.operands[0])
}

/// A scatter of one window is a `dynamic-update-slice`, which writes the old values back if the
/// window is out of range.
pub(super) fn scatter_one_window(node: Value) -> Option<Value> {
    let ((access, combiner), x) = (scattered(node)?, node.operands[0]);
    let starts = only_start(&access)?;
    let mut is_inside = node.graph.splat(ElementType::Pred, 1, &[]);
    for &axis in &access.dimensions.index_map {
        let most = *integer_range(access.indices.element()).end().min(&i64::MAX.into()) as i64;
        let slack = (access.whole[axis] - access.window[axis]).min(most);
        is_inside = is_inside & starts[axis].compare(Direction::Ge, 0) & starts[axis].compare(Direction::Le, slack);
    }
    if is_inside.is_zero() {
        return Some(x);
    }
    let old = x.dynamic_slice(&starts, &access.window);
    let new = combiner.apply(old, node.operands[2].reshape(&access.window));
    Some(x.dynamic_update_slice(is_inside.select(new, old), &starts))
}

/// A scatter at consecutive indices is a `dynamic-update-slice`. One at evenly spaced indices that
/// writes much of the array is a `select` between the array and the padded updates.
pub(super) fn scatter_progression<'r>(node: Value<'r>) -> Option<Value<'r>> {
    let ((access, combiner), &[x, _, updates]) = (scattered(node)?, node.operands) else { return None };
    let (Stripe { runs, reversed, permutation }, graph) = (stripe(&access)?, node.graph);
    let (sizes, is_contiguous) =
        (runs.iter().map(|run| run.size).collect::<Sizes>(), runs.iter().all(|run| run.stride == 1));
    if !is_contiguous && updates.count()? < node.count()? / DENSE {
        return None;
    }
    let update = squeezed(updates).place_axes(&permutation).reshape(&sizes).reverse(reversed);
    if is_contiguous {
        let new = combiner.apply(x.slice(&runs), update);
        return Some(x.dynamic_update_slice(new, &runs.iter().map(|run| graph.scalar(run.start)).collect::<Vec<_>>()));
    }
    let spread = |part: Value<'r>| {
        let nothing = graph.splat(part.element(), 0, &[]);
        // Only `-0` leaves every number that it is added to as it is.
        part.embed(
            &runs,
            &node.sizes(),
            if part.element().real().is_float() && !x.is_zero() { -nothing } else { nothing },
        )
    };
    let new = combiner.apply(x, spread(update)?);
    Some(if combiner.is_sum() { new } else { spread(graph.splat(ElementType::Pred, 1, &sizes))?.select(new, x) })
}
