//! Where the time of calls goes.

use std::cmp::Reverse;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hlolift_runtime::{Record, watch_subnormals};
use itertools::Itertools;
use serde_json::json;

use crate::source::Source;
use crate::{Backend, Options, Output, Phase, Program, Provenance, Result, TensorView};

/// The most stretches of time that a trace holds.
const LONGEST_TRACE: usize = 200_000;

/// Gathers the times of every call of the executables that are [compiled with it](Options::profiler).
///
/// ```
/// use hlolift::{Options, Profiler, Program, TensorView};
///
/// let (program, profiler) = (Program::parse("ENTRY main { x = f32[n] parameter(0)  y = tanh(x) }")?, Profiler::new());
/// program.compile(&Options::new().profiler(&profiler))?.run(&[TensorView::vector(&[0.5_f32; 4096])])?;
/// let profile = profiler.profile();
/// assert!(profile.kernels.iter().any(|kernel| kernel.origin.name == "y" && kernel.operations == 4096.0));
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Profiler(Arc<Mutex<Log>>);

#[derive(Debug, Default)]
struct Log {
    rows: Vec<Row>,
    /// A row, the start of a stretch in it, and the length.
    stretches: Vec<(usize, Instant, Duration)>,
    calls: u64,
    /// As in a [`Record`].
    shared: [Duration; 2],
}

#[derive(Debug)]
struct Row {
    kernel: Kernel,
    /// The bytes and the operations of one element.
    each: [f64; 2],
    /// The places that it has work from, each with its share.
    places: Vec<(String, f64)>,
}

/// One loop nest or one call of the runtime, with all that is fused into it. The figures are totals over all calls.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Kernel {
    /// The instruction that has the most of its work, on the line that has the most.
    pub origin: Provenance,
    /// The arrays that it reads and writes.
    pub shapes: String,
    /// Its time, without that of the kernels inside it.
    pub time: Duration,
    /// About how many bytes it has read and written.
    pub bytes: f64,
    /// About how many operations it has done. A math function counts as one.
    pub operations: f64,
}

/// What a [`Profiler`] has gathered. It prints as a table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    /// How many calls there were.
    pub calls: u64,
    /// The longest first. Together they are the whole time of the calls.
    pub kernels: Vec<Kernel>,
    /// That time for each line of Python, or else of the program's text. A kernel's is divided by their operations.
    pub lines: Vec<(String, Duration)>,
    /// The part of the work of all threads that is outside every parallel loop. More cores cannot shorten it.
    pub serial_share: f64,
}

/// One executable's part of a profiler.
#[derive(Debug)]
pub(crate) struct Probe {
    profiler: Profiler,
    rows: std::ops::Range<usize>,
}

impl Profiler {
    /// One that has seen no call.
    pub fn new() -> Self {
        Self::default()
    }

