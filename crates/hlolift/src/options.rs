//! How a program is compiled and run.

use std::fmt;
use std::sync::Arc;

use hlolift_passes::Pass;
use hlolift_runtime::Settings;

use crate::custom_call::{CALLBACKS, Registry, callback_index};
use crate::{Call, Cpu, HostError, Platform, ir};

/// What runs a program. It prints and parses as `jit` or `interpreter`.
///
/// ```
/// use hlolift::{Backend, Options, Program};
///
/// let program = Program::parse("ENTRY main { x = s32[5] iota(), iota_dimension=0 }")?;
/// let reference = program.clone().compile(&Options::new().backend(Backend::Interpreter))?;
/// assert_eq!(program.compile(&Options::new())?.run(&[])?, reference.run(&[])?);
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// Native code, generated in memory.
    #[default]
    Jit,
    /// The slow reference interpreter. It runs the program as written, without the standard passes.
    Interpreter,
}

/// How a program is compiled and run. The default is native code for this machine, on all of its cores.
///
/// ```
/// use hlolift::{Options, Program};
///
/// let program = Program::parse("ENTRY main { x = f32[batch,8] parameter(0)  y = tanh(x) }")?;
/// let executable = program.compile(&Options::new().threads(1).memory_limit(1 << 20).size("batch", 32))?;
/// assert_eq!(executable.signature().to_string(), "(x: f32[32,8]) -> (f32[32,8])");
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(crate) backend: Backend,
    pub(crate) settings: Settings,
    pub(crate) platform: Option<Platform>,
    pub(crate) sizes: Vec<(String, usize)>,
    pub(crate) aliases: Vec<ir::Alias>,
    pub(crate) functions: Registry,
    pub(crate) flushes_subnormals: bool,
    pub(crate) passes: Vec<SharedPass>,
    pub(crate) verify_passes: bool,
    pub(crate) perf_map: bool,
    pub(crate) profiler: Option<crate::Profiler>,
}

impl Options {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses what runs the program.
    pub fn backend(mut self, backend: Backend) -> Self {
        self.backend = backend;
        self
    }

    /// Sets how many threads share a large kernel, the calling one included. With 0 or 1 no thread is
    /// ever started. Results do not depend on it.
    pub fn threads(mut self, threads: usize) -> Self {
        self.settings.threads = threads;
        self
    }

    /// Sets the highest level of vector instructions to use. The JIT never goes above this machine's.
    pub fn cpu(mut self, cpu: Cpu) -> Self {
        self.settings.cpu = cpu;
        self
    }

