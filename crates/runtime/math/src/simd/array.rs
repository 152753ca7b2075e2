//! Vectors as plain arrays, which the Rust compiler maps to the target's own registers.

use std::ops::{Add, Mul, Neg, Sub};

use super::{Float, Vector};

/// Whether the compilation target guarantees a fused multiply-add.
pub(crate) const NATIVE_FMA: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

/// `N` lanes of `T`, on any CPU.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Array<T, const N: usize, const FUSED: bool>(pub [T; N]);

/// Builds an array lane by lane, in a loop that is cheap even without optimisation.
macro_rules! lanes {
    ($lane:ident => $value:expr) => {{
        let mut lanes = [T::default(); N];
        let mut $lane = 0;
        while $lane < N {
            lanes[$lane] = $value;
            $lane += 1;
        }
        Self(lanes)
    }};
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {
        $(impl<T: Float, const N: usize, const FUSED: bool> $operator for Array<T, N, FUSED> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                lanes!(i => self.0[i].$method(other.0[i]))
            }
        })*
    };
}

operators!(Add add, Sub sub, Mul mul);

impl<T: Float, const N: usize, const FUSED: bool> Mul<f64> for Array<T, N, FUSED> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        self * self.constant(factor)
    }
}

impl<T: Float, const N: usize, const FUSED: bool> Neg for Array<T, N, FUSED> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        lanes!(i => -self.0[i])
    }
}

impl<T: Float, const N: usize, const FUSED: bool> Vector for Array<T, N, FUSED> {
    type Element = T;
    const LANES: usize = N;

    #[inline(always)]
    unsafe fn splat(value: T) -> Self {
        Self([value; N])
    }
    #[inline(always)]
    unsafe fn load(from: *const T) -> Self {
        // SAFETY: the caller vouches for `N` elements.
        unsafe { from.cast::<Self>().read_unaligned() }
    }
    #[inline(always)]
    unsafe fn load_first(from: *const T, count: usize) -> Self {
        // SAFETY: the caller vouches for `count` elements.
        lanes!(i => if i < count { unsafe { from.add(i).read() } } else { T::default() })
    }
    #[inline(always)]
    unsafe fn store(self, to: *mut T) {
        // SAFETY: the caller vouches for `N` elements.
        unsafe { to.cast::<Self>().write(self) }
    }
    #[inline(always)]
    unsafe fn store_first(self, to: *mut T, count: usize) {
        for (i, value) in self.0.into_iter().enumerate() {
            if i < count {
                // SAFETY: the caller vouches for `count` elements.
                unsafe { to.add(i).write(value) }
            }
        }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        if FUSED { lanes!(i => self.0[i].fused(factor.0[i], addend.0[i])) } else { self * factor + addend }
    }
    #[inline(always)]
    fn sum(self) -> T {
        self.0[1..].iter().fold(self.0[0], |sum, &value| sum + value)
    }
    #[inline(always)]
    fn unless_nan(self, other: Self) -> Self {
        lanes!(i => if self.0[i].widen().is_nan() { other.0[i] } else { self.0[i] })
    }
}
