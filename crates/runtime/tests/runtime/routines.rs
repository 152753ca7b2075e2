//! Symbols and addresses.

use std::collections::HashSet;
use std::mem::transmute;

use hlolift_runtime::abi::{ComplexMath, Context, Conversion, Fold, Math, Number, Routine, status};
use strum::VariantArray;

use crate::harness::{run, with_threads};

fn routines() -> Vec<Routine> {
    use Routine::*;
    let mut routines = vec![Parallel, Reserve, ReserveResult, Copy, RandomState, Order32, Order64, Host];
    routines.extend(ComplexMath::VARIANTS.iter().map(|&function| Complex(function)));
    routines.extend(Conversion::VARIANTS.iter().map(|&conversion| Convert(conversion)));
    routines.push(Routine::Fold(self::Fold::SumOfBf16, Number::F32));
    for number in [Number::F32, Number::F64] {
        let folds = self::Fold::VARIANTS.iter().filter(|&&fold| fold != self::Fold::SumOfBf16);
        routines.extend(folds.map(|&fold| Routine::Fold(fold, number)));
        routines.push(Fma(number));
        for &function in Math::VARIANTS {
            routines.extend([false, true].map(|fma| Scalar { function, number, fma }));
            routines.push(Wide(function, number));
        }
    }
    routines
}

#[test]
fn every_routine_has_an_address_and_its_own_symbol() {
    let routines = routines();
    assert!(routines.iter().all(|routine| !routine.address().is_null()));
    assert_eq!(routines.iter().map(|routine| routine.symbol()).collect::<HashSet<_>>().len(), routines.len());
}

#[test]
fn the_linker_finds_routines_by_symbol() {
    macro_rules! check {
        ($($symbol:ident: $routine:expr),*) => {$(
            unsafe extern "C" {
                static $symbol: u8;
            }
            assert_eq!(($routine.symbol().as_str(), $routine.address()), (stringify!($symbol), &raw const $symbol));
        )*};
    }
    check! {
        hlolift_log1p_f32: Routine::Scalar { function: Math::Log1p, number: Number::F32, fma: false },
        hlolift_atan2_f64_fma: Routine::Scalar { function: Math::Atan2, number: Number::F64, fma: true },
        hlolift_expm1_f64_wide: Routine::Wide(Math::Expm1, Number::F64),
        hlolift_fma_f64: Routine::Fma(Number::F64),
        hlolift_from_f16: Routine::Convert(Conversion::FromF16),
        hlolift_to_f16: Routine::Convert(Conversion::ToF16),
        hlolift_to_bf16: Routine::Convert(Conversion::ToBf16),
        hlolift_sum_of_bf16_f32: Routine::Fold(Fold::SumOfBf16, Number::F32),
        hlolift_dot_f64: Routine::Fold(Fold::Dot, Number::F64),
        hlolift_sqrt_complex: Routine::Complex(ComplexMath::Sqrt),
        hlolift_reserve_result: Routine::ReserveResult,
        hlolift_order32: Routine::Order32
    }
}

#[test]
fn math_takes_its_arguments_in_order() {
    type Wide = extern "C" fn(*const Context, *mut f32, i64, *const f32, *const f32);
    // SAFETY: these are the signatures that the ABI states.
    let (wide, complex) = unsafe {
        (
            transmute::<*const u8, Wide>(Routine::Wide(Math::Pow, Number::F32).address()),
            transmute::<*const u8, extern "C" fn(*mut f64)>(Routine::Complex(ComplexMath::Div).address()),
        )
    };
    let mut powers = [0.0; 3];
    let program = |running: crate::harness::Running| {
        wide(running.0, powers.as_mut_ptr(), 3, [2.0, 3.0, 4.0].as_ptr(), [3.0, 2.0, 0.5].as_ptr());
        status::OK
    };
    run(&mut with_threads(1), program).unwrap();
    assert_eq!(powers, [8.0, 9.0, 2.0]);

    let mut values = [4.0, 2.0, 0.0, 2.0];
    complex(values.as_mut_ptr());
    assert_eq!(values[..2], [1.0, -2.0]);
}
