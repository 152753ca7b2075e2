//! Making arrays. Each method adds the static op or the sized one, or nothing if it would do nothing.

use hlolift_ir::{
    ArrayShape, Axes, BinaryOp, Computation, ComputationId, Dim, ElementType, Literal, Op, PadAxis, Shape, SliceAxis,
    UnaryOp,
};
use itertools::{Itertools, izip};
use smallvec::SmallVec;

use super::{Graph, Size, Sizes, Value, fixed};
use crate::query::{is_exact, pick};

/// The positions that a slice takes along one axis.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Run<'r> {
    pub start: Size<'r>,
    pub stride: usize,
    pub size: Size<'r>,
}

pub(crate) type Runs<'r> = SmallVec<[Run<'r>; 4]>;

impl<'r> Run<'r> {
    pub fn new(start: impl Into<Size<'r>>, stride: usize, size: Size<'r>) -> Self {
        Self { start: start.into(), stride: if size.is(1) { 1 } else { stride }, size }
    }

    pub fn contiguous(start: impl Into<Size<'r>>, size: impl Into<Size<'r>>) -> Self {
        Self::new(start, 1, size.into())
    }

    /// The position after the last.
    pub fn end(self) -> Size<'r> {
        self.start + self.size.spread(self.stride)
    }

    /// Some of its positions, which `inner` counts.
    pub fn part(self, inner: Self) -> Self {
        Self::new(self.start + inner.start * self.stride, self.stride.saturating_mul(inner.stride), inner.size)
    }
}

impl<'r> Graph<'r> {
    /// Adds an instruction whose result is known to have the given sizes.
    pub fn add_sized(&'r self, op: Op, operands: &[Value<'r>], element: ElementType, sizes: &[Size<'r>]) -> Value<'r> {
        let value = self.add_shaped(op, operands, ArrayShape::new(element, sizes.iter().map(|size| size.dim())));
        self.assume_sizes(value, sizes);
        value
    }

    /// Adds an elementwise op on operands that have the same sizes or are scalars.
    pub fn elementwise(&'r self, op: Op, operands: &[Value<'r>], element: ElementType) -> Value<'r> {
        let widest = *operands.iter().find(|operand| operand.rank() > 0).unwrap_or(&operands[0]);
        // A scalar is spelt out as an array, unless that would take a vector of sizes.
        let widen = |&x: &Value<'r>| {
            if x.rank() < widest.rank() && is_exact(widest.shape) { x.fill(&widest.sizes()) } else { x }
        };
        self.add_shaped(
            op,
            &operands.iter().map(widen).collect::<SmallVec<[_; 3]>>(),
            widest.array().with_element(element),
        )
    }

    /// The results of a [lanewise](hlolift_ir::analysis::is_lanewise) computation on whole arrays of the same sizes.
    pub fn map(&'r self, function: &'r Computation, operands: &[Value<'r>]) -> Vec<Value<'r>> {
        // What does not depend on the operands stays a scalar until it meets something that does.
        let root = self.splice_with(function, &[], |_, scalar| match *scalar.op {
            Op::Parameter(number) => Some(operands[number]),
            Op::Constant(_) => None,
            Op::Tuple => Some(self.tuple(scalar.operands)),
            ref op => Some(self.elementwise(op.clone(), scalar.operands, scalar.element())),
        });
        let results = if root.shape.as_tuple().is_some() { root.elements() } else { vec![root] };
        results.into_iter().map(|it| if it.rank() == 0 { it.fill(&operands[0].sizes()) } else { it }).collect()
    }

    pub fn constant(&'r self, literal: Literal) -> Value<'r> {
        let shape = literal.shape().into();
        self.add_unchecked(Op::Constant(literal), &[], shape)
    }

    /// The same whole number in every place. Integers wrap.
    pub fn splat(&'r self, element: ElementType, number: i128, sizes: &[Size<'r>]) -> Value<'r> {
        let literal = match element {
            _ if element.is_complex() => Literal::from_floats(element, &[], [number as f64, 0.0]),
            _ if element.is_float() && number != 0 => Literal::from_floats(element, &[], [number as f64]),
            _ => Literal::from_bits(element, &[], [number as u64]),
        };
        self.constant(literal.expect("these are the parts of one element")).fill(sizes)
    }

    /// Counts along one axis.
    pub fn iota(&'r self, element: ElementType, sizes: &[Size<'r>], dimension: usize) -> Value<'r> {
        match sizes.iter().all(|size| size.dim().is_exact()) {
            true => self.add_sized(Op::Iota { dimension }, &[], element, sizes),
            false => self.add_sized(Op::DynamicIota { dimension }, &[self.vector(sizes)], element, sizes),
        }
    }

    pub fn concatenate(&'r self, pieces: &[Value<'r>], dimension: usize) -> Value<'r> {
        if let [only] = pieces { *only } else { self.add(Op::Concatenate { dimension }, pieces) }
    }

    pub fn tuple(&'r self, elements: &[Value<'r>]) -> Value<'r> {
        self.add_unchecked(Op::Tuple, elements, Shape::tuple(elements.iter().map(|element| element.shape.clone())))
    }

    /// The computation that combines two scalars by one op.
    pub fn reducer(&'r self, name: &str, op: BinaryOp, element: ElementType) -> ComputationId {
        let scalar = Shape::from(ArrayShape::scalar(element));
        self.computation(name, &[scalar.clone(), scalar], |_, operands| operands[0].binary(op, operands[1]))
    }
}

