//! Errors and warnings on standard error, with the line of the program that they are about.

use std::io::Write;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use hlolift::{Location, Warning};

use crate::files::Source;

/// How many bytes of a line are shown on each side of the fault, and of the fault itself.
const CONTEXT: usize = 100;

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
    if let Some(location) = location {
        let (line, fault) = excerpt(&source.text, location.bytes.clone());
        group = group
            .element(Origin::path(&*location.file).line(location.line).char_column(location.column))
            .element(Snippet::source(line).line_start(location.line).annotation(AnnotationKind::Primary.span(fault)));
    }
    let group = group.elements(help.map(|help| Level::HELP.message(help)));
    note(Renderer::styled().term_width(4 * CONTEXT).render(&[group]));
}

/// The part of its first line that is around a fault, and the fault's place in that. A constant can
/// make a line a hundred megabytes long.
fn excerpt(text: &str, fault: Range<usize>) -> (String, Range<usize>) {
    let is_break = ['\n', '\r'];
    let earliest = text.ceil_char_boundary(fault.start.saturating_sub(CONTEXT));
    let before = match text[earliest..fault.start].rsplit_once(is_break) {
        Some((_, before)) => before.to_owned(),
        None => format!("{}{}", if earliest > 0 { "..." } else { "" }, &text[earliest..fault.start]),
    };
    let latest = text.floor_char_boundary(fault.end.min(fault.start + CONTEXT) + CONTEXT);
    let (rest, ellipsis) = match text[fault.start..latest].split_once(is_break) {
        Some((rest, _)) => (rest, ""),
        None => (&text[fault.start..latest], if latest < text.len() { "..." } else { "" }),
    };
    (format!("{before}{rest}{ellipsis}"), before.len()..before.len() + fault.len().min(rest.len()))
}
