//! The wording of syntax errors.

use hlolift_ir::Error;
use itertools::Itertools;
use lalrpop_util::ParseError;

use super::lexer::Token;
use crate::cursor::Source;
use crate::suggest::excerpt;

/// Words the parser's error.
pub fn syntax_error(source: Source, error: ParseError<usize, Token, Box<Error>>) -> Error {
    let (found, message) = match error {
        ParseError::User { error } => return *error,
        ParseError::UnrecognizedEof { location, expected } => {
            (location..location, format!("expected {}, but the text ends", alternatives(&expected)))
        }
        ParseError::UnrecognizedToken { token: (start, _, end), expected } => {
            (start..end, format!("expected {}, found `{}`", alternatives(&expected), excerpt(&source.text[start..end])))
        }
        ParseError::InvalidToken { location: start } | ParseError::ExtraToken { token: (start, ..) } => {
            (start..start, "expected nothing more".into())
        }
    };
    source.invalid(&source.text[found], message)
}

/// "an op or `}`", from the parser's quoted names of tokens.
fn alternatives(expected: &[String]) -> String {
    // Nearly any token may be a piece of a pretty form, and to list them all would say nothing.
    let is_in_pieces = expected.iter().any(|token| token == r#""number""#);
    let words = expected.iter().map(|token| match token.trim_matches('"') {
        "op" | "quoted op" | "results" | "module" | "func.func" | "alias" | "metadata" => "an op".into(),
        closing @ (":" | ")" | "}") => format!("`{closing}`"),
        _ if is_in_pieces => "more of this op".into(),
        "operand" => "a `%value`".into(),
        "symbol" => "an `@name`".into(),
        "{}" => "`{`".into(),
        "word" if expected.iter().any(|token| token == r#""type""#) => "a type".into(),
        kind @ ("type" | "word" | "dictionary" | "location" | "label") => format!("a {kind}"),
        symbol => format!("`{symbol}`"),
    });
    match &words.unique().collect::<Vec<String>>()[..] {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        words => words.concat(),
    }
}
