//! The `hlolift` command: a thin front on the `hlolift` crate, and all of its input and output.
#![forbid(unsafe_code)]

mod arguments;
mod check;
mod commands;
mod diagnostics;
mod draft;
mod files;
mod numpy;
mod random;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::files::Source;

/// Compiles XLA's HLO and StableHLO to native code, and runs it.
#[derive(Parser)]
#[command(name = "hlolift", version)]
#[command(after_help = "Exit status: 0, 1 for a bad program or bad data, 2 for bad usage.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let Cli { command } = Cli::parse();
    let source = match command.file().map(Source::read).transpose() {
        Ok(source) => source.unwrap_or_default(),
        Err(error) => return fail(&error, &Source::default()),
    };
    command.execute(&source).map_or_else(|error| fail(&error, &source), |()| ExitCode::SUCCESS)
}

fn fail(error: &anyhow::Error, source: &Source) -> ExitCode {
    // A reader such as `head` has seen all that it wants.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    diagnostics::error(error, source);
    ExitCode::FAILURE
}
