//! Loops over contiguous elements.
//!
//! Routines on small matrices copy them to columns that are padded with zeros to whole chunks. A loop over the
//! end of a column then starts at a chunk and has no remainder.

use faer::traits::pulp::Arch;

use crate::Scalar;

/// The elements in a chunk.
pub const CHUNK: usize = 4;

/// The length of a padded column.
#[inline(always)]
pub fn padded(rows: usize) -> usize {
    rows.max(1).next_multiple_of(CHUNK)
}

/// The first row of the chunk that holds `row`.
#[inline(always)]
pub fn chunk_start(row: usize) -> usize {
    row / CHUNK * CHUNK
}

/// Runs `run` with the machine's vector instructions, as far as it is inlined. The results are the same.
#[inline(always)]
pub fn vectorised<R>(run: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(run)
}

/// `y -= factor * x`.
#[inline(always)]
pub fn subtract_multiple<T: Scalar>(y: &mut [T], factor: T, x: &[T]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y -= factor * x);
}

/// The sum of `entry(a) * x`, in a chain for each place in a chunk.
#[inline(always)]
pub fn dot<T: Scalar>(a: &[T], x: &[T], entry: impl Fn(T) -> T) -> T {
    let ((a, a_rest), (x, x_rest)) = (a.as_chunks::<CHUNK>(), x.as_chunks::<CHUNK>());
    let mut sums = [T::zero(); CHUNK];
    for (a, x) in a.iter().zip(x) {
        (0..CHUNK).for_each(|i| sums[i] += entry(a[i]) * x[i]);
    }
    let sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    a_rest.iter().zip(x_rest).fold(sum, |sum, (&a, &x)| sum + entry(a) * x)
}

/// A column-major matrix with padded columns.
pub struct Columns<'a, T> {
    pub data: &'a mut [T],
    /// The length of a padded column.
    pub height: usize,
}

impl<'a, T: Scalar> Columns<'a, T> {
    /// Fills a zeroed buffer.
    #[inline(always)]
    pub fn new(data: &'a mut [T], rows: usize, entry: impl Fn(usize, usize) -> T) -> Self {
        let height = padded(rows);
        for (j, column) in data.chunks_mut(height).enumerate() {
            column[..rows].iter_mut().enumerate().for_each(|(i, x)| *x = entry(i, j));
        }
        Self { data, height }
    }

    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> T {
        self.data[column * self.height + row]
    }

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
        let (before, after) = self.data.split_at_mut(index * self.height);
        (Columns { data: before, height: self.height }, Columns { data: after, height: self.height })
    }

    /// Two different columns, unless the matrix has none at all.
    #[inline(always)]
    pub fn pair(&mut self, indices: [usize; 2]) -> Option<[&mut [T]; 2]> {
        self.data.get_disjoint_mut(indices.map(|index| index * self.height..(index + 1) * self.height)).ok()
    }

    /// Writes the matrix to row-major memory.
    #[inline(always)]
    pub fn store(&self, to: &mut [T], columns: usize) {
        for (i, row) in to.chunks_mut(columns.max(1)).enumerate() {
            row.iter_mut().enumerate().for_each(|(j, x)| *x = self.at(i, j));
        }
    }
}
