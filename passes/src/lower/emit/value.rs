//! Operations on arrays, each of which adds the static op or the sized one, or nothing if it would do nothing.

use std::ops::{Add, BitOr, BitXor, Div, Mul, Shl, Shr, Sub};

use hlolift_ir::{
    ArrayShape, Axes, BinaryOp, Dim, Direction, ElementType, InstructionId, Op, Result, Shape, SliceAxis,
};
use itertools::{Itertools, izip};

use super::{Emitter, Size};

/// The result of an instruction of the computation that is being built.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Value<'e> {
    pub emitter: &'e Emitter<'e>,
    pub(super) id: InstructionId,
}

impl<'e> Value<'e> {
    pub fn shape(self) -> Shape {
        self.emitter.builder()[self.id].shape.clone()
    }

    pub fn array(self) -> ArrayShape {
        self.emitter.builder()[self.id].shape.as_array().expect("the verifier found an array here").clone()
    }

    pub fn element(self) -> ElementType {
        self.array().element
    }

    pub fn rank(self) -> usize {
        self.array().rank()
    }

    pub fn size(self, axis: usize) -> Size<'e> {
        self.emitter.size_of_axis(self, axis)
    }

    pub fn sizes(self) -> Vec<Size<'e>> {
        (0..self.rank()).map(|axis| self.size(axis)).collect()
    }

    /// The elements of a tuple.
    pub fn elements(self) -> Result<Vec<Self>> {
        let count = self.shape().as_tuple().map_or(0, <[Shape]>::len);
        let tuple = self.emitter.builder()[self.id].clone();
        let element = |index| match tuple.op {
            Op::Tuple => Ok(self.emitter.value(tuple.operands[index])),
            _ => self.emitter.add(Op::GetTupleElement(index), &[self]),
        };
        (0..count).map(element).collect()
    }

    /// The same value, with all that `shape` claims about its sizes. The call checks what is new.
    pub(super) fn declare(self, shape: &Shape) -> Result<Self> {
        let own = self.shape();
        let follows = |(&claim, &known): (&Dim, &Dim)| match claim {
            Dim::Named(_) => claim == known,
            Dim::Bounded(bound) => known.bound().is_some_and(|most| most <= bound),
            _ => claim.unify(known) == Some(known),
        };
        if own == *shape || izip!(shape.arrays(), own.arrays()).all(|(a, b)| izip!(&a.dims, &b.dims).all(follows)) {
            return Ok(self);
        }
        let Shape::Tuple(shapes) = shape else { return self.emitter.add_shaped(Op::Convert, &[self], shape.clone()) };
        let elements = izip!(self.elements()?, shapes.iter()).map(|(element, shape)| element.declare(shape));
        self.emitter.add(Op::Tuple, &elements.collect::<Result<Vec<_>>>()?)
    }

    /// The block of the given sizes that begins at `starts`.
    pub fn slice(self, starts: &[Size<'e>], sizes: &[Size<'e>]) -> Result<Self> {
        if starts.iter().all(|start| start.is(0)) && sizes == self.sizes() {
            return Ok(self);
        }
        let limits = izip!(starts, sizes).map(|(&start, &size)| start + size).collect_vec();
        let axis = |(start, limit): (&Size<'e>, &Size<'e>)| {
            Some(SliceAxis { start: start.fixed()?, limit: limit.fixed()?, stride: 1 })
        };
        if let Some(axes) = izip!(starts, &limits).map(axis).collect() {
            return self.emitter.add(Op::Slice(axes), &[self]);
        }
        let (emitter, strides) = (self.emitter, vec![self.emitter.size(1); starts.len()]);
        let operands = [self, emitter.vector(starts)?, emitter.vector(&limits)?, emitter.vector(&strides)?];
        emitter.add_sized(Op::RealDynamicSlice, &operands, self.element(), sizes)
    }

    pub fn reshape(self, sizes: &[Size<'e>]) -> Result<Self> {
        if sizes == self.sizes() {
            return Ok(self);
        }
        if sizes.iter().all(|size| size.is_spelt()) {
            return self.emitter.add_sized(Op::Reshape, &[self], self.element(), sizes);
        }
        let operands = [Ok(self)].into_iter().chain(sizes.iter().map(|size| size.value()));
        self.emitter.add_sized(Op::DynamicReshape, &operands.collect::<Result<Vec<_>>>()?, self.element(), sizes)
    }

    /// Spreads the array over `sizes`, where its axes become `axes`. An axis of size 1 is repeated.
    pub fn broadcast(self, sizes: &[Size<'e>], axes: &[usize]) -> Result<Self> {
        let (emitter, element) = (self.emitter, self.element());
        let (kept, dimensions): (Vec<_>, Axes) =
            izip!(self.sizes(), axes.iter().copied()).filter(|&(size, to)| size == sizes[to] || !size.is(1)).unzip();
        let is_plain =
            sizes.iter().enumerate().all(|(axis, size)| match dimensions.iter().position(|&to| to == axis) {
                Some(from) => kept[from] == *size,
                None => size.is_spelt(),
            });
        if !is_plain {
            let op = Op::DynamicBroadcast { dimensions: axes.into() };
            return emitter.add_sized(op, &[self, emitter.vector(sizes)?], element, sizes);
        }
        let squeezed = self.reshape(&kept)?;
        if dimensions.iter().copied().eq(0..sizes.len()) {
            return Ok(squeezed);
        }
        emitter.add_sized(Op::Broadcast { dimensions }, &[squeezed], element, sizes)
    }

    /// Axis `i` of the result is axis `permutation[i]` of this array.
    pub fn transpose(self, permutation: impl IntoIterator<Item = usize>) -> Result<Self> {
        let permutation: Axes = permutation.into_iter().collect();
        if permutation.is_sorted() { Ok(self) } else { self.emitter.add(Op::Transpose { permutation }, &[self]) }
    }

    /// The inverse of [`Self::transpose`]: axis `i` of this array is axis `places[i]` of the result.
    pub fn place_axes(self, places: &[usize]) -> Result<Self> {
        self.transpose((0..places.len()).sorted_by_key(|&axis| places[axis]))
    }

    pub fn reverse(self, axes: impl IntoIterator<Item = usize>) -> Result<Self> {
        let dimensions: Axes = axes.into_iter().filter(|&axis| !self.size(axis).is(1)).sorted().collect();
        if dimensions.is_empty() { Ok(self) } else { self.emitter.add(Op::Reverse { dimensions }, &[self]) }
    }

    pub fn sum(self, axes: impl IntoIterator<Item = usize>) -> Result<Self> {
        let (emitter, dimensions) = (self.emitter, axes.into_iter().collect::<Axes>());
        if dimensions.is_empty() {
            return Ok(self);
        }
        let op = Op::Reduce { dimensions, to_apply: emitter.adder(self.element())? };
        emitter.add(op, &[self, emitter.zeros(self.element(), &[])?])
    }

    pub fn convert(self, element: ElementType) -> Result<Self> {
        if element == self.element() { Ok(self) } else { self.emitter.elementwise(Op::Convert, &[self], element) }
    }

    /// The same bits as elements of another type of the same width.
    pub fn reinterpret(self, element: ElementType) -> Result<Self> {
        if element == self.element() {
            return Ok(self);
        }
        self.emitter.add_shaped(Op::BitcastConvert, &[self], ArrayShape { element, ..self.array() })
    }

    pub fn compare(self, direction: Direction, other: Self) -> Result<Self> {
        self.emitter.elementwise(Op::Compare { direction, total_order: false }, &[self, other], ElementType::Pred)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl $name for Value<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                let result = self.emitter.elementwise(Op::Binary(BinaryOp::$op), &[self, other], self.element());
                self.emitter.defer(result, self)
            }
        }
    )*};
}

operators!(
    Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide,
    BitOr bitor Or, BitXor bitxor Xor, Shl shl ShiftLeft, Shr shr ShiftRightLogical
);

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}
