//! The four element types behind one trait.

use std::ops::Neg;

use hlolift_products::Element;
use num_complex::Complex;
use num_traits::{Float, NumAssign, Zero};

/// Keeps [`Scalar`] to the types whose layout the products rely on.
pub trait Sealed {}

/// `f32`, `f64`, or a complex number made of either.
pub trait Scalar: Sealed + Copy + NumAssign + Neg<Output = Self> + Send + Sync + 'static {
    /// The type of the real and imaginary parts.
    type Part: Scalar<Part = Self::Part> + Float + Element;
    /// The double-precision type in which spectral problems are solved.
    type Wide: Scalar<Part = f64>;
    /// Whether there is an imaginary part.
    const COMPLEX: bool;

    /// A real type drops `im`.
    fn new(re: Self::Part, im: Self::Part) -> Self;
    /// The real and imaginary parts.
    fn parts(self) -> (Self::Part, Self::Part);
    /// Converts exactly.
    fn widen(self) -> Complex<f64>;
    /// Rounds; a real type drops the imaginary part.
    fn narrow(value: Complex<f64>) -> Self;
    /// Divides without needless overflow.
    fn over(self, divisor: Self) -> Self;

    /// A number with no imaginary part.
    #[inline]
    fn real(re: Self::Part) -> Self {
        Self::new(re, Zero::zero())
    }

    /// Converts to another of the four types.
    #[inline]
    fn to<U: Scalar>(self) -> U {
        U::narrow(self.widen())
    }

    /// The absolute value.
    #[inline]
    fn modulus(self) -> Self::Part {
        let (re, im) = self.parts();
        if Self::COMPLEX { re.hypot(im) } else { re.abs() }
    }

    /// The complex conjugate.
    #[inline]
    fn conjugate(self) -> Self {
        let (re, im) = self.parts();
        Self::new(re, -im)
    }

    /// Multiplies by a real number.
    #[inline]
    fn times(self, factor: Self::Part) -> Self {
        let (re, im) = self.parts();
        Self::new(re * factor, im * factor)
    }

    /// `|re| + |im|`, by which LAPACK chooses pivots.
    #[inline]
    fn size(self) -> Self::Part {
        let (re, im) = self.parts();
        if Self::COMPLEX { re.abs() + im.abs() } else { re.abs() }
    }

    /// NaN in every part.
    fn not_a_number() -> Self {
        Self::new(Float::nan(), Float::nan())
    }
}

macro_rules! scalars {
    ($part:ty) => {
        impl Sealed for $part {}
        impl Sealed for Complex<$part> {}

        impl Scalar for $part {
            type Part = $part;
            type Wide = f64;
            const COMPLEX: bool = false;

            #[inline]
            fn new(re: $part, _: $part) -> Self {
                re
            }

            #[inline]
            fn parts(self) -> ($part, $part) {
                (self, 0.0)
            }

            #[inline]
            fn widen(self) -> Complex<f64> {
                Complex::new(self.into(), 0.0)
            }

            #[inline]
            fn narrow(value: Complex<f64>) -> Self {
                value.re as $part
            }

            #[inline]
            fn over(self, divisor: Self) -> Self {
                self / divisor
            }
        }

        impl Scalar for Complex<$part> {
            type Part = $part;
            type Wide = Complex<f64>;
            const COMPLEX: bool = true;

            #[inline]
            fn new(re: $part, im: $part) -> Self {
                Complex { re, im }
            }

            #[inline]
            fn parts(self) -> ($part, $part) {
                (self.re, self.im)
            }

            #[inline]
            fn widen(self) -> Complex<f64> {
                Complex::new(self.re.into(), self.im.into())
            }

            #[inline]
            fn narrow(value: Complex<f64>) -> Self {
                Complex::new(value.re as $part, value.im as $part)
            }

            #[inline]
            fn over(self, divisor: Self) -> Self {
                if divisor.im == 0.0 {
                    return self.unscale(divisor.re);
                }
                let unit = divisor.unscale(divisor.re.abs().max(divisor.im.abs()));
                (self * unit.conj()).unscale(divisor.re * unit.re + divisor.im * unit.im)
            }
        }
    };
}

scalars!(f32);
scalars!(f64);
