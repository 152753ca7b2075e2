//! Steps that move elements by a static rule.

use hlolift_ir::{Axes, BinaryOp, ElementType, GridIndexing, InstructionId as Id, Op, PadAxis, SliceAxis};
use strum::VariantArray;

use super::plan::Plan;
use super::scope::Scope;

pub fn iota(s: &mut Scope) -> Option<Id> {
    let (x, axis) = s.pick_axis()?;
    s.iota(s.plan.pick(&[s.element(x), ElementType::S32]), &s.sizes(x), axis)
}

pub fn broadcast(s: &mut Scope) -> Option<Id> {
    let (plan, x) = (s.plan, s.pick()?);
    let own = s.sizes(x);
    let added = plan.sizes_beside(s.count(x), plan.pick(&[1, 1, 1, 2]));
    let mut places = plan.shuffled(0..own.len() + added.len());
    if !plan.is_extended() || plan.chance(85) {
        places[..own.len()].sort_unstable();
    }
    let mut sizes = places.clone();
    places.iter().zip(own.iter().chain(&added)).for_each(|(&axis, &size)| sizes[axis] = size);
    s.broadcast(x, places[..own.len()].into(), &sizes)
}

/// Other sizes with the same product: neighbours joined, or split, or everything dealt anew.
fn regrouped(plan: &Plan, sizes: &[usize]) -> Axes {
    let mut sizes = Axes::from_slice(sizes);
    for _ in 0..plan.within(1..=3) {
        let axis = plan.within(0..=sizes.len().saturating_sub(1));
        match (plan.within(0..=7), sizes.get(axis).copied()) {
            (0..=2, Some(size)) if axis > 0 => {
                sizes.remove(axis);
                sizes[axis - 1] *= size;
            }
            (0..=5, Some(size @ 1..)) => {
                let factor = plan.any((2..size.min(300)).filter(|factor| size % factor == 0)).unwrap_or(1);
                sizes[axis] /= factor;
                sizes.insert(axis + plan.within(0..=1), factor);
            }
            (6, _) => sizes = plan.shuffled(sizes),
            _ if sizes.contains(&1) => sizes.retain(|size| *size != 1),
            _ => sizes.insert(axis, 1),
        }
    }
    sizes
}

pub fn reshape(s: &mut Scope) -> Option<Id> {
    let x = s.pick()?;
    s.shaped(Op::Reshape, &[x], s.element(x), &regrouped(s.plan, &s.sizes(x)))
}

pub fn transpose(s: &mut Scope) -> Option<Id> {
    let x = s.pick_where(|shape| shape.rank() > 1)?;
    let mut permutation = s.plan.shuffled(0..s.sizes(x).len());
    if permutation.is_sorted() {
        permutation.reverse();
    }
    s.add(Op::Transpose { permutation }, &[x])
}

pub fn reverse(s: &mut Scope) -> Option<Id> {
    let (x, _) = s.pick_axis()?;
    s.add(Op::Reverse { dimensions: s.plan.subset(s.sizes(x).len(), 65) }, &[x])
}

pub fn slice(s: &mut Scope) -> Option<Id> {
    let (plan, (x, _)) = (s.plan, s.pick_axis()?);
    let axis = |size| {
        let length = plan.part_of(size);
        let start = plan.pick(&[0, plan.part_of(size - length)]);
        SliceAxis { start, limit: start + length, stride: plan.pick(&[1, 1, 1, 1, 1, 2, 2, 3]) }
    };
    s.add(Op::Slice(s.sizes(x).into_iter().map(axis).collect()), &[x])
}

pub fn pad(s: &mut Scope) -> Option<Id> {
    let (plan, (x, chosen)) = (s.plan, s.pick_axis()?);
    let edge = || plan.pick(&[0, 1, plan.signed(-3..=5), plan.signed(0..=plan.pick(&[3, 3, 20]))]);
    let axis = |axis| match axis == chosen || plan.chance(40) {
        true => PadAxis { low: edge(), high: edge(), interior: plan.pick(&[0, 0, 0, 0, 1, 2]) },
        false => PadAxis { low: 0, high: 0, interior: 0 },
    };
    let filler = s.value(s.element(x), &[])?;
    s.add(Op::Pad((0..s.sizes(x).len()).map(axis).collect()), &[x, filler])
}

