//! Every real function on every path, against a reference of higher precision and against C's special values.
//!
//! `HLOLIFT_MATH_SAMPLES` sets the number of random arguments. With `--nocapture` the test prints its table.

use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;
use hlolift_math::functions::*;
use hlolift_math::simd::Float;
use hlolift_math::{Cpu, Variants};

use crate::double::Double;
use crate::paths::{Path, Real};
use crate::reference::{self, Exact};

struct Case {
    name: &'static str,
    function: &'static Function,
    exact: fn(Double, Double) -> Exact,
    /// The authority on zeros, infinities and NaN.
    in_c: fn(f64, f64) -> f64,
}

macro_rules! cases {
    ($($function:ident($x:ident, $y:pat): $exact:expr, $in_c:expr;)*) => {
        [$(Case { name: stringify!($function), function: &$function, exact: |$x, $y| $exact.into(), in_c: |$x, $y| $in_c }),*]
    };
}

static CASES: [Case; 27] = cases! {
    ACOS(x, _): reference::atan2(((-x + 1.0) * (x + 1.0)).sqrt(), x), libm::acos(x);
    ACOSH(x, _): reference::acosh(x), if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    ASIN(x, _): reference::atan2(x, ((-x + 1.0) * (x + 1.0)).sqrt()), libm::asin(x);
    ASINH(x, _): reference::asinh(x), libm::asinh(x);
    ATAN2(y, x): reference::atan2(y, x), libm::atan2(y, x);
    ATANH(x, _): reference::atanh(x), libm::atanh(x);
    CBRT(x, _): reference::cbrt(x), libm::cbrt(x);
    COS(x, _): reference::sin_cos(x.0).1, libm::cos(x);
    COSH(x, _): reference::cosh(x), libm::cosh(x);
    DIGAMMA(x, _): reference::digamma(x), digamma(x);
    ERF(x, _): reference::erf(x), libm::erf(x);
    EXP(x, _): reference::exp(x), libm::exp(x);
    EXP2(x, _): reference::exp(x * reference::LN_2), libm::exp2(x);
    EXPM1(x, _): reference::expm1(x), libm::expm1(x);
    HYPOT(x, y): reference::hypot(x, y), libm::hypot(x, y);
    LGAMMA(x, _): reference::lgamma(x), libm::lgamma(x);
    LOG(x, _): reference::log(x), libm::log(x);
    LOG1P(x, _): reference::log1p(x), libm::log1p(x);
    LOG2(x, _): reference::log(x) / reference::LN_2, libm::log2(x);
    LOGISTIC(x, _): reference::logistic(x), if x < -40.0 { libm::exp(x) } else { 1.0 / (1.0 + libm::exp(-x)) };
    POW(x, y): reference::pow(x, y), libm::pow(x, y);
    REM(x, y): Double::from(x.0 % y.0), x % y;
    RSQRT(x, _): Double::from(1.0) / x.scale(-libm::ilogb(x.0) / 2 * 2).sqrt().scale(libm::ilogb(x.0) / 2), 1.0 / x.sqrt();
    SIN(x, _): reference::sin_cos(x.0).0, libm::sin(x);
    SINH(x, _): reference::sinh(x), libm::sinh(x);
    TAN(x, _): reference::sin_cos(x.0).0 / reference::sin_cos(x.0).1, libm::tan(x);
    TANH(x, _): reference::tanh(x), libm::tanh(x);
};

/// C has no `digamma`. These are the special values that JAX gives it.
fn digamma(x: f64) -> f64 {
    match x {
        _ if x.abs() < 1e-100 => -1.0 / x,
        f64::INFINITY => x,
        _ if x.is_nan() || x < 0.0 && x == x.round() => f64::NAN,
        _ => reference::digamma(x.into()).0,
    }
}

/// The encoding of infinity.
fn infinity<T: Float>() -> u64 {
    T::narrow(f64::INFINITY).bits()
}

fn special_values<T: Float>() -> Vec<T> {
    let odd_limit = (2u64 << T::FRACTION_BITS) as f64 - 1.0;
    let plain = [0.0, 0.5, 1.0, 2.0, 3.0, odd_limit, f64::INFINITY, f64::NAN].map(T::narrow);
    let extreme = [1, 1 << T::FRACTION_BITS, infinity::<T>() - 1].map(T::with_bits);
    plain.into_iter().chain(extreme).flat_map(|x| [x, -x]).collect()
}

