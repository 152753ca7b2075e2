//! Every routine and precision on families of hard matrices, as LAPACK tests itself: a residual or a loss of
//! orthogonality is measured in units of `n * epsilon`, and stays under 30.
//!
//! The sizes lie on both sides of each change of method, and each routine gets exactly the workspace that it states.

/// Makes a module of tests, one for each element type, from each of some generic functions.
macro_rules! for_each_type {
    ($($check:ident),*) => {$(
        mod $check {
            for_each_type!($check: single f32, double f64, complex crate::Complex<f32>, double_complex crate::Z);
        }
    )*};
    ($check:ident: $($name:ident $type:ty),*) => {$(
        #[test]
        fn $name() {
            super::$check::<$type>();
        }
    )*};
}

mod dense;
mod factors;
mod general;
mod lender;
mod matrices;
mod reflectors;
mod spectra;

use hlolift_lapack::Complex;

type Z = Complex<f64>;