pub fn concatenate(s: &mut Scope) -> Option<Id> {
    let (plan, (x, dimension)) = (s.plan, s.pick_axis()?);
    let mut parts = vec![x];
    for _ in 0..plan.pick(&[0, 1, 1, 1, 1, 2, 2, 3, 9]) {
        let mut sizes = s.sizes(x);
        sizes[dimension] = plan.pick(&[plan.part_of(sizes[dimension]), 1]);
        parts.insert(plan.within(0..=parts.len()), s.value(s.element(x), &sizes)?);
    }
    s.add(Op::Concatenate { dimension }, &parts)
}

pub fn bitcast(s: &mut Scope) -> Option<Id> {
    let (plan, x) = (s.plan, s.pick().filter(|_| s.plan.is_extended())?);
    let sizes = regrouped(plan, &s.sizes(x));
    let layout = |rank| plan.shuffled(0..rank)[..].into();
    let op = Op::Bitcast { operand_layout: layout(s.sizes(x).len()), result_layout: layout(sizes.len()) };
    s.shaped(op, &[x], s.element(x), &sizes)
}

/// `tile` and `meshgrid`.
pub fn repeat(s: &mut Scope) -> Option<Id> {
    let (plan, x) = (s.plan, s.pick().filter(|_| s.plan.is_extended())?);
    if plan.chance(60) {
        return s.add(Op::Tile { reps: repetitions(plan, s.sizes(x).len()) }, &[x]);
    }
    let vectors = grid_vectors(s, s.element(x))?;
    s.add(Op::Meshgrid(plan.pick(GridIndexing::VARIANTS)), &vectors)
}

pub fn repetitions(plan: &Plan, rank: usize) -> Axes {
    (0..rank).map(|_| plan.weighted(&[(1, 0), (12, 1), (8, 2), (3, 3), (2, 4), (2, 5)])).collect()
}

pub fn grid_vectors(s: &mut Scope, element: ElementType) -> Option<Vec<Id>> {
    let plan = s.plan;
    let sizes = plan.sizes_beside(1, plan.within(1..=3));
    sizes.chunks(1).map(|size| s.value(element, if plan.chance(10) { &[] } else { size })).collect()
}

pub fn roll(s: &mut Scope) -> Option<Id> {
    let (x, axis) = s.pick_axis()?;
    let shifted = rolled(s, x, axis)?;
    s.binary(s.plan.pick(&[BinaryOp::Add, BinaryOp::Maximum]), x, shifted)
}

/// `x`, shifted round an axis.
pub fn rolled(s: &mut Scope, x: Id, axis: usize) -> Option<Id> {
    let (sizes, split) = (s.sizes(x), s.plan.part_of(s.sizes(x)[axis]));
    let pieces = [split..sizes[axis], 0..split].map(|range| {
        let run = |(own, &size)| if own == axis { range.clone() } else { 0..size };
        let axes =
            sizes.iter().enumerate().map(run).map(|run| SliceAxis { start: run.start, limit: run.end, stride: 1 });
        s.add(Op::Slice(axes.collect()), &[x])
    });
    s.add(Op::Concatenate { dimension: axis }, &[pieces[0]?, pieces[1]?])
}

/// The elements of two arrays by turns, as an associative scan joins them.
pub fn interleave(s: &mut Scope) -> Option<Id> {
    let (even, axis) = s.pick_axis()?;
    let (mut sizes, fewer) = (s.sizes(even), s.plan.within(0..=1));
    sizes[axis] = sizes[axis].checked_sub(fewer).filter(|_| s.count(even) <= s.plan.capacity)?;
    let (odd, zero) = (s.value(s.element(even), &sizes)?, s.splat(s.element(even), &[], s.plan.pick(&[0, 0, 0, 1]))?);
    let spread = [(even, 0, 1 - fewer as i64), (odd, 1, fewer as i64)].map(|(part, low, high)| {
        let own = |own| {
            if own == axis { PadAxis { low, high, interior: 1 } } else { PadAxis { low: 0, high: 0, interior: 0 } }
        };
        s.add(Op::Pad((0..sizes.len()).map(own).collect()), &[part, zero])
    });
    s.binary(s.plan.pick(&[BinaryOp::Add, BinaryOp::Add, BinaryOp::Or]), spread[0]?, spread[1]?)
}
