//! The shuffles of Neon.
// SAFETY, of every block below: a vector wraps its register transparently, and the caller vouches for the memory.
#![expect(clippy::undocumented_unsafe_blocks, clippy::missing_transmute_annotations, reason = "see above")]

use std::arch::aarch64::*;
use std::mem::transmute;

use hlolift_math::simd::{F32x4, F64x2};

use super::*;

impl Lanes for F32x4 {
    type One = Array<f32, 1, true>;

    inlined! {
        unsafe fn load_points(from: *const Point<f32>) -> Point<Self> {
            unsafe { transmute(vld2q_f32(from.cast())) }
        }

        unsafe fn store_points(point: Point<Self>, to: *mut Point<f32>) {
            unsafe { vst2q_f32(to.cast(), transmute(point)) }
        }

        fn transpose(square: &mut [Self; WIDEST]) {
            unsafe {
                let [a, b, c, d, ..]: [float32x4_t; WIDEST] = transmute(*square);
                let (upper, lower) = (vzipq_f32(a, c), vzipq_f32(b, d));
                [square[0], square[1], square[2], square[3]] =
                    transmute::<_, [Self; 4]>([vzipq_f32(upper.0, lower.0), vzipq_f32(upper.1, lower.1)]);
            }
        }

        fn reversed(self) -> Self {
            unsafe {
                let pairs = vrev64q_f32(transmute(self));
                transmute(vextq_f32::<2>(pairs, pairs))
            }
        }
    }
}

impl Lanes for F64x2 {
    type One = Array<f64, 1, true>;

    inlined! {
        unsafe fn load_points(from: *const Point<f64>) -> Point<Self> {
            unsafe { transmute(vld2q_f64(from.cast())) }
        }

        unsafe fn store_points(point: Point<Self>, to: *mut Point<f64>) {
            unsafe { vst2q_f64(to.cast(), transmute(point)) }
        }

        fn transpose(square: &mut [Self; WIDEST]) {
            unsafe {
                let [a, b, ..]: [float64x2_t; WIDEST] = transmute(*square);
                [square[0], square[1]] = transmute::<_, [Self; 2]>([vzip1q_f64(a, b), vzip2q_f64(a, b)]);
            }
        }

        fn reversed(self) -> Self {
            unsafe {
                let pair = transmute(self);
                transmute(vextq_f64::<1>(pair, pair))
            }
        }
    }
}
