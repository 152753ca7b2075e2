//! The discrete Fourier transform.

use std::f64::consts::TAU;

use hlolift_ir::{ElementType, FftKind, Result};
use num_complex::Complex64;

use crate::array::Array;
use crate::index::{self, each_index, position, replaced};
use crate::meter::{Held, Meter};
use crate::scalar::Scalar;
use crate::sizes::agree;

/// Transforms the last axes, one after another. A real signal's spectrum keeps the first half of its last axis.
pub fn fft(meter: &Meter, kind: FftKind, lengths: &[usize], element: ElementType, x: &Array) -> Result<Array> {
    let (first, last) = (x.rank() - lengths.len(), x.rank() - 1);
    let length = lengths[lengths.len() - 1];
    let whole = [&x.sizes[..first], lengths].concat();
    let half = replaced(&whole, last, if length == 0 { 0 } else { length / 2 + 1 });
    let (input, output): (&[usize], &[usize]) = match kind {
        FftKind::Fft | FftKind::Ifft => (&whole, &whole),
        FftKind::Rfft => (&whole, &half),
        FftKind::Irfft => (&half, &whole),
    };
    if length == 0 {
        return Array::zeros(meter, element, output);
    }
    agree("the sizes of the operand and of the transform", &x.sizes, input)?;

    let is_inverse = matches!(kind, FftKind::Ifft | FftKind::Irfft);
    let mut signal =
        Array::from_positions(meter, ElementType::C128, input, |at| Ok(x.get(at).convert(ElementType::C128)))?;
    for axis in first..=last {
        let sizes = replaced(&signal.sizes, axis, output[axis]);
        signal = along_axis(meter, &signal, axis, whole[axis], &sizes, is_inverse)?;
    }
    Array::from_positions(meter, element, output, |at| Ok(signal.get(at).convert(element)))
}

/// Transforms each line along an axis. A line shorter than `length` is half of a conjugate-symmetric one.
fn along_axis(
    meter: &Meter,
    x: &Array,
    axis: usize,
    length: usize,
    sizes: &[usize],
    is_inverse: bool,
) -> Result<Array> {
    let mut result = Array::zeros(meter, x.element, sizes)?;
    if result.count() == 0 {
        return Ok(result);
    }
    let (sign, divisor) = if is_inverse { (1.0, length as f64) } else { (-1.0, 1.0) };
    let mut roots = meter.vector(length, Complex64::ZERO)?;
    for (power, root) in roots.iter_mut().enumerate() {
        let (sine, cosine) = libm::sincos(sign * TAU * power as f64 / length as f64);
        *root = Complex64::new(cosine, sine);
    }
    let (stride, mut line) = (index::stride(sizes, axis), meter.vector(length, Complex64::ZERO)?);
    each_index(&replaced(sizes, axis, 1), |first| {
        let (from, to) = (position(&x.sizes, first), position(sizes, first));
        let read = |at: usize| x.get(from + at * stride).complex();
        for (at, value) in line.iter_mut().enumerate() {
            *value = if at < x.sizes[axis] { read(at) } else { read(length - at).conj() };
        }
        for (at, value) in transform(meter, &line, length, &roots)?.iter().take(sizes[axis]).enumerate() {
            result.set(to + at * stride, Scalar::from_complex(x.element, value / divisor));
        }
        Ok(())
    })?;
    Ok(result)
}

/// Cooley and Tukey's split by the smallest factor of the length. `roots` are the powers of a root of unity, whose
/// order is a multiple of `length`. The points are as far apart in `line` as the roots of that length are.
fn transform(meter: &Meter, line: &[Complex64], length: usize, roots: &[Complex64]) -> Result<Held<Complex64>> {
    let Some(factor) = (2..=length).find(|&factor| length.is_multiple_of(factor)) else {
        return meter.vector(1, line[0]);
    };
    let (mut spectrum, step) = (meter.vector(length, Complex64::ZERO)?, roots.len() / length);
    for phase in 0..factor {
        meter.spend(length)?;
        let part = transform(meter, &line[phase * step..], length / factor, roots)?;
        for (frequency, sum) in spectrum.iter_mut().enumerate() {
            *sum += part[frequency % part.len()] * roots[phase * frequency % length * step];
        }
    }
    Ok(spectrum)
}
