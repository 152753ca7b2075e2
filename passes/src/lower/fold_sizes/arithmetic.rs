//! Elementwise ops on formulas.

use std::rc::Rc;

use hlolift_ir::BinaryOp::{Add, And, Divide, Maximum, Minimum, Multiply, Remainder, Subtract};
use hlolift_ir::{
    ArrayShape, BinaryOp, Builder, Direction, ElementType, Facts, Formula, Instruction, InstructionId as Id, Op,
    UnaryOp,
};

use super::known::{Entry, Knowledge};
use crate::simplifier::integer_range;

impl Knowledge {
    pub(super) fn elementwise(
        &self,
        builder: &Builder<'_>,
        facts: &Facts,
        Instruction { op, operands, .. }: &Instruction,
        array: &ArrayShape,
    ) -> Option<Rc<[Entry]>> {
        if let (Op::Select, 0) = (op, array.rank())
            && let Some(entry) = (Idioms { builder, known: self, facts }).rounded_down(operands)
        {
            return entry.formula.is_tractable().then(|| [entry].into());
        }
        let fits = |&id: &Id| builder[id].shape.as_array().is_some_and(|it| it.rank() == 0 || it.dims == array.dims);
        let known: Vec<_> = operands.iter().map(|id| self.entries(*id).filter(|_| fits(id))).collect();
        let entry = |position: usize| {
            let operands = known.iter().map(|entries| entries.as_ref().map(|it| &it[position % it.len()]));
            apply(op, array.element, facts, &operands.collect::<Vec<_>>())
        };
        (0..array.count()?).map(entry).collect()
    }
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
        &Op::Compare { direction, .. } => i32::from(decide(direction, facts, operand(0) - operand(1))?).into(),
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

/// Whether `difference direction 0` holds, if that is the same at every call.
fn decide(direction: Direction, facts: &Facts, difference: Formula) -> Option<bool> {
    let (least, most) = facts.range(&difference);
    let (always, never) = match direction {
        Direction::Lt | Direction::Ge => (most < 0, least >= 0),
        Direction::Le | Direction::Gt => (most <= 0, least > 0),
        Direction::Eq | Direction::Ne => (least == 0 && most == 0, least > 0 || most < 0),
    };
    (always || never).then_some(always == matches!(direction, Direction::Lt | Direction::Le | Direction::Eq))
}

/// Recognises how NumPy's `//` and `%` are written with HLO's division, whatever the sign of the dividend.
struct Idioms<'a, 'm> {
    builder: &'a Builder<'m>,
    known: &'a Knowledge,
    facts: &'a Facts,
}

impl Idioms<'_, '_> {
    /// With `q = a / d`, `r = a % d` and a positive `d`:
    ///
    /// ```text
    /// select(sign(a) != 1 && r != 0, q - 1, q)    is    a // d
    /// select((r < 0) != false && r != 0, r + d, r)    is    a - d * (a // d)
    /// ```
    ///
    /// The test of the sign may have been folded away if `a` is never positive, as in a division that rounds up.
    fn rounded_down(&self, select: &[Id]) -> Option<Entry> {
        let (condition, corrected, plain) = (select[0], select[1], select[2]);
        let is_quotient = self.binary(plain, Divide).is_some();
        let [a, d] = self.binary(plain, if is_quotient { Divide } else { Remainder })?;
        let (dividend, divisor) = (self.known.scalar(a)?, self.number(d).filter(|&divisor| divisor > 0)?);
        let is_rest = |id| self.binary(id, Remainder).is_some_and(|[x, y]| x == a && self.number(y) == Some(divisor));

        let is_inexact = |id| self.compared(id, Direction::Ne, 0).is_some_and(is_rest);
        let is_negative = |id| self.compared(id, Direction::Lt, 0).is_some_and(is_rest);
        let is_sign = |id: Id| self.builder[id].op == Op::Unary(UnaryOp::Sign) && self.builder[id].operands[0] == a;
        let tests_sign = |id| {
            is_negative(id)
                || self.compared(id, Direction::Ne, 0).is_some_and(is_negative)
                || self.compared(id, Direction::Ne, 1).is_some_and(is_sign)
        };
        let is_never_positive = dividend.formula.is_tractable() && self.facts.range(&dividend.formula).1 <= 0;
        let is_condition = match self.binary(condition, And) {
            Some([sign, rest]) => {
                is_inexact(rest) && (tests_sign(sign) || is_never_positive && self.number(sign) == Some(1))
            }
            None => is_inexact(condition) && is_never_positive,
        };
        let (correction, by) = if is_quotient { (Subtract, 1) } else { (Add, divisor) };
        let is_corrected = |[from, step]: [Id; 2]| from == plain && self.number(step) == Some(by);
        (is_condition && self.binary(corrected, correction).is_some_and(is_corrected)).then(|| {
            let quotient = dividend.formula.clone() / divisor;
            let formula = if is_quotient { quotient } else { dividend.formula - quotient * divisor };
            Entry { formula, is_certain: dividend.is_certain }
        })
    }

    fn binary(&self, id: Id, op: BinaryOp) -> Option<[Id; 2]> {
        self.builder[id].operands[..].try_into().ok().filter(|_| self.builder[id].op == Op::Binary(op))
    }

    /// What is compared with a number.
    fn compared(&self, id: Id, wanted: Direction, number: i128) -> Option<Id> {
        match (&self.builder[id].op, &self.builder[id].operands[..]) {
            (&Op::Compare { direction, .. }, &[x, y]) if direction == wanted && self.number(y)? == number => Some(x),
            _ => None,
        }
    }

    fn number(&self, id: Id) -> Option<i128> {
        self.known.scalar(id).filter(|entry| entry.is_certain && entry.formula.is_tractable())?.formula.constant()
    }
}
