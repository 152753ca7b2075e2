//! The command, run as a user runs it.

mod docs;
mod errors;
mod files;
mod forms;
mod inside;
#[cfg(target_os = "linux")]
mod limits;
mod subnormals;

use std::process::{Command, Output};

use tempfile::TempDir;

const SCALE: &str = "ENTRY main {
  x = f32[rows,2] parameter(0)
  factor = f32[] parameter(1)
  y = multiply(x, factor)
  big = compare(y, factor), direction=GT
  ROOT both = tuple(y, big)
}";

/// A folder of its own to run in, with `scale.hlo`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap()).with("scale.hlo", SCALE)
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.0.path().join(name), contents).unwrap();
        self
    }

    fn command(&self, words: &str) -> Command {
        let mut command = hlolift(words);
        command.current_dir(&self.0);
        command
    }

    /// The standard output of a command that succeeds.
    fn output(&self, words: &str) -> String {
        success(self.command(words).output().unwrap())
    }

    /// The standard error of a command that exits with the given status, and prints no result.
    fn failure(&self, status: i32, words: &str) -> String {
        let output = self.command(words).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(status), 0), "{words}: {message}");
        message
    }
}

fn hlolift(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hlolift"));
    command.args(shlex::split(words).unwrap()).env("NO_COLOR", "1");
    command
}

fn success(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
