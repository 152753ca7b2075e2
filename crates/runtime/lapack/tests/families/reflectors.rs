//! QR, and the reductions to Hessenberg and tridiagonal form.

use hlolift_lapack::*;
use num_traits::Zero;

use crate::Z;
use crate::dense::{Dense, epsilon};
use crate::lender::run;
use crate::matrices::{ORDERS, families, not_finite, random, sizes};

for_each_type!(qr, products_with_q, pivoted_qr, hessenberg, tridiagonal, not_finite_input);

fn factor<T: Scalar>(a: &Dense) -> (Dense, Vec<T>) {
    let (mut packed, mut tau) = (a.to::<T>(), vec![T::zero(); a.size.0.min(a.size.1)]);
    run(geqrf_workspace::<T>(a.size), |workspace| geqrf(&mut packed, a.size, &mut tau, workspace));
    (Dense::of(a.size, &packed), tau)
}

/// The first columns of the product of some reflectors.
fn form<T: Scalar>(packed: &Dense, tau: &[T], columns: usize) -> Dense {
    let size = (packed.size.0, columns);
    let (a, mut q) = (packed.masked(size, |_, j| j < tau.len()).to::<T>(), vec![T::not_a_number(); size.0 * columns]);
    run(orgqr_workspace::<T>(size, tau.len()), |workspace| orgqr(&a, tau, &mut q, size, workspace));
    Dense::of(size, &q)
}

fn check_qr<T: Scalar>(a: &Dense, packed: &Dense, tau: &[T], case: &str) {
    let q = form(packed, tau, tau.len());
    q.assert_orthonormal::<T>(case);
    (&q * &packed.masked((tau.len(), a.size.1), |i, j| i <= j)).assert_near::<T>(a, case);
    assert!((0..tau.len()).all(|j| packed.at(j, j).im == 0.0), "{case}");
}

fn qr<T: Scalar>() {
    // A panel of this one does not fit the cache.
    let tall = ("tall".to_owned(), random::<T>((8300, 35), 0));
    for (case, a) in sizes().flat_map(families::<T>).chain([tall]) {
        let (packed, tau) = factor::<T>(&a);
        check_qr(&a, &packed, &tau, &case);
    }
}

#[test]
fn reflectors_have_lapacks_sign_and_scale() {
    for scale in [1.0, 2f64.powi(900), 2f64.powi(-900), f64::from_bits(1)] {
        let (packed, tau) = factor::<f64>(&Dense::of((2, 1), &[3.0 * scale, 4.0 * scale]));
        assert_eq!((packed.to(), tau), (vec![-5.0 * scale, 0.5], vec![1.6]));
    }
}

fn products_with_q<T: Scalar>() {
    for (size @ (rows, _), count) in sizes().flat_map(|size| [(size, 3), (size, 70)]) {
        let (packed, tau) = factor::<T>(&random::<T>(size, 0));
        let q = form(&packed, &tau, rows);
        q.assert_orthonormal::<T>("the whole of Q");
        for flags @ [left, adjoint] in [[false, false], [false, true], [true, false], [true, true]] {
            let c = random::<T>(if left { (rows, count) } else { (count, rows) }, 1);
            let (mut product, q) = (c.to::<T>(), if adjoint { q.adjoint() } else { q.clone() });
            run(ormqr_workspace::<T>(left, tau.len(), c.size), |workspace| {
                ormqr(flags, (&packed.to::<T>(), size), &tau, (&mut product, c.size), workspace);
            });
            Dense::of(c.size, &product).assert_near::<T>(&if left { &q * &c } else { &c * &q }, &format!("{flags:?}"));
        }
    }
}

fn pivoted_qr<T: Scalar>() {
    for (number, (case, a)) in sizes().filter(|size| size.0.max(size.1) < 100).flat_map(families::<T>).enumerate() {
        let (size @ (rows, columns), k) = (a.size, a.size.0.min(a.size.1));
        let leading: Vec<_> = (1..=columns as i32).filter(|j| number % 5 == 0 && j % 4 == 3).collect();
        let mut order: Vec<_> = (1..=columns as i32).map(|j| i32::from(leading.contains(&j))).collect();
        let (mut packed, mut tau) = (a.to::<T>(), vec![T::zero(); k]);
        run(geqp3_workspace::<T>(size), |workspace| geqp3(&mut packed, size, &mut order, &mut tau, workspace));
        let packed = Dense::of(size, &packed);
        check_qr(&a.map(|i, j, _| a.at(i, order[j] as usize - 1)), &packed, &tau, &case);
        assert!(order.starts_with(&leading) && (1..=columns as i32).all(|j| order.contains(&j)), "{case}");
        let slack = rows as f64 * epsilon::<T>() * a.norm();
        for (i, j) in (leading.len()..k).flat_map(|i| (i + 1..columns).map(move |j| (i, j))) {
            let rest = (i..k.min(j + 1)).fold(0.0, |norm: f64, row| norm.hypot(packed.at(row, j).norm()));
            assert!(rest <= 1.01 * packed.at(i, i).norm() + slack, "{case}: column {j} is longer than pivot {i}");
        }
    }
}

