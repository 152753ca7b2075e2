//! Every real function: its kernel, and its code for one element at each precision.

use std::f64::consts::LN_2;

use crate::coefficients::Precision;
use crate::driver::{Kernel, Variants, single};
use crate::kernels::{circular, exponential, gamma, logarithm, power, special};
use crate::lanes::Lanes;
use crate::one::One;
use crate::scalar;
use crate::simd::NATIVE_FMA;

/// A function at both precisions.
pub struct Function {
    /// How many arguments it has.
    pub arity: usize,
    /// For `f32`.
    pub f32: Variants<f32>,
    /// For `f64`.
    pub f64: Variants<f64>,
}

macro_rules! variants {
    ($kernel:ident, $float:ident) => {{
        extern "C" fn scalar(x: $float, y: $float) -> $float {
            single::<$kernel, $float, NATIVE_FMA>(x, y)
        }
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
        unsafe extern "C" fn scalar_fma(x: $float, y: $float) -> $float {
            single::<$kernel, $float, { NATIVE_FMA || cfg!(target_arch = "x86_64") }>(x, y)
        }
        Variants { scalar, scalar_fma }
    }};
}

/// Defines a function by its kernel. `within` says where the kernel applies and what serves elsewhere, and `scalar`
/// names a short cut for one element. `with` sets a flag of [`Kernel`].
macro_rules! function {
    (
        $name:ident $kernel:ident: $symbol:ident $arguments:tt = $lanes:expr
        $(, within: $covers:expr => $general:expr)? $(, scalar: $short_cut:expr)? $(, with: $flag:ident)?
    ) => {
        #[doc = concat!("`", stringify!($symbol), stringify!($arguments), "`.")]
        pub struct $kernel;

        impl Kernel for $kernel {
            const IS_BINARY: bool = function!(@is_binary $arguments);
            $(const $flag: bool = true;)?

            #[inline(always)]
            fn lanes<V: Lanes>(x: V, y: V) -> V {
                let function!(@pattern $arguments) = (x, y);
                $lanes
            }
            $(
                #[inline(always)]
                fn covers<V: Lanes>(x: V, y: V) -> Option<V::Mask> {
                    let function!(@pattern $arguments) = (x, y);
                    Some($covers)
                }
                fn general(x: f64, y: f64) -> f64 {
                    let function!(@pattern $arguments) = (x, y);
                    $general
                }
            )?
            $(
                #[inline(always)]
                fn short_cut<T: Precision, const FUSED: bool>(
                    x: One<T, FUSED>,
                    y: One<T, FUSED>,
                ) -> Option<One<T, FUSED>> {
                    let function!(@pattern $arguments) = (x, y);
                    $short_cut
                }
            )?
        }

        #[doc = concat!("The code of [`", stringify!($kernel), "`].")]
        pub static $name: Function = {
            let arity = 1 + $kernel::IS_BINARY as usize;
            Function { arity, f32: variants!($kernel, f32), f64: variants!($kernel, f64) }
        };
    };
    (@is_binary ($x:ident)) => { false };
    (@is_binary ($x:ident, $y:ident)) => { true };
    (@pattern ($x:ident)) => { ($x, _) };
    (@pattern $both:tt) => { $both };
}

function!(ACOS Acos: acos(x) = circular::acos(x));
function!(ACOSH Acosh: acosh(x) = logarithm::acosh(x), within: logarithm::has_square(x) & x.above(-1.0) => libm::log(x) + LN_2);
function!(ASIN Asin: asin(x) = circular::asin(x));
function!(ASINH Asinh: asinh(x) = logarithm::asinh(x), within: logarithm::has_square(x) => libm::asinh(x));
function!(ATAN2 Atan2: atan2(y, x) = circular::atan2(y, x), within: circular::has_direction(y, x) => libm::atan2(y, x));
function!(ATANH Atanh: atanh(x) = logarithm::atanh(x));
function!(CBRT Cbrt: cbrt(x) = power::cbrt(x));
function!(COS Cos: cos(x) = circular::turned_sin(x, 1), within: circular::is_reducible(x) => libm::cos(x),
    scalar: scalar::cos(x), with: IN_DOUBLE);
function!(COSH Cosh: cosh(x) = exponential::cosh(x), within: exponential::is_moderate(x) => libm::cosh(x));
function!(DIGAMMA Digamma: digamma(x) = gamma::digamma(x), within: x.above(0.0) => gamma::reflected_digamma(x));
function!(ERF Erf: erf(x) = special::erf(x));
function!(EXP Exp: exp(x) = exponential::exp(x), scalar: scalar::exp(x));
function!(EXP2 Exp2: exp2(x) = exponential::exp2(x));
function!(EXPM1 Expm1: expm1(x) = exponential::expm1(x));
function!(HYPOT Hypot: hypot(x, y) = power::hypot(x, y), within: power::has_squares(x, y) => libm::hypot(x, y));
function!(LGAMMA Lgamma: lgamma(x) = gamma::lgamma(x), within: x.above(0.0) => libm::lgamma(x));
function!(LOG Log: log(x) = logarithm::log(x), scalar: scalar::log(x));
function!(LOG1P Log1p: log1p(x) = logarithm::log1p(x), scalar: scalar::log1p(x));
function!(LOG2 Log2: log2(x) = logarithm::log2(x));
function!(LOGISTIC Logistic: logistic(x) = exponential::logistic(x), scalar: scalar::logistic(x));
function!(POW Pow: pow(x, y) = power::pow(x, y), within: power::is_plain_power(x, y) => power::general_pow(x, y),
    scalar: scalar::pow(x, y), with: NEEDS_FMA);
function!(REM Rem: rem(x, y) = special::rem(x, y), within: special::has_small_quotient(x, y) => libm::fmod(x, y),
    with: NEEDS_FMA);
function!(RSQRT Rsqrt: rsqrt(x) = x.constant(1.0) / x.sqrt());
function!(SIN Sin: sin(x) = circular::turned_sin(x, 0), within: circular::is_reducible(x) => libm::sin(x),
    scalar: scalar::sin(x), with: IN_DOUBLE);
function!(SINH Sinh: sinh(x) = exponential::sinh(x), within: exponential::is_moderate(x) => libm::sinh(x));
function!(TAN Tan: tan(x) = circular::tan(x), within: circular::is_reducible(x) => libm::tan(x));
function!(TANH Tanh: tanh(x) = exponential::tanh(x));

/// `a * b + c`, rounded once, on a CPU that may have no instruction for it.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_fma_f32(a: f32, b: f32, c: f32) -> f32 {
    libm::fmaf(a, b, c)
}

/// Like [`hlolift_fma_f32`].
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_fma_f64(a: f64, b: f64, c: f64) -> f64 {
    libm::fma(a, b, c)
}
