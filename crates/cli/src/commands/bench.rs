//! `hlolift bench`

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use hlolift::{Backend, Executable, Options, Output, Phase, Profile, Tensor};
use itertools::Itertools;
use serde_json::json;

use super::{Execution, seconds};
use crate::arguments::Arguments;
use crate::diagnostics;
use crate::files::{self, Source};

/// Each figure is the best of at least this many.
const FEWEST_SAMPLES: u32 = 3;

/// Shorter calls are timed in batches, since reading the clock costs as much as a small program.
const SHORTEST_SAMPLE: Duration = Duration::from_micros(10);

#[derive(clap::Args)]
pub struct Bench {
    /// HLO, StableHLO or a JAX export, or - for standard input
    pub file: PathBuf,

    /// How long to repeat the call; compilation is repeated for half of that
    #[arg(long, value_name = "S", default_value = "1", value_parser = seconds)]
    seconds: Duration,

    /// Print one JSON object, with times in seconds
    #[arg(long)]
    json: bool,

    /// Show where the time of compilation goes, and that of a call
    #[arg(long)]
    profile: bool,

    /// Write a trace of the profiled calls, which Perfetto opens
    #[arg(long, value_name = "OUT.json", requires = "profile")]
    trace: Option<PathBuf>,

    /// Name the generated functions for Linux's perf
    #[arg(long)]
    perf_map: bool,

    #[command(flatten)]
    execution: Execution,

    #[command(flatten)]
    arguments: Arguments,
}

/// The fastest compilation, and the fastest call of it.
struct Measurement {
    executable: Executable,
    compile: Duration,
    run_seconds: f64,
    calls: u64,
    /// Of a mean call.
    profile: Option<Profile>,
    /// Whether the calls have computed with subnormal numbers.
    met_subnormals: bool,
}

impl Bench {
    pub fn execute(&self, source: &Source) -> Result<()> {
        self.trace
            .iter()
            .try_for_each(|trace| files::keep_inputs(trace, self.arguments.files().chain([&*self.file])))?;
        let options = self.execution.options();
        let executable = source.parse()?.compile(&options.clone().perf_map(self.perf_map))?;
        diagnostics::warnings(executable.warnings(), source);
        let arguments = self.arguments.load(executable.signature())?;
        let (run_seconds, calls) = fastest_call(&executable, &arguments, self.seconds)?;
        let (compile, executable) = fastest_compilation(source, &options, self.seconds / 2)?;
        let (views, is_native) =
            (arguments.iter().map(Tensor::view).collect_vec(), self.execution.backend == Backend::Jit);
        let profiler = (self.profile && is_native)
            .then(|| anyhow::Ok(source.parse()?.profile_calls(&options, &views, self.seconds)?))
            .transpose()?;
        if let Some((path, profiler)) = self.trace.as_ref().zip(profiler.as_ref()) {
            files::write(path, |file| file.write_all(profiler.trace().as_bytes()))?;
        }
        let profile = profiler.map(|profiler| profiler.profile().mean());
        let met_subnormals = is_native
            && !self.execution.target.flush_subnormals
            && source.parse()?.meets_subnormals(&options, &views)?;
        let measurement = Measurement { executable, compile, run_seconds, calls, profile, met_subnormals };
        files::print(
            |output| if self.json { self.json(output, &measurement) } else { self.table(output, &measurement) },
        )
    }

    fn json(&self, output: &mut dyn Write, measurement: &Measurement) -> io::Result<()> {
        let Measurement { executable, compile, run_seconds, calls, profile, met_subnormals } = measurement;
        let mut object = json!({
            "compile_s": compile.as_secs_f64(),
            "run_s": run_seconds,
            "calls": calls,
            "scratch_bytes": executable.scratch_bytes(),
            "met_subnormals": met_subnormals,
        });
        if self.profile {
            let kernels = profile.iter().flat_map(|profile| &profile.kernels).map(|it| {
                let (origin, seconds) = (&it.origin, it.time.as_secs_f64());
                json!({"name": origin.name, "op_name": origin.op_name.as_deref(), "line": origin.place(), "shapes": it.shapes,
                    "s": seconds, "bytes": it.bytes, "operations": it.operations})
            });
            let lines = profile.iter().flat_map(|profile| &profile.lines);
            object["phases"] =
                executable.phases().iter().map(|it| json!({"name": it.name, "s": it.duration.as_secs_f64()})).collect();
            object["serial_share"] = profile.as_ref().map(|profile| profile.serial_share).into();
            object["kernels"] = kernels.collect();
            object["lines"] = lines.map(|(line, time)| json!({"line": line, "s": time.as_secs_f64()})).collect();
        }
        writeln!(output, "{object}")
    }

    fn table(&self, output: &mut dyn Write, measurement: &Measurement) -> io::Result<()> {
        let Measurement { executable, compile, run_seconds, calls, profile, met_subnormals } = measurement;
        writeln!(output, "{:<26}{compile:>10.1?}", "compile")?;
        if self.profile {
            shares(output, executable.phases(), *compile)?;
        }
        writeln!(output, "{:<26}{:>10.1?}  ({calls} calls)", "run", Duration::from_secs_f64(*run_seconds))?;
        profile.iter().try_for_each(|profile| {
            writeln!(output, "{profile}{:<26}{:>9.1}%", "serial share", 100.0 * profile.serial_share)
        })?;
        writeln!(output, "{:<26}{:>10}  bytes", "scratch memory", executable.scratch_bytes())?;
        if *met_subnormals {
            writeln!(
                output,
                "The program met subnormal numbers, which are slow on some processors: try --flush-subnormals."
            )?;
        }
        Ok(())
    }
}

fn shares(output: &mut dyn Write, phases: &[Phase], total: Duration) -> io::Result<()> {
    phases.iter().try_for_each(|Phase { name, duration, .. }| {
        writeln!(output, "  {name:<24}{duration:>10.1?} {:>4.0}%", 100.0 * duration.div_duration_f64(total))
    })
}

/// From text in memory to callable code, with nothing kept from one compilation to the next.
fn fastest_compilation(source: &Source, options: &Options, budget: Duration) -> Result<(Duration, Executable)> {
    let sample = || -> Result<_> {
        let start = Instant::now();
        let executable = source.parse()?.compile(options)?;
        Ok((start.elapsed(), executable))
    };
    let start = Instant::now();
    let (mut best, mut samples) = (sample()?, 1);
    while samples < FEWEST_SAMPLES || start.elapsed() < budget {
        best = std::cmp::min_by_key(best, sample()?, |(duration, _)| *duration);
        samples = samples.saturating_add(1);
    }
    Ok(best)
}

/// The seconds of one whole call with its buffers reused, and how many calls were made.
fn fastest_call(executable: &Executable, arguments: &[Tensor], budget: Duration) -> Result<(f64, u64)> {
    let arguments: Vec<_> = arguments.iter().map(Tensor::view).collect();
    let mut results = executable.run(&arguments)?;
    let mut outputs: Vec<_> = results.iter_mut().map(Output::tensor).collect();
    let (mut best, mut batch, mut calls) = (f64::INFINITY, 1_u32, 0);
    let start = Instant::now();
    while calls < FEWEST_SAMPLES.into() || start.elapsed() < budget {
        let batch_start = Instant::now();
        (0..batch).try_for_each(|_| executable.run_into(&arguments, &mut outputs))?;
        let elapsed = batch_start.elapsed();
        best = best.min(elapsed.as_secs_f64() / f64::from(batch));
        calls += u64::from(batch);
        if elapsed < SHORTEST_SAMPLE {
            batch *= 2;
        }
    }
    Ok((best, calls))
}
