//! Steps that call other random computations.

use hlolift_ir::BinaryOp::{Add, And, Subtract};
use hlolift_ir::Direction::{self, *};
use hlolift_ir::ElementType::{Pred, S32, S64, U8, U32};
use hlolift_ir::{ArrayShape, Axes, InstructionId as Id, Op, Shape};

use super::Scale;
use super::indexing::{positions, scatter_into, update_of};
use super::scope::Scope;

impl Scope<'_> {
    /// Whether one more level of calls stays quick to interpret.
    fn may_nest(&self) -> bool {
        self.depth < self.plan.pick(&[1, 2, 2, 3]).min(if self.plan.scale == Scale::Large { 2 } else { 3 })
    }

    /// Some values to pass on. Those of one shape can change places, and one may come twice.
    fn several(&mut self) -> Option<Vec<Id>> {
        let mut values = vec![self.pick()?];
        for _ in 0..self.plan.pick(&[0, 1, 1, 2, 3]) {
            values.push(if self.plan.chance(50) { self.like(values[0])? } else { self.pick()? });
        }
        Some(values)
    }

    /// A tuple of the values, with those from `nested` on in a tuple of their own.
    fn pack(&mut self, values: &[Id], nested: Option<usize>) -> Option<Id> {
        let Some((outer, inner)) = nested.map(|start| values.split_at(start)) else {
            return self.add(Op::Tuple, values);
        };
        let inner = self.add(Op::Tuple, inner)?;
        self.add(Op::Tuple, &[outer, &[inner]].concat())
    }

    /// Takes a few steps from the given values.
    fn grow_from(&mut self, values: &[Id]) {
        self.pool.extend(self.plan.shuffled(0..values.len()).into_iter().map(|position| values[position]));
        self.grow(self.plan.within(0..=4));
    }

    /// A value of the given shape that, if it can, uses work that would otherwise be lost.
    fn result(&mut self, shape: &Shape) -> Option<Id> {
        let (element, sizes) = shape.as_array().and_then(|array| Some((array.element, array.sizes()?)))?;
        let value = match self.unused().pop() {
            Some(x) if self.plan.chance(75) => self.fit(x, &sizes).and_then(|x| self.convert(x, element))?,
            _ => self.value(element, &sizes)?,
        };
        self.pool.push(value);
        Some(value)
    }

    /// What may take the place of `old`, and of its buffer.
    fn successor(&mut self, old: Id) -> Option<Id> {
        let shape = self.shape(old);
        let new = match self.plan.within(0..=11) {
            0 => Some(old),
            1..=2 => self.plan.any(self.pool.iter().copied().filter(|&x| self.shape(x) == shape)),
            3..=5 => update_of(self, old),
            6 => scatter_into(self, &[old]),
            7..=8 => self.result(&shape).and_then(|change| self.binary(Add, old, change)),
            _ => None,
        };
        new.or_else(|| self.result(&shape)).inspect(|&new| self.pool.push(new))
    }

    /// The `successor` of each value, made in any order.
    fn successors(&mut self, old: &[Id]) -> Option<Vec<Id>> {
        let mut new = old.to_vec();
        for position in self.plan.shuffled(0..old.len()) {
            new[position] = self.successor(old[position])?;
        }
        Some(new)
    }

    /// A `pred[]` that depends on the data.
    fn decision(&mut self) -> Option<Id> {
        let element = self.counter.map_or_else(|| self.plan.pick(&[S32, Pred]), |counter| self.element(counter));
        let (a, b) = (self.counter.or_else(|| self.value(element, &[]))?, self.value(element, &[])?);
        self.compare(self.plan.pick(&[Lt, Ge, Ne]), a, b)
    }
}

