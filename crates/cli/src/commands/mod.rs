//! The subcommands, and the flags that they share.

mod bench;
mod compile;
mod opt;
mod run;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hlolift::{Backend, Cpu, Options};

use crate::files::Source;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compile a program and call it once
    Run(run::Run),
    /// Print a program after passes
    Opt(opt::Opt),
    /// Report what a program needs, or write one of its compiled forms
    Compile(compile::Compile),
    /// Time the compilation of a program, and a call
    Bench(bench::Bench),
}

impl Command {
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Run(command) => Some(&command.file),
            Self::Opt(command) => command.file.as_deref(),
            Self::Compile(command) => Some(&command.file),
            Self::Bench(command) => Some(&command.file),
        }
    }

    pub fn execute(&self, source: &Source) -> Result<()> {
        match self {
            Self::Run(command) => command.execute(source),
            Self::Opt(command) => command.execute(source),
            Self::Compile(command) => command.execute(source),
            Self::Bench(command) => command.execute(source),
        }
    }
}

#[derive(clap::Args)]
struct Sizes {
    /// Fix a named size at compile time, as in batch=32
    #[arg(long = "size", value_name = "NAME=N", value_parser = named_size)]
    sizes: Vec<(String, usize)>,
}

impl Sizes {
    fn options(&self) -> Options {
        self.sizes.iter().fold(Options::new(), |options, (name, size)| options.size(name, *size))
    }
}

/// What code is generated.
#[derive(clap::Args)]
struct Target {
    #[command(flatten)]
    sizes: Sizes,

    /// The highest level of vector instructions to use [default: this machine's]
    #[arg(long, value_name = "LEVEL", value_parser = one_of::<Cpu>(&["portable", "avx2", "avx512"]))]
    cpu: Option<Cpu>,

    /// Take subnormal numbers as zero, as XLA does
    #[arg(long)]
    flush_subnormals: bool,
}

impl Target {
    fn options(&self) -> Options {
        self.sizes.options().cpu(self.cpu.unwrap_or_default()).flush_subnormals(self.flush_subnormals)
    }
}

/// How the code is run.
#[derive(clap::Args)]
struct Execution {
    #[command(flatten)]
    target: Target,

    /// What runs the program
    #[arg(long, default_value_t, value_parser = one_of::<Backend>(&["jit", "interpreter"]))]
    backend: Backend,

    /// How many threads share a large kernel [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,

    /// Refuse a call that needs more memory than this
    #[arg(long, value_name = "BYTES")]
    memory_limit: Option<usize>,
}

impl Execution {
    fn options(&self) -> Options {
        let options = self.target.options().backend(self.backend);
        let options = self.threads.into_iter().fold(options, Options::threads);
        self.memory_limit.into_iter().fold(options, Options::memory_limit)
    }
}

/// Parses an enum of the library, with its names in the help and in suggestions.
fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: std::str::FromStr<Err: std::error::Error + Send + Sync> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

fn named_size(text: &str) -> Result<(String, usize)> {
    let (name, size) = text.split_once('=').context("expected NAME=N")?;
    Ok((name.into(), size.parse()?))
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}
