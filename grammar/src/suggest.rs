//! Wording that errors share.

use std::borrow::Cow;

use hlolift_ir::Error;

/// Longer names are neither quoted in full nor compared, which takes the square of their length.
const LONGEST_NAME: usize = 80;

/// The candidate that `name` is most likely a misspelling of.
pub fn closest<'c>(name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let most_edits = if name.len() > LONGEST_NAME { 0 } else { name.len().div_ceil(3) };
    candidates
        .into_iter()
        .filter(|candidate| most_edits > 0 && candidate.len().abs_diff(name.len()) <= most_edits)
        .map(|candidate| (strsim::osa_distance(&name.to_lowercase(), &candidate.to_lowercase()), candidate))
        .filter(|&(edits, _)| edits <= most_edits && edits < name.len())
        .min()
        .map(|(_, candidate)| candidate)
}

/// Adds "did you mean" to the error, if a candidate is close to `name`.
pub fn suggest<'c>(error: Error, name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Error {
    match closest(name, candidates) {
        Some(candidate) => error.with_help(format!("did you mean `{candidate}`?")),
        None => error,
    }
}

/// As much of a piece of the user's text as a message should quote.
pub fn excerpt(text: &str) -> Cow<'_, str> {
    let line = text.lines().next().unwrap_or_default();
    match &line[..line.floor_char_boundary(LONGEST_NAME)] {
        shown if shown.len() == text.len() => text.into(),
        shown => format!("{shown}...").into(),
    }
}