/// A `while` loop that a counter ends, at the latest. Its state is the counter, the limit, and some arrays.
pub fn repeat(s: &mut Scope) -> Option<Id> {
    let plan = s.plan;
    let carried = s.may_nest().then(|| s.several())??;
    let is_cheap = s.depth == 0 && matches!(plan.scale, Scale::Tiny | Scale::Small);
    let trips = plan.signed(0..=if is_cheap { plan.pick(&[4, 4, 9, 9, 40]) } else { 3 });
    let (element, step) = (plan.pick(&[S32, S32, S32, S32, S64, U32, U8]), plan.pick(&[1, 1, 1, 1, 2, 3, -1]));
    // XLA miscounts the trips of an unsigned counter that goes down.
    let element = if step < 0 && !plan.is_extended() { S32 } else { element };
    let start = plan.pick(&[0, 0, 0, 1, 2]) + if step < 0 { trips + 1 } else { 0 };
    let end = start + step * trips;
    let direction: Direction = plan.pick(if step < 0 { &[Gt, Gt, Ge, Ne] } else { &[Lt, Lt, Lt, Le, Ne] });

    let mut limit = s.splat(element, &[], end)?;
    let is_limit_carried = plan.chance(40);
    if is_limit_carried && direction != Ne && plan.chance(70) {
        let extra = s.decision().and_then(|decision| s.convert(decision, element))?;
        limit = s.binary(Add, limit, extra)?;
    }
    let nested = plan.chance(12).then(|| plan.within(1..=carried.len() + 2));
    let initial = [&[s.splat(element, &[], start)?, limit], &carried[..]].concat();
    let initial = s.pack(&initial, nested)?;
    let condition = s.callee("condition", [s.shape(initial)], |s, state| {
        let state = s.unpack(state[0]);
        let limit = if is_limit_carried { state[1] } else { s.splat(element, &[], end)? };
        let goes_on = match plan.chance(85) {
            true => s.compare(direction, state[0], limit)?,
            false => s.compare(direction.swapped(), limit, state[0])?,
        };
        if plan.chance(88) {
            return Some(goes_on);
        }
        s.grow_from(&state[2..]);
        s.decision().and_then(|decision| s.binary(And, goes_on, decision))
    })?;
    let body = s.callee("body", [s.shape(initial)], |s, state| {
        let state = s.unpack(state[0]);
        let counter = s.with_number(Add, state[0], step)?;
        s.counter = Some(plan.pick(&[state[0], state[0], state[0], counter]));
        s.pool.extend(s.counter.filter(|_| plan.chance(40)));
        s.grow_from(&state[2..]);
        let next = [&[counter, state[1]], &s.successors(&state[2..])?[..]].concat();
        s.pack(&next, nested)
    })?;
    let last = s.add(Op::While { condition, body }, &[initial])?;
    let wanted = |&(position, _): &(usize, Id)| position == 2 || plan.chance(if position < 2 { 10 } else { 75 });
    let results: Vec<Id> = s.unpack(last).into_iter().enumerate().filter(wanted).map(|(_, x)| x).collect();
    s.add(Op::Tuple, &results)
}

/// A loop as `lax.scan` writes it. Each trip takes a row of one array, works on that alone, stores the outcome as a row of
/// another, and adds it to a total.
pub fn over_rows(s: &mut Scope) -> Option<Id> {
    let (plan, x) = (s.plan, s.pick().filter(|&x| s.depth == 0 && s.count(x) <= 40)?);
    let (trips, element, is_reversed) =
        (plan.pick(&[16, 20, 33, 48]), plan.pick(&[S32, S32, S64, U8]), plan.chance(25));
    let (sizes, outcome) = (s.sizes(x), plan.element());
    let stacked = |rows: usize| [&[rows], &sizes[..]].concat();
    let state = [
        s.splat(element, &[], 0)?,
        s.fresh(s.element(x), &stacked(trips), plan.flavor())?,
        x,
        s.splat(outcome, &stacked(trips), 0)?,
        s.splat(outcome, &sizes, 0)?,
    ];
    let initial = s.add(Op::Tuple, &state)?;
    let condition = s.callee("condition", [s.shape(initial)], |s, state| {
        let (counter, limit) = (s.unpack(state[0])[0], s.splat(element, &[], trips as i64)?);
        s.compare(Lt, counter, limit)
    })?;
    let body = s.callee("body", [s.shape(initial)], |s, state| {
        let [counter, rows, fixed, stack, total] = s.unpack(state[0])[..] else { return None };
        let (last, zero) = (s.splat(element, &[], trips as i64 - 1)?, s.splat(element, &[], 0)?);
        let mut starts = vec![zero; sizes.len() + 1];
        starts[0] = if is_reversed { s.binary(Subtract, last, counter)? } else { counter };
        let row = s.add(Op::DynamicSlice { sizes: stacked(1).into() }, &[&[rows], &starts[..]].concat())?;
        let row = s.reshape(row, &sizes)?;
        s.counter = Some(counter);
        s.pool.extend([fixed, row]);
        s.grow(plan.within(3..=10));
        let result = s.result(&s.shape(total))?;
        let row = s.reshape(result, &stacked(1))?;
        let stack = s.add(Op::DynamicUpdateSlice, &[&[stack, row], &starts[..]].concat())?;
        let next = [s.with_number(Add, counter, 1)?, rows, fixed, stack, s.binary(Add, total, result)?];
        s.add(Op::Tuple, &next)
    })?;
    let last = s.add(Op::While { condition, body }, &[initial]).map(|last| s.unpack(last))?;
    s.add(Op::Tuple, &last[3..])
}

