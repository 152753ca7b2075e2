//! The families.

use hlolift_lapack::{Scalar, Size};
use num_traits::Float;

use crate::Z;
use crate::dense::{Dense, epsilon};

/// Orders around the unrolled cases, a chunk, a block, and one and two halvings.
pub const ORDERS: [usize; 13] = [0, 1, 2, 3, 4, 5, 9, 17, 32, 33, 40, 67, 130];

/// Those orders, and oblong sizes: empty, thin, and on both sides of twice as tall as wide.
pub fn sizes() -> impl Iterator<Item = Size> {
    let oblong = [(0, 3), (1, 6), (7, 3), (53, 37), (70, 35), (70, 36), (150, 5), (200, 50)];
    ORDERS.map(|n| (n, n)).into_iter().chain(oblong).chain(oblong.map(|(rows, columns)| (columns, rows)))
}

/// Entries in `[-1, 1)`, which depend on the size and the seed alone.
pub fn random<T: Scalar>(size: Size, seed: u64) -> Dense {
    let mut numbers = fastrand::Rng::with_seed(seed << 40 ^ (size.0 as u64) << 20 ^ size.1 as u64);
    let mut next = || 2.0 * numbers.f64() - 1.0;
    Dense { size, data: (0..size.0 * size.1).map(|_| T::narrow(Z::new(next(), next())).widen()).collect() }
}

/// `Q * a * P^H`, for dense unitary matrices that are the same if `a` is square.
fn turned<T: Scalar>(a: &Dense) -> Dense {
    let reflect = |a: Dense, seed| {
        let v = random::<T>((a.size.0, 1), seed);
        let (w, square) = (&v.adjoint() * &a, v.data.iter().map(Z::norm_sqr).sum::<f64>());
        a.map(|i, j, x| x - v.at(i, 0) * w.at(0, j) * (2.0 / square))
    };
    let side = |a: Dense| (11..14).fold(a, reflect).adjoint();
    side(side(a.clone()))
}

/// A matrix of each family, exact in the type, with its name.
pub fn families<T: Scalar>(size @ (rows, columns): Size) -> impl Iterator<Item = (String, Dense)> {
    let (n, eps) = (rows.max(columns) as f64, epsilon::<T>());
    let (dense, other) = (random::<T>(size, 0), random::<f64>(size, 1));
    let pattern = |test: &dyn Fn(usize, usize) -> bool| Dense::new(size, |i, j| f64::from(test(i, j)));
    let spectrum = |value: &dyn Fn(usize) -> f64| turned::<T>(&Dense::new(size, |i, j| f64::from(i == j) * value(i)));
    let band = |diagonal: &dyn Fn(usize) -> f64, beside: &dyn Fn(usize) -> f64| {
        Dense::new(size, |i, j| [diagonal(i), beside(i.min(j)), 0.0][i.abs_diff(j).min(2)])
    };
    let graded = |power: &dyn Fn(f64, f64) -> f64| dense.map(|i, j, x| x * eps.powf(power(i as f64 / n, j as f64 / n)));
    let low_rank = &random::<T>((rows, 3), 2) * &random::<T>((columns, 3), 2).adjoint();
    let jordan = Dense::new(size, |i, j| f64::from(i == j) / 2.0 + f64::from(i + 1 == j));
    let tiny = T::Part::min_positive_value().to::<f64>() / eps;
    let ones = pattern(&|_, _| true);
    let all = [
        ("zero", pattern(&|_, _| false)),
        ("identity", pattern(&|i, j| i == j)),
        ("checkerboard", pattern(&|i, j| (i + j) % 2 == 0)),
        ("cycle", pattern(&|i, j| (i + 1) % columns == j)),
        ("reversal", pattern(&|i, j| i + j + 1 == columns)),
        ("nilpotent", pattern(&|i, j| i + 1 == j)),
        ("triangle of ones", pattern(&|i, j| i >= j)),
        ("sparse", dense.masked(size, |i, j| other.at(i, j).re.abs() * n < 1.5)),
        ("sparse ones", pattern(&|i, j| other.at(i, j).re.abs() * n < 2.5)),
        ("whole numbers", dense.map(|_, _, x| Z::new((2.0 * x.re).round(), (2.0 * x.im).round()))),
        ("upper triangle", dense.masked(size, |i, j| i <= j)),
        ("lower triangle", dense.masked(size, |i, j| i >= j)),
        (
            "skew",
            Dense::new(
                size,
                |i, j| if i.max(j) < rows.min(columns) { dense.at(i, j) - dense.at(j, i) } else { Z::ZERO },
            ),
        ),
        ("identity plus low rank", low_rank.map(|i, j, x| x + f64::from(i == j))),
        ("low rank", low_rank),
        ("repeated values", spectrum(&|i| (i % 3) as f64 - 1.0)),
        ("clustered values", spectrum(&|i| 1.0 + 4.0 * eps * i as f64)),
        ("two clusters", spectrum(&|i| (i % 2) as f64 + eps.sqrt() * i as f64 / n)),
        ("geometric values", spectrum(&|i| eps.powf(1.5 * i as f64 / n))),
        ("graded down", graded(&|i, j| 1.5 * (i + j))),
        ("graded up", graded(&|i, j| 1.5 * (2.0 - i - j))),
        ("graded columns", graded(&|_, j| 3.0 * (1.0 - j))),
        ("second differences", band(&|_| 2.0, &|_| -1.0)),
        ("hollow band", band(&|_| 0.0, &|_| 1.0)),
        ("graded band", band(&|i| tiny.powf((1.0 - 2.0 * i as f64 / n).abs()), &|i| tiny.powf(1.0 - i as f64 / n))),
        ("glued Wilkinson", band(&|i| (i % 21).abs_diff(10) as f64, &|i| if i % 21 == 20 { eps.sqrt() } else { 1.0 })),
        ("Hilbert", Dense::new(size, |i, j| 1.0 / (i + j + 1) as f64)),
        ("turned Jordan block", turned::<T>(&jordan)),
        ("Jordan block", jordan),
        ("near underflow", dense.map(|_, _, x| x * tiny)),
        ("near overflow", dense.map(|_, _, x| x / tiny)),
        ("constant near underflow", ones.map(|_, _, x| x * tiny)),
        ("constant", ones),
        ("random", dense),
    ];
    all.into_iter().map(move |(name, a)| (format!("{name} {size:?}"), Dense::of(size, &a.to::<T>())))
}

/// Matrices with an infinity or a NaN on the diagonal, or on both sides of it.
pub fn not_finite<T: Scalar>() -> impl Iterator<Item = (usize, Vec<T>)> {
    let cases = [3, 70].into_iter().flat_map(|n| [f64::NAN, f64::INFINITY, f64::NEG_INFINITY].map(|bad| (n, bad)));
    cases.flat_map(|(n, bad)| {
        let with = |at| random::<T>((n, n), 0).map(|i, j, x| if (i.min(j), i.max(j)) == at { bad.into() } else { x });
        [(1, 1), (0, n - 1)].map(|at| (n, with(at).to()))
    })
}
