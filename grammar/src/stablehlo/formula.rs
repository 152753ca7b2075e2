//! Elementwise instructions, written as arithmetic.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

use hlolift_ir::{BinaryOp, Builder, Direction, ElementType, Error, InstructionId, Op, Result, UnaryOp};

use crate::emit::Emit;

/// Where the instructions of a formula go. Operators cannot fail, so it keeps the first error for the end.
pub struct Formula<'a, 'm> {
    builder: RefCell<&'a mut Builder<'m>>,
    error: RefCell<Option<Error>>,
}

/// An array in a formula. A number beside it takes its element type.
#[derive(Clone, Copy)]
pub struct Term<'f> {
    formula: &'f dyn Record,
    id: InstructionId,
    pub element: ElementType,
}

/// Hides the lifetimes of a [`Formula`] from its terms.
trait Record {
    fn record(&self, step: &dyn Fn(&mut Builder) -> Result<InstructionId>) -> Option<(InstructionId, ElementType)>;
}

impl Record for Formula<'_, '_> {
    fn record(&self, step: &dyn Fn(&mut Builder) -> Result<InstructionId>) -> Option<(InstructionId, ElementType)> {
        let builder = &mut **self.builder.borrow_mut();
        let made = step(builder).and_then(|id| Ok((id, builder.array(id)?.element)));
        made.map_err(|error| _ = self.error.borrow_mut().get_or_insert(error)).ok()
    }
}

impl<'a, 'm> Formula<'a, 'm> {
    /// Adds the instructions that `formula` computes from some arrays.
    pub fn apply<const N: usize>(
        builder: &'a mut Builder<'m>,
        operands: [InstructionId; N],
        formula: impl for<'f> FnOnce([Term<'f>; N]) -> Term<'f>,
    ) -> Result<InstructionId> {
        let this = Self { builder: RefCell::new(builder), error: RefCell::new(None) };
        let terms = operands.map(|id| Term { formula: &this, id, element: ElementType::Pred }.then(|_| Ok(id)));
        let result = formula(terms).id;
        this.error.into_inner().map_or(Ok(result), Err)
    }
}

/// A term, or a number.
pub trait Operand<'f>: Copy {
    fn beside(self, other: Term<'f>) -> Term<'f>;
}

impl<'f> Operand<'f> for Term<'f> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'f> Operand<'f> for f64 {
    fn beside(self, other: Term<'f>) -> Term<'f> {
        other.then(|builder| builder.float(other.element, self))
    }
}

impl<'f> Term<'f> {
    fn then(self, step: impl Fn(&mut Builder) -> Result<InstructionId>) -> Self {
        self.formula.record(&step).map_or(self, |(id, element)| Self { id, element, ..self })
    }

    pub fn integer(self, value: i64) -> Self {
        self.then(|builder| builder.integer(self.element, value))
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        self.then(|builder| builder.emit(Op::Unary(op), &[self.id]))
    }

    pub fn binary(self, op: BinaryOp, other: impl Operand<'f>) -> Self {
        let other = other.beside(self);
        self.then(|builder| builder.emit(Op::Binary(op), &[self.id, other.id]))
    }

    pub fn is(self, direction: Direction, other: impl Operand<'f>) -> Self {
        let other = other.beside(self);
        self.then(|builder| builder.emit(Op::Compare { direction, total_order: false }, &[self.id, other.id]))
    }

    /// This, but `other` where the condition holds.
    pub fn unless(self, condition: Self, other: impl Operand<'f>) -> Self {
        let other = other.beside(self);
        self.then(|builder| builder.emit(Op::Select, &[condition.id, other.id, self.id]))
    }

    pub fn convert(self, element: ElementType) -> Self {
        self.then(|builder| builder.convert(self.id, element))
    }

    pub fn bitcast(self, element: ElementType) -> Self {
        self.then(|builder| {
            builder.emit_shaped(Op::BitcastConvert, &[self.id], builder.array(self.id)?.with_element(element))
        })
    }

    /// The polynomial in this term with the given coefficients, from the constant one up.
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        let (&highest, others) = coefficients.split_last().expect("a polynomial has a coefficient");
        others.iter().rfold(highest.beside(self), |sum, &coefficient| sum * self + coefficient)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'f, T: Operand<'f>> $trait<T> for Term<'f> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(BinaryOp::$op, other)
            }
        }

        impl<'f> $trait<Term<'f>> for f64 {
            type Output = Term<'f>;

            fn $method(self, other: Term<'f>) -> Term<'f> {
                self.beside(other).binary(BinaryOp::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, BitAnd bitand And, BitOr bitor Or);

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::Negate)
    }
}