/// Checks `a = Q * reduced * Q^H`, for the reflectors below the subdiagonal of `packed`.
fn check_similar<T: Scalar>(a: &Dense, reduced: &Dense, packed: &Dense, tau: &[T], case: &str) {
    let inner = form(&Dense::new((tau.len(), tau.len()), |i, j| packed.at(i + 1, j)), tau, tau.len());
    let q = Dense::identity(a.size).map(|i, j, x| if i.min(j) == 0 { x } else { inner.at(i - 1, j - 1) });
    q.assert_orthonormal::<T>(case);
    (&q * &(reduced * &q.adjoint())).assert_near::<T>(a, case);
}

fn hessenberg<T: Scalar>() {
    for (case, a) in ORDERS.into_iter().filter(|&n| n < 100).flat_map(|n| families::<T>((n, n))) {
        let n = a.size.0;
        let (mut packed, mut tau) = (a.to::<T>(), vec![T::zero(); n.saturating_sub(1)]);
        run(gehrd_workspace::<T>(n), |workspace| gehrd(&mut packed, n, &mut tau, workspace));
        let packed = Dense::of(a.size, &packed);
        check_similar(&a, &packed.masked(a.size, |i, j| i <= j + 1), &packed, &tau, &case);
    }
}

fn tridiagonal<T: Scalar>() {
    for (case, a) in ORDERS.into_iter().filter(|&n| n < 100).flat_map(|n| families::<T>((n, n))) {
        for lower in [false, true] {
            let (a, n) = (a.hermitian(), a.size.0);
            let (mut packed, mut tau) = (a.spoilt(lower).to::<T>(), vec![T::zero(); n.saturating_sub(1)]);
            let [mut d, mut e] = [n, tau.len()].map(|length| vec![T::Part::zero(); length]);
            run(sytrd_workspace::<T>(n), |workspace| sytrd(&mut packed, lower, [&mut d, &mut e], &mut tau, workspace));
            let reduced = Dense::new(a.size, |i, j| match i.abs_diff(j) {
                0 => d[i].widen(),
                1 => e[i.min(j)].widen(),
                _ => Z::ZERO,
            });
            // The reflectors of an upper triangle run from its far corner.
            let turn = |a: &Dense| a.map(|i, j, x| if lower { x } else { a.at(n - 1 - i, n - 1 - j) });
            let packed = turn(&Dense::of(a.size, &packed));
            if !lower {
                tau.reverse();
            }
            check_similar(&turn(&a), &turn(&reduced), &packed, &tau, &case);
            assert_eq!(
                packed.masked(a.size, |i, j| i == j || i == j + 1),
                turn(&reduced).masked(a.size, |i, j| i >= j)
            );
            assert!((0..n).all(|j| (0..j).all(|i| packed.at(i, j).is_nan())), "{case}");
        }
    }
}

/// These have no way to report it but their results.
fn not_finite_input<T: Scalar>() {
    for (n, a) in not_finite::<T>() {
        let (mut tau, [mut d, mut e]) = (vec![T::zero(); n], [n, n - 1].map(|length| vec![T::Part::zero(); length]));
        let [mut qr, mut pivoted, mut general, mut hermitian] = [(); 4].map(|()| a.clone());
        run(geqrf_workspace::<T>((n, n)), |workspace| geqrf(&mut qr, (n, n), &mut tau, workspace));
        run(geqp3_workspace::<T>((n, n)), |workspace| {
            geqp3(&mut pivoted, (n, n), &mut vec![0; n], &mut tau, workspace)
        });
        run(gehrd_workspace::<T>(n), |workspace| gehrd(&mut general, n, &mut tau[1..], workspace));
        run(sytrd_workspace::<T>(n), |workspace| {
            sytrd(&mut hermitian, true, [&mut d, &mut e], &mut tau[1..], workspace)
        });
        for result in [qr, pivoted, general, hermitian] {
            assert!(!Dense::of((n, n), &result).masked((n, n), |i, j| i == j).norm().is_finite());
        }
    }
}
