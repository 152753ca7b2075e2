//! Long sums, whose error must not grow with their length.

use std::ops::{Add, Sub};

use super::{Float, Vector};

/// The most additions in a row that a kernel makes into one accumulator. The bound on long sums in `docs/limits.md`
/// allows 167 roundings, and combining the accumulators takes the rest.
pub const BLOCK: usize = 128;

/// A sum of blocks. What adding one rounds away is added again with the next.
#[derive(Clone, Copy)]
pub struct LongSum<V> {
    total: V,
    lost: V,
}

impl<V: Vector> LongSum<V> {
    /// The sum of one block.
    #[inline(always)]
    pub fn new(block: V) -> Self {
        Self { total: block, lost: block.constant(0.0) }
    }

    /// Adds the sum of another block.
    #[inline(always)]
    pub fn add(&mut self, block: V) {
        let (total, lost) = two_sum(self.total, self.lost + block);
        *self = Self { total, lost: lost.unless_nan(lost.constant(0.0)) };
    }

    /// The sum so far.
    #[inline(always)]
    pub fn total(self) -> V {
        self.total
    }
}

/// Adds each block to its total, and leaves in its place what that rounds away, for the next block to start from.
/// Every NaN comes out the same.
#[inline]
pub fn carry<T: Float>(totals: &mut [T], blocks: &mut [T]) {
    for (total, block) in totals.iter_mut().zip(blocks) {
        let (sum, lost) = two_sum(*total, *block);
        *total = if sum.widen().is_nan() { T::narrow(f64::NAN) } else { sum };
        *block = if lost.widen().is_nan() { T::default() } else { lost };
    }
}

/// Knuth's sum with its exact error, which is NaN where the sum is not finite.
#[inline(always)]
fn two_sum<T: Copy + Add<Output = T> + Sub<Output = T>>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}
