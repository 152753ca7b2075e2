//! Steps that combine or order the elements along some axes.
//!
//! Every reducer is associative and commutative, so its order is open only to rounding.

use hlolift_ir::BinaryOp::{self, *};
use hlolift_ir::Direction::*;
use hlolift_ir::{
    Axes, ComputationId, ElementType, GridIndexing, InstructionId as Id, Literal, Op, Padding, Window, WindowAxis,
};
use strum::VariantArray;

use super::movement::{grid_vectors, repetitions};
use super::plan::Plan;
use super::scope::{Scope, scalars};
use crate::numbers::{floats, integers};

pub struct Reducer {
    pub computation: ComputationId,
    /// For each input, the initial value that changes nothing.
    identities: Vec<Literal>,
}

impl Reducer {
    /// One op for each input.
    pub fn independent(s: &mut Scope, elements: &[ElementType]) -> Option<Self> {
        let plan = s.plan;
        let op = |element: &ElementType| match element {
            ElementType::Pred => plan.pick(&[And, Or, Or, Xor, Maximum]),
            _ if element.is_complex() => Add,
            _ if element.is_float() => plan.weighted(&[(10, Add), (4, Maximum), (2, Minimum), (1, Multiply)]),
            _ => plan.pick(&[Add, Add, Add, Add, Maximum, Minimum, Multiply, And, Or, Xor]),
        };
        let ops: Vec<BinaryOp> = elements.iter().map(op).collect();
        let computation = s.callee("combine", scalars(elements.repeat(2)), |s, parameters| {
            let (left, right) = parameters.split_at(ops.len());
            let result = |(&op, (&a, &b))| if plan.chance(85) { s.binary(op, a, b) } else { s.binary(op, b, a) };
            let results: Vec<Id> = ops.iter().zip(left.iter().zip(right)).map(result).collect::<Option<_>>()?;
            if let [only] = results[..] { Some(only) } else { s.add(Op::Tuple, &results) }
        })?;
        Some(Self { computation, identities: ops.iter().zip(elements).map(|(&op, &it)| identity(op, it)).collect() })
    }

    /// `a * b + a + b` on integers, which no fast path knows.
    fn unusual(s: &mut Scope, element: ElementType) -> Option<Self> {
        let computation = s.callee("unusual", scalars([element; 2]), |s, x| {
            let (product, sum) = (s.binary(Multiply, x[0], x[1])?, s.binary(Add, x[0], x[1])?);
            s.binary(Add, product, sum)
        })?;
        Some(Self { computation, identities: vec![identity(Add, element)] })
    }

    /// The largest or smallest value and its first position, as JAX writes it.
    fn extremum(s: &mut Scope, element: ElementType) -> Option<Self> {
        let (direction, op) = s.plan.pick(&[(Gt, Maximum), (Lt, Minimum)]);
        let computation = s.callee("extremum", scalars([element, ElementType::S32].repeat(2)), |s, parameters| {
            let &[a, i, b, j] = parameters else { return None };
            let (is_beyond, is_nan) = (s.compare(direction, a, b)?, s.compare(Ne, a, a)?);
            let (is_equal, is_earlier) = (s.compare(Eq, a, b)?, s.compare(Lt, i, j)?);
            let (wins, wins_tie) = (s.binary(Or, is_beyond, is_nan)?, s.binary(And, is_equal, is_earlier)?);
            let keeps_position = s.binary(Or, wins, wins_tie)?;
            let results = [s.add(Op::Select, &[wins, a, b])?, s.add(Op::Select, &[keeps_position, i, j])?];
            s.add(Op::Tuple, &results)
        })?;
        Some(Self { computation, identities: vec![identity(op, element), identity(Add, ElementType::S32)] })
    }
}

fn identity(op: BinaryOp, element: ElementType) -> Literal {
    let least = if element.is_signed() { -1 << (8 * element.bytes() - 1) } else { 0 };
    match op {
        Maximum if element.is_float() => floats(element, &[], [f64::NEG_INFINITY.into()].into_iter()),
        Minimum if element.is_float() => floats(element, &[], [f64::INFINITY.into()].into_iter()),
        Maximum => integers(element, &[], [least]),
        Minimum => integers(element, &[], [!least]),
        Multiply => integers(element, &[], [1]),
        And => integers(element, &[], [-1]),
        _ => integers(element, &[], [0]),
    }
}

