//! Vectors of 512 bits.

use std::arch::x86_64::*;

use super::{Vector, derived_operators, intrinsics, operators};

/// 16 lanes of `f32`, at [`Cpu::Avx512`](crate::Cpu).
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct F32x16(pub(super) __m512);

operators!(F32x16: Add add _mm512_add_ps, Sub sub _mm512_sub_ps, Mul mul _mm512_mul_ps, Div div _mm512_div_ps);
operators!(F32x16: BitAnd bitand _mm512_and_ps, BitOr bitor _mm512_or_ps, BitXor bitxor _mm512_xor_ps);
derived_operators!([] F32x16);

impl Vector for F32x16 {
    type Element = f32;
    type Mask = __mmask16;
    const LANES: usize = 16;
    const FUSED: bool = true;

    intrinsics! {
        unsafe fn splat(value: f32) -> Self { Self(_mm512_set1_ps(value)) }
        unsafe fn load(from: *const f32) -> Self { Self(_mm512_loadu_ps(from)) }
        unsafe fn load_first(from: *const f32, count: usize) -> Self {
            Self(_mm512_maskz_loadu_ps(first(count) as __mmask16, from))
        }
        unsafe fn store(self, to: *mut f32) { _mm512_storeu_ps(to, self.0) }
        unsafe fn store_first(self, to: *mut f32, count: usize) {
            _mm512_mask_storeu_ps(to, first(count) as __mmask16, self.0)
        }
    }

    intrinsics! {
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(_mm512_fmadd_ps(self.0, factor.0, addend.0)) }
        fn sqrt(self) -> Self { Self(_mm512_sqrt_ps(self.0)) }
        fn min(self, other: Self) -> Self { Self(_mm512_min_ps(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm512_max_ps(self.0, other.0)) }
        fn sum(self) -> f32 { _mm512_reduce_add_ps(self.0) }
        fn less(self, other: Self) -> __mmask16 { _mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.0, other.0) }
        fn equal(self, other: Self) -> __mmask16 { _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(self.0, other.0) }
        fn select(mask: __mmask16, yes: Self, no: Self) -> Self { Self(_mm512_mask_blend_ps(mask, no.0, yes.0)) }
        fn add_bits(self, other: Self) -> Self {
            Self(_mm512_castsi512_ps(_mm512_add_epi32(_mm512_castps_si512(self.0), _mm512_castps_si512(other.0))))
        }
        fn shift_left(self, count: u32) -> Self {
            Self(_mm512_castsi512_ps(_mm512_sll_epi32(_mm512_castps_si512(self.0), _mm_cvtsi32_si128(count as i32))))
        }
        fn shift_right(self, count: u32) -> Self {
            Self(_mm512_castsi512_ps(_mm512_srl_epi32(_mm512_castps_si512(self.0), _mm_cvtsi32_si128(count as i32))))
        }
    }

    #[inline(always)]
    fn bitmask(mask: __mmask16) -> u32 {
        mask.into()
    }
}

/// 8 lanes of `f64`, at [`Cpu::Avx512`](crate::Cpu).
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct F64x8(pub(super) __m512d);

operators!(F64x8: Add add _mm512_add_pd, Sub sub _mm512_sub_pd, Mul mul _mm512_mul_pd, Div div _mm512_div_pd);
operators!(F64x8: BitAnd bitand _mm512_and_pd, BitOr bitor _mm512_or_pd, BitXor bitxor _mm512_xor_pd);
derived_operators!([] F64x8);

impl Vector for F64x8 {
    type Element = f64;
    type Mask = __mmask8;
    const LANES: usize = 8;
    const FUSED: bool = true;

    intrinsics! {
        unsafe fn splat(value: f64) -> Self { Self(_mm512_set1_pd(value)) }
        unsafe fn load(from: *const f64) -> Self { Self(_mm512_loadu_pd(from)) }
        unsafe fn load_first(from: *const f64, count: usize) -> Self {
            Self(_mm512_maskz_loadu_pd(first(count) as __mmask8, from))
        }
        unsafe fn store(self, to: *mut f64) { _mm512_storeu_pd(to, self.0) }
        unsafe fn store_first(self, to: *mut f64, count: usize) {
            _mm512_mask_storeu_pd(to, first(count) as __mmask8, self.0)
        }
    }

    intrinsics! {
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(_mm512_fmadd_pd(self.0, factor.0, addend.0)) }
        fn sqrt(self) -> Self { Self(_mm512_sqrt_pd(self.0)) }
        fn min(self, other: Self) -> Self { Self(_mm512_min_pd(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm512_max_pd(self.0, other.0)) }
        fn sum(self) -> f64 { _mm512_reduce_add_pd(self.0) }
        fn less(self, other: Self) -> __mmask8 { _mm512_cmp_pd_mask::<_CMP_LT_OQ>(self.0, other.0) }
        fn equal(self, other: Self) -> __mmask8 { _mm512_cmp_pd_mask::<_CMP_EQ_OQ>(self.0, other.0) }
        fn select(mask: __mmask8, yes: Self, no: Self) -> Self { Self(_mm512_mask_blend_pd(mask, no.0, yes.0)) }
        fn add_bits(self, other: Self) -> Self {
            Self(_mm512_castsi512_pd(_mm512_add_epi64(_mm512_castpd_si512(self.0), _mm512_castpd_si512(other.0))))
        }
        fn shift_left(self, count: u32) -> Self {
            Self(_mm512_castsi512_pd(_mm512_sll_epi64(_mm512_castpd_si512(self.0), _mm_cvtsi32_si128(count as i32))))
        }
        fn shift_right(self, count: u32) -> Self {
            Self(_mm512_castsi512_pd(_mm512_srl_epi64(_mm512_castpd_si512(self.0), _mm_cvtsi32_si128(count as i32))))
        }
    }

    #[inline(always)]
    fn bitmask(mask: __mmask8) -> u32 {
        mask.into()
    }
}

/// The mask of the first `count` lanes.
#[inline(always)]
fn first(count: usize) -> u32 {
    (1 << count) - 1
}
