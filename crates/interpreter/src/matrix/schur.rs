//! Schur forms, by QR steps with two shifts, made of rotations.

use hlolift_ir::Result;
use num_complex::Complex64;

use super::{Matrix, Rotation, scale};
use crate::meter::Meter;
use crate::scalar::Field;

const MOST_STEPS_FOR_A_VALUE: usize = 600;
/// After so many steps, an entry is dropped if it is small beside the matrix, and not only beside its neighbours.
const PATIENT_STEPS: usize = 20;

/// `a = scale z t z*`. `t` is upper triangular, but for a block of order 2, with a constant diagonal, for each
/// conjugate pair of a real matrix.
#[derive(Clone)]
pub struct Schur<T> {
    pub t: Matrix<T>,
    pub z: Matrix<T>,
    pub scale: f64,
}

/// `gees`, unless the iteration does not converge. `is_real` says whether `T` is.
pub fn decompose<T: Field>(meter: &Meter, mut a: Matrix<T>, is_real: bool) -> Result<Option<Schur<T>>> {
    let order = a.rows;
    let mut schur = Schur { scale: a.normalize(), t: a, z: Matrix::identity(order, order) };
    schur.isolate(meter)?;
    (0..order).for_each(|column| schur.clear(column, order));
    let (mut end, mut steps) = (order, 0);
    while end > 0 {
        let t = &schur.t;
        let around = |row: usize| t[(row - 1, row - 1)].abs() + t[(row, row)].abs();
        let floor = if steps < PATIENT_STEPS { 1e-100 } else { 1.0 };
        let is_negligible = |&row: &usize| t[(row, row - 1)].abs() <= f64::EPSILON * around(row).max(floor);
        let start = (1..end).rfind(is_negligible).unwrap_or(0);
        if start > 0 {
            schur.t[(start, start - 1)] = T::zero();
        }
        if end - start > 2 {
            if steps == MOST_STEPS_FOR_A_VALUE {
                return Ok(None);
            }
            meter.spend(order * (end - start))?;
            steps += 1;
            schur.step(start, end, steps % 10 == 0, is_real);
        } else {
            if end - start == 2 {
                schur.finish_block(start, is_real);
            }
            (end, steps) = (start, 0);
        }
    }
    Ok(Some(schur))
}

impl<T: Field> Schur<T> {
    /// Whether a conjugate pair starts at this row.
    pub fn starts_pair(&self, row: usize) -> bool {
        row + 1 < self.t.rows && !self.t[(row + 1, row)].is_zero()
    }

    /// The eigenvalues of `t`. Of a conjugate pair, the one above the real axis comes first.
    pub fn values(&self) -> Vec<Complex64> {
        let mut values: Vec<_> = (0..self.t.rows).map(|at| self.t[(at, at)].complex()).collect();
        for row in (0..self.t.rows).filter(|&row| self.starts_pair(row)) {
            let height = self.t[(row, row + 1)].abs().sqrt() * self.t[(row + 1, row)].abs().sqrt();
            (values[row].im, values[row + 1].im) = (height, -height);
        }
        values
    }

    /// Moves each row with nothing off the diagonal to the end, and each such column to the start. Their eigenvalues
    /// are then exact, however sensitive they are.
    fn isolate(&mut self, meter: &Meter) -> Result<()> {
        let mut block = 0..self.t.rows;
        loop {
            meter.spend(block.len() * block.len())?;
            let is_alone =
                |line: usize, entry: &dyn Fn(usize) -> T| block.clone().all(|at| at == line || entry(at).is_zero());
            let row = block.clone().rfind(|&row| is_alone(row, &|column| self.t[(row, column)]));
            let column = || block.clone().find(|&column| is_alone(column, &|row| self.t[(row, column)]));
            let exchange = if row.is_some() { row.zip(block.next_back()) } else { column().zip(block.next()) };
            let Some((from, to)) = exchange else { return Ok(()) };
            self.t.swap_rows(from, to);
            self.t.swap_columns(from, to);
            self.z.swap_columns(from, to);
        }
    }

