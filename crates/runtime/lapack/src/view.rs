//! Borrowed blocks of matrices, for the products. Unlike slices, two blocks may share rows and columns of memory.

use std::marker::PhantomData;
use std::ops::Range;

use crate::{Scalar, Size};

/// A block that is read. Every entry within its size is borrowed, and no two entries have one address.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    data: *const T,
    size: Size,
    strides: [usize; 2],
    is_conjugated: bool,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: a view is a shared borrow of its entries.
unsafe impl<T: Sync> Sync for View<'_, T> {}

impl<'a, T: Scalar> View<'a, T> {
    /// The start of a slice, as a row-major matrix.
    pub fn by_rows(data: &'a [T], size: Size) -> Self {
        Self::over(data, size)
    }

    fn over(data: *const [T], (rows, columns): Size) -> Self {
        assert!(rows.checked_mul(columns).is_some_and(|count| count <= data.len()));
        let size = (rows, columns);
        Self { data: data.cast(), size, strides: [columns, 1], is_conjugated: false, borrow: PhantomData }
    }

    pub fn rows(self) -> usize {
        self.size.0
    }

    pub fn columns(self) -> usize {
        self.size.1
    }

    /// The first entry, the strides of the rows and columns, and whether the entries stand for their conjugates.
    pub fn layout(self) -> (*const T, [usize; 2], bool) {
        (self.data, self.strides, self.is_conjugated)
    }

    pub fn transposed(self) -> Self {
        Self { size: (self.size.1, self.size.0), strides: [self.strides[1], self.strides[0]], ..self }
    }

    pub fn conjugated(self) -> Self {
        Self { is_conjugated: !self.is_conjugated, ..self }
    }

    pub fn adjoint(self) -> Self {
        self.transposed().conjugated()
    }

    #[inline(always)]
    pub fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.size.0 && columns.end <= self.size.1);
        let data = self.data.wrapping_add(rows.start * self.strides[0] + columns.start * self.strides[1]);
        Self { data, size: (rows.len(), columns.len()), ..self }
    }

    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> T {
        assert!(row < self.size.0 && column < self.size.1);
        // SAFETY: the entry is within the size.
        let x = unsafe { *self.data.add(row * self.strides[0] + column * self.strides[1]) };
        if self.is_conjugated { x.conjugate() } else { x }
    }

    /// Copies part of a row, from the column `first` on.
    #[inline(always)]
    pub fn read_row(self, row: usize, first: usize, to: &mut [T]) {
        let part = self.part(row..row + 1, first..first + to.len());
        to.iter_mut().enumerate().for_each(|(j, x)| *x = part.at(0, j));
    }
}

/// A block that is written, and that nothing else refers to. It is never conjugated.
pub struct ViewMut<'a, T>(View<'a, T>, PhantomData<&'a mut [T]>);

impl<'a, T: Scalar> ViewMut<'a, T> {
    /// The start of a slice, as a row-major matrix.
    pub fn by_rows(data: &'a mut [T], size: Size) -> Self {
        Self(View::over(std::ptr::from_mut(data), size), PhantomData)
    }

    pub fn view(&self) -> View<'_, T> {
        self.0
    }

    pub fn reborrow(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.0, PhantomData)
    }

    pub fn transposed(self) -> Self {
        Self(self.0.transposed(), PhantomData)
    }

    pub fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        Self(self.0.part(rows, columns), PhantomData)
    }

    /// A block, for one of several threads.
    ///
    /// # Safety
    /// Nothing else uses its entries while it lives.
    pub unsafe fn share(&self, rows: Range<usize>, columns: Range<usize>) -> ViewMut<'_, T> {
        ViewMut(self.0.part(rows, columns), PhantomData)
    }

    /// The rows before `index`, and the others.
    pub fn split_rows(self, index: usize) -> (Self, Self) {
        let (rows, columns) = self.0.size;
        (Self(self.0.part(0..index, 0..columns), PhantomData), self.part(index..rows, 0..columns))
    }

    /// The columns before `index`, and the others.
    pub fn split_columns(self, index: usize) -> (Self, Self) {
        let (before, after) = self.transposed().split_rows(index);
        (before.transposed(), after.transposed())
    }

    /// A row of a block whose rows are contiguous.
    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [T] {
        let View { data, size: (rows, columns), strides, .. } = self.0;
        assert!(row < rows && columns > 0 && strides[1] == 1);
        // SAFETY: these are the block's own entries, and its pointer came from a mutable slice.
        unsafe { std::slice::from_raw_parts_mut(data.add(row * strides[0]).cast_mut(), columns) }
    }

    /// Sets part of a row, from the column `first` on.
    #[inline(always)]
    pub fn write_row(&mut self, row: usize, first: usize, from: &[T]) {
        let View { data, strides, .. } = self.0.part(row..row + 1, first..first + from.len());
        // SAFETY: as in `row`.
        from.iter().enumerate().for_each(|(j, &x)| unsafe { *data.add(j * strides[1]).cast_mut() = x });
    }
}
