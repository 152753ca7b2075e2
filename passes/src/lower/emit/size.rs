//! Arithmetic on sizes, in s64.
//!
//! A size is a constant, plus at most one unknown. Unknowns are interned, so sizes that compare equal
//! are equal at every call, and each has a range, which proves that nothing overflows. No instruction
//! is added until [`Size::value`] asks for one.

use std::ops::{Add, Div, Mul, Sub};

use hlolift_ir::{
    ArrayShape, BinaryOp, Dim, Direction, ElementType, Error, InstructionId, Literal, Op, Result, SizeName, limits,
};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Emitter, Value};

/// An integer that may be known only at the call.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Size<'e> {
    pub(super) emitter: &'e Emitter<'e>,
    pub(super) term: Term,
}

/// A size, apart from its emitter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Term {
    /// A position in [`Arithmetic::unknowns`].
    unknown: Option<usize>,
    offset: i128,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Unknown {
    /// The size of an axis of an instruction's result.
    Extent(InstructionId, usize),
    Named(SizeName),
    /// The value of an s64 scalar.
    Scalar(InstructionId),
    Binary(BinaryOp, Term, Term),
    IfOne {
        test: Term,
        then: Term,
        otherwise: Term,
    },
}

/// The least and the greatest value.
type Range = (i128, i128);

/// The sizes of one computation.
#[derive(Default)]
pub(super) struct Arithmetic {
    unknowns: IndexMap<Unknown, Range, FxBuildHasher>,
    scalars: FxHashMap<Term, InstructionId>,
    vectors: FxHashMap<Vec<Term>, InstructionId>,
}

impl Term {
    pub(super) fn constant(offset: i128) -> Self {
        Self { unknown: None, offset }
    }

    fn without_offset(self) -> Self {
        Self { offset: 0, ..self }
    }
}

impl Arithmetic {
    /// The term for the size of an axis, which the call keeps in range.
    pub(super) fn axis(&mut self, unknown: Unknown) -> Term {
        self.intern(unknown, (0, limits::DYNAMIC_SIZE as i128))
    }

    fn intern(&mut self, unknown: Unknown, range: Range) -> Term {
        Term { unknown: Some(self.unknowns.insert_full(unknown, range).0), offset: 0 }
    }
}

/// A size, or a number that stands for one.
pub(in crate::lower) trait IntoSize<'e> {
    fn into_size(self, emitter: &'e Emitter<'e>) -> Size<'e>;
}

impl<'e> IntoSize<'e> for Size<'e> {
    fn into_size(self, _: &'e Emitter<'e>) -> Self {
        self
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl<'e> IntoSize<'e> for $number {
            fn into_size(self, emitter: &'e Emitter<'e>) -> Size<'e> {
                emitter.checked(Term::constant(self as i128))
            }
        }
    )*};
}

numbers!(i32, i64, usize);

