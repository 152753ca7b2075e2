//! Numbers of about 100 bits, as sums of two `f64`.

use std::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug)]
pub struct Double(pub f64, pub f64);

impl From<f64> for Double {
    fn from(value: f64) -> Self {
        Self(value, 0.0)
    }
}

fn exact_sum(a: f64, b: f64) -> Double {
    let sum = a + b;
    let part = sum - a;
    Double(sum, (a - (sum - part)) + (b - part))
}

impl Double {
    /// `self * 2^exponent`.
    pub fn scale(self, exponent: i32) -> Self {
        Self(libm::scalbn(self.0, exponent), libm::scalbn(self.1, exponent))
    }

    pub fn sqrt(self) -> Self {
        let root = Self::from(self.0.sqrt());
        if self.0 == 0.0 { root } else { (root + self / root) * 0.5 }
    }
}

impl Neg for Double {
    type Output = Self;
    fn neg(self) -> Self {
        Self(-self.0, -self.1)
    }
}

impl<T: Into<Self>> Add<T> for Double {
    type Output = Self;
    fn add(self, other: T) -> Self {
        let other = other.into();
        let (high, low) = (exact_sum(self.0, other.0), exact_sum(self.1, other.1));
        let sum = exact_sum(high.0, high.1 + low.0);
        exact_sum(sum.0, sum.1 + low.1)
    }
}

impl<T: Into<Self>> Sub<T> for Double {
    type Output = Self;
    fn sub(self, other: T) -> Self {
        self + -other.into()
    }
}

impl<T: Into<Self>> Mul<T> for Double {
    type Output = Self;
    fn mul(self, other: T) -> Self {
        let other = other.into();
        let product = self.0 * other.0;
        exact_sum(product, self.0.mul_add(other.0, -product) + (self.0 * other.1 + self.1 * other.0))
    }
}

impl<T: Into<Self>> Div<T> for Double {
    type Output = Self;
    fn div(self, other: T) -> Self {
        let other = other.into();
        let quotient = self.0 / other.0;
        exact_sum(quotient, (self - other * quotient).0 / other.0)
    }
}
