//! LU, Cholesky and the solves.

use hlolift_lapack::*;

use crate::Z;
use crate::dense::{Dense, epsilon};
use crate::lender::run;
use crate::matrices::{ORDERS, families, not_finite, random, sizes};

for_each_type!(lu, positive_definite, bad_pivots, solves, tridiagonal, singular_tridiagonal);

fn lu<T: Scalar>() {
    for (case, a) in sizes().flat_map(families::<T>) {
        let (size @ (rows, columns), k) = (a.size, a.size.0.min(a.size.1));
        let (mut factors, mut pivots) = (a.to::<T>(), vec![0; k]);
        let info = run(Bytes::default(), |workspace| getrf(&mut factors, size, &mut pivots, workspace));
        let factors = Dense::of(size, &factors);
        assert_eq!(info, (0..k).find(|&i| factors.at(i, i) == Z::ZERO).map_or(0, |i| i as i32 + 1), "{case}");
        let mut order: Vec<_> = (0..rows).collect();
        pivots.iter().enumerate().for_each(|(i, &pivot)| order.swap(i, pivot as usize - 1));
        let lower = factors.masked((rows, k), |i, j| i > j).map(|i, j, x| x + f64::from(i == j));
        assert!(lower.data.iter().all(|x| x.norm() < 1.42), "{case}: a pivot is not the largest");
        (&lower * &factors.masked((k, columns), |i, j| i <= j))
            .assert_near::<T>(&a.map(|i, j, _| a.at(order[i], j)), &case);
    }
    for (n, mut a) in not_finite::<T>() {
        run(Bytes::default(), |workspace| getrf(&mut a, (n, n), &mut vec![0; n], workspace));
        assert!(a.iter().any(|x| !x.widen().is_finite()));
    }
}

fn factor<T: Scalar>(a: &Dense, lower: bool) -> (Dense, i32) {
    let (mut factor, n) = (a.to::<T>(), a.size.0);
    let info = run(potrf_workspace::<T>(n), |workspace| potrf(&mut factor, n, lower, workspace));
    (Dense::of(a.size, &factor), info)
}

fn positive_definite<T: Scalar>() {
    let large = ("random".to_owned(), random::<T>((410, 410), 0));
    for (number, (case, a)) in
        ORDERS.into_iter().chain([97]).flat_map(|n| families::<T>((n, n))).chain([large]).enumerate()
    {
        let (a, lower, n) = (a.hermitian(), number % 3 == 0, a.size.0);
        let shift = if a.norm() == 0.0 { 1.0 } else { 1.01 * a.norm() };
        let a = Dense::of(a.size, &a.map(|i, j, x| x + f64::from(i == j) * shift).to::<T>());
        let (found, info) = factor::<T>(&a.spoilt(lower), lower);
        assert_eq!(info, 0, "{case}");
        assert_eq!(found.data.iter().filter(|x| x.is_nan()).count(), n * n.saturating_sub(1) / 2, "{case}");
        let found = found.masked(a.size, |i, j| i == j || (i > j) == lower);
        if lower { &found * &found.adjoint() } else { &found.adjoint() * &found }.assert_near::<T>(&a, &case);
        let mut whole = a.to::<T>();
        run(potrf_workspace::<T>(n), |workspace| cholesky(&mut whole, n, lower, workspace));
        assert_eq!(Dense::of(a.size, &whole), found, "{case}");
    }
}

/// As in LAPACK, a pivot fails if it is NaN or not positive, and an infinite one leaves zeros below it.
fn bad_pivots<T: Scalar>() {
    for (n, k, lower) in [(3, 1, true), (3, 2, false), (130, 5, false), (130, 100, true)] {
        let with = |at: Size, bad: f64| {
            Dense::new((n, n), |i, j| if (i.max(j), i.min(j)) == at { bad } else { 0.5 + 4.0 * f64::from(i == j) })
        };
        let on_diagonal = [0.0, -1.0, f64::NAN, f64::NEG_INFINITY].map(|bad| with((k, k), bad));
        for a in on_diagonal.into_iter().chain([f64::NAN, f64::INFINITY].map(|bad| with((k, 0), bad))) {
            assert_eq!(factor::<T>(&a, lower).1, k as i32 + 1);
            let mut whole = a.to::<T>();
            run(potrf_workspace::<T>(n), |workspace| cholesky(&mut whole, n, lower, workspace));
            assert!(whole.iter().all(|x| x.widen().is_nan()));
        }
        let (found, info) = factor::<T>(&with((k, k), f64::INFINITY), lower);
        assert_eq!((info, found.at(k, k)), (0, f64::INFINITY.into()));
        assert!((k + 1..n).all(|i| if lower { found.at(i, k) } else { found.at(k, i) } == Z::ZERO));
        assert_eq!(found.data.iter().filter(|x| !x.is_finite()).count(), 1);
    }
}

