//! How a program is compiled and run.

use std::fmt;
use std::sync::Arc;

use hlolift_passes::Pass;
use hlolift_runtime::Settings;

use crate::custom_call::Registry;
use crate::{Call, Cpu, HostError};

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
    pub(crate) sizes: Vec<(String, usize)>,
    pub(crate) functions: Registry,
    pub(crate) passes: Vec<SharedPass>,
    pub(crate) verify_passes: bool,
    pub(crate) perf_map: bool,
    pub(crate) profile: Option<Arc<hlolift_codegen::Profile>>,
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

    /// Caps the bytes that one call may hold for its intermediate values and for the results that it
    /// allocates. The interpreter applies the cap to each array alone.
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

    /// Registers a function as a `custom_call_target`. It runs on the thread that called the executable.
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
