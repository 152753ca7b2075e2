//! Transposes between some rows in memory and a sequence of vectors, in which each row has a lane.

use hlolift_math::simd::Float;

use crate::lanes::{Lanes, WIDEST};
use crate::point::inlined;

/// Up to a vector's worth of dense rows of real numbers, or of the parts of complex ones.
#[derive(Clone, Copy)]
pub(crate) struct Rows<T> {
    pub data: *mut T,
    /// With fewer than there are lanes, the last is in several, and they all write the same numbers.
    pub count: usize,
    pub parts: usize,
}

impl<T: Float> Rows<T> {
    inlined! {
        fn starts<V: Lanes>(self) -> [*mut T; WIDEST] {
            V::ORDER.map(|row| self.data.wrapping_add(row.min(self.count - 1) * self.parts))
        }

        /// Where each square starts in a row that fills one. The last overlaps the one before it.
        fn squares<V: Lanes>(self) -> impl Iterator<Item = usize> {
            (0..self.parts.div_ceil(V::LANES)).map(move |square| (square * V::LANES).min(self.parts - V::LANES))
        }
    }

    /// Writes a vector for each part. Those of complex rows that are imaginary are multiplied by `sign`.
    ///
    /// # Safety
    /// The machine has the level, the rows are readable, and `to` has room.
    #[inline]
    pub unsafe fn load<V: Lanes<Element = T>>(self, to: *mut V, sign: T) {
        // SAFETY: every access is below `parts`.
        unsafe {
            V::enter(
                #[inline(always)]
                move || {
                    let signs = [T::narrow(1.0), sign];
                    if self.count == 1 {
                        for part in 0..self.parts {
                            to.add(part).write(V::splat(*self.data.add(part)) * signs[part % 2].widen());
                        }
                        return;
                    }
                    let starts = self.starts::<V>();
                    if self.parts < V::LANES {
                        for part in 0..self.parts {
                            for (lane, start) in starts[..V::LANES].iter().enumerate() {
                                *to.add(part).cast::<T>().add(lane) = *start.add(part) * signs[part % 2];
                            }
                        }
                        return;
                    }
                    let sign = V::splat(sign);
                    for first in self.squares::<V>() {
                        let mut square = [sign; WIDEST];
                        for lane in 0..V::LANES {
                            square[lane] = V::load(starts[lane].add(first));
                        }
                        V::transpose(&mut square);
                        for (part, &vector) in square[..V::LANES].iter().enumerate() {
                            to.add(first + part).write(if part % 2 == 0 { vector } else { vector * sign });
                        }
                    }
                },
            );
        }
    }

    /// Writes the rows. `pair(part)` gives the vectors of that part and the next, which may be past the end of a real
    /// row. It is `#[inline(always)]`.
    ///
    /// # Safety
    /// The machine has the level, and the rows are writable.
    #[inline]
    pub unsafe fn store<V: Lanes<Element = T>>(self, pair: impl Fn(usize) -> [V; 2]) {
        // SAFETY: every access is below `parts`.
        unsafe {
            V::enter(
                #[inline(always)]
                move || {
                    if self.count == 1 {
                        for part in 0..self.parts.div_ceil(2) {
                            let vectors = pair(2 * part);
                            *self.data.add(2 * part) = *(&raw const vectors[0]).cast();
                            if 2 * part + 1 < self.parts {
                                *self.data.add(2 * part + 1) = *(&raw const vectors[1]).cast();
                            }
                        }
                        return;
                    }
                    let starts = self.starts::<V>();
                    if self.parts < V::LANES {
                        for part in 0..self.parts {
                            let mut lanes = [T::default(); WIDEST];
                            pair(part & !1)[part % 2].store(lanes.as_mut_ptr());
                            for (start, lane) in starts[..V::LANES].iter().zip(lanes) {
                                *start.add(part) = lane;
                            }
                        }
                        return;
                    }
                    for first in self.squares::<V>() {
                        let mut square = [V::splat(T::default()); WIDEST];
                        for part in 0..V::LANES / 2 {
                            [square[2 * part], square[2 * part + 1]] = pair(first + 2 * part);
                        }
                        V::transpose(&mut square);
                        for lane in 0..V::LANES {
                            square[lane].store(starts[lane].add(first));
                        }
                    }
                },
            );
        }
    }
}
