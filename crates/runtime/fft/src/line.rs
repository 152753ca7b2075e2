//! The transform of one long sequence, which fills the lanes with parts of itself.

use hlolift_math::simd::Float;

use crate::columns::{Columns, Matrices, ahead, bands};
use crate::convolution::Convolution;
use crate::crew::Crew;
use crate::factors;
use crate::lanes::Lanes;
use crate::point::{Band, Ends, Point, Sequence, inlined};
use crate::rows::Rows;
use crate::tables::Tables;

/// Up to this length a matrix has a twiddle for each point. Beyond it, reading one costs more than multiplying two.
const CACHED_TWIDDLES: usize = 1 << 13;

/// The plan of one length.
pub(crate) struct Line<T: 'static> {
    matrix: Matrix<T>,
    /// If the length is no good matrix. The matrix then has the padded length.
    convolution: Option<Convolution<T>>,
    /// In the unit of [`factors::cost`].
    pub cost: f64,
}

/// A sequence as a matrix. Its columns are transformed, rotated and written as rows, and the columns of those are
/// transformed in place. That leaves the frequencies in order.
struct Matrix<T: 'static> {
    first: Columns<T>,
    second: Columns<T>,
    /// The rotations of each band in turn, as vectors; or only those of the first band.
    twiddles: &'static [T],
    /// In that case, the further rotation of each row of each band.
    offsets: &'static [Point<T>],
}

impl<T: Float> Line<T> {
    pub fn new<V: Lanes<Element = T>>(length: usize, tables: &mut Tables) -> Self {
        let convolved = |padded: usize| {
            let (sides, cost) = factors::sides(padded, V::LANES)?;
            // Rader's method moves the points one by one.
            let moves = if padded < length { 4.0 } else { 12.0 / V::LANES as f64 };
            Some((padded, sides, 2.0 * cost + moves * padded as f64))
        };
        let ways = [
            factors::sides(length, V::LANES).map(|(sides, cost)| (length, sides, cost)),
            (length > 2 && factors::suits_rader(length)).then(|| convolved(length - 1)).flatten(),
            convolved(factors::padded(length.max(2), V::LANES * V::LANES)).filter(|way| way.0 != length),
        ];
        let (padded, sides, cost) =
            ways.into_iter().flatten().min_by(|a, b| a.2.total_cmp(&b.2)).expect("the last suits any");
        let matrix = Matrix::new::<V>(sides, tables);
        // SAFETY: the buffers hold the padded length, and the work memory is the matrix's.
        let convolution = (padded != length).then(|| unsafe {
            Convolution::new(length, padded, tables, |room, operand, table| {
                let points = room.buffers.cast::<Point<T>>();
                (0..padded).for_each(|j| points.add(j).write(operand(j)));
                matrix.run::<V>(points, table, Ends::plain(), Crew::Alone(room.work));
            })
        });
        Self { matrix, convolution, cost }
    }

    /// The vector points of the work memory of each thread.
    pub fn work_points(&self) -> usize {
        self.matrix.first.work_points().max(self.matrix.second.work_points())
    }

    /// The scalar points of its buffers.
    pub fn buffer_points(&self) -> usize {
        self.convolution.as_ref().map_or(0, |convolution| 2 * convolution.padded)
    }

    /// # Safety
    /// The machine has the level. The sequences have the length and do not overlap, and the buffers and the crew's
    /// scratch have the points that the plan names.
    #[inline]
    pub unsafe fn run<V: Lanes<Element = T>>(
        &self,
        [from, to]: [*mut Point<T>; 2],
        ends: Ends<T>,
        buffers: *mut Point<T>,
        crew: Crew,
    ) -> Option<()> {
        // SAFETY: the contract is the caller's, and a vector of one lane is laid out as a scalar.
        unsafe {
            let Some(convolution) = &self.convolution else { return self.matrix.run::<V>(from, to, ends, crew) };
            let transform = |from: *mut Point<V::One>, to: *mut Point<V::One>| {
                self.matrix.run::<V>(from.cast(), to.cast(), Ends::plain(), crew)
            };
            convolution.run::<V, V::One>(Dense(from, ends), Dense(to, ends), buffers.cast(), transform)
        }
    }
}

/// A [`Band`] whose stride is known to be 1, so that loops over it become vector code.
#[derive(Clone, Copy)]
struct Dense<T>(*mut Point<T>, Ends<T>);

