//! Vectors of 256 bits.

use std::arch::x86_64::*;

use super::{Vector, derived_operators, intrinsics, operators};

/// 8 lanes of `f32`, at [`Cpu::Avx2`](crate::Cpu).
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct F32x8(pub(super) __m256);

operators!(F32x8: Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps);
operators!(F32x8: BitAnd bitand _mm256_and_ps, BitOr bitor _mm256_or_ps, BitXor bitxor _mm256_xor_ps);
derived_operators!([] F32x8);

impl Vector for F32x8 {
    type Element = f32;
    type Mask = Self;
    const LANES: usize = 8;
    const FUSED: bool = true;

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
        fn sqrt(self) -> Self { Self(_mm256_sqrt_ps(self.0)) }
        fn min(self, other: Self) -> Self { Self(_mm256_min_ps(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm256_max_ps(self.0, other.0)) }
        fn sum(self) -> f32 {
            let half = _mm_add_ps(_mm256_castps256_ps128(self.0), _mm256_extractf128_ps::<1>(self.0));
            let pair = _mm_add_ps(half, _mm_movehl_ps(half, half));
            _mm_cvtss_f32(_mm_add_ss(pair, _mm_movehdup_ps(pair)))
        }
        fn less(self, other: Self) -> Self { Self(_mm256_cmp_ps::<_CMP_LT_OQ>(self.0, other.0)) }
        fn equal(self, other: Self) -> Self { Self(_mm256_cmp_ps::<_CMP_EQ_OQ>(self.0, other.0)) }
        fn select(mask: Self, yes: Self, no: Self) -> Self { Self(_mm256_blendv_ps(no.0, yes.0, mask.0)) }
        fn bitmask(mask: Self) -> u32 { _mm256_movemask_ps(mask.0) as u32 }
        fn add_bits(self, other: Self) -> Self {
            Self(_mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(self.0), _mm256_castps_si256(other.0))))
        }
        fn shift_left(self, count: u32) -> Self {
            Self(_mm256_castsi256_ps(_mm256_sll_epi32(_mm256_castps_si256(self.0), _mm_cvtsi32_si128(count as i32))))
        }
        fn shift_right(self, count: u32) -> Self {
            Self(_mm256_castsi256_ps(_mm256_srl_epi32(_mm256_castps_si256(self.0), _mm_cvtsi32_si128(count as i32))))
        }
    }
}

/// 4 lanes of `f64`, at [`Cpu::Avx2`](crate::Cpu).
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct F64x4(pub(super) __m256d);

operators!(F64x4: Add add _mm256_add_pd, Sub sub _mm256_sub_pd, Mul mul _mm256_mul_pd, Div div _mm256_div_pd);
operators!(F64x4: BitAnd bitand _mm256_and_pd, BitOr bitor _mm256_or_pd, BitXor bitxor _mm256_xor_pd);
derived_operators!([] F64x4);

impl Vector for F64x4 {
    type Element = f64;
    type Mask = Self;
    const LANES: usize = 4;
    const FUSED: bool = true;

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
        fn sqrt(self) -> Self { Self(_mm256_sqrt_pd(self.0)) }
        fn min(self, other: Self) -> Self { Self(_mm256_min_pd(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm256_max_pd(self.0, other.0)) }
        fn sum(self) -> f64 {
            let half = _mm_add_pd(_mm256_castpd256_pd128(self.0), _mm256_extractf128_pd::<1>(self.0));
            _mm_cvtsd_f64(_mm_add_sd(half, _mm_unpackhi_pd(half, half)))
        }
        fn less(self, other: Self) -> Self { Self(_mm256_cmp_pd::<_CMP_LT_OQ>(self.0, other.0)) }
        fn equal(self, other: Self) -> Self { Self(_mm256_cmp_pd::<_CMP_EQ_OQ>(self.0, other.0)) }
        fn select(mask: Self, yes: Self, no: Self) -> Self { Self(_mm256_blendv_pd(no.0, yes.0, mask.0)) }
        fn bitmask(mask: Self) -> u32 { _mm256_movemask_pd(mask.0) as u32 }
        fn add_bits(self, other: Self) -> Self {
            Self(_mm256_castsi256_pd(_mm256_add_epi64(_mm256_castpd_si256(self.0), _mm256_castpd_si256(other.0))))
        }
        fn shift_left(self, count: u32) -> Self {
            Self(_mm256_castsi256_pd(_mm256_sll_epi64(_mm256_castpd_si256(self.0), _mm_cvtsi32_si128(count as i32))))
        }
        fn shift_right(self, count: u32) -> Self {
            Self(_mm256_castsi256_pd(_mm256_srl_epi64(_mm256_castpd_si256(self.0), _mm_cvtsi32_si128(count as i32))))
        }
    }
}

/// The mask of the first `count` words of 32 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn first(count: usize) -> __m256i {
    _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
}
