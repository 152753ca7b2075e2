//! Hermitian eigenvalues and singular values.

use hlolift_lapack::*;
use num_traits::{Float, Zero};

use crate::dense::Dense;
use crate::lender::run;
use crate::matrices::{ORDERS, families, not_finite, random, sizes};

for_each_type!(hermitian, singular, extreme_scales, not_finite_input);

fn eigen<T: Scalar>(a: &mut [T], n: usize, lower: bool, vectors: bool) -> (Vec<T::Part>, i32) {
    let mut values = vec![T::Part::zero(); n];
    let info = run(syevd_workspace::<T>(n, vectors), |workspace| syevd(a, lower, vectors, &mut values, workspace));
    (values, info)
}

fn singular_values<T: Scalar>(a: &[T], size: Size) -> (Vec<T::Part>, i32) {
    let mut values = vec![T::Part::zero(); size.0.min(size.1)];
    let info = run(gesdd_workspace::<T>(size, false, false), |workspace| gesdd(a, size, &mut values, None, workspace));
    (values, info)
}

fn hermitian<T: Scalar>() {
    let large = ("random".to_owned(), random::<T>((257, 257), 0));
    for (number, (case, a)) in ORDERS.into_iter().flat_map(|n| families::<T>((n, n))).chain([large]).enumerate() {
        let (a, n, lower) = (a.hermitian(), a.size.0, number % 3 == 0);
        let mut vectors = a.spoilt(lower).to::<T>();
        let (alone, alone_info) = eigen(&mut vectors.clone(), n, lower, false);
        let (values, info) = eigen(&mut vectors, n, lower, true);
        assert!((info, alone_info) == (0, 0) && values.is_sorted(), "{case}");
        let (vectors, values) = (Dense::of(a.size, &vectors), Dense::diagonal(a.size, &values));
        vectors.assert_orthonormal::<T>(&case);
        (&vectors * &(&values * &vectors.adjoint())).assert_near::<T>(&a, &case);
        Dense::diagonal(a.size, &alone).assert_near::<T>(&values, &case);
    }
}

fn singular<T: Scalar>() {
    let large = ("random".to_owned(), random::<T>((257, 270), 0));
    for (number, (case, a)) in sizes().flat_map(families::<T>).chain([large]).enumerate() {
        let (size, k, full) = (a.size, a.size.0.min(a.size.1), number % 3 == 0);
        let inner = if full { size } else { (k, k) };
        let [mut u, mut adjoint] = [size.0 * inner.0, inner.1 * size.1].map(|length| vec![T::not_a_number(); length]);
        let ((alone, alone_info), mut values) = (singular_values(&a.to::<T>(), size), vec![T::Part::zero(); k]);
        let info = run(gesdd_workspace::<T>(size, true, full), |workspace| {
            gesdd(&a.to::<T>(), size, &mut values, Some((&mut u, &mut adjoint)), workspace)
        });
        assert_eq!((info, alone_info), (0, 0), "{case}");
        assert!(values.iter().rev().is_sorted() && values.iter().all(|value| value.is_sign_positive()), "{case}");
        let (u, adjoint) = (Dense::of((size.0, inner.0), &u), Dense::of((inner.1, size.1), &adjoint));
        u.assert_orthonormal::<T>(&case);
        adjoint.adjoint().assert_orthonormal::<T>(&case);
        (&u * &(&Dense::diagonal(inner, &values) * &adjoint)).assert_near::<T>(&a, &case);
        Dense::diagonal((k, k), &alone).assert_near::<T>(&Dense::diagonal((k, k), &values), &case);
    }
}

#[test]
fn the_workspace_of_a_thin_decomposition_is_in_proportion() {
    for size in [(40_000, 100), (100, 40_000), (10_000_000, 2), (1000, 1000)] {
        let most = if size.0 == size.1 { 8.5 } else { 2.5 };
        assert!(
            gesdd_workspace::<f64>(size, true, false).0 as f64 <= most * (size.0 * size.1 * 8) as f64 + 1e3,
            "{size:?}"
        );
    }
}

/// At the very ends of the range, `[[3, 4], [4, -3]]` still has the values 5 and -5.
fn extreme_scales<T: Scalar>() {
    let least = T::Part::min_positive_value() * Float::epsilon();
    for scale in [least.to::<f64>(), T::Part::max_value().to::<f64>() / 5.1] {
        let a = Dense::of((2, 2), &[3.0, 4.0, 4.0, -3.0].map(|x| x * scale)).to::<T>();
        let unscaled = |values: Vec<T::Part>| Dense::new((1, 2), |_, j| values[j].to::<f64>() / scale);
        unscaled(singular_values(&a, (2, 2)).0).assert_near::<T>(&Dense::of((1, 2), &[5.0, 5.0]), "singular");
        unscaled(eigen(&mut { a }, 2, true, false).0).assert_near::<T>(&Dense::of((1, 2), &[-5.0, 5.0]), "Hermitian");
    }
}

fn not_finite_input<T: Scalar>() {
    for (n, mut a) in not_finite::<T>() {
        let (values, info) = singular_values(&a, (n, n));
        assert!(info == -4 && values.iter().all(|value| value.is_nan()));
        let (values, info) = eigen(&mut a, n, true, true);
        assert!(info > 0 && values.iter().all(|value| value.is_nan()) && a.iter().all(|x| x.widen().is_nan()));
    }
}
