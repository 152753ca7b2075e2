//! Functions of the host that a program calls with `custom-call`.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hlolift_passes::rewrite;
use itertools::Itertools;
use smallvec::SmallVec;

use crate::output::Memory;
use crate::{Control, Element, ElementType, Error, ErrorKind, HostError, Mismatch, Output, Result, TensorView, ir};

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
    pub(crate) control: Control<'a>,
    operands: SmallVec<[TensorView<'a>; 4]>,
    results: SmallVec<[Output<'a>; 2]>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(
        call: &'a ir::CustomCall,
        control: Control<'a>,
        operands: impl Iterator<Item = TensorView<'a>>,
        results: impl Iterator<Item = (ElementType, &'a [usize], &'a mut [u8])>,
    ) -> Self {
        let results = results
            .map(|(element, sizes, bytes)| Output { sizes: sizes.into(), ..Output::of(Memory::Slice(element, bytes)) });
        Self { config: &call.config, control, operands: operands.collect(), results: results.collect() }
    }

    /// The instruction's `backend_config` as written, quotes or braces included; empty if there is none.
    pub fn config(&self) -> &'a str {
        self.config
    }

    /// The [context](Control::context) of the running call, if it has one of this type.
    pub fn context<T: Any>(&self) -> Option<&'a T> {
        (self.control.context? as &dyn Any).downcast_ref()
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

    /// Gives a function the operands, and the results as bytes, for types that are known only at run time. It may
    /// write any bytes: a `pred` that is not 0 is true.
    ///
    /// ```
    /// use hlolift::{Options, Program};
    ///
    /// let options = Options::new().custom_call("ones", |call| {
    ///     call.with_bytes(|_, results| results[0].bytes.fill(255));
    ///     Ok(())
    /// });
    /// let text = r#"ENTRY main { ROOT y = pred[2] custom-call(), custom_call_target="ones" }"#;
    /// assert_eq!(Program::parse(text)?.compile(&options)?.run(&[])?[0].bytes(), [1, 1]);
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn with_bytes<R>(&mut self, function: impl FnOnce(&[TensorView<'a>], &mut [RawResult]) -> R) -> R {
        let raw = self.results.iter_mut().map(|it| RawResult {
            element: it.element(),
            sizes: it.sizes.clone(),
            bytes: it.bytes_mut(),
        });
        let outcome = function(&self.operands, &mut raw.collect::<SmallVec<[_; 4]>>());
        self.results.iter_mut().for_each(|result| result.element().normalize(result.bytes_mut()));
        outcome
    }
}

/// The memory for one result of a [`Call`], as [`Call::with_bytes`] gives it.
#[derive(Debug)]
#[non_exhaustive]
pub struct RawResult<'a> {
    /// The type of the elements.
    pub element: ElementType,
    /// The size of each axis.
    pub sizes: ir::Axes,
    /// The elements, native-endian and row-major.
    pub bytes: &'a mut [u8],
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

    /// Makes each Python callback that there is a function for a call of the host.
    pub fn adopt_callbacks(&self, module: &mut ir::Module) -> ir::Result<bool> {
        let adopted = |instruction: &ir::Instruction| match &instruction.op {
            ir::Op::CustomCall(call)
                if call.target == ir::Target::PythonCallback && self.0.contains_key(&*call.name) =>
            {
                let mut call = call.clone();
                Arc::make_mut(&mut call).target = ir::Target::Host;
                Some(ir::Op::CustomCall(call))
            }
            _ => None,
        };
        rewrite(
            module,
            |it| adopted(it).is_some(),
            |builder, old, operands| {
                Ok(adopted(old).map(|op| builder.add_unchecked(op, operands.into(), old.shape.clone())))
            },
        )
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
        let run = || match call.control.host_mode {
            Some(mode) => mode.during(|| function(&mut call)),
            None => function(&mut call),
        };
        let outcome = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(format!("it panicked: {}", text.unwrap_or("no message")).into())
        });
        outcome
            .map_err(|cause| cause.downcast().map_or_else(|cause| Error::host(target, cause), |it: Box<Verdict>| it.0))
    }
}

/// The error of one of this crate's own functions, which ends the call as it is.
#[derive(Debug)]
pub(crate) struct Verdict(pub Error);

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Verdict {}

/// The targets under which JAX calls a Python function on arrays.
pub(crate) const CALLBACKS: [&str; 2] = ["xla_ffi_python_cpu_callback", "xla_ffi_partitioned_python_cpu_callback"];

/// The number in a callback's `{index = 3 : ui64}`.
pub(crate) fn callback_index(config: &str) -> Result<usize, HostError> {
    let mut words = config.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    let index = words.find(|&word| word == "index").and_then(|_| words.next()?.parse().ok());
    Ok(index.ok_or("its configuration has no `index`")?)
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
