//! `dynamic_gather`, whose slices have sizes that are known only at the call.
//!
//! The graph's `gather` has fixed slices. So each axis on which the slice is dynamic becomes one more axis of the
//! indices, and the slice has size 1 on it. But a gather of one slice, which is how JAX writes `x[1:]`, is a slice.

use std::sync::Arc;

use hlolift_ir::{
    Axes, BinaryOp, Builder, ElementType, Error, Gather, Indexing, InstructionId, Op, Operands, Result, infer,
};
use itertools::Itertools;

use crate::emit::Emit;
use crate::stablehlo::site::Site;

pub fn dynamic_gather(site: &mut Site, dimensions: Indexing) -> Result<Operands> {
    let ([operand, indices, sizes], result) = (site.exactly()?, site.result_array()?);
    let builder = site.builder();
    let (rank, sizes) = (builder.array(operand)?.rank(), builder.entries(sizes)?);
    let sizes: Vec<_> = sizes.into_iter().map(|size| builder.convert(size, ElementType::S64)).try_collect()?;
    if sizes.len() != rank || dimensions.window_dims.iter().any(|&axis| axis >= result.rank()) {
        return Err(Error::invalid(format!("its slice sizes and `offset_dims` do not fit rank {rank} and {result}")));
    }
    let is_dropped =
        |axis: &usize| dimensions.collapsed_dims.contains(axis) || dimensions.operand_batching_dims.contains(axis);
    let windows = (0..rank).filter(|axis| !is_dropped(axis)).zip(dimensions.window_dims.iter().copied()).collect_vec();

    // Each axis with a dynamic slice, and its place in the result.
    let (mut slice_sizes, mut open): (Axes, Vec<(usize, usize)>) = (smallvec::smallvec![1; rank], Vec::new());
    for &(axis, place) in &windows {
        let known = builder.known_scalar(sizes[axis]).and_then(|size| size.try_into().ok());
        match known.or(result.dims[place].fixed()) {
            Some(size) => slice_sizes[axis] = size,
            None => open.push((axis, place)),
        }
    }
    let gather = Op::Gather(Arc::new(Gather { dimensions: dimensions.clone(), slice_sizes: slice_sizes.clone() }));
    if open.is_empty() {
        return site.gives(gather, &[operand, indices]);
    }
    // All that follows trusts the dimension numbers.
    let places = infer(builder.module(), &gather, &[&builder[operand].shape, &builder[indices].shape], None)?;
    let places = places.arrays()[0].rank();

    let (indices, paired) = vectors_last(builder, indices, &dimensions)?;
    let batch = builder.array(indices)?.rank() - 1;
    if batch == 0 {
        let is_open = |axis| open.iter().any(|it| it.0 == axis);
        let length = |axis| match is_open(axis) {
            true => Ok(sizes[axis]),
            false => builder.integer(ElementType::S64, slice_sizes[axis] as i64),
        };
        let lengths: Vec<_> = (0..rank).map(length).try_collect()?;
        let slice = one_slice(builder, [operand, indices], &lengths, &dimensions.index_map)?;
        if windows.len() == rank {
            return site.gives(Op::Convert, &[slice]);
        }
        let kept = std::iter::once(slice).chain(windows.iter().map(|&(axis, _)| lengths[axis])).collect_vec();
        return site.gives(Op::DynamicReshape, &kept);
    }
    let open_axes = open.iter().map(|&(axis, _)| axis).collect_vec();
    let operand = trim(builder, operand, &sizes, &open_axes, &dimensions.index_map)?;
    let indices = spread(builder, [operand, indices], &sizes, &open_axes, &dimensions.index_map)?;

    // An axis that no index moves along pairs up with its new axis of the indices.
    let mut batching = dimensions.operand_batching_dims.iter().copied().zip(paired).collect_vec();
    let mut collapsed_dims = dimensions.collapsed_dims.clone();
    for (number, &axis) in open_axes.iter().enumerate() {
        match dimensions.index_map.contains(&axis) {
            true => collapsed_dims.push(axis),
            false => batching.push((axis, batch + number)),
        }
    }
    collapsed_dims.sort_unstable();
    let (operand_batching_dims, indices_batching_dims) = batching.into_iter().sorted().unzip();
    let index_vector_dim = batch + open.len();
    let spread = Indexing {
        window_dims: (index_vector_dim..places).collect(),
        collapsed_dims,
        index_map: dimensions.index_map.clone(),
        operand_batching_dims,
        indices_batching_dims,
        index_vector_dim,
    };
    let gathered =
        builder.emit(Op::Gather(Arc::new(Gather { dimensions: spread, slice_sizes })), &[operand, indices])?;

    // Its axes are the batch, the dynamic part of the slice, and then the fixed part.
    let batch_places = (0..places).filter(|place| !dimensions.window_dims.contains(place));
    let fixed = windows.iter().filter(|window| !open.contains(window));
    let order = batch_places.chain(open.iter().chain(fixed).map(|&(_, place)| place)).collect_vec();
    let permutation = (0..places).sorted_by_key(|&axis| order[axis]).collect();
    site.gives(Op::Transpose { permutation }, &[gathered])
}

