//! What rules ask about a value, and about what it is made from.

use hlolift_ir::{ArrayShape, Axes, BinaryOp, ElementType, Literal, Op, UnaryOp};
use itertools::izip;

use super::{Run, Runs, Size, Sizes, Value};

impl<'r> Value<'r> {
    pub fn array(self) -> &'r ArrayShape {
        self.shape.as_array().expect("the verifier found an array here")
    }

    pub fn element(self) -> ElementType {
        self.array().element
    }

    pub fn rank(self) -> usize {
        self.array().rank()
    }

    pub fn size(self, axis: usize) -> Size<'r> {
        let dim = self.exact.get().as_array().and_then(|array| array.dims.get(axis));
        dim.and_then(|&dim| self.graph.rewriter.size_of(dim)).expect("each axis of a value has a formula")
    }

    pub fn sizes(self) -> Sizes<'r> {
        (0..self.rank()).map(|axis| self.size(axis)).collect()
    }

    /// The number of elements, if it is static.
    pub fn count(self) -> Option<usize> {
        self.array().count()
    }

    /// Whether it has no element at any call.
    pub fn is_empty(self) -> bool {
        self.array().dims.contains(&hlolift_ir::Dim::Fixed(0))
    }

    /// The op and the operands that make it, if it [fits](Self::fits), so that a rule may look through it.
    pub fn producer(self) -> Option<(&'r Op, &'r [Self])> {
        self.fits().then_some((self.op, self.operands))
    }

    /// The operand of the given op of one operand.
    pub fn operand_of(self, op: &Op) -> Option<Self> {
        (self.op == op && self.fits()).then(|| self.operands[0])
    }

    pub fn as_unary(self, op: UnaryOp) -> Option<Self> {
        self.operand_of(&Op::Unary(op))
    }

    /// The operands of the given binary op, if neither is broadcast implicitly.
    pub fn as_binary(self, op: BinaryOp) -> Option<(Self, Self)> {
        match self.producer()? {
            (&Op::Binary(found), &[a, b]) if found == op && a.shape == b.shape => Some((a, b)),
            _ => None,
        }
    }

    /// The operand and the `dimensions` of a broadcast that maps no axis of size 1.
    pub fn as_broadcast(self) -> Option<(Self, &'r Axes)> {
        match self.producer()? {
            (Op::Broadcast { dimensions }, &[source]) if !source.sizes().contains(&Size::ONE) => {
                Some((source, dimensions))
            }
            _ => None,
        }
    }

    /// The scalar that is in every place.
    pub fn as_fill(self) -> Option<Self> {
        self.as_broadcast().filter(|(_, dimensions)| dimensions.is_empty()).map(|(scalar, _)| scalar)
    }

    pub fn as_transpose(self) -> Option<(Self, &'r Axes)> {
        match self.producer()? {
            (Op::Transpose { permutation }, &[source]) => Some((source, permutation)),
            _ => None,
        }
    }

    /// The operand of a slice that fits, and what it takes. No run is empty, unless its whole axis is.
    pub fn as_slice(self) -> Option<(Self, Runs<'r>)> {
        matches!(self.op, Op::Slice(_) | Op::RealDynamicSlice).then(|| self.producer())??;
        Some((self.operands[0], self.runs()?))
    }

    pub(super) fn runs(self) -> Option<Runs<'r>> {
        let sizes = self.array().dims.iter().map(|&dim| self.graph.rewriter.size_of(dim)).collect::<Option<Sizes>>()?;
        if let Op::Slice(axes) = self.op {
            let runs = izip!(axes.iter(), sizes).map(|(axis, size)| Run::new(axis.start, axis.stride, size));
            return (!self.is_empty()).then(|| runs.collect());
        }
        let [starts, limits, strides] = [1, 2, 3].map(|number| self.operands[number].certain_sizes());
        let run = |(start, limit, stride, size, whole): (_, Size<'r>, Size, _, Size<'r>)| {
            let stride = stride.fixed().filter(|&stride| stride > 0)?;
            let run = Run::new(start, stride, size);
            let is_inside = run.start.at_least(0) && size.at_least(1) && whole.at_least(limit);
            let fits = is_inside || run == Run::contiguous(0, whole);
            (fits && (limit - start + stride - 1) / stride == size).then_some(run)
        };
        izip!(starts?, limits?, strides?, sizes, self.operands[0].sizes()).map(run).collect()
    }

    pub fn as_constant(self) -> Option<&'r Literal> {
        if let Op::Constant(literal) = self.op { Some(literal) } else { None }
    }

    /// A literal of one element, if that constant is in every place.
    pub fn as_splat(self) -> Option<&'r Literal> {
        let source = if let Op::Broadcast { .. } | Op::Reshape = self.op { self.producer()?.1[0] } else { self };
        source.as_constant().filter(|literal| literal.count() == 1)
    }

    /// The value in every place, if that is one known integer or `pred`.
    pub fn as_integer(self) -> Option<i128> {
        self.as_splat()?.integer(0)
    }

    /// The value in every place, if that is one known real number, rounded to an `f64`.
    pub fn as_number(self) -> Option<f64> {
        let literal = self.as_splat()?;
        literal.float(0).or_else(|| Some(literal.integer(0)? as f64))
    }

    /// Whether it is zero, of either sign, in every place.
    pub fn is_zero(self) -> bool {
        let has_no_bits = |literal: &Literal| literal.bytes().iter().all(|&byte| byte == 0);
        self.as_splat().is_some_and(|literal| literal.float(0).map_or_else(|| has_no_bits(literal), |x| x == 0.0))
    }
}
