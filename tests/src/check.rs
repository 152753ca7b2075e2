//! The check of one case.

use hlolift::{Cpu, Options, Program};
use hlolift_ir::{ErrorKind, Literal, Module, verify};
use hlolift_passes::{FixSizes, Pass, Pipeline};

use crate::oracle::{Contract, Oracle, interpret};
use crate::{Case, Failure, Verdict, guarded};

/// The thread counts that must give the bits of one thread.
const THREADS: [usize; 2] = [2, 5];

/// No kernel over arrays smaller than this is worth a thread.
const LARGE: usize = 1000;

/// Which runs a check makes besides those after each standard pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Every pass alone, and native code on every CPU path and thread count.
    All,
    /// One pass alone and one CPU path, which take turns by this number. Only large arrays get more threads.
    Turn(usize),
    /// Every pass alone, and no native code.
    Passes,
    /// Native code on every CPU path, and not even the standard passes one by one.
    Native,
}

impl Coverage {
    fn choose<T>(self, mut choices: Vec<T>) -> Vec<T> {
        match self {
            Self::Turn(turn) => vec![choices.swap_remove(turn % choices.len())],
            _ => choices,
        }
    }
}

/// Compares every way to run a case with the interpreter. A fault in native code ends the process.
pub fn check(case: &Case, coverage: Coverage) -> Result<Verdict, Failure> {
    let (module, arguments) = (&case.module, &case.arguments()[..]);
    let mut oracle = match Oracle::new(module, arguments, Contract::Own) {
        Ok(oracle) => oracle,
        Err(error) if is_too_much(&error) => return Ok(Verdict::TooLong),
        Err(error) if error.kind == ErrorKind::Invalid => return refusal(module, arguments, coverage, &error),
        Err(error) => return Err(Failure::new("interpreter", error)),
    };
    let is_supported = match coverage {
        Coverage::Native => unless_unsupported("passes", Pipeline::standard().run(&mut module.clone()))?.is_some(),
        _ => passes(module, arguments, coverage, &mut oracle)?,
    };
    if !is_supported {
        return Ok(Verdict::Unsupported);
    }
    if coverage != Coverage::Passes {
        let is_threaded = coverage == Coverage::All || is_large(module, arguments);
        for cpu in coverage.choose(Cpu::available().collect()) {
            native(module, arguments, cpu, if is_threaded { &THREADS } else { &[] }, &mut oracle)?;
        }
    }
    Ok(oracle.verdict())
}

/// Checks the passes and the printer, and says whether the standard pipeline takes the program.
fn passes(module: &Module, arguments: &[Literal], coverage: Coverage, oracle: &mut Oracle) -> Result<bool, Failure> {
    let Some(optimized) = standard_passes(module, arguments, oracle)? else { return Ok(false) };
    let reread = hlolift_grammar::parse(&optimized.to_string()).map_err(|error| Failure::new("printer", error))?;
    if reread.to_string() != optimized.to_string() {
        same_results("printer", &reread, arguments, oracle)?;
    }
    let mut passes = Pipeline::available();
    passes.push(Box::new(fix_sizes(module, arguments)));
    for pass in coverage.choose(passes) {
        let (stage, mut alone) = (format!("pass {} alone", pass.name()), module.clone());
        let outcome = pass.run(&mut alone);
        // Fixed sizes must fit everywhere, also in code that this call does not reach.
        let is_aside = |error: &hlolift_ir::Error| {
            error.kind == ErrorKind::Invalid
                && (error.message.contains("its branch computation") || !oracle.reaches(error.span))
        };
        let is_misfit = pass.name() == "fix-sizes" && outcome.as_ref().is_err_and(is_aside);
        if !is_misfit && unless_unsupported(&stage, outcome)? == Some(true) {
            same_results(&stage, &alone, arguments, oracle)?;
        }
    }
    Ok(true)
}

fn is_too_much(error: &hlolift_ir::Error) -> bool {
    matches!(error.kind, ErrorKind::Limit | ErrorKind::OutOfMemory)
}

/// A pass may say that an op cannot take its dynamic sizes, or that their product may be past the limit.
fn unless_unsupported<T>(stage: &str, outcome: hlolift_ir::Result<T>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(error) if matches!(error.kind, ErrorKind::Unsupported | ErrorKind::Limit) => Ok(None),
        outcome => outcome.map(Some).map_err(|error| Failure::new(stage, error)),
    }
}