fn solves<T: Scalar>() {
    for size in [(0, 2), (2, 0), (2, 1), (3, 1), (4, 1), (9, 1), (1, 9), (5, 3), (21, 18), (33, 70), (131, 2)] {
        for flags in 0..32 {
            let [left, lower, unit, transpose, conjugate] = [0, 1, 2, 3, 4].map(|bit| flags >> bit & 1 == 1);
            let n = if left { size.0 } else { size.1 };
            let a = random::<T>((n, n), 0).map(|i, j, x| x / 4.0 + 2.0 * f64::from(i == j));
            let (b, solve) = (random::<T>(size, 1), Solve { left, lower, unit, transpose, conjugate });
            let given = a.spoilt(lower).map(|i, j, x| if unit && i == j { f64::NAN.into() } else { x });
            let mut x = b.to::<T>();
            run(Bytes::default(), |workspace| trsm(solve, &given.to::<T>(), &mut x, size, workspace));
            let a = given.map(|i, j, x| if x.is_nan() { f64::from(i == j).into() } else { x });
            let a = if transpose { a.adjoint() } else { a }
                .map(|_, _, x| if transpose == conjugate { x } else { x.conj() });
            let x = Dense::of(size, &x);
            if left { &a * &x } else { &x * &a }.assert_within::<T>(&b, a.norm() * x.norm(), &format!("{solve:?}"));
        }
    }
}

/// The three diagonals of a matrix. The entries that are outside it are NaN.
fn bands<T: Scalar>(a: &Dense) -> [Vec<T>; 3] {
    let n = a.size.0;
    let entry = |i: usize, j: usize| if j < n { a.at(i, j).to() } else { T::not_a_number() };
    [0, 1, 2].map(|band| (0..n).map(|i| entry(i, (i + band).wrapping_sub(1))).collect())
}

fn perturbed<T: Scalar>(a: &Dense, b: &Dense) -> Dense {
    let (bands, mut x) = (bands::<T>(a), b.to::<T>());
    let bytes = gtsv_perturbed_workspace::<T>(a.size.0);
    run(bytes, |workspace| gtsv_perturbed(bands.each_ref().map(Vec::as_slice), &mut x, b.size.1, workspace));
    Dense::of(b.size, &x)
}

fn tridiagonal<T: Scalar>() {
    for (n, columns) in [(0, 1), (1, 1), (2, 1), (3, 2), (9, 1), (9, 3), (4, 0), (40, 1)] {
        for (case, a) in families::<T>((n, n)) {
            let a = a.masked(a.size, |i, j| i.abs_diff(j) < 2);
            let b = Dense::of((n, columns), &(&a * &random::<T>((n, columns), 1)).to::<T>());
            let check = |x: Dense| (&a * &x).assert_within::<T>(&b, a.norm() * x.norm().max(1.0), &case);
            let ([mut lower, mut diagonal, mut upper], mut x) = (bands::<T>(&a), b.to::<T>());
            match gtsv(&mut lower, &mut diagonal, &mut upper, &mut x, columns) {
                0 => check(Dense::of(b.size, &x)),
                info => {
                    assert!(diagonal[info as usize - 1].is_zero(), "{case}");
                    continue;
                }
            }
            check(perturbed::<T>(&a, &b));
        }
    }
}

/// Inverse iteration: the solution is a large multiple of the null vector.
fn singular_tridiagonal<T: Scalar>() {
    for n in [2, 3, 30] {
        let links = |i: usize| f64::from(i > 0) + f64::from(i + 1 < n);
        let path = Dense::new((n, n), |i, j| [links(i), -1.0, 0.0][i.abs_diff(j).min(2)]);
        let x = perturbed::<T>(&path, &Dense::identity((n, 1)));
        assert!((0.1..=1.0).contains(&(x.at(0, 0).norm() * epsilon::<T>())));
        x.assert_near::<T>(&x.map(|_, _, _| x.at(0, 0)), "a path");
    }
}
