//! Native code: generating it from an optimised module, and calling it.

mod call;
mod header;
mod object;
mod profile;

use std::sync::Mutex;
use std::time::Instant;

use hlolift_codegen::Code;
use hlolift_loops::{Failure, HostCall};
use hlolift_runtime::Settings;

use self::call::Frame;
pub(crate) use self::call::bytes_mut;
pub use self::object::Object;
pub(crate) use self::object::object;
use crate::custom_call::Registry;
use crate::executable::Timings;
use crate::source::Source;
use crate::{Emit, Options, Result, ir};

/// A program in this process's memory, with what its calls need to know of it.
#[derive(Debug)]
pub(crate) struct Native {
    code: Code,
    pub arena_bytes: usize,
    failures: Vec<Failure>,
    host_calls: Vec<HostCall>,
    functions: Registry,
    /// Where failures are, if there can be any.
    source: Source,
    settings: Settings,
    /// The frame of a call that has the executable to itself.
    frame: Mutex<Frame>,
    /// Those of calls that have overlapped it.
    spare_frames: Mutex<Vec<Frame>>,
}

impl Native {
    pub fn compile(module: &ir::Module, source: &Source, options: &Options, timings: &mut Timings) -> Result<Self> {
        let start = Instant::now();
        let program = hlolift_loops::lower(module).map_err(|error| source.error(error))?;
        let start = timings.record("loops", start);
        let code = hlolift_codegen::jit(&program, &generation(options)).map_err(|error| source.error(error))?;
        timings.record("codegen", start);
        Ok(Self {
            code,
            arena_bytes: program.arena_bytes,
            source: if program.failures.is_empty() { Source::default() } else { source.clone() },
            failures: program.failures,
            host_calls: program.host_calls,
            functions: options.functions.clone(),
            settings: options.settings,
            frame: Mutex::new(Frame::new(options.settings)),
            spare_frames: Mutex::default(),
        })
    }
}

/// One of the forms that come after the passes.
pub(crate) fn emit(module: &ir::Module, form: Emit, options: &Options) -> ir::Result<String> {
    let (program, options) = (hlolift_loops::lower(module)?, generation(options));
    match form {
        Emit::Loops => Ok(program.to_string()),
        Emit::Clif => hlolift_codegen::clif(&program, &options),
        Emit::Asm => hlolift_codegen::assembly(&program, &options),
        Emit::Hlo | Emit::Dot => unreachable!("{form} is a form of the graph"),
    }
}

fn generation(options: &Options) -> hlolift_codegen::Options {
    let mut generation = hlolift_codegen::Options::default();
    generation.cpu = options.settings.cpu;
    generation.threads = options.settings.threads;
    generation.perf_map = options.perf_map;
    generation.profile = options.profile.clone();
    generation.verify |= options.verify_passes;
    generation
}