/// The inputs and initial values of a reduction of `x`, and its reducer.
fn reduction_of(s: &mut Scope, x: Id, axis: usize) -> Option<(Vec<Id>, ComputationId)> {
    let (plan, element, sizes) = (s.plan, s.element(x), s.sizes(x));
    let (mut operands, reducer) = match plan.within(0..=11) {
        0 if element.is_integer() => (vec![x], Reducer::unusual(s, element)?),
        1 if !element.is_complex() => {
            (vec![x, s.iota(ElementType::S32, &sizes, axis)?], Reducer::extremum(s, element)?)
        }
        2 => {
            let other = plan.element();
            (vec![x, s.value(other, &sizes)?], Reducer::independent(s, &[element, other])?)
        }
        _ => (vec![x], Reducer::independent(s, &[element])?),
    };
    // XLA may use an initial value any number of times.
    let is_arbitrary = plan.is_extended() && plan.chance(30);
    for identity in reducer.identities {
        operands.push(if is_arbitrary { s.value(identity.element(), &[])? } else { s.builder.constant(identity) });
    }
    Some((operands, reducer.computation))
}

pub fn reduce(s: &mut Scope) -> Option<Id> {
    let (plan, (x, axis)) = (s.plan, s.pick_axis()?);
    let dimensions = (0..s.sizes(x).len()).filter(|&it| plan.chance(if it == axis { 95 } else { 25 })).collect();
    let (operands, to_apply) = reduction_of(s, x, axis)?;
    let reduced = s.add(Op::Reduce { dimensions: Axes::clone(&dimensions), to_apply }, &operands)?;
    if operands.len() > 2 || plan.chance(65) {
        return Some(reduced);
    }
    // As in a softmax, the result goes back to the elements that it came from.
    let sizes = s.sizes(x);
    let spread = s.broadcast(reduced, (0..sizes.len()).filter(|axis| !dimensions.contains(axis)).collect(), &sizes)?;
    s.binary(plan.pick(&[Subtract, Add, Multiply]), x, spread)
}

/// A reduction across a few arrays that are stacked for it.
pub fn reduce_stack(s: &mut Scope) -> Option<Id> {
    let (plan, x) = (s.plan, s.pick()?);
    let mut sizes = s.sizes(x);
    let axis = plan.within(0..=sizes.len());
    sizes.insert(axis, 1);
    let mut layers = vec![s.reshape(x, &sizes)?];
    for _ in 0..plan.within(1..=3) {
        let layer = s.like(x)?;
        layers.push(s.reshape(layer, &sizes)?);
    }
    let stack = s.add(Op::Concatenate { dimension: axis }, &layers)?;
    let (operands, to_apply) = reduction_of(s, stack, axis)?;
    s.add(Op::Reduce { dimensions: [axis][..].into(), to_apply }, &operands)
}

/// One axis of a window, with explicit padding.
pub fn window_axis(plan: &Plan, size: usize) -> WindowAxis {
    let edge = || plan.weighted(&[(5, 0), (4, size as i64 / 2), (3, plan.signed(-2..=4))]);
    let step = |percent| if plan.chance(percent) { plan.within(2..=3) } else { 1 };
    let (low, high, stride) = (edge(), edge(), if plan.chance(15) { size } else { step(35) });
    WindowAxis { size, stride, low, high, base_dilation: step(8), window_dilation: step(12), reversed: false }
}

/// A window of the axes, whose padding may be left to the compiler.
pub fn window(plan: &Plan, axes: Vec<WindowAxis>) -> Window {
    if !plan.is_extended() || plan.chance(75) {
        return Window { axes: axes.into(), padding: Padding::Explicit };
    }
    let axes = axes.into_iter().map(|axis| WindowAxis { low: 0, high: 0, base_dilation: 1, ..axis }).collect();
    Window { axes, padding: plan.pick(&[Padding::Same, Padding::Valid]) }
}

/// A window for pooling, or one that makes a cumulative sum.
fn pooling(plan: &Plan, sizes: &[usize], chosen: usize) -> Option<Window> {
    let is_cumulative = plan.chance(20) && sizes[chosen] > 0;
    let axis = |(axis, &size): (usize, &usize)| match (axis == chosen, is_cumulative) {
        (true, true) => {
            let (low, high) = plan.pick(&[(size as i64 - 1, 0), (0, size as i64 - 1)]);
            WindowAxis { low, high, ..WindowAxis::of_size(size) }
        }
        (is_chosen, false) if is_chosen || plan.chance(35) => {
            window_axis(plan, plan.pick(&[1, 2, 2, 3, 3, 4, 5, 9]).min(size + 1))
        }
        _ => WindowAxis::of_size(1),
    };
    let window = window(plan, sizes.iter().enumerate().map(axis).collect());
    let work = window.axes.iter().zip(sizes).map(|(axis, &size)| axis.size * axis.output_size(size, window.padding));
    (work.product::<usize>() <= 40 * plan.capacity).then_some(window)
}

pub fn reduce_window(s: &mut Scope) -> Option<Id> {
    let (x, axis) = s.pick_axis()?;
    let window = pooling(s.plan, &s.sizes(x), axis)?;
    let (operands, to_apply) = reduction_of(s, x, axis)?;
    s.add(Op::ReduceWindow { window, to_apply }, &operands)
}

