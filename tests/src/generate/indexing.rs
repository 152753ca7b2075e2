//! Steps that move elements by indices that are data.

use std::sync::Arc;

use hlolift_ir::BinaryOp::{Add, Maximum, Minimum, Multiply, Remainder, Subtract};
use hlolift_ir::ElementType::{self, *};
use hlolift_ir::{Axes, Gather, Indexing, InstructionId as Id, Op};

use super::plan::Plan;
use super::reduction::Reducer;
use super::scope::{Scope, scalars};
use crate::data::Flavor;
use crate::numbers::integers;

fn index_type(plan: &Plan) -> ElementType {
    let types = [(20, S32), (4, S64), (1, S8), (1, S16), (2, U32), (1, U64), (1, U8), (1, U16)];
    // XLA reads a large unsigned constant index as a negative one.
    plan.weighted(if plan.is_extended() { &types } else { &types[..4] })
}

/// Positions that are mostly up to `last`. The compiler can work out the range of some.
pub fn positions(s: &mut Scope, element: ElementType, sizes: &[usize], last: usize) -> Option<Id> {
    let (plan, last, count) = (s.plan, last as i64, sizes.iter().product::<usize>());
    let base = match (plan.within(0..=9), s.counter) {
        (0..=5, Some(counter)) if sizes.is_empty() => s.convert(counter, element)?,
        (0..=1, _) if count <= 100 => {
            return Some(s.builder.constant(integers(element, sizes, (0..count).map(|_| plan.signed(-1..=last + 1)))));
        }
        (2..=3, _) if !sizes.is_empty() => s.iota(element, sizes, plan.any(0..sizes.len())?)?,
        (4..=5, _) => s.value(element, sizes)?,
        _ => s.fresh(element, sizes, Flavor::Index)?,
    };
    match plan.within(0..=9) {
        0 => s.with_number(Add, base, plan.signed(-2..=2)),
        1 => s.with_number(Multiply, base, plan.pick(&[-1, 2, 3, 37])),
        2 => s.splat(element, sizes, last).and_then(|last| s.binary(Subtract, last, base)),
        3 => s.with_number(Maximum, base, 0).and_then(|x| s.with_number(Minimum, x, last + plan.signed(0..=1))),
        4..=5 => s.with_number(Remainder, base, last + plan.signed(1..=2)),
        _ => Some(base),
    }
}

/// Where a block starts in an array.
fn starts(s: &mut Scope, array: &[usize], block: &[usize]) -> Option<Vec<Id>> {
    let (plan, element) = (s.plan, index_type(s.plan));
    let start = |(whole, part): (&usize, &usize)| match whole - part {
        0 if plan.chance(80) => s.splat(element, &[], 0),
        last => positions(s, element, &[], last),
    };
    array.iter().zip(block).map(start).collect()
}

fn block_of(plan: &Plan, sizes: &[usize]) -> Axes {
    sizes.iter().map(|&size| plan.part_of(size)).collect()
}

pub fn take_block(s: &mut Scope, x: Id, sizes: Axes) -> Option<Id> {
    let starts = starts(s, &s.sizes(x), &sizes)?;
    s.add(Op::DynamicSlice { sizes }, &[&[x], &starts[..]].concat())
}

pub fn dynamic_slice(s: &mut Scope) -> Option<Id> {
    let (x, _) = s.pick_axis()?;
    take_block(s, x, block_of(s.plan, &s.sizes(x)))
}

pub fn update(s: &mut Scope) -> Option<Id> {
    update_of(s, s.pick_axis()?.0)
}

pub fn update_of(s: &mut Scope, x: Id) -> Option<Id> {
    update_block(s, x, block_of(s.plan, &s.sizes(x)))
}

/// The new block is often read from the same array, which is what makes writing in place hard.
pub fn update_block(s: &mut Scope, x: Id, block: Axes) -> Option<Id> {
    let (plan, sizes) = (s.plan, s.sizes(x));
    let mut places = starts(s, &sizes, &block)?;
    let mut new = match plan.within(0..=5) {
        0 => take_block(s, x, block.clone())?,
        1 => s.add(Op::DynamicSlice { sizes: block.clone() }, &[&[x], &places[..]].concat())?,
        2 => s.fit(x, &block)?,
        _ => s.value(s.element(x), &block)?,
    };
    // XLA reverses a block in place, over elements that it has yet to read.
    if plan.is_extended() && plan.chance(20) {
        new = s.add(Op::Reverse { dimensions: plan.subset(block.len(), 60) }, &[new])?;
    }
    if plan.chance(40) {
        new = s.like(new).and_then(|other| s.binary(Add, new, other))?;
    }
    places.splice(..0, [x, new]);
    s.add(Op::DynamicUpdateSlice, &places)
}

/// What a gather and a scatter on one array have in common.
struct Access {
    dimensions: Indexing,
    slice_sizes: Axes,
    indices: Id,
    /// The sizes of the gathered values, or of the updates.
    moved: Axes,
}

