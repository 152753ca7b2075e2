//! A verified module, and the way from it to code.

use std::fmt;
use std::time::Instant;

use hlolift_passes::{FixSizes, Pass, Pipeline};
use hlolift_runtime::FloatMode;

use crate::assertions::Assertions;
use crate::custom_call::{Registry, custom_calls};
use crate::executable::{Engine, Timings};
use crate::interpreted::Interpreted;
use crate::native::Native;
use crate::source::Source;
use crate::stack::Stack;
use crate::{Backend, Donation, Executable, Object, Options, Result, Signature, Warning, ir};

/// A verified program that is not yet compiled. It prints as HLO text, and clones are cheap.
///
/// ```
/// use hlolift::ir::{BinaryOp, Builder, Module};
/// use hlolift::{ArrayShape, ElementType, Options, Program, TensorView};
///
/// let mut module = Module::new("double");
/// let mut builder = Builder::new(&mut module, "main");
/// let x = builder.parameter(0, ArrayShape::scalar(ElementType::S32))?;
/// let y = builder.binary(BinaryOp::Add, x, x)?;
/// let main = builder.finish(y)?;
/// let main = module.add(main);
/// module.set_entry(main);
///
/// let executable = Program::from_module(module)?.compile(&Options::new())?;
/// assert_eq!(executable.run(&[TensorView::scalar(&21)])?[0].values::<i32>()?, [42]);
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) module: ir::Module,
    pub(crate) source: Source,
    donations: Vec<Donation>,
    result_names: Vec<String>,
    timings: Timings,
}

/// A form that [`Program::emit`] writes. It prints and parses as `hlo`, `dot`, `schedules`, `loops`, `clif` or `asm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Emit {
    /// HLO text, after the passes.
    Hlo,
    /// The same graph, for Graphviz.
    Dot,
    /// The loop nests and their buffers.
    Loops,
    /// Cranelift's IR.
    Clif,
    /// Assembly.
    Asm,
    /// What was chosen for each loop nest: its vectors, unrolling and tasks.
    Schedules,
}

