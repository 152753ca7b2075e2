//! Elementwise steps.

use hlolift_ir::BinaryOp::{self, *};
use hlolift_ir::{Axes, Direction, ElementType, InstructionId as Id, Op, UnaryOp};
use itertools::Itertools;
use strum::VariantArray;

use super::scope::{Scope, scalars};
use crate::data::Flavor;

/// A value that an elementwise op can pair with `x`, perhaps by implicit broadcasting.
fn partner(s: &mut Scope, x: Id, element: ElementType) -> Option<Id> {
    let (plan, mut sizes) = (s.plan, s.sizes(x));
    if plan.is_extended() && plan.chance(12) {
        let kept = &sizes[plan.within(0..=sizes.len())..];
        sizes = kept.iter().map(|&size| if plan.chance(30) { 1 } else { size }).collect::<Axes>();
    }
    s.value(element, &sizes)
}

/// The first of the ops, in random order, that takes the operands.
fn any_of<T: Copy>(s: &mut Scope, choices: &[T], op: fn(T) -> Op, operands: &[Id]) -> Option<Id> {
    s.plan.shuffled(0..choices.len()).into_iter().find_map(|choice| s.add(op(choices[choice]), operands))
}

fn binary(s: &mut Scope, ops: &[BinaryOp]) -> Option<Id> {
    let x = s.pick()?;
    let y = partner(s, x, s.element(x))?;
    let operands = if s.plan.chance(70) { [x, y] } else { [y, x] };
    any_of(s, ops, Op::Binary, &operands)
}

pub fn arithmetic(s: &mut Scope) -> Option<Id> {
    binary(s, &[Add, Add, Add, Subtract, Subtract, Multiply, Multiply, Maximum, Minimum, Xor])
}

pub fn any_binary(s: &mut Scope) -> Option<Id> {
    binary(s, BinaryOp::VARIANTS)
}

pub fn unary(s: &mut Scope) -> Option<Id> {
    use UnaryOp::{Abs, Digamma, Exponential, Lgamma, Negate, Not, Tanh};
    let x = s.pick()?;
    let ops = if s.plan.chance(30) { &[Abs, Negate, Not, Exponential, Tanh] } else { UnaryOp::VARIANTS };
    // XLA has the gamma functions only as custom calls.
    let ops = ops.iter().copied().filter(|op| s.plan.is_extended() || !matches!(op, Lgamma | Digamma)).collect_vec();
    any_of(s, &ops, Op::Unary, &[x])
}

pub fn fma(s: &mut Scope) -> Option<Id> {
    // XLA has it for no narrower type.
    let least = if s.plan.is_extended() { 1 } else { 4 };
    let x = s.pick_where(|shape| shape.element.is_float() && shape.element.bytes() >= least)?;
    let mut operands = [x, partner(s, x, s.element(x))?, partner(s, x, s.element(x))?];
    operands.rotate_left(s.plan.within(0..=2));
    s.add(Op::Fma, &operands)
}

fn test(s: &mut Scope, x: Id) -> Option<Id> {
    let (plan, element) = (s.plan, s.element(x));
    let y = partner(s, x, element)?;
    let direction = plan.pick(if element.is_complex() { &[Direction::Eq, Direction::Ne] } else { Direction::VARIANTS });
    s.add(Op::Compare { direction, total_order: element.is_float() && plan.chance(10) }, &[x, y])
}

pub fn compare(s: &mut Scope) -> Option<Id> {
    test(s, s.pick()?)
}

pub fn select(s: &mut Scope) -> Option<Id> {
    let x = s.pick()?;
    let y = partner(s, x, s.element(x))?;
    let condition = match s.plan.within(0..=2) {
        0 => test(s, x)?,
        1 => s.value(s.plan.element(), &s.sizes(x)).and_then(|other| test(s, other))?,
        _ => partner(s, x, ElementType::Pred)?,
    };
    s.add(Op::Select, &[condition, x, y])
}

pub fn clamp(s: &mut Scope) -> Option<Id> {
    let x = s.pick_where(|shape| !shape.element.is_complex())?;
    let sizes = if s.plan.chance(50) { s.sizes(x) } else { Axes::new() };
    let operands = [s.value(s.element(x), &sizes)?, x, s.value(s.element(x), &sizes)?];
    s.add(Op::Clamp, &operands)
}

pub fn convert(s: &mut Scope) -> Option<Id> {
    let (plan, x) = (s.plan, s.pick()?);
    let element = if plan.chance(50) { plan.element() } else { plan.any_element() };
    s.shaped(Op::Convert, &[x], element, &s.sizes(x))
}

pub fn stochastic_convert(s: &mut Scope) -> Option<Id> {
    let (plan, x) = (s.plan, s.pick_where(|shape| shape.element.is_float())?);
    let word = ElementType::VARIANTS.iter().find(|it| it.is_unsigned() && it.bits() == s.element(x).bits())?;
    let random = s.fresh(*word, &s.sizes(x), Flavor::Full).filter(|_| plan.is_extended())?;
    let element = plan.any(ElementType::VARIANTS.iter().copied().filter(|it| it.is_integer()))?;
    s.shaped(Op::StochasticConvert, &[x, random], element, &s.sizes(x))
}

/// The ops that see how a number is stored.
pub fn bits(s: &mut Scope) -> Option<Id> {
    let (plan, mut x) = (s.plan, s.pick()?);
    if plan.chance(30) {
        let (exponent_bits, mantissa_bits) = (plan.pick(&[1, 2, 4, 5, 8, 11]), plan.pick(&[0, 1, 3, 7, 10, 23, 52]));
        return s.add(Op::ReducePrecision { exponent_bits, mantissa_bits }, &[x]);
    }
    let (element, mut sizes) = (plan.any_element(), s.sizes(x));
    let (from, to) = (s.element(x).bits() as usize, element.bits() as usize);
    if from > to {
        sizes.push(from / to);
    } else if from < to {
        sizes.pop();
        x = s.fit(x, &[&sizes[..], &[to / from]].concat())?;
    }
    s.shaped(Op::BitcastConvert, &[x], element, &sizes)
}

pub fn map(s: &mut Scope) -> Option<Id> {
    let (plan, x) = (s.plan, s.pick()?);
    let y = s.value(plan.element(), &s.sizes(x))?;
    let to_apply = s.callee("each", scalars([s.element(x), s.element(y)]), |s, parameters| {
        let y = s.convert(parameters[1], s.element(parameters[0]))?;
        s.pool.extend([y, parameters[0]]);
        for _ in 0..plan.within(1..=3) {
            let value = plan.pick(&[arithmetic, arithmetic, unary, select])(s)?;
            s.pool.push(value);
        }
        s.pool.last().copied()
    })?;
    s.add(Op::Map { to_apply }, &[x, y])
}
