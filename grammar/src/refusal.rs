//! Why a text is refused: syntax errors, other languages, and all that hlolift lacks in one message.

use hlolift_ir::{ElementType, Error};
use indexmap::IndexSet;
use itertools::Itertools;
use lalrpop_util::ParseError;
use strum::VariantArray;

use crate::cursor::{Source, skip_blank};
use crate::lexer::{Lexer, Token};
use crate::ops::{OPCODES, host_target};
use crate::shape::Shapes;
use crate::suggest::{closest, excerpt};
use crate::syntax::{Argument, Expression, File};

const HOW_TO_EXPORT: &str = "in JAX, save `jax.export.export(jax.jit(f))(*args).serialize()` or `jax.jit(f, keep_unused=True).lower(*args).as_text()`";

/// Words the parser's error.
pub fn syntax_error(source: Source, error: ParseError<usize, Token, Box<Error>>) -> Error {
    let error = match error {
        ParseError::User { error } => *error,
        ParseError::UnrecognizedEof { location: 0, .. } => Error::invalid("the text holds no computation"),
        ParseError::UnrecognizedEof { location, expected } => {
            let message = format!("expected {}, but the text ends", alternatives(&expected));
            source.invalid(&source.text[location..location], message)
        }
        ParseError::UnrecognizedToken { token: (start, _, end), expected } => {
            let found = &source.text[start..end];
            source.invalid(found, format!("expected {}, found `{}`", alternatives(&expected), excerpt(found)))
        }
        ParseError::InvalidToken { location: start } | ParseError::ExtraToken { token: (start, ..) } => {
            source.invalid(&source.text[start..start], "expected nothing more")
        }
    };
    other_language(source).or_else(|| slip(source, error.span?.start as usize)).unwrap_or(error)
}

/// The error for a number that stands where an operand should.
pub fn number_as_operand(source: Source, number: &str) -> Error {
    let message = format!("expected the name of an operand, found `{}`", excerpt(number));
    source.invalid(number, message).with_help("a number is an instruction of its own: `one = f32[] constant(1)`")
}

/// Recognises two common slips, which the parser notices only some way on, at the offset `noticed`.
fn slip(source: Source, noticed: usize) -> Option<Error> {
    let text = source.text;
    let in_word = |it: char| it.is_ascii_alphanumeric() || "._+-".contains(it);
    let (before, rest) = text.split_at(text[..noticed].trim_end_matches(in_word).len());
    let (word, after) = rest.split_at(rest.len() - rest.trim_start_matches(in_word).len());
    let is_listed = before.trim_end().ends_with(['(', ',']) && after.trim_start().starts_with([',', ')']);
    if is_listed && word.parse::<f64>().is_ok() {
        return Some(number_as_operand(source, word));
    }

    // Without its comma, `key=value` reads as the start of another instruction, up to the value or just past it.
    let tokens = Lexer::new(source).map_while(Result::ok).take_while(|&(start, ..)| start < noticed);
    let last = tokens.tail(4).collect_vec();
    let (previous, key, equals) =
        last.iter().tuple_windows().find(|(_, key, equals)| (key.1, equals.1) == (Token::Name, Token::Equals))?;
    let follows_instruction = matches!(previous.1, Token::CloseParenthesis | Token::Literal | Token::Value);
    // Instructions have blanks around their `=`, and none goes on with a brace.
    let is_attribute = key.2 == equals.0 || skip_blank(&text[equals.2..]).starts_with('{');
    let key = &text[key.0..key.2];
    (follows_instruction && is_attribute).then(|| {
        let help = format!("each attribute follows a comma: `, {}=...`", excerpt(key));
        source.invalid(key, format!("expected `,` before the attribute `{}`", excerpt(key))).with_help(help)
    })
}

/// "a name, `(` or `,`", from the parser's quoted names of tokens.
fn alternatives(expected: &[String]) -> String {
    let words = expected.iter().filter_map(|token| match token.trim_matches('"') {
        "name" => Some("a name".into()),
        "array" => Some("a shape".into()),
        "value" => Some("a value".into()),
        // These are possible only in tables and for two opcodes, and so are seldom what is missing.
        "integer" | "literal" | "record" => None,
        "string" => Some("a string".into()),
        symbol => Some(format!("`{symbol}`")),
    });
    match &words.collect::<Vec<String>>()[..] {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        words => words.concat(),
    }
}

