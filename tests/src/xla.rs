//! The same programs on XLA, which catches what the interpreter has wrong too.

use std::path::Path;
use std::process::Command;

use hlolift_ir::Literal;

use crate::peer::Peer;
use crate::{Case, Contract, Failure, Oracle, Verdict};

/// A Python process that runs `xla_worker.py`.
pub struct Xla(Peer);

impl Xla {
    /// XLA as the given Python has it from JAX.
    pub fn new(python: &Path) -> Self {
        let mut command = Command::new(python);
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/xla_worker.py"));
        let mut peer = Peer::new(command);
        // Later deaths are put down to the program, so a Python without JAX must show now.
        peer.ask(&[b"HloModule m ENTRY main { ROOT x = s32[] constant(0) }"]).expect("Python can run XLA");
        Self(peer)
    }

    /// Compares XLA's results with the interpreter's. The case must be in the plain dialect.
    pub fn check(&mut self, case: &Case) -> Result<Verdict, Failure> {
        let (text, arguments) = (case.module.to_string(), case.arguments());
        let Ok(mut oracle) = Oracle::new(&case.module, &arguments, Contract::Xla) else { return Ok(Verdict::TooLong) };
        let question: Vec<&[u8]> = [text.as_bytes()].into_iter().chain(arguments.iter().map(Literal::bytes)).collect();
        let Some(answer) = self.0.ask(&question).ok().filter(|answer| !answer.is_empty()) else {
            return Ok(Verdict::NotOnXla);
        };
        let result = |(bytes, like): (&Vec<u8>, &Literal)| Literal::from_bytes(like.element(), like.sizes(), bytes);
        let results: Result<Vec<Literal>, _> = answer.iter().zip(oracle.expected()).map(result).collect();
        let results = results.map_err(|error| Failure::new("XLA's shapes", error))?;
        oracle.judge(&results).map(|()| oracle.verdict()).map_err(|detail| Failure::new("XLA", detail))
    }
}
