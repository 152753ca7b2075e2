//! How the check of a case ends.

use std::fmt;

/// How a case passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
pub enum Verdict {
    /// Every run gave the interpreter's results.
    #[strum(serialize = "agree")]
    Agreed,
    /// No run is known to be wrong, but only what the contract leaves open explains an element of one.
    #[strum(serialize = "have an open result")]
    Open,
    /// The sizes do not fit, and the runs said so.
    #[strum(serialize = "are refused at the call")]
    Refused,
    /// An op cannot take its dynamic sizes, and a pass said so.
    #[strum(serialize = "are refused at compile time")]
    Unsupported,
    /// The interpreter's budget ran out, so nothing was compared.
    #[strum(serialize = "are too much work to interpret")]
    TooLong,
    /// XLA refused the program or crashed on it, so nothing was compared.
    #[strum(serialize = "do not run on XLA")]
    NotOnXla,
}

/// How a case failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// What was at fault: a pass, a CPU path, the place of a panic, or a signal. Shrinking keeps it the same.
    pub stage: String,
    /// What happened there.
    pub detail: String,
}

impl Failure {
    pub(crate) fn new(stage: impl fmt::Display, detail: impl fmt::Display) -> Self {
        Self { stage: stage.to_string(), detail: detail.to_string() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.stage, self.detail)
    }
}
