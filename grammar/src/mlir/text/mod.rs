//! MLIR text, in its generic form and in the pretty forms of StableHLO's ops.
//!
//! As for HLO, the lexer and `grammar.lalrpop` give a syntax tree and know no op of StableHLO. `operations` builds
//! the module from that tree, with `pretty` for what each op's own syntax means. A type, an attribute or a location is
//! a single token, with a reader of its own.

mod attributes;
mod clauses;
mod elements;
mod expectation;
mod implied;
mod lexer;
mod locations;
mod operations;
mod pretty;
mod scan;
mod shardings;
mod syntax;
mod types;

lalrpop_util::lalrpop_mod!(grammar, "/mlir/text/grammar.rs");

use hlolift_ir::{Error, Result, Span};

use self::attributes::Decoder;
use super::limits::{Extent, Nesting};
use super::{Attribute, Module, Type};
use crate::cursor::{Cursor, Source, skip_blank};

/// Whether text begins as MLIR does. In HLO a computation may be named `module`, and an instruction `func.func`.
pub fn is_mlir(bytes: &[u8]) -> bool {
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let mut cursor = Source { text }.cursor(skip_blank(text.trim_start_matches('\u{feff}')));
    let is_module = matches!(scan::name(&mut cursor.clone()), "module" | "builtin.module");
    if is_module {
        scan::name(&mut cursor);
        if cursor.eat("@") || cursor.eat("attributes") || cursor.eat("{") && cursor.eat("}") {
            return true;
        }
    }
    match scan::name(&mut cursor) {
        "" if cursor.eat("\"") => scan::name(&mut cursor).contains('.'),
        "" => {
            let is_alias = cursor.eat("#") || cursor.eat("!");
            is_alias && !scan::name(&mut cursor).is_empty() && cursor.eat("=")
        }
        "module" => is_module && !cursor.eat("="),
        name => name.contains('.') && (cursor.eat("@") || matches!(scan::name(&mut cursor), "public" | "private")),
    }
}

pub fn read(bytes: &[u8]) -> Result<Module<'_>> {
    let text = str::from_utf8(bytes).map_err(|error| {
        let offset = error.valid_up_to() as u32;
        Error::invalid("the text is not UTF-8").at(Span { start: offset, end: offset + 1 })
    })?;
    let source = Source { text };
    let items = grammar::FileParser::new().parse(text, lexer::Lexer::new(source));
    operations::build(source, &items.map_err(|error| expectation::syntax_error(source, error))?)
}

/// Reads a type that bytecode holds as text.
pub fn lone_type(text: &str, nesting: &mut Nesting) -> Result<(Type, Extent)> {
    lone(text, nesting, Decoder::measured_type)
}

/// Reads an attribute that bytecode holds as text.
pub fn lone_attribute<'t>(text: &'t str, nesting: &mut Nesting) -> Result<(Attribute<'t>, Extent)> {
    lone(text, nesting, Decoder::measured_attribute)
}

fn lone<'t, T>(
    text: &'t str,
    nesting: &mut Nesting,
    read: fn(&mut Decoder<'t>, &mut Cursor<'t>) -> Result<T>,
) -> Result<T> {
    let mut decoder = Decoder { nesting: std::mem::take(nesting), ..Decoder::default() };
    let mut cursor = Source { text }.cursor(text);
    let result = read(&mut decoder, &mut cursor).and_then(|value| cursor.expect_end().map(|()| value));
    *nesting = decoder.nesting;
    result.map_err(|mut error| {
        error.span = None;
        error
    })
}
