//! Complex numbers whose parts are scalars or vectors, and the places that they are read from and written to.

use std::ops::{Add, Sub};

use hlolift_math::simd::{Float, Vector, prefetch};

use crate::lanes::Lanes;

/// One complex number, or one in each lane.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Point<P> {
    pub re: P,
    pub im: P,
}

impl<T: Float> Point<T> {
    /// `exp(-2 pi i turns / of)`, which is exact at each quarter.
    pub fn root(turns: usize, of: usize) -> Self {
        let turns = 4 * (turns % of);
        let quarter = (turns + of / 2) / of;
        let rest = (turns as i64 - (quarter * of) as i64) as f64 / of as f64;
        let (sin, cos) = libm::sincos(rest * std::f64::consts::FRAC_PI_2);
        let (re, im) = [(cos, -sin), (-sin, -cos), (-cos, sin), (sin, cos)][quarter % 4];
        Self { re: T::narrow(re), im: T::narrow(im) }
    }
}

/// Defines methods that are inlined into kernels, but for unoptimised builds, which that would only make large.
macro_rules! inlined {
    ($($method:item)*) => {
        $(#[cfg_attr(not(debug_assertions), inline(always))] $method)*
    };
}

pub(crate) use inlined;

impl<V: Vector> Add for Point<V> {
    type Output = Self;

    inlined! {
        fn add(self, other: Self) -> Self {
            Self { re: self.re + other.re, im: self.im + other.im }
        }
    }
}

impl<V: Vector> Sub for Point<V> {
    type Output = Self;

    inlined! {
        fn sub(self, other: Self) -> Self {
            Self { re: self.re - other.re, im: self.im - other.im }
        }
    }
}

impl<V: Vector> Point<V> {
    inlined! {
        /// `value` in every lane.
        pub fn spread(self, value: Point<V::Element>) -> Self {
            Self { re: self.re.constant(value.re.widen()), im: self.re.constant(value.im.widen()) }
        }

        pub fn parts(self) -> [V; 2] {
            [self.re, self.im]
        }

        pub fn zero(self) -> Self {
            self.spread(Point::default())
        }

        pub fn conjugate(self) -> Self {
            Self { re: self.re, im: -self.im }
        }

        /// Times `-i`.
        pub fn turned(self) -> Self {
            Self { re: self.im, im: -self.re }
        }

        pub fn times(self, other: Self) -> Self {
            Self { re: self.re.mul_add(other.re, -(self.im * other.im)), im: self.im.mul_add(other.re, self.re * other.im) }
        }

        pub fn rotated(self, by: Point<V::Element>) -> Self {
            self.times(self.spread(by))
        }

        /// Each part times its own factor.
        pub fn scaled(self, factors: Point<V::Element>) -> Self {
            Self { re: self.re * factors.re.widen(), im: self.im * factors.im.widen() }
        }

        /// `self * factor + addend`.
        pub fn mul_add(self, factor: V::Element, addend: Self) -> Self {
            let factor = self.re.constant(factor.widen());
            Self { re: self.re.mul_add(factor, addend.re), im: self.im.mul_add(factor, addend.im) }
        }
    }
}

/// What a transform does at its ends. The inverse one is the forward one between two conjugations.
#[derive(Clone, Copy)]
pub(crate) struct Ends<T> {
    /// The factor of the imaginary parts that are read.
    pub input: T,
    /// The factors of the parts that are written.
    pub output: Point<T>,
}

impl<T: Float> Ends<T> {
    pub fn new(inverse: bool, scale: f64) -> Self {
        let sign = if inverse { -1.0 } else { 1.0 };
        Self { input: T::narrow(sign), output: Point { re: T::narrow(scale), im: T::narrow(sign * scale) } }
    }

    pub fn plain() -> Self {
        Self::new(false, 1.0)
    }
}

/// A sequence of points in memory.
///
/// The methods ask that the machine has the level of `V` and that the index is in bounds.
pub(crate) trait Sequence<V>: Copy {
    unsafe fn get(self, index: usize) -> Point<V>;
    unsafe fn put(self, index: usize, point: Point<V>);
}

impl<V: Vector> Sequence<V> for *mut Point<V> {
    inlined! {
        unsafe fn get(self, index: usize) -> Point<V> {
            // SAFETY: the contract is the caller's.
            unsafe { self.add(index).read() }
        }

        unsafe fn put(self, index: usize, point: Point<V>) {
            // SAFETY: the contract is the caller's.
            unsafe { self.add(index).write(point) }
        }
    }
}

/// Neighbouring columns of a complex matrix, one for each lane. With one lane, it is any strided array.
#[derive(Clone, Copy)]
pub(crate) struct Band<T> {
    pub data: *mut Point<T>,
    pub stride: usize,
    /// How many points further on lies what is read next. The processor does not foresee reads in this order.
    pub ahead: usize,
    pub ends: Ends<T>,
}

impl<V: Lanes> Sequence<V> for Band<V::Element> {
    inlined! {
        unsafe fn get(self, index: usize) -> Point<V> {
            if V::LANES > 1 {
                prefetch(self.data.wrapping_add(index * self.stride + self.ahead).cast());
            }
            // SAFETY: the contract is the caller's.
            let point = unsafe { V::load_points(self.data.add(index * self.stride)) };
            Point { im: point.im * self.ends.input.widen(), ..point }
        }

        unsafe fn put(self, index: usize, point: Point<V>) {
            // SAFETY: the contract is the caller's.
            unsafe { V::store_points(point.scaled(self.ends.output), self.data.add(index * self.stride)) }
        }
    }
}

/// Every `step`th point of a sequence, from `start`.
#[derive(Clone, Copy)]
pub(crate) struct Every<S> {
    pub of: S,
    pub start: usize,
    pub step: usize,
}

impl<V, S: Sequence<V>> Sequence<V> for Every<S> {
    inlined! {
        unsafe fn get(self, index: usize) -> Point<V> {
            // SAFETY: the contract is the caller's.
            unsafe { self.of.get(self.start + index * self.step) }
        }

        unsafe fn put(self, index: usize, point: Point<V>) {
            // SAFETY: the contract is the caller's.
            unsafe { self.of.put(self.start + index * self.step, point) }
        }
    }
}
