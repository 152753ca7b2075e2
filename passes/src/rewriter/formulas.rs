//! Elementwise ops on formulas.

use std::rc::Rc;

use hlolift_ir::BinaryOp::{Add, And, Divide, Maximum, Minimum, Multiply, Remainder, Subtract};
use hlolift_ir::{Direction, ElementType, Facts, Formula, Op, UnaryOp};

use super::Value;
use super::known::Entry;
use crate::query::integer_range;

pub(super) fn elementwise(node: Value) -> Option<Rc<[Entry]>> {
    if let (Op::Select, 0) = (node.op, node.rank())
        && let Some(entry) = rounded_down(node)
    {
        return entry.formula.is_tractable().then(|| [entry].into());
    }
    let fits = |x: &Value| x.rank() == 0 || x.array().dims == node.array().dims;
    let known: Vec<_> = node.operands.iter().map(|x| x.entries().filter(|_| fits(x))).collect();
    let entry = |position: usize| {
        let operands = known.iter().map(|entries| entries.map(|it| &it[position % it.len()]));
        apply(node.op, node.element(), &node.graph.rewriter.facts(), &operands.collect::<Vec<_>>())
    };
    (0..node.count()?).map(entry).collect()
}

/// One element of the result, from those of the operands that are known.
fn apply(op: &Op, element: ElementType, facts: &Facts, operands: &[Option<&Entry>]) -> Option<Entry> {
    let number = |entry: &Entry| entry.formula.constant();
    match (op, operands) {
        (Op::Select, &[Some(condition), on_true, on_false]) => {
            let chosen = if number(condition)? != 0 { on_true } else { on_false }?;
            return Some(Entry { is_certain: chosen.is_certain && condition.is_certain, ..chosen.clone() });
        }
        (Op::Binary(And), _) if element == ElementType::Pred => {
            let decisive = operands.iter().flatten().find(|entry| number(entry) == Some(0));
            if let Some(&entry) = decisive {
                return Some(entry.clone());
            }
        }
        _ => {}
    }
    let is_certain = operands.iter().all(|entry| entry.is_some_and(|entry| entry.is_certain));
    let formulas = operands.iter().map(|entry| Some((*entry)?.formula.clone())).collect::<Option<Vec<_>>>()?;
    let formula = formulas.iter().all(Formula::is_tractable).then(|| meaning(op, element, facts, &formulas))??;
    let formula = Some(formula).filter(Formula::is_tractable).map(|formula| facts.simplify(&formula))?;

    let may_wrap = matches!(op, Op::Convert | Op::Unary(_) | Op::Binary(Add | Subtract | Multiply));
    let ((least, most), range) = (facts.range(&formula), integer_range(element));
    let fits = !may_wrap || range.contains(&least) && range.contains(&most);
    // A number that does wrap is left to the call.
    (fits || least != most).then_some(Entry { formula, is_certain: is_certain && fits })
}

fn meaning(op: &Op, element: ElementType, facts: &Facts, operands: &[Formula]) -> Option<Formula> {
    let is_natural = |x: &Formula| facts.range(x).0 >= 0;
    let operand = |number: usize| operands[number].clone();
    let divisor = || operands[1].constant().filter(|&divisor| divisor > 0 && is_natural(&operands[0]));
    Some(match op {
        &Op::Compare { direction, .. } => {
            let (least, most) = facts.range(&(operand(0) - operand(1)));
            i32::from(decide(direction, least, most)?).into()
        }
        Op::Binary(And) if element == ElementType::Pred => operand(0) * operand(1),
        _ if element == ElementType::Pred => return None,
        Op::Convert => operand(0),
        Op::Unary(UnaryOp::Negate) => -operand(0),
        Op::Unary(UnaryOp::Abs) => operand(0).greater(-operand(0)),
        Op::Unary(UnaryOp::Sign) => operand(0).greater(-1).lesser(1),
        Op::Binary(Add) => operand(0) + operand(1),
        Op::Binary(Subtract) => operand(0) - operand(1),
        Op::Binary(Multiply) => operand(0) * operand(1),
        Op::Binary(Maximum) => operand(0).greater(operand(1)),
        Op::Binary(Minimum) => operand(0).lesser(operand(1)),
        // HLO rounds towards zero, and a formula down.
        Op::Binary(Divide) => operand(0) / divisor()?,
        Op::Binary(Remainder) => operand(0) - operand(0) / divisor()? * operand(1),
        Op::Clamp => operand(1).greater(operand(0)).lesser(operand(2)),
        _ => return None,
    })
}

