//! What JAX calls each op, and the line of Python that it came from, where the file has those.

use std::fmt;
use std::sync::Arc;

use hlolift_ir::{Error, Span};
use rustc_hash::FxHashMap;

use crate::mlir::Module;
use crate::stablehlo::walk;
use crate::targets::escaped;

/// A place in the source of the program that wrote the file. It prints as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct PythonLine {
    /// The file, as that program named it.
    pub file: Arc<str>,
    /// The line, from 1.
    pub line: u32,
}

/// What a file says of an op's past. It prints as the `metadata` of HLO text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Metadata {
    /// Such as `jit(f)/while/body/sin`.
    pub op_name: Option<Arc<str>>,
    /// The innermost line of the user's own code.
    pub line: Option<PythonLine>,
}

/// The metadata of each op that has any, by the start of the op's span.
#[derive(Clone, Debug, Default)]
pub struct Origins(FxHashMap<u32, Metadata>);

/// Shares the few different names that many ops have.
#[derive(Default)]
pub(crate) struct Collector<'t> {
    pub origins: Origins,
    strings: FxHashMap<&'t str, Arc<str>>,
}

impl<'t> Collector<'t> {
    /// `text` turns a name as it is written into its own.
    pub fn add(
        &mut self,
        start: u32,
        op_name: Option<&'t str>,
        place: Option<(&'t str, u32)>,
        text: fn(&str) -> Arc<str>,
    ) {
        let mut shared = |name: &'t str| self.strings.entry(name).or_insert_with(|| text(name)).clone();
        let line = place.filter(|place| place.1 > 0).map(|(file, line)| PythonLine { file: shared(file), line });
        if line.is_some() || op_name.is_some() {
            self.origins.0.insert(start, Metadata { op_name: op_name.map(shared), line });
        }
    }
}

impl Origins {
    pub(crate) fn of(module: &Module) -> Self {
        let mut collector = Collector::default();
        walk(module.operations(), &mut |operation| {
            let location = &module[operation.location];
            let place = location.file.as_deref().map(|file| (file, location.line));
            collector.add(operation.span.start, location.name.as_deref(), place, |name| name.into());
        });
        collector.origins
    }

    /// That of the op with that span.
    pub fn at(&self, span: Option<Span>) -> Option<&Metadata> {
        self.0.get(&span?.start)
    }

    /// Adds to an error's message the line that its op came from.
    #[must_use]
    pub fn cite(&self, mut error: Error) -> Error {
        if let Some(line) = self.at(error.span).and_then(|it| it.line.as_ref()) {
            error.message = format!("{} (from {line})", error.message);
        }
        error
    }
}

impl PythonLine {
    /// That line of that file.
    pub fn new(file: Arc<str>, line: u32) -> Self {
        Self { file, line }
    }
}

impl fmt::Display for PythonLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl fmt::Display for Metadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.op_name.iter().map(|name| format!("op_name=\"{}\"", escaped(name.as_bytes())));
        let line = self
            .line
            .iter()
            .map(|it| format!("source_file=\"{}\" source_line={}", escaped(it.file.as_bytes()), it.line));
        write!(f, "metadata={{{}}}", name.chain(line).collect::<Vec<_>>().join(" "))
    }
}
