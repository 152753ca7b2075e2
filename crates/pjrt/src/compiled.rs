//! A program's code, and how long its calls may take.

use hlolift::{Options, Program, ir};

use crate::binding::bind;

/// A program without loops whose values have this many elements in all takes microseconds.
const BRIEF_ELEMENTS: usize = 1 << 14;

/// A compiled program of JAX's. The [context](hlolift::Control::context) of a call is its [`Callbacks`](crate::Callbacks).
#[derive(Debug)]
pub struct Compiled {
    /// The code.
    pub executable: hlolift::Executable,
    /// How long a call may take.
    pub length: Length,
    /// Whether the root is no single array.
    pub gives_tuple: bool,
}

/// The options that a program of JAX's may be compiled with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    /// See [`Options::donate`].
    pub aliases: Vec<ir::Alias>,
    /// See [`Options::flush_subnormals`].
    pub flushes_subnormals: bool,
    /// See [`Options::threads`].
    pub threads: Option<usize>,
}

/// How long the calls of a program may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// Less than getting Python's GIL back from a busy thread.
    Brief,
    /// It has no loop, and does not call its host.
    Finite,
    /// It may never end.
    Unbounded,
}

/// Why a program cannot be compiled.
#[derive(Debug)]
pub enum CompileError {
    /// hlolift has refused it.
    Program(hlolift::Error),
    /// It has a custom call that the host cannot make.
    CustomCall(String),
}

impl From<hlolift::Error> for CompileError {
    fn from(error: hlolift::Error) -> Self {
        Self::Program(error)
    }
}

impl Compiled {
    pub(crate) fn new(program: Program, options: &Options) -> hlolift::Result<Self> {
        let module = program.module();
        let (length, gives_tuple) = (Length::of(module), module[module.entry()].result_shape().as_array().is_none());
        Ok(Self { executable: program.compile(options)?, length, gives_tuple })
    }

    pub(crate) fn of_jax(program: Program, recipe: &Recipe, options: Options) -> Result<Self, CompileError> {
        let options = options.flush_subnormals(recipe.flushes_subnormals);
        let options = recipe.threads.into_iter().fold(options, Options::threads);
        let options = recipe.aliases.iter().fold(options, |options, it| options.donate(it.parameter, it.result));
        let options = bind(program.module(), options)?;
        Ok(Self::new(program, &options)?)
    }
}

impl Length {
    /// What the graph shows.
    pub fn of(module: &ir::Module) -> Self {
        let instructions = || module.iter().flat_map(|(_, computation)| computation.iter().map(|(_, it)| it));
        let may_not_end = |op: &ir::Op| match op {
            ir::Op::CustomCall(call) => matches!(call.target, ir::Target::Host | ir::Target::PythonCallback),
            _ => matches!(op, ir::Op::While { .. }),
        };
        if instructions().any(|it| may_not_end(&it.op)) {
            return Self::Unbounded;
        }
        let mut arrays = instructions().flat_map(|it| it.shape.arrays());
        let left = arrays.try_fold(BRIEF_ELEMENTS, |left, array| left.checked_sub(array.count()?));
        if left.is_some() { Self::Brief } else { Self::Finite }
    }
}
