//! Where the time of a call goes.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use hlolift_codegen::Profile;
use hlolift_runtime::watch_subnormals;
use itertools::Itertools;

use crate::{Backend, Error, ErrorKind, Options, Output, Phase, Program, Result, TensorView};

/// The sampling thread sleeps for this long, so that it takes little from a core that the program uses.
const INTERVAL: Duration = Duration::from_micros(100);

impl Program {
    /// Compiles the program to native code, calls it over and over for some time, and gives the mean time that a
    /// call spends in each kernel, the longest first.
    ///
    /// A loop has the name of the instruction that it computes, and a routine of the runtime has its own. The times
    /// come from samples that a second thread takes, so a short kernel may be missing.
    ///
    /// ```
    /// use std::time::Duration;
    /// use hlolift::{Options, Program, TensorView};
    ///
    /// let program = Program::parse("ENTRY main { x = f32[n] parameter(0)  y = tanh(x) }")?;
    /// let arguments = [TensorView::vector(&[0.5_f32; 4096])];
    /// for kernel in program.profile(&Options::new(), &arguments, Duration::from_millis(10))? {
    ///     println!("{}: {:?}", kernel.name, kernel.duration);
    /// }
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn profile(self, options: &Options, arguments: &[TensorView], duration: Duration) -> Result<Vec<Phase>> {
        let profile = Arc::new(Profile::default());
        let executable =
            self.compile(&Options { backend: Backend::Jit, profile: Some(profile.clone()), ..options.clone() })?;
        let mut results = executable.run(arguments)?;
        let mut outputs = results.iter_mut().map(Output::tensor).collect_vec();

        let (names, is_over) = (profile.kernels(), AtomicBool::new(false));
        let sample = || {
            let (start, mut samples) = (Instant::now(), Vec::new());
            while start.elapsed() < duration {
                thread::sleep(INTERVAL);
                samples.push(profile.running());
            }
            is_over.store(true, Ordering::Relaxed);
            samples
        };
        let (samples, mean) = thread::scope(|scope| {
            let sampler = thread::Builder::new().spawn_scoped(scope, sample).map_err(|cause| {
                Error::new(ErrorKind::Unsupported, format_args!("cannot start a thread to take samples: {cause}"))
            })?;
            let (start, mut calls) = (Instant::now(), 0.0);
            while calls == 0.0 || !is_over.load(Ordering::Relaxed) {
                executable.run_into(arguments, &mut outputs)?;
                calls += 1.0;
            }
            let mean = start.elapsed().div_f64(calls);
            Ok::<_, Error>((sampler.join().expect("sampling does not panic"), mean))
        })?;

        let counts =
            samples.iter().flatten().counts().into_iter().sorted_by_key(|&(kernel, count)| (Reverse(count), kernel));
        let phase = |(&kernel, count): (&usize, usize)| Phase {
            name: names[kernel].clone(),
            duration: mean.mul_f64(count as f64 / samples.len() as f64),
        };
        Ok(counts.map(phase).collect())
    }

    /// Compiles the program, calls it once, and says whether its arithmetic read a subnormal number or underflowed. If
    /// so, [`Options::flush_subnormals`] may make it faster. Of several devices, only the first is watched.
    ///
    /// ```
    /// use hlolift::{Options, Program, TensorView};
    ///
    /// let square = Program::parse("ENTRY main { x = f32[] parameter(0)  y = multiply(x, x) }")?;
    /// assert!(square.meets_subnormals(&Options::new(), &[TensorView::scalar(&1e-20_f32)])?);
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn meets_subnormals(self, options: &Options, arguments: &[TensorView]) -> Result<bool> {
        // Each thread has its own record, and results do not depend on how many there are.
        let executable = self.compile(&options.clone().backend(Backend::Jit).threads(1).flush_subnormals(false))?;
        let (outcome, has_met) = watch_subnormals(|| executable.run(arguments));
        outcome.map(|_| has_met)
    }
}