impl<'e> Emitter<'e> {
    /// A number as a size.
    pub fn size(&'e self, number: impl IntoSize<'e>) -> Size<'e> {
        number.into_size(self)
    }

    /// The sizes of a shape that has no operand to take them from.
    pub fn declared_sizes(&'e self, shape: &ArrayShape) -> Result<Vec<Size<'e>>> {
        let size = |&dim| match dim {
            Dim::Fixed(size) => Ok(self.size(size)),
            Dim::Named(name) => Ok(self.checked(self.named(name))),
            _ => Err(self.blame(
                Error::unsupported(format!("nothing decides the sizes of {shape} in advance"))
                    .with_help("give each dynamic size a name that an entry parameter binds"),
            )),
        };
        shape.dims.iter().map(size).collect()
    }

    /// An s64 vector of sizes. Each run of constants in it is one constant.
    pub fn vector(&'e self, sizes: &[Size<'e>]) -> Result<Value<'e>> {
        let terms = sizes.iter().map(|size| size.term).collect_vec();
        if let Some(&id) = self.arithmetic.borrow().vectors.get(&terms) {
            return Ok(self.value(id));
        }
        let part = |run: &[Size<'e>]| match run.iter().map(|size| size.constant()).collect::<Option<Vec<_>>>() {
            Some(numbers) => Ok(self.constant(Literal::new(&[run.len()], &numbers)?)),
            None => run[0].value()?.reshape(&[self.size(1)]),
        };
        let runs = sizes.chunk_by(|left, right| left.constant().is_some() && right.constant().is_some());
        let vector = match runs.map(part).collect::<Result<Vec<_>>>()?[..] {
            [] => part(&[])?,
            [only] => only,
            ref parts => self.add(Op::Concatenate { dimension: 0 }, parts)?,
        };
        self.arithmetic.borrow_mut().vectors.insert(terms, vector.id);
        Ok(vector)
    }

    /// The value of an s64 scalar that is at least 0 and at most `most`.
    pub fn size_of_scalar(&'e self, scalar: Value<'e>, most: i128) -> Size<'e> {
        self.unknown(Unknown::Scalar(scalar.id), (0, most))
    }

    fn named(&self, name: SizeName) -> Term {
        self.arithmetic.borrow_mut().axis(Unknown::Named(name))
    }

    fn unknown(&'e self, unknown: Unknown, range: Range) -> Size<'e> {
        let term = self.arithmetic.borrow_mut().intern(unknown, range);
        self.checked(term)
    }

    /// Every size is made here, so each fits an s64, and the product of two fits the `i128` of a range.
    fn checked(&'e self, term: Term) -> Size<'e> {
        let size = Size { emitter: self, term };
        let (least, most) = size.range();
        if [least, most, term.offset].iter().all(|bound| bound.unsigned_abs() <= i64::MAX as u128) {
            return size;
        }
        let error = self.blame(Error::limit("a size may be too large for 64-bit arithmetic"));
        self.defer(Err(error), Size { emitter: self, term: Term::constant(1) })
    }
}

impl<'e> Size<'e> {
    /// The number, if it is known at compile time.
    pub fn constant(self) -> Option<i64> {
        self.term.unknown.is_none().then_some(self.term.offset as i64)
    }

    /// The number, if it is known at compile time and not negative.
    pub fn fixed(self) -> Option<usize> {
        self.constant()?.try_into().ok()
    }

    /// Whether this is that number at every call.
    pub fn is(self, number: i64) -> bool {
        self.constant() == Some(number)
    }

    /// What a shape can say about an axis of this size.
    pub fn dim(self) -> Dim {
        match (self.fixed(), self.bare_unknown()) {
            (Some(size), _) => Dim::Fixed(size),
            (_, Some(Unknown::Named(name))) => Dim::Named(name),
            (_, Some(Unknown::Extent(id, axis))) => self.emitter.value(id).array().dims[axis],
            _ => Dim::Any,
        }
    }

    /// Whether a shape can say exactly what this size is.
    pub(super) fn is_spelt(self) -> bool {
        matches!(self.dim(), Dim::Fixed(_) | Dim::Named(_))
    }

    /// The greater of this and a number.
    pub fn max(self, floor: i64) -> Self {
        let (floor, (least, most)) = (i128::from(floor), self.range());
        if least >= floor {
            self
        } else if most <= floor {
            self.with(Term::constant(floor))
        } else {
            self.emitter.unknown(Unknown::Binary(BinaryOp::Maximum, self.term, Term::constant(floor)), (floor, most))
        }
    }

    /// How far this many elements reach when they are `step` apart.
    pub fn spread(self, step: usize) -> Self {
        ((self - 1) * step + 1).max(0)
    }

    /// `then` if this is 1, and `otherwise` if it is not.
    pub fn if_one(self, then: Self, otherwise: impl IntoSize<'e>) -> Self {
        let otherwise = self.emitter.size(otherwise);
        if self.is(1) {
            return then;
        }
        if self.constant().is_some() || then == otherwise || (then.is(1) && otherwise == self) {
            return otherwise;
        }
        let (first, second) = (then.range(), otherwise.range());
        let unknown = Unknown::IfOne { test: self.term, then: then.term, otherwise: otherwise.term };
        self.emitter.unknown(unknown, (first.0.min(second.0), first.1.max(second.1)))
    }

    /// The size that two sizes broadcast to. If they do not, it is one of them, and the other is refused.
    pub fn join(self, other: Self) -> Self {
        /// How far back to look for a size among those that were joined before.
        const DEPTH: usize = 4;
        let decides = |size: Self, rest: Self| match size.constant() {
            Some(number) => number != 1,
            None => rest.is(1) || (rest.constant().is_none() && size.is_join_of(rest, DEPTH)),
        };
        if decides(self, other) {
            self
        } else if decides(other, self) {
            other
        } else {
            let (first, second) = (self.with(self.term.min(other.term)), self.with(self.term.max(other.term)));
            first.if_one(second, first)
        }
    }

    fn is_join_of(self, part: Self, depth: usize) -> bool {
        match self.bare_unknown() {
            _ if self == part => true,
            Some(Unknown::IfOne { test, then, otherwise }) if test == otherwise && depth > 0 => {
                [test, then].into_iter().any(|term| self.with(term).is_join_of(part, depth - 1))
            }
            _ => false,
        }
    }

    /// The size as an s64 scalar. Its instructions are added once.
    pub fn value(self) -> Result<Value<'e>> {
        let emitter = self.emitter;
        if let Some(&id) = emitter.arithmetic.borrow().scalars.get(&self.term) {
            return Ok(emitter.value(id));
        }
        let of = |term| self.with(term).value();
        let binary = |op, left, right| emitter.add(Op::Binary(op), &[of(left)?, of(right)?]);
        let extent = |array, dimension| {
            emitter.add_shaped(Op::GetDimensionSize { dimension }, &[array], ArrayShape::scalar(ElementType::S64))
        };
        let (unknown, offset) = (self.term.without_offset(), self.term.offset);
        let value = match self.bare_unknown() {
            None if self.term.unknown.is_none() => emitter.constant(Literal::scalar(offset as i64)),
            None if offset < 0 => binary(BinaryOp::Subtract, unknown, Term::constant(-offset))?,
            None => binary(BinaryOp::Add, unknown, Term::constant(offset))?,
            Some(Unknown::Extent(id, axis)) => extent(emitter.value(id), axis)?,
            Some(Unknown::Named(name)) => match emitter.bearer_of(name) {
                Some((array, axis)) => extent(array, axis)?,
                None => extent(emitter.zeros(ElementType::Pred, &[self])?, 0)?,
            },
            Some(Unknown::Scalar(id)) => emitter.value(id),
            Some(Unknown::Binary(op, left, right)) => binary(op, left, right)?,
            Some(Unknown::IfOne { test, then, otherwise }) => {
                let is_one = of(test)?.compare(Direction::Eq, of(Term::constant(1))?)?;
                emitter.add(Op::Select, &[is_one, of(then)?, of(otherwise)?])?
            }
        };
        emitter.arithmetic.borrow_mut().scalars.insert(self.term, value.id);
        Ok(value)
    }

    /// The least and the greatest value that it can have.
    pub fn range(self) -> Range {
        let (least, most) = self.term.unknown.map_or((0, 0), |at| self.emitter.arithmetic.borrow().unknowns[at]);
        (least + self.term.offset, most + self.term.offset)
    }

    /// The unknown that this size is, if nothing is added to it.
    fn bare_unknown(self) -> Option<Unknown> {
        let at = self.term.unknown.filter(|_| self.term.offset == 0)?;
        self.emitter.arithmetic.borrow().unknowns.get_index(at).map(|(unknown, _)| *unknown)
    }

    fn with(self, term: Term) -> Self {
        self.emitter.checked(term)
    }

    fn shifted(self, by: i128) -> Self {
        self.with(Term { offset: self.term.offset + by, ..self.term })
    }

    /// `op` on two sizes. `apply` is its meaning, which must be monotonic in each operand.
    fn combine(self, op: BinaryOp, other: Self, apply: fn(i128, i128) -> i128) -> Self {
        let ((a, b), (c, d)) = (self.range(), other.range());
        let corners = [apply(a, c), apply(a, d), apply(b, c), apply(b, d)];
        match corners.into_iter().minmax().into_option() {
            Some(range) if range.0 != range.1 => {
                self.emitter.unknown(Unknown::Binary(op, self.term, other.term), range)
            }
            _ => self.with(Term::constant(corners[0])),
        }
    }
}

