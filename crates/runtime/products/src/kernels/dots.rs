//! The kernel for thin products whose operands are both contiguous along the sum.

use hlolift_math::simd::{Float, Vector};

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
            let start = |row: usize| matrix.offset((first + row as isize) * many.from);
            for index in 0..few.size as isize {
                let vector = vectors.offset(index * few.from);
                let mut sums = [[V::splat(T::default()); 2]; ROWS];
                let mut k = 0;
                while k + 2 * V::LANES <= depth {
                    for half in 0..2 {
                        let right = V::load(vector.add(k));
                        for (row, sums) in sums.iter_mut().enumerate() {
                            sums[half] = V::load(start(row).add(k)).mul_add(right, sums[half]);
                        }
                        k += V::LANES;
                    }
                }
                while k < depth {
                    let count = V::LANES.min(depth - k);
                    let right = V::load_first(vector.add(k), count);
                    for (row, sums) in sums.iter_mut().enumerate() {
                        sums[0] = V::load_first(start(row).add(k), count).mul_add(right, sums[0]);
                    }
                    k += V::LANES;
                }
                for (row, [even, odd]) in sums.into_iter().enumerate() {
                    let sum = (even + odd).sum();
                    let place = out.offset((first + row as isize) * many.to + index * few.to);
                    *place = if sum.widen().is_nan() { T::narrow(f64::NAN) } else { sum };
                }
            }
        }
    }
}
