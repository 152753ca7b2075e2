//! Plain matrices of complex doubles, in which results are checked.

use std::ops::Mul;

use hlolift_lapack::{Scalar, Size};
use num_traits::Float;

use crate::Z;

/// The most that an error may be, in units of `n * epsilon`.
const THRESHOLD: f64 = 30.0;

/// The unit roundoff of a type.
pub fn epsilon<T: Scalar>() -> f64 {
    T::Part::epsilon().to::<f64>() / 2.0
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dense {
    pub size: Size,
    pub data: Vec<Z>,
}

impl Dense {
    pub fn new<T: Scalar>(size: Size, entry: impl Fn(usize, usize) -> T) -> Self {
        Self { size, data: (0..size.0 * size.1).map(|at| entry(at / size.1, at % size.1).widen()).collect() }
    }

    pub fn of<T: Scalar>(size: Size, data: &[T]) -> Self {
        Self::new(size, |i, j| data[i * size.1 + j])
    }

    pub fn diagonal<T: Scalar>(size: Size, values: &[T]) -> Self {
        Self::new(size, |i, j| if i == j { values[i] } else { T::zero() })
    }

    pub fn identity(size: Size) -> Self {
        Self::new(size, |i, j| f64::from(i == j))
    }

    pub fn to<T: Scalar>(&self) -> Vec<T> {
        self.data.iter().map(|z| z.to()).collect()
    }

    pub fn at(&self, i: usize, j: usize) -> Z {
        self.data[i * self.size.1 + j]
    }

    pub fn map(&self, entry: impl Fn(usize, usize, Z) -> Z) -> Self {
        Self::new(self.size, |i, j| entry(i, j, self.at(i, j)))
    }

    pub fn adjoint(&self) -> Self {
        Self::new((self.size.1, self.size.0), |i, j| self.at(j, i).conj())
    }

    /// The entries that `keep` picks from a corner of the given size, with zeros for the others.
    pub fn masked(&self, size: Size, keep: impl Fn(usize, usize) -> bool) -> Self {
        Self::new(size, |i, j| if keep(i, j) { self.at(i, j) } else { Z::ZERO })
    }

    /// The Hermitian matrix with the same upper triangle.
    pub fn hermitian(&self) -> Self {
        self.map(|i, j, x| {
            if i == j {
                x.re.into()
            } else if i < j {
                x
            } else {
                self.at(j, i).conj()
            }
        })
    }

    /// With NaN in the triangle that a routine must not read.
    pub fn spoilt(&self, lower: bool) -> Self {
        self.map(|i, j, x| if i == j || (i > j) == lower { x } else { f64::NAN.into() })
    }

    /// The largest sum of a column, or NaN.
    pub fn norm(&self) -> f64 {
        let sums = (0..self.size.1).map(|j| (0..self.size.0).map(|i| self.at(i, j).l1_norm()).sum::<f64>());
        sums.fold(0.0, |largest, sum| if sum > largest || sum.is_nan() { sum } else { largest })
    }

    /// Checks the distance from `expected`, against the rounding of numbers of the size `scale`.
    #[track_caller]
    pub fn assert_within<T: Scalar>(&self, expected: &Self, scale: f64, case: &str) {
        assert_eq!(self.size, expected.size, "{case}");
        let (error, n) = (self.map(|i, j, x| x - expected.at(i, j)).norm(), self.size.0.max(self.size.1));
        let ratio = error / scale / (n as f64 * epsilon::<T>());
        assert!(
            error == 0.0 || ratio < THRESHOLD,
            "{case}: the error is {ratio:.3e} n eps at the size {:?}",
            self.size
        );
    }

    #[track_caller]
    pub fn assert_near<T: Scalar>(&self, expected: &Self, case: &str) {
        self.assert_within::<T>(expected, expected.norm(), case);
    }

    #[track_caller]
    pub fn assert_orthonormal<T: Scalar>(&self, case: &str) {
        let (rows, columns) = self.size;
        let scale = rows.max(columns) as f64 / columns as f64;
        (&self.adjoint() * self).assert_within::<T>(&Self::identity((columns, columns)), scale, case);
    }
}

impl Mul for &Dense {
    type Output = Dense;

    fn mul(self, other: Self) -> Dense {
        assert_eq!(self.size.1, other.size.0);
        let (size, width) = ((self.size.0, other.size.1), other.size.1.max(1));
        let mut data = vec![Z::ZERO; size.0 * size.1];
        for (i, row) in data.chunks_mut(width).enumerate() {
            for (k, terms) in other.data.chunks(width).enumerate() {
                let factor = self.at(i, k);
                if factor != Z::ZERO {
                    row.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
                }
            }
        }
        Dense { size, data }
    }
}
