//! Transforms along the last axis, which may be real: short rows side by side, and long ones one at a time.

use std::ops::Range;

use hlolift_math::simd::Float;

use crate::columns::Columns;
use crate::crew::Crew;
use crate::lanes::Lanes;
use crate::line::Line;
use crate::point::{Ends, Point, Sequence};
use crate::rows::Rows;
use crate::tables::Tables;
use crate::{factors, real};

/// The most points of rows that are transformed side by side. Two such sequences fit a second-level cache.
const SHORT: usize = 2048;

/// The plan of one length.
pub(crate) struct LastAxis<T: 'static> {
    length: usize,
    kind: Kind<T>,
    /// For short rows, with their cost.
    together: Option<(Columns<T>, f64)>,
    /// For rows that are long enough to fill the lanes.
    line: Option<Line<T>>,
}

enum Kind<T: 'static> {
    Complex,
    /// With the twiddles that untangle it.
    EvenReal(&'static [Point<T>]),
    OddReal,
}

/// The dense rows of an operand and of its result.
pub(crate) struct Batch<T> {
    pub from: *mut T,
    pub to: *mut T,
    pub rows: usize,
    pub inverse: bool,
    /// What the result is multiplied by.
    pub scale: f64,
}

// SAFETY: this only describes memory; whoever transforms some of its rows vouches for those.
unsafe impl<T> Sync for Batch<T> {}

impl<T: Float> LastAxis<T> {
    pub fn new<V: Lanes<Element = T>>(length: usize, real: bool, tables: &mut Tables) -> Self {
        let (kind, points) = match real {
            false => (Kind::Complex, length),
            true if length.is_multiple_of(2) => (Kind::EvenReal(real::twiddles(length, tables)), length / 2),
            true => (Kind::OddReal, length),
        };
        // Beside the transform there are two transposes.
        let cost = || factors::cost(points) + 8.0 * points as f64;
        let together = (points <= SHORT).then(|| (Columns::new::<V>(points, tables), cost()));
        let line = (points >= V::LANES * V::LANES).then(|| Line::new::<V>(points, tables));
        Self { length, kind, together, line }
    }

    /// The vector points of the work memory of each thread.
    pub fn work_points(&self) -> usize {
        let together = self.together.as_ref().map_or(0, |(columns, _)| columns.work_points());
        together.max(self.line.as_ref().map_or(0, Line::work_points))
    }

    /// The scalar points of the buffers of a row that is transformed alone.
    pub fn buffer_points(&self) -> usize {
        self.line.as_ref().map_or(0, |line| line.buffer_points() + self.real_points())
    }

    fn real_points(&self) -> usize {
        match self.kind {
            Kind::Complex => 0,
            Kind::EvenReal(_) => self.length / 2,
            Kind::OddReal => 2 * self.length,
        }
    }

    /// The real numbers in a row of the operand, and in one of the result.
    pub fn parts(&self, inverse: bool) -> [usize; 2] {
        match (&self.kind, inverse) {
            (Kind::Complex, _) => [2 * self.length; 2],
            (_, false) => [self.length, 2 * (self.length / 2 + 1)],
            (_, true) => [2 * (self.length / 2 + 1), self.length],
        }
    }

    /// # Safety
    /// The machine has the level. The arrays hold the rows and do not overlap, and the work memory and the buffers have
    /// the points that the plan names.
    #[inline]
    pub unsafe fn run<V: Lanes<Element = T>>(&self, batch: &Batch<T>, buffers: Buffers, crew: Crew) -> Option<()> {
        let (rows, groups) = (batch.rows, batch.rows.div_ceil(V::LANES));
        let beats = |cost: f64, line: &Line<T>| groups as f64 * cost < rows as f64 * line.cost;
        let together =
            self.together.as_ref().filter(|(_, cost)| self.line.as_ref().is_none_or(|line| beats(*cost, line)));
        // SAFETY: the contract is the caller's, and each task has rows of its own.
        unsafe {
            match (together, buffers) {
                (Some((columns, _)), _) => crew.share(groups, |range, work| {
                    range.for_each(|group| self.side_by_side::<V>(columns, batch, group * V::LANES, work.cast()));
                }),
                (None, Buffers::Shared(buffers)) => self.one_by_one::<V>(batch, 0..rows, buffers.cast(), crew),
                (None, Buffers::InScratch(offset)) => crew.share(rows, |range, scratch| {
                    self.one_by_one::<V>(batch, range, scratch.add(offset).cast(), Crew::Alone(scratch));
                }),
            }
        }
    }

