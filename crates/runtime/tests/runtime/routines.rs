//! Symbols and addresses.

use std::collections::HashSet;
use std::mem::transmute;

use hlolift_runtime::abi::{ComplexMath, Math, Number, Routine};

#[test]
fn every_routine_has_an_address_and_its_own_symbol() {
    let routines: Vec<_> = Routine::all().filter(|it| !matches!(it, Routine::Lapack(..))).collect();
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
        hlolift_fma_f64: Routine::Fma(Number::F64),
        hlolift_sqrt_complex: Routine::Complex(ComplexMath::Sqrt),
        hlolift_reserve_result: Routine::ReserveResult,
        hlolift_order32: Routine::Order32
    }
}

#[test]
fn math_takes_its_arguments_in_order() {
    // SAFETY: these are the signatures that the ABI states.
    let (real, complex) = unsafe {
        let power = Routine::Scalar { function: Math::Pow, number: Number::F32, fma: false };
        (
            transmute::<*const u8, extern "C" fn(f32, f32) -> f32>(power.address()),
            transmute::<*const u8, extern "C" fn(*mut f64)>(Routine::Complex(ComplexMath::Div).address()),
        )
    };
    assert_eq!(real(2.0, 3.0), 8.0);

    let mut values = [4.0, 2.0, 0.0, 2.0];
    complex(values.as_mut_ptr());
    assert_eq!(values[..2], [1.0, -2.0]);
}
