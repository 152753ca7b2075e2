//! The reference interpreter: the slow, obvious meaning of every op. It is the oracle of the tests
//! and the constant folder, so it shares no indexing or arithmetic with the compiled path.
//!
//! Each op is computed from its definition, on the sizes that its operands really have. A float op
//! is computed in `f64` and rounded to its type; products and plain sums round only once, at the end.
#![forbid(unsafe_code)]

mod array;
mod index;
mod jitter;
mod machine;
mod matrix;
mod meter;
mod ops;
mod plan;
mod scalar;
mod search;
mod sizes;
mod value;

use std::sync::atomic::AtomicBool;

use hlolift_ir::{ArrayShape, CustomCall, Instruction, Literal, Module, Op, Result, Shape};

use crate::array::Array;
use crate::machine::Machine;
pub use crate::search::{Sighting, first_fault, watch};
use crate::sizes::Names;
use crate::value::{Value, Values};

/// Runs a host's `custom-call`: from the flattened operands to flattened results of the given shapes.
pub type Host<'a> = &'a dyn Fn(&CustomCall, &[Literal], &[&ArrayShape]) -> Result<Vec<Literal>>;

/// Gets an instruction with its flattened operands, and may change the values of its flattened results.
pub type Disturbance<'a> = &'a dyn Fn(&Instruction, &[Literal], &mut [Literal]) -> Result<()>;

/// What the host can control in a run.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Options<'a> {
    /// Once this is set, the run ends with [`ErrorKind::Cancelled`](hlolift_ir::ErrorKind::Cancelled).
    pub cancelled: Option<&'a AtomicBool>,
    /// Runs the custom calls whose target is [`Target::Host`](hlolift_ir::Target::Host).
    pub host: Option<Host<'a>>,
    /// The most bytes that the run may hold, with its arguments and results. Without one, no array is over 2 GiB.
    pub memory_limit: Option<usize>,
    /// The most work that the run may do, counted as in [`evaluate`].
    pub budget: Option<u64>,
    /// Follows each instruction that computes something, so that a test can see how far other roundings
    /// would move the results. A reduction, with its reducer, counts as one instruction.
    pub disturbance: Option<Disturbance<'a>>,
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
pub fn run_with(module: &Module, arguments: &[Literal], options: &Options) -> Result<Vec<Literal>> {
    run_on(&Machine::new(module, Names::bind(module, arguments)?, options), arguments, options)
}

/// The results of up to `runs` runs, in each of which arithmetic rounds a little otherwise. One that fails is left out.
///
/// A loop that waits for its last bit to settle may then never end, so each gets a few times the work of a plain run.
pub fn run_with_other_roundings(
    module: &Module,
    arguments: &[Literal],
    options: &Options,
    runs: usize,
) -> Result<Vec<Vec<Literal>>> {
    let plain = Machine::new(module, Names::bind(module, arguments)?, options);
    let budget = plain.meter.left();
    run_on(&plain, arguments, options)?;
    let options = Options { budget: Some((budget - plain.meter.left()).saturating_mul(8)), ..*options };
    let run = |seed| {
        let mut machine = Machine::new(module, Names::bind(module, arguments)?, &options);
        machine.jitter = Some(seed);
        run_on(&machine, arguments, &options)
    };
    Ok((1..=runs as u64).flat_map(run).collect())
}

fn run_on(machine: &Machine, arguments: &[Literal], options: &Options) -> Result<Vec<Literal>> {
    let (module, mut arrays) = (machine.module, arguments.iter().map(Array::from));
    let entry = &module[module.entry()];
    let parameters = entry.parameters().iter().map(|&id| Value::unflatten(&entry[id].shape, &mut arrays));
    let held = if options.memory_limit.is_some() { arguments.iter().map(|it| it.bytes().len()).sum() } else { 0 };
    let _arguments = machine.meter.claim(held, 1)?;
    let result = machine.enter(parameters.collect::<Result<_>>()?)?;
    let _copies = result.arrays().iter().map(|array| array.claim_copy(&machine.meter)).collect::<Result<Vec<_>>>()?;
    result.literals()
}

/// Evaluates one op, whose result has the given shape, for constant folding.
///
/// `module` holds the computations that the op calls. The work done, about one unit for each
/// element read or written, is taken from `budget`; when that runs out, the error is a limit. An op
/// that needs a named size or the host is an error too, so after any error the op stays as it is.
pub fn evaluate(module: &Module, op: &Op, shape: &Shape, operands: &[Constant], budget: &mut u64) -> Result<Constant> {
    let machine = Machine::new(module, Names::default(), &Options { budget: Some(*budget), ..Options::default() });
    let result = ops::evaluate(&machine, op, shape, operands.iter().map(Value::from).collect::<Values>());
    *budget = machine.meter.left();
    let result = result?;
    machine.names.check(shape, &result)?;
    result.to_constant()
}