/// Its windows are no larger than `block`.
fn access(s: &mut Scope, x: Id, block: &[usize]) -> Option<Access> {
    let (plan, sizes) = (s.plan, s.sizes(x));
    let rank = sizes.len();
    let batching = plan.subset(rank, 15);
    let batching = if plan.is_extended() { plan.shuffled(batching) } else { batching };
    let free = || (0..rank).filter(|axis| !batching.contains(axis));
    let index_map = plan.shuffled(free().filter(|&axis| plan.chance(if block[axis] < sizes[axis] { 75 } else { 50 })));
    let collapses = |axis: &usize| sizes[*axis] > 0 && plan.chance(if index_map.contains(axis) { 65 } else { 8 });
    let collapsed_dims: Axes = free().filter(collapses).collect();
    let is_window = |axis: &usize| !batching.contains(axis) && !collapsed_dims.contains(axis);
    let slice_size = |axis| if is_window(&axis) { block[axis] } else { sizes[axis].min(1) };
    let slice_sizes: Axes = (0..rank).map(slice_size).collect();

    let mut batch: Axes = batching.iter().map(|&axis| sizes[axis]).collect();
    batch.extend(plan.sizes_beside(batch.iter().chain(&slice_sizes).product(), plan.pick(&[0, 1, 1, 1, 2])));
    let order = plan.shuffled(0..batch.len());
    let batch: Axes = order.iter().map(|&axis| batch[axis]).collect();
    let index_vector_dim = plan.pick(&[batch.len(), plan.within(0..=batch.len())]);
    let mut index_sizes = batch.clone();
    if index_map.len() != 1 || index_vector_dim < batch.len() || plan.chance(60) {
        index_sizes.insert(index_vector_dim, index_map.len());
    }
    let place =
        |number| order.iter().position(|&it| it == number).map(|axis| axis + usize::from(axis >= index_vector_dim));
    let indices_batching_dims = (0..batching.len()).map(place).collect::<Option<_>>()?;
    let last = plan.any(index_map.iter().map(|&axis| sizes[axis] - slice_sizes[axis])).unwrap_or(0);
    let indices = positions(s, index_type(plan), &index_sizes, last)?;

    let windows: Axes = (0..rank).filter(is_window).map(|axis| slice_sizes[axis]).collect();
    let all = 0..batch.len() + windows.len();
    let places = if plan.chance(50) { all.collect() } else { plan.shuffled(all) };
    let mut window_dims = Axes::from_slice(&places[batch.len()..]);
    window_dims.sort_unstable();
    let mut moved = batch;
    window_dims.iter().zip(windows).for_each(|(&axis, size)| moved.insert(axis, size));
    let operand_batching_dims = batching;
    let dimensions = Indexing {
        window_dims,
        collapsed_dims,
        index_map,
        operand_batching_dims,
        indices_batching_dims,
        index_vector_dim,
    };
    Some(Access { dimensions, slice_sizes, indices, moved })
}

pub fn gather(s: &mut Scope) -> Option<Id> {
    let (x, _) = s.pick_axis()?;
    gather_of(s, x, &block_of(s.plan, &s.sizes(x)))
}

pub fn gather_of(s: &mut Scope, x: Id, block: &[usize]) -> Option<Id> {
    let Access { dimensions, slice_sizes, indices, .. } = access(s, x, block)?;
    s.add(Op::Gather(Arc::new(Gather { dimensions, slice_sizes })), &[x, indices])
}

pub fn scatter(s: &mut Scope) -> Option<Id> {
    let (x, _) = s.pick_axis()?;
    let mut targets = vec![x];
    if s.plan.chance(12) {
        targets.push(s.value(s.plan.element(), &s.sizes(x))?);
    }
    scatter_into(s, &targets)
}

pub fn scatter_into(s: &mut Scope, targets: &[Id]) -> Option<Id> {
    scatter_blocks(s, targets, &block_of(s.plan, &s.sizes(targets[0])))
}

pub fn scatter_blocks(s: &mut Scope, targets: &[Id], block: &[usize]) -> Option<Id> {
    let Access { dimensions, indices, moved, .. } = access(s, targets[0], block)?;
    // XLA drops updates that have no index, and lets two results share the memory of one operand.
    if !s.plan.is_extended() && (dimensions.index_map.is_empty() || targets[1..].contains(&targets[0])) {
        return None;
    }
    let elements: Vec<_> = targets.iter().map(|&x| s.element(x)).collect();
    let updates: Vec<Id> = elements.iter().map(|&element| s.value(element, &moved)).collect::<Option<_>>()?;
    let to_apply = match elements[..] {
        [element] if s.plan.chance(35) => {
            s.callee("assign", scalars([element; 2]), |_, parameters| Some(parameters[1]))?
        }
        _ => Reducer::independent(s, &elements)?.computation,
    };
    s.add(Op::Scatter { dimensions: Arc::new(dimensions), to_apply }, &[targets, &[indices], &updates].concat())
}
