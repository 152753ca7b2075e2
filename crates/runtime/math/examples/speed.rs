//! Prints the latency of the common functions.

use std::hint::black_box;
use std::time::Instant;

use hlolift_math::Cpu;
use hlolift_math::functions::*;
use hlolift_math::simd::Float;

/// The least time, in nanoseconds, for one of the `count` things that `work` does.
fn best(count: usize, mut work: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64() * 1e9 / count as f64
    };
    (0..30).map(time).fold(f64::INFINITY, f64::min)
}

/// The time from argument to result, for arguments near `start`, with one multiplication and addition around it.
fn latency<T: Float>(function: impl Fn(T) -> T, start: f64) -> f64 {
    let (start, weight) = black_box((T::narrow(start), T::narrow(1e-3)));
    best(2000, || _ = black_box((0..2000).fold(start, |x, _| function(x) * weight + start)))
}

fn main() {
    type System = fn(f64) -> f64;
    let rows: [(&str, &Function, System); _] = [
        ("exp", &EXP, f64::exp),
        ("expm1", &EXPM1, f64::exp_m1),
        ("log", &LOG, f64::ln),
        ("log1p", &LOG1P, f64::ln_1p),
        ("tanh", &TANH, f64::tanh),
        ("logistic", &LOGISTIC, |x| 1.0 / (1.0 + (-x).exp())),
        ("sin", &SIN, f64::sin),
        ("cos", &COS, f64::cos),
        ("pow", &POW, |x| x.powf(1.7)),
    ];
    assert!(Cpu::detect() >= Cpu::Avx2, "the latencies are those with FMA");
    println!("ns of latency at 0.5 and at 2.5: f32, f64, and the system's f64");
    for (name, function, system) in rows {
        // SAFETY: the machine has FMA.
        let (single, double) =
            unsafe { (|x| (function.f32.scalar_fma)(x, 1.7), |x| (function.f64.scalar_fma)(x, 1.7)) };
        let times = [0.5, 2.5].map(|x| [latency(single, x), latency(double, x), latency(system, x)]);
        println!("| {name} |{}", times.as_flattened().iter().map(|time| format!(" {time:.1} |")).collect::<String>());
    }
}
