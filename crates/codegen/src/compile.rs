//! Compiles the functions of a program, on several threads if it is large.

use std::cmp::Reverse;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use cranelift_codegen::binemit::{Addend, CodeOffset, Reloc};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{ExternalName, UserExternalName};
use cranelift_codegen::{CodegenError, Context, FinalizedMachReloc, FinalizedRelocTarget};
use hlolift_ir::{Error, Result};
use hlolift_loops::{FunctionId, Program, cost};
use hlolift_runtime::abi::Routine;
use itertools::Itertools;

use crate::isa::Isa;
use crate::translate::translate;
use crate::{internal, wide};

/// Something that code refers to, and whose address is known only once it is linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Function(FunctionId),
    Routine(Routine),
    /// One of the program's constants.
    Constant(usize),
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(id) => id.fmt(f),
            Self::Routine(routine) => f.write_str(&routine.symbol()),
            Self::Constant(position) => write!(f, "constant{position}"),
        }
    }
}

/// A place in code that holds the address of a symbol.
pub(crate) struct Relocation {
    pub offset: CodeOffset,
    pub kind: Reloc,
    pub symbol: Symbol,
    pub addend: Addend,
}

/// The machine code of one function.
pub(crate) struct Compiled {
    pub id: FunctionId,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// The code of each function, in the program's order.
pub(crate) fn compile(program: &Program, isa: &Isa, threads: usize) -> Result<Vec<Compiled>> {
    let cost = |&id: &FunctionId| program[id].size * if program[id].is_hot { cost::HOT_COMPILE_TIME } else { 1 };
    let queue = program.functions().sorted_by_key(|id| Reverse(cost(id))).collect_vec();
    let next = AtomicUsize::new(0);
    let work = || {
        let mut context = Context::new();
        let taken = std::iter::from_fn(|| queue.get(next.fetch_add(1, Ordering::Relaxed)));
        taken.map(|&id| compile_function(program, id, isa, &mut context)).collect_vec()
    };
    // The largest function keeps one thread busy, so only the others can pay for more.
    let helpers = (queue[1..].iter().map(cost).sum::<usize>() / cost::INSTRUCTIONS_PER_THREAD).min(queue.len() - 1);
    let outcomes = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().name("hlolift-compile".into()).spawn_scoped(scope, work).ok();
        let helpers = (1..threads).take(helpers).map_while(spawn).collect_vec();
        let mut outcomes = work();
        for helper in helpers {
            outcomes.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        outcomes
    });
    let mut functions: Vec<_> = outcomes.into_iter().try_collect()?;
    functions.sort_unstable_by_key(|function| function.id);
    Ok(functions)
}

/// Compiles one function. The context keeps its allocations for the next.
pub(crate) fn compile_function(
    program: &Program,
    id: FunctionId,
    isa: &Isa,
    context: &mut Context,
) -> Result<Compiled> {
    if isa.is_wide(program, id) {
        return Ok(wide::compile(program, id, isa));
    }
    let wants_listing = context.want_disasm;
    context.clear();
    context.set_disasm(wants_listing);
    let symbols = translate(program, id, isa, &mut context.func);
    let outcome = context.compile(isa.cranelift_for(&program[id]), &mut ControlPlane::default());
    outcome.map_err(|error| match error.inner {
        CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge => {
            Error::limit(format!("the code for `{}` is too large", program[id].name))
        }
        cause => internal(cause),
    })?;
    let code = &context.compiled_code().expect("it has just been compiled").buffer;
    let (bytes, mut relocations) = (code.data().to_vec(), Vec::new());
    for &FinalizedMachReloc { offset, kind, ref target, addend } in code.relocs() {
        let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = *target else {
            return Err(internal(target));
        };
        let UserExternalName { index, .. } = context.func.params.user_named_funcs()[name];
        relocations.push(Relocation { offset, kind, symbol: symbols[index as usize], addend });
    }
    Ok(Compiled { id, bytes, relocations })
}
