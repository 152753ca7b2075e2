//! The pretty form of an op to its generic form.
//!
//! Nearly every op is operands, `keyword = value` pairs and a dictionary, in some order. The tables here give the
//! attribute that a keyword or a bare piece stands for. An op that is in none is read all the same, so that it is
//! refused for what it is and not for its syntax.

use hlolift_ir::{Error, Result, Span};

use super::attributes::convolution_dimensions;
use super::clauses;
use super::lexer::Token;
use super::operations::{Builder, Parts};
use super::scan::{self, ANGLES, SQUARE};
use super::shardings::{mesh, shardy};
use super::syntax::{Parameter, Piece, Pretty, Region};
use crate::cursor::Cursor;
use crate::mlir::{Attribute, LocationId};

/// An op whose pieces are being read.
#[derive(Default)]
pub struct Reading<'s, 't> {
    pub dialect: &'t str,
    pub op: &'t str,
    pub parts: Parts<'t>,
    pub operands: Vec<&'t str>,
    /// The operands of a `reduce` that follow `init:`.
    initial: Vec<&'t str>,
    /// How many operands of a `scan` come before `inits`.
    pub inputs: Option<usize>,
    /// The op after `applies`.
    reducer: Option<&'t str>,
    regions: Vec<&'s Region<'t>>,
    /// The arguments of its regions.
    pub parameters: Vec<Parameter<'t>>,
    /// The second of each pair of arguments of a `reducer`.
    right_parameters: Vec<Parameter<'t>>,
    /// The offset up to which a value of several pieces has been read.
    read_until: u32,
}

