//! A transform of an awkward length as a cyclic convolution, which takes two transforms of an easy one.

use hlolift_math::simd::{Float, Vector};

use crate::factors;
use crate::lanes::Lanes;
use crate::point::{Point, Sequence};
use crate::tables::{Room, Tables};

/// What is convolved, and with what.
pub(crate) struct Convolution<T: 'static> {
    /// The length of the convolution.
    pub padded: usize,
    method: Method<T>,
    /// The transform of the fixed operand, over its length.
    kernel: &'static [Point<T>],
}

enum Method<T: 'static> {
    /// Rader's, for a prime: the points but the first, in the order of these powers of a generator, from 1 to 1.
    Permuted(&'static [u32]),
    /// Bluestein's, for any length `n`: the points times this chirp, `exp(-pi i j^2 / n)`, and then zeros.
    Chirped(&'static [Point<T>]),
}

impl<T: Float> Convolution<T> {
    /// It is Rader's if `padded` is less than the length. `transform(room, operand, table)` writes the transform of
    /// the `padded` points that `operand` gives to the table.
    ///
    /// # Safety
    /// `transform` does write them all.
    pub unsafe fn new(
        length: usize,
        padded: usize,
        tables: &mut Tables,
        transform: impl FnOnce(Room, &dyn Fn(usize) -> Point<T>, *mut Point<T>),
    ) -> Self {
        let method: Method<T> = if padded < length {
            let (generator, mut power) = (factors::generator(length), 1);
            Method::Permuted(tables.of(length, |_| {
                let next = power * generator % length;
                std::mem::replace(&mut power, next) as u32
            }))
        } else {
            let square = |j: usize| (j as u128 * j as u128 % (2 * length as u128)) as usize;
            Method::Chirped(tables.of(length, |j| Point::root(square(j), 2 * length)))
        };
        let operand = |j: usize| {
            let Point { re, im } = match method {
                Method::Permuted(powers) => Point::root(powers[padded - j] as usize, length),
                Method::Chirped(chirp) => {
                    chirp.get(j.min(padded - j)).map_or_else(Point::default, |it| Point { im: -it.im, ..*it })
                }
            };
            Point { re: T::narrow(re.widen() / padded as f64), im: T::narrow(im.widen() / padded as f64) }
        };
        // SAFETY: the caller vouches for the entries.
        let kernel = unsafe { tables.filled(padded, |table, room| transform(room, &operand, table)) };
        Self { padded, method, kernel }
    }

    /// Transforms a sequence of `W`, with the instructions of `V`. `transform(from, to)` is that of the padded length.
    ///
    /// # Safety
    /// The machine has the level, the sequences have the length, and `buffers` holds twice the padded one.
    #[inline]
    pub unsafe fn run<V: Lanes, W: Vector<Element = T>>(
        &self,
        from: impl Sequence<W>,
        to: impl Sequence<W>,
        buffers: *mut Point<W>,
        transform: impl Fn(*mut Point<W>, *mut Point<W>) -> Option<()>,
    ) -> Option<()> {
        let (padded, kernel) = (self.padded, self.kernel);
        // SAFETY: the tables hold indices below the length, and are no longer than the buffers.
        unsafe {
            let (a, b) = (buffers, buffers.add(padded));
            V::enter(
                #[inline(always)]
                move || match self.method {
                    Method::Permuted(powers) => {
                        for (j, &power) in powers[..padded].iter().enumerate() {
                            a.put(j, from.get(power as usize));
                        }
                    }
                    Method::Chirped(chirp) => {
                        for (j, &chirp) in chirp.iter().enumerate() {
                            a.put(j, from.get(j).rotated(chirp));
                        }
                        a.add(chirp.len()).write_bytes(0, padded - chirp.len());
                    }
                },
            );
            transform(a, b)?;
            V::enter(
                #[inline(always)]
                move || {
                    for (k, &kernel) in kernel.iter().enumerate() {
                        a.put(k, b.get(k).rotated(kernel).conjugate());
                    }
                    if let Method::Permuted(_) = self.method {
                        // The first point is a term of every frequency.
                        let first = from.get(0);
                        a.put(0, a.get(0) + first.conjugate());
                        to.put(0, first + b.get(0));
                    }
                },
            );
            transform(a, b)?;
            V::enter(
                #[inline(always)]
                move || match self.method {
                    Method::Permuted(powers) => {
                        for (j, &power) in powers[1..].iter().rev().enumerate() {
                            to.put(power as usize, b.get(j).conjugate());
                        }
                    }
                    Method::Chirped(chirp) => {
                        for (k, &chirp) in chirp.iter().enumerate() {
                            to.put(k, b.get(k).conjugate().rotated(chirp));
                        }
                    }
                },
            );
        }
        Some(())
    }
}