impl Program {
    /// Parses and verifies text, which is HLO or StableHLO.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_named("<text>", text)
    }

    /// Like [`Program::parse`], with the name of the file for errors to cite.
    pub fn parse_named(file: &str, text: &str) -> Result<Self> {
        Self::from_bytes_named(file, text.as_bytes())
    }

    /// Reads and verifies a program in any form, which its content tells: HLO text, StableHLO text, MLIR bytecode, or
    /// what `jax.export(...).serialize()` writes. Text is UTF-8.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_bytes_named("<text>", bytes)
    }

    /// Like [`Program::from_bytes`], with the name of the file for errors to cite.
    pub fn from_bytes_named(file: &str, bytes: &[u8]) -> Result<Self> {
        let start = Instant::now();
        let read = hlolift_grammar::read(bytes);
        let read = read.map_err(|error| Source::new(file, bytes, Default::default()).error(error))?;
        let source = Source::new(file, bytes, read.origins);
        let mut timings = Timings::default();
        timings.record("parse", start);
        Ok(Self { module: read.module, source, donations: read.donations, result_names: read.result_names, timings })
    }

    /// Whether the bytes are a form that is not text: bytecode, or a serialised export.
    pub fn is_binary(bytes: &[u8]) -> bool {
        hlolift_grammar::is_binary(bytes)
    }

    /// Verifies a module made with an [`ir::Builder`].
    pub fn from_module(module: ir::Module) -> Result<Self> {
        ir::verify(&module)?;
        Ok(Self {
            module,
            source: Source::default(),
            donations: Vec::new(),
            result_names: Vec::new(),
            timings: Timings::default(),
        })
    }

    /// Its graph.
    pub fn module(&self) -> &ir::Module {
        &self.module
    }

    /// What it takes and gives.
    pub fn signature(&self) -> Signature {
        Signature::of(&self.module)
    }

    /// The parameters that a StableHLO program marks as given up by the caller. [`Options::donate`] acts on one.
    pub fn donations(&self) -> &[Donation] {
        &self.donations
    }

    /// What it may not be meant to do: there is one warning for each kind of Python callback in it.
    pub fn warnings(&self) -> Vec<Warning> {
        let callbacks = custom_calls(&self.module, |call| call.target == ir::Target::PythonCallback);
        let callbacks = callbacks.expect("the module is verified").into_iter();
        let warn = |(origin, call): (&ir::Origin, &ir::CustomCall)| Warning {
            message: format!("`{}` is a Python callback, which is an error if the program reaches it", call.name),
            location: self.source.locate(origin.span),
        };
        itertools::Itertools::unique_by(callbacks, |(_, call)| call.name.clone()).map(warn).collect()
    }

    /// Runs passes, and verifies the module after each one.
    ///
    /// ```
    /// use hlolift::Program;
    /// use hlolift::passes::Pipeline;
    ///
    /// let program = Program::parse("ENTRY main { x = f32[] parameter(0)  unused = sine(x)  ROOT y = negate(x) }")?;
    /// let program = program.transform(&Pipeline::from_names(["dce"])?)?;
    /// assert!(!program.to_string().contains("sine"));
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn transform(self, pipeline: &Pipeline) -> Result<Self> {
        self.transform_observed(pipeline, |_, _, _| {})
    }

    /// Like [`Program::transform`]. After each pass, `observe` gets its name, the module, and whether it changed.
    ///
    /// ```
    /// use hlolift::Program;
    /// use hlolift::passes::Pipeline;
    ///
    /// let program = Program::parse("ENTRY main { x = f32[] parameter(0)  unused = sine(x)  ROOT y = negate(x) }")?;
    /// let mut changes = Vec::new();
    /// program.transform_observed(&Pipeline::from_names(["dce", "dce"])?, |_, _, changed| changes.push(changed))?;
    /// assert_eq!(changes, [true, false]);
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn transform_observed(
        mut self,
        pipeline: &Pipeline,
        mut observe: impl FnMut(&str, &ir::Module, bool),
    ) -> Result<Self> {
        Stack::of(&self.module).run(|| {
            let outcome = pipeline.run_observed(&mut self.module, |pass, module, changed| {
                verify_after(pass, module).map(|()| observe(pass.name(), module, changed))
            });
            outcome.map_err(|error| self.source.error(error))
        })?;
        Ok(self)
    }

    /// Fixes the sizes and runs the extra passes that the options name, but not the standard passes.
    ///
    /// ```
    /// use hlolift::{Options, Program};
    ///
    /// let program = Program::parse("ENTRY main { x = f32[n] parameter(0) }")?.specialize(&Options::new().size("n", 3))?;
    /// assert_eq!(program.signature().results()[0].count(), Some(3));
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn specialize(mut self, options: &Options) -> Result<Self> {
        let fix_sizes = (!options.sizes.is_empty()).then(|| FixSizes::new(options.sizes.iter().cloned()));
        let fix_sizes = fix_sizes.iter().map(|pass| pass as &dyn Pass);
        for pass in fix_sizes.chain(options.passes.iter().map(|pass| &*pass.0)) {
            let start = Instant::now();
            let outcome = pass.run(&mut self.module).and_then(|_| verify_after(pass, &self.module));
            outcome.map_err(|error| self.source.error(error))?;
            self.timings.record(pass.name(), start);
        }
        let is_new = |alias: &&ir::Alias| !self.module.aliases.contains(alias);
        let aliases: Vec<_> = options.aliases.iter().filter(is_new).copied().collect();
        self.module.aliases.extend(aliases);
        self.module.check_aliases()?;
        Ok(self)
    }

    /// Runs all the passes that a compilation under these options runs. What is left is what the code
    /// generator sees.
    pub fn optimize(self, options: &Options) -> Result<Self> {
        self.specialize(options)?.standard_passes(options)
    }

    /// Makes the program callable.
    pub fn compile(self, options: &Options) -> Result<Executable> {
        let mut program = self.specialize(options)?;
        options.functions.adopt_callbacks(&mut program.module)?;
        let warnings = program.warnings();
        // What was for the program as a whole is done, and is not for the parts that devices run.
        let options = &mut Options { sizes: Vec::new(), passes: Vec::new(), aliases: Vec::new(), ..options.clone() };
        program.link_devices(options)?;
        options.functions.check(&program.module).map_err(|error| program.source.error(error))?;
        let assertions = Assertions::of(&program.module).map(Box::new);
        if options.backend == Backend::Jit {
            program = program.standard_passes(options)?;
        }
        let Self { module, source, mut timings, .. } = program;
        let signature = Signature::of(&module);
        let engine = match options.backend {
            Backend::Interpreter => Engine::Interpreted(Interpreted::new(module, source, options).into()),
            Backend::Jit => Engine::Native(
                step(Stack::of(&module), options, || Native::compile(&module, &source, options, &mut timings))?.into(),
            ),
        };
        let (memory_limit, flushes_subnormals) = (options.settings.memory_limit, options.flushes_subnormals);
        Ok(Executable { engine, signature, assertions, warnings, timings, memory_limit, flushes_subnormals })
    }

    /// Compiles the program as far as one of its forms.
    ///
    /// ```
    /// use hlolift::{Emit, Options, Program};
    ///
    /// let program = Program::parse("ENTRY main { x = f32[4] parameter(0)  y = negate(x) }")?;
    /// assert!(program.emit(Emit::Dot, &Options::new())?.starts_with("digraph"));
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn emit(self, form: Emit, options: &Options) -> Result<String> {
        let Self { module, source, .. } = self.optimize(options)?;
        match form {
            Emit::Hlo => Ok(fmt::from_fn(|f| source.print(f, &module, false)).to_string()),
            Emit::Dot => Ok(module.dot().to_string()),
            _ => step(Stack::of(&module), options, || {
                crate::native::emit(&module, form, options).map_err(|error| source.error(error))
            }),
        }
    }

    /// Compiles the program ahead of time, for processors of at least the [level](Options::cpu) that the options
    /// name. `name` is a C identifier, and the header's function is `NAME_run`.
    ///
    /// ```
    /// use hlolift::{Cpu, Options, Program};
    ///
    /// let program = Program::parse("ENTRY main { x = f32[4] parameter(0)  y = negate(x) }")?;
    /// let object = program.object("flip", &Options::new().cpu(Cpu::Portable))?;
    /// assert!(object.header.contains("flip_run("));
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn object(self, name: &str, options: &Options) -> Result<Object> {
        let mut program = self.specialize(options)?;
        // An object's function takes each argument and each result apart.
        program.module.aliases.clear();
        let has_no_host = |error: ir::Error| error.with_help("an object cannot call a function of its host");
        Registry::default().check(&program.module).map_err(|error| program.source.error(has_no_host(error)))?;
        let results = program.named_results();
        let Self { module, source, .. } = program.standard_passes(options)?;
        step(Stack::of(&module), options, || {
            crate::native::object(&module, &source, name, &results, options).map_err(|error| source.error(error))
        })
    }

    /// A name for each flattened result: what the file calls it, or else its instruction.
    fn named_results(&self) -> Vec<String> {
        let (entry, count) = (&self.module[self.module.entry()], self.signature().results().len());
        let root = &entry[entry.root()];
        let givers = if root.op == ir::Op::Tuple { &root.operands[..] } else { &[entry.root()] };
        match (self.result_names.len() == count, givers.len() == count) {
            (true, _) => self.result_names.iter().map(|name| name.trim_start_matches("result").into()).collect(),
            (_, true) => givers.iter().map(|&id| entry[id].origin.name.to_string()).collect(),
            _ => vec![String::new(); count],
        }
    }

    fn standard_passes(mut self, options: &Options) -> Result<Self> {
        let mut start = Instant::now();
        step(Stack::of(&self.module), options, || {
            let outcome = Pipeline::standard().run_observed(&mut self.module, |pass, module, changed| {
                if changed && options.verify_passes {
                    verify_after(pass, module)?;
                }
                start = self.timings.record(pass.name(), start);
                Ok(())
            });
            outcome.map_err(|error| self.source.error(error))
        })?;
        Ok(self)
    }
}

/// Runs a step of a compilation. It may fold constants, so it has the arithmetic that a call will have.
fn step<T>(stack: Stack, options: &Options, work: impl FnOnce() -> Result<T>) -> Result<T> {
    stack.run(|| FloatMode::flushing_if(options.flushes_subnormals, work))
}

fn verify_after(pass: &dyn Pass, module: &ir::Module) -> ir::Result<()> {
    ir::verify(module).map_err(|mut error| {
        error.message = format!("after the pass `{}`: {}", pass.name(), error.message);
        error
    })
}

/// Each instruction has the `metadata` that its file gave it. With `{:#}`, one that has no line of Python gets its line of the text.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.print(f, &self.module, f.alternate())
    }
}
