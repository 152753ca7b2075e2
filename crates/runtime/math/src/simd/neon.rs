//! Vectors of 128 bits, which every AArch64 has. It has no masked access, so a part of one goes lane by lane.

use std::arch::aarch64::*;
use std::mem::transmute;

use super::{Array, Vector, intrinsics, vector};

vector! {
    /// 4 lanes of `f32`.
    F32x4(float32x4_t), vaddq_f32, vsubq_f32, vmulq_f32
}

impl Vector for F32x4 {
    type Element = f32;
    const LANES: usize = 4;

    intrinsics! {
        unsafe fn splat(value: f32) -> Self { Self(vdupq_n_f32(value)) }
        unsafe fn load(from: *const f32) -> Self { Self(vld1q_f32(from)) }
        unsafe fn load_first(from: *const f32, count: usize) -> Self {
            transmute::<Array<f32, 4, true>, Self>(Array::load_first(from, count))
        }
        unsafe fn store(self, to: *mut f32) { vst1q_f32(to, self.0) }
        unsafe fn store_first(self, to: *mut f32, count: usize) {
            transmute::<Self, Array<f32, 4, true>>(self).store_first(to, count)
        }
    }

    intrinsics! {
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(vfmaq_f32(addend.0, self.0, factor.0)) }
        fn sum(self) -> f32 { vaddvq_f32(self.0) }
        fn unless_nan(self, other: Self) -> Self { Self(vbslq_f32(vceqq_f32(self.0, self.0), self.0, other.0)) }
    }
}

vector! {
    /// 2 lanes of `f64`.
    F64x2(float64x2_t), vaddq_f64, vsubq_f64, vmulq_f64
}

impl Vector for F64x2 {
    type Element = f64;
    const LANES: usize = 2;

    intrinsics! {
        unsafe fn splat(value: f64) -> Self { Self(vdupq_n_f64(value)) }
        unsafe fn load(from: *const f64) -> Self { Self(vld1q_f64(from)) }
        unsafe fn load_first(from: *const f64, count: usize) -> Self {
            transmute::<Array<f64, 2, true>, Self>(Array::load_first(from, count))
        }
        unsafe fn store(self, to: *mut f64) { vst1q_f64(to, self.0) }
        unsafe fn store_first(self, to: *mut f64, count: usize) {
            transmute::<Self, Array<f64, 2, true>>(self).store_first(to, count)
        }
    }

    intrinsics! {
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(vfmaq_f64(addend.0, self.0, factor.0)) }
        fn sum(self) -> f64 { vaddvq_f64(self.0) }
        fn unless_nan(self, other: Self) -> Self { Self(vbslq_f64(vceqq_f64(self.0, self.0), self.0, other.0)) }
    }
}
