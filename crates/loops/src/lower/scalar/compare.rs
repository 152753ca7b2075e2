//! Comparisons, and the integers that put real numbers in their total order.

use hlolift_ir::{Direction, ElementType};

use super::{Element, is_narrow_float, width, working_type};
use crate::build::Builder;
use crate::{Binary, Relation, Unary, Value};

impl Builder {
    pub(in crate::lower) fn compare_op(
        &mut self,
        direction: Direction,
        total_order: bool,
        x: Element,
        y: Element,
    ) -> Value {
        if matches!(direction, Direction::Gt | Direction::Ge) {
            return self.compare_op(direction.swapped(), total_order, y, x);
        }
        if x.ty == ElementType::Pred {
            let not_x = self.unary(Unary::Not, x.re);
            return match direction {
                Direction::Eq => self.xor(not_x, y.re),
                Direction::Ne => self.xor(x.re, y.re),
                Direction::Lt => self.and(not_x, y.re),
                _ => self.or(not_x, y.re),
            };
        }
        let is_unsigned = x.ty.is_unsigned() && width(x.ty) >= 32;
        let relation = match direction {
            Direction::Eq => Relation::Equal,
            Direction::Ne => Relation::NotEqual,
            Direction::Lt if is_unsigned => Relation::LessUnsigned,
            Direction::Lt => Relation::Less,
            _ if is_unsigned => Relation::AtMostUnsigned,
            _ => Relation::AtMost,
        };
        if let (Some(x_im), Some(y_im)) = (x.im, y.im) {
            // The real parts decide, unless they are equal.
            let (are_tied, by_re, by_im) =
                (self.equal(x.re, y.re), self.compare(relation, x.re, y.re), self.compare(relation, x_im, y_im));
            return self.select(are_tied, by_im, by_re);
        }
        let [a, b] = [x, y].map(|operand| match operand.ty {
            ty if ty.is_float() && total_order => self.signed_rank(operand),
            ty => self.convert(operand, working_type(ty)).re,
        });
        self.compare(relation, a, b)
    }

    /// An unsigned integer whose order is the total order of a real number.
    pub(in crate::lower) fn rank(&mut self, x: Element) -> Value {
        let signed = match x.ty {
            ElementType::Pred => return self.convert(x, ElementType::U8).re,
            ty if ty.is_unsigned() => return x.re,
            ty if ty.is_float() => self.signed_rank(x),
            _ => x.re,
        };
        self.with(Binary::Xor, signed, 1 << (self.kind(signed).bits() - 1))
    }

    /// The bits of a float, with the magnitude reversed if it is negative.
    fn signed_rank(&mut self, x: Element) -> Value {
        // The bits of a minifloat need not be in that order, and widening keeps the place of a NaN.
        let x = if x.ty.is_minifloat() { self.convert(x, ElementType::F32) } else { x };
        let bits = if is_narrow_float(x.ty) { self.sign_extend(x.re, 16) } else { self.bits_of(x) };
        let sign = self.with(Binary::ShiftRight, bits, i64::from(self.kind(bits).bits()) - 1);
        let reversal = self.with(Binary::And, sign, i64::MAX >> (64 - width(x.ty)));
        self.xor(bits, reversal)
    }
}