impl<'t> Builder<'t> {
    pub fn pretty(
        &mut self,
        name: &'t str,
        pretty: &Pretty<'t>,
        location: LocationId,
        span: Span,
    ) -> Result<Parts<'t>> {
        let mut reading = self.pieces(name, pretty)?;
        for region in &reading.regions {
            reading.parts.regions.push(self.region(region, &reading.parameters)?);
        }
        if let Some(reducer) = reading.reducer {
            let block = self.reducer(&reading, reducer, location, span)?;
            reading.parts.regions.push(block);
        }
        Ok(reading.parts)
    }

    /// Reads all but the insides of the regions. Those recurse, and this takes much of the stack.
    #[inline(never)]
    fn pieces<'s>(&mut self, name: &'t str, pretty: &'s Pretty<'t>) -> Result<Reading<'s, 't>> {
        let (dialect, op) = name.split_once('.').unwrap_or_default();
        let mut reading = Reading { dialect, op, ..Reading::default() };
        for run in pretty.pieces.chunk_by(|a, b| matches!((a, b), (Piece::Token(..), Piece::Token(..)))) {
            match run {
                [Piece::Parameters(pair)] if op == "reduce" && pair.len() == 2 => {
                    reading.parameters.push(pair[0]);
                    reading.right_parameters.push(pair[1]);
                }
                [Piece::Parameters(parameters)] => reading.parameters.extend(parameters),
                [Piece::Group(inner)] => self.tokens(&mut reading, inner)?,
                tokens => self.tokens(&mut reading, tokens)?,
            }
        }
        reading.operands.append(&mut reading.initial);
        reading.parameters.append(&mut reading.right_parameters);
        self.signature(&mut reading, pretty.signature.as_ref())?;
        // Only `while` has two regions with the same arguments. More would multiply those beyond the size of the text.
        match reading.regions.len() > 2 && !reading.parameters.is_empty() {
            true => Err(unknown_syntax(&reading)),
            false => Ok(reading),
        }
    }

    fn tokens<'s>(&mut self, reading: &mut Reading<'s, 't>, mut pieces: &'s [Piece<'t>]) -> Result<()> {
        use Token::{Equals, Value, Word};
        loop {
            pieces = match *pieces {
                [] => return Ok(()),
                [Piece::Token(_, text), ref rest @ ..] if self.source.span(text).start < reading.read_until => rest,
                [Piece::Token(Value, name), Piece::Token(Equals, _), ref rest @ ..] if reading.op == "while" => {
                    reading.parameters.push(Parameter { name: Some(name), ..Parameter::default() });
                    rest
                }
                [Piece::Token(Value, name), ref rest @ ..] => {
                    reading.operands.push(name);
                    rest
                }
                [Piece::Token(Word, "init"), Piece::Token(Value, name), ref rest @ ..] => {
                    reading.initial.push(name);
                    rest
                }
                [Piece::Token(Word, "inits"), ref rest @ ..] => {
                    reading.inputs = Some(reading.operands.len());
                    rest
                }
                [Piece::Token(Word, "applies"), Piece::Token(Word, op), ref rest @ ..] => {
                    reading.reducer = Some(op);
                    rest
                }
                [Piece::Token(Word, keyword), Piece::Token(Equals, _), Piece::Token(token, value), ref rest @ ..] => {
                    let cursor = &mut self.cursor_from(value);
                    let attributes = &mut reading.parts.attributes;
                    match (reading.op, keyword) {
                        _ if reading.dialect == "sdy" && token != Token::Number => {
                            attributes
                                .push((keyword.into(), shardy(&mut self.source.cursor(cursor.take(value.len())))));
                        }
                        (_, "dim_numbers") => {
                            attributes.push(("dimension_numbers".into(), convolution_dimensions(cursor)?))
                        }
                        (_, "algorithm") if token == Token::Angles => {
                            let fields = self.decoder.entries(cursor, ANGLES)?;
                            attributes.push((keyword.into(), Attribute::record("dot_algorithm", fields)?));
                        }
                        (op, _) => clauses::keyword(op, keyword, cursor, attributes)?,
                    }
                    reading.read_until = self.source.span(cursor.rest()).start;
                    rest
                }
                [Piece::Token(token, text), ref rest @ ..] => self.bare(reading, token, text).map(|()| rest)?,
                [Piece::Region(ref region), ref rest @ ..] => {
                    reading.regions.push(region);
                    rest
                }
                _ => return Err(unknown_syntax(reading)),
            }
        }
    }

    /// Reads a piece that no keyword names.
    fn bare(&mut self, reading: &mut Reading<'_, 't>, token: Token, text: &'t str) -> Result<()> {
        let cursor = &mut self.source.cursor(text);
        let Reading { dialect, op, operands, parts: Parts { attributes, .. }, .. } = reading;
        let is_first = operands.is_empty();
        let (name, value) = match (*dialect, *op, token) {
            (_, _, Token::Comma | Token::Attributes | Token::Location) | (_, "mesh", Token::Equals) => return Ok(()),
            (_, _, Token::Word) if matches!(text, "across" | "reducer" | "cond" | "do") => return Ok(()),
            (_, "constant", Token::Term) => ("value", self.decoder.next_attribute(&mut self.cursor_from(text))?),
            // A constant whose type is not that of its value is written as in the generic form.
            (_, "constant", Token::Angles) => return self.properties(text).map(|entries| attributes.extend(entries)),
            (_, "call", Token::Symbol) => ("callee", Attribute::String(scan::symbol(cursor)?)),
            (_, "custom_call", Token::Symbol) => ("call_target_name", Attribute::String(scan::symbol(cursor)?)),
            (_, "composite", Token::String) => ("name", Attribute::String(scan::string(cursor)?)),
            (_, "compare", Token::Word) if is_first => ("comparison_direction", Attribute::Case(text)),
            (_, "compare", Token::Word) => ("compare_type", Attribute::Case(text)),
            (_, "get_tuple_element", Token::Square) => ("index", clauses::index(cursor)?),
            (_, "slice", Token::Square) => return clauses::ranges(cursor, attributes),
            (_, "dot_general", Token::Square) => {
                return cursor.list(SQUARE, |cursor| value_name(cursor).map(|name| operands.push(name)));
            }
            ("sdy", "mesh", Token::Symbol) => ("sym_name", Attribute::String(scan::symbol(cursor)?)),
            ("sdy", "mesh", Token::Angles) => ("mesh", mesh(cursor)?),
            ("sdy", "named_computation", Token::Angles) => {
                ("name", Attribute::String(scan::string(&mut self.source.cursor(&text[1..]))?))
            }
            ("sdy", _, Token::Angles) => ("sharding", shardy(cursor)),
            ("sdy", "all_reduce" | "reduce_scatter", Token::Word) => ("reduction_op", Attribute::Opaque("sdy")),
            ("sdy", _, Token::Square | Token::Dictionary | Token::Empty)
                if is_first && let Some(name) = sharded_axes(op) =>
            {
                (name, Attribute::Opaque("sdy"))
            }
            (_, _, Token::Dictionary | Token::Empty) => {
                return self.entries(Some(text)).map(|entries| attributes.extend(entries));
            }
            _ => return Err(unknown_syntax(reading).at(self.source.span(text))),
        };
        attributes.push((name.into(), value));
        Ok(())
    }
}

/// The attribute that a collective of `sdy` writes before its operand.
fn sharded_axes(op: &str) -> Option<&'static str> {
    match op {
        "all_gather" => Some("gathering_axes"),
        "all_slice" => Some("slicing_axes"),
        "all_to_all" => Some("params"),
        "all_reduce" => Some("reduction_axes"),
        "reduce_scatter" => Some("reduce_scatter_axes"),
        "sharded_to_unreduced" | "replicated_to_unreduced" => Some("axes"),
        _ => None,
    }
}

fn value_name<'t>(cursor: &mut Cursor<'t>) -> Result<&'t str> {
    match cursor.rest().find([',', ']', ' ', '\n', '\r', '\t']) {
        Some(length @ 1..) => Ok(cursor.take(length)),
        _ => Err(cursor.expected("an operand")),
    }
}

fn unknown_syntax(Reading { dialect, op, .. }: &Reading) -> Error {
    match *dialect {
        "stablehlo" | "func" => Error::invalid(format!("this is not how `{dialect}.{op}` is written")),
        _ => Error::unsupported(format!("`{dialect}.{op}` is not supported in this form")),
    }
}
