//! JAX's product of a sparse matrix, in compressed rows, and a dense one.

use std::sync::Arc;

use hlolift_ir::{
    ArrayShape, Axes, BinaryOp, Builder, ComputationId, Dim, ElementType, Error, Gather, Indexing, InstructionId, Op,
    Result,
};

use super::{Call, Table};
use crate::emit::Emit;
use crate::shape::Layout;

pub const TARGETS: Table = &[("cpu_csr_sparse_dense_ffi", product)];

/// Each stored value scales a row of the dense operand, which is added to the row of the result that the value is in.
///
/// So no index can reach outside an array: a value after the last row is skipped, and a column is clamped.
fn product(call: &mut Call) -> Result<InstructionId> {
    let name = call.name;
    let shapes: Vec<_> = (0..call.operands.len()).filter_map(|position| call.operand(position).cloned()).collect();
    let (&[values, starts, columns, dense], [value_shape, start_shape, column_shape, dense_shape]) =
        (call.operands, &shapes[..])
    else {
        return Err(Error::invalid(format!("`{name}` takes values, the starts of rows, columns and a dense array")));
    };
    let (element, index) = (value_shape.element, start_shape.element);
    if shapes[..3].iter().any(|shape| shape.rank() != 1)
        || !matches!(index, ElementType::S32 | ElementType::S64)
        || (column_shape.element, dense_shape.element) != (index, element)
        || !matches!(dense_shape.rank(), 1 | 2)
        || value_shape.dims[0].unify(column_shape.dims[0]).is_none()
        || start_shape.dims[0] == Dim::Fixed(0)
    {
        let found = format!("{value_shape}, {start_shape}, {column_shape} and {dense_shape}");
        return Err(Error::invalid(format!("`{name}` cannot take {found}")).with_help(
            "it takes `T[stored]`, `I[rows + 1]`, `I[stored]` and `T[n]` or `T[n,k]`, where `I` is s32 or s64",
        ));
    }
    let is_row_major = |layout: &Layout| layout.minor_to_major.iter().rev().is_sorted() && !layout.is_tiled;
    if !call.operand_layouts.iter().chain(&call.result_layouts).all(is_row_major) {
        return Err(Error::unsupported(format!("`{name}` needs row-major layouts")));
    }
    call.configuration(|_| Ok(()))?;

    let builder = &mut *call.builder;
    let mut sizes = builder.sizes(dense)?;
    sizes[0] = builder.size(values, 0)?;
    // A gather takes slices of a fixed size, and the width may be dynamic. So its columns are a batch.
    let columns = builder.broadcast(columns, &sizes, [0][..].into())?;
    let width: Axes = (1..sizes.len()).collect();
    let dimensions = Indexing {
        operand_batching_dims: width.clone(),
        indices_batching_dims: width.clone(),
        index_vector_dim: sizes.len(),
        ..by_rows(Axes::new())
    };
    let slice_sizes = dense_shape.dims.iter().map(|&dim| usize::from(dim != Dim::Fixed(0))).collect();
    let picked = builder.emit(Op::Gather(Arc::new(Gather { dimensions, slice_sizes })), &[dense, columns])?;
    let factors = builder.broadcast(values, &sizes, [0][..].into())?;
    let terms = builder.emit(Op::Binary(BinaryOp::Multiply), &[factors, picked])?;

    let rows = row_numbers(builder, starts, sizes[0], index)?;
    sizes[0] = match start_shape.dims[0] {
        Dim::Fixed(count) => builder.integer(ElementType::S64, count as i64 - 1)?,
        _ => {
            let operands = [builder.size(starts, 0)?, builder.integer(ElementType::S64, 1)?];
            builder.emit(Op::Binary(BinaryOp::Subtract), &operands)?
        }
    };
    let (zeros, to_apply) = (filled(builder, element, 0, &sizes)?, adder(builder, element, 1)?);
    call.replace(Op::Scatter { dimensions: Arc::new(by_rows(width)), to_apply }, &[zeros, rows, terms])
}

/// The row of each of `count` stored values: one less than the number of rows that start at it or before it.
fn row_numbers(
    builder: &mut Builder,
    starts: InstructionId,
    count: InstructionId,
    index: ElementType,
) -> Result<InstructionId> {
    let (zeros, sizes) = (filled(builder, index, 0, &[count])?, builder.sizes(starts)?);
    let (ones, to_apply) = (filled(builder, index, 1, &sizes)?, adder(builder, index, 1)?);
    let marks =
        builder.emit(Op::Scatter { dimensions: Arc::new(by_rows(Axes::new())), to_apply }, &[zeros, starts, ones])?;
    let (before, to_apply) = (builder.integer(index, -1)?, adder(builder, index, 2)?);
    let totals =
        builder.emit(Op::Scan { dimension: 0, num_carries: 1, is_reverse: false, to_apply }, &[marks, before])?;
    builder.emit(Op::GetTupleElement(0), &[totals])
}

/// A vector of indices, each of which picks a row.
fn by_rows(window_dims: Axes) -> Indexing {
    Indexing {
        window_dims,
        collapsed_dims: [0][..].into(),
        index_map: [0][..].into(),
        operand_batching_dims: Axes::new(),
        indices_batching_dims: Axes::new(),
        index_vector_dim: 1,
    }
}

fn filled(builder: &mut Builder, element: ElementType, value: i64, sizes: &[InstructionId]) -> Result<InstructionId> {
    let scalar = builder.integer(element, value)?;
    builder.broadcast(scalar, sizes, Axes::new())
}

/// The computation that gives the sum of two scalars, so many times.
fn adder(outer: &mut Builder, element: ElementType, copies: usize) -> Result<ComputationId> {
    let origin = outer.origin().clone();
    let mut builder = Builder::new(outer.module_mut(), "add");
    builder.set_origin(origin);
    let scalar = ArrayShape::scalar(element);
    let terms = [builder.parameter(0, scalar.clone())?, builder.parameter(1, scalar)?];
    let sum = builder.emit(Op::Binary(BinaryOp::Add), &terms)?;
    let root = builder.one_or_tuple(&vec![sum; copies])?;
    let computation = builder.finish(root)?;
    Ok(outer.module_mut().add(computation))
}