impl<V: Lanes> Sequence<V> for Dense<V::Element> {
    inlined! {
        unsafe fn get(self, index: usize) -> Point<V> {
            // SAFETY: the contract is the caller's.
            unsafe { Band { data: self.0, stride: 1, ahead: 0, ends: self.1 }.get(index) }
        }

        unsafe fn put(self, index: usize, point: Point<V>) {
            // SAFETY: the contract is the caller's.
            unsafe { Band { data: self.0, stride: 1, ahead: 0, ends: self.1 }.put(index, point) }
        }
    }
}

impl<T: Float> Matrix<T> {
    fn new<V: Lanes<Element = T>>([height, width]: [usize; 2], tables: &mut Tables) -> Self {
        let (length, lanes, bands) = (height * width, V::LANES, width.div_ceil(V::LANES));
        let row_and_column = |at: usize| (at % height, (at / height * lanes).min(width - lanes));
        let (vectors, offsets) = if length <= CACHED_TWIDDLES { (bands * height, 0) } else { (height, bands * height) };
        // SAFETY: each vector of parts is written.
        let twiddles = unsafe {
            tables.filled(2 * lanes * vectors, |table: *mut T, _| {
                for (at, (row, column)) in (0..vectors).map(row_and_column).enumerate() {
                    for (lane, order) in (0..lanes).zip(V::ORDER) {
                        let Point { re, im } = Point::root(row * (column + order), length);
                        table.add(2 * lanes * at + lane).write(re);
                        table.add(2 * lanes * at + lanes + lane).write(im);
                    }
                }
            })
        };
        let offsets = tables.of(offsets, |at| {
            let (row, column) = row_and_column(at);
            Point::root(row * column, length)
        });
        Self { first: Columns::new::<V>(height, tables), second: Columns::new::<V>(width, tables), twiddles, offsets }
    }

    unsafe fn run<V: Lanes<Element = T>>(
        &self,
        from: *mut Point<T>,
        to: *mut Point<T>,
        ends: Ends<T>,
        crew: Crew,
    ) -> Option<()> {
        let (height, width) = (self.first.length(), self.second.length());
        let (first, last) = (&Matrices { from, to, width, ends }, bands::<V>(width));
        crew.share(last, |range, work| {
            // A band that overlaps another is written by the same thread.
            let end = if range.end == last { width.div_ceil(V::LANES) } else { range.end };
            // SAFETY: the contract is the caller's, and each band has rows of its own.
            (range.start..end).for_each(|band| unsafe { self.turn::<V>(first, band, work.cast()) });
        })?;
        let second = &Matrices { from: to, to, width: height, ends: Ends { input: T::narrow(1.0), ..ends } };
        // SAFETY: the contract is the caller's.
        crew.share(bands::<V>(height), |range, work| unsafe { self.second.transform::<V>(second, range, work.cast()) })
    }

    /// Transforms and rotates a band of columns, and writes them as rows.
    #[inline]
    unsafe fn turn<V: Lanes<Element = T>>(&self, matrix: &Matrices<T>, band: usize, work: *mut Point<V>) {
        let (height, column) = (self.first.length(), (band * V::LANES).min(matrix.width - V::LANES));
        let ahead = ahead::<V>(height, matrix.width);
        let twiddles = self.twiddles.as_ptr().cast::<Point<V>>().cast_mut();
        // SAFETY: the band is inside the matrix, and the tables have its rows.
        unsafe {
            self.first.run(
                Band { data: matrix.from.add(column), stride: matrix.width, ahead, ends: matrix.ends },
                work,
                work,
            );
            let rows = Rows { data: matrix.to.add(column * height).cast(), count: V::LANES, parts: 2 * height };
            if self.offsets.is_empty() {
                let twiddles = twiddles.add(band * height);
                rows.store(
                    #[inline(always)]
                    move |part| work.get(part / 2).times(twiddles.get(part / 2)).parts(),
                );
            } else {
                let offsets = self.offsets.as_ptr().add(band * height);
                rows.store(
                    #[inline(always)]
                    move |part| {
                        work.get(part / 2).times(twiddles.get(part / 2).rotated(*offsets.add(part / 2))).parts()
                    },
                );
            }
        }
    }
}
