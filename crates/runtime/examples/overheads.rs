//! Prints the costs of a call, of a parallel loop, of short math, and of sorting.

#[path = "../tests/runtime/harness.rs"]
mod harness;

use std::hint::black_box;
use std::time::{Duration, Instant};

use harness::{run, with_threads};
use hlolift_runtime::abi::{Order, Routine, status};
use hlolift_runtime::{Cpu, Settings, Workspace};

/// The median time of `work`, in nanoseconds, over rounds of `repeats` that follow a pause.
fn median(repeats: u32, pause: Duration, mut work: impl FnMut()) -> f64 {
    let round = |_| {
        std::thread::sleep(pause);
        let start = Instant::now();
        (0..repeats).for_each(|_| work());
        start.elapsed()
    };
    let mut times: Vec<_> = (0..21).map(round).collect();
    times.select_nth_unstable(10).1.as_secs_f64() * 1e9 / f64::from(repeats)
}

fn calls() {
    let mut workspace = with_threads(1);
    println!(
        "empty call: {:.1} ns",
        median(10_000, Duration::ZERO, || run(black_box(&mut workspace), |_| status::OK).unwrap())
    );
    for microseconds in [0, 4, 20, 48, 200] {
        let body = |_, _, _| {
            let start = Instant::now();
            while start.elapsed() < Duration::from_micros(microseconds) / 8 {}
        };
        let [alone, busy, idle] = [(1, 100, 0), (2, 100, 0), (2, 1, 2)].map(|(threads, repeats, pause)| {
            let mut workspace = with_threads(threads);
            let work = || run(&mut workspace, |running| running.parallel(8, 0, &body)).unwrap();
            median(repeats, Duration::from_millis(pause), work) / 1e3
        });
        println!(
            "{microseconds} us in 8 tasks: {alone:.1} us alone, {busy:.1} on two threads, {idle:.1} after a pause"
        );
    }
}

fn sorting(cpu: Cpu, routine: Routine) {
    let mut workspace = Workspace::new(Settings { cpu, threads: 1, ..Settings::default() });
    let mut keys: Vec<_> = (0..1 << 18).map(|_| fastrand::u64(..)).collect();
    let mut positions = vec![0; keys.len()];
    let times = [(4, 4), (32, 32), (512, 512), (4096, 4096), (1 << 18, 1 << 18), (4096, 8)].map(|(count, keep)| {
        let rows = keys.len() as i64 / count;
        let mut order = Order { rows, count, keep, keys: keys.as_mut_ptr().cast(), positions: positions.as_mut_ptr() };
        let work = || run(&mut workspace, |running| running.call(routine, &mut order)).unwrap();
        median(1, Duration::ZERO, work) / keys.len() as f64
    });
    println!("{cpu}: {routine:?} of 4, 32, 512, 4096, 262144, and the top 8 of 4096: {times:.2?} ns a key");
}

fn main() {
    calls();
    for cpu in Cpu::available() {
        sorting(cpu, Routine::Order32);
        sorting(cpu, Routine::Order64);
    }
}
