//! Recognising arrays of evenly spaced integers, such as the indices of `x[1::2]`.

use std::ops::RangeInclusive;

use hlolift_ir::{BinaryOp, Op};

use crate::query::integer_range;
use crate::rewriter::{Size, Value, volume};

/// How many instructions deep the search goes.
const DEPTH: usize = 5;

/// The integers `start + step * i`, for each row-major position `i` below `count`. None of them wraps.
#[derive(Clone, Copy)]
pub(super) struct Progression<'r> {
    pub start: i128,
    pub step: i128,
    pub count: Size<'r>,
}

impl<'r> Progression<'r> {
    pub fn of(x: Value<'r>) -> Option<Self> {
        Self::search(x, DEPTH)
    }

    /// The least and the greatest.
    pub fn bounds(self) -> RangeInclusive<i128> {
        let last = self.start.saturating_add(self.step.saturating_mul(self.count.range().1 - 1));
        self.start.min(last)..=self.start.max(last)
    }

    fn search(x: Value<'r>, depth: usize) -> Option<Self> {
        let (op, operands) = x.producer().filter(|_| x.element().is_integer() && !x.is_empty())?;
        let count = volume(&x.sizes())?;
        let operand =
            |position: usize| Self::search(operands[position], depth.checked_sub(1)?).filter(|it| it.count == count);
        let (start, step) = match op {
            Op::Constant(literal) => {
                let start = literal.integer(0)?;
                let step = literal.integer(1).map_or(0, |second| second - start);
                (2..literal.count())
                    .all(|at| literal.integer(at) == Some(start + step * at as i128))
                    .then_some((start, step))?
            }
            Op::Broadcast { .. } => (x.as_integer()?, 0),
            Op::Iota { .. } if x.rank() == 1 => (0, 1),
            Op::Reshape | Op::Convert => operand(0).map(|inner| (inner.start, inner.step))?,
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract)) => {
                let (a, b, sign) = (operand(0)?, operand(1)?, if *op == BinaryOp::Add { 1 } else { -1 });
                (a.start + sign * b.start, a.step + sign * b.step)
            }
            Op::Binary(BinaryOp::Multiply) => {
                let (factor, inner) = (operands[1].as_integer()?, operand(0)?);
                (inner.start.checked_mul(factor)?, inner.step.checked_mul(factor)?)
            }
            _ => return None,
        };
        let progression = Self { start, step: if count.is(1) { 0 } else { step }, count };
        let (bounds, range) = (progression.bounds(), integer_range(x.element()));
        (range.contains(bounds.start()) && range.contains(bounds.end())).then_some(progression)
    }
}