    /// Generates code for another machine, whose processor has at least the level `cpu`. That is for
    /// [`Program::object`](crate::Program::object) and [`Program::emit`](crate::Program::emit); the JIT refuses it.
    ///
    /// ```
    /// use hlolift::{Cpu, Emit, Options, Program};
    ///
    /// let program = Program::parse("ENTRY main { x = f32[4] parameter(0)  y = negate(x) }")?;
    /// let board = Options::new().target("aarch64-unknown-linux-gnu".parse()?, Cpu::Portable);
    /// assert!(program.emit(Emit::Asm, &board)?.contains("fneg v"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn target(mut self, platform: Platform, cpu: Cpu) -> Self {
        self.platform = Some(platform);
        self.cpu(cpu)
    }

    /// Caps the bytes that one call may hold for its values, its routines' workspace and the results that
    /// it allocates. [`Executable::memory_bytes`](crate::Executable::memory_bytes) is enough.
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.settings.memory_limit = bytes;
        self
    }

    /// Fixes a named size at compile time, so that the arithmetic on it folds away.
    pub fn size(mut self, name: impl Into<String>, size: usize) -> Self {
        let name = name.into();
        self.sizes.retain(|(earlier, _)| *earlier != name);
        self.sizes.push((name, size));
        self
    }

    /// Lets a result take the place of an argument of the same static shape, so that an update of a part of it copies
    /// nothing. Pass [`TensorView::in_output`](crate::TensorView::in_output) for the argument, and its memory as the
    /// output. An argument that is passed as usual is copied there first.
    ///
    /// ```
    /// use hlolift::{Options, Output, Program, TensorView};
    ///
    /// let text = "ENTRY main {
    ///   log = s32[4] parameter(0)
    ///   at = s32[] parameter(1)
    ///   entry = s32[1] reshape(at)
    ///   ROOT longer = dynamic-update-slice(log, entry, at)
    /// }";
    /// let (append, mut log) = (Program::parse(text)?.compile(&Options::new().donate(0, 0))?, [9; 4]);
    /// for at in 1..3 {
    ///     append.run_into(&[TensorView::in_output(), TensorView::scalar(&at)], &mut [Output::slice(&mut log)])?;
    /// }
    /// assert_eq!(log, [9, 1, 2, 9]);
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn donate(mut self, parameter: usize, result: usize) -> Self {
        self.aliases.push(ir::Alias { parameter, result });
        self
    }

    /// Has arithmetic take subnormal operands and results as zero, as XLA does: some processors are many times slower on
    /// them. Each call sets that mode on all its threads, and undoes it on return and around the host's functions.
    /// Constants are folded in the same mode.
    ///
    /// ```
    /// use hlolift::{Options, Program, TensorView};
    ///
    /// let square = Program::parse("ENTRY main { x = f32[] parameter(0)  y = multiply(x, x) }")?;
    /// let results = square.compile(&Options::new().flush_subnormals(true))?.run(&[TensorView::scalar(&1e-20_f32)])?;
    /// assert_eq!(results[0].values::<f32>()?, [0.0]);
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn flush_subnormals(mut self, flush: bool) -> Self {
        self.flushes_subnormals = flush;
        self
    }

    /// Registers the function that stands in for JAX's Python callbacks. It gets the number that JAX gave the callback,
    /// which counts them in the order of their lowering.
    ///
    /// ```
    /// use hlolift::{Options, Program};
    ///
    /// let options = Options::new().callback(|index, call| {
    ///     call.result::<u64>(0)?[0] = index as u64;
    ///     Ok(())
    /// });
    /// let text = r#"ENTRY main {
    ///   ROOT y = u64[] custom-call(), custom_call_target="xla_ffi_python_cpu_callback", backend_config={index = 3 : ui64}
    /// }"#;
    /// assert_eq!(Program::parse(text)?.compile(&options)?.run(&[])?[0].values::<u64>()?, [3]);
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn callback(
        mut self,
        function: impl Fn(usize, &mut Call) -> Result<(), HostError> + Send + Sync + 'static,
    ) -> Self {
        let function = Arc::new(move |call: &mut Call| function(callback_index(call.config())?, call));
        CALLBACKS.into_iter().for_each(|target| self.functions.insert(target.into(), function.clone()));
        self
    }

    /// Registers a function as a `custom_call_target`. It runs on the thread that called the executable, or inside a
    /// `shard_map` on that of a device.
    ///
    /// ```
    /// use hlolift::{Options, Program, TensorView};
    ///
    /// let options = Options::new().custom_call("median", |call| {
    ///     let mut values = call.operand::<f32>(0)?.to_vec();
    ///     values.sort_by(f32::total_cmp);
    ///     call.result::<f32>(0)?[0] = values[values.len() / 2];
    ///     Ok(())
    /// });
    /// let text = r#"ENTRY main {
    ///   x = f32[3] parameter(0)
    ///   ROOT m = f32[] custom-call(x), custom_call_target="median"
    /// }"#;
    /// let results = Program::parse(text)?.compile(&options)?.run(&[TensorView::vector(&[9.0_f32, 1.0, 4.0])])?;
    /// assert_eq!(results[0].values::<f32>()?, [4.0]);
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn custom_call(
        mut self,
        target: impl Into<String>,
        function: impl Fn(&mut Call) -> Result<(), HostError> + Send + Sync + 'static,
    ) -> Self {
        self.functions.insert(target.into(), Arc::new(function));
        self
    }

    /// Adds a pass of your own. These run in order before the standard ones, and the module is verified
    /// after each.
    ///
    /// ```
    /// use hlolift::passes::Pass;
    /// use hlolift::{Options, Program, ir};
    ///
    /// struct Rename;
    ///
    /// impl Pass for Rename {
    ///     fn name(&self) -> &str {
    ///         "rename"
    ///     }
    ///
    ///     fn run(&self, module: &mut ir::Module) -> ir::Result<bool> {
    ///         module.name = "renamed".into();
    ///         Ok(true)
    ///     }
    /// }
    ///
    /// let program = Program::parse("ENTRY main { x = f32[] parameter(0) }")?;
    /// assert_eq!(&*program.optimize(&Options::new().pass(Rename))?.module().name, "renamed");
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn pass(mut self, pass: impl Pass + 'static) -> Self {
        self.passes.push(SharedPass(Arc::new(pass)));
        self
    }

    /// Verifies the module after each standard pass too, to find one that breaks it.
    pub fn verify_passes(mut self, verify: bool) -> Self {
        self.verify_passes = verify;
        self
    }

    /// Puts the executable's own buffers between pages that fault when touched, to find code that leaves
    /// them. Each call then allocates.
    ///
    /// ```
    /// use hlolift::{Cpu, Options, Program};
    ///
    /// let suspicious = Options::new().guard_pages(true).verify_passes(true).cpu(Cpu::Portable).perf_map(false);
    /// let executable = Program::parse("ENTRY main { x = u8[3] iota(), iota_dimension=0 }")?.compile(&suspicious)?;
    /// assert_eq!(executable.run(&[])?[0].bytes(), [0, 1, 2]);
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn guard_pages(mut self, guard: bool) -> Self {
        self.settings.guard_pages = guard;
        self
    }

    /// Has native code time its kernels, for a [`Profiler`](crate::Profiler). That makes a loop with short kernels slower.
    pub fn profiler(mut self, profiler: &crate::Profiler) -> Self {
        self.profiler = Some(profiler.clone());
        self
    }

    /// Names the generated functions in `/tmp/perf-PID.map`, for Linux's `perf`.
    pub fn perf_map(mut self, write: bool) -> Self {
        self.perf_map = write;
        self
    }
}

#[derive(Clone)]
pub(crate) struct SharedPass(pub Arc<dyn Pass>);

impl fmt::Debug for SharedPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name())
    }
}
