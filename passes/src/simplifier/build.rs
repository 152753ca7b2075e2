//! What rules build with. Every size here is a number or a label, and every new instruction is simplified in turn.

use hlolift_ir::{Axes, BinaryOp, Direction, ElementType, InstructionId as Id, Literal, Op, Shape, SliceAxis, UnaryOp};

use super::Simplifier;

/// The positions that a slice takes along one axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub start: usize,
    pub stride: usize,
    /// At least 1.
    pub size: usize,
}

impl Run {
    pub fn contiguous(start: usize, size: usize) -> Self {
        Self { start, stride: 1, size }
    }

    pub fn last(self) -> usize {
        self.start + (self.size - 1) * self.stride
    }
}

/// A literal of a floating-point type, rounded from the given values.
pub(crate) fn floats(element: ElementType, sizes: &[usize], values: &[f64]) -> Literal {
    Literal::from_floats(element, sizes, values.iter().copied()).expect("there is a value for each element")
}

/// A scalar of any type. Integers wrap.
fn scalar(element: ElementType, value: i128) -> Literal {
    match element {
        _ if element.is_complex() => floats(element, &[], &[value as f64, 0.0]),
        _ if element.is_float() => floats(element, &[], &[value as f64]),
        _ => Literal::from_bits(element, &[], [value as u64]).expect("these are the bits of one element"),
    }
}

impl Simplifier<'_> {
    /// An array of the given type and sizes.
    pub fn array_op(&mut self, op: &Op, operands: &[Id], element: ElementType, sizes: &[usize]) -> Id {
        self.emit(op, operands, &self.labels.shape(element, sizes).into())
    }

    /// An op whose result has the type of its first operand.
    pub fn movement(&mut self, op: &Op, operands: &[Id], sizes: &[usize]) -> Id {
        self.array_op(op, operands, self.element(operands[0]), sizes)
    }

    /// An op whose result has the shape of `like`.
    pub fn shaped_like(&mut self, like: Id, op: &Op, operands: &[Id]) -> Id {
        self.emit(op, operands, &self[like].shape.clone())
    }

    pub fn constant(&mut self, literal: Literal) -> Id {
        let shape = literal.shape().into();
        self.emit(&Op::Constant(literal), &[], &shape)
    }

    /// The same whole number in every place. Of complex numbers, only zero can be made.
    pub fn splat(&mut self, element: ElementType, value: i128, sizes: &[usize]) -> Id {
        let value = self.constant(scalar(element, value));
        self.fill(value, sizes)
    }

    /// A scalar in every place.
    pub fn fill(&mut self, value: Id, sizes: &[usize]) -> Id {
        self.broadcast(value, Axes::new(), sizes)
    }

    pub fn broadcast(&mut self, x: Id, dimensions: Axes, sizes: &[usize]) -> Id {
        if self.has_sizes(x, sizes) && dimensions.is_sorted() {
            return x;
        }
        self.movement(&Op::Broadcast { dimensions }, &[x], sizes)
    }

    pub fn reshape(&mut self, x: Id, sizes: &[usize]) -> Id {
        if self.has_sizes(x, sizes) { x } else { self.movement(&Op::Reshape, &[x], sizes) }
    }

    pub fn transpose(&mut self, x: Id, permutation: Axes) -> Id {
        let from = self.sizes(x);
        let sizes: Axes = permutation.iter().map(|&axis| from[axis]).collect();
        self.movement(&Op::Transpose { permutation }, &[x], &sizes)
    }

    pub fn reverse(&mut self, x: Id, dimensions: Axes) -> Id {
        self.shaped_like(x, &Op::Reverse { dimensions }, &[x])
    }

    pub fn slice(&mut self, x: Id, runs: &[Run]) -> Id {
        let sizes: Axes = runs.iter().map(|run| run.size).collect();
        if self.has_sizes(x, &sizes) {
            return x;
        }
        let stride = |run: &Run| if run.size == 1 { 1 } else { run.stride };
        let axes = runs.iter().map(|run| SliceAxis { start: run.start, limit: run.last() + 1, stride: stride(run) });
        self.movement(&Op::Slice(axes.collect()), &[x], &sizes)
    }

    pub fn dynamic_slice(&mut self, x: Id, starts: &[Id], sizes: &[usize]) -> Id {
        self.movement(&Op::DynamicSlice { sizes: sizes.into() }, &[&[x], starts].concat(), sizes)
    }

    pub fn dynamic_update_slice(&mut self, x: Id, update: Id, starts: &[Id]) -> Id {
        self.shaped_like(x, &Op::DynamicUpdateSlice, &[&[x, update], starts].concat())
    }

    /// A unary op that keeps its operand's type.
    pub fn unary(&mut self, op: UnaryOp, x: Id) -> Id {
        self.shaped_like(x, &Op::Unary(op), &[x])
    }

    /// A binary op that keeps its operands' type.
    pub fn binary(&mut self, op: BinaryOp, a: Id, b: Id) -> Id {
        self.shaped_like(a, &Op::Binary(op), &[a, b])
    }

    pub fn compare(&mut self, direction: Direction, a: Id, b: Id) -> Id {
        self.array_op(&Op::Compare { direction, total_order: false }, &[a, b], ElementType::Pred, &self.sizes(a))
    }

    pub fn select(&mut self, predicate: Id, on_true: Id, on_false: Id) -> Id {
        self.shaped_like(on_true, &Op::Select, &[predicate, on_true, on_false])
    }

    pub fn convert(&mut self, x: Id, element: ElementType) -> Id {
        if self.element(x) == element { x } else { self.array_op(&Op::Convert, &[x], element, &self.sizes(x)) }
    }

    pub fn tuple(&mut self, elements: &[Id]) -> Id {
        let shape = Shape::tuple(elements.iter().map(|&element| self[element].shape.clone()));
        self.emit(&Op::Tuple, elements, &shape)
    }

    pub fn tuple_element(&mut self, tuple: Id, index: usize) -> Id {
        let shape = self[tuple].shape.as_tuple().expect("only a tuple has elements")[index].clone();
        self.emit(&Op::GetTupleElement(index), &[tuple], &shape)
    }

    /// The tuple of the elements in the given places.
    pub fn sub_tuple(&mut self, tuple: Id, places: &[usize]) -> Id {
        let elements: Vec<Id> = places.iter().map(|&place| self.tuple_element(tuple, place)).collect();
        self.tuple(&elements)
    }

    pub fn tuple_elements(&mut self, tuple: Id) -> Vec<Id> {
        let count = self[tuple].shape.as_tuple().map_or(0, <[Shape]>::len);
        (0..count).map(|index| self.tuple_element(tuple, index)).collect()
    }
}
