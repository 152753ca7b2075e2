//! Steps that sum products.

use std::sync::Arc;

use hlolift_ir::ElementType::{self, *};
use hlolift_ir::{
    Axes, Convolution, DotDimensions, ImageAxes, InstructionId as Id, KernelAxes, Op, RaggedDot, WindowAxis,
};

use super::plan::Plan;
use super::reduction::{window, window_axis};
use super::scope::Scope;
use crate::data::Flavor;

/// How many products a step may take for each element that an array may have.
const WORK: usize = 40;

/// Adds a product, at times with a result that is wider than its operands.
fn product(s: &mut Scope, op: Op, operands: &[Id]) -> Option<Id> {
    let narrow = s.add(op.clone(), operands)?;
    let wider = match s.element(narrow) {
        F16 | Bf16 => F32,
        F32 => F64,
        S8 | S16 | U8 => S32,
        same => same,
    };
    if s.plan.chance(20) { s.shaped(op, operands, wider, &s.sizes(narrow)) } else { Some(narrow) }
}

/// The axis that each role gets: most often the usual one.
fn places(plan: &Plan, rank: usize) -> Axes {
    if plan.chance(50) { (0..rank).collect() } else { plan.shuffled(0..rank) }
}

/// The sizes of an array that has each role on its axis.
fn arranged(places: &[usize], roles: impl IntoIterator<Item = usize>) -> Axes {
    let mut sizes = Axes::from_slice(places);
    places.iter().zip(roles).for_each(|(&axis, size)| sizes[axis] = size);
    sizes
}

/// A ragged axis of any kind. The sizes of the groups need not add up, and some are negative or huge.
pub fn ragged_dot(s: &mut Scope) -> Option<Id> {
    let (plan, (x, lhs_ragged)) = (s.plan, s.pick_axis().filter(|_| s.plan.is_extended())?);
    let (own, count) = (s.sizes(x), plan.within(0..=4));
    let mut axes = places(plan, own.len());
    let lhs_contracting: Axes = axes.drain(axes.len() - plan.pick(&[1, 1, 2]).min(axes.len())..).collect();
    let lhs_batch: Axes = axes.drain(..plan.pick(&[0, 0, 1]).min(axes.len())).collect();
    let shared: Axes = lhs_batch.iter().chain(&lhs_contracting).map(|&axis| own[axis]).collect();
    let group = axes.contains(&lhs_ragged).then_some(count);
    let roles: Axes = shared.iter().copied().chain(group).chain([plan.within(1..=3)]).collect();
    let theirs = places(plan, roles.len());
    let y = s.value(s.element(x), &arranged(&theirs, roles))?;

    let (rhs_batch, rhs_contracting) = (theirs[..lhs_batch.len()].into(), theirs[lhs_batch.len()..shared.len()].into());
    let dot = DotDimensions { lhs_batch, lhs_contracting, rhs_batch, rhs_contracting };
    let ragged = RaggedDot { dot, lhs_ragged, rhs_group: group.map(|_| theirs[shared.len()]) };
    let sizes: Axes = ragged.outer_axes(plan.within(1..=2)).iter().map(|&axis| own[axis]).chain([count]).collect();
    let groups = s.fresh(plan.pick(&[S32, S32, S64, U8, U64]), &sizes, plan.pick(&[Flavor::Whole, Flavor::Index]))?;
    product(s, Op::RaggedDot(Arc::new(ragged)), &[x, y, groups])
}

/// Blocks of any size along each axis of the first factor.
pub fn scaled_dot(s: &mut Scope) -> Option<Id> {
    let (plan, (x, axis)) = (s.plan, s.pick_axis().filter(|_| s.plan.is_extended())?);
    let (element, sizes) = (Some(s.element(x)).filter(|it| matches!(it, F32 | F64))?, s.sizes(x));
    let blocks: Axes =
        sizes.iter().map(|&size| plan.any((1..=size).filter(|it| size % it == 0)).unwrap_or(1)).collect();
    let (y, scale) = (s.value(element, &[sizes[axis], plan.within(1..=3)])?, s.value(element, &blocks)?);
    let other = s.value(element, plan.pick(&[&[][..], &[1, 1], &[sizes[axis], 1]]))?;
    let (lhs_contracting, rhs_contracting) = ([axis][..].into(), [0][..].into());
    let dot = DotDimensions { lhs_batch: Axes::new(), lhs_contracting, rhs_batch: Axes::new(), rhs_contracting };
    s.add(Op::ScaledDot(Arc::new(dot)), &[x, y, scale, other])
}

