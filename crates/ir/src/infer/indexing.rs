//! Ops that move elements by indices that are data.

use super::Inference;
use super::checks::*;
use crate::{ArrayShape, ComputationId, Dim, Dims, Error, Gather, Indexing, Result, Shape};

/// What an op calls the fields of an [`Indexing`].
struct Names {
    window: &'static str,
    collapsed: &'static str,
    map: &'static str,
    operand_batching: &'static str,
    indices_batching: &'static str,
}

const GATHER: Names = Names {
    window: "offset_dims",
    collapsed: "collapsed_slice_dims",
    map: "start_index_map",
    operand_batching: "operand_batching_dims",
    indices_batching: "start_indices_batching_dims",
};

const SCATTER: Names = Names {
    window: "update_window_dims",
    collapsed: "inserted_window_dims",
    map: "scatter_dims_to_operand_dims",
    operand_batching: "input_batching_dims",
    indices_batching: "scatter_indices_batching_dims",
};

impl Inference<'_> {
    pub(super) fn dynamic_slice(&self, sizes: &[usize]) -> Result<ArrayShape> {
        let operands = self.many_arrays(1)?;
        start_indices(operands[0], &operands[1..])?;
        slice_of("dynamic_slice_sizes", sizes, operands[0])
    }

    pub(super) fn dynamic_update_slice(&self) -> Result<ArrayShape> {
        let operands = self.many_arrays(2)?;
        let (operand, update) = (operands[0], operands[1]);
        same_element(operand, update)?;
        start_indices(operand, &operands[2..])?;
        let fits =
            update.rank() == operand.rank() && update.dims.iter().zip(&operand.dims).all(|(&a, &b)| can_fit(a, b));
        ensure!(fits, "has an update {update} that does not fit in {operand}");
        Ok(operand.clone())
    }

    pub(super) fn gather(&self, Gather { dimensions, slice_sizes }: &Gather) -> Result<ArrayShape> {
        let [operand, indices] = self.arrays()?;
        let batch = batch_dims(dimensions, &GATHER, operand, indices)?;
        let slice = slice_of("slice_sizes", slice_sizes, operand)?;
        let dropped = [&dimensions.collapsed_dims[..], &dimensions.operand_batching_dims];
        let result = ArrayShape::new(operand.element, interleave(dimensions, &batch, dims_without(&slice, &dropped)));
        let is_empty = result.dims.contains(&Dim::Fixed(0));
        for &axis in dropped.into_iter().flatten() {
            let size = slice_sizes[axis];
            ensure!(size <= 1, "collapses axis {axis}, so its entry of slice_sizes must be 1, not {size}");
            if size == 0 && !is_empty && dimensions.collapsed_dims.contains(&axis) {
                return Err(Error::unsupported(format!(
                    "cannot fill {result} from slices that are empty on axis {axis}"
                )));
            }
        }
        Ok(result)
    }

    pub(super) fn scatter(&self, dimensions: &Indexing, to_apply: ComputationId) -> Result<Shape> {
        let operands = self.many_arrays(3)?;
        ensure!(operands.len() % 2 == 1, "takes some arrays, the indices, and an update for each array");
        let (inputs, rest) = operands.split_at(operands.len() / 2);
        let (indices, updates) = (rest[0], &rest[1..]);
        inputs.iter().zip(updates).try_for_each(|(input, update)| same_element(input, update))?;
        let input = ArrayShape { element: inputs[0].element, dims: common_dims(inputs)? };
        let update = ArrayShape { element: input.element, dims: common_dims(updates)? };

        let batch = batch_dims(dimensions, &SCATTER, &input, indices)?;
        let dropped = [&dimensions.collapsed_dims[..], &dimensions.operand_batching_dims];
        let largest = interleave(dimensions, &batch, dims_without(&input, &dropped));
        ensure!(update.rank() == largest.len(), "needs updates of rank {}, not {update}", largest.len());
        for (axis, (&dim, &limit)) in update.dims.iter().zip(&largest).enumerate() {
            if dimensions.window_dims.contains(&axis) {
                ensure!(can_fit(dim, limit), "has windows on axis {axis} of {update} that do not fit in {input}");
            } else {
                ensure!(
                    dim.unify(limit).is_some(),
                    "needs axis {axis} of {update} to be {limit}, as in the indices {indices}"
                );
            }
        }
        self.reducer("to_apply", to_apply, inputs)?;
        Ok(each_with_dims(inputs, &input.dims))
    }
}