pub fn select_and_scatter(s: &mut Scope) -> Option<Id> {
    let (plan, (x, axis)) = (s.plan, s.pick_axis()?);
    let (element, sizes) = (s.element(x), s.sizes(x));
    let window = pooling(plan, &sizes, axis).filter(|_| !element.is_complex())?;
    // XLA has no dilation here, and breaks ties in another order in a window of several axes.
    let is_dilated = window.axes.iter().any(|axis| axis.base_dilation * axis.window_dilation > 1);
    if !plan.is_extended() && (is_dilated || window.axes.iter().filter(|axis| axis.size > 1).count() > 1) {
        return None;
    }
    let outputs: Axes =
        window.axes.iter().zip(sizes).map(|(axis, size)| axis.output_size(size, window.padding)).collect();
    let direction = plan.pick(&[Ge, Ge, Ge, Le, Gt, Lt]);
    let select = s.callee("keeps", scalars([element; 2]), |s, x| s.compare(direction, x[0], x[1]))?;
    let op = plan.pick(&[Add, Add, Add, Maximum]);
    let scatter = s.callee("combine", scalars([element; 2]), |s, x| s.binary(op, x[0], x[1]))?;
    let initial = match plan.is_extended() && plan.chance(30) {
        true => s.value(element, &[])?,
        false => s.builder.constant(identity(op, element)),
    };
    let source = s.value(element, &outputs)?;
    s.add(Op::SelectAndScatter { window, select, scatter }, &[x, source, initial])
}

/// A stable sort by one key, or by two.
pub fn sort(s: &mut Scope) -> Option<Id> {
    let (plan, (x, dimension)) = (s.plan, s.pick_axis().filter(|&(x, _)| !s.element(x).is_complex())?);
    let (sizes, mut operands) = (s.sizes(x), vec![x]);
    for _ in 0..plan.within(0..=2) {
        let is_position = plan.chance(50);
        operands.push(if is_position {
            s.iota(ElementType::S32, &sizes, dimension)
        } else {
            s.value(plan.element(), &sizes)
        }?);
    }
    let has_second_key = operands.get(1).is_some_and(|&y| s.element(y).is_integer()) && plan.chance(40);
    let (direction, total_order) = (plan.pick(&[Lt, Gt]), s.element(x).is_float() && plan.chance(60));
    let parameters = scalars(operands.iter().flat_map(|&x| [s.element(x); 2]));
    let to_apply = s.callee("precedes", parameters, |s, x| {
        let pair = plan.pick(&[[x[0], x[1]], [x[0], x[1]], [x[1], x[0]]]);
        let first = s.add(Op::Compare { direction, total_order }, &pair)?;
        if !has_second_key {
            return Some(first);
        }
        let (tie, second) = (s.add(Op::Compare { direction: Eq, total_order }, &pair)?, s.compare(Gt, x[2], x[3])?);
        s.binary(And, tie, second).and_then(|second| s.binary(Or, first, second))
    })?;
    s.add(Op::Sort { dimension, is_stable: operands.len() > 1 || plan.chance(50), to_apply }, &operands)
}

pub fn top_k(s: &mut Scope) -> Option<Id> {
    let (x, _) = s.pick_axis()?;
    s.add(Op::TopK { k: s.plan.part_of(*s.sizes(x).last()?), largest: s.plan.chance(70) }, &[x])
}

/// The gradient of a tile, a broadcast or a grid.
pub fn gradient(s: &mut Scope) -> Option<Id> {
    let (plan, x) = (s.plan, s.pick_where(|shape| s.plan.is_extended() && shape.element != ElementType::Pred)?);
    let (element, sizes) = (s.element(x), s.sizes(x));
    match plan.within(0..=2) {
        0 => {
            let reps = repetitions(plan, sizes.len());
            let tiled: Axes = sizes.iter().zip(&reps).map(|(size, count)| size * count).collect();
            let dy = (tiled.iter().product::<usize>() <= 3 * plan.capacity).then(|| s.value(element, &tiled))??;
            s.add(Op::TileGrad { reps }, &[dy, x])
        }
        1 => {
            let kept = sizes[plan.within(0..=sizes.len())..].iter().map(|&size| plan.pick(&[1, size]));
            let source = s.value(element, &kept.collect::<Axes>())?;
            s.add(Op::BroadcastGrad, &[x, source])
        }
        _ => {
            let (indexing, vectors) = (plan.pick(GridIndexing::VARIANTS), grid_vectors(s, element)?);
            let grids = s.add(Op::Meshgrid(indexing), &vectors)?;
            let gradients: Vec<Id> = s.unpack(grids).into_iter().map(|grid| s.like(grid)).collect::<Option<_>>()?;
            s.add(Op::MeshgridGrad(indexing), &[gradients, vectors].concat())
        }
    }
}
