//! What rules ask about the operands of a [`Node`](super::Node), and about what those are made from.

use std::ops::RangeInclusive;

use hlolift_ir::{ArrayShape, Axes, BinaryOp, ElementType, InstructionId as Id, Literal, Op, Shape, UnaryOp};

use super::Simplifier;
use super::labels::most_elements;

pub(crate) fn is_static_array(shape: &Shape) -> bool {
    shape.as_array().is_some_and(ArrayShape::is_static)
}

/// Whether a value is an array whose shape gives every size, as a number or by names.
pub(crate) fn is_exact_array(shape: &Shape) -> bool {
    shape.as_array().is_some_and(|array| array.dims.iter().all(|dim| dim.is_exact()))
}

/// The values of an integer type, or of `pred`.
pub(crate) fn integer_range(element: ElementType) -> RangeInclusive<i128> {
    let bits = element.bits().min(64);
    match element {
        ElementType::Pred => 0..=1,
        _ if element.is_signed() => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
        _ => 0..=(1 << bits) - 1,
    }
}

impl Simplifier<'_> {
    fn array(&self, x: Id) -> &ArrayShape {
        self[x].shape.as_array().expect("rules look only at arrays")
    }

    pub fn element(&self, x: Id) -> ElementType {
        self.array(x).element
    }

    pub fn rank(&self, x: Id) -> usize {
        self.array(x).rank()
    }

    pub fn sizes(&self, x: Id) -> Axes {
        self.labels.sizes(self.array(x)).expect("rules look only at exact sizes")
    }

    pub fn has_sizes(&self, x: Id, sizes: &[usize]) -> bool {
        self.array(x).dims.iter().copied().eq(sizes.iter().map(|&size| self.labels.dim(size)))
    }

    /// How many elements it has, or can have.
    pub fn count(&self, x: Id) -> usize {
        self.array(x).count().unwrap_or_else(|| most_elements(&self.sizes(x)))
    }

    /// The op and operands that make `x`, if it is a [`Node`](super::Node).
    pub fn producer(&self, x: Id) -> Option<(&Op, &[Id])> {
        (!self.opaque.contains_key(x)).then(|| (&self[x].op, &self[x].operands[..]))
    }

    /// The operand of `x`, if `x` is the given unary op.
    pub fn as_unary(&self, x: Id, op: UnaryOp) -> Option<Id> {
        match self.producer(x)? {
            (&Op::Unary(found), &[operand]) if found == op => Some(operand),
            _ => None,
        }
    }

    /// The operands of `x`, if `x` is the given binary op and neither is broadcast implicitly.
    pub fn as_binary(&self, x: Id, op: BinaryOp) -> Option<(Id, Id)> {
        match self.producer(x)? {
            (&Op::Binary(found), &[a, b]) if found == op && self[a].shape == self[b].shape => Some((a, b)),
            _ => None,
        }
    }

    /// The operand and the `dimensions` of `x`, if it is a broadcast that maps no axis of size 1.
    pub fn as_broadcast(&self, x: Id) -> Option<(Id, Axes)> {
        match self.producer(x)? {
            (Op::Broadcast { dimensions }, &[source]) if !self.sizes(source).contains(&1) => {
                Some((source, dimensions.clone()))
            }
            _ => None,
        }
    }

    /// The operand of `x`, if `x` is a reshape.
    pub fn as_reshape(&self, x: Id) -> Option<Id> {
        match self.producer(x)? {
            (Op::Reshape, &[source]) => Some(source),
            _ => None,
        }
    }

    /// The operand and the permutation of `x`, if it is a transpose.
    pub fn as_transpose(&self, x: Id) -> Option<(Id, Axes)> {
        match self.producer(x)? {
            (Op::Transpose { permutation }, &[source]) => Some((source, permutation.clone())),
            _ => None,
        }
    }

    pub fn as_constant(&self, x: Id) -> Option<&Literal> {
        match &self[x].op {
            Op::Constant(literal) => Some(literal),
            _ => None,
        }
    }

    /// A literal of one element, if `x` is that constant in every place.
    pub fn as_splat(&self, x: Id) -> Option<&Literal> {
        let source = match &self[x].op {
            Op::Broadcast { .. } | Op::Reshape => self.producer(x)?.1[0],
            _ => x,
        };
        self.as_constant(source).filter(|literal| literal.count() == 1)
    }

    /// The value in every place of `x`, if that is one known integer or `pred`.
    pub fn as_integer(&self, x: Id) -> Option<i128> {
        self.as_splat(x)?.integer(0)
    }

    /// The value in every place of `x`, if that is one known real number, rounded to an `f64`.
    pub fn as_number(&self, x: Id) -> Option<f64> {
        let literal = self.as_splat(x)?;
        literal.float(0).or_else(|| Some(literal.integer(0)? as f64))
    }

    /// Whether `x` is zero, of either sign, in every place.
    pub fn is_zero(&self, x: Id) -> bool {
        let is_zero = |literal: &Literal| {
            literal.float(0).map_or_else(|| literal.bytes().iter().all(|&byte| byte == 0), |x| x == 0.0)
        };
        self.as_splat(x).is_some_and(is_zero)
    }
}
