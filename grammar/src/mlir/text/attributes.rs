//! Attributes, but for the elements of arrays.

use hlolift_ir::{Error, Result};
use rustc_hash::FxHashMap;

use super::scan::{self, ANGLES, SQUARE};
use super::{elements, shardings, types};
use crate::cursor::{BRACES, Cursor};
use crate::mlir::attribute::Entry;
use crate::mlir::limits::{Extent, Nesting};
use crate::mlir::{Attribute, Bytes, Dictionary, Float, Scalar, Type};
use crate::suggest::excerpt;

/// Reads attributes and types, and knows the names that a file gives to some.
#[derive(Default)]
pub struct Decoder<'t> {
    pub attributes: FxHashMap<&'t str, (Attribute<'t>, Extent)>,
    pub types: FxHashMap<&'t str, (Type, Extent)>,
    pub bounds: FxHashMap<&'t str, Vec<Option<usize>>>,
    pub resources: FxHashMap<&'t str, Bytes<'t>>,
    pub nesting: Nesting,
}

impl<'t> Decoder<'t> {
    /// Reads what an alias stands for.
    pub fn define(&mut self, name: &'t str, cursor: &mut Cursor<'t>) -> Result<()> {
        if name.starts_with('!') {
            let decoded = self.measured_type(cursor)?;
            self.types.insert(name, decoded);
            return Ok(());
        }
        let mut ahead = cursor.clone();
        if ahead.rest().starts_with('#') {
            let attribute = scan::marked_name(&mut ahead);
            self.bounds.extend(types::bounds(&mut ahead, attribute).transpose()?.map(|bounds| (name, bounds)));
        }
        let decoded = self.measured_attribute(cursor)?;
        self.attributes.insert(name, decoded);
        Ok(())
    }

    pub fn next_attribute(&mut self, cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
        self.measured_attribute(cursor).map(|(decoded, _)| decoded)
    }

    pub fn measured_attribute(&mut self, cursor: &mut Cursor<'t>) -> Result<(Attribute<'t>, Extent)> {
        let rest = cursor.rest();
        let span = cursor.source.span(&rest[..rest.ceil_char_boundary(scan::name_length(rest).max(1))]);
        let placed = |error: Error| error.at(span);
        let name = if rest.starts_with('#') { scan::marked_name(cursor) } else { "" };
        if let Some((decoded, extent)) = self.attributes.get(name) {
            return self.nesting.include(*extent).map(|()| (decoded.clone(), *extent)).map_err(placed);
        }
        let outer = self.nesting.enter().map_err(placed)?;
        let decoded = match rest.bytes().next() {
            Some(b'#') => self.dialect_attribute(cursor, name),
            Some(b'"') => scan::string(cursor).map(Attribute::String),
            Some(b'@') => scan::symbol(cursor).map(Attribute::String),
            Some(b'[') => self.array(cursor),
            Some(b'{') => self.dictionary(cursor, BRACES),
            // An attribute inside another may go without its name.
            Some(b'<') => self.dictionary(cursor, ANGLES),
            Some(b'-' | b'0'..=b'9') => self.number(cursor),
            _ => self.keyword_attribute(cursor),
        };
        Ok((decoded.map_err(placed)?, self.nesting.leave(outer).map_err(placed)?))
    }

