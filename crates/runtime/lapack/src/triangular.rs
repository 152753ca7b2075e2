//! Cholesky factors and triangular solves.

use faer::{MatMut, MatRef};
use num_traits::{Float, Zero};

use crate::scalar::subtract_multiple;
use crate::{SMALL, Scalar, Size};

/// Overwrites one triangle of the Hermitian `a` with its Cholesky factor, and leaves the other alone.
///
/// Returns the order of the first leading minor that is not positive.
pub fn potrf<T: Scalar>(a: &mut [T], n: usize, lower: bool) -> i32 {
    // The upper factor is the transpose of the lower factor of the transpose.
    let outcome = if n > SMALL {
        let a = MatMut::from_row_major_slice_mut(a, n, n);
        T::factor_lower(if lower { a } else { a.transpose_mut() })
    } else if lower {
        factor_lower(a, n, |i, j| i * n + j)
    } else {
        factor_lower(a, n, |i, j| j * n + i)
    };
    outcome.map_or_else(|index| index as i32 + 1, |()| 0)
}

#[inline]
fn factor_lower<T: Scalar>(a: &mut [T], n: usize, at: impl Fn(usize, usize) -> usize) -> Result<(), usize> {
    for j in 0..n {
        let remainder = |a: &[T], i| (0..j).fold(a[at(i, j)], |x, k| x - a[at(i, k)] * a[at(j, k)].conjugate());
        let square = remainder(a, j).parts().0;
        if square <= Zero::zero() || square.is_nan() {
            a[at(j, j)] = T::new(square, Zero::zero());
            return Err(j);
        }
        let root = square.sqrt();
        a[at(j, j)] = T::new(root, Zero::zero());
        for i in j + 1..n {
            a[at(i, j)] = remainder(a, i).times(root.recip());
        }
    }
    Ok(())
}

/// HLO's `cholesky`: [`potrf`] with zeros in the other triangle, or NaN throughout if there is no factor.
pub fn cholesky<T: Scalar>(a: &mut [T], n: usize, lower: bool) {
    if potrf(a, n, lower) != 0 {
        return a.fill(T::not_a_number());
    }
    for i in 0..n {
        a[i * n..][if lower { i + 1..n } else { 0..i }].fill(T::zero());
    }
}

/// Which triangular system [`trsm`] solves.
#[derive(Clone, Copy, Debug)]
pub struct Solve {
    /// `a * x = b`, rather than `x * a = b`.
    pub left: bool,
    /// The triangle of `a` that is read.
    pub lower: bool,
    /// The diagonal is taken as ones, and not read.
    pub unit: bool,
    /// `a` enters transposed.
    pub transpose: bool,
    /// `a` enters conjugated.
    pub conjugate: bool,
}

/// Overwrites `b`, of the given size, with the solution of a triangular system.
pub fn trsm<T: Scalar>(solve: Solve, a: &[T], b: &mut [T], (rows, columns): Size) {
    if b.is_empty() {
        return;
    }
    // A system on the right is the transpose of one on the left.
    let (n, count) = if solve.left { (rows, columns) } else { (columns, rows) };
    let transpose = solve.transpose == solve.left;
    let forward = solve.lower != transpose;
    if count > 2 && n * n * count > SMALL * SMALL * 4 {
        let (a, b) = (MatRef::from_row_major_slice(a, n, n), MatMut::from_row_major_slice_mut(b, rows, columns));
        let (a, b) = (if transpose { a.transpose() } else { a }, if solve.left { b } else { b.transpose_mut() });
        let (a, b) = if forward { (a, b) } else { (a.reverse_rows_and_cols(), b.reverse_rows_mut()) };
        return T::solve_lower(a, solve.conjugate, solve.unit, b);
    }
    let entry = |x: T| if solve.conjugate { x.conjugate() } else { x };
    let divide = |x: T, i: usize| if solve.unit { x } else { x.over(entry(a[i * n + i])) };
    let order = (0..n).map(|step| if forward { step } else { n - 1 - step });
    // The part of row `i` of `a` that lies in its triangle, off the diagonal.
    let beside = |i: usize| if solve.lower { 0..i } else { i + 1..n };
    if solve.left && count > 1 {
        for i in order {
            let (before, rest) = b.split_at_mut(i * count);
            let (row, after) = rest.split_at_mut(count);
            let (solved, known) = if forward { (before, 0..i) } else { (after, i + 1..n) };
            for (place, k) in known.enumerate() {
                let factor = entry(a[if transpose { k * n + i } else { i * n + k }]);
                subtract_multiple(row, factor, &solved[place * count..]);
            }
            row.iter_mut().for_each(|x| *x = divide(*x, i));
        }
        return;
    }
    // Each vector of unknowns is contiguous, and both forms below read `a` along its rows.
    for x in (0..count).map(|vector| vector * n) {
        let x = &mut b[x..][..n];
        for i in order.clone() {
            let row = &a[i * n..][beside(i)];
            if transpose {
                let known = divide(x[i], i);
                x[i] = known;
                x[beside(i)].iter_mut().zip(row).for_each(|(x, &a)| *x -= entry(a) * known);
            } else {
                x[i] = divide(x[i] - dot(row, &x[beside(i)], entry), i);
            }
        }
    }
}

/// The sum of `entry(a) * x`, in four independent chains.
#[inline]
fn dot<T: Scalar>(a: &[T], x: &[T], entry: impl Fn(T) -> T) -> T {
    let ((a, a_rest), (x, x_rest)) = (a.as_chunks::<4>(), x.as_chunks::<4>());
    let mut sums = [T::zero(); 4];
    for (a, x) in a.iter().zip(x) {
        (0..4).for_each(|i| sums[i] += entry(a[i]) * x[i]);
    }
    let sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    a_rest.iter().zip(x_rest).fold(sum, |sum, (&a, &x)| sum + entry(a) * x)
}
