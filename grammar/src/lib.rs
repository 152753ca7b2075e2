//! HLO text and StableHLO to the instruction graph.
//!
//! The lexer and `hlo.lalrpop` turn the text into a syntax tree, knowing no opcode. `ops/` reads typed
//! ops from that tree, and the graph's builder infers and checks each shape.
//!
//! [`mlir`] reads each form of StableHLO to one generic form, which `stablehlo/` imports. Both front ends leave the
//! meaning of a custom call to `targets/`.
#![forbid(unsafe_code)]

mod attributes;
mod bounded;
mod computation;
mod cursor;
mod distribution;
mod emit;
mod lexer;
mod literal;
mod metadata;
pub mod mlir;
mod module;
mod ops;
mod origins;
mod refusal;
mod scope;
mod shape;
mod stablehlo;
mod suggest;
mod syntax;
mod targets;

lalrpop_util::lalrpop_mod!(
    #[expect(clippy::ptr_arg, reason = "every generated action takes the list that two of them push to")]
    hlo
);

use hlolift_ir::{Error, Literal, Module, Result, limits};

use crate::cursor::Source;
pub use crate::origins::{Metadata, Origins, PythonLine};

/// A verified module, and what else its file says.
#[derive(Debug)]
#[non_exhaustive]
pub struct Program {
    /// The graph.
    pub module: Module,
    /// Where its instructions came from, before they were in the file.
    pub origins: Origins,
    /// What the file calls each result of the entry, such as `result['loss']`, if it says.
    pub result_names: Vec<String>,
    /// The parameters that the caller gives up.
    pub donations: Vec<Donation>,
}

/// A parameter whose memory the program may reuse, as JAX's `donate_argnums` allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Donation {
    /// Its number among the entry's parameters, tokens included.
    pub parameter: usize,
    /// The result that is meant to take its place, tokens included, if the file names one.
    pub result: Option<usize>,
}

/// Reads and verifies a program in any form: HLO text, StableHLO text or bytecode, or a serialised `jax.export`. A span
/// is a range of `bytes`.
pub fn read(bytes: &[u8]) -> Result<Program> {
    if mlir::Form::of(bytes).is_some() {
        let file = mlir::read(bytes).map_err(|mut error| {
            if let Some(span) = error.span.filter(|_| is_binary(bytes)) {
                error.message = format!("{} (at byte {})", error.message, span.start);
            }
            error
        })?;
        return stablehlo::import(&file);
    }
    let text = str::from_utf8(bytes).map_err(|error| refusal::not_text(error.valid_up_to()))?;
    let (module, origins) = parse_with(text, metadata::origins)?;
    Ok(Program { module, origins, result_names: Vec::new(), donations: Vec::new() })
}

/// Whether the bytes are one of the forms that are not text: bytecode, or a serialised export.
pub fn is_binary(bytes: &[u8]) -> bool {
    mlir::Form::of(bytes).is_some_and(|form| form != mlir::Form::Text)
}

/// Reads and verifies HLO text. An error's span is a range of bytes of `text`.
///
/// ```
/// let module = hlolift_grammar::parse("main { x = f32[4] parameter(0)  y = negate(x) }")?;
/// assert_eq!(module[module.entry()].result_shape().to_string(), "f32[4]");
/// # Ok::<(), hlolift_ir::Error>(())
/// ```
pub fn parse(text: &str) -> Result<Module> {
    parse_with(text, |_, _| ()).map(|(module, ())| module)
}

/// The module, and what `read` finds in its syntax.
fn parse_with<'t, T>(text: &'t str, read: impl FnOnce(Source<'t>, &syntax::File<'t>) -> T) -> Result<(Module, T)> {
    let source = source(text)?;
    let mut shapes = shape::Shapes::new(source);
    let file = hlo::FileParser::new()
        .parse(text, &mut shapes, &mut Vec::new(), lexer::Lexer::new(source))
        .map_err(|error| refusal::syntax_error(source, error))?;

    // Whatever else is wrong, the user first needs to know if the program can run here at all.
    let built = module::build_module(source, &shapes, &file);
    if (built.is_err() || !shapes.unknown_types.is_empty())
        && let Some(error) = refusal::unknown_names(source, &shapes, &file)
    {
        return Err(error);
    }
    let module = built?;
    hlolift_ir::verify_built(&module)?;
    Ok((module, read(source, &file)))
}

/// Reads an array as a [`Literal`] prints: its shape, then its values.
///
/// ```
/// let literal = hlolift_grammar::parse_literal("s32[2,2] {{1, 2}, {3, 4}}")?;
/// assert_eq!(literal.values::<i32>(), Some(&[1, 2, 3, 4][..]));
/// # Ok::<(), hlolift_ir::Error>(())
/// ```
pub fn parse_literal(text: &str) -> Result<Literal> {
    let mut cursor = source(text)?.cursor(text);
    let shape = literal::shape(&mut cursor)?;
    let shape = shape.ok_or_else(|| cursor.expected("a shape and values, as in `f32[2] {1, 2}`"))?;
    if !limits::array_fits(shape.element, shape.dims.iter().filter_map(|dim| dim.fixed())) {
        return Err(Error::limit(format!("{shape} is over the limit of {} bytes", limits::ARRAY_BYTES)));
    }
    let literal = literal::values(&mut cursor, &shape)?;
    cursor.expect_end()?;
    Ok(literal)
}

/// Every opcode that [`parse`] reads, in alphabetical order.
pub fn opcodes() -> Vec<&'static str> {
    let mut opcodes: Vec<_> = ops::OPCODES.keys().copied().collect();
    opcodes.sort_unstable();
    opcodes
}

fn source(text: &str) -> Result<Source<'_>> {
    match text.len() <= limits::FILE_BYTES {
        true => Ok(Source { text }),
        false => Err(Error::limit(format!("the text is over the limit of {} bytes", limits::FILE_BYTES))),
    }
}
