//! Tiles and grids, and the gradients of the ops that repeat elements.
//!
//! Such an op says where in `x` each element of its result comes from. Its gradient adds each
//! element of `dy` back to that place.

use std::num::Wrapping;

use hlolift_ir::{Axes, Error, GridIndexing, Result};
use num_complex::Complex64;

use super::elementwise::broadcast_source;
use super::movement::select;
use crate::array::Array;
use crate::index::{self, each_index};
use crate::meter::Meter;
use crate::scalar::{Number, Total};
use crate::sizes::agree;

pub fn tile(meter: &Meter, x: &Array, reps: &[usize]) -> Result<Array> {
    select(meter, x, &tiled(&x.sizes, reps), |axis, index| index[axis] % x.sizes[axis])
}

pub fn tile_gradient(meter: &Meter, dy: &Array, sizes: &[usize], reps: &[usize]) -> Result<Array> {
    agree("the sizes of the gradient and of the tiled operand", &dy.sizes, &tiled(sizes, reps))?;
    sum_back(meter, dy, sizes, &|index| index.iter().zip(sizes).fold(0, |before, (at, size)| before * size + at % size))
}

fn tiled(sizes: &[usize], reps: &[usize]) -> Axes {
    sizes.iter().zip(reps).map(|(size, &reps)| size.saturating_mul(reps)).collect()
}

pub fn broadcast_gradient(meter: &Meter, dy: &Array, sizes: &[usize]) -> Result<Array> {
    if sizes.iter().rev().zip(dy.sizes.iter().rev()).any(|(&from, &to)| from != 1 && from != to) {
        return Err(Error::invalid(format!("the sizes {sizes:?} do not broadcast to {}", dy.shape())));
    }
    sum_back(meter, dy, sizes, &|index| broadcast_source(sizes, index))
}

pub fn meshgrid(meter: &Meter, indexing: GridIndexing, inputs: &[&Array]) -> Result<Vec<Array>> {
    let (axes, sizes) = grid(indexing, inputs);
    let grids = inputs.iter().zip(axes);
    grids.map(|(x, axis)| Array::from_indices(meter, x.element, &sizes, |index| Ok(x.get(index[axis])))).collect()
}

pub fn meshgrid_gradient(meter: &Meter, indexing: GridIndexing, operands: &[&Array]) -> Result<Vec<Array>> {
    let (gradients, inputs) = operands.split_at(operands.len() / 2);
    let (axes, sizes) = grid(indexing, inputs);
    let gradient = |number: usize| {
        agree("the sizes of a gradient and of the grid", &gradients[number].sizes, &sizes)?;
        sum_back(meter, gradients[number], &inputs[number].sizes, &|index| index[axes[number]])
    };
    (0..inputs.len()).map(gradient).collect()
}

/// The axis that each input runs along, and the sizes of the grid.
fn grid(indexing: GridIndexing, inputs: &[&Array]) -> (Axes, Axes) {
    let mut axes: Axes = (0..inputs.len()).collect();
    let mut sizes: Axes = inputs.iter().map(|x| x.count()).collect();
    if indexing == GridIndexing::Xy && inputs.len() > 1 {
        axes.swap(0, 1);
        sizes.swap(0, 1);
    }
    (axes, sizes)
}

/// Gives the position in `x` that an index of the result comes from.
type Source<'a> = &'a dyn Fn(&[usize]) -> usize;

fn sum_back(meter: &Meter, dy: &Array, sizes: &[usize], source: Source) -> Result<Array> {
    fn sum_as<T: Number>(meter: &Meter, dy: &Array, sizes: &[usize], source: Source) -> Result<Array> {
        let mut sums = meter.vector(index::count(sizes), Total::<T>::default())?;
        each_index(&dy.sizes, |index| {
            sums[source(index)] += T::widen(dy.at(index));
            meter.spend(1)
        })?;
        Array::from_positions(meter, dy.element, sizes, |position| Ok(sums[position].value().narrow(dy.element)))
    }
    if dy.element.real().is_float() {
        sum_as::<Complex64>(meter, dy, sizes, source)
    } else {
        sum_as::<Wrapping<i64>>(meter, dy, sizes, source)
    }
}
