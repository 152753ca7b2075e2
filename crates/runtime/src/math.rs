//! Exports the wide and the complex math functions. The scalar ones need no context, and export themselves.

use hlolift_math::{Complex64, Variants, complex, functions};

use crate::abi::{ComplexMath, Context, Math, Number};
use crate::call::Call;

/// Which code of a real function is meant.
pub(crate) enum Form {
    Scalar { fma: bool },
    Wide,
}

macro_rules! address {
    ($form:ident, $name:ident, $symbol:ident, $float:ident) => {{
        // A function of one argument never looks at the register that `y` arrives in.
        #[unsafe(export_name = concat!("hlolift_", stringify!($symbol), "_", stringify!($float), "_wide"))]
        unsafe extern "C" fn wide(
            context: *const Context,
            out: *mut $float,
            count: i64,
            x: *const $float,
            y: *const $float,
        ) {
            // SAFETY: generated code passes its context, whose level the machine has, and `count` elements.
            unsafe { functions::$name.$float.wide(Call::of(context).cpu, out, count.max(0) as usize, x, y) }
        }
        $form.choose(&functions::$name.$float, wide as _)
    }};
}

impl Form {
    fn choose<T>(self, variants: &Variants<T>, wide: *const u8) -> *const u8 {
        match self {
            Self::Scalar { fma: false } => variants.scalar as _,
            Self::Scalar { fma: true } => variants.scalar_fma as _,
            Self::Wide => wide,
        }
    }
}

macro_rules! real_functions {
    ($($variant:ident $name:ident $symbol:ident),*) => {
        pub(crate) fn real_address(function: Math, number: Number, form: Form) -> *const u8 {
            match (function, number) {
                $((Math::$variant, Number::F32) => address!(form, $name, $symbol, f32),)*
                $((Math::$variant, Number::F64) => address!(form, $name, $symbol, f64),)*
                (_, Number::C64 | Number::C128) => std::ptr::null(),
            }
        }
    };
}

real_functions! {
    Acos ACOS acos, Acosh ACOSH acosh, Asin ASIN asin, Asinh ASINH asinh, Atan2 ATAN2 atan2, Atanh ATANH atanh,
    Cbrt CBRT cbrt, Cos COS cos, Cosh COSH cosh, Erf ERF erf, Exp EXP exp, Expm1 EXPM1 expm1, Hypot HYPOT hypot,
    Log LOG log, Log1p LOG1P log1p, Logistic LOGISTIC logistic, Pow POW pow, Rem REM rem, Rsqrt RSQRT rsqrt,
    Sin SIN sin, Sinh SINH sinh, Tan TAN tan, Tanh TANH tanh
}

macro_rules! complex_functions {
    ($($variant:ident $symbol:ident($($argument:literal),*)),*) => {
        pub(crate) fn complex_address(function: ComplexMath) -> *const u8 {
            match function {
                $(ComplexMath::$variant => {
                    #[unsafe(export_name = concat!("hlolift_", stringify!($symbol), "_complex"))]
                    unsafe extern "C" fn routine(values: *mut Complex64) {
                        // SAFETY: generated code passes a pair for each argument.
                        unsafe { *values = complex::$symbol($(*values.add($argument)),*) }
                    }
                    routine as _
                })*
            }
        }
    };
}

complex_functions! {
    Acos acos(0), Acosh acosh(0), Asin asin(0), Asinh asinh(0), Atan2 atan2(0, 1), Atanh atanh(0), Cbrt cbrt(0),
    Cos cos(0), Cosh cosh(0), Div div(0, 1), Exp exp(0), Expm1 expm1(0), Log log(0), Log1p log1p(0),
    Logistic logistic(0), Pow pow(0, 1), Rsqrt rsqrt(0), Sign sign(0), Sin sin(0), Sinh sinh(0), Sqrt sqrt(0),
    Tan tan(0), Tanh tanh(0)
}