impl<'r> Value<'r> {
    /// Another instruction with this one's shape.
    pub fn with(self, op: Op, operands: &[Self]) -> Self {
        self.graph.add_shaped(op, operands, self.shape.clone())
    }

    /// An array of this one's shape, with the same whole number in every place.
    pub fn filled_with(self, number: i128) -> Self {
        self.graph.splat(self.element(), number, &self.sizes())
    }

    /// The same value, with all that `shape` claims about its sizes. A `convert` to the same type carries what is new.
    pub fn declare(self, shape: &Shape) -> Self {
        match shape {
            _ if self.shape == shape => self,
            Shape::Tuple(shapes) => self
                .graph
                .tuple(&izip!(self.elements(), shapes.iter()).map(|(it, shape)| it.declare(shape)).collect_vec()),
            _ if self.graph.infer(&Op::Convert, &[self], Some(shape)).is_ok_and(|it| it == *self.shape) => self,
            _ => self.graph.add_shaped(Op::Convert, &[self], shape.clone()),
        }
    }

    /// An element of a tuple.
    pub fn get(self, index: usize) -> Self {
        match self.shape.as_tuple().and_then(|shapes| shapes.get(index)) {
            _ if *self.op == Op::Tuple && index < self.operands.len() => self.operands[index],
            Some(shape) => self.graph.add_unchecked(Op::GetTupleElement(index), &[self], shape.clone()),
            None => self.graph.add(Op::GetTupleElement(index), &[self]),
        }
    }

    pub fn elements(self) -> Vec<Self> {
        (0..self.shape.as_tuple().map_or(0, <[Shape]>::len)).map(|index| self.get(index)).collect()
    }

    /// The tuple of the elements in the given places.
    pub fn subset(self, places: &[usize]) -> Self {
        self.graph.tuple(&places.iter().map(|&place| self.get(place)).collect_vec())
    }

    pub fn convert(self, element: ElementType) -> Self {
        if element == self.element() { self } else { self.graph.elementwise(Op::Convert, &[self], element) }
    }

    /// The same bits as elements of another type of the same width.
    pub fn reinterpret(self, element: ElementType) -> Self {
        if element == self.element() { self } else { self.graph.elementwise(Op::BitcastConvert, &[self], element) }
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        self.graph.add(Op::Unary(op), &[self])
    }

    /// A binary op that keeps its operands' type.
    pub fn binary(self, op: BinaryOp, other: Self) -> Self {
        self.graph.elementwise(Op::Binary(op), &[self, other], self.element())
    }

    pub fn select(self, on_true: Self, on_false: Self) -> Self {
        self.graph.elementwise(Op::Select, &[self, on_true, on_false], on_true.element())
    }

    /// Integers of any type as `s64`, each moved into the range from 0 to `last`.
    pub fn clamped(self, last: Self) -> Self {
        // Neither conversion may wrap.
        let wide = if self.element() == ElementType::U64 { ElementType::U64 } else { ElementType::S64 };
        let operands = [self.graph.scalar(0), self, last].map(|operand| operand.convert(wide));
        self.graph.elementwise(Op::Clamp, &operands, wide).convert(ElementType::S64)
    }

    /// The size of an axis as an s64 scalar.
    pub fn measure(self, dimension: usize) -> Self {
        self.graph.add_shaped(Op::GetDimensionSize { dimension }, &[self], ArrayShape::scalar(ElementType::S64))
    }

