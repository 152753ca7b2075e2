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
#[cfg(target_arch = "aarch64")]
mod neon;
mod sum;

use std::fmt::Debug;
use std::ops::{Add, Div, Mul, Neg, Sub};

pub use array::Array;
pub(crate) use array::NATIVE_FMA;
#[cfg(target_arch = "x86_64")]
pub use avx2::{F32x8, F64x4};
#[cfg(target_arch = "x86_64")]
pub use avx512::{F32x16, F64x8};
#[cfg(target_arch = "aarch64")]
pub use neon::{F32x4, F64x2};
pub use sum::{BLOCK, LongSum, carry};

/// 4 lanes of `f32`, on any processor.
#[cfg(not(target_arch = "aarch64"))]
pub type F32x4 = Array<f32, 4, NATIVE_FMA>;
/// 2 lanes of `f64`, on any processor.
#[cfg(not(target_arch = "aarch64"))]
pub type F64x2 = Array<f64, 2, NATIVE_FMA>;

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

/// A register of floats. An `f64` factor is a constant, rounded to the element type.
pub trait Vector:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Mul<f64, Output = Self> + Neg<Output = Self>
{
    /// The type of a lane.
    type Element: Float;
    /// The number of lanes, at most 16.
    const LANES: usize;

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
    /// The sum of the lanes.
    fn sum(self) -> Self::Element;
    /// `other` in the lanes that are NaN.
    fn unless_nan(self, other: Self) -> Self;

    /// `value` in every lane.
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        // SAFETY: `self` exists, so the CPU has its level.
        unsafe { Self::splat(Float::narrow(value)) }
    }
}

/// Defines a vector that is one register, with its operators.
macro_rules! vector {
    ($(#[$doc:meta])* $vector:ident($register:ty), $add:ident, $sub:ident, $mul:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        #[repr(transparent)]
        pub struct $vector($register);

        vector!($vector: Add add $add, Sub sub $sub, Mul mul $mul);

        impl std::ops::Mul<f64> for $vector {
            type Output = Self;
            #[inline(always)]
            fn mul(self, factor: f64) -> Self {
                self * self.constant(factor)
            }
        }

        impl std::ops::Neg for $vector {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                self * -1.0
            }
        }
    };
    ($vector:ident: $($operator:ident $method:ident $intrinsic:ident),*) => {
        $(impl std::ops::$operator for $vector {
            type Output = Self;
            intrinsics! {
                fn $method(self, other: Self) -> Self { Self($intrinsic(self.0, other.0)) }
            }
        })*
    };
}

/// Defines methods whose bodies are intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {
        $(#[inline(always)]
        fn $name($($parameters)*) $(-> $result)? {
            // SAFETY: an argument is a vector of this level, so the CPU has it.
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

use {intrinsics, vector};

/// Asks for the memory at any address to be brought to the second-level cache.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