    /// The calls so far.
    pub fn profile(&self) -> Profile {
        let log = self.log();
        let rows = log.rows.iter().filter(|row| !row.kernel.time.is_zero());
        let shares = rows
            .clone()
            .flat_map(|row| row.places.iter().map(|(place, share)| (place.clone(), row.kernel.time.mul_f64(*share))));
        let serial = rows.clone().map(|row| row.kernel.time).sum::<Duration>().saturating_sub(log.shared[0]);
        Profile {
            calls: log.calls,
            serial_share: if log.shared[1].is_zero() { 1.0 } else { serial.div_duration_f64(serial + log.shared[1]) },
            kernels: rows.map(|row| row.kernel.clone()).sorted_by_key(|kernel| Reverse(kernel.time)).collect(),
            lines: shares
                .into_grouping_map()
                .sum()
                .into_iter()
                .sorted_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)))
                .collect(),
        }
    }

    /// The first 200,000 stretches of those calls, in the JSON that Perfetto and Chrome's trace viewer open.
    pub fn trace(&self) -> String {
        let log = self.log();
        let (first, microseconds) =
            (log.stretches.iter().map(|it| it.1).min(), |time: Duration| time.as_secs_f64() * 1e6);
        let event = |&(row, start, length): &(usize, Instant, Duration)| {
            let Kernel { origin, shapes, .. } = &log.rows[row].kernel;
            let (since, details) =
                (start - first.unwrap_or(start), json!({"origin": origin.to_string(), "shapes": shapes}));
            json!({"name": origin.name, "ph": "X", "ts": microseconds(since), "dur": microseconds(length), "pid": 1, "tid": 1, "args": details})
        };
        json!({"traceEvents": log.stretches.iter().map(event).collect_vec()}).to_string()
    }

    pub(crate) fn probe(&self, kernels: &[hlolift_loops::Kernel], source: &Source) -> Probe {
        let mut log = self.log();
        let first = log.rows.len();
        log.rows.extend(kernels.iter().map(|kernel| Row::new(kernel, source)));
        Probe { profiler: self.clone(), rows: first..log.rows.len() }
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Row {
    fn new(kernel: &hlolift_loops::Kernel, source: &Source) -> Self {
        let parts = kernel
            .parts
            .iter()
            .filter(|part| part.1 > 0.0)
            .map(|(origin, work)| (source.provenance(origin), work / kernel.operations));
        let parts = parts.pad_using(1, |_| (source.provenance(&kernel.origin), 1.0)).collect_vec();
        let places = parts.iter().map(|(origin, share)| (origin.place(), *share)).into_grouping_map().sum();
        let weight = |(origin, share): &&(Provenance, f64)| (places[&origin.place()], *share);
        let heaviest = parts.iter().rev().max_by(|a, b| weight(a).partial_cmp(&weight(b)).expect("work is a number"));
        let origin = heaviest.expect("there is a part").0.clone();
        Self {
            kernel: Kernel { origin, shapes: kernel.shapes.clone(), time: Duration::ZERO, bytes: 0.0, operations: 0.0 },
            each: [kernel.bytes, kernel.operations].map(|total| total / kernel.elements.max(1.0)),
            places: places.into_iter().collect(),
        }
    }
}

impl Probe {
    pub fn watch<T>(&self, call: impl FnOnce() -> T) -> T {
        let room = LONGEST_TRACE.saturating_sub(self.profiler.log().stretches.len());
        let (outcome, record) = Record::of(self.rows.len(), room, call);
        let mut log = self.profiler.log();
        for (Row { kernel, each, .. }, (time, elements)) in log.rows[self.rows.clone()].iter_mut().zip(record.totals) {
            kernel.time += time;
            kernel.bytes += each[0] * elements as f64;
            kernel.operations += each[1] * elements as f64;
        }
        log.stretches.extend(
            record.stretches.into_iter().map(|(kernel, start, length)| (self.rows.start + kernel, start, length)),
        );
        log.shared = [0, 1].map(|kind| log.shared[kind] + record.shared[kind]);
        log.calls += 1;
        outcome
    }
}

impl Profile {
    /// The same, with each figure that of one call.
    #[must_use]
    pub fn mean(mut self) -> Self {
        let calls = std::mem::replace(&mut self.calls, 1).max(1) as f64;
        for kernel in &mut self.kernels {
            (kernel.time, kernel.bytes, kernel.operations) =
                (kernel.time.div_f64(calls), kernel.bytes / calls, kernel.operations / calls);
        }
        self.lines.iter_mut().for_each(|line| line.1 = line.1.div_f64(calls));
        self
    }
}

/// Rows with less than a thousandth of the time are left out.
impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: Duration = self.kernels.iter().map(|kernel| kernel.time).sum();
        let percent = |time: &Duration| 100.0 * time.div_duration_f64(total);
        writeln!(f, "{:>10} {:>6} {:>7} {:>7}  kernel", "time", "share", "GB/s", "Gop/s")?;
        for Kernel { origin, shapes, time, bytes, operations } in
            self.kernels.iter().filter(|it| percent(&it.time) >= 0.1)
        {
            let [bytes, operations] = [bytes, operations].map(|count| count / time.as_secs_f64() / 1e9);
            let colon = if shapes.is_empty() { "" } else { ": " };
            writeln!(
                f,
                "{time:>10.1?} {:>5.1}% {bytes:>7.1} {operations:>7.1}  {origin}{colon}{shapes}",
                percent(time)
            )?;
        }
        writeln!(f, "{:>10} {:>6}  line", "time", "share")?;
        let mut lines = self.lines.iter().filter(|line| percent(&line.1) >= 0.1);
        lines.try_for_each(|(line, time)| writeln!(f, "{time:>10.1?} {:>5.1}%  {}", percent(time), line.escape_debug()))
    }
}

impl Program {
    /// Compiles the program to native code, calls it over and over for some time, and gives the mean time that a
    /// call spends in each kernel, the longest first. A [`Profiler`] tells more.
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
        let kernels = self.profile_calls(options, arguments, duration)?.profile().mean().kernels;
        Ok(kernels.into_iter().map(|kernel| Phase { name: kernel.origin.name, duration: kernel.time }).collect())
    }

    /// Like [`Program::profile`], and gives all that was gathered. A first call, which finds its memory, is not part of it.
    pub fn profile_calls(self, options: &Options, arguments: &[TensorView], duration: Duration) -> Result<Profiler> {
        let profiler = Profiler::new();
        let executable = self.compile(&options.clone().backend(Backend::Jit).profiler(&profiler))?;
        let mut results = executable.run(arguments)?;
        let (mut outputs, mut log) = (results.iter_mut().map(Output::tensor).collect_vec(), profiler.log());
        (log.calls, log.stretches, log.shared) = Default::default();
        log.rows
            .iter_mut()
            .for_each(|Row { kernel, .. }| (kernel.time, kernel.bytes, kernel.operations) = Default::default());
        drop(log);
        let start = Instant::now();
        loop {
            executable.run_into(arguments, &mut outputs)?;
            if start.elapsed() >= duration {
                return Ok(profiler);
            }
        }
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
