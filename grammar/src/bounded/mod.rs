//! XLA's meaning of bounded sizes.
//!
//! XLA keeps an `f32[<=4]` in an `f32[4]`, with its real size beside it, and ops are written for that padded array.
//! In the graph every array has just its real sizes. So where an op is written on a bound, the reader adds the
//! instructions that say what it does on the real size.

mod meeting;
mod reshape;
mod slices;

use hlolift_ir::{ArrayShape, Builder, Dim, ErrorKind, Indexing, InstructionId, Op, Operands, Result, Shape, infer};
use itertools::izip;

use crate::emit::Emit;

/// Adds an instruction as XLA means it.
pub fn emit(
    builder: &mut Builder,
    op: Op,
    operands: &[InstructionId],
    declared: Option<&Shape>,
) -> Result<InstructionId> {
    if !operands.iter().any(|&operand| has_bound(&builder[operand].shape)) && !matches!(op, Op::SetDimensionSize { .. })
    {
        return builder.emit_declared(op, operands, declared);
    }
    let operands = &with_stated_lengths(builder, &op, operands)?;
    let declared_array = declared.and_then(Shape::as_array);
    let made = match &op {
        Op::Reshape => reshape::with_bounds(builder, operands, declared_array)?,
        _ => slices::with_bounds(builder, &op, operands, declared_array)?,
    };
    if let Some(made) = made {
        return relaxed(builder, Op::Copy, &[made], declared);
    }
    let cropped = meeting::cropped(builder, &op, operands, declared)?;
    match relaxed(builder, op.clone(), &cropped, declared) {
        // An op that takes no dynamic sizes, and is written with none, takes arrays that fill their bounds.
        Err(error) if error.kind == ErrorKind::Unsupported && declared.is_some_and(|shape| !has_bound(shape)) => {
            let full = operands.iter().map(|&operand| {
                let shape = map_dims(&builder[operand].shape, &builder[operand].shape, |dim, _| {
                    dim.bound().map_or(dim, Dim::Fixed)
                });
                builder.emit_shaped(Op::Copy, &[operand], shape)
            });
            let full = full.collect::<Result<Operands>>()?;
            builder.emit_declared(op, &full, declared)
        }
        outcome => outcome,
    }
}

/// The operands, with the claim that an axis has the length that the op's attributes give it: each index vector of a
/// `gather` or a `scatter`, and each axis that an `fft` transforms.
fn with_stated_lengths(builder: &mut Builder, op: &Op, operands: &[InstructionId]) -> Result<Operands> {
    let mut operands = Operands::from_slice(operands);
    let position = match op {
        Op::Gather(_) | Op::Scatter { .. } => operands.len() / 2,
        _ => 0,
    };
    let Some((operand, Ok(array))) = operands.get_mut(position).map(|it| (*it, builder.array(*it))) else {
        return Ok(operands);
    };
    let index_vector = |it: &Indexing, axis| (axis == it.index_vector_dim).then_some(it.index_map.len());
    let stated = |axis: usize, bound: usize| match op {
        Op::Gather(gather) => index_vector(&gather.dimensions, axis),
        Op::Scatter { dimensions, .. } => index_vector(dimensions, axis),
        Op::Fft { length, .. } => (axis + length.len() >= array.dims.len()).then_some(bound),
        _ => None,
    };
    let claim = |(axis, &dim)| match dim {
        Dim::Bounded(bound) => stated(axis, bound).map_or(dim, Dim::Fixed),
        _ => dim,
    };
    let claimed = ArrayShape::new(array.element, array.dims.iter().enumerate().map(claim));
    if claimed != *array {
        operands[position] = builder.emit_shaped(Op::Copy, &[operand], claimed)?;
    }
    Ok(operands)
}

/// An array with zeros after it, up to the bound on each of the given axes that has one.
pub fn padded(builder: &mut Builder, mut x: InstructionId, axes: impl Iterator<Item = usize>) -> Result<InstructionId> {
    for dimension in axes {
        let mut shape = builder.array(x)?.clone();
        if let Dim::Bounded(bound) = shape.dims[dimension] {
            shape.dims[dimension] = Dim::Fixed(bound);
            let size = builder.integer(hlolift_ir::ElementType::S64, bound as i64)?;
            x = builder.emit_shaped(Op::SetDimensionSize { dimension }, &[x, size], shape)?;
        }
    }
    Ok(x)
}

/// Adds an instruction whose result stays bounded where it is written with the bound for a fixed size.
fn relaxed(
    builder: &mut Builder,
    op: Op,
    operands: &[InstructionId],
    declared: Option<&Shape>,
) -> Result<InstructionId> {
    let Some(declared) = declared else { return builder.emit(op, operands) };
    let open = match (&op, declared) {
        (Op::Broadcast { dimensions }, Shape::Array(array)) => {
            let dim = |(axis, &dim)| if dimensions.contains(&axis) { Dim::Any } else { dim };
            ArrayShape::new(array.element, array.dims.iter().enumerate().map(dim)).into()
        }
        // To set the size to the bound is how XLA makes an axis fixed again.
        (Op::SetDimensionSize { .. }, _) if operands.get(1).is_some_and(|&it| builder.known_scalar(it).is_some()) => {
            declared.clone()
        }
        (Op::Reshape | Op::DynamicReshape | Op::RealDynamicSlice, _) => declared.clone(),
        _ => map_dims(declared, declared, |_, _| Dim::Any),
    };
    let shapes: Vec<_> = operands.iter().map(|&operand| &builder[operand].shape).collect();
    let declared = match infer(builder.module(), &op, &shapes, Some(&open)) {
        Ok(inferred) => map_dims(declared, &inferred, |written, inferred| match (written, inferred) {
            (Dim::Fixed(size), Dim::Bounded(bound)) if size == bound => inferred,
            _ => written,
        }),
        Err(_) => declared.clone(),
    };
    builder.emit_shaped(op, operands, declared)
}

fn has_bound(shape: &Shape) -> bool {
    match shape {
        Shape::Array(array) => array.dims.iter().any(|dim| matches!(dim, Dim::Bounded(_))),
        Shape::Tuple(elements) => elements.iter().any(has_bound),
        Shape::Token => false,
    }
}

/// A shape with each size replaced by a function of it and of the size at the same place in another.
fn map_dims(shape: &Shape, other: &Shape, map: fn(Dim, Dim) -> Dim) -> Shape {
    match (shape, other) {
        (Shape::Array(a), Shape::Array(b)) => {
            ArrayShape::new(a.element, izip!(&a.dims, &b.dims).map(|(&a, &b)| map(a, b))).into()
        }
        (Shape::Tuple(a), Shape::Tuple(b)) => Shape::tuple(izip!(&**a, &**b).map(|(a, b)| map_dims(a, b, map))),
        _ => shape.clone(),
    }
}
