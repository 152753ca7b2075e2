//! Eigenvalues and singular values by Jacobi's rotations, in which every lane takes the same steps.
//!
//! Rotations from both sides clear one pair of entries after another, until the matrix is diagonal. Those of a lane that is
//! done are the identity. The vectors are products of rotations, so they are orthogonal whatever the rank.

use hlolift_math::simd::Float;
use hlolift_math::{Lanes, Precision};
use itertools::{Itertools, chain, iproduct};

use super::{Matrix, largest, scale, transposed_if};
use crate::lower::scalar::Traced;
use crate::{Kind, Value};

/// Convergence is quadratic, and takes half as many.
const MOST_SWEEPS: i64 = 24;
/// What LAPACK's `info` says of a failure to converge, and of a first matrix that is not finite.
const FAILURES: [i64; 2] = [1, -4];

/// The results of a routine before its `info`, and that.
type Results<V> = (Vec<Vec<V>>, Option<Value>);

/// A matrix on its way to being diagonal. The original is `left^T * a * right`.
struct Jacobi<V> {
    a: Matrix<V>,
    /// Each has a vector in each row, or no columns if the vectors are not wanted.
    left: Matrix<V>,
    right: Matrix<V>,
    is_symmetric: bool,
    /// The largest entry that is as good as zero.
    negligible: V,
}

/// The vectors, or else the matrix; the ascending eigenvalues; and `info`.
pub fn eigen<'a, 'b, T: Precision>(
    a: &Matrix<Traced<'a, 'b, T>>,
    lower: bool,
    vectors: bool,
    lanes: u8,
) -> Results<Traced<'a, 'b, T>> {
    let triangle = transposed_if(lower, a);
    let whole = (0..a.len()).map(|i| (0..a.len()).map(|j| triangle[i.min(j)][i.max(j)]).collect()).collect();
    let (values, [_, right], info) = diagonalise(&whole, true, vectors, lanes);
    (vec![if vectors { transposed_if(true, &right).concat() } else { a.concat() }, values], Some(info))
}

/// The matrix, its descending singular values, `U`, `V^T` and `info`.
pub fn singular<'a, 'b, T: Precision>(
    a: &Matrix<Traced<'a, 'b, T>>,
    vectors: bool,
    lanes: u8,
) -> Results<Traced<'a, 'b, T>> {
    let (values, [left, right], info) = diagonalise(a, false, vectors, lanes);
    (vec![a.concat(), values, transposed_if(true, &left).concat(), right.concat()], Some(info))
}

/// The values in order, their left and right vectors, and `info`.
type Diagonalised<N> = (Vec<N>, [Matrix<N>; 2], Value);

/// A failure gives NaN.
fn diagonalise<'a, 'b, T: Precision>(
    a: &Matrix<Traced<'a, 'b, T>>,
    is_symmetric: bool,
    vectors: bool,
    lanes: u8,
) -> Diagonalised<Traced<'a, 'b, T>> {
    let (number, entries) = (|value: f64| a[0][0].constant(value), || a.iter().flatten().copied());
    let is_finite =
        entries().map(|it| it.abs().less(number(f64::INFINITY))).reduce(|a, b| a & b).expect("it has entries");
    let scale = scale(entries());
    let scaled = |row: &Vec<_>| {
        row.iter().map(|&it| Lanes::select(is_finite, it * (number(1.0) / scale), number(0.0))).collect()
    };
    let mut jacobi = Jacobi::new(a.iter().map(scaled).collect(), is_symmetric, vectors);
    let state = jacobi.entries().map(|it| *it).collect_vec();
    let last = Traced::iterate(&state, (MOST_SWEEPS, lanes), |state| {
        jacobi.restore(state);
        jacobi.sweep();
        (jacobi.entries().map(|it| *it).collect(), jacobi.is_diagonal())
    });
    jacobi.restore(&last);

    let is_good = is_finite & jacobi.is_diagonal();
    let (values, mut bases) = jacobi.sorted();
    let checked = |x| Lanes::select(is_good, x, number(f64::NAN));
    bases.iter_mut().flatten().flatten().for_each(|x| *x = checked(*x));
    let info = is_good.0.then::<()>(|code, is_good| {
        let [none, diverges, not_finite] =
            [0, FAILURES[0], FAILURES[usize::from(!is_symmetric)]].map(|it| code.constant(Kind::I32, it));
        let failure = code.select(is_finite.0.value, diverges, not_finite);
        code.select(is_good, none, failure)
    });
    (values.into_iter().map(|value| checked(value * scale)).collect(), bases, info.value)
}

impl<V: Lanes> Jacobi<V> {
    fn new(a: Matrix<V>, is_symmetric: bool, vectors: bool) -> Self {
        let (n, size) = (a.len(), largest(a.iter().flatten().copied()));
        let identity = |is_wanted: bool| {
            (0..n).map(|i| (0..n * usize::from(is_wanted)).map(|j| size.constant((i == j).into())).collect()).collect()
        };
        let negligible = size * 0.25_f64 / (1_u64 << V::Element::FRACTION_BITS) as f64;
        Self { a, left: identity(vectors && !is_symmetric), right: identity(vectors), is_symmetric, negligible }
    }

