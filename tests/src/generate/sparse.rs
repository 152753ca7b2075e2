//! Steps that need far less work than their text says: they read a little of a large value, or change a little of it.

use hlolift_ir::BinaryOp::{Add, Divide, Maximum, Multiply, Subtract};
use hlolift_ir::Direction::{Eq, Lt, Ne};
use hlolift_ir::ElementType::{Pred, S32};
use hlolift_ir::{Axes, InstructionId as Id, Op, PadAxis, SliceAxis, UnaryOp};

use super::indexing::{gather_of, positions, scatter_blocks, take_block, update_block};
use super::plan::Plan;
use super::scope::Scope;
use super::{Step, elementwise, indexing, movement, products, reduction};

/// The steps that a part may be followed through.
const TRANSPARENT: &[Step] = &[
    elementwise::arithmetic,
    elementwise::arithmetic,
    elementwise::unary,
    elementwise::select,
    elementwise::convert,
    movement::broadcast,
    movement::reshape,
    movement::transpose,
    movement::reverse,
    movement::slice,
    movement::pad,
    movement::concatenate,
    indexing::dynamic_slice,
    indexing::update,
    indexing::scatter,
    reduction::reduce,
    reduction::reduce_window,
    reduction::sort,
    products::dot,
    change,
];

/// A few reads of a large value that is computed.
pub fn read(s: &mut Scope) -> Option<Id> {
    let (plan, first) = (s.plan, large(s)?);
    let x = (0..plan.within(1..=4)).fold(first, |x, _| {
        let next = on(s, x, plan.pick(TRANSPARENT)).and_then(|value| plan.any(s.unpack(value)));
        next.filter(|&next| {
            (LEAST..=16 * LEAST + 2 * plan.capacity).contains(&s.count(next)) && s.sizes(next).len() <= 6
        })
        .unwrap_or(x)
    });
    let sizes = s.sizes(x);
    let read = |_| match plan.within(0..=3) {
        0 => {
            let run = |(&whole, size): (&usize, usize)| {
                let stride = if 2 * size <= whole { plan.pick(&[1, 1, 2]) } else { 1 };
                let start = plan.part_of(whole - size * stride);
                SliceAxis { start, limit: start + size * stride, stride }
            };
            s.add(Op::Slice(sizes.iter().zip(small_block(plan, &sizes)).map(run).collect()), &[x])
        }
        1 => take_block(s, x, small_block(plan, &sizes)),
        _ => gather_of(s, x, &small_block(plan, &sizes)),
    };
    let reads: Vec<Id> = (0..plan.pick(&[1, 1, 2, 3])).map(read).collect::<Option<_>>()?;
    s.add(Op::Tuple, &reads)
}

/// A large array with a few changes; or some totals of it, if it is too large to keep.
pub fn write(s: &mut Scope) -> Option<Id> {
    let changed = change(s)?;
    if s.count(changed) <= 2 * s.plan.capacity { Some(changed) } else { on(s, changed, reduction::reduce) }
}

/// A reduction or a product of the copies that a broadcast makes.
pub fn copies(s: &mut Scope) -> Option<Id> {
    let spread = movement::broadcast(s)?;
    on(s, spread, s.plan.pick(&[reduction::reduce as Step, products::dot]))
}

/// Some rows of what a loop has stacked.
pub fn stack(s: &mut Scope) -> Option<Id> {
    let (plan, x) = (s.plan, s.pick().filter(|_| s.depth == 0)?);
    let (rows, row) = (plan.within(4..=12), [&[1], &s.sizes(x)[..]].concat());
    let state = [s.splat(S32, &[], 0)?, x, s.value(s.element(x), &[&[rows], &row[1..]].concat())?];
    let state = s.add(Op::Tuple, &state)?;
    let condition = s.callee("more", [s.shape(state)], |s, state| {
        let (trip, trips) = (s.unpack(state[0])[0], s.splat(S32, &[], rows as i64 + plan.signed(-2..=1))?);
        s.compare(Lt, trip, trips)
    })?;
    let body = s.callee("stack", [s.shape(state)], |s, state| {
        let [trip, x, stack] = s.unpack(state[0])[..] else { return None };
        s.counter = Some(trip);
        let next = s.with_number(Add, x, 1)?;
        let mut operands = vec![stack, s.reshape(next, &row)?, positions(s, S32, &[], rows - 1)?];
        operands.resize(2 + row.len(), s.splat(S32, &[], 0)?);
        let state = [s.with_number(Add, trip, 1)?, next, s.add(Op::DynamicUpdateSlice, &operands)?];
        s.add(Op::Tuple, &state)
    })?;
    let stacked = s.add(Op::While { condition, body }, &[state]).map(|result| s.unpack(result)[2])?;
    let mut runs: Vec<_> = row.iter().map(|&limit| SliceAxis { start: 0, limit, stride: 1 }).collect();
    let start = plan.part_of(rows - 1);
    runs[0] = SliceAxis { start, limit: rows.min(start + plan.within(1..=2)), stride: 1 };
    s.add(Op::Slice(runs.into()), &[stacked])
}

