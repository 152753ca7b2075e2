//! The file that a program came from, and places in it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use hlolift_grammar::{Metadata, Origins, PythonLine};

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

/// Where an instruction came from. Whatever the passes make of it has the same.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Provenance {
    /// Its name in the program.
    pub name: String,
    /// What JAX calls it, such as `jit(f)/while/body/sin`, if the file says.
    pub op_name: Option<Arc<str>>,
    /// Its line of Python, if the file says.
    pub python_line: Option<PythonLine>,
    /// Its place in the text, if the file is text.
    pub location: Option<Location>,
}

impl Provenance {
    /// Its line of Python, or else of the text, as `file:line`; or else its name.
    pub fn place(&self) -> String {
        self.line().map_or_else(|| self.name.clone(), |line| line.to_string())
    }

    fn line(&self) -> Option<PythonLine> {
        self.python_line
            .clone()
            .or_else(|| self.location.as_ref().map(|it| PythonLine::new(it.file.clone(), it.line as u32)))
    }
}

impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.op_name.as_deref().unwrap_or(&self.name).escape_debug())?;
        self.line().iter().try_for_each(|line| write!(f, " at {}", line.to_string().escape_debug()))
    }
}

/// What places a span. A built program has nothing.
#[derive(Clone, Default)]
pub(crate) struct Source(Option<Arc<File>>);

struct File {
    name: Arc<str>,
    /// A binary file has none.
    lines: Option<Lines>,
    origins: Origins,
}

impl Source {
    pub fn new(name: &str, bytes: &[u8], origins: Origins) -> Self {
        let is_text = bytes.len() <= ir::limits::FILE_BYTES && !hlolift_grammar::is_binary(bytes);
        Self(Some(Arc::new(File { name: name.into(), lines: is_text.then(|| Lines::of(bytes)), origins })))
    }

    pub fn locate(&self, span: Option<ir::Span>) -> Option<Location> {
        let (file, span) = self.0.as_ref().zip(span)?;
        let lines = file.lines.as_ref()?;
        let [start, end] = [span.start, span.end].map(|offset| lines.boundary(offset));
        let (line, column) = lines.position(start);
        Some(Location { file: file.name.clone(), line, column, bytes: start as usize..end as usize })
    }

    pub fn metadata(&self, origin: &ir::Origin) -> Option<&Metadata> {
        self.0.as_ref()?.origins.at(origin.span)
    }

    pub fn provenance(&self, origin: &ir::Origin) -> Provenance {
        let Metadata { op_name, line: python_line } = self.metadata(origin).cloned().unwrap_or_default();
        Provenance { name: origin.name.to_string(), op_name, python_line, location: self.locate(origin.span) }
    }

    /// The module's text, with what the file says of each instruction's past; or else, if `cites_text`, its line there.
    pub fn print(&self, f: &mut fmt::Formatter<'_>, module: &ir::Module, cites_text: bool) -> fmt::Result {
        module.print(f, &|f, instruction| {
            let own = self.provenance(&instruction.origin);
            let metadata =
                Metadata { line: if cites_text { own.line() } else { own.python_line }, op_name: own.op_name };
            if metadata == Metadata::default() { Ok(()) } else { write!(f, ", {metadata}") }
        })
    }

    /// The compiler's error, with its span turned into a place.
    pub fn error(&self, mut error: ir::Error) -> Error {
        if let Some(file) = &self.0 {
            error = file.origins.cite(error);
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
