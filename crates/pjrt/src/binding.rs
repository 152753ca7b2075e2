//! Gives each custom call of a program its function: a callback of the running call, or a handler of `jax.ffi`.

use std::collections::{BTreeMap, HashMap};
use std::ffi::c_void;
use std::sync::Arc;

use hlolift::{Call, HostError, Options, ir};

use crate::compiled::CompileError;
use crate::ffi::Site;
use crate::host;

/// A callback that gets the program's own memory, through a frame that only XLA can make.
const BUFFER_CALLBACK: &str = "xla_buffer_python_cpu_callback";
/// It only keeps its operand from being removed.
const SINK: &str = "dce_sink";

/// The host's function for each `index` of a callback, for the length of one call.
#[derive(Debug, Default)]
pub struct Callbacks(Vec<*mut c_void>);

// SAFETY: the host lets any thread call its functions.
unsafe impl Send for Callbacks {}
// SAFETY: as above.
unsafe impl Sync for Callbacks {}

impl Callbacks {
    /// # Safety
    /// Each pointer is one that [`Host::callback`](crate::Host::callback) takes, for as long as this is passed to calls.
    pub unsafe fn new(functions: Vec<*mut c_void>) -> Self {
        Self(functions)
    }
}

/// Which of a custom call's operands and results are tokens, which a [`Call`] leaves out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tokens {
    /// One for each operand.
    pub operands: Vec<bool>,
    /// One for each result.
    pub results: Vec<bool>,
}

/// The tokens of the calls of one target, by their configurations and how many arrays they take and give.
type Uses = HashMap<(Arc<str>, usize, usize), Tokens>;

pub(crate) fn bind(module: &ir::Module, mut options: Options) -> Result<Options, CompileError> {
    let (mut callbacks, mut targets) = (Uses::new(), BTreeMap::<&str, Uses>::new());
    for (_, computation) in module.iter() {
        for (_, instruction) in computation.iter() {
            let ir::Op::CustomCall(call) = &instruction.op else { continue };
            let uses = match call.target {
                _ if *call.name == *BUFFER_CALLBACK => {
                    return Err(refuse(&call.name, "`buffer_callback` is not supported"));
                }
                ir::Target::PythonCallback => &mut callbacks,
                ir::Target::Host => targets.entry(&call.name).or_default(),
                _ => continue,
            };
            let tokens = Tokens::of(computation, instruction);
            let [operands, results] =
                [&tokens.operands, &tokens.results].map(|all| all.iter().filter(|&&it| !it).count());
            if *uses.entry((call.config.clone(), operands, results)).or_insert_with(|| tokens.clone()) != tokens {
                return Err(refuse(&call.name, "two calls that differ only in their tokens are not supported"));
            }
        }
    }
    for (target, uses) in targets {
        if target == SINK {
            options = options.custom_call(target, |_| Ok(()));
        } else if let Some(handler) = host().handler(target).map_err(|cause| refuse(target, &cause))? {
            let sites = uses.keys().map(|(config, ..)| Ok((config.clone(), Site::new(config)?)));
            let sites: HashMap<_, _> = sites.collect::<Result<_, String>>().map_err(|cause| refuse(target, &cause))?;
            options =
                options.custom_call(target, move |call| handler.run(&sites[call.config()], tokens(&uses, call)?, call));
        }
    }
    Ok(options.callback(move |index, call| {
        let function = call.context().and_then(|Callbacks(functions)| functions.get(index).copied());
        let function = function.ok_or("its Python function was not passed with the program")?;
        // SAFETY: whoever made the callbacks vouches for the function.
        unsafe { host().callback(function, tokens(&callbacks, call)?, call) }
    }))
}

fn tokens<'a>(uses: &'a Uses, call: &mut Call) -> Result<&'a Tokens, HostError> {
    Ok(uses
        .get(&(call.config().into(), call.operands().len(), call.results().len()))
        .ok_or("it takes or gives a tuple")?)
}

fn refuse(target: &str, cause: &str) -> CompileError {
    CompileError::CustomCall(format!("the custom call `{target}` cannot be made: {cause}"))
}

impl Tokens {
    fn of(computation: &ir::Computation, instruction: &ir::Instruction) -> Self {
        let operands = instruction.operands.iter().map(|&id| &computation[id].shape);
        let results = instruction.shape.as_tuple().unwrap_or(std::slice::from_ref(&instruction.shape));
        let is_token = |shape: &ir::Shape| *shape == ir::Shape::Token;
        Self { operands: operands.map(is_token).collect(), results: results.iter().map(is_token).collect() }
    }
}