    /// Takes `key = value` pairs, and keys on their own.
    pub fn entries(&mut self, cursor: &mut Cursor<'t>, brackets: (&str, &str)) -> Result<Vec<Entry<'t>>> {
        cursor.list(brackets, |cursor| {
            Ok((scan::text(cursor)?, if cursor.eat("=") { self.next_attribute(cursor)? } else { Attribute::Unit }))
        })
    }

    pub fn dictionary(&mut self, cursor: &mut Cursor<'t>, brackets: (&str, &str)) -> Result<Attribute<'t>> {
        Dictionary::new(self.entries(cursor, brackets)?).map(Attribute::Dictionary)
    }

    fn array(&mut self, cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
        cursor.list(SQUARE, |cursor| self.next_attribute(cursor)).map(|items: Vec<_>| Attribute::Array(items.into()))
    }

    fn number(&mut self, cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
        let word = cursor.word();
        let of = match cursor.eat(":").then(|| self.next_type(cursor)).transpose()? {
            None if word.contains('.') => Scalar::Float(Float::F64),
            None => Scalar::I64,
            Some(Type::Scalar(of)) => of,
            Some(_) => return Err(Error::invalid("a number has a type that is not a number's")),
        };
        let bits = elements::bits(cursor, word, of)?;
        Ok(match of {
            Scalar::BOOLEAN => Attribute::Boolean(bits != 0),
            Scalar::Float(float) => Attribute::Float(float.decode(bits)),
            _ => Attribute::Integer(of.integer(bits)),
        })
    }

    fn keyword_attribute(&mut self, cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
        let start = cursor.clone();
        match scan::name(cursor) {
            "true" => Ok(Attribute::Boolean(true)),
            "false" => Ok(Attribute::Boolean(false)),
            "unit" => Ok(Attribute::Unit),
            "dense" => self.dense(cursor).map(Attribute::Dense),
            "dense_resource" => self.dense_resource(cursor).map(Attribute::Dense),
            "array" => self.dense_array(cursor).map(Attribute::Dense),
            "loc" | "affine_map" if cursor.rest().starts_with(['(', '<']) => {
                let length = scan::group_length(cursor.rest()).ok_or_else(|| cursor.expected("closed brackets"))?;
                cursor.take(length);
                Ok(Attribute::Opaque("builtin"))
            }
            "sparse" => Err(Error::unsupported("`sparse` constants are not supported")),
            "" if !cursor.rest().starts_with(['(', '!']) => Err(cursor.expected("an attribute")),
            _ => {
                *cursor = start;
                self.next_type(cursor).map(Attribute::Type)
            }
        }
    }

    fn dialect_attribute(&mut self, cursor: &mut Cursor<'t>, name: &'t str) -> Result<Attribute<'t>> {
        let (dialect, kind) = name[1..].split_once('.').unwrap_or((&name[1..], ""));
        match (cursor.rest().starts_with('<'), kind) {
            (true, _) => {}
            (false, "") => {
                return Err(cursor.source.invalid(name, format!("the alias `{}` is not defined", excerpt(name))));
            }
            (false, _) => return Ok(Attribute::Opaque(dialect)),
        }
        match (dialect, kind) {
            ("stablehlo" | "mhlo" | "chlo", _) => self.hlo_attribute(cursor, dialect, kind),
            ("sdy", "mesh") => shardings::mesh(cursor),
            ("sdy", "sharding") => scan::angles(cursor).map(|text| shardings::shardy(&mut cursor.source.cursor(text))),
            ("sdy", "sharding_per_value" | "") => scan::angles(cursor)
                .map(|text| shardings::shardy(&mut cursor.source.cursor(text[1..].trim_start_matches("manual_axes")))),
            _ => scan::angles(cursor).map(|_| Attribute::Opaque(dialect)),
        }
    }

    fn hlo_attribute(&mut self, cursor: &mut Cursor<'t>, dialect: &'t str, kind: &'t str) -> Result<Attribute<'t>> {
        match kind {
            "replica_group_mesh_axes" => shardings::mesh_axes(cursor),
            "dot"
            | "dot_algorithm"
            | "ragged_dot"
            | "gather"
            | "scatter"
            | "channel_handle"
            | "output_operand_alias"
            | "result_accuracy" => Attribute::record(kind, self.entries(cursor, ANGLES)?),
            "block_scaling_config" | "sparsity_config" | "tensor_block_scaling_config" | "tensor_sparsity_config" => {
                self.dictionary(cursor, ANGLES)
            }
            "conv" => {
                cursor.expect("<")?;
                if cursor.eat("raw") {
                    return Attribute::record(kind, self.entries(cursor, ("", ">"))?);
                }
                convolution_dimensions(cursor).and_then(|record| cursor.expect(">").map(|()| record))
            }
            // `#stablehlo<precision HIGH>` and `#stablehlo.result_accuracy_mode<HIGHEST>`.
            _ => {
                let inside = &mut cursor.source.cursor(&scan::angles(cursor)?[1..]);
                if kind.is_empty() {
                    scan::name(inside);
                }
                let case = scan::name(inside);
                Ok(if !case.is_empty() && inside.eat(">") { Attribute::Case(case) } else { Attribute::Opaque(dialect) })
            }
        }
    }
}

/// Takes `[b, 0, f]x[0, i, o]->[b, 0, f]`.
pub fn convolution_dimensions<'t>(cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
    let arrays = [
        ("", [("b", "input_batch_dimension"), ("f", "input_feature_dimension")], "input_spatial_dimensions"),
        (
            "x",
            [("i", "kernel_input_feature_dimension"), ("o", "kernel_output_feature_dimension")],
            "kernel_spatial_dimensions",
        ),
        ("->", [("b", "output_batch_dimension"), ("f", "output_feature_dimension")], "output_spatial_dimensions"),
    ];
    let mut fields = Vec::new();
    for (separator, lettered, spatial) in arrays {
        cursor.expect(separator)?;
        let start = cursor.rest();
        let labels: Vec<&str> =
            cursor.list(SQUARE, |cursor| Ok(if cursor.eat("?") { "?" } else { scan::name(cursor) }))?;
        let axes: FxHashMap<&str, i64> = labels.iter().copied().zip(0..).collect();
        let axis = |label: &str| {
            let lacking = || cursor.source.invalid(&start[..1], format!("these dimensions lack `{label}`"));
            axes.get(label).copied().ok_or_else(lacking)
        };
        for (letter, name) in lettered {
            fields.push((name.into(), Attribute::Integer(axis(letter)?)));
        }
        let count = labels.iter().filter(|&&label| label != "?").count() - lettered.len();
        let axes: Vec<i64> = (0..count).map(|number| axis(&number.to_string())).collect::<Result<_>>()?;
        fields.push((spatial.into(), Attribute::list(axes)));
    }
    Attribute::record("conv", fields)
}
