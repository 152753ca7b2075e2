//! Transforms of any length on one sequence in each lane, and of the columns of a matrix by that.

use std::ops::Range;

use hlolift_math::simd::Float;

use crate::butterfly::LARGEST_RADIX;
use crate::convolution::Convolution;
use crate::factors;
use crate::lanes::Lanes;
use crate::passes::Passes;
use crate::point::{Band, Ends, Every, Point, Sequence};
use crate::tables::Tables;

/// The plan of one length.
pub(crate) struct Columns<T: 'static> {
    passes: Passes<T>,
    /// What stands in for a first pass whose radix is too large.
    rough: Option<(Convolution<T>, Passes<T>)>,
}

/// Dense complex matrices, one after another.
#[derive(Clone, Copy)]
pub(crate) struct Matrices<T> {
    pub from: *mut Point<T>,
    /// It may be `from`.
    pub to: *mut Point<T>,
    pub width: usize,
    pub ends: Ends<T>,
}

// SAFETY: this only describes memory; whoever transforms a band of it vouches for that band.
unsafe impl<T> Sync for Matrices<T> {}

/// How many bands a matrix is transformed in. The last also takes the columns that do not fill a vector.
pub(crate) fn bands<V: Lanes>(width: usize) -> usize {
    (width / V::LANES).max(1)
}

/// What to fetch while a band is read: its place in the next matrix if they are small, or else the band after the next.
pub(crate) fn ahead<V: Lanes>(height: usize, width: usize) -> usize {
    const SMALL_BYTES: usize = 32 << 10;
    if height * width * size_of::<Point<V::Element>>() <= SMALL_BYTES { height * width } else { 2 * V::LANES }
}

impl<T: Float> Columns<T> {
    pub fn new<V: Lanes<Element = T>>(length: usize, tables: &mut Tables) -> Self {
        let passes = Passes::new(length, tables);
        let rough = Some(passes.first.radix).filter(|&radix| radix > LARGEST_RADIX).map(|radix| {
            let padded = if factors::suits_rader(radix) { radix - 1 } else { factors::padded(radix, 1) };
            let inner = Passes::new(padded, tables);
            // SAFETY: the work memory holds twice the padded length, and the table gets one lane of each point.
            let convolution = unsafe {
                Convolution::new(radix, padded, tables, |room, operand, table| {
                    let (points, spectrum) = (room.work.cast::<Point<V>>(), room.work.cast::<Point<V>>().add(padded));
                    for (j, Point { re, im }) in (0..padded).map(operand).enumerate() {
                        points.put(j, Point { re: V::splat(re), im: V::splat(im) });
                    }
                    inner.run(points, spectrum);
                    for k in 0..padded {
                        let lanes = spectrum.add(k).cast::<T>();
                        table.add(k).write(Point { re: *lanes, im: *lanes.add(V::LANES) });
                    }
                })
            };
            (convolution, inner)
        });
        Self { passes, rough }
    }

    pub fn length(&self) -> usize {
        self.passes.length
    }

    /// The points of its work memory: two sequences, each with one to spare, and the buffers of a convolution.
    pub fn work_points(&self) -> usize {
        2 * (self.length() + 1) + self.rough.as_ref().map_or(0, |(convolution, _)| 2 * convolution.padded)
    }

    /// The second sequence of the work memory, which [`Columns::run`] leaves alone.
    pub fn spare<V>(&self, work: *mut Point<V>) -> *mut Point<V> {
        work.wrapping_add(self.length() + 1)
    }

    /// Transforms one sequence in each lane. `to` may be `from`, or the first sequence of `work`.
    ///
    /// # Safety
    /// The machine has the level, the sequences have the length, and `work` has [`Columns::work_points`].
    #[inline]
    pub unsafe fn run<V: Lanes<Element = T>>(&self, from: impl Sequence<V>, to: impl Sequence<V>, work: *mut Point<V>) {
        // SAFETY: the contract is the caller's.
        unsafe {
            if self.passes.is_single() {
                return self.start(from, to, work);
            }
            self.start(from, work, work);
            self.passes.finish(work, to);
        }
    }

    #[inline]
    unsafe fn start<V: Lanes<Element = T>>(&self, from: impl Sequence<V>, to: impl Sequence<V>, work: *mut Point<V>) {
        // SAFETY: the contract is the caller's.
        unsafe {
            let Some((convolution, inner)) = &self.rough else { return self.passes.start(from, to) };
            let (buffers, step) = (self.spare(self.spare(work)), self.passes.places.len());
            for (start, &place) in self.passes.places.iter().enumerate() {
                let (from, to) = (Every { of: from, start, step }, Every { of: to, start: place, step: 1 });
                convolution.run::<V, V>(from, to, buffers, |from, to| {
                    inner.run(from, to);
                    Some(())
                });
            }
        }
    }

    /// Transforms the columns of some [`bands`], which are numbered through all the matrices.
    ///
    /// # Safety
    /// As for [`Columns::run`]. The matrices are as high as the length, and nothing else uses those bands.
    pub unsafe fn transform<V: Lanes<Element = T>>(
        &self,
        matrices: &Matrices<T>,
        range: Range<usize>,
        work: *mut Point<V>,
    ) {
        let Matrices { from, to, width, ends } = *matrices;
        let (height, bands, lanes) = (self.length(), bands::<V>(width), V::LANES);
        let (mut corner, mut band) =
            if range.start == 0 { (0, 0) } else { (range.start / bands * height * width, range.start % bands) };
        let ahead = ahead::<V>(height, width);
        let staged = Band { data: self.spare(work).cast(), stride: lanes, ahead: 0, ends };
        for _ in range {
            let at = |data: *mut Point<T>, column| Band {
                data: data.wrapping_add(corner + column),
                stride: width,
                ahead,
                ends,
            };
            let is_last = band + 1 == bands;
            // SAFETY: each band is inside its matrix, and the spare sequence holds one.
            unsafe {
                if width < lanes {
                    staged.data.write_bytes(0, height * lanes);
                    copy(at(from, 0), staged, height, width);
                    self.run::<V>(staged, staged, work);
                    copy(staged, at(to, 0), height, width);
                } else if is_last && !width.is_multiple_of(lanes) {
                    // The last columns overlap the band, which may be transformed in place, so they are read first.
                    self.run::<V>(at(from, width - lanes), staged, work);
                    self.run::<V>(at(from, band * lanes), at(to, band * lanes), work);
                    copy(staged, at(to, width - lanes), height, lanes);
                } else {
                    self.run::<V>(at(from, band * lanes), at(to, band * lanes), work);
                }
            }
            (corner, band) = if is_last { (corner + height * width, 0) } else { (corner, band + 1) };
        }
    }
}

#[inline(always)]
unsafe fn copy<T>(from: Band<T>, to: Band<T>, height: usize, width: usize) {
    for row in 0..height {
        // SAFETY: the caller vouches for both rectangles.
        unsafe { to.data.add(row * to.stride).copy_from_nonoverlapping(from.data.add(row * from.stride), width) }
    }
}
