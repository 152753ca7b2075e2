//! Types.

use hlolift_ir::{Error, Result};

use super::attributes::Decoder;
use super::scan::{self, ANGLES, SQUARE};
use crate::cursor::Cursor;
use crate::mlir::limits::Extent;
use crate::mlir::types::unsupported_type;
use crate::mlir::{Scalar, Signedness, Type};
use crate::suggest::excerpt;

const PARENTHESES: (&str, &str) = ("(", ")");

impl<'t> Decoder<'t> {
    pub fn next_type(&mut self, cursor: &mut Cursor<'t>) -> Result<Type> {
        self.measured_type(cursor).map(|(decoded, _)| decoded)
    }

    pub fn measured_type(&mut self, cursor: &mut Cursor<'t>) -> Result<(Type, Extent)> {
        let name = if cursor.rest().starts_with('!') { scan::marked_name(cursor) } else { scan::name(cursor) };
        let span = cursor.source.span(name);
        let placed = |error: Error| error.at(span);
        if let Some((decoded, extent)) = self.types.get(name) {
            return self.nesting.include(*extent).map(|()| (decoded.clone(), *extent)).map_err(placed);
        }
        let outer = self.nesting.enter().map_err(placed)?;
        let decoded = match name {
            "" if cursor.rest().starts_with('(') => self.function_type(cursor),
            "tensor" => self.tensor(cursor),
            "tuple" => self.type_list(cursor, ANGLES).map(|elements| Type::Tuple(elements.into())),
            "complex" => match &self.type_list(cursor, ANGLES)?[..] {
                [part] => Type::complex(part),
                _ => Err(Error::invalid("`complex` takes one type")),
            },
            _ => simple_type(cursor, name),
        };
        Ok((decoded.map_err(placed)?, self.nesting.leave(outer).map_err(placed)?))
    }

    fn type_list(&mut self, cursor: &mut Cursor<'t>, brackets: (&str, &str)) -> Result<Vec<Type>> {
        cursor.list(brackets, |cursor| self.next_type(cursor))
    }

    fn function_type(&mut self, cursor: &mut Cursor<'t>) -> Result<Type> {
        let inputs = self.type_list(cursor, PARENTHESES)?;
        cursor.expect("->")?;
        match cursor.rest().starts_with('(') {
            true => Ok(Type::function(inputs, self.type_list(cursor, PARENTHESES)?)),
            false => Ok(Type::function(inputs, vec![self.next_type(cursor)?])),
        }
    }

    fn tensor(&mut self, cursor: &mut Cursor<'t>) -> Result<Type> {
        cursor.expect("<")?;
        if cursor.eat("*") {
            return Err(unsupported_type("tensor<*>"));
        }
        let mut sizes = Vec::new();
        while cursor.rest().starts_with(|first: char| first == '?' || first.is_ascii_digit()) {
            sizes.push(size(cursor)?);
            cursor.expect("x")?;
        }
        let element = self.next_type(cursor)?;
        let bounds = if cursor.eat(",") { self.bounds(cursor)? } else { Vec::new() };
        cursor.expect(">")?;
        Type::tensor(&element, sizes, bounds)
    }

    fn bounds(&mut self, cursor: &mut Cursor<'t>) -> Result<Vec<Option<usize>>> {
        let name = if cursor.rest().starts_with('#') { scan::marked_name(cursor) } else { scan::name(cursor) };
        if let Some(bounds) = self.bounds.get(name) {
            return Ok(bounds.clone());
        }
        bounds(cursor, name).unwrap_or_else(|| {
            let message = format!("a tensor encoded by `{}` is not supported", excerpt(name));
            Err(Error::unsupported(message).at(cursor.source.span(name)))
        })
    }
}

/// Takes what follows the name of an attribute, if that is the bounds of a tensor.
pub fn bounds(cursor: &mut Cursor, name: &str) -> Option<Result<Vec<Option<usize>>>> {
    let spelt_out = |cursor: &mut Cursor| {
        ["<", "bounds", "="].into_iter().try_for_each(|symbol| cursor.expect(symbol))?;
        let bounds = cursor.list(SQUARE, size)?;
        cursor.expect(">").map(|()| bounds)
    };
    match name {
        "#stablehlo.bounds" | "#mhlo.bounds" => Some(cursor.list(ANGLES, size)),
        "#stablehlo.type_extensions" | "#mhlo.type_extensions" => Some(spelt_out(cursor)),
        _ => None,
    }
}

fn size(cursor: &mut Cursor) -> Result<Option<usize>> {
    if cursor.eat("?") {
        return Ok(None);
    }
    let length = cursor.rest().bytes().take_while(u8::is_ascii_digit).count();
    let digits = cursor.take(length);
    digits.parse::<isize>().map(|size| Some(size as usize)).map_err(|_| cursor.misread(digits, "a size or `?`"))
}

/// A type that holds no other.
fn simple_type<'t>(cursor: &mut Cursor<'t>, name: &'t str) -> Result<Type> {
    let integer = [("i", Signedness::Signless), ("si", Signedness::Signed), ("ui", Signedness::Unsigned)]
        .into_iter()
        .find_map(|(prefix, signedness)| Some(Type::integer(signedness, name.strip_prefix(prefix)?.parse().ok()?)));
    match name {
        "!stablehlo.token" | "!mhlo.token" => Ok(Type::Token),
        "index" => Ok(Type::Scalar(Scalar::Index)),
        "memref" | "vector" | "none" | "f80" | "f128" => Err(unsupported_type(name)),
        _ if let Some(integer) = integer => integer,
        _ if let Ok(float) = name.parse() => Ok(Type::Scalar(Scalar::Float(float))),
        _ if name.starts_with('!') && name.contains('.') => Err(unsupported_type(&excerpt(name))),
        _ if name.starts_with('!') => Err(Error::invalid(format!("the alias `{}` is not defined", excerpt(name)))),
        _ => Err(cursor.misread(name, "a type")),
    }
}
