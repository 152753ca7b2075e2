//! Each function to about 90 bits, from Taylor series and Newton's method.
//!
//! Only ordinary arguments come here. Where a result is not finite, it is NaN.

use std::f64::consts;

use crate::double::Double;

/// `value * 2^exponent`, so that results at the ends of the range keep their precision.
pub struct Exact {
    pub value: Double,
    pub exponent: i32,
}

impl From<Double> for Exact {
    fn from(value: Double) -> Self {
        Self { value, exponent: 0 }
    }
}

const ONE: Double = Double(1.0, 0.0);
pub const LN_2: Double = Double(consts::LN_2, 2.3190468138462996e-17);
const PI: Double = Double(consts::PI, 1.2246467991473532e-16);
/// The digits of `1 / (2 pi)`, in base `2^32`.
const TURNS_PER_RADIAN: [u32; 40] = [
    0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea, 0xf7aef158, 0x6dc91b8e,
    0x909374b8, 0x01924bba, 0x82746487, 0x3f877ac7, 0x2c4a69cf, 0xba208d7d, 0x4baed121, 0x3a671c09, 0xad17df90,
    0x4e64758e, 0x60d4ce7d, 0x272117e2, 0xef7e4a0e, 0xc7fe25ff, 0xf7816603, 0xfbcbc462, 0xd6829b47, 0xdb4d9fb3,
    0xc9f2c26d, 0xd3d18fd9, 0xa797fa8b, 0x5d49eeb1, 0xfaf97c5e, 0xcf41ce7d, 0xe294a4ba, 0x9afed7ec, 0x47e35742,
    0x1580cc11, 0xbf1edaea, 0xfc33ef08, 0x26bd0d87,
];

/// Sums a series from its first term, and the ratio of term `k` to the one before.
fn series(first: Double, ratio: impl Fn(f64) -> Double) -> Double {
    let (mut sum, mut term, mut k) = (first, first, 1.0);
    while term.0.abs() > sum.0.abs() * 1e-30 {
        term = term * ratio(k);
        sum = sum + term;
        k += 1.0;
    }
    sum
}

pub fn exp(x: Double) -> Exact {
    let x = if x.0.abs() > 800.0 { 800f64.copysign(x.0).into() } else { x };
    let exponent = (x.0 / LN_2.0).round();
    let rest = x - LN_2 * exponent;
    Exact { value: series(ONE, |k| rest / k), exponent: exponent as i32 }
}

fn plain(exact: Exact) -> Double {
    exact.value.scale(exact.exponent)
}

pub fn expm1(x: Double) -> Double {
    if x.0.abs() < 0.5 { series(x, |k| x / (k + 1.0)) } else { plain(exp(x)) - 1.0 }
}

pub fn log(x: Double) -> Double {
    let exponent = x.0.log2().round();
    log1p(x.scale(-exponent as i32) - 1.0) + LN_2 * exponent
}

pub fn log1p(x: Double) -> Double {
    if x.0.abs() > 0.5 && x.0.is_finite() {
        return log(x + 1.0);
    }
    let guess = Double::from(x.0.ln_1p());
    guess + (x - expm1(guess)) / (x + 1.0)
}

pub fn logistic(x: Double) -> Exact {
    if x.0 > 0.0 {
        return (ONE / (plain(exp(-x)) + 1.0)).into();
    }
    let Exact { value, exponent } = exp(x);
    Exact { value: value / (value.scale(exponent) + 1.0), exponent }
}

/// `(exp |x| + sign * exp -|x|) / 2`.
fn hyperbolic(x: Double, sign: f64) -> Exact {
    let Exact { value, exponent } = exp(x * x.0.signum());
    Exact { value: value + (ONE / value).scale(-2 * exponent) * sign, exponent: exponent - 1 }
}

pub fn cosh(x: Double) -> Exact {
    hyperbolic(x, 1.0)
}

pub fn sinh(x: Double) -> Exact {
    if x.0.abs() < 0.5 {
        return series(x, |k| x * x / (2.0 * k * (2.0 * k + 1.0))).into();
    }
    let Exact { value, exponent } = hyperbolic(x, -1.0);
    Exact { value: value * x.0.signum(), exponent }
}

pub fn tanh(x: Double) -> Double {
    let (sinh, cosh) = (sinh(x), cosh(x));
    (sinh.value / cosh.value).scale(sinh.exponent - cosh.exponent)
}

pub fn asinh(x: Double) -> Double {
    let a = x * x.0.signum();
    (if a.0 > 1e100 { log(a) + LN_2 } else { log1p(a + a * a / ((a * a + 1.0).sqrt() + 1.0)) }) * x.0.signum()
}

pub fn acosh(x: Double) -> Double {
    if x.0 > 1e100 { log(x) + LN_2 } else { log1p(x - 1.0 + ((x - 1.0) * (x + 1.0)).sqrt()) }
}

pub fn atanh(x: Double) -> Double {
    (log1p(x) - log1p(-x)) * 0.5
}