pub fn dot(s: &mut Scope) -> Option<Id> {
    let (plan, x) = (s.plan, s.pick_where(|shape| shape.element != ElementType::Pred)?);
    let own = s.sizes(x);
    let mut axes = places(plan, own.len());
    let contracted = plan.weighted(&[(1, 0), (8, 1), (2, 2)]).min(axes.len());
    let contracting: Axes = axes.drain(axes.len() - contracted..).collect();
    let batch: Axes = axes.drain(..plan.pick(&[0, 0, 0, 1, 1, 2]).min(axes.len())).collect();
    let count = |axes: &[usize]| axes.iter().map(|&axis| own[axis]).product::<usize>();
    let beside = count(&batch) * count(&contracting).max(count(&axes));
    let free = plan.sizes_beside(beside.max(s.count(x) / WORK), plan.pick(&[0, 1, 1, 1, 2]));

    let shared = batch.len() + contracting.len();
    let theirs = places(plan, shared + free.len());
    let y =
        s.value(s.element(x), &arranged(&theirs, batch.iter().chain(&contracting).map(|&axis| own[axis]).chain(free)))?;
    let mut sides =
        [(x, batch.clone(), contracting), (y, theirs[..batch.len()].into(), theirs[batch.len()..shared].into())];
    if plan.chance(40) {
        sides.reverse();
    }
    let [(lhs, lhs_batch, lhs_contracting), (rhs, rhs_batch, rhs_contracting)] = sides;
    product(s, Op::Dot(Arc::new(DotDimensions { lhs_batch, lhs_contracting, rhs_batch, rhs_contracting })), &[lhs, rhs])
}

pub fn convolution(s: &mut Scope) -> Option<Id> {
    let (plan, mut x) = (s.plan, s.pick_where(|shape| shape.element != ElementType::Pred)?);
    if !(3..=5).contains(&s.sizes(x).len()) {
        x = s.value(s.element(x), &plan.shuffled(plan.sizes_beside(2, plan.pick(&[2, 3, 3, 4, 4, 4]))))?;
    }
    let (element, sizes) = (s.element(x), s.sizes(x));
    let image = || {
        let mut axes = places(plan, sizes.len());
        if plan.chance(50) {
            axes[1..].rotate_right(1);
        }
        ImageAxes { batch: axes[0], feature: axes[1], spatial: axes[2..].into() }
    };
    let (input, output) = (image(), image());
    let (batch, features) = (sizes[input.batch], sizes[input.feature]);
    let divisor = |size: usize| plan.any((2..=size).filter(|&factor| size.is_multiple_of(factor))).unwrap_or(1);
    let (feature_group_count, batch_group_count) = plan.weighted(&[
        (12, (1, 1)),
        (3, (divisor(features), 1)),
        (3, (features.max(1), 1)),
        (2, (1, divisor(batch))),
    ]);
    let groups = feature_group_count * batch_group_count;
    let outputs = groups * plan.size_beside(groups * s.count(x) / features.max(1));

    let axis = |&axis: &usize| {
        let size = plan.pick(&[1, 2, 3, 3, 4, 5]).min(sizes[axis] + 1);
        WindowAxis { reversed: plan.chance(8), ..window_axis(plan, size) }
    };
    let window = window(plan, input.spatial.iter().map(axis).collect());
    let mut roles = places(plan, sizes.len());
    roles.rotate_right(2);
    let taps = window.axes.iter().map(|axis| axis.size);
    let kernel_sizes = arranged(&roles, [features / feature_group_count, outputs].into_iter().chain(taps));
    let weights: usize = kernel_sizes.iter().product();
    if weights > 4 * plan.capacity || weights * (s.count(x) / features.max(1)) > WORK * plan.capacity {
        return None;
    }
    let kernel = KernelAxes { input_feature: roles[0], output_feature: roles[1], spatial: roles[2..].into() };
    let attributes = Arc::new(Convolution { window, input, kernel, output, feature_group_count, batch_group_count });
    let kernel = s.value(element, &kernel_sizes)?;
    if !plan.is_extended() || plan.chance(65) {
        return product(s, Op::Convolution(attributes), &[x, kernel]);
    }
    let dy = s.add(Op::Convolution(attributes.clone()), &[x, kernel]).and_then(|y| s.like(y))?;
    let gradient = if plan.chance(50) { Op::ConvolutionInputGrad } else { Op::ConvolutionKernelGrad };
    s.add(gradient(attributes), &[x, kernel, dy])
}
