//! Textbook dense linear algebra, in `f64` or its complex numbers, with LAPACK's conventions.

mod eigenvectors;
mod elimination;
mod householder;
mod jacobi;
pub mod routines;
mod schur;

use std::ops::{Index, IndexMut};

use num_complex::Complex64;

use crate::scalar::Field;

/// A row-major matrix, indexed by `(row, column)`.
#[derive(Clone, Debug)]
pub struct Matrix<T> {
    pub rows: usize,
    pub columns: usize,
    pub entries: Vec<T>,
}

impl<T: Field> Matrix<T> {
    pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> T) -> Self {
        Self { rows, columns, entries: (0..rows * columns).map(|at| entry(at / columns, at % columns)).collect() }
    }

    pub fn identity(rows: usize, columns: usize) -> Self {
        Self::from_fn(rows, columns, |row, column| T::of(f64::from(row == column)))
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |row, column| self[(column, row)])
    }

    pub fn adjoint(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |row, column| self[(column, row)].conj())
    }

    pub fn hermitian_from_lower(&self) -> Self {
        Self::from_fn(self.rows, self.columns, |row, column| match row.cmp(&column) {
            std::cmp::Ordering::Less => self[(column, row)].conj(),
            std::cmp::Ordering::Equal => T::of(self[(row, row)].re()),
            std::cmp::Ordering::Greater => self[(row, column)],
        })
    }

    pub fn is_finite(&self) -> bool {
        self.entries.iter().all(|entry| entry.is_finite())
    }

    /// The entries as complex numbers, which hold those of any type.
    pub fn complex(&self) -> Vec<Complex64> {
        self.entries.iter().map(|entry| entry.complex()).collect()
    }

    /// The matrix with its rows and columns in reverse order.
    pub fn reversed(mut self) -> Self {
        self.entries.reverse();
        self
    }

    /// Divides by a power of two near the largest entry, so that no product overflows, and returns that.
    fn normalize(&mut self) -> f64 {
        let scale = scale(self.entries.iter().copied());
        self.entries.iter_mut().for_each(|entry| *entry = entry.unscaled(scale));
        scale
    }

    fn swap_columns(&mut self, first: usize, second: usize) {
        (0..self.rows).for_each(|row| self.entries.swap(row * self.columns + first, row * self.columns + second));
    }

    fn column(&self, column: usize) -> impl Iterator<Item = T> {
        (0..self.rows).map(move |row| self[(row, column)])
    }

    fn swap_rows(&mut self, first: usize, second: usize) {
        for column in 0..self.columns {
            self.entries.swap(first * self.columns + column, second * self.columns + column);
        }
    }

    /// Subtracts a multiple of row `from` from row `to`, starting at a column.
    fn subtract_row(&mut self, to: usize, factor: T, from: usize, start: usize) {
        for column in start..self.columns {
            let term = factor * self[(from, column)];
            self[(to, column)] -= term;
        }
    }

    /// Multiplies two columns from the right by a rotation.
    fn rotate_columns(&mut self, first: usize, second: usize, Rotation { cosine, sine }: Rotation<T>) {
        for row in 0..self.rows {
            let (x, y) = (self[(row, first)], self[(row, second)]);
            self[(row, first)] = x * cosine + y * sine;
            self[(row, second)] = y * cosine.conj() - x * sine.conj();
        }
    }

    /// Multiplies two rows from the left by the adjoint of a rotation.
    fn rotate_rows(&mut self, first: usize, second: usize, Rotation { cosine, sine }: Rotation<T>) {
        for column in 0..self.columns {
            let (x, y) = (self[(first, column)], self[(second, column)]);
            self[(first, column)] = x * cosine.conj() + y * sine.conj();
            self[(second, column)] = y * cosine - x * sine;
        }
    }
}

/// The unitary matrix of order 2 and determinant 1 whose first column is `(cosine, sine)`.
#[derive(Clone, Copy)]
struct Rotation<T> {
    cosine: T,
    sine: T,
}

impl<T: Field> Rotation<T> {
    /// The rotation whose first column points along `(x, y)`, which is not zero.
    fn along(x: T, y: T) -> Self {
        let scale = scale([x, y].into_iter());
        let (x, y) = (x.unscaled(scale), y.unscaled(scale));
        let length = norm([x, y].into_iter());
        Self { cosine: x.unscaled(length), sine: y.unscaled(length) }
    }
}

/// A normal power of two near the largest entry.
fn scale<T: Field>(entries: impl Iterator<Item = T>) -> f64 {
    let largest = entries.fold(f64::MIN_POSITIVE, |largest, entry| largest.max(entry.re().abs()).max(entry.im().abs()));
    f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits())
}

/// The Euclidean norm, without overflow.
fn norm<T: Field>(entries: impl Iterator<Item = T>) -> f64 {
    entries.fold(0.0, |norm, entry| libm::hypot(norm, entry.abs()))
}

impl<T> Index<(usize, usize)> for Matrix<T> {
    type Output = T;

    fn index(&self, (row, column): (usize, usize)) -> &T {
        &self.entries[row * self.columns + column]
    }
}

impl<T> IndexMut<(usize, usize)> for Matrix<T> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        &mut self.entries[row * self.columns + column]
    }
}