/// Recognises what JAX gives when it is asked for a program in another way.
fn other_language(source: Source) -> Option<Error> {
    let text = skip_blank(source.text.trim_start_matches('\u{feff}'));
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
    let language = match starts(&["{ lambda", "let "]) {
        true => "a jaxpr",
        false if text.contains('\0') => "binary data",
        false => return None,
    };
    let start = &text[..text.chars().next().map_or(0, char::len_utf8)];
    Some(source.invalid(start, format!("this is {language}, not HLO or StableHLO")).with_help(HOW_TO_EXPORT))
}

/// The error for bytes in no known form, which are UTF-8 only up to an offset.
pub fn not_text(offset: usize) -> Error {
    let message =
        format!("this is neither MLIR bytecode nor a JAX export, and as text it is not UTF-8 at byte {offset}");
    Error::invalid(message).with_help(HOW_TO_EXPORT)
}

/// One error for every op and type of the file that hlolift lacks, if there is any.
pub fn unknown_names<'t>(source: Source<'t>, shapes: &Shapes<'t>, file: &File<'t>) -> Option<Error> {
    let instructions = || file.computations.iter().flat_map(|computation| &computation.instructions);
    let mut ops = IndexSet::new();
    instructions().for_each(|instruction| collect_unknown_ops(&instruction.expression, &mut ops));
    let types: IndexSet<&str> = shapes.unknown_types.iter().copied().collect();
    let first = ops.first().into_iter().chain(types.first()).map(|name| source.span(name)).min_by_key(|s| s.start)?;
    let targets: IndexSet<&str> =
        instructions().filter_map(|instruction| host_target(&instruction.attributes)).collect();

    let lists = [("op", &ops), ("type", &types), ("custom-call target", &targets)];
    let lists = lists.iter().filter(|(_, names)| !names.is_empty()).map(|(noun, names)| {
        let quoted = names.iter().format_with(", ", |name, f| f(&format_args!("`{}`", excerpt(name))));
        format!("the {noun}{} {quoted}", if names.len() == 1 { "" } else { "s" })
    });
    let message = format!("hlolift does not support {}", lists.format("; nor "));

    let type_names = ElementType::VARIANTS.iter().map(ElementType::to_string).collect_vec();
    let misspelt_ops = ops.iter().take(MOST_SUGGESTIONS).filter(|op| !is_xla_op(op));
    let misspelt_types = types.iter().take(MOST_SUGGESTIONS).filter(|name| !is_xla_type(name));
    let suggestions = misspelt_ops
        .filter_map(|&op| Some((op, intended_op(op)?)))
        .chain(misspelt_types.filter_map(|&name| Some((name, closest(name, type_names.iter().map(String::as_str))?))))
        .map(|(written, meant)| format!("`{meant}` for `{written}`"))
        .join(", ");
    Some(match suggestions.is_empty() {
        true => Error::unsupported(message).at(first),
        false => Error::invalid(message).at(first).with_help(format!("did you mean {suggestions}?")),
    })
}

const MOST_SUGGESTIONS: usize = 8;

fn collect_unknown_ops<'t>(expression: &Expression<'t>, ops: &mut IndexSet<&'t str>) {
    if !OPCODES.contains_key(expression.opcode) {
        ops.insert(expression.opcode);
    }
    for argument in &expression.arguments {
        if let Argument::Nested(nested) = argument {
            collect_unknown_ops(nested, ops);
        }
    }
}

/// The opcode that `written` abbreviates, as `mul` or `exp` do, or else misspells.
fn intended_op(written: &str) -> Option<&'static str> {
    let spells_out =
        |opcode: &&str| opcode.strip_prefix(written).is_some_and(|rest| !rest.starts_with(char::is_numeric));
    let completions = OPCODES.keys().copied().filter(|opcode| written.len() >= 3 && spells_out(opcode));
    completions.min_by_key(|opcode| (opcode.len(), *opcode)).or_else(|| closest(written, OPCODES.keys().copied()))
}

/// Whether XLA has this op, so that it is no misspelling.
fn is_xla_op(name: &str) -> bool {
    let families = ["async-", "infeed", "outfeed", "ragged-all", "recv", "scaled-", "send", "shuffle", "domain"];
    families.iter().any(|family| name.starts_with(family)) || name.ends_with("-start") || name.ends_with("-done")
}

/// Whether XLA has this type, so that it is no misspelling.
fn is_xla_type(name: &str) -> bool {
    matches!(name, "s1" | "u1" | "opaque")
}
