use std::alloc::Layout;

use hlolift_math::{Complex64, simd::Float};

use super::*;

/// Exactly as many bytes as were asked for, of NaNs, with a cache line after them that must stay so.
struct Memory(*mut u8, usize);

impl Memory {
    fn layout(bytes: usize) -> Layout {
        Layout::from_size_align(bytes + 64, 64).unwrap()
    }

    fn new(bytes: usize) -> Self {
        // SAFETY: the layout is not empty, and that much is filled.
        unsafe {
            let data = std::alloc::alloc(Self::layout(bytes));
            data.write_bytes(0xff, bytes + 64);
            Self(data, bytes)
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: `new` allocated and filled it.
        unsafe {
            assert_eq!(*self.0.add(self.1).cast::<[u8; 64]>(), [0xff; 64], "it was overrun");
            std::alloc::dealloc(self.0, Self::layout(self.1));
        }
    }
}

/// Runs a transform of parts, in so many tasks, the last one first.
fn transform<T: Element>(cpu: Cpu, shape: Shape, inverse: bool, tasks: usize, input: &[f64]) -> Vec<f64> {
    let (rows, last) = (shape.lengths[0] * shape.lengths[1], shape.lengths[2]);
    let mut parts = if shape.real { [last, last / 2 * 2 + 2] } else { [2 * last; 2] };
    parts.rotate_left(inverse.into());
    let (batch, sketch) = (input.len() / rows / parts[0], T::sketch(shape, cpu));
    let (need, count) = (sketch.need(batch, inverse), batch * rows * parts[1]);
    let [memory, shared, scratch, output] =
        [sketch.bytes(), need.shared, need.scratch, count * size_of::<T>()].map(Memory::new);
    let input: Vec<T> = input.iter().map(|&x| Float::narrow(x)).collect();
    let run = |count, task: Task| {
        (0..count).rev().for_each(|number| task(number, Memory::new(need.scratch).0));
        Some(())
    };
    let crew = if tasks == 1 { Crew::Alone(scratch.0) } else { Crew::Team { tasks, run: &run } };
    // SAFETY: the memory is what the sketch asks for.
    unsafe {
        T::make(&sketch, memory.0, shared.0, scratch.0);
        let job = Job { input: input.as_ptr(), output: output.0.cast(), batch, inverse };
        T::run(&*memory.0.cast(), job, shared.0, crew).unwrap();
        std::slice::from_raw_parts(job.output, count).iter().map(|x| x.widen()).collect()
    }
}

/// Numbers that both precisions hold exactly.
fn noise(count: usize) -> Vec<f64> {
    let next = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407));
    std::iter::successors(Some(7), next)
        .skip(1)
        .map(|state| (state as i64 >> 48) as f64 / 32768.0)
        .take(count)
        .collect()
}

/// Checks some frequencies of each array by the definition, and all of them by the way back.
fn check<T: Element>(cpu: Cpu, lengths: [usize; 3], batch: usize, real: bool) {
    let (shape, points) = (Shape { lengths, real }, lengths.iter().product::<usize>());
    let input = noise(batch * points * if real { 1 } else { 2 });
    let spectrum = transform::<T>(cpu, shape, false, 1, &input);
    let tolerance = 8.0 * (points as f64 + 2.0).log2() / (1u64 << T::FRACTION_BITS) as f64;
    let kept = [lengths[0], lengths[1], if real { lengths[2] / 2 + 1 } else { lengths[2] }];
    let (count, place) = (kept.iter().product::<usize>(), format!("{batch} of {shape:?} on {cpu}"));
    let digits = |at: usize, sizes: [usize; 3]| [at / sizes[2] / sizes[1], at / sizes[2] % sizes[1], at % sizes[2]];
    let samples = if points > 5000 { 2 } else { 6 };
    for at in (0..samples).map(|sample| (batch * count - 1 + sample * (batch * count * 13 / 34 + 1)) % (batch * count))
    {
        let (first, k) = (at / count * points, digits(at % count, kept));
        let term = |j: usize| {
            let x = if real {
                input[first + j].into()
            } else {
                Complex64::new(input[2 * (first + j)], input[2 * (first + j) + 1])
            };
            let (j, mut turns) = (digits(j, lengths), 0);
            (0..3).for_each(|axis| turns += j[axis] * k[axis] % lengths[axis] * (points / lengths[axis]));
            x * Complex64::cis(-std::f64::consts::TAU * (turns % points) as f64 / points as f64)
        };
        let error = (0..points).map(term).sum::<Complex64>() - Complex64::new(spectrum[2 * at], spectrum[2 * at + 1]);
        assert!(error.norm() <= tolerance * (points as f64).sqrt(), "frequency {at} is off by {error}: {place}");
    }
    let back = transform::<T>(cpu, shape, true, 3, &spectrum);
    assert!(back.len() == input.len() && back.iter().zip(&input).all(|(a, b)| (a - b).abs() <= tolerance), "{place}");
}

