//! The elements of `dense`, `dense_resource` and `array` attributes.

use hlolift_ir::{Error, Result};

use super::attributes::Decoder;
use super::scan::{self, SQUARE};
use crate::cursor::{BRACES, Cursor};
use crate::mlir::dense::{element_count, missing_resource};
use crate::mlir::{Dense, Float, Scalar, Signedness, Tensor, Type};

impl<'t> Decoder<'t> {
    /// Takes `<...> : tensor<...>`.
    pub fn dense(&mut self, cursor: &mut Cursor<'t>) -> Result<Dense<'t>> {
        let inside = &mut cursor.source.cursor(&scan::angles(cursor)?[1..]);
        cursor.expect(":")?;
        let tensor = self.next_type(cursor)?.into_tensor()?;
        element_count(&tensor)?;
        let mut bytes = Vec::new();
        let is_raw = inside.rest().starts_with('"');
        match inside.rest().bytes().next() {
            Some(b'>') => {}
            Some(b'"') => bytes = hex(inside, 0)?,
            Some(b'[') => rows(inside, tensor.element, &tensor.sizes, &mut bytes)?,
            _ => element(inside, tensor.element, &mut bytes)?,
        }
        inside.expect(">")?;
        if is_raw { Dense::unpack(tensor, bytes.into()) } else { Dense::new(tensor, bytes.into()) }
    }

    /// Takes `<name> : tensor<...>`.
    pub fn dense_resource(&mut self, cursor: &mut Cursor<'t>) -> Result<Dense<'t>> {
        cursor.expect("<")?;
        let name = resource_name(cursor)?;
        cursor.expect(">")?;
        cursor.expect(":")?;
        let tensor = self.next_type(cursor)?.into_tensor()?;
        let bytes = self.resources.get(name).ok_or_else(|| missing_resource(name).at(cursor.source.span(name)))?;
        Dense::new(tensor, bytes.clone())
    }

    /// Takes `<i64: 1, 2>`.
    pub fn dense_array(&mut self, cursor: &mut Cursor<'t>) -> Result<Dense<'t>> {
        cursor.expect("<")?;
        let Type::Scalar(of) = self.next_type(cursor)? else {
            return Err(Error::invalid("the elements of an `array` must be numbers"));
        };
        let mut bytes = Vec::new();
        let open = if cursor.rest().starts_with('>') { "" } else { ":" };
        cursor.list::<(), ()>((open, ">"), |cursor| element(cursor, of, &mut bytes))?;
        Dense::new(Tensor::fixed(of, &[bytes.len() / of.bytes()]), bytes.into())
    }

    /// Takes `{-# dialect_resources: { builtin: { name: "0x..." } } #-}`, and keeps the blobs.
    pub fn metadata(&mut self, cursor: &mut Cursor<'t>) -> Result<()> {
        /// A blob begins with its alignment.
        const HEADER_BYTES: usize = 4;
        keyed(cursor, ("{-#", "#-}"), |cursor, section| {
            keyed(cursor, BRACES, |cursor, owner| {
                keyed(cursor, BRACES, |cursor, name| match (section, owner) {
                    ("dialect_resources", "builtin") => {
                        self.resources.insert(name, hex(cursor, HEADER_BYTES)?.into());
                        Ok(())
                    }
                    _ => scan::text(cursor).map(drop),
                })
            })
        })
    }
}

/// Takes `key: value` pairs.
fn keyed<'t>(
    cursor: &mut Cursor<'t>,
    brackets: (&str, &str),
    mut value: impl FnMut(&mut Cursor<'t>, &'t str) -> Result<()>,
) -> Result<()> {
    cursor.list(brackets, |cursor| {
        let key = resource_name(cursor)?;
        cursor.expect(":")?;
        value(cursor, key)
    })
}

fn resource_name<'t>(cursor: &mut Cursor<'t>) -> Result<&'t str> {
    if cursor.rest().starts_with('"') { scan::quoted(cursor) } else { Ok(scan::name(cursor)) }
}

/// Takes `"0x..."`, and gives its bytes but for some at the front.
fn hex(cursor: &mut Cursor, skipped: usize) -> Result<Vec<u8>> {
    let string = scan::quoted(cursor)?;
    let invalid = || cursor.source.invalid(string, "expected `0x`, and two hexadecimal digits for each byte");
    let digits = string.strip_prefix("0x").and_then(|digits| digits.as_bytes().get(2 * skipped..));
    let Some((pairs, [])) = digits.map(<[u8]>::as_chunks) else { return Err(invalid()) };
    let mut bytes = Vec::with_capacity(pairs.len());
    for &pair in pairs {
        bytes.push(scan::hex_byte(pair).ok_or_else(invalid)?);
    }
    Ok(bytes)
}

/// Takes the lists of an array of these sizes.
fn rows(cursor: &mut Cursor, of: Scalar, sizes: &[Option<usize>], bytes: &mut Vec<u8>) -> Result<()> {
    let [size, inner @ ..] = sizes else { return element(cursor, of, bytes) };
    let start = cursor.rest();
    let items: Vec<()> = cursor.list(SQUARE, |cursor| rows(cursor, of, inner, bytes))?;
    match size.unwrap_or_default() {
        size if size == items.len() => Ok(()),
        size => Err(cursor.source.invalid(&start[..1], format!("expected {size} items, found {}", items.len()))),
    }
}

fn element(cursor: &mut Cursor, of: Scalar, bytes: &mut Vec<u8>) -> Result<()> {
    if let Scalar::Complex(part) = of {
        for separator in ["(", ","] {
            cursor.expect(separator)?;
            element(cursor, Scalar::Float(part), bytes)?;
        }
        return cursor.expect(")");
    }
    let word = cursor.word();
    bytes.extend(&bits(cursor, word, of)?.to_le_bytes()[..of.bytes()]);
    Ok(())
}

/// The bits of a real number that has just been taken.
pub fn bits<'t>(cursor: &Cursor<'t>, word: &'t str, of: Scalar) -> Result<u64> {
    let bits = match (of, word) {
        (Scalar::BOOLEAN, "true") => Some(1),
        (Scalar::BOOLEAN, "false") => Some(0),
        (Scalar::Integer(signedness, width), _) => integer_bits(word, signedness, width),
        (Scalar::Index, _) => integer_bits(word, Signedness::Signless, 64),
        (Scalar::Float(float), _) => float_bits(word, float),
        (Scalar::Complex(_), _) => None,
    };
    bits.ok_or_else(|| cursor.misread(word, &format!("a number of type `{of}`")))
}

fn integer_bits(word: &str, signedness: Signedness, width: u8) -> Option<u64> {
    let (sign, digits) = word.strip_prefix('-').map_or((1, word), |digits| (-1, digits));
    let magnitude = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |digits| u64::from_str_radix(digits, 16));
    let (value, half) = (sign * i128::from(magnitude.ok()?), 1 << (width - 1));
    let range = match signedness {
        Signedness::Signless => -half..2 * half,
        Signedness::Signed => -half..half,
        Signedness::Unsigned => 0..2 * half,
    };
    range.contains(&value).then(|| value.rem_euclid(2 * half) as u64)
}

/// MLIR writes infinities, NaNs and what does not print exactly as bits. A decimal it reads as an `f64` first.
fn float_bits(word: &str, float: Float) -> Option<u64> {
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().filter(|bits| 64 - bits.leading_zeros() <= float.bits()),
        None => word.parse().ok().filter(|number: &f64| !number.is_nan()).map(|number| float.encode(number)),
    }
}
