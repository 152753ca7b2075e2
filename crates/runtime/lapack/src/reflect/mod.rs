//! Householder reflectors `H = I - tau * v * v^H`, where `v[0]` is an implicit 1, and the forms that they bring a
//! matrix to. Programs see the reflectors themselves, so they have LAPACK's scale and phase.

pub mod bidiagonal;
pub mod hessenberg;
pub mod pivoted;
pub mod qr;
pub mod sequence;
pub mod tridiagonal;

use num_traits::{Float, One, Zero};

use crate::Scalar;
use crate::columns::Columns;
use crate::vector::{chunk_start, dot, scaled_square, subtract_multiple, vectorised};

/// Turns `x` into `beta` followed by the rest of `v`, such that `H^H * x` is a real `beta` and zeros. Returns `tau`.
#[inline]
pub fn reflector<T: Scalar>(x: &mut [T]) -> T {
    if x[0].parts().1.is_zero() && x[1..].iter().all(T::is_zero) {
        return T::zero();
    }
    // `H` is unitary only if `v` and `tau` come from one accurate norm, which a subnormal number is not.
    let (square, factor) = scaled_square(x);
    if !factor.is_one() {
        x.iter_mut().for_each(|x| *x = x.times(factor));
    }
    let alpha = x[0];
    let beta = -square.sqrt().copysign(alpha.parts().0);
    let (inverse, (re, im)) = (T::one().over(alpha - T::real(beta)), (T::real(beta) - alpha).parts());
    x[1..].iter_mut().for_each(|x| *x *= inverse);
    x[0] = T::real(if factor.is_one() { beta } else { beta / factor });
    T::new(re / beta, im / beta)
}

/// The vector of a reflector whose implicit 1 is at `row` of a column, from the start of that chunk on.
#[inline(always)]
fn spell_out<'a, T: Scalar>(column: &[T], row: usize, v: &'a mut [T]) -> &'a [T] {
    let first = chunk_start(row);
    let v = &mut v[first..column.len()];
    v.copy_from_slice(&column[first..]);
    (first..row).for_each(|i| v[i - first] = T::zero());
    v[row - first] = T::one();
    v
}

/// `c = (I - tau * v * v^H) * c`, where `v` is the end of a vector that starts with zeros.
fn reflect<T: Scalar>(v: &[T], tau: T, c: &mut Columns<T>) {
    if tau.is_zero() {
        return;
    }
    vectorised(
        #[inline(always)]
        || {
            let (v, first) = (&v[..chunk_start(v.len())], c.height - v.len());
            for j in 0..c.columns {
                let column = &mut c.column_mut(j)[first..][..v.len()];
                subtract_multiple(column, tau * dot(v, column, T::conjugate), v);
            }
        },
    );
}

/// Clears column `j` below the diagonal, and reflects the columns after it. Returns `tau`. `v` is room for a column.
#[inline]
fn eliminate<T: Scalar>(matrix: &mut Columns<T>, j: usize, v: &mut [T]) -> T {
    let rows = matrix.rows;
    let tau = reflector(&mut matrix.column_mut(j)[j..rows]);
    let (done, mut rest) = matrix.split(j + 1);
    reflect(spell_out(done.column(j), j, v), tau.conjugate(), &mut rest);
    tau
}
