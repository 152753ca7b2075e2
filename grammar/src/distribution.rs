//! `rng`, as arithmetic on the bits of Philox. Each time that it runs it takes a new key.

use std::f64::consts::TAU;

use hlolift_ir::BinaryOp::{Add, Mulhi, Multiply, ShiftRightLogical, Subtract};
use hlolift_ir::{
    ArrayShape, BinaryOp, Builder, Direction, ElementType, Error, InstructionId as Id, Op, Operands, Result,
    RngAlgorithm, Shape, UnaryOp,
};

use crate::emit::Emit;

/// What the two operands of `rng` are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray)]
pub enum Distribution {
    /// The least number, and the one past the greatest.
    #[strum(serialize = "rng_uniform")]
    Uniform,
    /// The mean, and the standard deviation.
    #[strum(serialize = "rng_normal")]
    Normal,
}

/// Adds the instructions that draw an array. Where its sizes are dynamic, `like` is another array that has them.
pub fn draw(
    builder: &mut Builder,
    distribution: Distribution,
    operands: &[Id],
    shape: &ArrayShape,
    like: Option<Id>,
) -> Result<Id> {
    let (element, is_scalar) = (shape.element, |id| builder.array(id).is_ok_and(|array| array.rank() == 0));
    let (a, b) = match *operands {
        [a, b] if is_scalar(a) && is_scalar(b) => (a, b),
        _ => return Err(Error::invalid("`rng` takes two scalars")),
    };
    if element.is_complex() || distribution == Distribution::Normal && !element.is_float() {
        return Err(Error::invalid(format!("`{distribution}` cannot give {element}")));
    }
    let state = builder.emit(Op::RngGetAndUpdateState { delta: 1 }, &[])?;
    let mut stream = Stream { builder, shape, like, state };
    let drawn = match distribution {
        Distribution::Normal => stream.normal(a, b),
        Distribution::Uniform if element.is_float() => stream.uniform_floats(a, b),
        Distribution::Uniform => stream.uniform_integers(a, b),
    }?;
    builder.convert(drawn, element)
}

struct Stream<'a, 'm> {
    builder: &'a mut Builder<'m>,
    shape: &'a ArrayShape,
    like: Option<Id>,
    state: Id,
}

impl Stream<'_, '_> {
    fn uniform_integers(&mut self, low: Id, high: Id) -> Result<Id> {
        let [low, high] = [low, high].map(|end| self.builder.convert(end, ElementType::U64));
        let (low, bits) = (low?, self.bits(ElementType::U64)?);
        let span = self.binary(Subtract, high?, low)?;
        // `pred` has no number past `true`, so as in XLA that is drawn too.
        let extra = self.builder.integer(ElementType::U64, (self.shape.element == ElementType::Pred).into())?;
        let count = self.binary(Add, span, extra)?;
        let offset = self.binary(Mulhi, bits, count)?;
        self.binary(Add, low, offset)
    }

    fn uniform_floats(&mut self, low: Id, high: Id) -> Result<Id> {
        let (element, working) = (self.shape.element, self.working_type());
        let fraction = self.fractions(element)?;
        let (start, end) = (self.builder.convert(low, working)?, self.builder.convert(high, working)?);
        let span = self.binary(Subtract, end, start)?;
        let offset = self.binary(Multiply, fraction, span)?;
        let sum = self.binary(Add, start, offset)?;
        // Rounding can reach the end that is left out.
        let [low, drawn, high] = [low, sum, high].map(|id| self.builder.convert(id, element));
        let (drawn, less) = (drawn?, Op::Compare { direction: Direction::Lt, total_order: false });
        let is_inside = self.builder.emit(less, &[drawn, high?])?;
        self.builder.emit(Op::Select, &[is_inside, drawn, low?])
    }

    /// The transform of Box and Muller.
    fn normal(&mut self, mean: Id, deviation: Id) -> Result<Id> {
        let working = self.working_type();
        let (first, second) = (self.fractions(working)?, self.fractions(working)?);
        let [one, minus_two, turn] = [1.0, -2.0, TAU].map(|value| self.builder.float(working, value));
        let positive = self.binary(Subtract, one?, first)?;
        let logarithm = self.builder.emit(Op::Unary(UnaryOp::Log), &[positive])?;
        let (square, angle) = (self.binary(Multiply, logarithm, minus_two?)?, self.binary(Multiply, second, turn?)?);
        let radius = self.builder.emit(Op::Unary(UnaryOp::Sqrt), &[square])?;
        let cosine = self.builder.emit(Op::Unary(UnaryOp::Cosine), &[angle])?;
        let standard = self.binary(Multiply, radius, cosine)?;
        let (mean, deviation) = (self.builder.convert(mean, working)?, self.builder.convert(deviation, working)?);
        let spread = self.binary(Multiply, standard, deviation)?;
        self.binary(Add, mean, spread)
    }

    fn working_type(&self) -> ElementType {
        if self.shape.element == ElementType::F64 { ElementType::F64 } else { ElementType::F32 }
    }

    /// Numbers from 0 up to 1 in the working type, with no more digits than `precision` has.
    fn fractions(&mut self, precision: ElementType) -> Result<Id> {
        let (working, digits) = (self.working_type(), precision.format().map_or(0, |it| it.mantissa_bits) + 1);
        let (word, signed) = match working {
            ElementType::F64 => (ElementType::U64, ElementType::S64),
            _ => (ElementType::U32, ElementType::S32),
        };
        let (bits, dropped) = (self.bits(word)?, self.builder.integer(word, (word.bits() - digits).into())?);
        let kept = self.binary(ShiftRightLogical, bits, dropped)?;
        // Only signed integers convert a vector at a time.
        let count = self.builder.convert(kept, signed).and_then(|count| self.builder.convert(count, working))?;
        let unit = self.builder.float(working, 0.5_f64.powi(digits as i32))?;
        self.binary(Multiply, count, unit)
    }

    fn bits(&mut self, word: ElementType) -> Result<Id> {
        let shape = Shape::tuple([self.builder[self.state].shape.clone(), self.shape.with_element(word).into()]);
        let operands: Operands = [self.state].into_iter().chain(self.like).collect();
        let both = self.builder.emit_shaped(Op::RngBitGenerator(RngAlgorithm::Philox), &operands, shape)?;
        let parts = self.builder.elements(both)?;
        self.state = parts[0];
        Ok(parts[1])
    }

    fn binary(&mut self, op: BinaryOp, a: Id, b: Id) -> Result<Id> {
        self.builder.emit(Op::Binary(op), &[a, b])
    }
}
