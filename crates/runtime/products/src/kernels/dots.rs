//! The kernel for thin products whose operands are both contiguous along the sum.

use std::ops::Range;

use hlolift_math::simd::{BLOCK, Float, LongSum, Vector};

use crate::space::Span;

/// The dot product of each of many rows with each of a few vectors.
pub(crate) struct Dots<T> {
    pub matrix: *const T,
    pub vectors: *const T,
    pub out: *mut T,
    pub depth: usize,
    /// The strides in `matrix` and `out`.
    pub many: Span,
    /// The strides in `vectors` and `out`.
    pub few: Span,
}

impl<T: Float> Dots<T> {
    /// # Safety
    /// The CPU has the level of `V`, and every element is in bounds.
    #[inline(always)]
    pub unsafe fn run<V: Vector<Element = T>>(&self) {
        let whole = self.many.size / 4 * 4;
        // SAFETY: the contract is the caller's.
        unsafe {
            for first in (0..whole).step_by(4) {
                self.rows::<V, 4>(first as isize);
            }
            for first in whole..self.many.size {
                self.rows::<V, 1>(first as isize);
            }
        }
    }

    /// A row is summed in the same order however many are taken together.
    #[inline(always)]
    unsafe fn rows<V: Vector<Element = T>, const ROWS: usize>(&self, first: isize) {
        let Self { matrix, vectors, out, depth, many, few } = *self;
        // SAFETY: the contract is that of `run`.
        unsafe {
            let starts: [_; ROWS] = std::array::from_fn(|row| matrix.offset((first + row as isize) * many.from));
            let (zero, step) = (V::splat(T::default()), BLOCK * 2 * V::LANES);
            for index in 0..few.size as isize {
                let vector = vectors.offset(index * few.from);
                let (mut totals, mut k) = ([LongSum::new(zero); ROWS], 0);
                while k < depth {
                    let sums = block::<V, ROWS>(starts, vector, k..depth.min(k + step));
                    for row in 0..ROWS {
                        if k == 0 { totals[row] = LongSum::new(sums[row]) } else { totals[row].add(sums[row]) }
                    }
                    k += step;
                }
                for (row, total) in totals.into_iter().enumerate() {
                    let sum = total.total().sum();
                    let place = out.offset((first + row as isize) * many.to + index * few.to);
                    *place = if sum.widen().is_nan() { T::narrow(f64::NAN) } else { sum };
                }
            }
        }
    }
}

/// For each row, a vector of partial sums of some of its terms.
#[inline(always)]
unsafe fn block<V: Vector, const ROWS: usize>(
    rows: [*const V::Element; ROWS],
    vector: *const V::Element,
    Range { start: mut k, end }: Range<usize>,
) -> [V; ROWS] {
    // SAFETY: the caller vouches for the CPU and the terms.
    unsafe {
        let mut sums = [[V::splat(Default::default()); ROWS]; 2];
        while k + 2 * V::LANES <= end {
            for sums in &mut sums {
                let right = V::load(vector.add(k));
                for row in 0..ROWS {
                    sums[row] = V::load(rows[row].add(k)).mul_add(right, sums[row]);
                }
                k += V::LANES;
            }
        }
        let [mut sums, odd] = sums;
        while k < end {
            let count = V::LANES.min(end - k);
            let right = V::load_first(vector.add(k), count);
            for row in 0..ROWS {
                sums[row] = V::load_first(rows[row].add(k), count).mul_add(right, sums[row]);
            }
            k += V::LANES;
        }
        for row in 0..ROWS {
            sums[row] = sums[row] + odd[row];
        }
        sums
    }
}