/// Any encoding, a moderate number, one near 1, one near a multiple of `pi / 2`, or one where `exp` ends.
fn argument<T: Float>(random: &mut Rng) -> T {
    let (unit, bits) = (random.f64(), f64::from(T::FRACTION_BITS));
    let magnitude = match random.u8(..9) {
        0 | 1 => T::with_bits(random.u64(1..infinity::<T>())).widen(),
        2 => unit,
        3 => unit * if random.bool() { 4.0 } else { 16.0 },
        4 => (unit * 24.0 - 12.0).exp2(),
        5 => (unit * 50.0).exp2(),
        6 => 1.0 + (random.f64() - 0.5) * (-unit * bits).exp2(),
        7 => (unit * 0.85 * bits).exp2().round() * FRAC_PI_2,
        _ => (T::BIAS as f64 - 20.0 + unit * (bits + 24.0)) * 2f64.ln(),
    };
    T::narrow(if random.bool() { magnitude } else { -magnitude })
}

/// A second argument: unrelated, near the first, a small integer, or an exponent whose power is finite.
fn partner<T: Float>(x: T, random: &mut Rng) -> T {
    let signed = 2.0 * random.f64() - 1.0;
    match random.u8(..4) {
        0 => argument(random),
        1 => T::narrow(x.widen() * signed * 4.0),
        2 => T::narrow((signed * 9.0).round()),
        _ => T::narrow(signed * 1.1 * T::BIAS as f64 / x.widen().abs().log2()),
    }
}

fn arguments<T: Float>(samples: usize) -> (Vec<T>, Vec<T>) {
    let (special, mut random) = (special_values::<T>(), Rng::with_seed(1));
    let pairs = special.iter().flat_map(|&x| special.iter().map(move |&y| (x, y)));
    let sample = |_| {
        let x = argument(&mut random);
        (x, partner(x, &mut random))
    };
    pairs.chain((0..samples).map(sample)).unzip()
}

/// Below zero, a gamma function is the difference of two terms, and its error is relative to their sizes.
fn least_scale(case: &Case, x: f64) -> f64 {
    match case.name {
        "LGAMMA" | "DIGAMMA" if x < 0.0 => (case.in_c)(1.0 - x, 0.0).abs().max(1.0) + (case.in_c)(x, 0.0).abs(),
        _ => 0.0,
    }
}

/// The error in units in the last place, of the result or of `least` if that is larger. Infinity counts as the number
/// after the greatest.
fn error<T: Float>(got: T, exact: &Exact, least: f64) -> f64 {
    let Exact { value, exponent } = *exact;
    let binade = (libm::ilogb(value.0).saturating_add(exponent)).max(libm::ilogb(least)).max(1 - T::BIAS as i32);
    let unit = binade - T::FRACTION_BITS as i32;
    let got = match got.widen() {
        got if got.is_infinite() => libm::scalbn(got.signum(), T::BIAS as i32 + 1 - unit),
        got => libm::scalbn(got, -unit),
    };
    (value.scale(exponent - unit) - got).0.abs()
}

/// The greatest error on each path. The first one past the limit joins the faults.
fn measure<T: Real>(
    case: &Case,
    variants: &Variants<T>,
    (x, y): &(Vec<T>, Vec<T>),
    faults: &mut Vec<String>,
) -> Vec<f64> {
    let paths = Path::available();
    let results: Vec<_> = paths.iter().map(|path| path.run(case.name, variants, x, y)).collect();
    let mut worst = vec![0.0; paths.len()];
    let is_binary = ["ATAN2", "HYPOT", "POW", "REM"].contains(&case.name);
    for (i, (x, y)) in x.iter().zip(y).enumerate() {
        let (x, y) = (x.widen(), if is_binary { y.widen() } else { 1.0 });
        let in_c = T::narrow((case.in_c)(x, y)).widen();
        let is_ordinary = [x, y, in_c].iter().all(|value| value.is_finite() && *value != 0.0);
        let exact = is_ordinary.then(|| (case.exact)(x.into(), y.into())).filter(|exact| exact.value.0.is_finite());
        for ((path, results), worst) in paths.iter().zip(&results).zip(&mut worst) {
            let got = results[i];
            let error = match &exact {
                Some(_) if got.widen().is_nan() => f64::INFINITY,
                Some(exact) => error(got, exact, least_scale(case, x)),
                None if got.widen().to_bits() == in_c.to_bits() || got.widen().is_nan() && in_c.is_nan() => 0.0,
                // A result that only underflows may be off like any other, but keeps its sign.
                None if in_c.is_finite() && (in_c != 0.0 || x.is_finite() && x != 0.0 && y.is_finite()) => {
                    got.bits().abs_diff(T::narrow(in_c).bits()) as f64
                }
                None => f64::INFINITY,
            };
            let limit = if case.name == "REM" { 0.0 } else { 4.0 };
            if error > limit && *worst <= limit {
                faults.push(format!("{} of {x:e}, {y:e} on {path:?}: {got:?} is {error} ULP from {in_c:e}", case.name));
            }
            *worst = error.max(*worst);
        }
    }
    worst
}

