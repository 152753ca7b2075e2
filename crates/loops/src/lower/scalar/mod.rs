//! One element of any type, in each lane of a vector, and the elementwise ops on it.

mod compare;
mod complex;
mod convert;
mod float;
mod integer;
mod math;
mod narrow;
mod traced;

pub(super) use self::traced::Traced;
use hlolift_ir::{BinaryOp, ElementType, Literal, Op, Specials, UnaryOp};

use crate::build::Builder;
use crate::{Kind, Storage, Value};

/// An element in registers. A narrow integer is extended to an `I32` as its sign says, and a narrow
/// float is its bits, so that moving it changes none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Element {
    pub ty: ElementType,
    /// The whole of a real number.
    pub re: Value,
    pub im: Option<Value>,
}

pub(super) type Elements = smallvec::SmallVec<[Element; 3]>;

impl Element {
    /// Elements with the types of `models`, made of the given parts.
    pub fn like(models: &[Self], parts: &[Value]) -> Elements {
        let mut parts = parts.iter().copied();
        models
            .iter()
            .map(|it| Self::from_parts(it.ty, || parts.next().expect("there is a value for each part")))
            .collect()
    }

    pub fn real(ty: ElementType, re: Value) -> Self {
        Self { ty, re, im: None }
    }

    /// An element made of the values that `part` gives, the real part first.
    pub fn from_parts(ty: ElementType, mut part: impl FnMut() -> Value) -> Self {
        Self { ty, re: part(), im: ty.is_complex().then(part) }
    }

    pub fn parts(self) -> impl Iterator<Item = Value> {
        [self.re].into_iter().chain(self.im)
    }

    pub fn map(self, mut function: impl FnMut(Value) -> Value) -> Self {
        Self { re: function(self.re), im: self.im.map(function), ..self }
    }

    pub fn zip(self, other: Self, mut function: impl FnMut(Value, Value) -> Value) -> Self {
        Self { re: function(self.re, other.re), im: self.im.zip(other.im).map(|(a, b)| function(a, b)), ..self }
    }
}

/// How a real number, or one part of a complex one, lies in memory.
pub(super) fn storage(ty: ElementType) -> Storage {
    match ty.real() {
        ElementType::Pred => Storage::Plain(Kind::Bool),
        ElementType::F32 => Storage::Plain(Kind::F32),
        ElementType::F64 => Storage::Plain(Kind::F64),
        ty if ty.bytes() == 8 => Storage::Plain(Kind::I64),
        ty if ty.bytes() == 4 => Storage::Plain(Kind::I32),
        ty => Storage::Narrow { bytes: ty.bytes() as u8, signed: ty.is_signed() && ty.bits() >= 8 },
    }
}

pub(super) fn kind(ty: ElementType) -> Kind {
    storage(ty).kind()
}

/// Whether a type is a float that the machine has no arithmetic for.
pub(super) fn is_narrow_float(ty: ElementType) -> bool {
    ty.is_float() && ty.bits() < 32
}

/// The type that arithmetic on a type is done in.
pub(super) fn working_type(ty: ElementType) -> ElementType {
    if is_narrow_float(ty) { ElementType::F32 } else { ty }
}

fn width(ty: ElementType) -> i64 {
    ty.bits().into()
}

impl Builder {
    pub(super) fn zero(&mut self, ty: ElementType) -> Element {
        Element::from_parts(ty, || self.constant(kind(ty), 0))
    }

    pub(super) fn scalar_literal(&mut self, literal: &Literal) -> Element {
        let ty = literal.element();
        let mut part = |place| self.literal_lane(literal, storage(ty), place);
        let stored = Element { ty, re: part(0), im: ty.is_complex().then(|| part(1)) };
        self.unpacked(stored)
    }

    /// An element from what its [`storage`] holds. In a type of less than a byte, the unused bits may be anything.
    pub(super) fn unpacked(&mut self, stored: Element) -> Element {
        if width(stored.ty) < 8 { self.wrap(stored.ty, stored.re) } else { stored }
    }

    /// What the [`storage`] of an element holds, with zeros in the unused bits.
    pub(super) fn packed(&mut self, x: Element) -> Element {
        if width(x.ty) < 8 { x.map(|_| self.bits_of(x)) } else { x }
    }

