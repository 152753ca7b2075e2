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

use std::ffi::OsString;
use std::io;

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

/// Runs the command on the words of its line, its own name first, and gives its exit status. After a request for help
/// or bad usage, it ends the process.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let Cli { command } = Cli::parse_from(words);
    let source = match command.file().map(Source::read).transpose() {
        Ok(source) => source.unwrap_or_default(),
        Err(error) => return fail(&error, &Source::default()),
    };
    command.execute(&source).map_or_else(|error| fail(&error, &source), |()| 0)
}

fn fail(error: &anyhow::Error, source: &Source) -> u8 {
    // A reader such as `head` has seen all that it wants.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return 0;
    }
    diagnostics::error(error, source);
    1
}
