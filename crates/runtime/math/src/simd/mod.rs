//! Vectors of floats, so that a kernel is written once for every [`Cpu`](crate::Cpu) level.
//!
//! A vector can be made only by an `unsafe` function whose caller vouches for the CPU, so holding one proves that
//! its instructions exist and arithmetic is safe. A kernel is an `#[inline(always)]` function that is generic over
//! [`Vector`], called from one `#[target_feature]` function for each level. It must not pass vectors through
//! closures, which do not inherit those features.

mod array;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod sum;

use std::fmt::Debug;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Sub};

pub(crate) use array::NATIVE_FMA;
pub use array::{Array, Portable32, Portable64};
#[cfg(target_arch = "x86_64")]
pub use avx2::{F32x8, F64x4};
#[cfg(target_arch = "x86_64")]
pub use avx512::{F32x16, F64x8};
pub use sum::{BLOCK, LongSum, carry};

/// The four operations of arithmetic, with `Right` on their right.
pub trait Arithmetic<Right = Self>:
    Copy + Add<Right, Output = Self> + Sub<Right, Output = Self> + Mul<Right, Output = Self> + Div<Right, Output = Self>
{
}

impl<T, Right> Arithmetic<Right> for T where
    T: Copy + Add<Right, Output = T> + Sub<Right, Output = T> + Mul<Right, Output = T> + Div<Right, Output = T>
{
}

/// `f32` or `f64`.
pub trait Float: Arithmetic + Neg<Output = Self> + Debug + Default + PartialOrd + Send + Sync + 'static {
    /// The number of stored bits of the significand.
    const FRACTION_BITS: u32;
    /// The bias of the exponent.
    const BIAS: u64;

    /// The nearest value.
    fn narrow(value: f64) -> Self;
    /// The same value.
    fn widen(self) -> f64;
    /// The value that the low bits encode.
    fn with_bits(bits: u64) -> Self;
    /// The encoding, extended with zeros.
    fn bits(self) -> u64;
    /// `self * factor + addend`, rounded once.
    fn fused(self, factor: Self, addend: Self) -> Self;
    /// The square root.
    fn root(self) -> Self;
}

macro_rules! float {
    ($float:ident, $bits:ident) => {
        impl Float for $float {
            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            const BIAS: u64 = $float::MAX_EXP as u64 - 1;

            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn with_bits(bits: u64) -> Self {
                Self::from_bits(bits as $bits)
            }
            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            #[inline(always)]
            fn fused(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }
            #[inline(always)]
            fn root(self) -> Self {
                self.sqrt()
            }
        }
    };
}

float!(f32, u32);
float!(f64, u64);

/// A register of floats. An `f64` on the right of an operator is a constant, rounded to the element type, and the
/// bitwise operators act on the encodings.
pub trait Vector:
    Arithmetic + Arithmetic<f64> + Neg<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    /// The type of a lane.
    type Element: Float;
    /// One truth value for each lane.
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask>;
    /// The number of lanes, at most 16.
    const LANES: usize;
    /// Whether [`Vector::mul_add`] rounds once.
    const FUSED: bool;

    /// `value` in every lane.
    ///
    /// # Safety
    /// The CPU has this type's level.
    unsafe fn splat(value: Self::Element) -> Self;
    /// Reads every lane, from an address of any alignment.
    ///
    /// # Safety
    /// The CPU has this type's level, and `LANES` elements are readable.
    unsafe fn load(from: *const Self::Element) -> Self;
    /// Reads the first `count` lanes, and clears the others.
    ///
    /// # Safety
    /// The CPU has this type's level, `count <= LANES`, and `count` elements are readable.
    unsafe fn load_first(from: *const Self::Element, count: usize) -> Self;
    /// Writes every lane.
    ///
    /// # Safety
    /// `LANES` elements are writable.
    unsafe fn store(self, to: *mut Self::Element);
    /// Writes the first `count` lanes.
    ///
    /// # Safety
    /// `count <= LANES`, and `count` elements are writable.
    unsafe fn store_first(self, to: *mut Self::Element, count: usize);

    /// `self * factor + addend`.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The lesser, or `other` if either is NaN.
    fn min(self, other: Self) -> Self;
    /// The greater, or `other` if either is NaN.
    fn max(self, other: Self) -> Self;
    /// The sum of the lanes.
    fn sum(self) -> Self::Element;

    /// Where `self < other`.
    fn less(self, other: Self) -> Self::Mask;
    /// Where `self == other`.
    fn equal(self, other: Self) -> Self::Mask;
    /// `yes` where the mask holds, and `no` elsewhere.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    /// Bit `i` says whether the mask holds in lane `i`.
    fn bitmask(mask: Self::Mask) -> u32;

    /// The wrapping sum of the encodings.
    fn add_bits(self, other: Self) -> Self;
    /// Shifts the encodings left.
    fn shift_left(self, count: u32) -> Self;
    /// Shifts the encodings right, bringing in zeros.
    fn shift_right(self, count: u32) -> Self;

    /// `value` in every lane.
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        // SAFETY: `self` exists, so the CPU has its level.
        unsafe { Self::splat(Float::narrow(value)) }
    }

    /// The encoding `bits` in every lane.
    #[inline(always)]
    fn pattern(self, bits: u64) -> Self {
        // SAFETY: `self` exists, so the CPU has its level.
        unsafe { Self::splat(Float::with_bits(bits)) }
    }
}

/// Implements a binary operator by an intrinsic.
#[cfg(target_arch = "x86_64")]
macro_rules! operators {
    ($vector:ident: $($operator:ident $method:ident $intrinsic:ident),*) => {
        $(impl std::ops::$operator for $vector {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: `self` exists, so the CPU has its level.
                Self(unsafe { $intrinsic(self.0, other.0) })
            }
        })*
    };
}

/// Implements negation, and arithmetic with a constant.
macro_rules! derived_operators {
    ($generics:tt $vector:ty) => {
        derived_operators!($generics $vector, Add add);
        derived_operators!($generics $vector, Sub sub);
        derived_operators!($generics $vector, Mul mul);
        derived_operators!($generics $vector, Div div);
        derived_operators!($generics $vector, Neg);
    };
    ([$($generics:tt)*] $vector:ty, Neg) => {
        impl<$($generics)*> std::ops::Neg for $vector {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                self ^ self.constant(-0.0)
            }
        }
    };
    ([$($generics:tt)*] $vector:ty, $operator:ident $method:ident) => {
        impl<$($generics)*> std::ops::$operator<f64> for $vector {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                std::ops::$operator::$method(self, self.constant(other))
            }
        }
    };
}

/// Defines methods whose bodies are intrinsics.
#[cfg(target_arch = "x86_64")]
macro_rules! intrinsics {
    ($(fn $name:ident($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {
        $(#[inline(always)]
        fn $name($($parameters)*) $(-> $result)? {
            // SAFETY: an argument is a vector or a mask of this level, so the CPU has it.
            unsafe { $body }
        })*
    };
    ($(unsafe fn $name:ident($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {
        $(#[inline(always)]
        unsafe fn $name($($parameters)*) $(-> $result)? {
            // SAFETY: the caller vouches for the CPU and the memory.
            unsafe { $body }
        })*
    };
}

use derived_operators;
#[cfg(target_arch = "x86_64")]
use {intrinsics, operators};

/// Asks for the memory at any address to be brought to the second-level cache.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
}
