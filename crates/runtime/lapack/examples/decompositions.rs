//! Times the routines on one thread: `cargo run --release -p hlolift-lapack --example decompositions [ORDER ...]`.

use std::cell::RefCell;
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::time::{Duration, Instant};

use hlolift_lapack::*;
use hlolift_products::{Cpu, Machine, Outcome};

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "it is written through pointers")] [MaybeUninit<u8>; 64]);

fn lines(bytes: usize) -> Vec<Line> {
    vec![Line([MaybeUninit::new(0); 64]); bytes.div_ceil(64)]
}

/// One thread, which keeps what it has lent.
#[derive(Default)]
struct Alone(RefCell<Vec<Vec<Line>>>);

impl Machine for Alone {
    fn threads(&self) -> usize {
        1
    }

    fn parallel(&self, tasks: usize, scratch_bytes: usize, body: &(dyn Fn(usize, *mut u8) + Sync)) -> Outcome {
        self.share(tasks, scratch_bytes, &|_, task, scratch| body(task, scratch))
    }

    fn lend(&self, bytes: usize, borrower: &mut dyn FnMut(*mut u8) -> Outcome) -> Outcome {
        let mut memory = self.0.borrow_mut().pop().filter(|it| 64 * it.len() >= bytes).unwrap_or_else(|| lines(bytes));
        let outcome = borrower(memory.as_mut_ptr().cast());
        self.0.borrow_mut().push(memory);
        outcome
    }
}

impl Threads for Alone {
    fn share(&self, tasks: usize, scratch_bytes: usize, body: &Task) -> Outcome {
        self.lend(scratch_bytes, &mut |scratch| {
            (0..tasks).for_each(|task| body(self, task, scratch));
            Ok(())
        })
    }
}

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

fn row<T: Scalar>(name: &str, n: usize, mut workspace: Workspace) {
    let noise = |x: usize| ((x as f64 * 12.9898).sin() * 43758.5453).fract();
    let general: Vec<T> = (0..n * n).map(|i| T::narrow(Complex::new(noise(2 * i + 1), noise(2 * i + 2)))).collect();
    let mut dominant = general.clone();
    (0..n).for_each(|i| dominant[i * n + i] = T::narrow((2.0 * n as f64).into()));
    let (mut reflectors, mut tau, mut pivots) = (general.clone(), vec![T::zero(); n], vec![0; n]);
    geqrf(&mut reflectors, (n, n), &mut tau, workspace.nested());
    let (mut u, mut v, mut values) = (general.clone(), general.clone(), vec![general[0].parts().0; n]);
    let mut vectors = vec![Complex::new(values[0], values[0]); n * n];
    let solve = Solve { left: true, lower: true, unit: false, transpose: false, conjugate: false };
    let times = [
        best(&general, |a| getrf(a, (n, n), &mut pivots, workspace.nested())),
        best(&dominant, |a| potrf(a, n, true, workspace.nested())),
        best(&general[..n], |b| trsm(solve, &dominant, b, (n, 1), workspace.nested())),
        best(&general, |b| trsm(solve, &dominant, b, (n, n), workspace.nested())),
        best(&general, |a| geqrf(a, (n, n), &mut u[..n], workspace.nested())),
        best(&general, |q| orgqr(&reflectors, &tau, q, (n, n), workspace.nested())),
        best(&general, |a| syevd(a, true, true, &mut values, workspace.nested())),
        best(&general, |a| gesdd(a, (n, n), &mut values, Some((&mut u, &mut v)), workspace.nested())),
        best(&general, |a| geev(a, n, |_, value| _ = black_box(value), [None, Some(&mut vectors)], workspace.nested())),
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
        let bytes = gesdd_workspace::<Complex<f32>>((n, n), true, true).max(geev_workspace::<Complex<f32>>(n, true)).0;
        let mut memory = vec![MaybeUninit::uninit(); bytes + 64];
        let start = memory.as_ptr().align_offset(64);
        let rows = |mut workspace: Workspace| {
            row::<f64>("f64", n, workspace.nested());
            row::<Complex<f32>>("c64", n, workspace);
        };
        Workspace::with(&mut memory[start..], Cpu::detect(), &Alone::default(), rows).expect("nothing stops it");
    }
}
