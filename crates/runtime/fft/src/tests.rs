use std::f64::consts::TAU;

use super::*;

const SHAPES: &[&[usize]] =
    &[&[1], &[2], &[7], &[12], &[97], &[3, 1], &[1, 4], &[5, 6], &[3, 37], &[2, 3, 4], &[4, 1, 5], &[3, 2, 2]];

fn signal(count: usize) -> Vec<Complex<f64>> {
    (0..count).map(|i| Complex::new((i as f64 * 1.7 + 0.3).sin(), ((i * i) as f64 * 0.9).cos())).collect()
}

fn by_definition(lengths: &[usize], input: &[Complex<f64>]) -> Vec<Complex<f64>> {
    let points: usize = lengths.iter().product();
    let turns = |mut j: usize, mut k: usize| {
        let mut sum = 0.0;
        for &n in lengths.iter().rev() {
            sum += (j % n * (k % n)) as f64 / n as f64;
            (j, k) = (j / n, k / n);
        }
        sum
    };
    let at = |x: &[Complex<f64>], k| (0..points).map(|j| x[j] * Complex::cis(-TAU * turns(j, k))).sum();
    input.chunks(points).flat_map(|x| (0..points).map(move |k| at(x, k))).collect()
}

fn assert_close(actual: &[Complex<f64>], expected: &[Complex<f64>]) {
    assert_eq!(actual.len(), expected.len());
    assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).norm() < 1e-10), "{actual:?} is not {expected:?}");
}

#[test]
fn complex_transforms_follow_the_definition_and_invert() {
    for lengths in SHAPES {
        let input = signal(3 * lengths.iter().product::<usize>());
        let (mut spectrum, mut back) = (input.clone(), signal(input.len() + 1).split_off(1));
        f64::complex(lengths, false, &input, &mut spectrum);
        assert_close(&spectrum, &by_definition(lengths, &input));
        f64::complex(lengths, true, &spectrum, &mut back);
        assert_close(&back, &input);
    }
}

#[test]
fn real_transforms_keep_half_the_spectrum_and_invert() {
    for lengths in SHAPES {
        let input: Vec<f64> = signal(2 * lengths.iter().product::<usize>()).iter().map(|x| x.re).collect();
        let widen = |x: &[f64]| x.iter().map(Complex::from).collect::<Vec<_>>();
        let last = lengths[lengths.len() - 1];
        let whole = by_definition(lengths, &widen(&input));
        let expected: Vec<_> = whole.chunks(last).flat_map(|row| &row[..last / 2 + 1]).copied().collect();
        let (mut spectrum, mut back) = (signal(expected.len()), vec![0.0; input.len()]);
        f64::real(lengths, &input, &mut spectrum);
        assert_close(&spectrum, &expected);
        f64::inverse_real(lengths, &spectrum, &mut back);
        assert_close(&widen(&back), &widen(&input));
    }
}

#[test]
fn the_inverse_ignores_imaginary_parts_that_a_real_signal_cannot_have() {
    let mut output = [0.0; 2];
    f32::inverse_real(&[2], &[Complex::new(3.0, 5.0), Complex::new(1.0, f32::NAN)], &mut output);
    assert_eq!(output, [2.0, 1.0]);
}

#[test]
fn the_spectrum_of_nothing_is_zero() {
    let mut output = [Complex::new(1.0, 1.0); 2];
    f32::real(&[2, 0], &[], &mut output);
    f32::complex(&[0], true, &[], &mut []);
    f32::inverse_real(&[0], &output, &mut []);
    assert_eq!(output, [Complex::zero(); 2]);
}
