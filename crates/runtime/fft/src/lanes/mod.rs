//! The shuffles between complex numbers in memory and vectors of their parts.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "aarch64")]
mod neon;

use hlolift_math::simd::{Array, Float, Vector};
#[cfg(target_arch = "x86_64")]
pub(crate) use hlolift_math::simd::{F32x8, F64x4};

use crate::point::{Point, inlined};

/// On another architecture, plans for AVX2 are only sketched, which takes no more than the number of lanes.
#[cfg(not(target_arch = "x86_64"))]
pub(crate) type F32x8 = Array<f32, 8, true>;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) type F64x4 = Array<f64, 4, true>;

/// The most lanes of a vector.
pub(crate) const WIDEST: usize = 8;

/// A vector that transforms are computed in.
pub(crate) trait Lanes: Vector {
    /// A scalar with the same arithmetic.
    type One: Lanes<Element = Self::Element>;
    /// Which of some neighbouring sequences each lane holds. Reversing the lanes reverses the sequences.
    const ORDER: [usize; WIDEST] = [0, 1, 2, 3, 4, 5, 6, 7];

    /// Runs a kernel as a function of its own, with the instructions of this level. It must be `#[inline(always)]`.
    ///
    /// # Safety
    /// The machine has the level.
    #[inline(never)]
    unsafe fn enter(kernel: impl FnOnce()) {
        kernel();
    }

    /// # Safety
    /// The machine has the level, and a point for each lane is readable.
    unsafe fn load_points(from: *const Point<Self::Element>) -> Point<Self>;

    /// # Safety
    /// A point for each lane is writable.
    unsafe fn store_points(point: Point<Self>, to: *mut Point<Self::Element>);

    /// Transposes the square of the first [`Vector::LANES`] vectors.
    fn transpose(square: &mut [Self; WIDEST]);

    fn reversed(self) -> Self;
}

impl<T: Float, const N: usize, const FUSED: bool> Lanes for Array<T, N, FUSED> {
    type One = Array<T, 1, FUSED>;

    inlined! {
        unsafe fn load_points(from: *const Point<T>) -> Point<Self> {
            // SAFETY: the contract is the caller's.
            let points = unsafe { from.cast::<[Point<T>; N]>().read() };
            Point { re: Self(points.map(|it| it.re)), im: Self(points.map(|it| it.im)) }
        }

        unsafe fn store_points(point: Point<Self>, to: *mut Point<T>) {
            let points: [_; N] = std::array::from_fn(|lane| Point { re: point.re.0[lane], im: point.im.0[lane] });
            // SAFETY: the contract is the caller's.
            unsafe { to.cast::<[Point<T>; N]>().write(points) }
        }

        fn transpose(square: &mut [Self; WIDEST]) {
            let rows = *square;
            for (column, vector) in square[..N].iter_mut().enumerate() {
                *vector = Self(std::array::from_fn(|row| rows[row].0[column]));
            }
        }

        fn reversed(mut self) -> Self {
            self.0.reverse();
            self
        }
    }
}
