//! The matrices that routines work on.
//!
//! Their columns are padded with zeros to whole chunks. A loop over the end of a column then starts at a chunk and has
//! no remainder, which is most of the time that a small matrix would take.

use std::ops::{Index, IndexMut};

use crate::vector::CHUNK;
use crate::view::{View, ViewMut};
use crate::workspace::{Bytes, bytes};
use crate::{Scalar, Size, Workspace};

/// The length of a padded column. At a large power of two, all of a row would compete for one set of the cache.
#[inline(always)]
pub fn padded(rows: usize) -> usize {
    let height = rows.max(1).next_multiple_of(CHUNK);
    if height.is_multiple_of(128) { height + 2 * CHUNK } else { height }
}

/// What [`Workspace::matrices`] uses up for these sizes.
#[inline]
pub fn matrix_bytes<T>(sizes: impl IntoIterator<Item = Size>) -> Bytes {
    bytes::<T>(sizes.into_iter().map(|(rows, columns)| padded(rows).saturating_mul(columns)))
}

impl<'a> Workspace<'a> {
    /// Matrices full of zeros.
    #[inline(always)]
    pub(crate) fn matrices<T: Scalar, const N: usize>(&mut self, sizes: [Size; N]) -> [Columns<'a, T>; N] {
        let mut buffers = self.take(sizes.map(|(rows, columns)| padded(rows) * columns));
        std::array::from_fn(|at| {
            let (data, (rows, columns)) = (std::mem::take(&mut buffers[at]), sizes[at]);
            Columns { data, rows, columns, height: padded(rows) }
        })
    }
}

/// A column-major matrix, indexed by `(row, column)`. One that is not wanted has no columns.
pub struct Columns<'a, T> {
    pub data: &'a mut [T],
    pub rows: usize,
    pub columns: usize,
    /// The length of a padded column.
    pub height: usize,
}

impl<T: Scalar> Columns<'_, T> {
    /// Sets every entry. A few rows are done at a time, since they usually come from row-major memory.
    #[inline(always)]
    pub fn load(&mut self, entry: impl Fn(usize, usize) -> T) {
        const BAND: usize = 64;
        let (mut first, rows) = (0, self.rows);
        while first < rows && self.columns > 0 {
            for j in 0..self.columns {
                let band = &mut self.column_mut(j)[first..rows.min(first + BAND)];
                band.iter_mut().enumerate().for_each(|(i, x)| *x = entry(first + i, j));
            }
            first += BAND;
        }
    }

    /// Writes the matrix to row-major memory.
    #[inline(always)]
    pub fn store<U: Scalar>(&self, to: &mut [U]) {
        for i in 0..if self.columns > 0 { self.rows } else { 0 } {
            to[i * self.columns..][..self.columns].iter_mut().enumerate().for_each(|(j, x)| *x = self[(i, j)].to());
        }
    }

    /// Writes the adjoint to row-major memory.
    #[inline(always)]
    pub fn store_adjoint<U: Scalar>(&self, to: &mut [U]) {
        for j in 0..self.columns {
            to[j * self.rows..][..self.rows].iter_mut().zip(self.column(j)).for_each(|(x, y)| *x = y.conjugate().to());
        }
    }

    /// Puts ones on the diagonal, from a column on.
    #[inline(always)]
    pub fn set_diagonal(&mut self, first: usize) {
        (first..self.rows.min(self.columns)).for_each(|j| self[(j, j)] = T::one());
    }

    /// Copies a matrix to the block whose first row and column are `corner`.
    #[inline(always)]
    pub fn embed<U: Scalar>(&mut self, block: &Columns<U>, corner: usize) {
        for j in 0..block.columns {
            let column = &mut self.column_mut(corner + j)[corner..][..block.rows];
            column.iter_mut().zip(block.column(j)).for_each(|(x, y)| *x = y.to());
        }
    }

    /// A column, with its padding.
    #[inline(always)]
    pub fn column(&self, index: usize) -> &[T] {
        &self.data[index * self.height..][..self.height]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, index: usize) -> &mut [T] {
        &mut self.data[index * self.height..][..self.height]
    }

    /// The columns before `index`, and the others.
    #[inline(always)]
    pub fn split(&mut self, index: usize) -> (Columns<'_, T>, Columns<'_, T>) {
        let Self { rows, columns, height, .. } = *self;
        let (before, after) = self.data.split_at_mut(index * height);
        (
            Columns { data: before, rows, columns: index, height },
            Columns { data: after, rows, columns: columns - index, height },
        )
    }

    /// Two columns, unless they are the same or the matrix has none at all.
    #[inline(always)]
    pub fn pair(&mut self, indices: [usize; 2]) -> Option<[&mut [T]; 2]> {
        self.data.get_disjoint_mut(indices.map(|index| index * self.height..(index + 1) * self.height)).ok()
    }

    #[inline(always)]
    pub fn swap_columns(&mut self, first: usize, second: usize) {
        if let Some([first, second]) = self.pair([first, second]) {
            first.swap_with_slice(second);
        }
    }

    pub fn view(&self) -> View<'_, T> {
        View::by_rows(self.data, (self.columns, self.height)).part(0..self.columns, 0..self.rows).transposed()
    }

    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::by_rows(self.data, (self.columns, self.height)).part(0..self.columns, 0..self.rows).transposed()
    }
}

impl<T> Index<(usize, usize)> for Columns<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (row, column): (usize, usize)) -> &T {
        &self.data[column * self.height + row]
    }
}

impl<T> IndexMut<(usize, usize)> for Columns<'_, T> {
    #[inline(always)]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        &mut self.data[column * self.height + row]
    }
}