/// A `conditional`. Its branches update what they are given, or each take something else.
pub fn branch(s: &mut Scope) -> Option<Id> {
    let plan = s.plan;
    let given = s.may_nest().then(|| s.several())??;
    let shapes: Vec<Shape> = given.iter().map(|&x| s.shape(x)).collect();
    let count = plan.pick(&[1, 2, 2, 2, 2, 3, 4]);
    let selector = if count == 2 && plan.chance(75) { s.decision()? } else { positions(s, S32, &[], count - 1)? };
    let (mut operands, mut branches, is_bare) = (vec![selector], Vec::new(), given.len() == 1 && plan.chance(50));
    for _ in 0..count {
        let is_update = plan.chance(70);
        let values = if is_update { given.clone() } else { s.several()? };
        let operand = if is_bare && values.len() == 1 { values[0] } else { s.add(Op::Tuple, &values)? };
        operands.push(operand);
        branches.push(s.callee("branch", [s.shape(operand)], |s, operand| {
            let values = s.unpack(operand[0]);
            s.grow_from(&values);
            let results =
                if is_update { s.successors(&values) } else { shapes.iter().map(|it| s.result(it)).collect() }?;
            if is_bare { Some(results[0]) } else { s.add(Op::Tuple, &results) }
        })?);
    }
    s.add(Op::Conditional(branches.into()), &operands)
}

/// Two calls of one computation, of which the second may take the results of the first.
pub fn call(s: &mut Scope) -> Option<Id> {
    let given = s.may_nest().then(|| s.several())??;
    let callee = s.callee("function", given.iter().map(|&x| s.shape(x)).collect::<Vec<_>>(), |s, parameters| {
        s.grow_from(parameters);
        s.successors(parameters).and_then(|results| s.add(Op::Tuple, &results))
    })?;
    let first = s.add(Op::Call(callee), &given)?;
    let results = s.unpack(first);
    if s.plan.chance(50) { Some(first) } else { s.add(Op::Call(callee), &results) }
}

pub fn scan(s: &mut Scope) -> Option<Id> {
    let (plan, (x, dimension)) = (s.plan, s.pick_axis().filter(|_| s.may_nest() && s.plan.is_extended())?);
    let mut sizes: Axes = s.sizes(x);
    if sizes.remove(dimension) > 40 {
        return None;
    }
    let carry = s.value(plan.element(), &sizes)?;
    let slice = Shape::from(ArrayShape::fixed(s.element(x), &sizes));
    let to_apply = s.callee("step", [slice, s.shape(carry)], |s, parameters| {
        s.grow_from(parameters);
        s.successors(parameters).and_then(|results| s.add(Op::Tuple, &results))
    })?;
    s.add(Op::Scan { dimension, num_carries: 1, is_reverse: plan.chance(30), to_apply }, &[x, carry])
}