/// `x` as quarter turns and a rest of at most `pi / 4`, by long multiplication in fixed point.
fn reduce(x: f64) -> (u32, Double) {
    let exponent = libm::ilogb(x) - 52;
    let digits = (libm::scalbn(x, -exponent) as u128) << exponent.rem_euclid(32);
    let (mut fraction, mut carry) = ([0u32; 9], 0u128);
    for (place, digit) in fraction.iter_mut().enumerate().rev() {
        let index = usize::try_from(exponent.div_euclid(32) + place as i32);
        carry += digits * u128::from(index.map_or(0, |index| TURNS_PER_RADIAN[index]));
        (*digit, carry) = (carry as u32, carry >> 32);
    }
    let quadrant = fraction[0].wrapping_add(1 << 29) >> 30;
    let leading = Double::from(f64::from(fraction[0].wrapping_sub(quadrant << 30) as i32));
    let turns = fraction[1..].iter().fold(leading, |sum, &digit| sum.scale(32) + f64::from(digit));
    (quadrant, turns.scale(-32 * 9) * PI * 2.0)
}

pub fn sin_cos(x: f64) -> (Double, Double) {
    let (quadrant, rest) = if x.abs() < 0.75 { (0, x.abs().into()) } else { reduce(x.abs()) };
    let sin = series(rest, |k| -rest * rest / (2.0 * k * (2.0 * k + 1.0)));
    let cos = (ONE - sin * sin).sqrt();
    let (sin, cos) = [(sin, cos), (cos, -sin), (-sin, -cos), (-cos, sin)][quadrant as usize];
    (sin * x.signum(), cos)
}

pub fn atan2(y: Double, x: Double) -> Double {
    let exponent = libm::ilogb(x.0.abs().max(y.0.abs()));
    let (y, x) = (y.scale(100 - exponent), x.scale(100 - exponent));
    let guess = y.0.atan2(x.0);
    let (sin, cos) = sin_cos(guess);
    (y * cos - x * sin) / (x * cos + y * sin) + guess
}

pub fn erf(x: Double) -> Exact {
    if x.0.abs() > 7.0 {
        return (ONE * x.0.signum()).into();
    }
    let sum = series(x.scale(200), |k| x * x / (k + 0.5));
    Exact { value: sum * plain(exp(-x * x)) / PI.sqrt(), exponent: -199 }
}

pub fn pow(x: Double, y: Double) -> Exact {
    let Exact { value, exponent } = exp(log(x * x.0.signum()) * y);
    Exact { value: value * x.0.signum().powf(y.0), exponent }
}

pub fn cbrt(x: Double) -> Exact {
    let Exact { value, exponent } = exp(log(x * x.0.signum()) / 3.0);
    Exact { value: value * x.0.signum(), exponent }
}

pub fn hypot(x: Double, y: Double) -> Exact {
    let exponent = libm::ilogb(x.0.abs().max(y.0.abs()));
    let (x, y) = (x.scale(-exponent), y.scale(-exponent));
    Exact { value: (x * x + y * y).sqrt(), exponent }
}

/// The Bernoulli numbers `B(2k)`, from `k = 1`.
const BERNOULLI: [(f64, f64); 8] =
    [(1.0, 6.0), (-1.0, 30.0), (1.0, 42.0), (-1.0, 30.0), (5.0, 66.0), (-691.0, 2730.0), (7.0, 6.0), (-3617.0, 510.0)];

/// From here on, the terms of Stirling's series that these leave out are below `2^-105`.
const STIRLING_START: f64 = 64.0;

/// The sum of `B(2k) / (divisor(2k) x^(2k))`.
fn bernoulli_sum(x: Double, divisor: impl Fn(f64) -> f64) -> Double {
    let square = (ONE / x) * (ONE / x);
    BERNOULLI.iter().enumerate().rev().fold(0.0.into(), |sum: Double, (place, &(above, below))| {
        (sum + Double::from(above) / (below * divisor(2.0 * place as f64 + 2.0))) * square
    })
}

/// The sine and the cosine of `pi x`, but for a sign that they share.
fn half_turns(x: Double) -> (Double, Double) {
    let sine = |angle: Double| series(angle, |k| -angle * angle / (2.0 * k * (2.0 * k + 1.0)));
    let fraction = x - x.0.round();
    (sine(PI * fraction), sine(PI * (-fraction * fraction.0.signum() + 0.5)))
}

pub fn lgamma(x: Double) -> Double {
    if x.0.abs() < 1e-100 {
        return -log(x * x.0.signum());
    }
    if x.0 < 0.0 {
        let (sine, _) = half_turns(x);
        return log(PI / sine * sine.0.signum()) - lgamma(-x + 1.0);
    }
    // Beside a root the terms below cancel, and the slope halfway is accurate enough.
    if let Some(root) = [1.0, 2.0].into_iter().find(|root| (x.0 - root).abs() < 1e-10) {
        return (x - root) * digamma((x + root) * 0.5);
    }
    let (mut raised, mut product) = (x, ONE);
    while raised.0 < STIRLING_START {
        (raised, product) = (raised + 1.0, product * raised);
    }
    let series = bernoulli_sum(raised, |n| n * (n - 1.0)) * raised;
    (raised - 0.5) * (log(raised) - 1.0) + (log(PI * 2.0) - 1.0) * 0.5 + series - log(product)
}

pub fn digamma(x: Double) -> Double {
    if x.0.abs() < 1e-100 {
        return -ONE / x;
    }
    if x.0 < 0.0 {
        let (sine, cosine) = half_turns(x);
        return digamma(-x + 1.0) - PI * cosine / sine;
    }
    let (mut raised, mut sum) = (x, Double::from(0.0));
    while raised.0 < STIRLING_START {
        (raised, sum) = (raised + 1.0, sum + ONE / raised);
    }
    log(raised) - ONE / raised * 0.5 - bernoulli_sum(raised, |n| n) - sum
}
