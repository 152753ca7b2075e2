//! Functions of the host that a program calls with `custom-call`.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;

use crate::output::Memory;
use crate::{Element, ElementType, Error, ErrorKind, HostError, Mismatch, Output, Result, TensorView, ir};

/// What a function registered with [`Options::custom_call`](crate::Options::custom_call) gets: the
/// flattened operands, and memory for the flattened results, which starts as zeros.
///
/// ```
/// use hlolift::{Options, Program, TensorView};
///
/// let options = Options::new().custom_call("count", |call| {
///     assert_eq!((call.config(), call.operands().len(), call.results().len()), ("\"zeros\"", 1, 1));
///     call.result::<u64>(0)?[0] = call.operand::<i32>(0)?.iter().filter(|&&x| x == 0).count() as u64;
///     Ok(())
/// });
/// let text = r#"ENTRY main {
///   x = s32[3] parameter(0)
///   ROOT n = u64[] custom-call(x), custom_call_target="count", backend_config="zeros"
/// }"#;
/// let results = Program::parse(text)?.compile(&options)?.run(&[TensorView::vector(&[0, 5, 0])])?;
/// assert_eq!(results[0].values::<u64>()?, [2]);
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Debug)]
pub struct Call<'a> {
    config: &'a str,
    operands: SmallVec<[TensorView<'a>; 4]>,
    results: SmallVec<[Output<'a>; 2]>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(
        call: &'a ir::CustomCall,
        operands: impl Iterator<Item = TensorView<'a>>,
        results: impl Iterator<Item = (ElementType, &'a [usize], &'a mut [u8])>,
    ) -> Self {
        let results = results
            .map(|(element, sizes, bytes)| Output { sizes: sizes.into(), ..Output::of(Memory::Slice(element, bytes)) });
        Self { config: &call.config, operands: operands.collect(), results: results.collect() }
    }

    /// The instruction's `backend_config` as written, quotes or braces included; empty if there is none.
    pub fn config(&self) -> &'a str {
        self.config
    }

    /// All the operands.
    pub fn operands(&self) -> &[TensorView<'a>] {
        &self.operands
    }

    /// The memory for all the results.
    pub fn results(&mut self) -> &mut [Output<'a>] {
        &mut self.results
    }

    /// The elements of one operand, which must have type `T`.
    pub fn operand<T: Element>(&self, number: usize) -> Result<&'a [T]> {
        self.operands.get(number).ok_or_else(|| missing("operand", number))?.values()
    }

    /// The elements of one result, which must have type `T`.
    pub fn result<T: Element>(&mut self, number: usize) -> Result<&mut [T]> {
        self.results.get_mut(number).ok_or_else(|| missing("result", number))?.values_mut()
    }
}

fn missing(what: &str, number: usize) -> Error {
    Error::new(ErrorKind::Tensor(Mismatch::Count), format_args!("the custom call has no {what} {number}"))
}

type Function = dyn Fn(&mut Call) -> Result<(), HostError> + Send + Sync;

/// The host's functions, by `custom_call_target`.
#[derive(Clone, Default)]
pub(crate) struct Registry(BTreeMap<String, Arc<Function>>);

impl Registry {
    pub fn insert(&mut self, target: String, function: Arc<Function>) {
        self.0.insert(target, function);
    }

    /// Refuses a module that calls targets that are not here, naming all of them.
    pub fn check(&self, module: &ir::Module) -> ir::Result<()> {
        let is_unknown = |call: &ir::CustomCall| call.target == ir::Target::Host && !self.0.contains_key(&*call.name);
        let unknown = custom_calls(module, is_unknown)?;
        let Some((origin, _)) = unknown.first() else { return Ok(()) };
        let names = unknown.iter().map(|(_, call)| &call.name).unique().map(|name| format!("`{name}`")).collect_vec();
        let plural = if names.len() == 1 { "" } else { "s" };
        Err(ir::Error::unsupported(format!("unknown custom-call target{plural} {}", names.join(", ")))
            .with_help("a host can register a function for a target with `Options::custom_call`")
            .at(origin.span))
    }

    /// Runs the function for an instruction. A panic in it becomes an error.
    pub fn run(&self, instruction: &ir::CustomCall, mut call: Call) -> Result<()> {
        let target = &*instruction.name;
        let function = self.0.get(target).ok_or_else(|| unreachable_target(instruction))?;
        let outcome = catch_unwind(AssertUnwindSafe(|| function(&mut call))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(format!("it panicked: {}", text.unwrap_or("no message")).into())
        });
        outcome.map_err(|cause| Error::host(target, cause))
    }
}

/// The error of a program that reaches a call for which there is no function.
pub(crate) fn unreachable_target(call: &ir::CustomCall) -> Error {
    Error::new(ErrorKind::Unsupported, format_args!("the program reached `{}`, which hlolift cannot run", call.name))
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// The chosen custom calls that the entry reaches, in the order of the text.
pub(crate) fn custom_calls(
    module: &ir::Module,
    choose: impl Fn(&ir::CustomCall) -> bool,
) -> ir::Result<Vec<(&ir::Origin, &ir::CustomCall)>> {
    let within = |id| {
        module[id].iter().filter_map(|(_, instruction)| match &instruction.op {
            ir::Op::CustomCall(call) if choose(call) => Some((&instruction.origin, &**call)),
            _ => None,
        })
    };
    // Most programs have none, and for those the call graph is not worth building.
    if module.iter().all(|(id, _)| within(id).next().is_none()) {
        return Ok(Vec::new());
    }
    let calls = module.callees_first()?.into_iter().flat_map(within);
    Ok(calls.sorted_by_key(|(origin, _)| origin.span.map(|span| span.start)).collect())
}
