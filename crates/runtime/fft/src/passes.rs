//! The passes of Cooley and Tukey's algorithm, by decimation in time, on one sequence in each lane.
//!
//! The first pass reads the input and puts its results in the order that lets all the others work in place. The last
//! writes the output. So no pass only moves data.

use hlolift_math::simd::Float;

use crate::butterfly::{LARGEST_RADIX, butterfly};
use crate::factors;
use crate::lanes::Lanes;
use crate::point::{Point, Sequence};
use crate::tables::Tables;

/// The passes of one length.
pub(crate) struct Passes<T: 'static> {
    pub length: usize,
    pub first: Pass<T>,
    /// Where the first pass puts the transform that starts at each input.
    pub places: &'static [usize],
    later: &'static [Pass<T>],
}

/// Joins `radix` transforms of `span` points at a time.
pub(crate) struct Pass<T: 'static> {
    pub radix: usize,
    span: usize,
    roots: &'static [Point<T>],
    /// For each point of a span, its rotation in each transform but the first.
    twiddles: &'static [Point<T>],
}

/// Calls a kernel with the radix as a constant.
macro_rules! by_radix {
    ($radix:expr, [$($own:literal)*], $this:ident.$kernel:ident $arguments:tt) => {
        match $radix {
            $($own => V::enter(#[inline(always)] || $this.$kernel::<V, $own> $arguments),)*
            _ => V::enter(#[inline(always)] || $this.$kernel::<V, LARGEST_RADIX> $arguments),
        }
    };
}

impl<T: Float> Passes<T> {
    pub fn new(length: usize, tables: &mut Tables) -> Self {
        let mut span = 1;
        let mut pass = |tables: &mut Tables, radix: usize| {
            let roots = tables.of(if radix <= LARGEST_RADIX { radix } else { 0 }, |turns| Point::root(turns, radix));
            let turns = |at: usize| at / (radix - 1) * (at % (radix - 1) + 1);
            let twiddles =
                tables.of(if span > 1 { span * (radix - 1) } else { 0 }, |at| Point::root(turns(at), span * radix));
            let pass = Pass { radix, span, roots, twiddles };
            span *= radix;
            pass
        };
        let mut radices = factors::radices(length);
        let first = pass(tables, radices.next().expect("there is a first pass"));
        let later = tables.nested(radices, pass);
        let digit =
            |(place, rest): (usize, usize), pass: &Pass<T>| (place + rest % pass.radix * pass.span, rest / pass.radix);
        let places = tables.of(length / first.radix, |start| later.iter().rev().fold((0, start), digit).0);
        Self { length, first, places, later }
    }

    pub fn is_single(&self) -> bool {
        self.later.is_empty()
    }

    /// The first pass, whose radix is no more than [`LARGEST_RADIX`].
    ///
    /// # Safety
    /// Here and below, the machine has the level of `V`, and each sequence has the length. They overlap only if there
    /// is one pass.
    #[inline]
    pub unsafe fn start<V: Lanes<Element = T>>(&self, from: impl Sequence<V>, to: impl Sequence<V>) {
        // SAFETY: the contract is the caller's.
        unsafe { by_radix!(self.first.radix, [2 3 4 5 6 7 8 9 10 12 16], self.gather(from, to)) }
    }

    /// The other passes, of which there is at least one. `to` may be `work`.
    #[inline]
    pub unsafe fn finish<V: Lanes<Element = T>>(&self, work: *mut Point<V>, to: impl Sequence<V>) {
        let (last, middle) = self.later.split_last().expect("there is more than one pass");
        // SAFETY: the contract is the caller's.
        unsafe {
            middle.iter().for_each(|pass| pass.run(self.length, work, work));
            last.run(self.length, work, to);
        }
    }

    /// All the passes.
    pub unsafe fn run<V: Lanes<Element = T>>(&self, from: *mut Point<V>, to: *mut Point<V>) {
        // SAFETY: the contract is the caller's.
        unsafe {
            self.start(from, to);
            if !self.is_single() {
                self.finish(to, to);
            }
        }
    }

    #[inline(always)]
    unsafe fn gather<V: Lanes<Element = T>, const RADIX: usize>(&self, from: impl Sequence<V>, to: impl Sequence<V>) {
        let radix = if RADIX == LARGEST_RADIX { self.first.radix } else { RADIX };
        let (roots, step) = (&self.first.roots[..radix], self.places.len());
        // SAFETY: the indices are below the length.
        unsafe {
            for (start, &place) in self.places.iter().enumerate() {
                butterfly::<V, RADIX>(
                    #[inline(always)]
                    |index| from.get(start + index * step),
                    #[inline(always)]
                    |index, point| to.put(place + index, point),
                    roots,
                );
            }
        }
    }
}

impl<T: Float> Pass<T> {
    #[inline]
    unsafe fn run<V: Lanes<Element = T>>(&self, length: usize, from: *mut Point<V>, to: impl Sequence<V>) {
        // SAFETY: the contract is the caller's.
        unsafe { by_radix!(self.radix, [2 3 4 5 6 7 8], self.join(length, from, to)) }
    }

    #[inline(always)]
    unsafe fn join<V: Lanes<Element = T>, const RADIX: usize>(
        &self,
        length: usize,
        from: *mut Point<V>,
        to: impl Sequence<V>,
    ) {
        let radix = if RADIX == LARGEST_RADIX { self.radix } else { RADIX };
        let (roots, span, twiddles) = (&self.roots[..radix], self.span, self.twiddles.as_ptr());
        // SAFETY: the blocks divide the length, and the table has the twiddles of a span.
        unsafe {
            let mut block = 0;
            while block < length {
                for point in 0..span {
                    let (first, twiddles) = (block + point, twiddles.add(point * (radix - 1)));
                    butterfly::<V, RADIX>(
                        #[inline(always)]
                        |index| match from.get(first + index * span) {
                            point if index == 0 => point,
                            point => point.rotated(*twiddles.add(index - 1)),
                        },
                        #[inline(always)]
                        |index, point| to.put(first + index * span, point),
                        roots,
                    );
                }
                block += radix * span;
            }
        }
    }
}
