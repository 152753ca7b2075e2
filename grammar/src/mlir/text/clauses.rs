//! The attributes that pretty forms write in a syntax of their own.

use hlolift_ir::Result;

use super::scan::{self, SQUARE};
use crate::cursor::{BRACES, Cursor};
use crate::mlir::attribute::Entry;
use crate::mlir::{Attribute, Dense, Scalar};

/// The attribute that `keyword = value` gives to an op.
fn attribute_name<'t>(op: &str, keyword: &'t str) -> &'t str {
    match (op, keyword) {
        ("iota" | "dynamic_iota", "dim") => "iota_dimension",
        (_, "dim") => "dimension",
        ("broadcast_in_dim" | "dynamic_broadcast_in_dim", "dims") => "broadcast_dimensions",
        ("transpose", "dims") => "permutation",
        ("reverse", "dims") => "dimensions",
        ("broadcast", "sizes") => "broadcast_sizes",
        ("dynamic_slice", "sizes") => "slice_sizes",
        ("pad", "low") => "edge_padding_low",
        ("pad", "high") => "edge_padding_high",
        ("pad", "interior") => "interior_padding",
        ("fft", "type") => "fft_type",
        ("fft", "length") => "fft_length",
        ("rng", "distribution") => "rng_distribution",
        ("rng_bit_generator", "algorithm") => "rng_algorithm",
        ("einsum" | "unary_einsum", "config") => "einsum_config",
        (_, "precision") => "precision_config",
        _ => keyword,
    }
}

/// Takes what follows `keyword =`.
pub fn keyword<'t>(op: &str, keyword: &'t str, cursor: &mut Cursor<'t>, attributes: &mut Vec<Entry<'t>>) -> Result<()> {
    let value = match (keyword, cursor.rest().bytes().next()) {
        ("batching_dims" | "contracting_dims", _) => return dot_dimensions(keyword, cursor, attributes),
        ("window", _) => return cursor.list(BRACES, |cursor| window(cursor).map(|entry| attributes.push(entry))),
        ("format", _) => return format(cursor, attributes),
        ("precision", _) => Attribute::Array(cursor.list::<_, Vec<_>>(SQUARE, word)?.into()),
        (_, Some(b'[')) => dense(Scalar::I64, &integers(cursor)?)?,
        (_, Some(b'"')) => Attribute::String(scan::string(cursor)?),
        (_, Some(b'-' | b'0'..=b'9')) => Attribute::Integer(integer(cursor)?),
        _ => word(cursor)?,
    };
    attributes.push((attribute_name(op, keyword).into(), value));
    Ok(())
}

/// Takes the `[1]` of `get_tuple_element`.
pub fn index(cursor: &mut Cursor) -> Result<Attribute<'static>> {
    cursor.expect("[")?;
    let index = integer(cursor)?;
    cursor.expect("]").map(|()| Attribute::Integer(index))
}

/// Takes the `[0:4, 1:8:2]` of `slice`.
pub fn ranges(cursor: &mut Cursor, attributes: &mut Vec<Entry>) -> Result<()> {
    let (starts, limits, strides): (Vec<_>, Vec<_>, Vec<_>) = cursor.list(SQUARE, |cursor| {
        let start = integer(cursor)?;
        cursor.expect(":")?;
        Ok((start, integer(cursor)?, if cursor.eat(":") { integer(cursor)? } else { 1 }))
    })?;
    for (name, values) in [("start_indices", starts), ("limit_indices", limits), ("strides", strides)] {
        attributes.push((name.into(), dense(Scalar::I64, &values)?));
    }
    Ok(())
}

/// Takes `[0] x [0], contracting_dims = [2] x [1]`, or only the last two lists.
fn dot_dimensions(first: &str, cursor: &mut Cursor, attributes: &mut Vec<Entry>) -> Result<()> {
    let mut fields = Vec::new();
    let mut pair = |cursor: &mut Cursor, lhs: &'static str, rhs: &'static str| {
        fields.push((lhs.into(), Attribute::list(integers(cursor)?)));
        cursor.expect("x")?;
        integers(cursor).map(|axes| fields.push((rhs.into(), Attribute::list(axes))))
    };
    if first == "batching_dims" {
        pair(cursor, "lhs_batching_dimensions", "rhs_batching_dimensions")?;
        [",", "contracting_dims", "="].into_iter().try_for_each(|symbol| cursor.expect(symbol))?;
    }
    pair(cursor, "lhs_contracting_dimensions", "rhs_contracting_dimensions")?;
    attributes.push(("dot_dimension_numbers".into(), Attribute::record("dot", fields)?));
    Ok(())
}

/// Takes one item of a convolution's `window = {...}`.
fn window(cursor: &mut Cursor) -> Result<Entry<'static>> {
    let keyword = scan::name(cursor);
    cursor.expect("=")?;
    let (name, value) = match keyword {
        "stride" => ("window_strides", dense(Scalar::I64, &integers(cursor)?)?),
        "lhs_dilate" => ("lhs_dilation", dense(Scalar::I64, &integers(cursor)?)?),
        "rhs_dilate" => ("rhs_dilation", dense(Scalar::I64, &integers(cursor)?)?),
        "reverse" => ("window_reversal", dense(Scalar::BOOLEAN, &cursor.list::<_, Vec<_>>(SQUARE, flag)?)?),
        "pad" => {
            let pairs = cursor.list::<[i64; 2], Vec<_>>(SQUARE, |cursor| {
                let start = cursor.rest();
                integers(cursor)?.try_into().map_err(|_| cursor.source.invalid(&start[..1], "expected `[low, high]`"))
            })?;
            ("padding", Attribute::Dense(Dense::of_integers(Scalar::I64, &[pairs.len(), 2], pairs.as_flattened())?))
        }
        _ => return Err(cursor.misread(keyword, "`stride`, `pad`, `lhs_dilate`, `rhs_dilate` or `reverse`")),
    };
    Ok((name.into(), value))
}

/// Takes the `e5m10` of `reduce_precision`.
fn format(cursor: &mut Cursor, attributes: &mut Vec<Entry>) -> Result<()> {
    let word = scan::name(cursor);
    let bits = word.strip_prefix('e').and_then(|rest| rest.split_once('m'));
    let bits = bits.and_then(|(exponent, mantissa)| Some([exponent.parse().ok()?, mantissa.parse().ok()?]));
    let bits = bits.ok_or_else(|| cursor.misread(word, "a format such as `e5m10`"))?;
    attributes.extend(["exponent_bits".into(), "mantissa_bits".into()].into_iter().zip(bits.map(Attribute::Integer)));
    Ok(())
}

fn word<'t>(cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
    match scan::name(cursor) {
        "" => Err(cursor.expected("a value")),
        "true" => Ok(Attribute::Boolean(true)),
        "false" => Ok(Attribute::Boolean(false)),
        case => Ok(Attribute::Case(case)),
    }
}

fn flag(cursor: &mut Cursor) -> Result<i64> {
    match scan::name(cursor) {
        "true" | "1" => Ok(1),
        "false" | "0" => Ok(0),
        other => Err(cursor.misread(other, "`true` or `false`")),
    }
}

fn integer(cursor: &mut Cursor) -> Result<i64> {
    cursor.parse("an integer")
}

fn integers(cursor: &mut Cursor) -> Result<Vec<i64>> {
    cursor.list(SQUARE, integer)
}

fn dense(element: Scalar, values: &[i64]) -> Result<Attribute<'static>> {
    Dense::of_integers(element, &[values.len()], values).map(Attribute::Dense)
}
