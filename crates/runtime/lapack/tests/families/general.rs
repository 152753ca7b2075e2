//! Schur forms and eigenvectors of general matrices.

use hlolift_lapack::*;
use num_traits::Zero;

use crate::Z;
use crate::dense::Dense;
use crate::lender::run;
use crate::matrices::{ORDERS, families, not_finite, random};

for_each_type!(schur, eigenvectors, triangles, badly_scaled, not_finite_input);

fn widen<T: Scalar>(z: Complex<T::Part>) -> Z {
    Z::new(z.re.to(), z.im.to())
}

fn eigenvalues<T: Scalar>(a: &[T], n: usize) -> (Vec<Z>, i32) {
    let mut values = vec![Z::ZERO; n];
    let value = |j: usize, z| values[j] = widen::<T>(z);
    let info = run(geev_workspace::<T>(n, false), |workspace| geev(a, n, value, [None, None], workspace));
    (values, info)
}

fn schur_form<T: Scalar>(a: &mut [T], n: usize, vectors: Option<&mut [T]>) -> (Vec<Z>, i32) {
    let mut values = vec![Z::ZERO; n];
    let value = |j: usize, z| values[j] = widen::<T>(z);
    let info = run(gees_workspace::<T>(n, vectors.is_some()), |workspace| gees(a, n, value, vectors, workspace));
    (values, info)
}

/// A value of a real matrix that is not real comes just before its conjugate, or just after.
fn check_pairs<T: Scalar>(values: &[Z], case: &str) {
    for (j, value) in values.iter().enumerate().filter(|(_, value)| !T::COMPLEX && value.im != 0.0) {
        assert_eq!(values[if value.im > 0.0 { j + 1 } else { j - 1 }], value.conj(), "{case}");
    }
}

fn schur<T: Scalar>() {
    for (case, a) in ORDERS.into_iter().filter(|&n| n < 100).flat_map(|n| families::<T>((n, n))) {
        let (n, [mut t, mut alone, mut z]) = (a.size.0, [(); 3].map(|()| a.to::<T>()));
        let (values, info) = schur_form(&mut t, n, Some(&mut z));
        assert!(schur_form(&mut alone, n, None) == (values.clone(), 0) && info == 0 && alone == t, "{case}");
        let (t, z) = (Dense::of(a.size, &t), Dense::of(a.size, &z));
        z.assert_orthonormal::<T>(&case);
        (&z * &(&t * &z.adjoint())).assert_near::<T>(&a, &case);
        check_pairs::<T>(&values, &case);
        let starts_pair = |j: usize| !T::COMPLEX && values[j].im > 0.0;
        assert_eq!(t, t.masked(a.size, |i, j| i <= j || i == j + 1 && starts_pair(j)), "{case}");
        for (j, value) in values.iter().enumerate() {
            assert_eq!(t.at(j, j), if T::COMPLEX { *value } else { value.re.into() }, "{case}");
            if starts_pair(j) {
                let (above, below) = (t.at(j, j + 1).re, t.at(j + 1, j).re);
                let height = Dense::of((1, 1), &[above.abs().sqrt() * below.abs().sqrt()]);
                // An entry that is rounded to a subnormal number has few digits.
                height.assert_within::<T>(&Dense::of((1, 1), &[value.im]), a.norm(), &case);
                assert_ne!(above.is_sign_negative(), below.is_sign_negative(), "{case}");
            }
        }
    }
}

fn eigenvectors<T: Scalar>() {
    for (case, a) in ORDERS.into_iter().filter(|&n| n < 100).flat_map(|n| families::<T>((n, n))) {
        let n = a.size.0;
        let ([mut left, mut right], mut values) = ([(); 2].map(|()| vec![Complex::zero(); n * n]), vec![Z::ZERO; n]);
        let info = run(geev_workspace::<T>(n, true), |workspace| {
            geev(&a.to::<T>(), n, |j, z| values[j] = widen::<T>(z), [Some(&mut left), Some(&mut right)], workspace)
        });
        let (alone, alone_info) = eigenvalues(&a.to::<T>(), n);
        assert_eq!((info, alone_info), (0, 0), "{case}");
        for values in [&values, &alone] {
            check_pairs::<T>(values, &case);
            // The powers of a matrix have the powers of its values, which their traces add up.
            let (unit, scale) = (a.map(|_, _, x| x / a.norm().max(1e-300)), a.norm().max(1e-300));
            let squares = (0..n * n).map(|at| unit.data[at] * unit.at(at % n, at / n));
            let traces = [(0..n).map(|j| unit.at(j, j)).sum::<Z>(), squares.sum()];
            let sums = [1, 2].map(|power| values.iter().map(|value| (value / scale).powi(power)).sum::<Z>());
            Dense::of((1, 2), &sums).assert_within::<T>(&Dense::of((1, 2), &traces), n as f64, &case);
        }
        let values = Dense::diagonal(a.size, &values);
        for (vectors, a, values) in [(left, a.adjoint(), values.adjoint()), (right, a, values)] {
            let vectors = Dense::new(a.size, |i, j| widen::<T>(vectors[i * n + j]));
            (&a * &vectors).assert_within::<T>(
                &vectors.map(|_, j, x| x * values.at(j, j)),
                a.norm() * vectors.norm(),
                &case,
            );
            let column = |j: usize| vectors.data.iter().skip(j).step_by(n);
            let squares = Dense::new((1, n), |_, j| column(j).map(Z::norm_sqr).sum::<f64>());
            squares.assert_near::<T>(&Dense::new((1, n), |_, _| 1.0), &case);
            let has_real_peak =
                |j| column(j).any(|x| x.im == 0.0 && column(j).all(|y| y.norm_sqr() <= 1.001 * x.norm_sqr()));
            assert!((0..n).all(has_real_peak), "{case}");
        }
    }
}

/// The eigenvalues of a triangle are its diagonal, in whatever order its rows and columns come.
fn triangles<T: Scalar>() {
    let n = 60;
    let lower = random::<T>((n, n), 0).masked((n, n), |i, j| i > j);
    let lower = lower.map(|i, j, x| if i == j { (-0.1 - i as f64 / 128.0).into() } else { x });
    for stride in [1, 7, n - 1] {
        let a = lower.map(|i, j, _| lower.at(i * stride % n, j * stride % n)).to::<T>();
        for (values, _) in [eigenvalues(&a, n), schur_form(&mut a.clone(), n, None)] {
            assert!((0..n).all(|j| values.contains(&a[j * n + j].widen())));
        }
    }
}

/// Scaling the rows up and the columns down changes no eigenvalue.
fn badly_scaled<T: Scalar>() {
    let a = random::<T>((12, 12), 0).hermitian();
    let scaled = a.map(|i, j, x| x * 2f64.powi(8 * (i as i32 - j as i32)));
    let [expected, found] = [a, scaled].map(|a| {
        let mut values = eigenvalues(&a.to::<T>(), 12).0;
        values.sort_by(|x, y| x.re.total_cmp(&y.re));
        Dense::of((1, 12), &values)
    });
    found.assert_near::<T>(&expected, "badly scaled");
}

fn not_finite_input<T: Scalar>() {
    for (n, mut a) in not_finite::<T>() {
        let (values, info) = eigenvalues(&a, n);
        assert!(info == -4 && values.iter().all(|value| value.is_nan()));
        let (values, info) = schur_form(&mut a, n, None);
        assert!(info > 0 && values.iter().all(|value| value.is_nan()) && a.iter().all(|x| x.widen().is_nan()));
    }
}