#[test]
fn every_path_is_within_four_ulp() {
    let samples = std::env::var("HLOLIFT_MATH_SAMPLES").map_or(1500, |count| count.parse().unwrap());
    let (single, double) = (arguments(samples), arguments(samples));
    let mut faults = Vec::new();
    println!("f32, then f64, on {:?}", Path::available());
    for case in &CASES {
        let errors = [
            measure(case, &case.function.f32, &single, &mut faults),
            measure(case, &case.function.f64, &double, &mut faults),
        ]
        .concat();
        let cells: Vec<_> = errors.iter().map(|error| format!("{error:.2}")).collect();
        println!("| {} | {} |", case.name.to_lowercase(), cells.join(" | "));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn results_do_not_depend_on_neighbours_or_count() {
    fn check<T: Real>(name: &str, variants: &Variants<T>) {
        let (mut x, mut y) = arguments::<T>(300);
        x.reverse();
        y.reverse();
        let canonical =
            |values: &[T]| -> Vec<_> { values.iter().map(|x| (!x.widen().is_nan()).then(|| x.bits())).collect() };
        for path in Cpu::available().map(Path::Compiled) {
            let whole = path.run(name, variants, &x, &y);
            let mut start = 0;
            for count in [1; 60].into_iter().chain(0..=20).chain([33, 67]) {
                let range = start..start + count;
                let part = path.run(name, variants, &x[range.clone()], &y[range.clone()]);
                assert_eq!(canonical(&part), canonical(&whole[range]), "{name} on {path:?} from {start}");
                start += count;
            }
        }
    }
    for case in &CASES {
        check(case.name, &case.function.f32);
        check(case.name, &case.function.f64);
    }
}

#[test]
fn representable_results_are_exact() {
    fn check<T: Real>(name: &str, variants: &Variants<T>, rows: &[[f64; 3]]) {
        let [x, y, expected] =
            [0, 1, 2].map(|column| rows.iter().map(|row| T::narrow(row[column])).collect::<Vec<_>>());
        for path in Path::available() {
            assert_eq!(path.run(name, variants, &x, &y), expected, "{path:?}");
        }
    }
    let bases = || (-25..=25).map(f64::from);
    let powers = bases().flat_map(|x| (0..=5).map(move |n| [x, n.into(), (0..n).map(|_| x).product()]));
    let powers: Vec<_> = powers.chain(bases().map(|x| [x * x, 0.5, x.abs()])).collect();
    let cubes: Vec<_> = bases().map(|x| [x * x * x, 0.0, x]).collect();
    let saturated = [[30.0, 0.0, 1.0], [-30.0, 0.0, -1.0], [0.0; 3]];
    let one_at_zero = [[0.0, 0.0, 1.0], [1e-20, 0.0, 1.0]];
    let doublings: Vec<_> = (-149..128).map(|n| [n.into(), 0.0, libm::scalbn(1.0, n)]).collect();
    let exponents: Vec<_> = doublings.iter().map(|&[n, _, power]| [power, 0.0, n]).collect();
    let tables: [(&Function, &[[f64; 3]]); 12] = [
        (&EXP2, &doublings),
        (&LOG2, &exponents),
        (&LGAMMA, &[[1.0, 0.0, 0.0], [2.0, 0.0, 0.0]]),
        (&POW, &powers),
        (&CBRT, &cubes),
        (&TANH, &saturated),
        (&ERF, &saturated),
        (&EXP, &one_at_zero),
        (&COS, &one_at_zero),
        (&COSH, &one_at_zero),
        (&LOGISTIC, &[[0.0, 0.0, 0.5], [50.0, 0.0, 1.0]]),
        (&RSQRT, &[[1.0, 0.0, 1.0], [4.0, 0.0, 0.5], [64.0, 0.0, 0.125]]),
    ];
    for (function, rows) in tables {
        let name = CASES.iter().find(|case| std::ptr::eq(case.function, function)).unwrap().name;
        check(name, &function.f32, rows);
        check(name, &function.f64, rows);
    }
}
