//! Vectors of 256 bits.

use std::arch::x86_64::*;

use super::{Vector, intrinsics, vector};

vector! {
    /// 8 lanes of `f32`, at [`Cpu::Avx2`](crate::Cpu).
    F32x8(__m256), _mm256_add_ps, _mm256_sub_ps, _mm256_mul_ps
}

impl Vector for F32x8 {
    type Element = f32;
    const LANES: usize = 8;

    intrinsics! {
        unsafe fn splat(value: f32) -> Self { Self(_mm256_set1_ps(value)) }
        unsafe fn load(from: *const f32) -> Self { Self(_mm256_loadu_ps(from)) }
        unsafe fn load_first(from: *const f32, count: usize) -> Self {
            Self(_mm256_maskload_ps(from, first(count)))
        }
        unsafe fn store(self, to: *mut f32) { _mm256_storeu_ps(to, self.0) }
        unsafe fn store_first(self, to: *mut f32, count: usize) {
            _mm256_maskstore_ps(to, first(count), self.0)
        }
    }

    intrinsics! {
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(_mm256_fmadd_ps(self.0, factor.0, addend.0)) }
        fn sum(self) -> f32 {
            let half = _mm_add_ps(_mm256_castps256_ps128(self.0), _mm256_extractf128_ps::<1>(self.0));
            let pair = _mm_add_ps(half, _mm_movehl_ps(half, half));
            _mm_cvtss_f32(_mm_add_ss(pair, _mm_movehdup_ps(pair)))
        }
        fn unless_nan(self, other: Self) -> Self {
            Self(_mm256_blendv_ps(other.0, self.0, _mm256_cmp_ps::<_CMP_EQ_OQ>(self.0, self.0)))
        }
    }
}

vector! {
    /// 4 lanes of `f64`, at [`Cpu::Avx2`](crate::Cpu).
    F64x4(__m256d), _mm256_add_pd, _mm256_sub_pd, _mm256_mul_pd
}

impl Vector for F64x4 {
    type Element = f64;
    const LANES: usize = 4;

    intrinsics! {
        unsafe fn splat(value: f64) -> Self { Self(_mm256_set1_pd(value)) }
        unsafe fn load(from: *const f64) -> Self { Self(_mm256_loadu_pd(from)) }
        unsafe fn load_first(from: *const f64, count: usize) -> Self {
            Self(_mm256_maskload_pd(from, first(2 * count)))
        }
        unsafe fn store(self, to: *mut f64) { _mm256_storeu_pd(to, self.0) }
        unsafe fn store_first(self, to: *mut f64, count: usize) {
            _mm256_maskstore_pd(to, first(2 * count), self.0)
        }
    }

    intrinsics! {
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(_mm256_fmadd_pd(self.0, factor.0, addend.0)) }
        fn sum(self) -> f64 {
            let half = _mm_add_pd(_mm256_castpd256_pd128(self.0), _mm256_extractf128_pd::<1>(self.0));
            _mm_cvtsd_f64(_mm_add_sd(half, _mm_unpackhi_pd(half, half)))
        }
        fn unless_nan(self, other: Self) -> Self {
            Self(_mm256_blendv_pd(other.0, self.0, _mm256_cmp_pd::<_CMP_EQ_OQ>(self.0, self.0)))
        }
    }
}

/// The mask of the first `count` words of 32 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn first(count: usize) -> __m256i {
    _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
}
