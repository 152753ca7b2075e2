//! CHLO's functions that the graph has no op for. JAX's text has them as they are; its bytecode has them decomposed.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use hlolift_ir::BinaryOp::{Atan2, Complex, Minimum, Power, Xor};
use hlolift_ir::Direction::{Eq, Ge, Gt, Le, Lt, Ne};
use hlolift_ir::ElementType::{F32, F64, U16, U32, U64};
use hlolift_ir::UnaryOp::{
    Abs, Digamma, Erf, Exponential, Floor, Imag, IsFinite, Lgamma, Log, LogPlusOne, Real, Rsqrt, Sign, Sqrt,
};
use hlolift_ir::{ElementType, Error, Operands, Result};

use super::Table;
use crate::stablehlo::formula::{Formula, Operand, Term};
use crate::stablehlo::site::Site;

pub const OPS: Table = &[
    ("square", |site| any(site, |[x]| square(x))),
    ("conj", |site| {
        any(site, |[x]| if x.element.is_complex() { x.unary(Real).binary(Complex, -x.unary(Imag)) } else { x })
    }),
    ("atan", |site| any(site, |[x]| x.binary(Atan2, 1.0))),
    ("is_inf", |site| any(site, |[x]| x.convert(F64).unary(Abs).is(Eq, f64::INFINITY))),
    ("is_pos_inf", |site| any(site, |[x]| x.convert(F64).is(Eq, f64::INFINITY))),
    ("is_neg_inf", |site| any(site, |[x]| x.convert(F64).is(Eq, f64::NEG_INFINITY))),
    ("next_after", |site| match site.operand(0)?.element {
        element if element.is_float() && element.bytes() > 1 => any(site, |[from, to]| next_after(from, to)),
        element => Err(Error::unsupported(format!("it takes floats of 16 bits or more, not {element}"))),
    }),
    ("erfc", |site| real(site, F32, |[x]| erfc(x))),
    ("erf_inv", |site| real(site, F32, |[x]| erf_inv(x))),
    ("bessel_i1e", |site| real(site, F64, |[x]| bessel_i1e(x))),
    ("zeta", |site| real(site, F64, |[s, q]| zeta(s, q))),
    ("polygamma", |site| real(site, F64, |[n, x]| polygamma(n, x))),
];

fn any<const N: usize>(site: &mut Site, formula: impl for<'f> FnOnce([Term<'f>; N]) -> Term<'f>) -> Result<Operands> {
    let operands = site.exactly()?;
    Formula::apply(site.builder(), operands, formula).map(|result| smallvec::smallvec![result])
}

/// A function of real floats, which is computed in the type `least` unless they have a wider one.
fn real<const N: usize>(
    site: &mut Site,
    least: ElementType,
    formula: for<'f> fn([Term<'f>; N]) -> Term<'f>,
) -> Result<Operands> {
    let element = site.operand(0)?.element;
    if !element.is_float() {
        return Err(Error::invalid(format!("it takes real floating-point numbers, not {element}")));
    }
    let working = if element == F64 { F64 } else { least };
    any(site, |terms| formula(terms.map(|term| term.convert(working))).convert(element))
}

/// The real part of a complex square is a product, so that it neither cancels nor overflows early.
fn square(x: Term) -> Term {
    if !x.element.is_complex() {
        return x * x;
    }
    let (re, im) = (x.unary(Real), x.unary(Imag));
    let real = ((re - im) * (re + im)).unless(re.unary(Abs).is(Eq, im.unary(Abs)) & re.unary(IsFinite), 0.0);
    real.binary(Complex, re * im * 2.0)
}

/// It works on the bits, where subnormals count even if arithmetic flushes them.
fn next_after<'f>(from: Term<'f>, to: Term<'f>) -> Term<'f> {
    let (element, width) = (from.element, 8 * from.element.bytes());
    let unsigned = [U16, U32, U64][width.ilog2() as usize - 4];
    let (start, goal) = (from.bitcast(unsigned), to.bitcast(unsigned));
    let (sign, rest, zero, one) =
        (start.integer(1 << (width - 1)), start.integer(!(-1 << (width - 1))), start.integer(0), start.integer(1));
    let shrinks = (start & rest).is(Gt, goal & rest) | (start.binary(Xor, goal) & sign).is(Ne, zero);
    let next = (start + one).unless(shrinks, start - one).unless((start & rest).is(Eq, zero), goal & sign | one);
    let has_arrived = start.is(Eq, goal) | ((start | goal) & rest).is(Eq, zero);
    next.unless(has_arrived, goal).bitcast(element).unless(from.is(Ne, from) | to.is(Ne, to), f64::NAN)
}

/// Away from 0, the trapezoidal rule on `erfc(x) = 2x/π exp(-x²) ∫ exp(-t²) / (t² + x²) dt` over `t > 0`, with the
/// correction for the integrand's pole. Its relative error is about `exp(-π²/step²)`.
fn erfc(x: Term) -> Term {
    let (step, points) = if x.element == F64 { (0.5, 12) } else { (0.75, 5) };
    // From here on the result is 0, and the square stays finite.
    let size = x.unary(Abs).binary(Minimum, 30.0);
    let squared = size * size;
    let nodes = (1..=points).map(|point| (f64::from(point) * step).powi(2));
    let sum = nodes.fold(0.5 / squared, |sum, node| sum + (-node).exp() / (squared + node));
    let pole = 2.0 / (1.0 - (size * (2.0 * PI / step)).unary(Exponential));
    let tail =
        (-squared).unary(Exponential) * (size * sum * (2.0 * step / PI)) + pole.unless(size.is(Ge, PI / step), 0.0);
    tail.unless(x.is(Lt, 0.5), 1.0 - x.unary(Erf))
}

