//! Products of complex numbers and of small integers.

use hlolift_ir::{
    ArrayShape, BinaryOp, Builder, Dim, ElementType, Instruction, InstructionId as Id, Module, Op, Result, UnaryOp,
    limits,
};

use crate::simplifier::integer_range;
use crate::{Pass, rewrite};

/// How often a product must use each element, on average, to repay a copy of its operands and its result.
const LEAST_REUSE: f64 = 4.0;

/// What an open size is taken to be.
const TYPICAL_SIZE: usize = 256;

/// Writes a large `dot` or `convolution` as products of real floats, for which the runtime has its fastest code.
///
/// ```text
/// (a + bi)(c + di)  =>  (ac - bd) + (ad + bc)i
/// ```
///
/// A product of integers becomes one of floats if those hold every partial sum exactly.
#[derive(Clone, Copy, Debug)]
pub struct RealProducts;

impl Pass for RealProducts {
    fn name(&self) -> &str {
        "real-products"
    }

    fn summary(&self) -> &str {
        "writes large products of complex numbers and small integers as products of floats"
    }

    fn run(&self, module: &mut Module) -> Result<bool> {
        let is_wanted = |it: &Instruction| {
            matches!(it.op, Op::Dot(_) | Op::Convolution(_))
                && it.shape.as_array().is_some_and(|it| it.element.is_complex() || it.element.is_integer())
        };
        rewrite(module, is_wanted, |builder, instruction, operands| {
            let array = |shape: &hlolift_ir::Shape| shape.as_array().expect("a product is of arrays").clone();
            let factors = [operands[0], operands[1]];
            let shapes = factors.map(|id| array(&builder[id].shape));
            let product = Product { op: &instruction.op, factors, shapes, result: array(&instruction.shape) };
            if !product.is_large() {
                Ok(None)
            } else if product.result.element.is_complex() {
                product.by_parts(builder)
            } else {
                product.in_floats(builder)
            }
        })
    }
}

struct Product<'a> {
    op: &'a Op,
    factors: [Id; 2],
    shapes: [ArrayShape; 2],
    result: ArrayShape,
}

impl Product<'_> {
    /// How many terms each result has, if an open size is `open`.
    fn terms(&self, open: usize) -> f64 {
        let is_summed = |axis| match self.op {
            Op::Dot(dot) => dot.rhs_contracting.contains(&axis),
            Op::Convolution(convolution) => axis != convolution.kernel.output_feature,
            _ => false,
        };
        count(self.shapes[1].dims.iter().enumerate().filter(|&(axis, _)| is_summed(axis)).map(|it| it.1), open)
    }

    fn is_large(&self) -> bool {
        let [lhs, rhs, result] =
            [&self.shapes[0], &self.shapes[1], &self.result].map(|it| count(&it.dims, TYPICAL_SIZE));
        result * self.terms(TYPICAL_SIZE) > LEAST_REUSE * (lhs + rhs + result)
    }

    fn of(&self, builder: &mut Builder, factors: [Id; 2], element: ElementType) -> Result<Id> {
        builder.add_shaped(self.op.clone(), &factors, self.result.with_element(element))
    }

    fn by_parts(&self, builder: &mut Builder) -> Result<Option<Id>> {
        if self.shapes.iter().any(|shape| shape.element != self.result.element) {
            return Ok(None);
        }
        let [a, c] = self.factors.map(|z| builder.unary(UnaryOp::Real, z));
        let [b, d] = self.factors.map(|z| builder.unary(UnaryOp::Imag, z));
        let [a, b, c, d] = [a?, b?, c?, d?];
        let [ac, bd, ad, bc] =
            [[a, c], [b, d], [a, d], [b, c]].map(|it| self.of(builder, it, self.result.element.real()));
        let (re, im) = (builder.binary(BinaryOp::Subtract, ac?, bd?)?, builder.binary(BinaryOp::Add, ad?, bc?)?);
        builder.binary(BinaryOp::Complex, re, im).map(Some)
    }

    /// The exact sum wraps to what a sum that wraps at each step gives.
    fn in_floats(&self, builder: &mut Builder) -> Result<Option<Id>> {
        if !self.shapes.iter().all(|shape| shape.element.is_integer()) {
            return Ok(None);
        }
        let magnitude = |shape: &ArrayShape| {
            let range = integer_range(shape.element);
            range.start().abs().max(*range.end()) as f64
        };
        let largest = self.terms(limits::DYNAMIC_SIZE) * self.shapes.iter().map(magnitude).product::<f64>();
        let (float, whole) = match largest.log2() {
            ..=24.0 => (ElementType::F32, ElementType::S32),
            ..=52.0 => (ElementType::F64, ElementType::S64),
            _ => return Ok(None),
        };
        let [lhs, rhs] = self.factors.map(|factor| convert(builder, factor, float));
        let sums = self.of(builder, [lhs?, rhs?], float)?;
        let exact = convert(builder, sums, whole)?;
        convert(builder, exact, self.result.element).map(Some)
    }
}

fn count<'a>(dims: impl IntoIterator<Item = &'a Dim>, open: usize) -> f64 {
    dims.into_iter().map(|dim| dim.bound().unwrap_or(open) as f64).product()
}

fn convert(builder: &mut Builder, x: Id, element: ElementType) -> Result<Id> {
    match builder[x].shape.as_array().filter(|shape| shape.element != element) {
        Some(shape) => builder.add_shaped(Op::Convert, &[x], shape.with_element(element)),
        None => Ok(x),
    }
}
