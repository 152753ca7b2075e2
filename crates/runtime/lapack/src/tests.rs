//! Each routine is checked against the identity that defines it, on both sides of its blocking threshold.

use std::ops::Mul;

use super::*;

type Z = Complex<f64>;

#[derive(Clone, Debug)]
struct Dense {
    size: Size,
    data: Vec<Z>,
}

impl Dense {
    fn new(size: Size, entry: impl Fn(usize, usize) -> Z) -> Self {
        Self { size, data: (0..size.0 * size.1).map(|i| entry(i / size.1, i % size.1)).collect() }
    }

    fn of<T: Scalar>(size: Size, data: &[T]) -> Self {
        Self::new(size, |i, j| data[i * size.1 + j].widen())
    }

    fn random<T: Scalar>(size: Size) -> Self {
        let noise = |x: usize| ((x as f64 * 12.9898).sin() * 43758.5453).fract();
        let seed = |i, j| 2 * (i * 131 + j + size.0 * 17161);
        Self::new(size, |i, j| T::narrow(Z::new(noise(seed(i, j) + 1), noise(seed(i, j) + 2))).widen())
    }

    fn diagonal<T: Scalar>(size: Size, values: &[T]) -> Self {
        Self::new(size, |i, j| if i == j { values[i].widen() } else { Z::ZERO })
    }

    fn identity(n: usize) -> Self {
        Self::diagonal((n, n), &vec![1.0; n])
    }

    fn to<T: Scalar>(&self) -> Vec<T> {
        self.data.iter().map(|&z| T::narrow(z)).collect()
    }

    fn at(&self, i: usize, j: usize) -> Z {
        self.data[i * self.size.1 + j]
    }

    fn adjoint(&self) -> Self {
        Self::new((self.size.1, self.size.0), |i, j| self.at(j, i).conj())
    }

    fn triangle(&self, size: Size, lower: bool, unit: bool) -> Self {
        Self::new(size, |i, j| match i == j {
            true if unit => Z::ONE,
            false if (i > j) != lower => Z::ZERO,
            _ => self.at(i, j),
        })
    }

    #[track_caller]
    fn assert_near<T: Scalar>(&self, expected: &Self) {
        let epsilon = <T::Part as num_traits::Float>::epsilon().widen().re;
        let scale = expected.data.iter().fold(1.0, |scale, z| z.norm().max(scale));
        let tolerance = 16.0 * epsilon * scale * (self.size.0 + self.size.1) as f64;
        assert_eq!(self.size, expected.size);
        for (a, b) in self.data.iter().zip(&expected.data) {
            assert!((a - b).norm() <= tolerance, "{a} is not {b} at size {:?}", self.size);
        }
    }
}

impl Mul for &Dense {
    type Output = Dense;

    fn mul(self, other: Self) -> Dense {
        Dense::new((self.size.0, other.size.1), |i, j| (0..self.size.1).map(|k| self.at(i, k) * other.at(k, j)).sum())
    }
}

const SIZES: [Size; 10] = [(0, 0), (0, 3), (3, 0), (1, 1), (2, 2), (7, 3), (3, 7), (9, 9), (53, 37), (35, 50)];
const ORDERS: [usize; 7] = [0, 1, 2, 3, 8, 19, 41];

macro_rules! for_each_type {
    ($($check:ident),*) => {
        mod every_type {
            $(#[test]
            fn $check() {
                super::$check::<f32>();
                super::$check::<f64>();
                super::$check::<super::Complex<f32>>();
                super::$check::<super::Complex<f64>>();
            })*
        }
    };
}

for_each_type!(lu, tridiagonal, positive_definite, solves, qr, hermitian, singular, general, not_finite);

