//! The instructions of AVX2 and AVX-512 that stand in for steps of the math kernels.

use std::arch::x86_64::*;

use super::{F32x8, F32x16, F64x4, F64x8, Vector, intrinsics};
use crate::lanes::Lanes;

/// Makes `getmant` give NaN for a negative number, and 1 for either zero.
const POSITIVE_ONLY: i32 = 3;

/// Reads the `index`th 128 bits of `words` 32-bit words, with zeros past their end.
#[inline(always)]
unsafe fn load_piece(from: *const f32, words: usize, index: usize) -> __m128 {
    #[repr(C, packed(4))]
    struct Unaligned(__m128);

    // SAFETY: only words below `words` are read. Being volatile keeps the pieces from merging into one load.
    unsafe {
        let from = from.wrapping_add(4 * index);
        match words.saturating_sub(4 * index) {
            4.. => from.cast::<Unaligned>().read_volatile().0,
            0 => _mm_setzero_ps(),
            1 => _mm_load_ss(from),
            left => {
                let pair = _mm_castsi128_ps(_mm_loadu_si64(from.cast()));
                if left == 2 { pair } else { _mm_movelh_ps(pair, _mm_load_ss(from.add(2))) }
            }
        }
    }
}

/// Writes the `index`th 128 bits of `words` 32-bit words, as far as they go.
#[inline(always)]
unsafe fn store_piece(to: *mut f32, words: usize, index: usize, piece: __m128) {
    // SAFETY: only words below `words` are written.
    unsafe {
        let to = to.wrapping_add(4 * index);
        match words.saturating_sub(4 * index) {
            4.. => _mm_storeu_ps(to, piece),
            0 => {}
            1 => _mm_store_ss(to, piece),
            left => {
                _mm_storeu_si64(to.cast(), _mm_castps_si128(piece));
                if left == 3 {
                    _mm_store_ss(to.add(2), _mm_movehl_ps(piece, piece));
                }
            }
        }
    }
}

/// Moves `f64` lanes as pairs of `f32` lanes.
macro_rules! move_as_words {
    ($words:ident, $from_words:ident, $to_words:ident) => {
        intrinsics! {
            unsafe fn load_recent(from: *const f64, count: usize) -> Self {
                Self($from_words($words::load_recent(from.cast(), 2 * count).0))
            }
            unsafe fn store_urgent(self, to: *mut f64, count: usize) {
                $words($to_words(self.0)).store_urgent(to.cast(), 2 * count)
            }
        }
    };
}

impl Lanes for F32x8 {
    intrinsics! {
        unsafe fn load_recent(from: *const f32, count: usize) -> Self {
            Self(_mm256_setr_m128(load_piece(from, count, 0), load_piece(from, count, 1)))
        }
        unsafe fn store_urgent(self, to: *mut f32, count: usize) {
            store_piece(to, count, 0, _mm256_castps256_ps128(self.0));
            store_piece(to, count, 1, _mm256_extractf128_ps::<1>(self.0));
        }
    }

    intrinsics! {
        fn lookup(self, table: &[f32; 16]) -> Self {
            let index = _mm256_castps_si256(self.0);
            let low = _mm256_permutevar8x32_ps(_mm256_loadu_ps(table.as_ptr()), index);
            let high = _mm256_permutevar8x32_ps(_mm256_loadu_ps(table[8..].as_ptr()), index);
            Self(_mm256_blendv_ps(low, high, self.shift_left(28).0))
        }
    }
}

impl Lanes for F64x4 {
    move_as_words!(F32x8, _mm256_castps_pd, _mm256_castpd_ps);
}

impl Lanes for F32x16 {
    const QUICK_TABLES: bool = true;

    intrinsics! {
        unsafe fn load_recent(from: *const f32, count: usize) -> Self {
            let low = _mm512_zextps256_ps512(F32x8::load_recent(from, count).0);
            Self(if count > 8 { _mm512_insertf32x8::<1>(low, F32x8::load_recent(from.add(8), count - 8).0) } else { low })
        }
        unsafe fn store_urgent(self, to: *mut f32, count: usize) {
            F32x8(_mm512_castps512_ps256(self.0)).store_urgent(to, count);
            if count > 8 {
                F32x8(_mm512_extractf32x8_ps::<1>(self.0)).store_urgent(to.add(8), count - 8);
            }
        }
    }

    intrinsics! {
        fn lookup(self, table: &[f32; 16]) -> Self {
            Self(_mm512_permutexvar_ps(_mm512_castps_si512(self.0), _mm512_loadu_ps(table.as_ptr())))
        }
        fn scale(self, exponent: Self) -> Self { Self(_mm512_scalef_ps(self.0, exponent.0)) }
        fn split(self) -> (Self, Self) {
            let mantissa = _mm512_getmant_ps::<_MM_MANT_NORM_P75_1P5, POSITIVE_ONLY>(self.0);
            (Self(mantissa), Self(_mm512_getexp_ps(self.0)) - Self(_mm512_getexp_ps(mantissa)))
        }
        fn rsqrt(self) -> Self { refine_rsqrt(self, Self(_mm512_rsqrt14_ps(self.0)), &[0.5]) }
        fn is_even(self) -> __mmask16 { _mm512_testn_epi32_mask(_mm512_castps_si512(self.0), _mm512_set1_epi32(1)) }
    }
}

impl Lanes for F64x8 {
    const QUICK_TABLES: bool = true;

    move_as_words!(F32x16, _mm512_castps_pd, _mm512_castpd_ps);

    intrinsics! {
        fn lookup(self, table: &[f64; 16]) -> Self {
            let (low, high) = (_mm512_loadu_pd(table.as_ptr()), _mm512_loadu_pd(table[8..].as_ptr()));
            Self(_mm512_permutex2var_pd(low, _mm512_castpd_si512(self.0), high))
        }
        fn scale(self, exponent: Self) -> Self { Self(_mm512_scalef_pd(self.0, exponent.0)) }
        fn split(self) -> (Self, Self) {
            let mantissa = _mm512_getmant_pd::<_MM_MANT_NORM_P75_1P5, POSITIVE_ONLY>(self.0);
            (Self(mantissa), Self(_mm512_getexp_pd(self.0)) - Self(_mm512_getexp_pd(mantissa)))
        }
        fn rsqrt(self) -> Self { refine_rsqrt(self, Self(_mm512_rsqrt14_pd(self.0)), &[0.5, 0.375, 0.3125]) }
        fn is_even(self) -> __mmask8 { _mm512_testn_epi64_mask(_mm512_castpd_si512(self.0), _mm512_set1_epi64(1)) }
    }
}

/// Multiplies an estimate by the series of `(1 - e)^(-1/2)`, where `e = 1 - x estimate^2`.
#[inline(always)]
fn refine_rsqrt<V: Lanes>(x: V, estimate: V, series: &[f64]) -> V {
    let error = (-x * estimate).mul_add(estimate, x.constant(1.0));
    // At zero and infinity the error is NaN, and the estimate is exact.
    V::select(error.equal(error), (estimate * error).mul_add(error.polynomial(series), estimate), estimate)
}
