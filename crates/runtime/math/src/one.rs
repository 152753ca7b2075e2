//! One number, as the lanes that a kernel runs on.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Sub};

use crate::coefficients::Precision;
use crate::lanes::Lanes;

/// A single lane. `FUSED` says whether the machine has a fused multiply-add.
#[derive(Clone, Copy)]
pub struct One<T, const FUSED: bool>(pub T);

macro_rules! operators {
    ($($operator:ident $method:ident),*; $($bitwise:ident $on_bits:ident),*) => {
        $(impl<T: Precision, const FUSED: bool> $operator for One<T, FUSED> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
        impl<T: Precision, const FUSED: bool> $operator<f64> for One<T, FUSED> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        })*
        $(impl<T: Precision, const FUSED: bool> $bitwise for One<T, FUSED> {
            type Output = Self;
            #[inline(always)]
            fn $on_bits(self, other: Self) -> Self {
                self.pattern(self.0.bits().$on_bits(other.0.bits()))
            }
        })*
    };
}

operators!(Add add, Sub sub, Mul mul, Div div; BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<T: Precision, const FUSED: bool> Neg for One<T, FUSED> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

macro_rules! in_line {
    ($($function:item)*) => { $(#[inline(always)] $function)* };
}

impl<T: Precision, const FUSED: bool> Lanes for One<T, FUSED> {
    type Element = T;
    type Mask = bool;
    const IS_ALONE: bool = true;

    in_line! {
        fn is_fused(self) -> bool { FUSED }
        fn pattern(self, bits: u64) -> Self { Self(T::with_bits(bits)) }
        fn mul_add(self, factor: Self, addend: Self) -> Self {
            if FUSED { Self(self.0.fused(factor.0, addend.0)) } else { self * factor + addend }
        }
        fn sqrt(self) -> Self { Self(self.0.root()) }
        fn min(self, other: Self) -> Self { Self::select(self.less(other), self, other) }
        fn max(self, other: Self) -> Self { Self::select(other.less(self), self, other) }
        fn less(self, other: Self) -> bool { self.0 < other.0 }
        fn equal(self, other: Self) -> bool { self.0 == other.0 }
        fn select(mask: bool, yes: Self, no: Self) -> Self { if mask { yes } else { no } }
        fn add_bits(self, other: Self) -> Self { self.pattern(self.0.bits().wrapping_add(other.0.bits())) }
        fn shift_left(self, count: u32) -> Self { self.pattern(self.0.bits() << count) }
        fn shift_right(self, count: u32) -> Self { self.pattern(self.0.bits() >> count) }
        fn lookup(self, rows: &[[T; 16]]) -> impl Fn(usize) -> Self { move |row| Self(rows[row][self.0.bits() as usize % 16]) }
        fn usually<const N: usize>(mask: bool, quick: [Self; N], general: impl FnOnce() -> [Self; N]) -> [Self; N] {
            if mask { quick } else { general() }
        }
    }
}
