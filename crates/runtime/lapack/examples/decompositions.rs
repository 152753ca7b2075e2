//! Times the routines: `cargo run --release -p hlolift-lapack --example decompositions [ORDER ...]`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use hlolift_lapack::*;

/// The least time of `work` on a fresh copy of `input`, in microseconds.
fn best<T: Copy, R>(input: &[T], mut work: impl FnMut(&mut [T]) -> R) -> f64 {
    let (begin, mut best, mut copy) = (Instant::now(), f64::INFINITY, input.to_vec());
    let repeats = (500 / input.len()).max(1);
    while begin.elapsed() < Duration::from_millis(20) {
        let start = Instant::now();
        for _ in 0..repeats {
            copy.copy_from_slice(input);
            black_box(work(black_box(&mut copy)));
        }
        best = best.min(start.elapsed().as_secs_f64() * 1e6 / repeats as f64);
    }
    best
}

fn row<T: Scalar>(name: &str, n: usize) {
    let noise = |x: usize| ((x as f64 * 12.9898).sin() * 43758.5453).fract();
    let general: Vec<T> = (0..n * n).map(|i| T::narrow(Complex::new(noise(2 * i + 1), noise(2 * i + 2)))).collect();
    let mut dominant = general.clone();
    (0..n).for_each(|i| dominant[i * n + i] = T::narrow((2.0 * n as f64).into()));
    let (mut reflectors, mut tau, mut pivots) = (general.clone(), vec![T::zero(); n], vec![0; n]);
    geqrf(&mut reflectors, (n, n), &mut tau);
    let (mut u, mut v, mut values) = (general.clone(), general.clone(), vec![general[0].parts().0; n]);
    let mut vectors = vec![Complex::new(values[0], values[0]); n * n];
    let solve = Solve { left: true, lower: true, unit: false, transpose: false, conjugate: false };
    let times = [
        best(&general, |a| getrf(a, (n, n), &mut pivots)),
        best(&dominant, |a| potrf(a, n, true)),
        best(&general[..n], |b| trsm(solve, &dominant, b, (n, 1))),
        best(&general, |b| trsm(solve, &dominant, b, (n, n))),
        best(&general, |a| geqrf(a, (n, n), &mut u[..n])),
        best(&general, |q| orgqr(&reflectors, &tau, q, (n, n))),
        best(&general, |a| syevd(a, true, true, &mut values)),
        best(&general, |a| gesdd(a, (n, n), &mut values, Some((&mut u, &mut v)))),
        best(&general, |a| geev(a, n, |_, value| _ = black_box(value), [None, Some(&mut vectors)])),
        best(&general.repeat(4)[..4 * n], |all| {
            let [lower, diagonal, upper, b] = all.get_disjoint_mut([0, 1, 2, 3].map(|i| i * n..(i + 1) * n)).unwrap();
            gtsv(lower, diagonal, upper, b, 1)
        }),
    ];
    println!("{name:4} {n:4}{}", times.map(|time| format!(" {time:9.2}")).concat());
}

fn main() {
    let given: Vec<usize> = std::env::args().skip(1).map(|order| order.parse().expect("an order")).collect();
    let names = ["getrf", "potrf", "trsm 1", "trsm n", "geqrf", "orgqr", "syevd", "gesdd", "geev", "gtsv"];
    println!("us       {}", names.map(|name| format!(" {name:>9}")).concat());
    for &n in if given.is_empty() { &[3, 4, 8, 16, 32, 48, 96, 256][..] } else { &given } {
        row::<f64>("f64", n);
        row::<Complex<f32>>("c64", n);
    }
}
