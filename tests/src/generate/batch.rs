//! Loops over a batch, as `vmap` makes them; and loops that only look so, since one step mixes their members.

use hlolift_ir::BinaryOp::{Add, Maximum, Multiply, Or, Xor};
use hlolift_ir::Direction::{Le, Lt};
use hlolift_ir::ElementType::{Pred, S32};
use hlolift_ir::{Axes, BinaryOp, ComputationId, DotDimensions, ElementType, InstructionId as Id, Op};

use super::movement::rolled;
use super::scope::{Scope, scalars};
use crate::data::Flavor;

/// Its state is the trips so far, their limit, and two arrays. Those are of integers, so that every result is exact.
pub fn repeat(s: &mut Scope) -> Option<Id> {
    let plan = (s.depth == 0).then_some(s.plan)?;
    let members = plan.pick(&[64, 96, 100, 131, 256, 300]);
    let mut sizes: Axes = (0..plan.within(0..=2)).map(|_| plan.within(1..=4)).collect();
    let axis = plan.within(0..=sizes.len());
    sizes.insert(axis, members);
    let ends_apart = plan.chance(60);
    let counted: &[usize] = if ends_apart { &[members] } else { &[] };
    let limit = match ends_apart {
        true => s.fresh(S32, counted, Flavor::Whole).and_then(|it| s.with_number(Add, it, 6))?,
        false => s.splat(S32, &[], plan.signed(12..=24))?,
    };
    let first = if plan.chance(20) { s.splat(S32, &sizes, 3)? } else { s.fresh(S32, &sizes, Flavor::Counts)? };
    let state = [s.splat(S32, counted, 0)?, limit, first, s.fresh(S32, &sizes, Flavor::Counts)?];
    let state = s.add(Op::Tuple, &state)?;

    let condition = s.callee("goes_on", [s.shape(state)], |s, parameters| {
        let state = s.unpack(parameters[0]);
        let (goes_on, no) = (s.compare(Lt, state[0], state[1])?, s.splat(Pred, &[], 0)?);
        let to_apply = reducer(s, Or, Pred)?;
        if ends_apart {
            s.add(Op::Reduce { dimensions: [0][..].into(), to_apply }, &[goes_on, no])
        } else {
            Some(goes_on)
        }
    })?;
    let body = s.callee("trip", [s.shape(state)], |s, parameters| {
        let old = s.unpack(parameters[0]);
        let steps = (20_000 / s.count(old[2])).clamp(4, 40);
        let x = (0..steps).fold(old[2], |x, _| step(s, x, old[3], axis, steps).unwrap_or(x));
        let other = if plan.chance(50) { old[3] } else { s.binary(Xor, old[3], x)? };
        let mut next = vec![s.with_number(Add, old[0], 1)?, old[1], x, other];
        for place in (0..next.len()).filter(|&place| ends_apart && next[place] != old[place]).collect::<Vec<_>>() {
            // Without its own guard, a member that has ended goes on changing while another has not.
            let direction = if place > 0 && plan.chance(8) { Le } else { Lt };
            let goes_on = s.compare(direction, old[0], old[1])?;
            let mask = if place == 0 { goes_on } else { s.broadcast(goes_on, [axis][..].into(), &sizes)? };
            if !plan.chance(8) {
                next[place] = s.add(Op::Select, &[mask, next[place], old[place]])?;
            }
        }
        s.add(Op::Tuple, &next)
    })?;
    s.add(Op::While { condition, body }, &[state])
}

fn reducer(s: &mut Scope, op: BinaryOp, element: ElementType) -> Option<ComputationId> {
    s.callee("combine", scalars([element; 2]), |s, operands| s.binary(op, operands[0], operands[1]))
}

/// `x` combined with something of its sizes. About one loop in five has a step that works along the batch.
fn step(s: &mut Scope, x: Id, other: Id, batch: usize, steps: usize) -> Option<Id> {
    let (plan, sizes) = (s.plan, s.sizes(x));
    let any = plan.within(0..=sizes.len() - 1);
    let along = if plan.within(0..=2 * steps) == 0 {
        Some(batch)
    } else {
        plan.any((0..sizes.len()).filter(|&it| it != batch))
    };
    let rest = |axis: usize| (0..sizes.len()).filter(|&it| it != axis).collect::<Axes>();
    let term = match (plan.within(0..=9), along) {
        (0, _) => s.iota(S32, &sizes, any)?,
        (1, _) => {
            s.fresh(S32, &[sizes[any]], Flavor::Counts).and_then(|row| s.broadcast(row, [any][..].into(), &sizes))?
        }
        (2, Some(axis)) => s.add(Op::Reverse { dimensions: [axis][..].into() }, &[x])?,
        (3, Some(axis)) => rolled(s, x, axis)?,
        (4, Some(axis)) => {
            let (to_apply, zero) = (reducer(s, plan.pick(&[Add, Maximum]), S32)?, s.splat(S32, &[], 0)?);
            let total = s.add(Op::Reduce { dimensions: [axis][..].into(), to_apply }, &[x, zero])?;
            s.broadcast(total, rest(axis), &sizes)?
        }
        (5, Some(axis)) => {
            let (kept, summed): (_, Axes) = (rest(axis), [axis][..].into());
            let dot = DotDimensions {
                lhs_batch: kept.clone(),
                rhs_batch: kept,
                lhs_contracting: summed.clone(),
                rhs_contracting: summed,
            };
            let product = s.add(Op::Dot(dot.into()), &[x, other])?;
            s.broadcast(product, rest(axis), &sizes)?
        }
        (6, _) => {
            let permutation = plan.shuffled(0..sizes.len());
            let back = (0..sizes.len()).filter_map(|axis| permutation.iter().position(|&it| it == axis)).collect();
            let moved = s.add(Op::Transpose { permutation }, &[x])?;
            let square = s.binary(Multiply, moved, moved)?;
            s.add(Op::Transpose { permutation: back }, &[square])?
        }
        _ => other,
    };
    let scaled = s.with_number(Multiply, x, plan.pick(&[3, 5, 7]))?;
    s.binary(plan.pick(&[Add, Xor]), scaled, term)
}
