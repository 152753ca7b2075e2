//! Vectors of 512 bits.

use std::arch::x86_64::*;

use super::{Vector, intrinsics, vector};

vector! {
    /// 16 lanes of `f32`, at [`Cpu::Avx512`](crate::Cpu).
    F32x16(__m512), _mm512_add_ps, _mm512_sub_ps, _mm512_mul_ps
}

impl Vector for F32x16 {
    type Element = f32;
    const LANES: usize = 16;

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
        fn sum(self) -> f32 { _mm512_reduce_add_ps(self.0) }
        fn unless_nan(self, other: Self) -> Self {
            Self(_mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_EQ_OQ>(self.0, self.0), other.0, self.0))
        }
    }
}

vector! {
    /// 8 lanes of `f64`, at [`Cpu::Avx512`](crate::Cpu).
    F64x8(__m512d), _mm512_add_pd, _mm512_sub_pd, _mm512_mul_pd
}

impl Vector for F64x8 {
    type Element = f64;
    const LANES: usize = 8;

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
        fn sum(self) -> f64 { _mm512_reduce_add_pd(self.0) }
        fn unless_nan(self, other: Self) -> Self {
            Self(_mm512_mask_blend_pd(_mm512_cmp_pd_mask::<_CMP_EQ_OQ>(self.0, self.0), other.0, self.0))
        }
    }
}

/// The mask of the first `count` lanes.
#[inline(always)]
fn first(count: usize) -> u32 {
    (1 << count) - 1
}
