//! QR factors as Householder reflectors `H = I - tau * v * v^H`, where `v[0]` is an implicit 1.
//!
//! Programs see the reflectors themselves, and faer's differ from LAPACK's in scale and phase, so
//! only the matrix products come from faer.

use std::ops::Range;

use faer::MatMut;
use faer::reborrow::{Reborrow, ReborrowMut};
use num_traits::{Float, Zero};

use crate::scratch::with_buffers;
use crate::vector::{Columns, chunk_start, dot, padded, subtract_multiple, vectorised};
use crate::{SMALL, Scalar, Size};

/// How many reflectors are applied together.
const PANEL: usize = 24;

/// Overwrites `a` with `R` on and above the diagonal, and the reflectors of `Q` below it.
pub fn geqrf<T: Scalar>(a: &mut [T], (rows, columns): Size, tau: &mut [T]) {
    with_buffers([padded(rows) * columns, padded(rows)], |[matrix, v]| {
        let mut matrix = Columns::new(matrix, rows, |i, j| a[i * columns + j]);
        for panel in panels(tau.len(), true) {
            let (mut left, mut right) = matrix.split(panel.end);
            for j in panel.clone() {
                tau[j] = reflector(&mut left.column_mut(j)[j..rows]);
                let (done, mut rest) = left.split(j + 1);
                reflect(spell_out(done.column(j), j, v), tau[j].conjugate(), &mut rest);
            }
            Reflectors { vectors: &left, tau, offset: 0 }.apply_panel(panel, true, v, &mut right);
        }
        matrix.store(a, columns);
    });
}

/// Writes the first columns of the product of the reflectors in `a`, which has the same size as `q`.
pub fn orgqr<T: Scalar>(a: &[T], tau: &[T], q: &mut [T], (rows, columns): Size) {
    let height = padded(rows);
    with_buffers([height * tau.len(), height * columns, height], |[vectors, product, v]| {
        let vectors = &Columns::new(vectors, rows, |i, j| a[i * columns + j]);
        Reflectors { vectors, tau, offset: 0 }.product(rows, v, product).store(q, columns);
    });
}

/// Multiplies `c`, on the left or right, by the product of the reflectors in `a` or by its adjoint.
pub fn ormqr<T: Scalar>(left: bool, adjoint: bool, a: &[T], a_size: Size, tau: &[T], c: &mut [T], c_size: Size) {
    let (rows, columns) = if left { c_size } else { (c_size.1, c_size.0) };
    let height = padded(rows);
    with_buffers([height * tau.len(), height * columns, height], |[vectors, matrix, v]| {
        let vectors = &Columns::new(vectors, rows, |i, j| a[i * a_size.1 + j]);
        // `c * Q` is the adjoint of `Q^H * c^H`.
        let entry = |i: usize, j: usize| if left { c[i * columns + j] } else { c[j * rows + i].conjugate() };
        let (mut matrix, adjoint) = (Columns::new(matrix, rows, entry), adjoint == left);
        for panel in panels(tau.len(), adjoint) {
            Reflectors { vectors, tau, offset: 0 }.apply_panel(panel, adjoint, v, &mut matrix);
        }
        if left {
            return matrix.store(c, columns);
        }
        for (j, row) in c.chunks_mut(rows.max(1)).enumerate() {
            row.iter_mut().zip(matrix.column(j)).for_each(|(x, y)| *x = y.conjugate());
        }
    });
}

fn in_order(range: Range<usize>, forward: bool) -> impl Iterator<Item = usize> {
    (0..range.len()).map(move |step| if forward { range.start + step } else { range.end - 1 - step })
}

fn panels(count: usize, forward: bool) -> impl Iterator<Item = Range<usize>> {
    in_order(0..count.div_ceil(PANEL), forward).map(move |index| index * PANEL..count.min((index + 1) * PANEL))
}

/// Turns `x` into `beta` followed by the rest of `v`, such that `H^H * x` is a real `beta` and zeros. Returns `tau`.
pub(crate) fn reflector<T: Scalar>(x: &mut [T]) -> T {
    let alpha = x[0];
    if alpha.parts().1.is_zero() && x[1..].iter().all(T::is_zero) {
        return T::zero();
    }
    let (square, tiny) = (dot(x, x, T::conjugate).parts().0, T::Part::min_positive_value() / Float::epsilon());
    let beta = |norm: T::Part| T::new(-norm.copysign(alpha.parts().0), Zero::zero());
    if square > tiny && Float::is_finite(square) {
        x[0] = beta(square.sqrt());
        let inverse = T::one().over(alpha - x[0]);
        x[1..].iter_mut().for_each(|x| *x *= inverse);
    } else {
        // The squares have left the type's range.
        let largest = x.iter().fold(tiny, |largest, x| largest.max(x.size()));
        let square: T = x.iter().map(|x| x.times(largest.recip())).fold(T::zero(), |sum, x| sum + x * x.conjugate());
        x[0] = beta(square.parts().0.sqrt() * largest);
        let divisor = alpha - x[0];
        x[1..].iter_mut().for_each(|x| *x = x.over(divisor));
    }
    (x[0] - alpha).over(x[0])
}