fn lu<T: Scalar>() {
    for (size @ (rows, columns), singular) in SIZES.into_iter().flat_map(|size| [(size, false), (size, true)]) {
        let (random, k) = (Dense::random::<T>(size), rows.min(columns));
        let a = Dense::new(size, |i, j| if singular && j == 1 { Z::ZERO } else { random.at(i, j) });
        let (mut factors, mut pivots) = (a.to::<T>(), vec![0; k]);
        assert_eq!(getrf(&mut factors, size, &mut pivots), if singular && k > 1 { 2 } else { 0 });
        let mut order: Vec<_> = (0..rows).collect();
        pivots.iter().enumerate().for_each(|(i, &pivot)| order.swap(i, pivot as usize - 1));
        let factors = Dense::of(size, &factors);
        let product = &factors.triangle((rows, k), true, true) * &factors.triangle((k, columns), false, false);
        product.assert_near::<T>(&Dense::new(size, |i, j| a.at(order[i], j)));
    }
}

fn tridiagonal<T: Scalar>() {
    for (n, columns) in [(0, 1), (1, 1), (2, 1), (9, 1), (9, 3), (4, 0)] {
        let (bands, x) = (Dense::random::<T>((3, n)), Dense::random::<T>((n, columns)));
        let a = Dense::new((n, n), |i, j| if i.abs_diff(j) < 2 { bands.at(j + 1 - i, i) } else { Z::ZERO });
        let [mut lower, mut diagonal, mut upper] = [0, 1, 2].map(|band| bands.to::<T>()[band * n..][..n].to_vec());
        let mut b = (&a * &x).to::<T>();
        assert_eq!(gtsv(&mut lower, &mut diagonal, &mut upper, &mut b, columns), 0);
        (&a * &Dense::of(x.size, &b)).assert_near::<T>(&(&a * &x));
    }
    let ones = [T::one(); 2];
    assert_eq!(gtsv(&mut { ones }, &mut { ones }, &mut { ones }, &mut { ones }, 1), 2);
}

fn positive_definite<T: Scalar>() {
    for (n, lower) in ORDERS.into_iter().chain([100]).flat_map(|n| [(n, false), (n, true)]) {
        let root = Dense::random::<T>((n, 2 * n));
        let a = &root * &root.adjoint();
        let mut factor = a.triangle(a.size, lower, false).to::<T>();
        let mut spoiled = factor.clone();
        assert_eq!(potrf(&mut factor, n, lower), 0);
        let factor = Dense::of(a.size, &factor);
        if lower { &factor * &factor.adjoint() } else { &factor.adjoint() * &factor }.assert_near::<T>(&a);
        let mut whole = a.to::<T>();
        cholesky(&mut whole, n, lower);
        Dense::of(a.size, &whole).assert_near::<T>(&factor);
        if n > 1 {
            spoiled[(n - 2) * (n + 1)] = -T::one();
            assert_eq!(potrf(&mut spoiled, n, lower), n as i32 - 1);
        }
    }
}

fn solves<T: Scalar>() {
    for size in [(0, 2), (2, 0), (9, 1), (1, 9), (5, 3), (21, 18)] {
        for flags in 0..32 {
            let [left, lower, unit, transpose, conjugate] = [0, 1, 2, 3, 4].map(|bit| flags >> bit & 1 == 1);
            let n = if left { size.0 } else { size.1 };
            let random = Dense::random::<T>((n, n));
            let a = Dense::new((n, n), |i, j| random.at(i, j) / 4.0 + if i == j { 2.0 } else { 0.0 });
            let (b, triangle) = (Dense::random::<T>(size), a.triangle((n, n), lower, unit));
            let mut x = b.to::<T>();
            trsm(Solve { left, lower, unit, transpose, conjugate }, &a.to::<T>(), &mut x, size);
            let (x, a) = (Dense::of(size, &x), if transpose { triangle.adjoint() } else { triangle });
            let a = Dense::new((n, n), |i, j| if transpose == conjugate { a.at(i, j) } else { a.at(i, j).conj() });
            if left { &a * &x } else { &x * &a }.assert_near::<T>(&b);
        }
    }
}

