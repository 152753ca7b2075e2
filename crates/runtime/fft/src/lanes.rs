//! The shuffles between complex numbers in memory and vectors of their parts.

use hlolift_math::simd::{Array, Float, Vector};

use crate::point::{Point, inlined};

/// The most lanes of a vector.
pub(crate) const WIDEST: usize = 8;

/// A vector that transforms are computed in.
pub(crate) trait Lanes: Vector {
    /// A scalar with the same arithmetic.
    type One: Lanes<Element = Self::Element>;
    /// Which of some neighbouring sequences each lane holds. Reversing the lanes reverses the sequences.
    const ORDER: [usize; WIDEST];

    /// Runs a kernel as a function of its own, with the instructions of this level. It must be `#[inline(always)]`.
    ///
    /// # Safety
    /// The machine has the level.
    unsafe fn enter(kernel: impl FnOnce());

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
    const ORDER: [usize; WIDEST] = [0, 1, 2, 3, 4, 5, 6, 7];

    #[inline(never)]
    unsafe fn enter(kernel: impl FnOnce()) {
        kernel();
    }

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

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use hlolift_math::simd::{F32x8, F64x4};

    use super::*;

    // SAFETY, of every block below: a vector wraps its register transparently, and either one exists, which proves
    // the level, or the caller vouches for that and for the memory.
    #[expect(clippy::undocumented_unsafe_blocks, clippy::missing_transmute_annotations, reason = "see above")]
    impl Lanes for F32x8 {
        type One = Array<f32, 1, true>;
        // No shuffle then crosses the halves of a register.
        const ORDER: [usize; WIDEST] = [0, 1, 4, 5, 2, 3, 6, 7];

        #[inline(never)]
        #[target_feature(enable = "avx2,fma")]
        unsafe fn enter(kernel: impl FnOnce()) {
            kernel();
        }

        inlined! {
            unsafe fn load_points(from: *const Point<f32>) -> Point<Self> {
                unsafe {
                    let (a, b) = (_mm256_loadu_ps(from.cast()), _mm256_loadu_ps(from.add(4).cast()));
                    transmute([_mm256_shuffle_ps::<0x88>(a, b), _mm256_shuffle_ps::<0xdd>(a, b)])
                }
            }

            unsafe fn store_points(point: Point<Self>, to: *mut Point<f32>) {
                unsafe {
                    let [re, im]: [__m256; 2] = transmute(point);
                    _mm256_storeu_ps(to.cast(), _mm256_unpacklo_ps(re, im));
                    _mm256_storeu_ps(to.add(4).cast(), _mm256_unpackhi_ps(re, im));
                }
            }

            fn transpose(square: &mut [Self; WIDEST]) {
                unsafe {
                    let mut rows: [__m256; 8] = transmute(*square);
                    for [a, b, c, d] in rows.as_chunks_mut().0 {
                        let (low, high) = (_mm256_unpacklo_ps(*a, *b), _mm256_unpackhi_ps(*a, *b));
                        let (next_low, next_high) = (_mm256_unpacklo_ps(*c, *d), _mm256_unpackhi_ps(*c, *d));
                        (*a, *b) = (_mm256_shuffle_ps::<0x44>(low, next_low), _mm256_shuffle_ps::<0xee>(low, next_low));
                        (*c, *d) = (_mm256_shuffle_ps::<0x44>(high, next_high), _mm256_shuffle_ps::<0xee>(high, next_high));
                    }
                    for row in 0..4 {
                        square[row] = transmute(_mm256_permute2f128_ps::<0x20>(rows[row], rows[row + 4]));
                        square[row + 4] = transmute(_mm256_permute2f128_ps::<0x31>(rows[row], rows[row + 4]));
                    }
                }
            }

            fn reversed(self) -> Self {
                unsafe { transmute(_mm256_permutevar8x32_ps(transmute(self), _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0))) }
            }
        }
    }

    #[expect(clippy::undocumented_unsafe_blocks, clippy::missing_transmute_annotations, reason = "see above")]
    impl Lanes for F64x4 {
        type One = Array<f64, 1, true>;
        const ORDER: [usize; WIDEST] = [0, 2, 1, 3, 0, 0, 0, 0];

        #[inline(never)]
        #[target_feature(enable = "avx2,fma")]
        unsafe fn enter(kernel: impl FnOnce()) {
            kernel();
        }

        inlined! {
            unsafe fn load_points(from: *const Point<f64>) -> Point<Self> {
                unsafe {
                    let (a, b) = (_mm256_loadu_pd(from.cast()), _mm256_loadu_pd(from.add(2).cast()));
                    transmute([_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)])
                }
            }

            unsafe fn store_points(point: Point<Self>, to: *mut Point<f64>) {
                unsafe {
                    let [re, im]: [__m256d; 2] = transmute(point);
                    _mm256_storeu_pd(to.cast(), _mm256_unpacklo_pd(re, im));
                    _mm256_storeu_pd(to.add(2).cast(), _mm256_unpackhi_pd(re, im));
                }
            }

            fn transpose(square: &mut [Self; WIDEST]) {
                unsafe {
                    let [a, b, c, d, ..]: [__m256d; 8] = transmute(*square);
                    let low = [_mm256_unpacklo_pd(a, b), _mm256_unpacklo_pd(c, d)];
                    let high = [_mm256_unpackhi_pd(a, b), _mm256_unpackhi_pd(c, d)];
                    square[0] = transmute(_mm256_permute2f128_pd::<0x20>(low[0], low[1]));
                    square[1] = transmute(_mm256_permute2f128_pd::<0x20>(high[0], high[1]));
                    square[2] = transmute(_mm256_permute2f128_pd::<0x31>(low[0], low[1]));
                    square[3] = transmute(_mm256_permute2f128_pd::<0x31>(high[0], high[1]));
                }
            }

            fn reversed(self) -> Self {
                unsafe { transmute(_mm256_permute4x64_pd::<0x1b>(transmute(self))) }
            }
        }
    }
}
