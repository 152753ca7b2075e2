//! Exports the math functions, each with the arguments that it has.

use hlolift_math::{Complex64, complex, functions};

use crate::abi::{ComplexMath, Math, Number};
use crate::signature::{Code, code};

/// A kernel always takes two arguments, and one of a single argument ignores the second.
macro_rules! export {
    ($fma:ident, $name:ident, $symbol:ident($x:ident), $float:ident) => {
        export!($fma, $name, $symbol($x), $float, $x, $x)
    };
    ($fma:ident, $name:ident, $symbol:ident($x:ident, $y:ident), $float:ident) => {
        export!($fma, $name, $symbol($x, $y), $float, $x, $y)
    };
    ($fma:ident, $name:ident, $symbol:ident($($argument:ident),*), $float:ident, $x:ident, $y:ident) => {{
        const { assert!(functions::$name.arity == [$(stringify!($argument)),*].len()) };
        #[unsafe(export_name = concat!("hlolift_", stringify!($symbol), "_", stringify!($float)))]
        extern "C" fn scalar($($argument: $float),*) -> $float {
            (const { functions::$name.$float.scalar })($x, $y)
        }
        #[unsafe(export_name = concat!("hlolift_", stringify!($symbol), "_", stringify!($float), "_fma"))]
        unsafe extern "C" fn scalar_fma($($argument: $float),*) -> $float {
            // SAFETY: only code for a level that has the instructions calls this.
            unsafe { (const { functions::$name.$float.scalar_fma })($x, $y) }
        }
        if $fma { code!(scalar_fma $(, $argument)*) } else { code!(scalar $(, $argument)*) }
    }};
}

macro_rules! real_functions {
    ($($variant:ident $name:ident $symbol:ident $arguments:tt),*) => {
        pub(crate) fn real(function: Math, number: Number, fma: bool) -> Option<Code> {
            match (function, number) {
                $((Math::$variant, Number::F32) => export!(fma, $name, $symbol $arguments, f32),)*
                $((Math::$variant, Number::F64) => export!(fma, $name, $symbol $arguments, f64),)*
                (_, Number::C64 | Number::C128) => None,
            }
        }
    };
}

real_functions! {
    Acos ACOS acos(x), Acosh ACOSH acosh(x), Asin ASIN asin(x), Asinh ASINH asinh(x), Atan2 ATAN2 atan2(y, x),
    Atanh ATANH atanh(x), Cbrt CBRT cbrt(x), Cos COS cos(x), Cosh COSH cosh(x), Erf ERF erf(x), Exp EXP exp(x),
    Expm1 EXPM1 expm1(x), Hypot HYPOT hypot(x, y), Log LOG log(x), Log1p LOG1P log1p(x), Logistic LOGISTIC logistic(x),
    Pow POW pow(x, y), Rem REM rem(x, y), Rsqrt RSQRT rsqrt(x), Sin SIN sin(x), Sinh SINH sinh(x), Tan TAN tan(x),
    Tanh TANH tanh(x), Exp2 EXP2 exp2(x), Log2 LOG2 log2(x), Lgamma LGAMMA lgamma(x), Digamma DIGAMMA digamma(x)
}

pub(crate) fn fma(number: Number) -> Option<Code> {
    match number {
        Number::F32 => code!(functions::hlolift_fma_f32, _, _, _),
        Number::F64 => code!(functions::hlolift_fma_f64, _, _, _),
        Number::C64 | Number::C128 => None,
    }
}

macro_rules! complex_functions {
    ($($variant:ident $symbol:ident($($argument:literal),*)),*) => {
        pub(crate) fn complex(function: ComplexMath) -> Option<Code> {
            match function {
                $(ComplexMath::$variant => {
                    #[unsafe(export_name = concat!("hlolift_", stringify!($symbol), "_complex"))]
                    unsafe extern "C" fn routine(values: *mut Complex64) {
                        // SAFETY: generated code passes a pair for each argument.
                        unsafe { *values = complex::$symbol($(*values.add($argument)),*) }
                    }
                    code!(routine, _)
                })*
            }
        }
    };
}

complex_functions! {
    Acos acos(0), Acosh acosh(0), Asin asin(0), Asinh asinh(0), Atan2 atan2(0, 1), Atanh atanh(0), Cbrt cbrt(0),
    Cos cos(0), Cosh cosh(0), Div div(0, 1), Exp exp(0), Expm1 expm1(0), Log log(0), Log1p log1p(0),
    Logistic logistic(0), Pow pow(0, 1), Rsqrt rsqrt(0), Sign sign(0), Sin sin(0), Sinh sinh(0), Sqrt sqrt(0),
    Tan tan(0), Tanh tanh(0), Exp2 exp2(0), Log2 log2(0)
}
