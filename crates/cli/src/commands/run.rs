//! `hlolift run`

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Result, anyhow, bail};
use hlolift::{Backend, Observation, Tensor, TensorView, ir};

use super::{Execution, seconds};
use crate::arguments::Arguments;
use crate::files::{self, Source};
use crate::{check, diagnostics, numpy};

#[derive(clap::Args)]
pub struct Run {
    /// HLO, StableHLO or a JAX export, or - for standard input
    pub file: PathBuf,

    /// Save the results as out0, out1, ... instead of printing them
    #[arg(short, long, value_name = "OUT.npz")]
    output: Option<PathBuf>,

    /// Run native code and the interpreter, and fail if they disagree
    #[arg(long)]
    check: bool,

    /// Fail if a result has a NaN or an infinity, and say which instruction made it
    #[arg(long)]
    find_nan: bool,

    /// Print each value of the instructions of this name, or with --output save them too
    #[arg(long, value_name = "NAME")]
    watch: Vec<String>,

    /// Give up after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    #[command(flatten)]
    execution: Execution,

    #[command(flatten)]
    arguments: Arguments,
}

impl Run {
    pub fn execute(&self, source: &Source) -> Result<()> {
        if let Some(output) = &self.output {
            files::keep_inputs(output, self.arguments.files().chain([&*self.file]))?;
        }
        let (results, seen) = match self.timeout {
            Some(limit) => within(limit, source, || self.results(source)),
            None => self.results(source),
        }?;
        let values = || seen.iter().flat_map(|seen| seen.results.iter().map(move |value| (seen, value)));
        if let Some(path) = &self.output {
            let results = results.iter().enumerate().map(|(number, result)| (format!("out{number}"), result));
            let watched = values().enumerate().map(|(number, (_, value))| (format!("watched{number}"), value));
            files::write(path, |file| numpy::write_archive(file, results.chain(watched)))?;
        }
        files::print(|output| {
            let (text, prints) =
                (|array: &Tensor| array.view().to_literal().shortened().to_string(), self.output.is_none());
            values().enumerate().try_for_each(|(number, (seen, value))| match prints {
                true => writeln!(output, "{seen}\n  {}", text(value)),
                false => writeln!(output, "watched{number}: {seen}"),
            })?;
            results.iter().filter(|_| prints).try_for_each(|result| writeln!(output, "{}", text(result)))
        })
    }

    fn results(&self, source: &Source) -> Result<(Vec<Tensor>, Vec<Observation>)> {
        let (program, options) = (source.parse()?, self.execution.options());
        let second_program = self.check.then(|| program.clone());
        let executable = program.compile(&options)?;
        diagnostics::warnings(executable.warnings(), source);
        let arguments = self.arguments.load(executable.signature())?;
        let arguments: Vec<_> = arguments.iter().map(Tensor::view).collect();
        let results = executable.run(&arguments)?;

        if let Some(program) = second_program {
            let is_native = self.execution.backend == Backend::Jit;
            let other = if is_native { Backend::Interpreter } else { Backend::Jit };
            let others = program.clone().compile(&options.clone().backend(other))?.run(&arguments)?;
            let (native, reference) = if is_native { (&results, &others) } else { (&others, &results) };
            let other_roundings = || Ok(program.run_with_other_roundings(&options, &arguments, check::ROUNDINGS)?);
            for remark in check::compare(native, reference, other_roundings)? {
                diagnostics::note(format_args!("note: {remark}"));
            }
        }
        if self.find_nan && results.iter().any(|result| !is_finite(result.view())) {
            match source.parse()?.find_nan(&options, &arguments)? {
                Some(fault) => bail!("{fault}"),
                None => bail!(
                    "a result is not finite, but no instruction makes it so in the interpreter: look at the arguments and the constants"
                ),
            }
        }
        let seen = if self.watch.is_empty() {
            Vec::new()
        } else {
            source.parse()?.watch(&options, &arguments, &self.watch)?
        };
        Ok((results, seen))
    }
}

fn is_finite(array: TensorView) -> bool {
    let (element, bytes) = (array.element().real(), array.bytes());
    let parts = ir::Literal::from_bytes(element, &[bytes.len() / element.bytes()], bytes)
        .expect("the parts are as long as the whole");
    (0..parts.count()).all(|place| parts.float(place).is_none_or(f64::is_finite))
}

/// Does the work, or ends the process once it has taken too long. Unlike cancelling the call, that also
/// stops a single enormous op. Nothing has been written by then, so nothing is left half done.
fn within<T>(limit: Duration, source: &Source, work: impl FnOnce() -> T) -> T {
    thread::scope(|scope| {
        let (_working, finished) = mpsc::channel::<()>();
        scope.spawn(move || {
            if finished.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                diagnostics::error(&anyhow!("the program is still running at the timeout of {limit:?}"), source);
                process::exit(1);
            }
        });
        work()
    })
}
