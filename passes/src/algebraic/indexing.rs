//! Gathers and scatters that are slices in disguise.
//!
//! A gather clamps a window into range, as `dynamic-slice` does. A scatter skips such a window, which
//! `dynamic-update-slice` does not.

use hlolift_ir::{Axes, BinaryOp, Direction, ElementType, Indexing, InstructionId as Id, Op, PadAxis, UnaryOp};

use super::movement::{long_axes, pick};
use super::progression::Progression;
use super::reduction::Combiner;
use super::slice::Runs;
use crate::simplifier::{Node, Run, Simplifier, integer_range};

/// A strided scatter becomes a pass over the whole array if it writes at least one element in this many.
const DENSE: usize = 4;

/// What a gather and a scatter have in common.
struct Access<'a> {
    dimensions: &'a Indexing,
    indices: Id,
    /// The sizes of the operand.
    whole: Axes,
    /// The size of one window on each axis of the operand.
    window: Axes,
    /// The sizes of the gather's result, or of the scatter's updates.
    moved: Axes,
}

/// Windows that follow one another along an axis, and so make up one slice.
struct Stripe {
    runs: Runs,
    /// The operand's axis that the indices walk along.
    axis: usize,
    is_backwards: bool,
    /// For each long axis of what is moved, which of the slice's long axes it is.
    permutation: Axes,
}

impl<'a> Access<'a> {
    fn of_gather(s: &Simplifier<'_>, node: &Node<'a>) -> Option<Self> {
        let (Op::Gather(gather), &[x, indices]) = (node.op, node.operands) else { return None };
        let (whole, window, moved) = (s.sizes(x), gather.slice_sizes.clone(), node.sizes.clone());
        (!window.contains(&0)).then_some(Self { dimensions: &gather.dimensions, indices, whole, window, moved })
    }

    fn of_scatter(s: &Simplifier<'_>, node: &Node<'a>) -> Option<(Self, Combiner)> {
        let (Op::Scatter { dimensions, to_apply }, &[x, indices, updates]) = (node.op, node.operands) else {
            return None;
        };
        let combiner = Combiner::of(s, *to_apply, [x, updates])?;
        let window = Axes::from_elem(1, node.sizes.len());
        let mut access = Self { dimensions, indices, whole: node.sizes.clone(), window, moved: s.sizes(updates) };
        for (axis, &moved_axis) in access.window_axes().into_iter().zip(&dimensions.window_dims) {
            access.window[axis] = access.moved[moved_axis];
        }
        Some((access, combiner))
    }

    /// The operand's axes that `window_dims` stand for.
    fn window_axes(&self) -> Axes {
        let Indexing { collapsed_dims, operand_batching_dims, .. } = self.dimensions;
        (0..self.whole.len())
            .filter(|axis| !collapsed_dims.contains(axis) && !operand_batching_dims.contains(axis))
            .collect()
    }

    /// The axes of what is moved along which there are several windows.
    fn batch_axes(&self) -> Axes {
        long_axes(&self.moved).into_iter().filter(|axis| !self.dimensions.window_dims.contains(axis)).collect()
    }

    /// The start on each axis of the operand, if there is only one window.
    fn only_start(&self, s: &mut Simplifier<'_>) -> Option<Vec<Id>> {
        if !self.batch_axes().is_empty() {
            return None;
        }
        let mut starts = vec![s.splat(s.element(self.indices), 0, &[]); self.whole.len()];
        let vector = s.reshape(self.indices, &[self.dimensions.index_map.len()]);
        for (position, &axis) in self.dimensions.index_map.iter().enumerate() {
            let component = s.slice(vector, &[Run::contiguous(position, 1)]);
            starts[axis] = s.reshape(component, &[]);
        }
        Some(starts)
    }

    /// The slice that the windows make up, if the indices are evenly spaced, distinct and in range.
    fn stripe(&self, s: &Simplifier<'_>) -> Option<Stripe> {
        let (&[axis], &[_]) = (&self.dimensions.index_map[..], &self.batch_axes()[..]) else { return None };
        if self.window[axis] != 1 || !self.dimensions.operand_batching_dims.is_empty() {
            return None;
        }
        let progression = Progression::of(s, self.indices).filter(|progression| progression.step != 0)?;
        let (first, last) = progression.bounds().into_inner();
        if first < 0 || last >= self.whole[axis] as i128 {
            return None;
        }
        let mut runs: Runs = self.window.iter().map(|&size| Run::contiguous(0, size)).collect();
        let stride = progression.step.unsigned_abs() as usize;
        runs[axis] = Run { start: first as usize, stride, size: progression.count };

        let window_axes = self.window_axes();
        let place = |moved_axis: usize| {
            let in_window = self.dimensions.window_dims.iter().position(|&it| it == moved_axis);
            let operand_axis = in_window.map_or(axis, |position| window_axes[position]);
            runs[..operand_axis].iter().filter(|run| run.size != 1).count()
        };
        let permutation = long_axes(&self.moved).into_iter().map(place).collect();
        Some(Stripe { runs, axis, is_backwards: progression.step < 0, permutation })
    }
}

