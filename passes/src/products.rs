//! Products of the types that the runtime does not multiply.

use hlolift_ir::analysis::is_byte_product;
use hlolift_ir::{Axes, BinaryOp, Computation, Dim, ElementType, Instruction, Op, Shape, UnaryOp, limits};
use itertools::{Itertools, izip};

use crate::query::{integer_range, is_static_array, other_axes, pick};
use crate::rewriter::{Value, replace_each};

pass! {
    /// Writes a large `dot` or `convolution` as products of real floats, for which the runtime has its fastest code.
    ///
    /// ```text
    /// (a + bi)(c + di)  =>  (ac - bd) + (ad + bc)i
    /// ```
    ///
    /// A product of integers becomes one of floats if those hold every partial sum exactly, unless the back end has code for it.
    pub RealProducts, "real-products", "writes large products of complex numbers and small integers as products of floats",
    |module| replace_each(module, |computation, it| is_candidate(it) && !is_byte_product(computation, it), in_reals)
}

pass! {
    /// Writes the product of a vector and a matrix of narrow floats as a sum, which widens each element as it reads it.
    /// The runtime would be given a copy of the whole matrix in `f32`.
    pub ThinProducts, "thin-products", "writes products of vectors and matrices of narrow floats as sums",
    |module| replace_each(module, has_narrow_factor, as_sum)
}

/// How often a product must use each element, on average, to repay a copy of its operands and its result.
const LEAST_REUSE: f64 = 4.0;

/// What an open size is taken to be.
const TYPICAL_SIZE: usize = 256;

fn is_candidate(Instruction { op, shape, .. }: &Instruction) -> bool {
    matches!(op, Op::Dot(_) | Op::Convolution(_))
        && shape.as_array().is_some_and(|it| it.element.is_complex() || it.element.is_integer())
}

fn has_narrow_factor(computation: &Computation, Instruction { op, operands, shape, .. }: &Instruction) -> bool {
    let is_at_most =
        |shape: &Shape, bits| shape.as_array().is_some_and(|it| it.element.is_float() && it.element.bits() <= bits);
    let factors = || operands.iter().map(|&id| &computation[id].shape);
    matches!(op, Op::Dot(_))
        && factors().any(|it| is_at_most(it, 16))
        && factors().chain([shape]).all(|it| is_at_most(it, 32) && is_static_array(it))
}

fn as_sum<'r>(node: Value<'r>) -> Option<Value<'r>> {
    let (Op::Dot(dot), &[lhs, rhs]) = (node.op, node.operands) else { return None };
    let mut sides = [(lhs, &dot.lhs_batch, &dot.lhs_contracting), (rhs, &dot.rhs_batch, &dot.rhs_contracting)];
    let free = |(x, batch, summed): (Value, &Axes, &Axes)| other_axes(x.rank(), &[batch, summed]);
    let is_vector = |side: (Value, &Axes, &Axes)| free(side).iter().all(|&axis| side.0.size(axis).is(1));
    sides.sort_by_key(|&side| !is_vector(side));
    let [thin @ (vector, own_batch, own_summed), (matrix, batch, summed)] = sides;
    (is_vector(thin) && batch.iter().copied().eq(0..batch.len())).then_some(())?;
    // The vector's axes go in the order of the matrix's.
    let (places, order): (Vec<_>, Vec<_>) =
        izip!(batch, own_batch).chain(izip!(summed, own_summed)).map(|(&to, &from)| (to, from)).sorted().unzip();
    let sizes = matrix.sizes();
    let vector = vector.transpose(order.into_iter().chain(free(thin))).reshape(&pick(&sizes, &places));
    let terms = matrix.convert(ElementType::F32) * vector.convert(ElementType::F32).broadcast(&sizes, &places);
    Some(terms.sum(summed.iter().copied().sorted()).reshape(&node.sizes()).convert(node.element()))
}

fn in_reals<'r>(node: Value<'r>) -> Option<Value<'r>> {
    let (&[lhs, rhs], element) = (node.operands, node.element()) else { return None };
    let [left, right, result] = [lhs, rhs, node].map(|it| count(&it.array().dims, TYPICAL_SIZE));
    if result * terms(node, TYPICAL_SIZE) <= LEAST_REUSE * (left + right + result) {
        return None;
    }
    let product =
        |a: Value<'r>, b| node.graph.add_shaped(node.op.clone(), &[a, b], node.array().with_element(a.element()));
    if element.is_complex() {
        let parts =
            |z: Value<'r>| (z.element() == element).then(|| [UnaryOp::Real, UnaryOp::Imag].map(|part| z.unary(part)));
        let ([a, b], [c, d]) = (parts(lhs)?, parts(rhs)?);
        let parts = [product(a, c) - product(b, d), product(a, d) + product(b, c)];
        return Some(node.with(Op::Binary(BinaryOp::Complex), &parts));
    }
    let magnitude = |x: Value| {
        let range = x.element().is_integer().then(|| integer_range(x.element()))?;
        Some(range.start().abs().max(*range.end()) as f64)
    };
    let (float, whole) = match (terms(node, limits::DYNAMIC_SIZE) * magnitude(lhs)? * magnitude(rhs)?).log2() {
        ..=24.0 => (ElementType::F32, ElementType::S32),
        ..=52.0 => (ElementType::F64, ElementType::S64),
        _ => return None,
    };
    // The exact sum wraps to what a sum that wraps at each step gives.
    Some(product(lhs.convert(float), rhs.convert(float)).convert(whole).convert(element))
}

/// How many terms each result has, if an open size is `open`.
fn terms(node: Value, open: usize) -> f64 {
    let is_summed = |axis| match node.op {
        Op::Dot(dot) => dot.rhs_contracting.contains(&axis),
        Op::Convolution(convolution) => axis != convolution.kernel.output_feature,
        _ => false,
    };
    count(node.operands[1].array().dims.iter().enumerate().filter(|&(axis, _)| is_summed(axis)).map(|it| it.1), open)
}

fn count<'a>(dims: impl IntoIterator<Item = &'a Dim>, open: usize) -> f64 {
    dims.into_iter().map(|dim| dim.bound().unwrap_or(open) as f64).product()
}