    fn ends(&self, batch: &Batch<T>) -> Ends<T> {
        match (&self.kind, batch.inverse) {
            (Kind::Complex, _) | (_, false) => Ends::new(batch.inverse, batch.scale),
            // The spectrum is conjugated as it is prepared, and one of half the length is halved too.
            (Kind::EvenReal(_), true) => Ends { input: T::narrow(1.0), ..Ends::new(true, 2.0 * batch.scale) },
            (Kind::OddReal, true) => Ends { input: T::narrow(1.0), ..Ends::new(true, batch.scale) },
        }
    }

    /// Transforms a vector's worth of rows, from the `first`.
    unsafe fn side_by_side<V: Lanes<Element = T>>(
        &self,
        columns: &Columns<T>,
        batch: &Batch<T>,
        first: usize,
        work: *mut Point<V>,
    ) {
        let (count, points, ends) = (V::LANES.min(batch.rows - first), columns.length(), self.ends(batch));
        let rows = |data: *mut T, parts| Rows { data: data.wrapping_add(first * parts), count, parts };
        let ([from, to], spare) = (self.parts(batch.inverse), columns.spare(work));
        let (from, to) = (rows(batch.from, from), rows(batch.to, to));
        // SAFETY: each of the two sequences has a point more than is transformed, which is what a spectrum has at most.
        unsafe {
            from.load::<V>(if let Kind::OddReal = self.kind { work } else { spare }.cast(), ends.input);
            match (&self.kind, batch.inverse) {
                (Kind::EvenReal(twiddles), true) => real::untangle::<V, V>([spare; 2], points, twiddles, true),
                (Kind::OddReal, false) => real::widen::<V, V>(work.cast(), spare, points),
                (Kind::OddReal, true) => real::mirror::<V, V>(work, spare, points),
                _ => {}
            }
            columns.run(spare, work, work);
            match (&self.kind, batch.inverse) {
                (Kind::EvenReal(twiddles), false) => real::untangle::<V, V>([work; 2], points, twiddles, false),
                (Kind::OddReal, false) => (&raw mut (*work).im).write_bytes(0, 1),
                (Kind::OddReal, true) => {
                    let scale = ends.output.re.widen();
                    return to.store(
                        #[inline(always)]
                        move |part| [work.get(part).re * scale, work.get((part + 1).min(points - 1)).re * scale],
                    );
                }
                _ => {}
            }
            to.store(
                #[inline(always)]
                move |part| work.get(part / 2).scaled(ends.output).parts(),
            );
        }
    }

    unsafe fn one_by_one<V: Lanes<Element = T>>(
        &self,
        batch: &Batch<T>,
        rows: Range<usize>,
        buffers: *mut Point<T>,
        crew: Crew,
    ) -> Option<()> {
        let (line, ends) = (self.line.as_ref().expect("rows are short or long"), self.ends(batch));
        let (length, [from_parts, to_parts]) = (self.length, self.parts(batch.inverse));
        // SAFETY: the buffers of a real row come before the line's, and a vector of one lane is laid out as a scalar.
        unsafe {
            let run = |from, to| line.run::<V>([from, to], ends, buffers.add(self.real_points()), crew);
            for row in rows {
                let (from, to) = (batch.from.add(row * from_parts), batch.to.add(row * to_parts));
                let (a, b) = (buffers, buffers.wrapping_add(length));
                match (&self.kind, batch.inverse) {
                    (Kind::Complex, _) => run(from.cast(), to.cast())?,
                    (Kind::EvenReal(twiddles), false) => {
                        run(from.cast(), to.cast())?;
                        real::untangle::<V, V::One>([to.cast(); 2], length / 2, twiddles, false);
                    }
                    (Kind::EvenReal(twiddles), true) => {
                        real::untangle::<V, V::One>([from.cast(), a.cast()], length / 2, twiddles, true);
                        run(a, to.cast())?;
                    }
                    (Kind::OddReal, false) => {
                        real::widen::<V, V::One>(from.cast(), a.cast(), length);
                        run(a, b)?;
                        (*b).im = T::default();
                        to.copy_from_nonoverlapping(b.cast(), to_parts);
                    }
                    (Kind::OddReal, true) => {
                        real::mirror::<V, V::One>(from.cast(), a.cast(), length);
                        run(a, b)?;
                        (0..length).for_each(|j| to.add(j).write((*b.add(j)).re));
                    }
                }
            }
        }
        Some(())
    }
}

/// Where the buffers of a row are.
#[derive(Clone, Copy)]
pub(crate) enum Buffers {
    /// The whole crew works on each row in turn.
    Shared(*mut u8),
    /// Each thread has rows of its own, and buffers so many bytes into its scratch.
    InScratch(usize),
}