    /// A scalar in every place.
    pub fn fill(self, sizes: &[Size<'r>]) -> Self {
        self.broadcast(sizes, &[])
    }

    /// Spreads the array over `sizes`, where its axes become `axes`. An axis of size 1 is repeated.
    pub fn broadcast(self, sizes: &[Size<'r>], axes: &[usize]) -> Self {
        let (kept, dimensions): (Sizes, Axes) =
            izip!(self.sizes(), axes.iter().copied()).filter(|&(size, to)| size == sizes[to] || !size.is(1)).unzip();
        let is_new_and_exact = |axis: usize| dimensions.contains(&axis) || sizes[axis].dim().is_exact();
        if kept != pick(sizes, &dimensions) || !(0..sizes.len()).all(is_new_and_exact) {
            let op = Op::DynamicBroadcast { dimensions: axes.into() };
            return self.graph.add_sized(op, &[self, self.graph.vector(sizes)], self.element(), sizes);
        }
        match self.reshape(&kept) {
            whole if dimensions.iter().copied().eq(0..sizes.len()) => whole,
            squeezed => self.graph.add_sized(Op::Broadcast { dimensions }, &[squeezed], self.element(), sizes),
        }
    }

    pub fn reshape(self, sizes: &[Size<'r>]) -> Self {
        if *self.sizes() == *sizes {
            return self;
        }
        if sizes.iter().all(|size| size.dim().is_exact()) {
            return self.graph.add_sized(Op::Reshape, &[self], self.element(), sizes);
        }
        let operands = [self].into_iter().chain(sizes.iter().map(|&size| self.graph.scalar(size))).collect_vec();
        self.graph.add_sized(Op::DynamicReshape, &operands, self.element(), sizes)
    }

    /// The elements as a vector.
    pub fn flatten(self) -> Self {
        if self.rank() == 1 {
            self
        } else {
            self.graph.add_shaped(Op::Reshape, &[self], ArrayShape::new(self.element(), [Dim::Any]))
        }
    }

    /// Axis `i` of the result is axis `permutation[i]` of this array.
    pub fn transpose(self, permutation: impl IntoIterator<Item = usize>) -> Self {
        let permutation: Axes = permutation.into_iter().collect();
        if permutation.is_sorted() { self } else { self.graph.add(Op::Transpose { permutation }, &[self]) }
    }

    /// The inverse of [`Self::transpose`]: axis `i` of this array is axis `places[i]` of the result.
    pub fn place_axes(self, places: &[usize]) -> Self {
        self.transpose((0..places.len()).sorted_by_key(|&axis| places[axis]))
    }

    pub fn reverse(self, axes: impl IntoIterator<Item = usize>) -> Self {
        let dimensions: Axes = axes.into_iter().filter(|&axis| !self.size(axis).is(1)).sorted().collect();
        if dimensions.is_empty() { self } else { self.graph.add(Op::Reverse { dimensions }, &[self]) }
    }

    pub fn slice(self, runs: &[Run<'r>]) -> Self {
        if izip!(runs, self.sizes()).all(|(&run, size)| run == Run::contiguous(0, size)) {
            return self;
        }
        let axis =
            |run: &Run| Some(SliceAxis { start: run.start.fixed()?, limit: run.end().fixed()?, stride: run.stride });
        if let Some(axes) = runs.iter().map(axis).collect() {
            return self.graph.add(Op::Slice(axes), &[self]);
        }
        let each = |field: fn(&Run<'r>) -> Size<'r>| runs.iter().map(field).collect::<Sizes>();
        let [starts, limits, strides] = [each(|run| run.start), each(|run| run.end()), each(|run| run.stride.into())]
            .map(|it| self.graph.vector(&it));
        self.graph.add_sized(
            Op::RealDynamicSlice,
            &[self, starts, limits, strides],
            self.element(),
            &each(|run| run.size),
        )
    }

    /// The block of the given sizes that begins at `starts`.
    pub fn block(self, starts: &[Size<'r>], sizes: &[Size<'r>]) -> Self {
        self.slice(&izip!(starts, sizes).map(|(&start, &size)| Run::contiguous(start, size)).collect::<Runs>())
    }

    /// Like [`Self::block`], for starts that are data, and are moved to fit.
    pub fn dynamic_slice(self, starts: &[Self], sizes: &[Size<'r>]) -> Self {
        if let Some(sizes) = fixed(sizes) {
            return self.graph.add(Op::DynamicSlice { sizes }, &[&[self], starts].concat());
        }
        let start = |(start, whole, &size): (&Self, Size<'r>, _)| match whole - size {
            Size::ZERO => Size::ZERO,
            slack => self.graph.size_of_scalar(start.clamped(self.graph.scalar(slack)), slack.range().1),
        };
        self.block(&izip!(starts, self.sizes(), sizes).map(start).collect::<Sizes>(), sizes)
    }

    pub fn dynamic_update_slice(self, update: Self, starts: &[Self]) -> Self {
        self.with(Op::DynamicUpdateSlice, &[&[self, update], starts].concat())
    }

    /// The array at the places of some runs in one of the given sizes, with `value` at all others, if a `pad` can say so.
    pub fn embed(self, runs: &[Run<'r>], sizes: &[Size<'r>], value: Self) -> Option<Self> {
        let edges = |(run, &size): (&Run<'r>, &Size<'r>)| {
            Some(PadAxis { low: run.start.constant()?, high: (size - run.end()).constant()?, interior: run.stride - 1 })
        };
        let pad = Op::Pad(izip!(runs, sizes).map(edges).collect::<Option<_>>()?);
        Some(self.graph.add_sized(pad, &[self, value], self.element(), sizes))
    }

    /// Reduces some axes by one op.
    pub fn reduce(self, op: BinaryOp, initial: Self, axes: impl IntoIterator<Item = usize>) -> Self {
        let to_apply = self.graph.reducer(if op == BinaryOp::Add { "sum" } else { "reducer" }, op, self.element());
        self.graph.add(Op::Reduce { dimensions: axes.into_iter().collect(), to_apply }, &[self, initial])
    }

    pub fn sum(self, axes: impl IntoIterator<Item = usize>) -> Self {
        let axes: Axes = axes.into_iter().collect();
        if axes.is_empty() { self } else { self.reduce(BinaryOp::Add, self.graph.splat(self.element(), 0, &[]), axes) }
    }
}
