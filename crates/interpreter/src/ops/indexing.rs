//! `gather` and `scatter`, which pair the same elements in opposite directions.

use hlolift_ir::{Axes, ComputationId, Gather, Indexing, Result};

use super::movement::check_fit;
use crate::array::Array;
use crate::index::{self, each_index, origin, other_axes, pick, place, position};
use crate::machine::{Machine, Scalars};
use crate::meter::Meter;
use crate::sizes::{self, agree};

/// A window's start is clamped, so that the whole window lies inside the operand.
pub fn gather(meter: &Meter, gather: &Gather, x: &Array, indices: &Array) -> Result<Array> {
    let pairing = Pairing::new(&gather.dimensions, x, indices)?;
    let mut window = gather.slice_sizes.clone();
    gather.dimensions.operand_batching_dims.iter().for_each(|&axis| window[axis] = x.sizes[axis].min(1));
    check_fit(x, &window)?;
    let mut result = Array::zeros(meter, x.element, &pairing.outer_sizes(&window))?;
    // A collapsed axis reads one element whatever its slice size; an operand without any gives zeros.
    if x.count() > 0 && result.count() > 0 {
        let window: Axes = window.iter().map(|&size| size.max(1)).collect();
        pairing.each_pair(
            &window,
            |start, last| Some(start.clamp(0, last as i128) as usize),
            |inner, outer| {
                result.set_at(outer, x.at(inner));
                Ok(())
            },
        )?;
    }
    Ok(result)
}

/// A window that is even partly out of range is skipped. Windows are applied in row-major order.
pub fn scatter(
    machine: &Machine,
    dimensions: &Indexing,
    combine: ComputationId,
    mut targets: Vec<Array>,
    indices: &Array,
    updates: &[&Array],
) -> Result<Vec<Array>> {
    let sizes = Axes::from_slice(sizes::common(&targets.iter().collect::<Vec<_>>())?);
    let pairing = Pairing::new(dimensions, &targets[0], indices)?;
    let mut window: Axes = sizes.iter().map(|&size| size.min(1)).collect();
    place(&mut window, &pairing.inner_window_axes, &pick(&updates[0].sizes, &dimensions.window_dims));
    agree("the sizes of the updates and of their indices", sizes::common(updates)?, &pairing.outer_sizes(&window))?;
    check_fit(&targets[0], &window)?;
    machine.meter.spend(indices.count())?;
    targets.iter_mut().try_for_each(|target| target.own(&machine.meter))?;
    if index::count(&window) == 0 {
        return Ok(targets);
    }
    let mut combine = machine.function(combine);
    pairing.each_pair(
        &window,
        |start, last| usize::try_from(start).ok().filter(|&start| start <= last),
        |inner, outer| {
            let at = position(&sizes, inner);
            let old = targets.iter().map(|target| target.get(at));
            let new = combine.apply(&old.chain(updates.iter().map(|update| update.at(outer))).collect::<Scalars>())?;
            targets.iter_mut().zip(new).for_each(|(target, new)| target.set(at, new));
            Ok(())
        },
    )?;
    Ok(targets)
}

/// Pairs the inner array (the operand) with the outer one (the result of `gather`, the updates of `scatter`).
struct Pairing<'a> {
    dimensions: &'a Indexing,
    indices: &'a Array,
    inner_sizes: Axes,
    /// The axes of the operand that `window_dims` run along.
    inner_window_axes: Axes,
    /// The axes that number the windows, in the indices and in the outer array.
    index_batch_axes: Axes,
    outer_batch_axes: Axes,
}

impl<'a> Pairing<'a> {
    fn new(dimensions: &'a Indexing, x: &Array, indices: &'a Array) -> Result<Self> {
        let Indexing { window_dims, collapsed_dims, operand_batching_dims, indices_batching_dims, .. } = dimensions;
        agree(
            "the batch sizes of the operand and the indices",
            &pick(&x.sizes, operand_batching_dims),
            &pick(&indices.sizes, indices_batching_dims),
        )?;
        let length = indices.sizes.get(dimensions.index_vector_dim).copied().unwrap_or(1);
        agree("the lengths of an index and of its map", &[length], &[dimensions.index_map.len()])?;
        let index_batch_axes = other_axes(indices.rank(), &[&[dimensions.index_vector_dim]]);
        Ok(Self {
            dimensions,
            indices,
            inner_sizes: x.sizes.clone(),
            inner_window_axes: other_axes(x.rank(), &[collapsed_dims, operand_batching_dims]),
            outer_batch_axes: other_axes(index_batch_axes.len() + window_dims.len(), &[window_dims]),
            index_batch_axes,
        })
    }

    fn outer_sizes(&self, window: &[usize]) -> Axes {
        let mut sizes = origin(self.outer_batch_axes.len() + self.inner_window_axes.len());
        place(&mut sizes, &self.outer_batch_axes, &pick(&self.indices.sizes, &self.index_batch_axes));
        place(&mut sizes, &self.dimensions.window_dims, &pick(window, &self.inner_window_axes));
        sizes
    }

    /// Visits the inner and outer index of each element of each window. `admit` takes a start and the
    /// last start that fits, and gives the one to use, or none to skip the window.
    fn each_pair(
        &self,
        window: &[usize],
        admit: impl Fn(i128, usize) -> Option<usize>,
        mut visit: impl FnMut(&[usize], &[usize]) -> Result<()>,
    ) -> Result<()> {
        let dimensions = self.dimensions;
        let (mut in_indices, mut inner) = (origin(self.indices.rank()), origin(window.len()));
        let mut outer = origin(self.outer_batch_axes.len() + self.inner_window_axes.len());
        each_index(&pick(&self.indices.sizes, &self.index_batch_axes), |batch| {
            place(&mut in_indices, &self.index_batch_axes, batch);
            place(&mut outer, &self.outer_batch_axes, batch);
            let mut start = origin(window.len());
            place(&mut start, &dimensions.operand_batching_dims, &pick(&in_indices, &dimensions.indices_batching_dims));
            for (component, &axis) in dimensions.index_map.iter().enumerate() {
                if let Some(at) = in_indices.get_mut(dimensions.index_vector_dim) {
                    *at = component;
                }
                match admit(self.indices.at(&in_indices).integer(), self.inner_sizes[axis] - window[axis]) {
                    Some(at) => start[axis] = at,
                    None => return Ok(()),
                }
            }
            each_index(window, |offset| {
                inner.iter_mut().enumerate().for_each(|(axis, at)| *at = start[axis] + offset[axis]);
                for (&to, &from) in dimensions.window_dims.iter().zip(&self.inner_window_axes) {
                    outer[to] = offset[from];
                }
                visit(&inner, &outer)
            })
        })
    }
}
