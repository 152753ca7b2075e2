//! The line of Python that each op came from, where the file has it.

use std::fmt;
use std::sync::Arc;

use hlolift_ir::{Error, Span};
use rustc_hash::FxHashMap;

use crate::mlir::Module;
use crate::stablehlo::walk;

/// A place in the source of the program that wrote the file. It prints as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PythonLine {
    /// The file, as that program named it.
    pub file: Arc<str>,
    /// The line, from 1.
    pub line: u32,
}

/// The line for each op that has one, by the start of the op's span.
#[derive(Clone, Debug, Default)]
pub struct PythonLines(Vec<(u32, PythonLine)>);

impl PythonLines {
    pub(crate) fn of(module: &Module) -> Self {
        let (mut lines, mut files) = (Vec::new(), FxHashMap::<&str, Arc<str>>::default());
        walk(module.operations(), &mut |operation| {
            let location = &module[operation.location];
            if let (Some(file), 1..) = (location.file.as_deref(), location.line) {
                let file = files.entry(file).or_insert_with(|| file.into()).clone();
                lines.push((operation.span.start, PythonLine { file, line: location.line }));
            }
        });
        Self(lines)
    }

    /// The line of the op with that span.
    pub fn at(&self, span: Span) -> Option<&PythonLine> {
        self.0.iter().find(|(start, _)| *start == span.start).map(|(_, line)| line)
    }

    /// Adds to an error's message the line that its op came from.
    #[must_use]
    pub fn cite(&self, mut error: Error) -> Error {
        if let Some(line) = error.span.and_then(|span| self.at(span)) {
            error.message = format!("{} (from {line})", error.message);
        }
        error
    }
}

impl fmt::Display for PythonLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