/// The vector of a reflector whose implicit 1 is at `row` of a column, from the start of that chunk on.
#[inline(always)]
pub(crate) fn spell_out<'a, T: Scalar>(column: &[T], row: usize, v: &'a mut [T]) -> &'a [T] {
    let first = chunk_start(row);
    let v = &mut v[first..column.len()];
    v.copy_from_slice(&column[first..]);
    (first..row).for_each(|i| v[i - first] = T::zero());
    v[row - first] = T::one();
    v
}

/// `c = (I - tau * v * v^H) * c`, where `v` is the end of a vector that starts with zeros.
pub(crate) fn reflect<T: Scalar>(v: &[T], tau: T, c: &mut Columns<T>) {
    if tau.is_zero() {
        return;
    }
    vectorised(
        #[inline(always)]
        || {
            let (v, first) = (&v[..chunk_start(v.len())], c.height - v.len());
            for column in c.data.chunks_mut(c.height) {
                let column = &mut column[first..][..v.len()];
                subtract_multiple(column, tau * dot(v, column, T::conjugate), v);
            }
        },
    );
}

/// Reflectors in the columns of a matrix. The implicit 1 of each is `offset` rows below the diagonal.
pub(crate) struct Reflectors<'a, T> {
    pub vectors: &'a Columns<'a, T>,
    pub tau: &'a [T],
    pub offset: usize,
}

impl<T: Scalar> Reflectors<'_, T> {
    /// Fills a zeroed buffer with the first columns of the product. `v` is room for a column.
    pub fn product<'a>(&self, rows: usize, v: &mut [T], data: &'a mut [T]) -> Columns<'a, T> {
        let mut q = Columns { data, height: padded(rows) };
        let columns = q.data.len() / q.height;
        (0..rows.min(columns)).for_each(|j| q.column_mut(j)[j] = T::one());
        // Going backwards, the columns before a reflector are still those of the identity, which it leaves alone.
        for panel in panels(self.tau.len(), false).filter(|_| columns > 0) {
            let (mut own, mut rest) = q.split(panel.end + self.offset);
            self.apply_panel(panel.clone(), false, v, &mut rest);
            for j in panel.rev() {
                let row = j + self.offset;
                reflect(spell_out(self.vectors.column(j), row, v), self.tau[j], &mut own.split(row).1);
            }
        }
        q
    }

    /// `c = Q * c` for the product `Q` of some of the reflectors, or its adjoint. `v` is room for a column.
    fn apply_panel(&self, panel: Range<usize>, adjoint: bool, v: &mut [T], c: &mut Columns<T>) {
        if c.data.is_empty() {
            return;
        }
        let (height, first) = (c.height, chunk_start(panel.start + self.offset));
        let (rows, count, columns) = (height - first, panel.len(), c.data.len() / height);
        let tau = |j: usize| if adjoint { self.tau[j].conjugate() } else { self.tau[j] };
        if rows <= SMALL || count < 8 || columns < 12 {
            for j in in_order(panel, adjoint) {
                reflect(spell_out(self.vectors.column(j), j + self.offset, v), tau(j), c);
            }
            return;
        }
        // With the vectors in the order in which they apply, `Q * c = c - V * w`, where
        // `w[j] = tau[j] * (v[j]^H * c - sum over i < j of v[j]^H * v[i] * w[i])`: a unit triangular system.
        let sizes = [(rows, count), (count, rows), (count, count), (count, columns)];
        with_buffers(sizes.map(|(rows, columns)| rows * columns), |[vectors, scaled, overlaps, w]| {
            for (place, j) in in_order(panel, adjoint).enumerate() {
                let v = spell_out(self.vectors.column(j), j + self.offset, v);
                let (skipped, factor) = (rows - v.len(), -tau(j));
                vectors[place * rows + skipped..][..v.len()].copy_from_slice(v);
                (skipped..).zip(v).for_each(|(i, x)| scaled[i * count + place] = factor * x.conjugate());
            }
            let view = |data, index: usize| MatMut::from_column_major_slice_mut(data, sizes[index].0, sizes[index].1);
            let (vectors, scaled, mut overlaps, mut w) =
                (view(vectors, 0), view(scaled, 1), view(overlaps, 2), view(w, 3));
            let c = MatMut::from_column_major_slice_mut(c.data, height, columns).get_mut(first.., ..);
            T::subtract_product(overlaps.rb_mut(), scaled.rb(), vectors.rb());
            T::subtract_product(w.rb_mut(), scaled.rb(), c.rb());
            T::solve_lower(overlaps.rb(), false, true, w.rb_mut());
            T::subtract_product(c, vectors.rb(), w.rb());
        });
    }
}
