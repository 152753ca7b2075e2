//! Recognising arrays of evenly spaced integers, such as the indices of `x[1::2]`.

use std::ops::RangeInclusive;

use hlolift_ir::{BinaryOp, InstructionId as Id, Op};

use crate::simplifier::{Simplifier, integer_range};

/// How many instructions deep the search goes.
const DEPTH: usize = 5;

/// The integers `start + step * i`, for each row-major position `i` below `count`. None of them wraps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Progression {
    pub start: i128,
    pub step: i128,
    pub count: usize,
}

impl Progression {
    pub fn of(s: &Simplifier<'_>, x: Id) -> Option<Self> {
        Self::search(s, x, DEPTH)
    }

    /// The least and the greatest.
    pub fn bounds(self) -> RangeInclusive<i128> {
        let last = self.start.saturating_add(self.step.saturating_mul(self.count as i128 - 1));
        self.start.min(last)..=self.start.max(last)
    }

    fn search(s: &Simplifier<'_>, x: Id, depth: usize) -> Option<Self> {
        let (op, operands) = s.producer(x).filter(|_| s.element(x).is_integer())?;
        let count = s.count(x);
        let operand = |position: usize| {
            Self::search(s, operands[position], depth.checked_sub(1)?).filter(|inner| inner.count == count)
        };
        let (start, step) = match op {
            _ if count == 0 => return None,
            Op::Constant(literal) => {
                let start = literal.integer(0)?;
                let step = literal.integer(1).map_or(0, |second| second - start);
                (2..count).all(|at| literal.integer(at) == Some(start + step * at as i128)).then_some((start, step))?
            }
            Op::Broadcast { .. } => (s.as_integer(x)?, 0),
            Op::Iota { .. } if s.rank(x) == 1 => (0, 1),
            Op::Reshape | Op::Convert => operand(0).map(|inner| (inner.start, inner.step))?,
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract)) => {
                let (a, b, sign) = (operand(0)?, operand(1)?, if *op == BinaryOp::Add { 1 } else { -1 });
                (a.start + sign * b.start, a.step + sign * b.step)
            }
            Op::Binary(BinaryOp::Multiply) => {
                let (factor, inner) = (s.as_integer(operands[1])?, operand(0)?);
                (inner.start.checked_mul(factor)?, inner.step.checked_mul(factor)?)
            }
            _ => return None,
        };
        let progression = Self { start, step: if count == 1 { 0 } else { step }, count };
        let (bounds, range) = (progression.bounds(), integer_range(s.element(x)));
        (range.contains(bounds.start()) && range.contains(bounds.end())).then_some(progression)
    }
}
