//! The registers of Neon.

use std::arch::aarch64::*;

use super::{PADDING, Register, register};

#[derive(Clone, Copy)]
pub struct Neon(float64x2_t);

register! {
    Neon, 2, "neon",
    memory {
        fn load(from: *const u64) -> Self { Self(vld1q_f64(from.cast())) }
        fn load_first(from: *const u64, count: usize) -> Self {
            Self::load([0, 1].map(|lane| if lane < count { *from.add(lane) } else { PADDING as u64 }).as_ptr())
        }
        fn store(self, to: *mut u64) { vst1q_f64(to.cast(), self.0) }
        fn store_first(self, to: *mut u64, count: usize) {
            match count {
                0 => {}
                1 => vst1q_lane_f64::<0>(to.cast(), self.0),
                _ => self.store(to),
            }
        }
    }
    fn min(self, other: Self) -> Self { Self(vminq_f64(self.0, other.0)) }
    fn max(self, other: Self) -> Self { Self(vmaxq_f64(self.0, other.0)) }
    fn exchange(self, _: usize) -> Self { Self(vextq_f64::<1>(self.0, self.0)) }
    fn blend(self, other: Self, _: usize) -> Self { Self(vcopyq_laneq_f64::<1, 1>(self.0, other.0)) }
    fn interleave(self, other: Self) -> [Self; 2] { [Self(vzip1q_f64(self.0, other.0)), Self(vzip2q_f64(self.0, other.0))] }
    fn less(self, pivot: u64) -> usize {
        let is_less = vcltq_f64(self.0, vdupq_n_f64(f64::from_bits(pivot)));
        vaddvq_u64(vandq_u64(is_less, vld1q_u64([1, 2].as_ptr()))) as usize
    }
    fn bring_forward(self, chosen: usize) -> Self {
        Self(vbslq_f64(vdupq_n_u64(u64::from(chosen == 0b10).wrapping_neg()), self.exchange(1).0, self.0))
    }
}