    /// Changes the basis by the rotation of two neighbouring axes that turns `(x, y)` into `(r, 0)`.
    pub fn rotate(&mut self, row: usize, x: T, y: T) -> T {
        if y.is_zero() {
            return x;
        }
        let rotation = Rotation::along(x, y);
        self.t.rotate_rows(row, row + 1, rotation);
        self.t.rotate_columns(row, row + 1, rotation);
        self.z.rotate_columns(row, row + 1, rotation);
        rotation.cosine.conj() * x + rotation.sine.conj() * y
    }

    /// Clears a column from below its subdiagonal to the row before `end`.
    fn clear(&mut self, column: usize, end: usize) {
        for row in (column + 2..end).rev() {
            self.rotate(row - 1, self.t[(row - 1, column)], self.t[(row, column)]);
            self.t[(row, column)] = T::zero();
        }
    }

    /// A QR step on a block. Now and then an arbitrary shift breaks the symmetry on which Wilkinson's can stall.
    fn step(&mut self, start: usize, end: usize, is_arbitrary: bool, is_real: bool) {
        let t = |row: usize, column: usize| self.t[(row, column)].complex();
        let last = t(end - 1, end - 1);
        let shift = match is_arbitrary {
            true => last + Complex64::new(0.75, 0.4) * (t(end - 1, end - 2).norm() + t(end - 2, end - 3).norm()),
            false => last + self.offsets(end - 2)[0],
        };
        let other = if is_real { shift.conj() } else { shift };
        let (corner, below) = (t(start, start), t(start + 1, start));
        let [x, y, z] = [
            (corner - shift) * (corner - other) + t(start, start + 1) * below,
            below * ((corner - shift) + (t(start + 1, start + 1) - other)),
            below * t(start + 2, start + 1),
        ]
        .map(T::from_complex);
        let y = self.rotate(start + 1, y, z);
        self.rotate(start, x, y);
        (start..end).for_each(|column| self.clear(column, end.min(column + 4)));
    }

    /// How far the eigenvalues of the block of order 2 at `row` are from its last entry, the nearer first.
    pub fn offsets(&self, row: usize) -> [Complex64; 2] {
        let t = |i: usize, j: usize| self.t[(row + i, row + j)].complex();
        let entries = [(t(0, 0) - t(1, 1)) / 2.0, t(0, 1), t(1, 0)];
        let scale = scale(entries.into_iter());
        let [half, above, below] = entries.map(|entry| entry / scale);
        let root = (half * half + above * below).sqrt();
        let far = std::cmp::max_by(half + root, half - root, |x, y| x.norm().total_cmp(&y.norm()));
        [if far == Complex64::ZERO { far } else { -(above * below).over(far) }, far].map(|offset| offset * scale)
    }

    /// Makes a block of order 2 triangular, or if it has a conjugate pair, makes its diagonal constant.
    fn finish_block(&mut self, row: usize, is_real: bool) {
        let has_pair = |schur: &Self| is_real && schur.offsets(row)[1].im != 0.0;
        if has_pair(self) {
            let t = |i: usize, j: usize| self.t[(row + i, row + j)].re();
            let (angle, mean) = (libm::atan2(t(1, 1) - t(0, 0), t(0, 1) + t(1, 0)) / 2.0, (t(0, 0) + t(1, 1)) / 2.0);
            self.rotate(row, T::of(libm::cos(angle)), T::of(libm::sin(angle)));
            (self.t[(row, row)], self.t[(row + 1, row + 1)]) = (T::of(mean), T::of(mean));
        }
        if !has_pair(self) {
            self.rotate(row, T::from_complex(self.offsets(row)[1]), self.t[(row + 1, row)]);
            self.t[(row + 1, row)] = T::zero();
        }
    }
}
