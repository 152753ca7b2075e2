//! The text that a program came from, and places in it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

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

/// The name and the text of a program; a built program has neither.
#[derive(Clone, Default)]
pub(crate) struct Source(Option<(Arc<str>, Arc<str>)>);

impl Source {
    pub fn new(file: &str, text: &str) -> Self {
        Self(Some((file.into(), text.into())))
    }

    pub fn locate(&self, span: Option<ir::Span>) -> Option<Location> {
        let ((file, text), span) = self.0.as_ref().zip(span)?;
        let [start, end] = [span.start, span.end].map(|offset| text.floor_char_boundary(offset as usize));
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[..line_start].bytes().filter(|&byte| byte == b'\n').count() + 1;
        Some(Location {
            file: file.clone(),
            line,
            column: text[line_start..start].chars().count() + 1,
            bytes: start..end,
        })
    }

    /// The compiler's error, with its span turned into a place.
    pub fn error(&self, error: ir::Error) -> Error {
        let location = self.locate(error.span);
        Error::from(error).at(location)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().map(|(file, _)| file).fmt(f)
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
