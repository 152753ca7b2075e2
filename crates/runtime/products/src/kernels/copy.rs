//! The kernel that packs, broadcasts and transposes.

use hlolift_math::simd::Vector;

use crate::space::Span;

/// A copy between two strided matrices.
pub(crate) struct Rectangle<T> {
    pub from: *const T,
    pub to: *mut T,
    pub rows: Span,
    pub columns: Span,
}

/// A way to transpose a small square.
pub(crate) trait Square<T> {
    const SIDE: usize;

    /// Copies `from[j * from_stride + i]` to `to[i * to_stride + j]`.
    unsafe fn transpose(from: *const T, from_stride: isize, to: *mut T, to_stride: isize);
}

impl<T: Copy> Rectangle<T> {
    /// # Safety
    /// The CPU has the levels of `V` and `S`, every element is in bounds, and the matrices do not overlap.
    #[inline(always)]
    pub unsafe fn run<V: Vector<Element = T>, S: Square<T>>(&self) {
        let Self { from, to, rows, columns } = *self;
        let (whole, rest) = (columns.size / V::LANES * V::LANES, columns.size % V::LANES);
        // SAFETY: the contract is the caller's.
        unsafe {
            if columns.to == 1 && matches!(columns.from, 0 | 1) {
                for i in 0..rows.size as isize {
                    let (from, to) = (from.offset(i * rows.from), to.offset(i * rows.to));
                    let (first, spread) = (V::splat(*from), columns.from == 0);
                    let mut j = 0;
                    while j < whole {
                        if spread { first } else { V::load(from.add(j)) }.store(to.add(j));
                        j += V::LANES;
                    }
                    if rest > 0 {
                        if spread { first } else { V::load_first(from.add(j), rest) }.store_first(to.add(j), rest);
                    }
                }
            } else if columns.to == 1 && rows.from == 1 && rows.size.min(columns.size) >= S::SIDE {
                // The last squares overlap those before them.
                for j in (0..columns.size).step_by(S::SIDE).map(|j| j.min(columns.size - S::SIDE) as isize) {
                    for i in (0..rows.size).step_by(S::SIDE).map(|i| i.min(rows.size - S::SIDE) as isize) {
                        let (from, to) = (from.offset(j * columns.from + i), to.offset(i * rows.to + j));
                        S::transpose(from, columns.from, to, rows.to);
                    }
                }
            } else {
                let (outer, inner) = if columns.size < 4 { (columns, rows) } else { (rows, columns) };
                for i in 0..outer.size as isize {
                    for j in 0..inner.size as isize {
                        *to.offset(i * outer.to + j * inner.to) = *from.offset(i * outer.from + j * inner.from);
                    }
                }
            }
        }
    }
}

/// Transposes element by element.
pub(crate) struct Plain;

impl<T: Copy> Square<T> for Plain {
    const SIDE: usize = 4;

    #[inline(always)]
    unsafe fn transpose(from: *const T, from_stride: isize, to: *mut T, to_stride: isize) {
        // SAFETY: the caller vouches for both squares.
        unsafe {
            let square = [0, 1, 2, 3].map(|j| *from.offset(j * from_stride).cast::<[T; 4]>());
            for i in 0..4 {
                *to.offset(i as isize * to_stride).cast() = square.map(|column| column[i]);
            }
        }
    }
}

/// Transposes in vectors of 256 bits. Their halves are loaded apart, which saves a round of shuffles.
#[cfg(target_arch = "x86_64")]
pub(crate) struct Avx;

#[cfg(target_arch = "x86_64")]
mod avx {
    use std::arch::x86_64::*;

    use super::{Avx, Square};

    impl Square<f32> for Avx {
        const SIDE: usize = 8;

        #[inline]
        #[target_feature(enable = "avx2")]
        unsafe fn transpose(from: *const f32, from_stride: isize, to: *mut f32, to_stride: isize) {
            // SAFETY: the caller vouches for both squares.
            unsafe {
                for i in [0, 4] {
                    let at = |j| from.offset(j * from_stride + i);
                    let load = |j| _mm256_loadu2_m128(at(j + 4), at(j));
                    let (a, b, c, d) = (load(0), load(1), load(2), load(3));
                    let low = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
                    let high = (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
                    for (row, (ab, cd)) in [(i, low), (i + 2, high)] {
                        _mm256_storeu_ps(to.offset(row * to_stride), _mm256_shuffle_ps::<0x44>(ab, cd));
                        _mm256_storeu_ps(to.offset((row + 1) * to_stride), _mm256_shuffle_ps::<0xee>(ab, cd));
                    }
                }
            }
        }
    }

    impl Square<f64> for Avx {
        const SIDE: usize = 4;

        #[inline]
        #[target_feature(enable = "avx2")]
        unsafe fn transpose(from: *const f64, from_stride: isize, to: *mut f64, to_stride: isize) {
            // SAFETY: the caller vouches for both squares.
            unsafe {
                for i in [0, 2] {
                    let at = |j| from.offset(j * from_stride + i);
                    let (a, b) = (_mm256_loadu2_m128d(at(2), at(0)), _mm256_loadu2_m128d(at(3), at(1)));
                    _mm256_storeu_pd(to.offset(i * to_stride), _mm256_unpacklo_pd(a, b));
                    _mm256_storeu_pd(to.offset((i + 1) * to_stride), _mm256_unpackhi_pd(a, b));
                }
            }
        }
    }
}