/// The slice that starts at one vector of indices, moved into range.
fn one_slice(
    builder: &mut Builder,
    [operand, indices]: [InstructionId; 2],
    lengths: &[InstructionId],
    index_map: &[usize],
) -> Result<InstructionId> {
    let (zero, one) = (builder.integer(ElementType::S64, 0)?, builder.integer(ElementType::S64, 1)?);
    let mut starts = vec![zero; lengths.len()];
    for (&axis, index) in index_map.iter().zip(builder.entries(indices)?) {
        let whole = builder.size(operand, axis)?;
        let room = builder.emit(Op::Binary(BinaryOp::Subtract), &[whole, lengths[axis]])?;
        starts[axis] = builder.emit(Op::Clamp, &[zero, index, room])?;
    }
    let shape = builder.shape_with(builder.array(operand)?.element, lengths);
    let (starts, strides) = (builder.vector(&starts)?, builder.vector(&vec![one; lengths.len()])?);
    let lengths = builder.vector(lengths)?;
    let limits = builder.emit(Op::Binary(BinaryOp::Add), &[starts, lengths])?;
    builder.emit_shaped(Op::RealDynamicSlice, &[operand, starts, limits, strides], shape)
}

/// The indices as s64 with their vectors on the last axis, and where their batching axes then are.
fn vectors_last(builder: &mut Builder, indices: InstructionId, dimensions: &Indexing) -> Result<(InstructionId, Axes)> {
    let (shape, vector_axis) = (builder.array(indices)?.clone(), dimensions.index_vector_dim);
    let mut indices = indices;
    if shape.element == ElementType::U64 {
        let most = builder.integer(ElementType::U64, i64::MAX)?;
        indices = builder.emit(Op::Binary(BinaryOp::Minimum), &[indices, most])?;
    }
    indices = builder.convert(indices, ElementType::S64)?;
    indices = if vector_axis == shape.rank() {
        let sizes = [builder.sizes(indices)?, vec![builder.integer(ElementType::S64, 1)?]].concat();
        builder.broadcast(indices, &sizes, (0..shape.rank()).collect())?
    } else {
        let permutation = (0..shape.rank()).filter(|&axis| axis != vector_axis).chain([vector_axis]).collect();
        builder.emit(Op::Transpose { permutation }, &[indices])?
    };
    Ok((indices, dimensions.indices_batching_dims.iter().map(|&axis| axis - usize::from(axis > vector_axis)).collect()))
}

/// The operand, cut to the slice's size on each of the `open` axes that no index moves along. The call refuses a slice
/// that does not fit.
fn trim(
    builder: &mut Builder,
    operand: InstructionId,
    sizes: &[InstructionId],
    open: &[usize],
    index_map: &[usize],
) -> Result<InstructionId> {
    let mut limits = builder.sizes(operand)?;
    for &axis in open {
        limits[axis] = match index_map.contains(&axis) {
            true => builder.emit(Op::Binary(BinaryOp::Maximum), &[limits[axis], sizes[axis]])?,
            false => sizes[axis],
        };
    }
    builder.head(operand, &limits)
}

/// The indices with a new axis for each of the `open` ones, along which they step through the slice.
fn spread(
    builder: &mut Builder,
    [operand, indices]: [InstructionId; 2],
    sizes: &[InstructionId],
    open: &[usize],
    index_map: &[usize],
) -> Result<InstructionId> {
    let mut extents = builder.sizes(indices)?;
    let batch = extents.len() - 1;
    extents.splice(batch..batch, open.iter().map(|&axis| sizes[axis]));
    let last = extents.len() - 1;
    let along_vectors = |builder: &mut Builder, entries: &[InstructionId], extents: &[InstructionId]| {
        let vector = builder.vector(entries)?;
        builder.broadcast(vector, extents, [extents.len() - 1][..].into())
    };
    let (zero, one) = (builder.integer(ElementType::S64, 0)?, builder.integer(ElementType::S64, 1)?);

    let mut indices = indices;
    if open.iter().any(|axis| index_map.contains(axis)) {
        // The whole slice is moved into range, and not each element of it.
        let room = index_map.iter().map(|&axis| {
            let (whole, part) = (builder.size(operand, axis)?, if open.contains(&axis) { sizes[axis] } else { zero });
            builder.emit(Op::Binary(BinaryOp::Subtract), &[whole, part])
        });
        let (room, own): (Vec<_>, _) = (room.try_collect()?, builder.sizes(indices)?);
        let room = along_vectors(builder, &room, &own)?;
        indices = builder.emit(Op::Clamp, &[zero, indices, room])?;
    }
    indices = builder.broadcast(indices, &extents, (0..batch).chain([last]).collect())?;
    for (number, axis) in open.iter().enumerate().filter(|(_, axis)| index_map.contains(axis)) {
        let unit = index_map.iter().map(|other| if other == axis { one } else { zero }).collect_vec();
        let (unit, steps) =
            (along_vectors(builder, &unit, &extents)?, builder.iota(ElementType::S64, &extents, batch + number)?);
        let offsets = builder.emit(Op::Binary(BinaryOp::Multiply), &[unit, steps])?;
        indices = builder.emit(Op::Binary(BinaryOp::Add), &[indices, offsets])?;
    }
    Ok(indices)
}
