//! The pretty form of an op to its generic form.
//!
//! Nearly every op is operands, `keyword = value` pairs and a dictionary, in some order. The tables here give the
//! attribute that a keyword or a bare piece stands for. An op that is in none is read all the same, so that it is
//! refused for what it is and not for its syntax.

use hlolift_ir::{Error, Result, Span};

use super::attributes::{convolution_dimensions, mesh};
use super::clauses;
use super::lexer::Token;
use super::operations::{Builder, Parts};
use super::scan::{self, ANGLES, SQUARE};
use super::syntax::{Parameter, Piece, Pretty, Signature};
use crate::cursor::Cursor;
use crate::mlir::limits::regions_too_deep;
use crate::mlir::{
    Attribute, Block, Dense, Dictionary, LocationId, Operation, REGION_DEPTH, Scalar, Tensor, Type, Values,
};

/// An op whose pieces are being read.
#[derive(Default)]
struct Reading<'t> {
    dialect: &'t str,
    op: &'t str,
    parts: Parts<'t>,
    operands: Vec<&'t str>,
    /// The operands of a `reduce` that follow `init:`.
    initial: Vec<&'t str>,
    /// How many operands of a `scan` come before `inits`.
    inputs: Option<usize>,
    /// The op after `applies`.
    reducer: Option<&'t str>,
    /// The arguments of its regions.
    parameters: Vec<Parameter<'t>>,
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
        let (dialect, op) = name.split_once('.').unwrap_or_default();
        let mut reading = Reading { dialect, op, ..Reading::default() };
        let mut regions = Vec::new();
        for run in pretty.pieces.chunk_by(|a, b| matches!((a, b), (Piece::Token(..), Piece::Token(..)))) {
            match run {
                [Piece::Region(region)] => regions.push(region),
                [Piece::Parameters(pair)] if op == "reduce" && pair.len() == 2 => {
                    reading.parameters.push(pair[0]);
                    reading.right_parameters.push(pair[1]);
                }
                [Piece::Parameters(parameters)] => reading.parameters.extend(parameters),
                [Piece::Group(inner)] => {
                    regions.extend(
                        inner
                            .iter()
                            .filter_map(|piece| if let Piece::Region(region) = piece { Some(region) } else { None }),
                    );
                    self.tokens(&mut reading, inner)?;
                }
                tokens => self.tokens(&mut reading, tokens)?,
            }
        }
        reading.operands.append(&mut reading.initial);
        reading.parameters.append(&mut reading.right_parameters);
        self.signature(&mut reading, pretty.signature.as_ref())?;
        if let Some(inputs) = reading.inputs {
            let Parts { operands, results, attributes, .. } = &mut reading.parts;
            let carried = operands.len().saturating_sub(inputs);
            for (name, count) in [("operandSegmentSizes", operands.len()), ("resultSegmentSizes", results.len())] {
                let sizes = [count as i64 - carried as i64, carried as i64];
                attributes.push((name.into(), Attribute::Dense(Dense::of_integers(Scalar::I32, &[2], &sizes)?)));
            }
        }
        if regions.len() > 2 && !reading.parameters.is_empty() {
            return Err(Error::invalid(format!("`{name}` has too many regions")));
        }
        for region in regions {
            reading.parts.regions.push(self.region(region, &reading.parameters)?);
        }
        if let Some(reducer) = reading.reducer {
            let block = self.reducer(&reading, reducer, location, span)?;
            reading.parts.regions.push(block);
        }
        Ok(reading.parts)
    }

    fn tokens(&mut self, reading: &mut Reading<'t>, mut pieces: &[Piece<'t>]) -> Result<()> {
        use Token::{Equals, Value, Word};
        loop {
            pieces = match *pieces {
                [] => return Ok(()),
                [Piece::Token(_, text), ref rest @ ..] if self.source.span(text).start < reading.read_until => rest,
                [Piece::Token(Value, name), Piece::Token(Equals, _), ref rest @ ..] if reading.op == "while" => {
                    reading.parameters.push(Parameter { name: Some(name), ..Parameter::default() });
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
                            cursor.take(value.len());
                            attributes.push((keyword.into(), Attribute::Opaque("sdy")));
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
                [Piece::Region(_), ref rest @ ..] => rest,
                _ => return Err(unknown_syntax(reading)),
            }
        }
    }

    /// Reads a piece that no keyword names.
    fn bare(&mut self, reading: &mut Reading<'t>, token: Token, text: &'t str) -> Result<()> {
        let cursor = &mut self.source.cursor(text);
        let Reading { dialect, op, operands, parts: Parts { attributes, .. }, .. } = reading;
        let is_first = operands.is_empty();
        let (name, value) = match (*dialect, *op, token) {
            (_, _, Token::Value) => return Ok(operands.push(text)),
            (_, _, Token::Comma | Token::Attributes | Token::Location) | (_, "mesh", Token::Equals) => return Ok(()),
            (_, _, Token::Word) if matches!(text, "across" | "reducer" | "cond" | "do") => return Ok(()),
            (_, "constant", Token::Term) => ("value", self.decoder.next_attribute(&mut self.cursor_from(text))?),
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
            ("sdy", _, Token::Angles) => ("sharding", Attribute::Opaque("sdy")),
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

    /// Finds the operands and the types of the results. Without an arrow, what the types stand for depends on the op.
    fn signature(&mut self, reading: &mut Reading<'t>, signature: Option<&Signature<'t>>) -> Result<()> {
        let Reading { op, operands, parts, parameters, .. } = reading;
        let types = signature.map_or(&[][..], |signature| &signature.inputs);
        let (inputs, results): (&[&str], &[&str]) = match (*op, types) {
            _ if let Some(Signature { results: Some(results), .. }) = signature => (types, results),
            ("return" | "sharding_group", _) => (types, &[]),
            ("while" | "optimization_barrier", _) | (_, []) => (types, types),
            ("select", &[predicate, result]) => (&[predicate, result, result], &types[1..]),
            // The types of these operands are not written.
            ("complex" | "tuple", [_]) => {
                parts.operands = operands.drain(..).map(|name| self.operand(name)).collect::<Result<_>>()?;
                (&[], types)
            }
            (_, &[only]) => (&vec![only; operands.len()], types),
            _ => return Err(Error::invalid("expected one type, or `(types) -> types`").at(self.source.span(types[1]))),
        };
        parts.operands.extend(self.operands(operands, inputs)?);
        parts.results = self.types(results)?;
        if *op == "while" {
            if parameters.len() != types.len() {
                return Err(Error::invalid("each operand of `while` must be written `%argument = %operand`"));
            }
            parameters.iter_mut().zip(types).for_each(|(parameter, of)| parameter.of = of);
        }
        // The alias of a constant has its type in it.
        if let ("constant", None, [.., (_, Attribute::Dense(value))]) = (*op, signature, &parts.attributes[..]) {
            parts.results.push(value.to_type());
        }
        Ok(())
    }

    /// The region that `applies stablehlo.add` stands for.
    fn reducer(&mut self, reading: &Reading<'t>, name: &'t str, location: LocationId, span: Span) -> Result<Block<'t>> {
        let Some(Type::Tensor(input)) = reading.parts.operands.first().map(|&input| self.definitions.type_of(input))
        else {
            return Err(Error::invalid("`applies` needs a tensor to reduce"));
        };
        if self.depth == REGION_DEPTH {
            return Err(regions_too_deep());
        }
        let scalar = Type::Tensor(Tensor::fixed(input.element, &[]));
        let arguments = self.definitions.define_all([scalar.clone(), scalar.clone()], location);
        let result = self.definitions.define_all([scalar], location);
        let operation = |name: &'t str, operands: &Values, results| Operation {
            name: name.into(),
            operands: operands.iter().collect(),
            results,
            attributes: Dictionary::default(),
            regions: Vec::new(),
            location,
            span,
        };
        let terminator = if reading.dialect == "mhlo" { "mhlo.return" } else { "stablehlo.return" };
        let operations =
            vec![operation(name, &arguments, result.clone()), operation(terminator, &result, Values::default())];
        Ok(Block { arguments, operations })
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
