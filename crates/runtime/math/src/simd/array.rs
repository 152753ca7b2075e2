//! Vectors as plain arrays, which the Rust compiler maps to the target's own registers.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Sub};

use super::{Float, Vector, derived_operators};

/// Whether the compilation target guarantees a fused multiply-add.
pub(crate) const NATIVE_FMA: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

/// The portable vector of `f32`.
pub type Portable32 = Array<f32, 4, NATIVE_FMA>;
/// The portable vector of `f64`.
pub type Portable64 = Array<f64, 2, NATIVE_FMA>;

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
    ($($operator:ident $method:ident |$x:ident, $y:ident| $value:expr;)*) => {
        $(impl<T: Float, const N: usize, const FUSED: bool> $operator for Array<T, N, FUSED> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                lanes!(i => {
                    let ($x, $y) = (self.0[i], other.0[i]);
                    $value
                })
            }
        })*
    };
}

operators! {
    Add add |x, y| x + y;
    Sub sub |x, y| x - y;
    Mul mul |x, y| x * y;
    Div div |x, y| x / y;
    BitAnd bitand |x, y| T::with_bits(x.bits() & y.bits());
    BitOr bitor |x, y| T::with_bits(x.bits() | y.bits());
    BitXor bitxor |x, y| T::with_bits(x.bits() ^ y.bits());
}
derived_operators!([T: Float, const N: usize, const FUSED: bool] Array<T, N, FUSED>);

impl<T: Float, const N: usize, const FUSED: bool> Vector for Array<T, N, FUSED> {
    type Element = T;
    type Mask = Self;
    const LANES: usize = N;
    const FUSED: bool = FUSED;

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
    fn sqrt(self) -> Self {
        lanes!(i => self.0[i].root())
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        lanes!(i => if self.0[i] < other.0[i] { self.0[i] } else { other.0[i] })
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        lanes!(i => if self.0[i] > other.0[i] { self.0[i] } else { other.0[i] })
    }
    #[inline(always)]
    fn sum(self) -> T {
        self.0[1..].iter().fold(self.0[0], |sum, &value| sum + value)
    }

    #[inline(always)]
    fn less(self, other: Self) -> Self {
        lanes!(i => T::with_bits(u64::from(self.0[i] < other.0[i]).wrapping_neg()))
    }
    #[inline(always)]
    fn equal(self, other: Self) -> Self {
        lanes!(i => T::with_bits(u64::from(self.0[i] == other.0[i]).wrapping_neg()))
    }
    #[inline(always)]
    fn select(mask: Self, yes: Self, no: Self) -> Self {
        no ^ (mask & (yes ^ no))
    }
    #[inline(always)]
    fn bitmask(mask: Self) -> u32 {
        mask.0.iter().rev().fold(0, |bits, lane| bits << 1 | (lane.bits() & 1) as u32)
    }

    #[inline(always)]
    fn add_bits(self, other: Self) -> Self {
        lanes!(i => T::with_bits(self.0[i].bits().wrapping_add(other.0[i].bits())))
    }
    #[inline(always)]
    fn shift_left(self, count: u32) -> Self {
        lanes!(i => T::with_bits(self.0[i].bits() << count))
    }
    #[inline(always)]
    fn shift_right(self, count: u32) -> Self {
        lanes!(i => T::with_bits(self.0[i].bits() >> count))
    }
}