fn can_fit(inner: Dim, outer: Dim) -> bool {
    inner.fixed().is_none_or(|size| outer.can_hold(size))
}

fn slice_of(attribute: &str, sizes: &[usize], operand: &ArrayShape) -> Result<ArrayShape> {
    one_per_axis(attribute, sizes.len(), operand)?;
    for (axis, (&size, dim)) in sizes.iter().zip(&operand.dims).enumerate() {
        ensure!(dim.can_hold(size), "has {size} in {attribute}, which is more than axis {axis} of {operand} holds");
    }
    Ok(ArrayShape::fixed(operand.element, sizes))
}

fn start_indices(operand: &ArrayShape, starts: &[&ArrayShape]) -> Result<()> {
    let (count, rank) = (starts.len(), operand.rank());
    ensure!(count == rank, "needs one start index for each axis, but has {count} for {operand} of rank {rank}");
    for start in starts {
        ensure!(
            start.rank() == 0 && start.element.is_integer(),
            "needs start indices that are integer scalars, not {start}"
        );
        same_element(starts[0], start)?;
    }
    Ok(())
}

/// Checks the dimension numbers, and gives the sizes of the axes that number the index vectors.
fn batch_dims(dimensions: &Indexing, names: &Names, operand: &ArrayShape, indices: &ArrayShape) -> Result<Dims> {
    let Indexing { window_dims, collapsed_dims, index_map, operand_batching_dims, indices_batching_dims, .. } =
        dimensions;
    let Names { window, collapsed, map, operand_batching, indices_batching } = names;
    let vector_axis = dimensions.index_vector_dim;
    ensure!(indices.element.is_integer(), "needs indices that are integers, not {indices}");
    ensure!(
        vector_axis <= indices.rank(),
        "has an index_vector_dim of {vector_axis}, which is out of range for {indices}"
    );
    let length =
        indices.dims.get(vector_axis).map_or(Some(1), |dim| dim.fixed()).ok_or_else(|| no_dynamic_size(indices))?;
    ensure!(
        index_map.len() == length,
        "has index vectors of length {length} in {indices}, but {map} lists {}",
        index_map.len()
    );

    distinct_axes(operand_batching, operand_batching_dims, operand.rank())?;
    for (name, axes) in [(collapsed, collapsed_dims), (map, index_map)] {
        distinct_axes(name, axes, operand.rank())?;
        ensure!(
            !axes.iter().any(|axis| operand_batching_dims.contains(axis)),
            "has an axis in both {name} and {operand_batching}"
        );
    }
    let listed = window_dims.len() + collapsed_dims.len() + operand_batching_dims.len();
    ensure!(
        listed == operand.rank(),
        "lists {listed} axes in {window}, {collapsed} and {operand_batching}, but {operand} has rank {}",
        operand.rank()
    );

    distinct_axes(indices_batching, indices_batching_dims, indices.rank())?;
    ensure!(!indices_batching_dims.contains(&vector_axis), "has its index_vector_dim in {indices_batching}");
    ensure!(
        operand_batching_dims.len() == indices_batching_dims.len(),
        "needs as many {operand_batching} as {indices_batching}"
    );
    let mut batch = indices.dims.clone();
    for (&ours, &theirs) in operand_batching_dims.iter().zip(indices_batching_dims) {
        batch[theirs] = batch[theirs].unify(operand.dims[ours]).ok_or_else(|| {
            invalid!("pairs batching axis {ours} of {operand} with axis {theirs} of {indices}, but their sizes differ")
        })?;
    }
    if vector_axis < batch.len() {
        batch.remove(vector_axis);
    }
    distinct_axes(window, window_dims, batch.len() + window_dims.len())?;
    ensure!(window_dims.is_sorted(), "needs {window} in ascending order");
    Ok(batch)
}

/// The sizes of a gather's result or a scatter's updates: a window's on the window axes, and the batch's on the rest.
fn interleave(dimensions: &Indexing, batch: &[Dim], window: impl Iterator<Item = Dim>) -> Dims {
    let mut dims = Dims::from_slice(batch);
    dimensions.window_dims.iter().zip(window).for_each(|(&axis, dim)| dims.insert(axis, dim));
    dims
}
