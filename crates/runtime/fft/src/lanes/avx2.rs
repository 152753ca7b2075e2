//! The shuffles of AVX2.

use std::arch::x86_64::*;
use std::mem::transmute;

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