fn check_all(lengths: [usize; 3], batch: usize) {
    for (cpu, real) in Cpu::available().take(2).flat_map(|cpu| [(cpu, false), (cpu, true)]) {
        check::<f32>(cpu, lengths, batch, real);
        check::<f64>(cpu, lengths, batch, real);
    }
}

#[test]
fn short_rows_follow_the_definition_and_invert() {
    for length in (1..=50).chain([62, 74, 83, 97, 121, 128, 143]) {
        check_all([1, 1, length], 9);
    }
}

#[test]
fn a_lone_row_follows_the_definition_and_inverts() {
    // Powers, mixed radices, sides that fill no vector, primes for both methods, and rough sides for both.
    for length in
        (1..=40).chain([64, 97, 100, 107, 128, 194, 225, 256, 257, 360, 509, 37 * 12, 47 * 16, 1024, 37 * 41, 2310])
    {
        check_all([1, 1, length], 1);
    }
}

#[test]
fn long_rows_follow_the_definition_and_invert() {
    let cpu = Cpu::detect();
    check::<f64>(cpu, [1, 1, 9 * 1001], 2, false);
    check::<f32>(cpu, [1, 1, 1 << 16], 1, true);
    check::<f32>(cpu, [1, 1, 65537], 1, true);
}

#[test]
fn several_axes_follow_the_definition_and_invert() {
    let shapes = [
        [1, 3, 1],
        [5, 1, 1],
        [1, 5, 6],
        [1, 37, 3],
        [1, 47, 9],
        [2, 3, 4],
        [4, 1, 5],
        [3, 2, 2],
        [1, 32, 17],
        [6, 20, 8],
    ];
    shapes.into_iter().for_each(|lengths| check_all(lengths, 2));
    // More than one chunk.
    check::<f32>(Cpu::detect(), [1, 128, 768], 3, true);
}

#[test]
fn tasks_do_not_change_a_bit() {
    for lengths in [[1, 1, 300], [1, 19, 21]] {
        let (shape, input) = (Shape { lengths, real: false }, noise(2 * 11 * lengths[1] * lengths[2]));
        let [alone, shared] = [1, 4].map(|tasks| transform::<f32>(Cpu::detect(), shape, false, tasks, &input));
        assert_eq!(alone, shared);
    }
}

#[test]
fn a_nan_stays_in_its_own_row() {
    let mut input = noise(11 * 12);
    input[10 * 12] = f64::NAN;
    let spectra = transform::<f32>(Cpu::detect(), Shape { lengths: [1, 1, 12], real: true }, false, 1, &input);
    assert_eq!(spectra.iter().position(|x| x.is_nan()), Some(10 * 14));
}

#[test]
fn the_inverse_ignores_imaginary_parts_that_a_real_signal_cannot_have() {
    for length in [2, 3, 256, 257] {
        let (shape, mut spectrum) = (Shape { lengths: [1, 1, length], real: true }, noise(length / 2 * 2 + 2));
        let clean = transform::<f32>(Cpu::detect(), shape, true, 1, &spectrum);
        spectrum[1] = f64::NAN;
        spectrum[if length % 2 == 0 { length + 1 } else { 1 }] = f64::NAN;
        assert_eq!(transform::<f32>(Cpu::detect(), shape, true, 1, &spectrum), clean);
    }
}
