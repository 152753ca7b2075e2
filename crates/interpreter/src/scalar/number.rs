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

    fn add_product(&mut self, a: Self, b: Self) {
        *self += a * b;
    }
}

/// A real or complex float.
pub trait Field: Number + ComplexFloat<Real = f64> + From<f64> + SubAssign + MulAssign + Sum {
    /// A quotient that does not overflow on the way.
    fn over(self, divisor: Self) -> Self;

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
}

/// One rounding for each term, as in XLA's own loops.
impl Number for f32 {
    fn widen(value: Scalar) -> Self {
        value.float() as f32
    }

    fn narrow(self, element: ElementType) -> Scalar {
        Scalar::from_float(element, self.into())
    }

    fn add_product(&mut self, a: Self, b: Self) {
        *self = a.mul_add(b, *self);
    }
}

impl Number for f64 {
    fn widen(value: Scalar) -> Self {
        value.float()
    }

    fn narrow(self, element: ElementType) -> Scalar {
        Scalar::from_float(element, self)
    }
}

impl Number for Complex64 {
    fn widen(value: Scalar) -> Self {
        value.complex()
    }

    fn narrow(self, element: ElementType) -> Scalar {
        Scalar::from_complex(element, self)
    }
}

impl Field for f64 {
    fn over(self, divisor: Self) -> Self {
        self / divisor
    }
}

impl Field for Complex64 {
    fn over(self, divisor: Self) -> Self {
        complex::divide(self, divisor)
    }
}