fn qr<T: Scalar>() {
    for size @ (rows, columns) in SIZES {
        let a = Dense::random::<T>(size);
        let (mut factors, mut tau) = (a.to::<T>(), vec![T::zero(); rows.min(columns)]);
        geqrf(&mut factors, size, &mut tau);
        let packed = Dense::of(size, &factors);
        let square = Dense::new((rows, rows), |i, j| if j < columns { packed.at(i, j) } else { Z::ZERO });
        let mut q = square.to::<T>();
        orgqr(&square.to::<T>(), &tau, &mut q, square.size);
        let q = Dense::of(square.size, &q);
        (&q * &packed.triangle(size, false, false)).assert_near::<T>(&a);
        (&q * &q.adjoint()).assert_near::<T>(&Dense::identity(rows));
        for (left, adjoint) in [(false, false), (false, true), (true, false), (true, true)] {
            let c = Dense::random::<T>(if left { (rows, 13) } else { (13, rows) });
            let (mut product, q) = (c.to::<T>(), if adjoint { q.adjoint() } else { q.clone() });
            ormqr(left, adjoint, &factors, size, &tau, &mut product, c.size);
            Dense::of(c.size, &product).assert_near::<T>(&if left { &q * &c } else { &c * &q });
        }
    }
}

#[test]
fn reflectors_have_lapacks_sign_and_scale() {
    for scale in [1.0, 2f64.powi(900), 2f64.powi(-900)] {
        let (mut a, mut tau) = ([3.0 * scale, 4.0 * scale], [0.0]);
        geqrf(&mut a, (2, 1), &mut tau);
        assert_eq!((a, tau), ([-5.0 * scale, 0.5], [1.6]));
    }
}

/// A random matrix, and those with repeated, zero or graded eigenvalues on which iterations tend to break.
fn awkward<T: Scalar>(size: Size) -> [Dense; 9] {
    let pattern = |test: &dyn Fn(usize, usize) -> bool| Dense::new(size, |i, j| f64::from(test(i, j)).into());
    let cycle = pattern(&|i, j| (i + 1) % size.1 == j);
    let random = Dense::random::<T>(size);
    let graded = |power: &dyn Fn(usize) -> usize| {
        Dense::new(size, |i, j| random.at(i, j) * 0.125f64.powi((power(i) + power(j)).min(40) as i32))
    };
    let (falling, rising) = (graded(&|i| i), graded(&|i| size.0.max(size.1) - 1 - i));
    let (gaps, above) = (pattern(&|i, j| i + 1 == j || i == j && i % 3 > 0), pattern(&|i, j| i < j));
    [
        random,
        pattern(&|_, _| false),
        pattern(&|_, _| true),
        pattern(&|i, j| i == j),
        cycle,
        falling,
        rising,
        gaps,
        above,
    ]
}

fn hermitian<T: Scalar>() {
    for (n, lower) in ORDERS.into_iter().flat_map(|n| [(n, false), (n, true)]) {
        awkward::<T>((n, n)).iter().for_each(|root| check_hermitian::<T>(root, lower));
    }
}

fn check_hermitian<T: Scalar>(root: &Dense, lower: bool) {
    let n = root.size.0;
    let a = Dense::new((n, n), |i, j| root.at(i, j) + root.at(j, i).conj());
    let (mut v, mut w) = (a.triangle((n, n), lower, false).to::<T>(), vec![num_traits::zero(); n]);
    let mut alone = w.clone();
    assert_eq!((syevd(&mut v, lower, false, &mut alone), syevd(&mut v, lower, true, &mut w)), (0, 0));
    let (v, values) = (Dense::of((n, n), &v), Dense::diagonal((n, n), &w));
    assert!(w.is_sorted());
    Dense::diagonal((n, n), &alone).assert_near::<T>(&values);
    (&(&v * &values) * &v.adjoint()).assert_near::<T>(&a);
    (&v * &v.adjoint()).assert_near::<T>(&Dense::identity(n));
}

fn singular<T: Scalar>() {
    for (size, full) in SIZES.into_iter().chain([(30, 4)]).flat_map(|size| [(size, false), (size, true)]) {
        awkward::<T>(size).iter().for_each(|a| check_singular::<T>(a, full));
    }
}