/// The single-precision polynomials of Giles, "Approximating the erfinv function" (2010), from the constant term up.
const CENTRE: [f64; 9] = [
    1.50140941,
    0.246640727,
    -0.00417768164,
    -0.00125372503,
    0.00021858087,
    -4.39150654e-06,
    -3.5233877e-06,
    3.43273939e-07,
    2.81022636e-08,
];
const TAIL: [f64; 9] = [
    2.83297682,
    1.00167406,
    0.00943887047,
    -0.0076224613,
    0.00573950773,
    -0.00367342844,
    0.00134934322,
    0.000100950558,
    -0.000200214257,
];

fn erf_inv(x: Term) -> Term {
    let size = x.unary(Abs);
    let w = -(-x * x).unary(LogPlusOne);
    let ratio = (w.unary(Sqrt) - 3.0).polynomial(&TAIL).unless(w.is(Lt, 5.0), (w - 2.5).polynomial(&CENTRE));
    let mut y = ratio * size;
    if x.element == F64 {
        // The polynomials end where f32 does. Beyond, `erfc(y)` is about `exp(-y²) / (y √π)`.
        let depth = -(1.0 - size).unary(Log);
        y = y.unless(w.is(Gt, 16.0), (depth - (depth * PI).unary(Log) * 0.5).unary(Sqrt));
        // Each of Halley's steps triples the digits.
        for _ in 0..2 {
            let excess = (y.unary(Erf) - size).unless(size.is(Gt, 0.5), (1.0 - size) - erfc(y));
            let step = excess / ((-y * y).unary(Exponential) * FRAC_2_SQRT_PI);
            y = y - step / (1.0 + y * step);
        }
    }
    y.unless(size.is(Eq, 1.0), f64::INFINITY) * x.unary(Sign)
}

/// `I₁(x) exp(-|x|)`, by its power series and then by its asymptotic one. Each has converged where they meet.
fn bessel_i1e(x: Term) -> Term {
    let series = |terms: i32, ratio: fn(f64) -> f64| -> Vec<f64> {
        (1..=terms).scan(1.0, |next, k| Some(std::mem::replace(next, *next * ratio(k.into())))).collect()
    };
    let size = x.unary(Abs);
    let near =
        (size * size).polynomial(&series(36, |k| 0.25 / (k * (k + 1.0)))) * (size * 0.5) * (-size).unary(Exponential);
    let far = (1.0 / size).polynomial(&series(24, |k| ((2.0 * k - 1.0).powi(2) - 4.0) / (8.0 * k)));
    (far * size.unary(Rsqrt) * (2.0 * PI).sqrt().recip()).unless(size.is(Le, 20.0), near) * x.unary(Sign)
}

/// The Bernoulli numbers B₂, B₄, and so on.
const BERNOULLI: [f64; 10] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
    -3617.0 / 510.0,
    43867.0 / 798.0,
    -174611.0 / 330.0,
];

/// How many terms of a sum are added one by one, before the Euler-Maclaurin formula gives the rest.
const HEAD: u8 = 10;

fn is_whole(x: Term) -> Term {
    x.is(Eq, x.unary(Floor))
}

/// Hurwitz's: the sum of `(q + k)^-s` over `k` from 0.
fn zeta<'f>(s: Term<'f>, q: Term<'f>) -> Term<'f> {
    let far = q + f64::from(HEAD);
    let (mut rest, mut factor) = (far / (s - 1.0) + 0.5, s / far * 0.5);
    for (k, number) in (1..).map(|k: i32| f64::from(2 * k)).zip(BERNOULLI) {
        rest = rest + factor * number;
        factor = factor * (s + (k - 1.0)) * (s + k) / (far * far * ((k + 1.0) * (k + 2.0)));
    }
    let scale = far.binary(Power, -s);
    let rest = (scale * rest).unless(scale.is(Eq, 0.0), far.binary(Power, 1.0 - s) / (s - 1.0));
    let sum = (0..HEAD).rfold(rest, |sum, k| sum + (q + f64::from(k)).binary(Power, -s));
    let pole = f64::NAN.beside(s).unless(is_whole(s * 0.5), f64::INFINITY);
    let sum = sum.unless(q.is(Le, 0.0) & is_whole(q), pole);
    sum.unless(s.is(Lt, 1.0) | q.is(Le, 0.0) & s.is(Ne, s.unary(Floor)), f64::NAN).unless(s.is(Eq, 1.0), f64::INFINITY)
}

fn polygamma<'f>(n: Term<'f>, x: Term<'f>) -> Term<'f> {
    let size = (n + 1.0).unary(Lgamma).unary(Exponential) * zeta(n + 1.0, x);
    let value = size.unless(is_whole(n * 0.5), -size).unless(n.is(Eq, 0.0), x.unary(Digamma));
    value.unless(n.is(Lt, 0.0) | n.is(Ne, n.unary(Floor)), f64::NAN)
}
