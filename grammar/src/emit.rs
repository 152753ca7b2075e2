//! Adding the several instructions that one written instruction can stand for.

use hlolift_ir::{
    ArrayShape, Axes, Builder, Dim, ElementType, Error, InstructionId, Literal, Op, Operands, Result, Shape, SliceAxis,
    infer, limits,
};
use smallvec::SmallVec;

/// The most entries in an operand that holds sizes: the padding of an array of the highest rank.
pub const MOST_SIZES: usize = 2 * limits::RANK;

/// Checked additions to a builder. Unlike its own, they leave it to the front end to say where an error is.
///
/// A size is an `s64[]`, unless it comes from the program, where it may be an `s32[]`.
pub trait Emit {
    /// Adds an instruction, whose shape must agree with the declared one if there is any.
    fn emit_declared(&mut self, op: Op, operands: &[InstructionId], declared: Option<&Shape>) -> Result<InstructionId>;

    fn instruction(&self, id: InstructionId) -> &hlolift_ir::Instruction;

    fn emit(&mut self, op: Op, operands: &[InstructionId]) -> Result<InstructionId> {
        self.emit_declared(op, operands, None)
    }

    fn emit_shaped(&mut self, op: Op, operands: &[InstructionId], shape: impl Into<Shape>) -> Result<InstructionId> {
        self.emit_declared(op, operands, Some(&shape.into()))
    }

    /// The shape of a value that must be an array.
    fn array(&self, id: InstructionId) -> Result<&ArrayShape> {
        let shape = &self.instruction(id).shape;
        shape.as_array().ok_or_else(|| Error::invalid(format!("expected an array, found {shape}")))
    }

    fn convert(&mut self, id: InstructionId, element: ElementType) -> Result<InstructionId> {
        match self.array(id)? {
            array if array.element == element => Ok(id),
            array => self.emit_shaped(Op::Convert, &[id], array.with_element(element)),
        }
    }

    /// A scalar of any type.
    fn integer(&mut self, element: ElementType, value: i64) -> Result<InstructionId> {
        let literal = if element == ElementType::S32 { Literal::scalar(value as i32) } else { Literal::scalar(value) };
        self.emit(Op::Constant(literal), &[]).and_then(|id| self.convert(id, element))
    }

    /// A scalar of any type.
    fn float(&mut self, element: ElementType, value: f64) -> Result<InstructionId> {
        let literal = if element == ElementType::F32 { Literal::scalar(value as f32) } else { Literal::scalar(value) };
        self.emit(Op::Constant(literal), &[]).and_then(|id| self.convert(id, element))
    }

    /// The one value, or else a tuple of all.
    fn one_or_tuple(&mut self, values: &[InstructionId]) -> Result<InstructionId> {
        if let [only] = *values { Ok(only) } else { self.emit(Op::Tuple, values) }
    }

    /// The elements of a tuple.
    fn elements(&mut self, tuple: InstructionId) -> Result<Operands> {
        let instruction = self.instruction(tuple);
        match (&instruction.op, instruction.shape.as_tuple()) {
            (Op::Tuple, _) => Ok(instruction.operands.clone()),
            (_, Some(shapes)) => (0..shapes.len()).map(|at| self.emit(Op::GetTupleElement(at), &[tuple])).collect(),
            (_, None) => Err(Error::invalid(format!("expected a tuple, found {}", instruction.shape))),
        }
    }

    /// The size of an axis that the array has.
    fn size(&mut self, id: InstructionId, dimension: usize) -> Result<InstructionId> {
        match self.array(id)?.dims.get(dimension) {
            Some(&Dim::Fixed(size)) => self.integer(ElementType::S64, size as i64),
            _ => self.emit_shaped(Op::GetDimensionSize { dimension }, &[id], ArrayShape::scalar(ElementType::S64)),
        }
    }

    fn sizes(&mut self, id: InstructionId) -> Result<Vec<InstructionId>> {
        (0..self.array(id)?.rank()).map(|axis| self.size(id, axis)).collect()
    }

    /// Integers in a type that a sized op takes.
    fn size_operand(&mut self, id: InstructionId) -> Result<InstructionId> {
        let element = self.array(id)?.element;
        if element.is_integer() && element != ElementType::S32 { self.convert(id, ElementType::S64) } else { Ok(id) }
    }

    /// The sizes that a vector holds. JAX makes one from scalars, and those are found again.
    fn entries(&mut self, vector: InstructionId) -> Result<Vec<InstructionId>> {
        let shape = self.array(vector)?.clone();
        let (&[Dim::Fixed(count @ ..=MOST_SIZES)], true) = (&shape.dims[..], shape.element.is_integer()) else {
            return Err(Error::invalid(format!("expected a short vector of sizes, found {shape}")));
        };
        let parts = self.instruction(vector);
        let is_joined = matches!(parts.op, Op::Concatenate { .. });
        let parts = if is_joined { parts.operands.clone() } else { smallvec::smallvec![vector] };
        let is_single = |&part: &InstructionId| self.array(part).is_ok_and(|part| part.count() == Some(1));
        let parts = Some(parts).filter(|parts| parts.iter().all(is_single));
        let entry = |position: usize| {
            let single = match &parts {
                Some(parts) => parts[position],
                None => self.emit(
                    Op::Slice([SliceAxis { start: position, limit: position + 1, stride: 1 }].into()),
                    &[vector],
                )?,
            };
            let made = self.instruction(single);
            let scalar = match made.operands[..] {
                [scalar] if made.op == Op::Reshape && self.array(scalar)?.rank() == 0 => scalar,
                _ => self.emit_shaped(Op::Reshape, &[single], ArrayShape::scalar(shape.element))?,
            };
            self.size_operand(scalar)
        };
        (0..count).map(entry).collect()
    }

