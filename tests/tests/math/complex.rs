//! The complex functions, against the textbook formulas and at special values.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, PI};

use hlolift_math::Complex64 as Complex;
use hlolift_math::complex::*;

type Unary = fn(Complex) -> Complex;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

#[test]
fn ordinary_values_match_the_textbook() {
    const W: Complex = Complex::new(0.7, -1.3);
    let pairs: [(Unary, Unary); _] = [
        (acos, Complex::acos),
        (acosh, Complex::acosh),
        (asin, Complex::asin),
        (asinh, Complex::asinh),
        (atanh, Complex::atanh),
        (cbrt, Complex::cbrt),
        (cos, Complex::cos),
        (cosh, Complex::cosh),
        (exp, Complex::exp),
        (expm1, |z| z.exp() - 1.0),
        (log, Complex::ln),
        (log1p, |z| (z + 1.0).ln()),
        (logistic, |z| ((-z).exp() + 1.0).inv()),
        (rsqrt, |z| z.sqrt().inv()),
        (sign, |z| z / z.norm()),
        (sin, Complex::sin),
        (sinh, Complex::sinh),
        (sqrt, Complex::sqrt),
        (tan, Complex::tan),
        (tanh, Complex::tanh),
        (|z| div(W, z), |z| W / z),
        (|z| pow(z, W), |z| z.powc(W)),
        (|z| atan2(z, Complex::ONE), Complex::atan),
    ];
    let parts = [-4.0, -1.1, -0.3, 0.2, 0.9, 2.5];
    for (index, (function, textbook)) in pairs.into_iter().enumerate() {
        for z in parts.iter().flat_map(|&re| parts.map(|im| Complex::new(re, im))) {
            let (got, expected) = (function(z), textbook(z));
            assert!(
                (got - expected).norm() <= 1e-13 * expected.norm(),
                "function {index} of {z}: {got}, not {expected}"
            );
        }
    }
}

#[test]
fn cuts_extremes_and_special_values() {
    let rows: [(Unary, [f64; 2], [f64; 2]); _] = [
        (sqrt, [-4.0, 0.0], [0.0, 2.0]),
        (sqrt, [-4.0, -0.0], [0.0, -2.0]),
        (sqrt, [-INF, 1.0], [0.0, INF]),
        (sqrt, [NAN, INF], [INF, INF]),
        (sqrt, [0.0, 2e-310], [1e-155, 1e-155]),
        (sqrt, [1.2e308, 1.6e308], [1.6e308f64.sqrt(), 0.4e308f64.sqrt()]),
        (rsqrt, [0.0, 0.0], [INF, NAN]),
        (rsqrt, [INF, 0.5], [0.0, -0.0]),
        (exp, [INF, 0.0], [INF, 0.0]),
        (exp, [NAN, 0.0], [NAN, 0.0]),
        (exp, [-INF, 0.5], [0.0, 0.0]),
        (exp, [710.0, 1e-300], [INF, 223399476.6161711]),
        (expm1, [1e-20, 1e-20], [1e-20, 1e-20]),
        (log, [-0.0, 0.0], [-INF, PI]),
        (log, [1.0, 1e-10], [5e-21, 1e-10]),
        (log, [INF, INF], [INF, FRAC_PI_4]),
        (log1p, [1e-20, -1e-20], [1e-20, -1e-20]),
        (log1p, [-2.0, -0.0], [0.0, -PI]),
        (logistic, [-INF, 0.5], [0.0, 0.0]),
        (sign, [-0.0, 0.0], [-0.0, 0.0]),
        (sin, [0.0, INF], [0.0, INF]),
        (cosh, [-800.0, 0.0], [INF, -0.0]),
        (tanh, [800.0, 1.0], [1.0, 0.0]),
        (tanh, [-INF, INF], [-1.0, 0.0]),
        (asin, [2.0, -0.0], [FRAC_PI_2, -1.3169578969248166]),
        (acos, [-INF, 1.0], [PI, -INF]),
        (acosh, [0.0, 0.0], [0.0, FRAC_PI_2]),
        (asinh, [1e200, 0.0], [1e200f64.ln() + LN_2, 0.0]),
        (atanh, [1.0, 0.0], [INF, 0.0]),
        (atanh, [-INF, -1.0], [-0.0, -FRAC_PI_2]),
        (|z| div(z, Complex::ZERO), [1.0, 0.0], [INF, NAN]),
        (|z| div(z, Complex::I), [INF, INF], [INF, -INF]),
        (|z| div(Complex::ONE, z), [INF, INF], [0.0, -0.0]),
        (|z| div(z, z), [1.5e308, 1.5e308], [1.0, 0.0]),
        (|z| pow(Complex::ZERO, z), [0.0, 0.0], [1.0, 0.0]),
        (|z| pow(Complex::ZERO, z), [2.0, 0.0], [0.0, 0.0]),
    ];
    let agrees = |got: f64, expected: f64| {
        got.to_bits() == expected.to_bits() || got.is_nan() && expected.is_nan() || (got / expected - 1.0).abs() < 1e-14
    };
    for (index, (function, [re, im], expected)) in rows.into_iter().enumerate() {
        let got = function(Complex::new(re, im));
        assert!(agrees(got.re, expected[0]) && agrees(got.im, expected[1]), "row {index}: {got:?}, not {expected:?}");
    }
}
