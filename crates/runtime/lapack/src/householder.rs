//! QR factors as Householder reflectors `H = I - tau * v * v^H`, where `v[0]` is an implicit 1.
//!
//! Programs see the reflectors themselves, and faer's differ from LAPACK's in scale and phase, so
//! only the matrix products come from faer.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{ColMut, ColRef, MatMut, MatRef};
use num_traits::{Float, One, Zero};

use crate::{SMALL, Scalar, Size};

/// How many reflectors are applied together.
const PANEL: usize = 24;

/// Overwrites `a` with `R` on and above the diagonal, and the reflectors of `Q` below it.
pub fn geqrf<T: Scalar>(a: &mut [T], (rows, columns): Size, tau: &mut [T]) {
    let mut a = MatMut::from_row_major_slice_mut(a, rows, columns);
    for (index, tau) in tau.chunks_mut(PANEL).enumerate() {
        let first = index * PANEL;
        let (mut panel, rest) = a.rb_mut().get_mut(first.., first..).split_at_col_mut(tau.len());
        for (j, tau) in tau.iter_mut().enumerate() {
            let (mut column, rest) = panel.rb_mut().get_mut(j.., j..).split_at_col_mut(1);
            *tau = reflector(column.rb_mut().col_mut(0));
            reflect(column.rb().col(0), tau.conjugate(), false, rest);
        }
        reflect_panel(panel.rb(), tau, true, false, rest);
    }
}

/// Writes the first columns of the product of the reflectors in `a`, which has the same size as `q`.
pub fn orgqr<T: Scalar>(a: &[T], tau: &[T], q: &mut [T], (rows, columns): Size) {
    q.fill(T::zero());
    (0..rows.min(columns)).for_each(|i| q[i * columns + i] = T::one());
    let a = MatRef::from_row_major_slice(a, rows, columns);
    let mut q = MatMut::from_row_major_slice_mut(q, rows, columns);
    // Going backwards, the columns before a panel are still those of the identity, which it leaves alone.
    let width = if columns > SMALL { PANEL } else { 1 };
    for (index, tau) in tau.chunks(width).enumerate().rev() {
        let first = index * width;
        reflect_panel(
            a.get(first.., first..first + tau.len()),
            tau,
            false,
            false,
            q.rb_mut().get_mut(first.., first..),
        );
    }
}

/// Multiplies `c`, on the left or right, by the product of the reflectors in `a` or by its adjoint.
pub fn ormqr<T: Scalar>(left: bool, adjoint: bool, a: &[T], a_size: Size, tau: &[T], c: &mut [T], c_size: Size) {
    let a = MatRef::from_row_major_slice(a, a_size.0, a_size.1);
    let c = MatMut::from_row_major_slice_mut(c, c_size.0, c_size.1);
    // `c * Q` is the transpose of `conj(Q^H) * c^T`.
    let (mut c, adjoint) = if left { (c, adjoint) } else { (c.transpose_mut(), !adjoint) };
    for first in in_order(tau.len().div_ceil(PANEL), adjoint).map(|index| index * PANEL) {
        let panel = first..tau.len().min(first + PANEL);
        reflect_panel(a.get(first.., panel.clone()), &tau[panel], adjoint, !left, c.rb_mut().get_mut(first.., ..));
    }
}

fn in_order(count: usize, forward: bool) -> impl Iterator<Item = usize> {
    (0..count).map(move |step| if forward { step } else { count - 1 - step })
}

fn conjugate_if<T: Scalar>(conjugate: bool, x: T) -> T {
    if conjugate { x.conjugate() } else { x }
}

/// Turns `x` into `beta` followed by the rest of `v`, such that `H^H * x` is a real `beta` and zeros. Returns `tau`.
fn reflector<T: Scalar>(mut x: ColMut<T>) -> T {
    let alpha = x[0];
    if alpha.parts().1.is_zero() && x.rb().iter().skip(1).all(T::is_zero) {
        return T::zero();
    }
    let beta = T::new(-norm(x.rb()).copysign(alpha.parts().0), Zero::zero());
    x[0] = beta;
    x.iter_mut().skip(1).for_each(|x| *x = x.over(alpha - beta));
    (beta - alpha).over(beta)
}