    /// An elementwise op whose result has type `ty`.
    pub(super) fn elementwise(&mut self, op: &Op, ty: ElementType, operands: &[Element]) -> Element {
        match (op, operands) {
            (&Op::Unary(op), &[x]) => self.unary_op(op, x),
            (&Op::Binary(op), &[x, y]) => self.binary_op(op, x, y),
            (&Op::Compare { direction, total_order }, &[x, y]) => {
                Element::real(ty, self.compare_op(direction, total_order, x, y))
            }
            (Op::Select, &[condition, x, y]) => self.choose(condition.re, x, y),
            (Op::Clamp, &[low, x, high]) => {
                let above = self.binary_op(BinaryOp::Maximum, low, x);
                self.binary_op(BinaryOp::Minimum, above, high)
            }
            (Op::Fma, &[a, b, c]) => self.fma_op([a, b, c]),
            (Op::Convert, &[x]) => self.convert(x, ty),
            (Op::StochasticConvert, &[x, random]) => self.stochastic_convert(x, random, ty),
            (Op::BitcastConvert, &[x]) => self.reinterpret(x, ty),
            (&Op::ReducePrecision { exponent_bits, mantissa_bits }, &[x]) => {
                self.reduce_precision(x, exponent_bits.into(), mantissa_bits.into())
            }
            _ => unreachable!("the verifier has checked the operands of {}", op.opcode()),
        }
    }

    pub(super) fn choose(&mut self, condition: Value, x: Element, y: Element) -> Element {
        x.zip(y, |x, y| self.select(condition, x, y))
    }

    fn unary_op(&mut self, op: UnaryOp, x: Element) -> Element {
        match op {
            UnaryOp::Real => Element::real(x.ty.real(), x.re),
            UnaryOp::Imag if let Some(im) = x.im => Element::real(x.ty.real(), im),
            UnaryOp::Imag => {
                // The bits of a minifloat that are all 0 need not be its zero.
                let zero = self.zero(working_type(x.ty));
                self.convert(zero, x.ty)
            }
            _ if x.ty.is_complex() => self.complex_unary(op, x),
            _ if x.ty.is_float() => self.float_unary(op, x),
            _ => self.integer_unary(op, x),
        }
    }

    pub(super) fn binary_op(&mut self, op: BinaryOp, x: Element, y: Element) -> Element {
        match op {
            BinaryOp::Complex => {
                let ty = if x.ty == ElementType::F64 { ElementType::C128 } else { ElementType::C64 };
                Element { ty, re: x.re, im: Some(y.re) }
            }
            _ if x.ty.is_complex() => self.complex_binary(op, x, y),
            _ if x.ty.is_float() => self.float_binary(op, x, y),
            _ => self.integer_binary(op, x, y),
        }
    }

    /// `x + y`, in one operation with the multiplication that `x` may be the result of.
    pub(super) fn fused_sum(&mut self, x: Element, y: Element) -> Element {
        if kind(x.ty).is_float() { x.zip(y, |x, y| self.fused_add(x, y)) } else { self.binary_op(BinaryOp::Add, x, y) }
    }

    /// One step of a reduction by a monoid. The sign of a zero is open there, so no identity takes an operation.
    pub(super) fn combine(&mut self, op: BinaryOp, x: Element, y: Element) -> Element {
        if self.is_identity(op, x) {
            y
        } else if self.is_identity(op, y) {
            x
        } else {
            self.binary_op(op, x, y)
        }
    }

    /// One step of a sum of products.
    pub(super) fn add_product(&mut self, total: Element, product: Element) -> Element {
        if self.is_identity(BinaryOp::Add, total) { product } else { self.fused_sum(product, total) }
    }

    fn is_identity(&mut self, op: BinaryOp, x: Element) -> bool {
        x.parts().all(|part| self.bits(part).is_some()) && {
            let identity = self.identity(op, x.ty);
            x.parts().zip(identity.parts()).all(|(a, b)| self.bits(a) == self.bits(b))
        }
    }

    /// The element that a monoid leaves its other operand unchanged with.
    pub(super) fn identity(&mut self, op: BinaryOp, ty: ElementType) -> Element {
        let highest = if ty.is_signed() { i64::MAX >> (64 - width(ty)) } else { -1 };
        let farthest = match ty.format() {
            Some(format) if format.specials != Specials::Ieee => {
                [if format.has_sign { format.sign_bit() | format.largest() } else { 0 }, format.largest()]
                    .map(|bits| format.decode(bits))
            }
            _ => [f64::NEG_INFINITY, f64::INFINITY],
        };
        let (integer, float) = match op {
            BinaryOp::Multiply => (1, 1.0),
            BinaryOp::And => (-1, 0.0),
            BinaryOp::Minimum => (highest, farthest[1]),
            BinaryOp::Maximum => (!highest, farthest[0]),
            _ => return self.zero(ty),
        };
        let source = if ty.is_float() {
            Element::real(ElementType::F64, self.float(Kind::F64, float))
        } else {
            Element::real(ElementType::S64, self.word(integer))
        };
        self.convert(source, ty)
    }
}