    /// The `s64` vector that holds some sizes.
    fn vector(&mut self, sizes: &[InstructionId]) -> Result<InstructionId> {
        if let Some(known) = sizes.iter().map(|&size| self.known_scalar(size)).collect::<Option<Vec<_>>>() {
            return self.emit(Op::Constant(Literal::new(&[known.len()], &known)?), &[]);
        }
        let singles = sizes.iter().map(|&size| {
            let size = self.convert(size, ElementType::S64)?;
            self.emit_shaped(Op::Reshape, &[size], ArrayShape::fixed(ElementType::S64, &[1]))
        });
        let singles = singles.collect::<Result<Operands>>()?;
        self.emit(Op::Concatenate { dimension: 0 }, &singles)
    }

    /// The shape with these sizes, as far as they are known.
    fn shape_with(&self, element: ElementType, sizes: &[InstructionId]) -> ArrayShape {
        let fixed = |size| self.known_scalar(size)?.try_into().ok();
        ArrayShape::new(element, sizes.iter().map(|&size| fixed(size).map_or(Dim::Any, Dim::Fixed)))
    }

    fn broadcast(&mut self, id: InstructionId, sizes: &[InstructionId], dimensions: Axes) -> Result<InstructionId> {
        let shape = self.shape_with(self.array(id)?.element, sizes);
        if shape.is_static() {
            return self.emit_shaped(Op::Broadcast { dimensions }, &[id], shape);
        }
        let sizes = self.vector(sizes)?;
        self.emit_shaped(Op::DynamicBroadcast { dimensions }, &[id, sizes], shape)
    }

    fn iota(&mut self, element: ElementType, sizes: &[InstructionId], dimension: usize) -> Result<InstructionId> {
        let shape = self.shape_with(element, sizes);
        if shape.is_static() {
            return self.emit_shaped(Op::Iota { dimension }, &[], shape);
        }
        let sizes = self.vector(sizes)?;
        self.emit_shaped(Op::DynamicIota { dimension }, &[sizes], shape)
    }

    /// The first elements along each axis.
    fn head(&mut self, id: InstructionId, sizes: &[InstructionId]) -> Result<InstructionId> {
        let mut filled =
            |value: i64| self.emit(Op::Constant(Literal::new(&[sizes.len()], &vec![value; sizes.len()])?), &[]);
        let (starts, strides, limits) = (filled(0)?, filled(1)?, self.vector(sizes)?);
        self.emit_shaped(
            Op::RealDynamicSlice,
            &[id, starts, limits, strides],
            self.shape_with(self.array(id)?.element, sizes),
        )
    }

    /// The value of an integer or a `pred` of rank 0, if it is a constant in plain sight.
    fn known_scalar(&self, id: InstructionId) -> Option<i64> {
        self.array(id).ok().filter(|array| array.rank() == 0).and_then(|_| known(self, id, 0, SIGHT))
    }

    /// Like [`Emit::known_scalar`], for each element of a small array.
    fn known_integers(&self, id: InstructionId) -> Option<Vec<i64>> {
        let count = self.array(id).ok()?.count().filter(|&count| count <= MOST_SIZES)?;
        (0..count).map(|position| known(self, id, position, SIGHT)).collect()
    }
}

impl Emit for Builder<'_> {
    fn emit_declared(&mut self, op: Op, operands: &[InstructionId], declared: Option<&Shape>) -> Result<InstructionId> {
        let shapes: SmallVec<[&Shape; 4]> = operands.iter().map(|&id| &self[id].shape).collect();
        let shape = infer(self.module(), &op, &shapes, declared)?;
        drop(shapes);
        Ok(self.add_unchecked(op, operands.into(), shape))
    }

    fn instruction(&self, id: InstructionId) -> &hlolift_ir::Instruction {
        &self[id]
    }
}

/// Through how many instructions a constant is seen. The passes fold the rest.
const SIGHT: usize = 6;

/// The element at a row-major position, through the ops that JAX builds a vector of sizes or an index with.
fn known(graph: &(impl Emit + ?Sized), id: InstructionId, position: usize, sight: usize) -> Option<i64> {
    let (instruction, shape) = (graph.instruction(id), graph.array(id).ok()?);
    let at = |operand, position| known(graph, operand, position, sight.checked_sub(1)?);
    match (&instruction.op, &instruction.operands[..]) {
        (Op::Constant(literal), _) => literal.integer(position)?.try_into().ok(),
        (Op::Reshape, &[operand]) => at(operand, position),
        (Op::Broadcast { .. }, &[operand]) if graph.array(operand).ok()?.count() == Some(1) => at(operand, 0),
        (Op::Slice(axes), &[operand]) if axes.len() == 1 => at(operand, axes[0].start + position * axes[0].stride),
        (Op::Convert, &[operand]) if shape.element == ElementType::S64 => at(operand, position),
        (Op::Convert, &[operand]) if shape.element == ElementType::S32 => Some((at(operand, position)? as i32).into()),
        (Op::Clamp, &[low, operand, high]) if shape.rank() == 0 => {
            Some(at(operand, 0)?.max(at(low, 0)?).min(at(high, 0)?))
        }
        (Op::Concatenate { dimension: 0 }, parts) => {
            let mut position = position;
            for &part in parts {
                match position.checked_sub(graph.array(part).ok()?.count()?) {
                    Some(rest) => position = rest,
                    None => return at(part, position),
                }
            }
            None
        }
        _ => None,
    }
}
