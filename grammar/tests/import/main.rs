//! The importer, from StableHLO text to HLO text.

mod errors;
mod graphs;

use hlolift_grammar::{parse, read};

/// The module as it prints, which must parse as HLO to a module that prints the same.
fn imported(text: &str) -> String {
    let module = read(text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}")).module;
    hlolift_ir::verify(&module).unwrap();
    let printed = module.to_string();
    assert_eq!(parse(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}")).to_string(), printed);
    printed.split_once("\n\n").unwrap().1.to_owned()
}

/// The error's kind, the text that it points at, its message and its help.
fn refusal(text: &str) -> String {
    let error = read(text.as_bytes()).expect_err(text);
    let place = error.span.map_or("nowhere", |span| &text[span.start as usize..span.end as usize]);
    let help = error.help.map(|help| format!(" [{help}]")).unwrap_or_default();
    format!("{:?} at {place:?}: {}{help}", error.kind, error.message)
}
