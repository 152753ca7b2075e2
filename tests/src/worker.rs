//! Checks in another process, so that a panic, a fault or an endless loop still names its program.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

use crate::peer::{Peer, receive, send};
use crate::{Case, Coverage, Failure, Verdict, check};

/// The CPU time after which a check counts as endless, and ends with `SIGXCPU`.
const SECONDS: u64 = 60;

/// A process that runs [`serve`].
pub struct Worker(Peer);

impl Worker {
    /// A worker in the `random-programs` executable at this path.
    pub fn new(executable: &Path) -> Self {
        let mut command = Command::new(executable);
        command.arg("--serve");
        Self(Peer::new(command))
    }

    /// Like [`check`], on the case as it prints.
    pub fn check(&mut self, case: &Case, coverage: Coverage) -> Result<Verdict, Failure> {
        let coverage = match coverage {
            Coverage::All => "all".to_owned(),
            Coverage::Passes => "passes".to_owned(),
            Coverage::Native => "native".to_owned(),
            Coverage::Turn(turn) => turn.to_string(),
        };
        let answer = self.0.ask(&[coverage.as_bytes(), case.to_string().as_bytes()]);
        let answer = answer.map_err(|status| Failure::new(status, "the process ended"))?;
        match &answer.iter().map(|frame| String::from_utf8_lossy(frame)).collect::<Vec<_>>()[..] {
            [stage, detail] => Err(Failure::new(stage, detail)),
            verdict => Ok(verdict[0].parse().expect("the worker sends a verdict")),
        }
    }
}

/// Answers a [`Worker`] on the standard streams, until it hangs up.
pub fn serve() -> io::Result<()> {
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    limit(Resource::Core, 0)?;
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        PANIC.lock().expect("nothing panics under this lock").get_or_insert_with(|| {
            Failure::new(format_args!("panic at {place}"), panic.payload_as_str().unwrap_or_default())
        });
    }));
    while let Ok(question) = receive(&mut input) {
        limit(Resource::Cpu, clock_gettime(ClockId::ProcessCPUTime).tv_sec as u64 + SECONDS)?;
        let outcome = std::panic::catch_unwind(|| answer(&question));
        let panic = PANIC.lock().expect("nothing panics under this lock").take();
        match panic.map_or_else(|| outcome.expect("a panic is recorded"), Err) {
            Ok(verdict) => send(&mut output, &[verdict.to_string().as_bytes()])?,
            Err(Failure { stage, detail }) => send(&mut output, &[stage.as_bytes(), detail.as_bytes()])?,
        }
    }
    Ok(())
}

/// The first panic of the present check, on whichever thread.
static PANIC: Mutex<Option<Failure>> = Mutex::new(None);

fn answer(question: &[Vec<u8>]) -> Result<Verdict, Failure> {
    let [coverage, text] = [0, 1].map(|frame| String::from_utf8_lossy(&question[frame]));
    let coverage = match &*coverage {
        "all" => Coverage::All,
        "passes" => Coverage::Passes,
        "native" => Coverage::Native,
        turn => Coverage::Turn(turn.parse().expect("a turn is a number")),
    };
    check(&text.parse().map_err(|error| Failure::new("parser", error))?, coverage)
}

fn limit(resource: Resource, value: u64) -> io::Result<()> {
    Ok(setrlimit(resource, Rlimit { current: Some(value), ..getrlimit(resource) })?)
}
