//! Fourier transforms over the last one to three axes of dense arrays, as HLO's `fft` defines them.
//!
//! Each thread keeps its plans and buffers, so a repeated transform allocates nothing.

use std::cell::RefCell;

use realfft::RealFftPlanner;
pub use rustfft::num_complex::Complex;
use rustfft::num_traits::Zero;
use rustfft::{FftDirection, FftNum, FftPlanner};

/// Transforms of a batch of arrays, each with the axes `lengths`.
///
/// The spectrum of a real array keeps `n / 2 + 1` of the `n` frequencies of its last axis. Inverse
/// transforms divide by the number of points.
pub trait Transform: Sized {
    /// Complex to complex.
    fn complex(lengths: &[usize], inverse: bool, input: &[Complex<Self>], output: &mut [Complex<Self>]);

    /// Real to complex.
    fn real(lengths: &[usize], input: &[Self], output: &mut [Complex<Self>]);

    /// Complex to real. Like XLA, it inverts the other axes first, and then ignores the imaginary
    /// parts that the spectrum of a real row cannot have.
    fn inverse_real(lengths: &[usize], input: &[Complex<Self>], output: &mut [Self]);
}

macro_rules! transform {
    ($type:ty, $state:ident) => {
        thread_local!(static $state: RefCell<State<$type>> = RefCell::new(State::new()));

        impl Transform for $type {
            fn complex(lengths: &[usize], inverse: bool, input: &[Complex<Self>], output: &mut [Complex<Self>]) {
                $state.with_borrow_mut(|state| state.complex(lengths, inverse, input, output));
            }

            fn real(lengths: &[usize], input: &[Self], output: &mut [Complex<Self>]) {
                $state.with_borrow_mut(|state| state.real(lengths, input, output));
            }

            fn inverse_real(lengths: &[usize], input: &[Complex<Self>], output: &mut [Self]) {
                $state.with_borrow_mut(|state| state.inverse_real(lengths, input, output));
            }
        }
    };
}

transform!(f32, SINGLE);
transform!(f64, DOUBLE);

/// How many neighbouring columns are gathered together, so that whole cache lines are used.
const COLUMNS: usize = 16;

struct State<T: FftNum> {
    planner: FftPlanner<T>,
    real_planner: RealFftPlanner<T>,
    scratch: Vec<Complex<T>>,
    columns: Vec<Complex<T>>,
    /// Real transforms overwrite their input, so they work on these copies.
    row: Vec<T>,
    spectrum: Vec<Complex<T>>,
}

impl<T: FftNum> State<T> {
    fn new() -> Self {
        let (planner, real_planner) = (FftPlanner::new(), RealFftPlanner::new());
        Self { planner, real_planner, scratch: vec![], columns: vec![], row: vec![], spectrum: vec![] }
    }

    fn complex(&mut self, lengths: &[usize], inverse: bool, input: &[Complex<T>], output: &mut [Complex<T>]) {
        let points: usize = lengths.iter().product();
        if points == 0 {
            return;
        }
        let direction = if inverse { FftDirection::Inverse } else { FftDirection::Forward };
        // Whole arrays of about this many points stay in the cache from the copy to the last axis.
        let block = points * (2048 / points).max(1);
        for (input, output) in input.chunks(block).zip(output.chunks_mut(block)) {
            if inverse {
                normalise(points, input, output);
            } else {
                output.copy_from_slice(input);
            }
            self.axes(lengths, 1, direction, output);
        }
    }

    fn real(&mut self, lengths: &[usize], input: &[T], output: &mut [Complex<T>]) {
        let Some((&length, outer)) = lengths.split_last().filter(|_| !input.is_empty()) else {
            return output.fill(Complex::zero());
        };
        let plan = self.real_planner.plan_fft_forward(length);
        let (row, scratch) = (room(&mut self.row, length), room(&mut self.scratch, plan.get_scratch_len()));
        for (input, output) in input.chunks_exact(length).zip(output.chunks_exact_mut(plan.complex_len())) {
            row.copy_from_slice(input);
            plan.process_with_scratch(row, output, scratch).expect("the buffers have the plan's lengths");
        }
        self.axes(outer, plan.complex_len(), FftDirection::Forward, output);
    }

    fn inverse_real(&mut self, lengths: &[usize], input: &[Complex<T>], output: &mut [T]) {
        let Some((&length, outer)) = lengths.split_last().filter(|_| !output.is_empty()) else { return };
        let plan = self.real_planner.plan_fft_inverse(length);
        let (rows, width) = (outer.iter().product::<usize>(), plan.complex_len());
        let mut buffer = std::mem::take(&mut self.spectrum);
        let spectrum = room(&mut buffer, rows * width);
        for (input, output) in input.chunks_exact(rows * width).zip(output.chunks_exact_mut(rows * length)) {
            normalise(rows * length, input, spectrum);
            self.axes(outer, width, FftDirection::Inverse, spectrum);
            let scratch = room(&mut self.scratch, plan.get_scratch_len());
            for (row, output) in spectrum.chunks_exact_mut(width).zip(output.chunks_exact_mut(length)) {
                row[0].im = T::zero();
                if length % 2 == 0 {
                    row[width - 1].im = T::zero();
                }
                plan.process_with_scratch(row, output, scratch).expect("the row is the spectrum of a real one");
            }
        }
        self.spectrum = buffer;
    }

    /// Transforms the axes `lengths` in place. The last of them has the given stride.
    fn axes(&mut self, lengths: &[usize], mut stride: usize, direction: FftDirection, data: &mut [Complex<T>]) {
        for &length in lengths.iter().rev().filter(|&&length| length > 1) {
            let plan = self.planner.plan_fft(length, direction);
            let scratch = room(&mut self.scratch, plan.get_inplace_scratch_len());
            if stride == 1 {
                plan.process_with_scratch(data, scratch);
            } else {
                for matrix in data.chunks_exact_mut(length * stride) {
                    for first in (0..stride).step_by(COLUMNS) {
                        let count = COLUMNS.min(stride - first);
                        let columns = room(&mut self.columns, count * length);
                        for (i, row) in matrix.chunks_exact(stride).enumerate() {
                            (0..count).for_each(|j| columns[j * length + i] = row[first + j]);
                        }
                        plan.process_with_scratch(columns, scratch);
                        for (i, row) in matrix.chunks_exact_mut(stride).enumerate() {
                            (0..count).for_each(|j| row[first + j] = columns[j * length + i]);
                        }
                    }
                }
            }
            stride *= length;
        }
    }
}

/// Copies `input` divided by `points`.
fn normalise<T: FftNum>(points: usize, input: &[Complex<T>], output: &mut [Complex<T>]) {
    let scale = T::from_f64(1.0 / points as f64).expect("floats convert");
    output.iter_mut().zip(input).for_each(|(output, input)| *output = input.scale(scale));
}

fn room<T: Zero + Clone>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    if buffer.len() < length {
        buffer.resize(length, T::zero());
    }
    &mut buffer[..length]
}

#[cfg(test)]
mod tests;