impl Stripe {
    fn sizes(&self) -> Axes {
        self.runs.iter().map(|run| run.size).collect()
    }

    /// Turns a slice round if the indices fall.
    fn orient(&self, s: &mut Simplifier<'_>, part: Id) -> Id {
        if self.is_backwards { s.reverse(part, Axes::from_slice(&[self.axis])) } else { part }
    }
}

fn squeezed(s: &mut Simplifier<'_>, x: Id) -> Id {
    let sizes = s.sizes(x);
    s.reshape(x, &pick(&sizes, &long_axes(&sizes)))
}

/// A gather of one window is a `dynamic-slice`.
pub(super) fn gather_one_window(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let access = Access::of_gather(s, node)?;
    let starts = access.only_start(s)?;
    let part = s.dynamic_slice(node.operands[0], &starts, &access.window);
    Some(s.reshape(part, &node.sizes))
}

/// A gather at evenly spaced indices is a `slice`.
pub(super) fn gather_progression(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let stripe = Access::of_gather(s, node)?.stripe(s)?;
    let part = s.slice(node.operands[0], &stripe.runs);
    let part = stripe.orient(s, part);
    let part = squeezed(s, part);
    let part = s.transpose(part, stripe.permutation);
    Some(s.reshape(part, &node.sizes))
}

/// A scatter without updates leaves its operand alone.
pub(super) fn scatter_nothing(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let &[x, _, updates] = node.operands else { return None };
    (s.count(updates) == 0).then_some(x)
}

/// A scatter of one window is a `dynamic-update-slice`, which writes the old values back if the
/// window is out of range.
pub(super) fn scatter_one_window(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let ((access, combiner), x) = (Access::of_scatter(s, node)?, node.operands[0]);
    let starts = access.only_start(s)?;
    let mut is_inside = s.splat(ElementType::Pred, 1, &[]);
    for &axis in &access.dimensions.index_map {
        let (start, element) = (starts[axis], s.element(starts[axis]));
        let slack = ((access.whole[axis] - access.window[axis]) as i128).min(*integer_range(element).end());
        for (direction, bound) in [(Direction::Ge, 0), (Direction::Le, slack)] {
            let bound = s.splat(element, bound, &[]);
            let holds = s.compare(direction, start, bound);
            is_inside = s.binary(BinaryOp::And, is_inside, holds);
        }
    }
    if s.is_zero(is_inside) {
        return Some(x);
    }
    let (old, update) = (s.dynamic_slice(x, &starts, &access.window), s.reshape(node.operands[2], &access.window));
    let (is_inside, new) = (s.fill(is_inside, &access.window), combiner.apply(s, old, update));
    let written = s.select(is_inside, new, old);
    Some(s.dynamic_update_slice(x, written, &starts))
}

/// A scatter at consecutive indices is a `dynamic-update-slice`. One at evenly spaced indices that
/// writes much of the array is a `select` between the array and the padded updates.
pub(super) fn scatter_progression(s: &mut Simplifier<'_>, node: &Node<'_>) -> Option<Id> {
    let ((access, combiner), x) = (Access::of_scatter(s, node)?, node.operands[0]);
    let stripe = access.stripe(s)?;
    let (sizes, is_contiguous) = (stripe.sizes(), stripe.runs[stripe.axis].stride == 1);
    if !is_contiguous && s.count(node.operands[2]) < node.count() / DENSE {
        return None;
    }
    let mut inverse: Axes = (0..stripe.permutation.len()).collect();
    inverse.sort_by_key(|&axis| stripe.permutation[axis]);
    let update = squeezed(s, node.operands[2]);
    let update = s.transpose(update, inverse);
    let update = s.reshape(update, &sizes);
    let update = stripe.orient(s, update);
    if is_contiguous {
        let old = s.slice(x, &stripe.runs);
        let new = combiner.apply(s, old, update);
        let starts: Vec<Id> = stripe.runs.iter().map(|run| s.splat(ElementType::S64, run.start as i128, &[])).collect();
        return Some(s.dynamic_update_slice(x, new, &starts));
    }
    let edges = |(run, &whole): (&Run, &usize)| PadAxis {
        low: run.start as i64,
        high: (whole - 1 - run.last()) as i64,
        interior: run.stride - 1,
    };
    let pad = Op::Pad(stripe.runs.iter().zip(&node.sizes).map(edges).collect());
    let spread = |s: &mut Simplifier<'_>, part: Id| {
        let (element, mut nothing) = (s.element(part), s.splat(s.element(part), 0, &[]));
        // Only `-0` leaves every number that it is added to as it is.
        if element.real().is_float() && !s.is_zero(x) {
            nothing = s.unary(UnaryOp::Negate, nothing);
        }
        s.movement(&pad, &[part, nothing], &node.sizes)
    };
    let update = spread(s, update);
    let new = combiner.apply(s, x, update);
    if combiner.is_sum() {
        return Some(new);
    }
    let is_written = s.splat(ElementType::Pred, 1, &sizes);
    let is_written = spread(s, is_written);
    Some(s.select(is_written, new, x))
}
