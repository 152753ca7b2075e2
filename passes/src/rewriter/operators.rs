//! Operators on arrays. The right operand may be a number or a size, which takes the type of the left.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use hlolift_ir::{BinaryOp, Direction, ElementType, Op, UnaryOp};

use super::{Size, Value};

pub(crate) trait Operand<'r> {
    fn beside(self, left: Value<'r>) -> Value<'r>;
}

impl<'r> Operand<'r> for Value<'r> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'r> Operand<'r> for i64 {
    fn beside(self, left: Value<'r>) -> Value<'r> {
        match left.element() {
            ElementType::S64 => left.graph.scalar(self),
            element => left.graph.splat(element, self.into(), &[]),
        }
    }
}

impl<'r> Operand<'r> for Size<'r> {
    fn beside(self, left: Value<'r>) -> Value<'r> {
        self.constant().map_or_else(|| left.graph.scalar(self).convert(left.element()), |number| number.beside(left))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<'r, T: Operand<'r>> $name<T> for Value<'r> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(BinaryOp::$op, other.beside(self))
            }
        }
    )*};
}

operators!(
    Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Remainder,
    BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl ShiftLeft, Shr shr ShiftRightLogical
);

impl Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::Negate)
    }
}

impl Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}

impl<'r> Value<'r> {
    pub fn compare(self, direction: Direction, other: impl Operand<'r>) -> Self {
        let op = Op::Compare { direction, total_order: false };
        self.graph.elementwise(op, &[self, other.beside(self)], ElementType::Pred)
    }

    pub fn equals(self, other: impl Operand<'r>) -> Self {
        self.compare(Direction::Eq, other)
    }
}
