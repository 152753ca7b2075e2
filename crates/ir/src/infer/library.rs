//! Ops that stand for a whole algorithm.

use super::Inference;
use super::checks::*;
use super::elementwise::{Domain, complex_of};
use crate::{
    ArrayShape, BatchNormKind, CustomCall, Dim, ElementType, FftKind, Result, RngAlgorithm, Shape, Target,
    TriangularSolve,
};

impl Inference<'_> {
    pub(super) fn fft(&self, kind: FftKind, length: &[usize]) -> Result<ArrayShape> {
        let [operand] = self.arrays()?;
        let axes = length.len();
        ensure!((1..=3).contains(&axes), "takes an fft_length of 1 to 3 sizes, not {axes}");
        ensure!(axes <= operand.rank(), "has an fft_length of {axes} sizes, but {operand} has rank {}", operand.rank());
        let (batch, transformed) = operand.dims.split_at(operand.rank() - axes);
        if transformed.iter().any(|dim| dim.fixed().is_none()) {
            return Err(no_dynamic_size(operand));
        }
        let whole =
            |element| ArrayShape::new(element, batch.iter().copied().chain(length.iter().map(|&n| Dim::Fixed(n))));
        // The spectrum of a real signal is symmetric, so only half of its last axis is kept.
        let half = |element| {
            let mut half = whole(element);
            let last = &mut half.dims[operand.rank() - 1];
            *last = last.map(|size| size.min(size / 2 + 1));
            half
        };
        let element = operand.element;
        let (input, output) = match (kind, complex_of(element)) {
            (FftKind::Fft | FftKind::Ifft, _) if element.is_complex() => (whole(element), whole(element)),
            (FftKind::Irfft, _) if element.is_complex() => (half(element), whole(element.real())),
            (FftKind::Rfft, Some(complex)) => (whole(element), half(complex)),
            (FftKind::Rfft, None) => return Err(invalid!("of type RFFT takes f32 or f64, not {operand}")),
            _ => return Err(invalid!("of type {kind} takes complex numbers, not {operand}")),
        };
        operand_is("its operand, by its fft_length,", operand, &input)?;
        Ok(output)
    }

    pub(super) fn cholesky(&self) -> Result<ArrayShape> {
        let [a] = self.arrays()?;
        square_order(a)?;
        Ok(a.clone())
    }

    pub(super) fn triangular_solve(&self, solve: &TriangularSolve) -> Result<ArrayShape> {
        let [a, b] = self.arrays()?;
        let order = square_order(a)?;
        let mut expected = a.clone();
        expected.dims[a.rank() - 2..].copy_from_slice(&if solve.left_side {
            [order, Dim::Any]
        } else {
            [Dim::Any, order]
        });
        operand_is("its right-hand side", b, &expected)?;
        Ok(b.clone())
    }

    pub(super) fn batch_norm(&self, kind: BatchNormKind, feature_index: usize) -> Result<Shape> {
        let operands = match kind {
            BatchNormKind::Training => Arrays::from_slice(&self.arrays::<3>()?),
            BatchNormKind::Inference | BatchNormKind::Grad => Arrays::from_slice(&self.arrays::<5>()?),
        };
        let input = operands[0];
        Domain::Floats.check(input)?;
        let features = ArrayShape::new(input.element, [axis("feature_index", feature_index, input)?]);
        for (number, operand) in operands.iter().enumerate().skip(1) {
            match (kind, number) {
                (BatchNormKind::Grad, 4) => operand_is("the gradient of its output", operand, input)?,
                _ => operand_is("each operand that has one value for each feature", operand, &features)?,
            }
        }
        Ok(match kind {
            BatchNormKind::Inference => input.clone().into(),
            _ => Shape::tuple([input.clone(), features.clone(), features].map(Shape::Array)),
        })
    }

    /// A second operand, of which only the shape is read, gives sizes that may be dynamic.
    pub(super) fn rng_bit_generator(&self, algorithm: RngAlgorithm) -> Result<Shape> {
        let (state, like) = match self.operands.len() {
            2 => self.arrays().map(|[state, like]| (state, Some(like)))?,
            _ => self.arrays().map(|[state]| (state, None))?,
        };
        let words = if algorithm != RngAlgorithm::ThreeFry && state.count() == Some(3) { 3 } else { 2 };
        is_static(state)?;
        operand_is("its state", state, &ArrayShape::fixed(ElementType::U64, &[words]))?;
        let declared = self.declared()?;
        within_limits(declared)?;
        let Some([_, Shape::Array(bits)]) = declared.as_tuple() else {
            return Err(invalid!("gives a tuple of the next state and an array, not {declared}"));
        };
        Domain::RealNumbers.check(bits)?;
        ensure!(bits.element.bits() >= 8, "gives whole bytes, not {bits}");
        let bits = match like {
            Some(like) => like.with_element(bits.element),
            None => is_static(bits).map(|()| bits.clone())?,
        };
        Ok(Shape::tuple([state.clone().into(), bits.into()]))
    }

    pub(super) fn custom_call(&self, call: &CustomCall) -> Result<Shape> {
        let shape = match call.target {
            Target::Identity => self.shapes().map(|[operand]| operand.clone()),
            Target::Scratch => self.arrays().map(|[like]| like.clone().into()),
            Target::Lapack(routine) => self.lapack(routine),
            Target::Assertion => self.assertion(),
            Target::PythonCallback => self.opaque(&[]),
            Target::Host => self.opaque(self.operands),
        };
        shape.map_err(|mut error| {
            error.message = format!("to `{}` {}", call.name, error.message);
            error
        })
    }

    fn assertion(&self) -> Result<Shape> {
        let operands = self.many_arrays(1)?;
        operand_is("its condition", operands[0], &ArrayShape::scalar(ElementType::Pred))?;
        for value in &operands[1..] {
            ensure!(value.rank() == 0 && value.element.is_integer(), "can show integer scalars, not {value}");
        }
        Ok(Shape::tuple([]))
    }

    /// The declared result of a function that hlolift knows nothing of, and that is given `passed`.
    fn opaque(&self, passed: &[&Shape]) -> Result<Shape> {
        let declared = self.declared()?;
        within_limits(declared)?;
        passed.iter().chain([&declared]).flat_map(|shape| shape.arrays()).try_for_each(is_static)?;
        Ok(declared.clone())
    }
}

/// The number of rows and columns in a batch of square matrices.
fn square_order(a: &ArrayShape) -> Result<Dim> {
    Domain::Inexact.check(a)?;
    let order = a.dims.last_chunk().and_then(|&[rows, columns]: &[Dim; 2]| rows.unify(columns));
    order.ok_or_else(|| invalid!("takes a square matrix or a batch of them, not {a}"))
}