fn check_singular<T: Scalar>(a: &Dense, full: bool) {
    let (size, k) = (a.size, a.size.0.min(a.size.1));
    let inner = if full { size } else { (k, k) };
    let (mut u, mut v) = (vec![T::zero(); size.0 * inner.0], vec![T::zero(); inner.1 * size.1]);
    let [mut s, mut alone] = [(); 2].map(|()| vec![num_traits::zero(); k]);
    assert_eq!(gesdd(&a.to::<T>(), size, &mut s, Some((&mut u, &mut v))), 0);
    assert_eq!(gesdd(&a.to::<T>(), size, &mut alone, None), 0);
    let (u, v) = (Dense::of((size.0, inner.0), &u), Dense::of((inner.1, size.1), &v));
    assert!(s.iter().rev().is_sorted());
    Dense::diagonal(inner, &alone).assert_near::<T>(&Dense::diagonal(inner, &s));
    (&(&u * &Dense::diagonal(inner, &s)) * &v).assert_near::<T>(a);
    (&u.adjoint() * &u).assert_near::<T>(&Dense::identity(inner.0));
    (&v * &v.adjoint()).assert_near::<T>(&Dense::identity(inner.1));
}

#[test]
fn spectra_past_the_plain_iterations_come_from_faer() {
    let n = spectral::ITERATED + 1;
    let root = Dense::random::<Z>((n, n));
    check_hermitian::<f32>(&Dense::random::<f32>((n, n)), true);
    check_hermitian::<Z>(&root, false);
    check_singular::<f32>(&Dense::random::<f32>((n, 5)), true);
    check_singular::<Z>(&root, false);
}

fn general<T: Scalar>() {
    let widen = |z: Complex<T::Part>| Z::new(z.re.widen().re, z.im.widen().re);
    for n in ORDERS {
        let random = Dense::random::<T>((n, n));
        let graded = Dense::new((n, n), |i, j| random.at(i, j) * 2f64.powi((i % 2 * 4) as i32 - (j % 2 * 4) as i32));
        let shift = Dense::new((n, n), |i, j| f64::from(i + 1 == j).into());
        for a in awkward::<T>((n, n)).into_iter().chain([graded, shift]) {
            let [mut left, mut right] = [(); 2].map(|()| vec![num_traits::zero(); n * n]);
            let mut w = vec![Z::ZERO; n];
            assert_eq!(geev(&a.to::<T>(), n, |j, z| w[j] = widen(z), [None, None]), 0);
            let trace = (0..n).map(|i| a.at(i, i) - w[i]).sum::<Z>();
            assert!(trace.norm() < 1e-4, "{trace}");
            assert_eq!(geev(&a.to::<T>(), n, |j, z| w[j] = widen(z), [Some(&mut left), Some(&mut right)]), 0);
            let [left, right] = [left, right].map(|v| Dense::new((n, n), |i, j| widen(v[i * n + j])));
            let values = Dense::diagonal((n, n), &w);
            (&a * &right).assert_near::<T>(&(&right * &values));
            (&left.adjoint() * &a).assert_near::<T>(&(&values * &left.adjoint()));
            let gram = &right.adjoint() * &right;
            Dense::new((n, 1), |i, _| gram.at(i, i)).assert_near::<T>(&Dense::new((n, 1), |_, _| Z::ONE));
            assert!(T::COMPLEX || w.iter().find(|z| z.im != 0.0).is_none_or(|z| z.im > 0.0));
        }
    }
}

fn not_finite<T: Scalar>() {
    for (n, bad) in [(3, f64::NAN), (40, f64::NAN), (3, f64::NEG_INFINITY), (40, f64::NEG_INFINITY)] {
        let mut a = Dense::identity(n).to::<T>();
        a[n + 1] = T::narrow(bad.into());
        let (mut values, mut factor) = (vec![num_traits::zero(); n], a.clone());
        assert_ne!(syevd(&mut a.clone(), true, true, &mut values), 0);
        assert_ne!(gesdd(&a, (n, n), &mut values, None), 0);
        assert_ne!(geev(&a, n, |_, z| assert!(z.re.widen().is_nan()), [None, None]), 0);
        assert_eq!(getrf(&mut a.clone(), (n, n), &mut vec![0; n]), 0);
        cholesky(&mut factor, n, true);
        assert!(factor.iter().all(|x| x.widen().is_nan()));
    }
}
