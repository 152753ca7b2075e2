//! The numbers in which sums of products and matrix routines are computed.

use std::iter::Sum;
use std::num::Wrapping;
use std::ops::{AddAssign, Mul, MulAssign, SubAssign};

use hlolift_ir::ElementType;
use num_complex::{Complex64, ComplexFloat};

use super::{Scalar, complex};

pub trait Number: Copy + Default + Mul<Output = Self> + AddAssign {
    fn widen(value: Scalar) -> Self;
    fn narrow(self, element: ElementType) -> Scalar;

    /// What rounding has taken from `sum`, which is `self + term`.
    fn lost(self, term: Self, sum: Self) -> Self;
}

/// A sum whose error does not grow with its length, since it also sums what each addition loses.
#[derive(Clone, Copy, Default)]
pub struct Total<T> {
    sum: T,
    lost: T,
}

impl<T: Number> Total<T> {
    pub fn of(sum: T) -> Self {
        Self { sum, lost: T::default() }
    }

    pub fn value(mut self) -> T {
        self.sum += self.lost;
        self.sum
    }
}

impl<T: Number> AddAssign<T> for Total<T> {
    fn add_assign(&mut self, term: T) {
        let before = self.sum;
        self.sum += term;
        self.lost += before.lost(term, self.sum);
    }
}

/// A real or complex float.
pub trait Field: Number + ComplexFloat<Real = f64> + From<f64> + SubAssign + MulAssign + Sum {
    /// A quotient that does not overflow on the way.
    fn over(self, divisor: Self) -> Self;

    /// Each part divided by a real number.
    fn unscaled(self, divisor: f64) -> Self;

    /// The nearest number of this type.
    fn from_complex(value: Complex64) -> Self;

    /// The number as a complex one.
    fn complex(self) -> Complex64 {
        Complex64::new(self.re(), self.im())
    }

    /// The real number as this type.
    fn of(real: f64) -> Self {
        real.into()
    }
}

impl Number for Wrapping<i64> {
    fn widen(value: Scalar) -> Self {
        Self(value.integer() as i64)
    }

    fn narrow(self, element: ElementType) -> Scalar {
        Scalar::from_integer(element, self.0.into())
    }

    fn lost(self, _: Self, _: Self) -> Self {
        Self(0)
    }
}

impl Number for f64 {
    fn widen(value: Scalar) -> Self {
        value.float()
    }

    fn narrow(self, element: ElementType) -> Scalar {
        Scalar::from_float(element, self)
    }

    fn lost(self, term: Self, sum: Self) -> Self {
        let (larger, smaller) = if self.abs() >= term.abs() { (self, term) } else { (term, self) };
        if sum.is_finite() { smaller - (sum - larger) } else { 0.0 }
    }
}

impl Number for Complex64 {
    fn widen(value: Scalar) -> Self {
        value.complex()
    }

    fn narrow(self, element: ElementType) -> Scalar {
        Scalar::from_complex(element, self)
    }

    fn lost(self, term: Self, sum: Self) -> Self {
        Self::new(self.re.lost(term.re, sum.re), self.im.lost(term.im, sum.im))
    }
}

impl Field for f64 {
    fn over(self, divisor: Self) -> Self {
        self / divisor
    }

    fn unscaled(self, divisor: f64) -> Self {
        self / divisor
    }

    fn from_complex(value: Complex64) -> Self {
        value.re
    }
}

impl Field for Complex64 {
    fn over(self, divisor: Self) -> Self {
        complex::divide(self, divisor)
    }

    fn unscaled(self, divisor: f64) -> Self {
        self / divisor
    }

    fn from_complex(value: Complex64) -> Self {
        value
    }
}