fn standard_passes(module: &Module, arguments: &[Literal], oracle: &mut Oracle) -> Result<Option<Module>, Failure> {
    let (mut module, mut outcome) = (module.clone(), Ok(()));
    let ran = Pipeline::standard().run_observed(&mut module, |pass, module, changed| {
        if changed && outcome.is_ok() {
            outcome = same_results(&format!("pass {}", pass.name()), module, arguments, oracle);
        }
        Ok(())
    });
    outcome?;
    unless_unsupported("passes", ran.map(|_| module))
}

fn same_results(stage: &str, module: &Module, arguments: &[Literal], oracle: &mut Oracle) -> Result<(), Failure> {
    match verify(module).and_then(|()| interpret(module, arguments)) {
        Ok(results) => oracle.judge(&results).map_err(|detail| Failure::new(stage, detail)),
        // A lowering may well be more work for the interpreter than the op that it replaces.
        Err(error) if is_too_much(&error) => Ok(()),
        Err(error) => Err(Failure::new(format_args!("{stage}, error"), error)),
    }
}

/// Fixes each named size to what the arguments make it.
fn fix_sizes(module: &Module, arguments: &[Literal]) -> impl Pass + use<> {
    let sizes = module.size_names().into_iter();
    FixSizes::new(sizes.map(|(name, (array, axis))| (name.to_string(), arguments[array].sizes()[axis])))
}

fn is_large(module: &Module, arguments: &[Literal]) -> bool {
    let instructions = module.iter().flat_map(|(_, computation)| computation.iter());
    let counts = instructions.filter_map(|(_, instruction)| instruction.shape.as_array()?.count());
    counts.chain(arguments.iter().map(Literal::count)).any(|count| count >= LARGE)
}

fn compile(module: &Module, cpu: Cpu, threads: usize) -> hlolift::Result<hlolift::Executable> {
    let options = Options::new().cpu(cpu).threads(threads).guard_pages(true).memory_limit(1 << 30);
    Program::from_module(module.clone())?.compile(&options)
}

fn native(
    module: &Module,
    arguments: &[Literal],
    cpu: Cpu,
    threads: &[usize],
    oracle: &mut Oracle,
) -> Result<(), Failure> {
    let run = |threads: usize, expected: &[Literal]| {
        let executable = compile(module, cpu, threads).map_err(|error| Failure::new("compilation", error))?;
        guarded::call(&executable, arguments, expected)
            .map_err(|detail| Failure::new(format_args!("{cpu} call"), detail))
    };
    let results = run(1, oracle.expected())?;
    oracle.judge(&results).map_err(|detail| Failure::new(format_args!("{cpu} code"), detail))?;
    for &count in threads {
        if run(count, &results)? != results {
            return Err(Failure::new(format_args!("{cpu} threads"), format_args!("{count} give other bits than 1")));
        }
    }
    Ok(())
}

/// Sizes that do not fit must be refused by native code too, unless the passes have removed what they do not fit.
fn refusal(
    module: &Module,
    arguments: &[Literal],
    coverage: Coverage,
    cause: &hlolift_ir::Error,
) -> Result<Verdict, Failure> {
    let mut optimized = module.clone();
    let reason = Pipeline::standard().run(&mut optimized).and_then(|_| interpret(&optimized, arguments)).err();
    if reason.is_none() && blames_a_result(module, cause) {
        return Err(Failure::new("no refusal after the passes", cause));
    }
    if coverage == Coverage::Passes || reason.as_ref().is_some_and(is_too_much) {
        return Ok(Verdict::Refused);
    }
    match (compile(module, Cpu::detect(), 1).and_then(|it| guarded::call_for_refusal(&it, arguments)), reason) {
        (Err(error), _) if error.kind() == hlolift::ErrorKind::Internal => Err(Failure::new("compilation", error)),
        (Ok(()), Some(reason)) => Err(Failure::new("no refusal", reason)),
        _ => Ok(Verdict::Refused),
    }
}

/// Whether an error is that of an instruction that the program returns, which no pass may remove. The broadcast of an
/// operand that it does not depend on, as in `select(p, a, a)`, may still go.
fn blames_a_result(module: &Module, error: &hlolift_ir::Error) -> bool {
    if error.message.contains("do not broadcast") {
        return false;
    }
    let entry = &module[module.entry()];
    let instructions = module.iter().flat_map(|(_, computation)| computation.iter());
    let named = instructions.filter(|(_, it)| error.message.starts_with(&format!("in `{}`", it.origin.name)));
    let root = &entry[entry.root()];
    let is_result =
        |it| root.op == hlolift_ir::Op::Tuple && root.operands.iter().any(|&id| std::ptr::eq(&entry[id], it));
    itertools::Itertools::exactly_one(named).is_ok_and(|(_, it)| is_result(it))
}