/// Whether `x direction 0` holds, if that is the same for every `x` in a range.
pub(crate) fn decide(direction: Direction, least: i128, most: i128) -> Option<bool> {
    let (always, never) = match direction {
        Direction::Lt | Direction::Ge => (most < 0, least >= 0),
        Direction::Le | Direction::Gt => (most <= 0, least > 0),
        Direction::Eq | Direction::Ne => (least == 0 && most == 0, least > 0 || most < 0),
    };
    (always || never).then_some(always == matches!(direction, Direction::Lt | Direction::Le | Direction::Eq))
}

/// Recognises how NumPy's `//` and `%` are written with HLO's division, whatever the sign of the dividend. With
/// `q = a / d`, `r = a % d` and a positive `d`:
///
/// ```text
/// select(sign(a) != 1 && r != 0, q - 1, q)    is    a // d
/// select((r < 0) != false && r != 0, r + d, r)    is    a - d * (a // d)
/// ```
///
/// The test of the sign may have been folded away if `a` is never positive, as in a division that rounds up.
fn rounded_down<'r>(select: Value<'r>) -> Option<Entry> {
    let &[condition, corrected, plain] = select.operands else { return None };
    let is_quotient = plain.as_binary(Divide).is_some();
    let (a, d) = plain.as_binary(if is_quotient { Divide } else { Remainder })?;
    let (dividend, divisor) = (a.entry()?, number(d).filter(|&divisor| divisor > 0)?);
    let is_rest = |x: Value<'r>| x.as_binary(Remainder).is_some_and(|(x, y)| x == a && number(y) == Some(divisor));

    let is_inexact = |x| compared(x, Direction::Ne, 0).is_some_and(is_rest);
    let is_negative = |x| compared(x, Direction::Lt, 0).is_some_and(is_rest);
    let tests_sign = |x| {
        is_negative(x)
            || compared(x, Direction::Ne, 0).is_some_and(is_negative)
            || compared(x, Direction::Ne, 1).is_some_and(|sign| sign.as_unary(UnaryOp::Sign) == Some(a))
    };
    let is_never_positive = dividend.formula.is_tractable() && a.graph.rewriter.facts().range(&dividend.formula).1 <= 0;
    let is_condition = match condition.as_binary(And) {
        Some((sign, rest)) => is_inexact(rest) && (tests_sign(sign) || is_never_positive && number(sign) == Some(1)),
        None => is_inexact(condition) && is_never_positive,
    };
    let (correction, by) = if is_quotient { (Subtract, 1) } else { (Add, divisor) };
    let is_corrected =
        corrected.as_binary(correction).is_some_and(|(from, step)| from == plain && number(step) == Some(by));
    (is_condition && is_corrected).then(|| {
        let quotient = dividend.formula.clone() / divisor;
        let formula = if is_quotient { quotient } else { dividend.formula.clone() - quotient * divisor };
        Entry { formula, is_certain: dividend.is_certain }
    })
}

/// What is compared with a number.
fn compared(test: Value, wanted: Direction, bound: i128) -> Option<Value> {
    match (test.op, test.operands) {
        (&Op::Compare { direction, .. }, &[x, y]) if direction == wanted && number(y)? == bound => Some(x),
        _ => None,
    }
}

fn number(x: Value) -> Option<i128> {
    x.entry().filter(|entry| entry.is_certain && entry.formula.is_tractable())?.formula.constant()
}