impl PartialEq for Size<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.term == other.term
    }
}

impl<'e, T: IntoSize<'e>> Add<T> for Size<'e> {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = self.emitter.size(other);
        match (self.term.unknown, other.term.unknown) {
            (_, None) => self.shifted(other.term.offset),
            (None, _) => other.shifted(self.term.offset),
            _ => {
                let (left, right) = (self.with(self.term.without_offset()), self.with(other.term.without_offset()));
                left.combine(BinaryOp::Add, right, Add::add).shifted(self.term.offset + other.term.offset)
            }
        }
    }
}

impl<'e, T: IntoSize<'e>> Sub<T> for Size<'e> {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        let other = self.emitter.size(other);
        let offset = self.term.offset - other.term.offset;
        let right = self.with(other.term.without_offset());
        match (self.term.unknown, other.term.unknown) {
            (left, right) if left == right => self.with(Term::constant(offset)),
            (_, None) => self.shifted(-other.term.offset),
            (None, _) => self.with(Term::constant(offset)).combine(BinaryOp::Subtract, right, Sub::sub),
            _ => self.with(self.term.without_offset()).combine(BinaryOp::Subtract, right, Sub::sub).shifted(offset),
        }
    }
}

impl<'e, T: IntoSize<'e>> Mul<T> for Size<'e> {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        match self.emitter.size(other) {
            other if other.is(1) => self,
            other if self.is(1) => other,
            other => self.combine(BinaryOp::Multiply, other, Mul::mul),
        }
    }
}

/// Division by a positive number, rounding towards zero.
impl Div<usize> for Size<'_> {
    type Output = Self;

    fn div(self, divisor: usize) -> Self {
        if divisor == 1 { self } else { self.combine(BinaryOp::Divide, self.emitter.size(divisor), Div::div) }
    }
}