/// The fewest elements of an array that the passes take to be large.
const LEAST: usize = 256;

fn large(s: &mut Scope) -> Option<Id> {
    let known = s.pick_where(|shape| shape.count() >= Some(LEAST));
    known
        .or_else(|| s.value(s.plan.element(), &s.plan.factors(s.plan.within(2 * LEAST..=4 * LEAST))))
        .filter(|&x| s.count(x) > 0)
}

/// Takes a step on one value.
fn on(s: &mut Scope, x: Id, step: Step) -> Option<Id> {
    let pool = std::mem::replace(&mut s.pool, vec![x]);
    let value = step(s);
    s.pool = pool;
    value
}

/// One or two elements along the longest axis, and often along the others.
fn small_block(plan: &Plan, sizes: &[usize]) -> Axes {
    let is_cut = |size: &usize| Some(size) == sizes.iter().max() || plan.chance(50);
    sizes.iter().map(|size| if is_cut(size) { plan.pick(&[1, 1, 2]).min(*size) } else { *size }).collect()
}

fn change(s: &mut Scope) -> Option<Id> {
    let (plan, x) = (s.plan, large(s)?);
    if plan.chance(60) {
        let term = mostly_zero(s, x, 2)?;
        let operands = if plan.chance(70) { [x, term] } else { [term, x] };
        return s.add(Op::Binary(plan.pick(&[Add, Add, Add, Subtract, Maximum])), &operands);
    }
    let sizes = s.sizes(x);
    let along = plan.subset(sizes.len(), 25);
    let condition = s.value(Pred, &along.iter().map(|&axis| sizes[axis]).collect::<Axes>())?;
    let (condition, changed) = (s.broadcast(condition, along, &sizes)?, updated(s, x)?);
    let other = if plan.chance(70) { x } else { updated(s, x)? };
    s.add(Op::Select, &if plan.chance(50) { [condition, changed, other] } else { [condition, other, changed] })
}

fn updated(s: &mut Scope, x: Id) -> Option<Id> {
    let block = small_block(s.plan, &s.sizes(x));
    if s.plan.chance(50) { update_block(s, x, block) } else { scatter_blocks(s, &[x], &block) }
}

/// An array like `x` that is zero nearly everywhere, as the gradient of indexing is.
fn mostly_zero(s: &mut Scope, x: Id, depth: usize) -> Option<Id> {
    let (plan, element, sizes) = (s.plan, s.element(x), s.sizes(x));
    let zeros = s.splat(element, &sizes, 0)?;
    match plan.within(0..=if depth == 0 { 3 } else { 9 }) {
        0..=1 => updated(s, zeros),
        2 => {
            let block = small_block(plan, &sizes);
            let pad = |(whole, size): (&usize, &usize)| {
                let low = plan.part_of(whole - size);
                PadAxis { low: low as i64, high: (whole - size - low) as i64, interior: 0 }
            };
            let operands = [s.value(element, &block)?, s.splat(element, &[], 0)?];
            s.add(Op::Pad(sizes.iter().zip(&block).map(pad).collect()), &operands)
        }
        3 => {
            let axis = plan.any(0..sizes.len())?;
            let (counter, index) = (s.iota(S32, &sizes, axis)?, positions(s, S32, &[], sizes[axis] - 1)?);
            let (index, direction) = (s.broadcast(index, Axes::new(), &sizes)?, plan.pick(&[Eq, Eq, Ne]));
            let (mask, value) = (s.compare(direction, counter, index)?, s.like(x)?);
            if plan.chance(50) { s.convert(mask, element) } else { s.add(Op::Select, &[mask, value, zeros]) }
        }
        4 => mostly_zero(s, x, depth - 1).and_then(|term| s.add(Op::Unary(UnaryOp::Negate), &[term])),
        5..=6 => {
            let (term, scale) = (mostly_zero(s, x, depth - 1)?, s.value(element, &[])?);
            let scale = s.broadcast(scale, Axes::new(), &sizes)?;
            s.binary(plan.pick(&[Multiply, Multiply, Divide]), term, scale)
        }
        7 => {
            let terms = [mostly_zero(s, x, depth - 1)?, mostly_zero(s, x, depth - 1)?];
            s.add(Op::Binary(plan.pick(&[Add, Subtract])), &terms)
        }
        _ => {
            let other = s.reshape(
                x,
                &if plan.chance(30) { [s.count(x)][..].into() } else { plan.shuffled(sizes.iter().copied()) },
            )?;
            mostly_zero(s, other, depth - 1).and_then(|term| s.reshape(term, &sizes))
        }
    }
}
