//! Native code: generating it from an optimised module, and calling it.

mod call;
mod header;
mod names;
mod object;

use std::sync::Mutex;
use std::time::Instant;

use hlolift_codegen::Code;
use hlolift_loops::{Failure, HostCall};
use hlolift_runtime::demand::{Demand, bytes_on};
use hlolift_runtime::{Settings, Shortage};

use self::call::Frame;
pub(crate) use self::call::bytes_mut;
pub use self::object::Object;
pub(crate) use self::object::object;
use crate::custom_call::Registry;
use crate::executable::Timings;
use crate::source::Source;
use crate::{Cpu, Emit, Error, ErrorKind, Options, Result, Signature, ir};

/// A program in this process's memory, with what its calls need to know of it.
#[derive(Debug)]
pub(crate) struct Native {
    code: Code,
    pub arena_bytes: usize,
    demand: Demand,
    failures: Vec<Failure>,
    host_calls: Vec<HostCall>,
    functions: Registry,
    /// Where failures are, if there can be any.
    source: Source,
    settings: Settings,
    probe: Option<crate::profile::Probe>,
    /// The frame of a call that has the executable to itself.
    frame: Mutex<Frame>,
    /// Those of calls that have overlapped it.
    spare_frames: Mutex<Vec<Frame>>,
}

impl Native {
    pub fn compile(module: &ir::Module, source: &Source, options: &Options, timings: &mut Timings) -> Result<Self> {
        if let Some(platform) = &options.platform {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("code for the target {platform} can only be written out"),
            ));
        }
        let (start, generation) = (Instant::now(), generation(options, options.settings.cpu.capped()));
        let program =
            hlolift_loops::lower(module, lowering(options, &generation)).map_err(|error| source.error(error))?;
        let (demand, mut frame) = (program.demand(&[generation.instruction_set()]), Frame::new(options.settings));
        frame.prepare(&Signature::of(module), demand.plans)?;
        let start = timings.record("loops", start);
        let code = hlolift_codegen::jit(&program, &generation).map_err(|error| source.error(error))?;
        timings.record("codegen", start);
        Ok(Self {
            code,
            arena_bytes: program.arena_bytes,
            demand,
            source: if program.failures.is_empty() { Source::default() } else { source.clone() },
            failures: program.failures,
            host_calls: program.host_calls,
            functions: options.functions.clone(),
            settings: options.settings,
            probe: options.profiler.as_ref().map(|profiler| profiler.probe(&program.kernels, source)),
            frame: Mutex::new(frame),
            spare_frames: Mutex::default(),
        })
    }

    /// The most that the workspace of a call holds, but for what depends on dynamic sizes.
    pub fn scratch_bytes(&self) -> usize {
        bytes_on(&self.demand.by_threads, self.settings.threads)
    }

    /// Whether dynamic sizes add nothing to that.
    pub fn is_planned(&self) -> bool {
        self.demand.is_whole
    }

    /// The error of a call that has passed the limit with `reached` bytes, and whose results take `result_bytes`.
    #[cold]
    pub fn over_limit(&self, reached: usize, result_bytes: usize) -> Error {
        let limit = self.settings.memory_limit;
        let shortage = match self.demand.is_whole {
            true => Shortage::Planned { needed: self.demand.by_threads[0].saturating_add(result_bytes), limit },
            false => Shortage::Limit { needed: reached, limit },
        };
        Error::new(ErrorKind::OutOfMemory, shortage)
    }
}

/// One of the forms that come after the passes.
pub(crate) fn emit(module: &ir::Module, form: Emit, options: &Options) -> ir::Result<String> {
    let cpu = if options.platform.is_some() { options.settings.cpu } else { options.settings.cpu.capped() };
    let generation = generation(options, cpu);
    let lowering = lowering(options, &generation);
    let program = || hlolift_loops::lower(module, lowering);
    match form {
        Emit::Schedules => Ok(hlolift_loops::schedules(module, lowering)),
        Emit::Loops => Ok(program()?.to_string()),
        Emit::Clif => hlolift_codegen::clif(&program()?, &generation),
        Emit::Asm => hlolift_codegen::assembly(&program()?, &generation),
        Emit::Hlo | Emit::Dot => unreachable!("{form} is a form of the graph"),
    }
}

fn lowering(options: &Options, generation: &hlolift_codegen::Options) -> hlolift_loops::Options {
    hlolift_loops::Options {
        verify: cfg!(debug_assertions) || options.verify_passes,
        target: generation.target(),
        is_profiled: options.profiler.is_some(),
        is_linked: false,
    }
}

fn generation(options: &Options, cpu: Cpu) -> hlolift_codegen::Options {
    let mut generation = hlolift_codegen::Options::default();
    generation.platform = options.platform.clone().unwrap_or_default();
    generation.cpu = cpu;
    generation.threads = options.settings.threads;
    generation.perf_map = options.perf_map;
    generation.verify |= options.verify_passes;
    generation
}
