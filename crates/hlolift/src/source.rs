//! The file that a program came from, and places in it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use hlolift_grammar::PythonLines;

use crate::lines::Lines;
use crate::{Error, ir};

/// A place in a program's text. It prints as `file:line:column`.
///
/// ```
/// let text = "ENTRY main {\n  y = negate(x)\n}";
/// let error = hlolift::compile(text).unwrap_err();
/// let location = error.location().unwrap();
/// assert_eq!((location.line, location.column, &text[location.bytes.clone()]), (2, 14, "x"));
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The name given to [`Program::parse_named`](crate::Program::parse_named), or `<text>`.
    pub file: Arc<str>,
    /// The line, from 1.
    pub line: usize,
    /// The character in that line, from 1.
    pub column: usize,
    /// The offsets of the bytes at fault.
    pub bytes: Range<usize>,
}

/// Something that a program may not be meant to do. It prints as `file:line:column: message`.
///
/// ```
/// let text = r#"ENTRY main { y = f32[] custom-call(), custom_call_target="xla_ffi_python_cpu_callback" }"#;
/// assert!(hlolift::Program::parse(text)?.warnings()[0].message.contains("Python callback"));
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// What it does.
    pub message: String,
    /// Where, if the program came from text.
    pub location: Option<Location>,
}

/// What places a span. A built program has nothing.
#[derive(Clone, Default)]
pub(crate) struct Source(Option<Arc<File>>);

struct File {
    name: Arc<str>,
    /// A binary file has none.
    lines: Option<Lines>,
    python_lines: PythonLines,
}

impl Source {
    pub fn new(name: &str, bytes: &[u8], python_lines: PythonLines) -> Self {
        let is_text = bytes.len() <= ir::limits::FILE_BYTES && !hlolift_grammar::is_binary(bytes);
        Self(Some(Arc::new(File { name: name.into(), lines: is_text.then(|| Lines::of(bytes)), python_lines })))
    }

    pub fn locate(&self, span: Option<ir::Span>) -> Option<Location> {
        let (file, span) = self.0.as_ref().zip(span)?;
        let lines = file.lines.as_ref()?;
        let [start, end] = [span.start, span.end].map(|offset| lines.boundary(offset));
        let (line, column) = lines.position(start);
        Some(Location { file: file.name.clone(), line, column, bytes: start as usize..end as usize })
    }

    /// The compiler's error, with its span turned into a place.
    pub fn error(&self, mut error: ir::Error) -> Error {
        if let Some(file) = &self.0 {
            error = file.python_lines.cite(error);
        }
        let location = self.locate(error.span);
        Error::from(error).at(location)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().map(|file| &file.name).fmt(f)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.message)
    }
}
