//! Prints the throughput and the latency of the common functions.

use std::hint::black_box;
use std::time::Instant;

use hlolift_math::functions::*;
use hlolift_math::simd::Float;
use hlolift_math::{Cpu, Variants};

#[repr(align(64))]
struct Aligned<T>([T; 1024]);

/// The least time, in nanoseconds, for one of the `count` things that `work` does.
fn best(count: usize, mut work: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64() * 1e9 / count as f64
    };
    (0..30).map(time).fold(f64::INFINITY, f64::min)
}

fn throughput<T: Float>(variants: &Variants<T>, cpu: Cpu) -> f64 {
    let x = Aligned(std::array::from_fn(|i| T::narrow(0.01 + i as f64 / 300.0)));
    let mut out = Aligned(x.0);
    // SAFETY: the level is available, and the arrays have that length.
    let mut call = || unsafe { variants.wide(cpu, out.0.as_mut_ptr(), 1024, x.0.as_ptr(), x.0.as_ptr()) };
    best(16 * 1024, || (0..16).for_each(|_| call()))
}

/// The time from argument to result, for arguments near `start`, with one multiplication and addition around it.
fn latency<T: Float>(function: impl Fn(T) -> T, start: f64) -> f64 {
    let (start, weight) = black_box((T::narrow(start), T::narrow(1e-3)));
    best(2000, || _ = black_box((0..2000).fold(start, |x, _| function(x) * weight + start)))
}

fn main() {
    type System = fn(f64) -> f64;
    let rows: [(&str, &Function, Option<System>); _] = [
        ("exp", &EXP, Some(f64::exp)),
        ("expm1", &EXPM1, Some(f64::exp_m1)),
        ("log", &LOG, Some(f64::ln)),
        ("log1p", &LOG1P, Some(f64::ln_1p)),
        ("tanh", &TANH, Some(f64::tanh)),
        ("logistic", &LOGISTIC, Some(|x| 1.0 / (1.0 + (-x).exp()))),
        ("erf", &ERF, None),
        ("lgamma", &LGAMMA, None),
        ("digamma", &DIGAMMA, None),
        ("sin", &SIN, Some(f64::sin)),
        ("cos", &COS, Some(f64::cos)),
        ("pow", &POW, Some(|x| x.powf(1.7))),
        ("rsqrt", &RSQRT, None),
    ];
    println!("ns for each element: f32, then f64, on {:?}", Cpu::available().collect::<Vec<_>>());
    for (name, function, _) in rows {
        let single = Cpu::available().map(|cpu| throughput(&function.f32, cpu));
        let times = single.chain(Cpu::available().map(|cpu| throughput(&function.f64, cpu)));
        println!("| {name} |{}", times.map(|time| format!(" {time:.2} |")).collect::<String>());
    }

    assert!(Cpu::detect() >= Cpu::Avx2, "the latencies are those with FMA");
    println!("ns of latency at 0.5 and at 2.5: f32, f64, and the system's f64");
    for (name, function, system) in rows {
        let Some(system) = system else { continue };
        // SAFETY: the machine has FMA.
        let (single, double) =
            unsafe { (|x| (function.f32.scalar_fma)(x, 1.7), |x| (function.f64.scalar_fma)(x, 1.7)) };
        let times = [0.5, 2.5].map(|x| [latency(single, x), latency(double, x), latency(system, x)]);
        println!("| {name} |{}", times.as_flattened().iter().map(|time| format!(" {time:.1} |")).collect::<String>());
    }
}