/// The Euclidean norm of a vector that is not zero, rescaled where its squares leave the type's range.
fn norm<T: Scalar>(x: ColRef<T>) -> T::Part {
    let squares = |scale: T::Part| {
        x.iter().map(|x| x.times(scale)).fold(T::Part::zero(), |sum, x| sum + (x * x.conjugate()).parts().0)
    };
    let (plain, tiny) = (squares(One::one()), T::Part::min_positive_value() / Float::epsilon());
    if plain > tiny && Float::is_finite(plain) {
        return plain.sqrt();
    }
    let largest = x.iter().fold(tiny, |largest, x| largest.max(x.size()));
    squares(largest.recip()).sqrt() * largest
}

/// `c = (I - tau * v * v^H) * c`, with `v` conjugated on request.
#[inline]
fn reflect<T: Scalar>(v: ColRef<T>, tau: T, conjugate: bool, mut c: MatMut<T>) {
    #[inline]
    fn columns<T: Scalar, const N: usize>(v: ColRef<T>, tau: T, conjugate: bool, mut c: MatMut<T>) {
        assert!(c.ncols() == N && c.nrows() == v.nrows());
        let mut sums: [T; N] = std::array::from_fn(|j| c[(0, j)]);
        for i in 1..v.nrows() {
            (0..N).for_each(|j| sums[j] += conjugate_if(!conjugate, v[i]) * c[(i, j)]);
        }
        let sums = sums.map(|sum| sum * tau);
        (0..N).for_each(|j| c[(0, j)] -= sums[j]);
        for i in 1..v.nrows() {
            let factor = conjugate_if(conjugate, v[i]);
            (0..N).for_each(|j| c[(i, j)] -= factor * sums[j]);
        }
    }
    if tau.is_zero() {
        return;
    }
    let mut first = 0;
    while first < c.ncols() {
        let rest = c.rb_mut().get_mut(.., first..);
        let count = 1 << rest.ncols().min(4).ilog2();
        match count {
            4 => columns::<T, 4>(v, tau, conjugate, rest.subcols_mut(0, 4)),
            2 => columns::<T, 2>(v, tau, conjugate, rest.subcols_mut(0, 2)),
            _ => columns::<T, 1>(v, tau, conjugate, rest.subcols_mut(0, 1)),
        }
        first += count;
    }
}

/// `c = Q * c` for the product `Q` of a panel's reflectors, taken as its adjoint and conjugated on request.
fn reflect_panel<T: Scalar>(panel: MatRef<T>, tau: &[T], adjoint: bool, conjugate: bool, mut c: MatMut<T>) {
    let (rows, count, columns) = (panel.nrows(), tau.len(), c.ncols());
    let tau = |j: usize| conjugate_if(adjoint != conjugate, tau[j]);
    if rows <= SMALL || count < 8 || columns < 12 {
        for j in in_order(count, adjoint) {
            reflect(panel.col(j).get(j..), tau(j), conjugate, c.rb_mut().get_mut(j.., ..));
        }
        return;
    }
    // With the vectors in the order in which they apply, `Q * c = c - V * w`, where
    // `w[j] = tau[j] * (v[j]^H * c - sum over i < j of v[j]^H * v[i] * w[i])`: a unit triangular system.
    let mut buffer = vec![T::zero(); count * (2 * rows + count + columns)];
    let (mut v, rest) =
        MatMut::from_column_major_slice_mut(&mut buffer, 2 * rows + count + columns, count).split_at_row_mut(rows);
    let (mut scaled, rest) = rest.transpose_mut().split_at_col_mut(rows);
    let (mut overlaps, mut w) = rest.split_at_col_mut(count);
    for (place, j) in in_order(count, adjoint).enumerate() {
        for i in j..rows {
            let entry = if i == j { T::one() } else { conjugate_if(conjugate, panel[(i, j)]) };
            (v[(i, place)], scaled[(place, i)]) = (entry, -tau(j) * entry.conjugate());
        }
    }
    T::subtract_product(overlaps.rb_mut(), scaled.rb(), v.rb());
    T::subtract_product(w.rb_mut(), scaled.rb(), c.rb());
    T::solve_lower(overlaps.rb(), false, true, w.rb_mut());
    T::subtract_product(c, v.rb(), w.rb());
}
