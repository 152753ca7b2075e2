//! The reference interpreter of hlolift.

use std::sync::atomic::AtomicBool;

use hlolift_ir::{ArrayShape, CustomCall, Error, Literal, Module, Op, Result, Shape};

/// Runs a host's `custom-call`: from the flattened operands to flattened results of the given shapes.
pub type Host<'a> = &'a dyn Fn(&CustomCall, &[Literal], &[&ArrayShape]) -> Result<Vec<Literal>>;

/// What the host can control in a run.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Options<'a> {
    /// Once this is set, the run ends with [`ErrorKind::Cancelled`](hlolift_ir::ErrorKind::Cancelled).
    pub cancelled: Option<&'a AtomicBool>,
    /// Runs the custom calls whose target is [`Target::Host`](hlolift_ir::Target::Host).
    pub host: Option<Host<'a>>,
    /// The most bytes that one array may take; 4 GiB if there is none.
    pub memory_limit: Option<usize>,
    /// The most work that the run may do, counted as in [`evaluate`].
    pub budget: Option<u64>,
}

/// An operand or the result of [`evaluate`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Constant {
    /// An array.
    Array(Literal),
    /// A tuple.
    Tuple(Vec<Constant>),
    /// A token.
    Token,
}

/// Runs a verified module. Tuples are flattened depth first on both sides, and tokens are left out.
pub fn run(module: &Module, arguments: &[Literal]) -> Result<Vec<Literal>> {
    run_with(module, arguments, &Options::default())
}

/// Runs a verified module as [`run`] does, under the host's control.
pub fn run_with(_module: &Module, _arguments: &[Literal], _options: &Options) -> Result<Vec<Literal>> {
    Err(Error::unsupported("the interpreter has no ops yet"))
}

/// Evaluates one op, whose result has the given shape, for constant folding.
///
/// `module` holds the computations that the op calls. The work done, about one unit for each
/// element read or written, is taken from `budget`; when that runs out, the error is a limit. An op
/// that needs a named size or the host is an error too, so after any error the op stays as it is.
pub fn evaluate(
    _module: &Module,
    _op: &Op,
    _shape: &Shape,
    _operands: &[Constant],
    _budget: &mut u64,
) -> Result<Constant> {
    Err(Error::unsupported("the interpreter has no ops yet"))
}
