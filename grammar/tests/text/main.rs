//! The parser and the printer, from text to text.

mod errors;
mod limits;
mod literals;
mod ops;
mod spellings;

use hlolift_grammar::parse;

/// The module as it prints, which must itself parse to a module that prints the same.
fn printed(text: &str) -> String {
    let module = parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    hlolift_ir::verify(&module).unwrap();
    let printed = module.to_string();
    assert_eq!(parse(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}")).to_string(), printed);
    printed
}

/// The error's kind, the text that it points at, its message and its help.
fn refusal(text: &str) -> String {
    let error = parse(text).expect_err(text);
    let place = error.span.map_or("nowhere", |span| &text[span.start as usize..span.end as usize]);
    let help = error.help.map(|help| format!(" [{help}]")).unwrap_or_default();
    format!("{:?} at {place:?}: {}{help}", error.kind, error.message)
}
