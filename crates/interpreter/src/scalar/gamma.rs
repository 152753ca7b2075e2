//! The digamma function, which `libm` lacks.

use std::f64::consts::PI;

/// Its positive root, in two pieces.
const ROOT: [f64; 2] = [1.4616321449683622, 9.549995429965697e-17];

/// How many steps of the recurrence take any argument to where the asymptotic series is accurate.
const STEPS: u8 = 20;

/// `digamma(x)` approaches `ln x` minus the polynomial in `1 / x` that has these coefficients, from the first power up.
const SERIES: [f64; 12] =
    [0.5, 1.0 / 12.0, 0.0, -1.0 / 120.0, 0.0, 1.0 / 252.0, 0.0, -1.0 / 240.0, 0.0, 1.0 / 132.0, 0.0, -691.0 / 32760.0];

/// It is summed as `digamma(x) - digamma(root)`, each of whose terms has `x - root` as a factor, so nothing cancels.
pub fn digamma(x: f64) -> f64 {
    if x < 0.0 {
        let fraction = x - x.round();
        return if fraction == 0.0 { f64::NAN } else { digamma(1.0 - x) - PI / libm::tan(PI * fraction) };
    }
    if x == 0.0 || x.is_infinite() {
        return if x == 0.0 { -1.0 / x } else { x };
    }
    let distance = (x - ROOT[0]) - ROOT[1];
    let [u, v] = [x, ROOT[0]].map(|start| 1.0 / (start + f64::from(STEPS)));
    // `quotient` runs through `(u^n - v^n) / (u - v)`.
    let (mut series, mut quotient, mut power) = (0.0, 0.0, 1.0);
    for coefficient in SERIES {
        (quotient, power) = (quotient * u + power, power * v);
        series += coefficient * quotient;
    }
    let far = libm::log1p(distance * v) + distance * u * v * series;
    (0..STEPS).rev().map(f64::from).fold(far, |sum, step| sum + distance / (ROOT[0] + step) / (x + step))
}
