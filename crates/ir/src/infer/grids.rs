//! Tiles, grids, and the gradients of those and of broadcasting.

use super::Inference;
use super::checks::*;
use crate::{ArrayShape, Dim, GridIndexing, Result, Shape};

impl Inference<'_> {
    pub(super) fn tile(&self, reps: &[usize]) -> Result<ArrayShape> {
        let [x] = self.arrays()?;
        tiled(x, reps)
    }

    pub(super) fn tile_grad(&self, reps: &[usize]) -> Result<ArrayShape> {
        let [dy, x] = self.arrays()?;
        operand_is("dy, like the result of tile,", dy, &tiled(x, reps)?)?;
        Ok(x.clone())
    }

    pub(super) fn meshgrid(&self, indexing: GridIndexing) -> Result<Shape> {
        let vectors = self.many_arrays(1)?;
        Ok(Shape::tuple(std::iter::repeat_n(grid(&vectors, indexing)?.into(), vectors.len())))
    }

    pub(super) fn meshgrid_grad(&self, indexing: GridIndexing) -> Result<Shape> {
        let operands = self.many_arrays(2)?;
        ensure!(operands.len().is_multiple_of(2), "takes a gradient for each grid, and then as many vectors");
        let (gradients, vectors) = operands.split_at(operands.len() / 2);
        let grid = grid(vectors, indexing)?;
        gradients.iter().try_for_each(|dy| operand_is("each dy, like the grids,", dy, &grid))?;
        Ok(Shape::tuple(vectors.iter().map(|&vector| vector.clone().into())))
    }

    pub(super) fn broadcast_grad(&self) -> Result<ArrayShape> {
        let [dy, x] = self.arrays()?;
        same_element(dy, x)?;
        let stretches = |(from, &to): (&Dim, &Dim)| from.admits(1) || from.unify(to).is_some();
        let fits = x.rank() <= dy.rank() && x.dims.iter().rev().zip(dy.dims.iter().rev()).all(stretches);
        ensure!(fits, "cannot sum {dy} back to {x}, which does not broadcast to it");
        Ok(x.clone())
    }
}

fn tiled(x: &ArrayShape, reps: &[usize]) -> Result<ArrayShape> {
    one_per_axis("reps", reps.len(), x)?;
    reps.iter().try_for_each(|&count| extent("number of reps", count as i128))?;
    Ok(ArrayShape::new(x.element, x.dims.iter().zip(reps).map(|(dim, &count)| dim.times(count))))
}

fn grid(vectors: &[&ArrayShape], indexing: GridIndexing) -> Result<ArrayShape> {
    rank_within_limit(vectors.len())?;
    let mut grid = ArrayShape::scalar(vectors[0].element);
    for vector in vectors {
        ensure!(vector.rank() <= 1, "takes scalars or vectors, not {vector}");
        same_element(vectors[0], vector)?;
        grid.dims.push(vector.dims.first().copied().unwrap_or(Dim::Fixed(1)));
    }
    if indexing == GridIndexing::Xy && grid.rank() >= 2 {
        grid.dims.swap(0, 1);
    }
    Ok(grid)
}
