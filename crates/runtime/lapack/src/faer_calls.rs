//! Every call into faer's algorithms.
//!
//! They are slow to instantiate, so they sit behind methods that are not generic and compile once, here.

use faer::diag::DiagMut;
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::matmul::matmul_with_conj;
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::linalg::triangular_solve as solve;
use faer::{Accum, ColMut, Conj, MatMut, MatRef, Par};
use num_complex::Complex;
use num_traits::One;

use crate::scratch::with_stack;

/// Where to write vectors, if they are wanted.
pub type Vectors<'a, T> = Option<MatMut<'a, T>>;

/// Blocked operations on strided matrices.
pub trait Blocked: Sized {
    /// `c -= a * b`.
    fn subtract_product(c: MatMut<Self>, a: MatRef<Self>, b: MatRef<Self>);

    /// Overwrites `b` with the solution of `a * x = b`.
    fn solve_lower(a: MatRef<Self>, conjugate: bool, unit: bool, b: MatMut<Self>);

    /// Overwrites the lower triangle with its Cholesky factor and spoils the upper, or gives the index of a bad pivot.
    fn factor_lower(a: MatMut<Self>) -> Result<(), usize>;
}

/// Decompositions of finite matrices that are not empty. Each says whether it converged.
pub trait Spectral: Sized {
    /// Ascending eigenvalues, from the lower triangle.
    fn hermitian(a: MatRef<Self>, values: &mut [Self], vectors: Vectors<Self>) -> bool;

    /// Descending singular values. The shapes of `u` and `v` choose between thin and full.
    fn singular(a: MatRef<Self>, values: &mut [Self], u: Vectors<Self>, v: Vectors<Self>) -> bool;

    /// A real type fills `values` with the real and then the imaginary parts, and stores a conjugate
    /// pair of vectors as the two parts of the first. A complex type uses the first half of `values`.
    fn general(a: MatRef<Self>, values: &mut [Self], left: Vectors<Self>, right: Vectors<Self>) -> bool;
}

fn conj(conjugate: bool) -> Conj {
    if conjugate { Conj::Yes } else { Conj::No }
}

fn diagonal<T>(values: &mut [T]) -> DiagMut<'_, T> {
    ColMut::from_slice_mut(values).as_diagonal_mut()
}

fn wanted<T>(vectors: &Option<T>) -> ComputeEigenvectors {
    if vectors.is_some() { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No }
}

fn extent<T>(vectors: &Option<MatMut<T>>) -> ComputeSvdVectors {
    match vectors {
        None => ComputeSvdVectors::No,
        Some(vectors) if vectors.nrows() == vectors.ncols() => ComputeSvdVectors::Full,
        Some(_) => ComputeSvdVectors::Thin,
    }
}

macro_rules! blocked {
    ($($type:ty),*) => {$(
        impl Blocked for $type {
            #[inline(never)]
            fn subtract_product(c: MatMut<Self>, a: MatRef<Self>, b: MatRef<Self>) {
                matmul_with_conj(c, Accum::Add, a, Conj::No, b, Conj::No, -Self::one(), Par::Seq);
            }

            #[inline(never)]
            fn solve_lower(a: MatRef<Self>, conjugate: bool, unit: bool, b: MatMut<Self>) {
                if unit {
                    solve::solve_unit_lower_triangular_in_place_with_conj(a, conj(conjugate), b, Par::Seq);
                } else {
                    solve::solve_lower_triangular_in_place_with_conj(a, conj(conjugate), b, Par::Seq);
                }
            }

            #[inline(never)]
            fn factor_lower(a: MatMut<Self>) -> Result<(), usize> {
                let needed = llt::cholesky_in_place_scratch::<Self>(a.nrows(), Par::Seq, Default::default());
                with_stack(needed, |stack| {
                    match llt::cholesky_in_place(a, Default::default(), Par::Seq, stack, Default::default()) {
                        Ok(_) => Ok(()),
                        Err(llt::LltError::NonPositivePivot { index }) => Err(index),
                    }
                })
            }
        }
    )*};
}

blocked!(f32, f64, Complex<f32>, Complex<f64>);

macro_rules! spectral {
    ($type:ty, $general:expr) => {
        impl Spectral for $type {
            #[inline(never)]
            fn hermitian(a: MatRef<Self>, values: &mut [Self], vectors: Vectors<Self>) -> bool {
                let needed =
                    evd::self_adjoint_evd_scratch::<Self>(a.nrows(), wanted(&vectors), Par::Seq, Default::default());
                with_stack(needed, |stack| {
                    evd::self_adjoint_evd(a, diagonal(values), vectors, Par::Seq, stack, Default::default()).is_ok()
                })
            }

            #[inline(never)]
            fn singular(a: MatRef<Self>, values: &mut [Self], u: Vectors<Self>, v: Vectors<Self>) -> bool {
                let (rows, columns) = a.shape();
                let needed =
                    svd::svd_scratch::<Self>(rows, columns, extent(&u), extent(&v), Par::Seq, Default::default());
                with_stack(needed, |stack| {
                    svd::svd(a, diagonal(values), u, v, Par::Seq, stack, Default::default()).is_ok()
                })
            }

            #[inline(never)]
            fn general(a: MatRef<Self>, values: &mut [Self], left: Vectors<Self>, right: Vectors<Self>) -> bool {
                let needed =
                    evd::evd_scratch::<Self>(a.nrows(), wanted(&left), wanted(&right), Par::Seq, Default::default());
                let (first, second) = values.split_at_mut(a.nrows());
                with_stack(needed, |stack| $general(a, diagonal(first), diagonal(second), left, right, stack).is_ok())
            }
        }
    };
}

spectral!(f64, |a, re, im, left, right, stack| {
    evd::evd_real(a, re, im, left, right, Par::Seq, stack, Default::default())
});
spectral!(Complex<f64>, |a, values, _, left, right, stack| {
    evd::evd_cplx(a, values, left, right, Par::Seq, stack, Default::default())
});
