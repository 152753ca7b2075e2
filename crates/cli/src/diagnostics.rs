//! Errors and warnings on standard error, with the line of the program that they are about.

use std::io::Write;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use hlolift::{Location, Warning};

use crate::files::Source;

/// A longer line is shown only around the fault. A constant can make one a hundred megabytes long.
const WIDTH: usize = 160;

pub fn error(error: &anyhow::Error, source: &Source) {
    match error.downcast_ref::<hlolift::Error>() {
        Some(refusal) if refusal.location().is_some() => {
            report(Level::ERROR, refusal.message(), refusal.location(), refusal.help(), source);
        }
        _ => report(Level::ERROR, &format!("{error:#}"), None, None, source),
    }
}

pub fn warnings(warnings: &[Warning], source: &Source) {
    for warning in warnings {
        report(Level::WARNING, &warning.message, warning.location.as_ref(), None, source);
    }
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub fn note(text: impl std::fmt::Display) {
    let _ = writeln!(anstream::stderr().lock(), "{text}");
}

fn report(level: Level, message: &str, location: Option<&Location>, help: Option<&str>, source: &Source) {
    let mut group = Group::with_title(level.primary_title(message));
    if let (Some(location), Ok(text)) = (location, str::from_utf8(&source.bytes)) {
        let (line, fault) = line_of(text, &location.bytes);
        let snippet = Snippet::source(line).path(&*location.file).line_start(location.line);
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(fault)));
    }
    let group = group.elements(help.map(|help| Level::HELP.message(help)));
    note(Renderer::styled().term_width(WIDTH).render(&[group]));
}

/// The line in which a fault starts, and the fault's place in that.
fn line_of<'a>(text: &'a str, fault: &Range<usize>) -> (&'a str, Range<usize>) {
    let is_break = ['\n', '\r'];
    let start = text[..fault.start].rfind(is_break).map_or(0, |at| at + 1);
    let end = text[fault.start..].find(is_break).map_or(text.len(), |at| fault.start + at);
    (&text[start..end], fault.start - start..fault.end.min(end) - start)
}