    /// What a sweep hands to the next. Of a symmetric matrix, that is the upper triangle.
    fn entries(&mut self) -> impl Iterator<Item = &mut V> {
        let is_symmetric = usize::from(self.is_symmetric);
        let own = self.a.iter_mut().enumerate().flat_map(move |(i, row)| &mut row[i * is_symmetric..]);
        own.chain(chain(&mut self.left, &mut self.right).flatten())
    }

    fn restore(&mut self, entries: &[V]) {
        self.entries().zip(entries).for_each(|(place, &entry)| *place = entry);
        for (p, q) in (0..self.a.len()).tuple_combinations().filter(|_| self.is_symmetric) {
            self.a[q][p] = self.a[p][q];
        }
    }

    fn is_diagonal(&self) -> V::Mask {
        let n = self.a.len();
        let outside = largest(iproduct!(0..n, 0..n).filter(|(i, j)| i != j).map(|(i, j)| self.a[i][j]));
        outside.max(self.negligible).equal(self.negligible)
    }

    fn sweep(&mut self) {
        for (p, q) in (0..self.a.len()).tuple_combinations() {
            let counts = self.negligible.less(largest([self.a[p][q], self.a[q][p]]));
            if !self.is_symmetric {
                self.symmetrise(p, q, counts);
            }
            self.clear(p, q);
        }
    }

    /// Rotates two rows so that their entries beside the diagonal become equal.
    fn symmetrise(&mut self, p: usize, q: usize, counts: V::Mask) {
        let (trace, gap) = (self.a[p][p] + self.a[q][q], self.a[p][q] - self.a[q][p]);
        let (is_wanted, norm) = (counts & self.negligible.less(gap.abs()), trace.mul_add(trace, gap * gap).sqrt());
        let turn =
            [(trace, 1.0), (gap, 0.0)].map(|(x, otherwise)| V::select(is_wanted, x / norm, x.constant(otherwise)));
        [&mut self.a, &mut self.left].into_iter().for_each(|matrix| rotate_rows(matrix, p, q, turn));
    }

    /// Rotates two rows and the same columns by the least angle that makes their equal entries beside the diagonal zero.
    fn clear(&mut self, p: usize, q: usize) {
        let (first, beside, second) = (self.a[p][p], self.a[p][q], self.a[q][q]);
        let (zero, half) = (beside.constant(0.0), (second - first) * 0.5);
        let root = half.mul_add(half, beside * beside).sqrt() | (half & zero.constant(-0.0));
        let tangent = V::select(self.negligible.less(beside.abs()), beside / (half + root), zero);
        let cosine = zero.constant(1.0) / tangent.mul_add(tangent, zero.constant(1.0)).sqrt();
        let turn = [cosine, tangent * cosine];
        [&mut self.a, &mut self.left, &mut self.right].into_iter().for_each(|matrix| rotate_rows(matrix, p, q, turn));
        self.a.iter_mut().for_each(|row| [row[p], row[q]] = rotate(row[p], row[q], turn));
        [self.a[p][p], self.a[q][q]] = [(-tangent).mul_add(beside, first), tangent.mul_add(beside, second)];
        [self.a[p][q], self.a[q][p]] = [zero; 2];
    }

    /// The diagonal and the vectors, in LAPACK's order. A singular value gives its sign to its left vector.
    fn sorted(self) -> (Vec<V>, [Matrix<V>; 2]) {
        let Self { a, mut left, right, is_symmetric, .. } = self;
        let mut values = a.iter().enumerate().map(|(i, row)| vec![row[i]]).collect_vec();
        for (value, vector) in values.iter_mut().zip(&mut left).filter(|_| !is_symmetric) {
            let sign = value[0] & value[0].constant(-0.0);
            chain(value, vector).for_each(|x| *x = *x ^ sign);
        }
        let mut all = [values, left, right];
        for (p, q) in (0..a.len()).tuple_combinations() {
            let [first, second] = [all[0][p][0], all[0][q][0]];
            let is_inverted = if is_symmetric { second.less(first) } else { first.less(second) };
            for matrix in &mut all {
                change_rows(matrix, p, q, |x, y| [V::select(is_inverted, y, x), V::select(is_inverted, x, y)]);
            }
        }
        let [values, left, right] = all;
        (values.concat(), [left, right])
    }
}

fn rotate<V: Lanes>(x: V, y: V, [cosine, sine]: [V; 2]) -> [V; 2] {
    [cosine.mul_add(x, -(sine * y)), cosine.mul_add(y, sine * x)]
}

fn rotate_rows<V: Lanes>(matrix: &mut Matrix<V>, p: usize, q: usize, turn: [V; 2]) {
    change_rows(matrix, p, q, |x, y| rotate(x, y, turn));
}

fn change_rows<V: Copy>(matrix: &mut Matrix<V>, p: usize, q: usize, change: impl Fn(V, V) -> [V; 2]) {
    let [first, second] = matrix.get_disjoint_mut([p, q]).expect("they are two rows");
    first.iter_mut().zip(second).for_each(|(x, y)| [*x, *y] = change(*x, *y));
}
