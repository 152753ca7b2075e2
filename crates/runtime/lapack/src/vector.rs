//! Loops over contiguous elements.

use num_traits::Float;

use crate::Scalar;

/// The elements in a chunk.
pub const CHUNK: usize = 4;

/// The first row of the chunk that holds `row`.
#[inline(always)]
pub fn chunk_start(row: usize) -> usize {
    row / CHUNK * CHUNK
}

/// Runs `run` with the machine's vector instructions, as far as it is inlined. The results are the same.
#[inline(always)]
pub fn vectorised<R>(run: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(run: impl FnOnce() -> R) -> R {
            run()
        }
        // SAFETY: the machine has the feature.
        return unsafe { with_avx2(run) };
    }
    run()
}

/// `y -= factor * x`.
#[inline(always)]
pub fn subtract_multiple<T: Scalar>(y: &mut [T], factor: T, x: &[T]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y -= factor * x);
}

/// Replaces `(x, y)` with `(c * x + s * y, c * y - s * x)`.
#[inline(always)]
pub fn rotate([x, y]: [&mut [f64]; 2], c: f64, s: f64) {
    x.iter_mut().zip(y).for_each(|(x, y)| (*x, *y) = (c * *x + s * *y, c * *y - s * *x));
}

/// A sum of chunks, in a chain for each place.
#[derive(Clone, Copy)]
pub struct Chains<T>([T; CHUNK]);

impl<T: Scalar> Chains<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self([T::zero(); CHUNK])
    }

    #[inline(always)]
    pub fn add(&mut self, terms: [T; CHUNK]) {
        self.0 = chunk(|i| self.0[i] + terms[i]);
    }

    #[inline(always)]
    pub fn total(self) -> T {
        (self.0[0] + self.0[2]) + (self.0[1] + self.0[3])
    }
}

/// A chunk of the given entries.
#[inline(always)]
pub fn chunk<T>(entry: impl Fn(usize) -> T) -> [T; CHUNK] {
    [entry(0), entry(1), entry(2), entry(3)]
}

/// The sum of `count` chunks, which `terms` gives in order. Two sets of chains hide the time of an addition.
#[inline(always)]
pub fn sum_chunks<T: Scalar>(count: usize, mut terms: impl FnMut(usize) -> [T; CHUNK]) -> T {
    let (mut even, mut odd, mut index) = (Chains::new(), Chains::new(), 0);
    while index + 1 < count {
        even.add(terms(index));
        odd.add(terms(index + 1));
        index += 2;
    }
    if index < count {
        even.add(terms(index));
    }
    even.add(odd.0);
    even.total()
}

/// The sum of `entry(a) * x`.
#[inline(always)]
pub fn dot<T: Scalar>(a: &[T], x: &[T], entry: impl Fn(T) -> T) -> T {
    let ((a, a_rest), (x, x_rest)) = (a.as_chunks::<CHUNK>(), x[..a.len()].as_chunks::<CHUNK>());
    let sum = sum_chunks(
        a.len(),
        #[inline(always)]
        |at| chunk(|i| entry(a[at][i]) * x[at][i]),
    );
    a_rest.iter().zip(x_rest).fold(sum, |sum, (&a, &x)| sum + entry(a) * x)
}

/// The sum of the squares of `factor * x`, and that factor: 1, or a power of two that keeps the squares in range.
#[inline(always)]
pub fn scaled_square<T: Scalar>(x: &[T]) -> (T::Part, T::Part) {
    let (square, tiny) = (dot(x, x, T::conjugate).parts().0, T::Part::min_positive_value() / Float::epsilon());
    if square > tiny && square.is_finite() {
        return (square, num_traits::one());
    }
    let factor = if square <= tiny { tiny.recip() } else { tiny };
    let square = x.iter().map(|x| x.times(factor)).fold(T::zero(), |sum, x| sum + x * x.conjugate());
    (square.parts().0, factor)
}

/// The Euclidean norm.
pub fn norm<T: Scalar>(x: &[T]) -> T::Part {
    let (square, factor) = scaled_square(x);
    square.sqrt() / factor
}
