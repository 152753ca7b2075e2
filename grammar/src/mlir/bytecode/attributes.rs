//! The attributes of the `builtin`, `vhlo`, `chlo` and `sdy` dialects.

use hlolift_ir::{Error, Result};

use super::Decoder;
use super::sections::{Entry, Tables};
use super::stream::Stream;
use super::vhlo::ABSENT;
use crate::mlir::dense::missing_resource;
use crate::mlir::{Attribute, Dense, Dictionary, Scalar, Tensor, Type, text};

const DIRECTIONS: &[&str] = &["EQ", "NE", "GE", "GT", "LE", "LT"];
const COMPARISONS: &[&str] = &["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"];

impl<'t> Tables<'t> {
    /// The string attribute whose number comes next, as text or else as bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn next_string(&self, stream: &mut Stream) -> Result<Result<&'t str, &'t [u8]>> {
        let mut entry = stream.pick(&self.attributes, "attribute")?;
        match (entry.stream.number()?, entry.is_encoded, entry.dialect) {
            (2 | 3, true, "builtin") | (14, true, "vhlo") => entry.stream.pick(&self.strings, "string"),
            _ => Err(stream.damaged("expected a string")),
        }
    }
}

impl<'t> Decoder<'_, 't> {
    /// The attribute whose number comes next.
    #[inline]
    pub fn next_attribute(&mut self, stream: &mut Stream) -> Result<Attribute<'t>> {
        let index = stream.index(self.attributes.len(), "attribute")?;
        self.attribute_at(index)
    }

    #[inline]
    pub fn attribute_at(&mut self, index: usize) -> Result<Attribute<'t>> {
        match self.attributes[index].as_deref() {
            Some((decoded, extent)) => self.nesting.include(*extent).map(|()| decoded.clone()),
            None => self.decode_attribute(index),
        }
    }

    fn decode_attribute(&mut self, index: usize) -> Result<Attribute<'t>> {
        let entry = self.tables.attributes[index];
        if !entry.is_encoded {
            let decoded = text::lone_attribute(entry.text()?, &mut self.nesting)
                .map_err(|error| error.at(entry.stream.span()))?;
            return Ok(self.attributes[index].insert(Box::new(decoded)).0.clone());
        }
        let outer = self.nesting.enter()?;
        let stream = &mut { entry.stream };
        let decoded = match (entry.dialect, stream.number()?) {
            ("builtin", code) => self.builtin_attribute(code, stream),
            ("vhlo", code) => self.vhlo_attribute(&entry, code, stream),
            ("chlo", 0) => case(stream, DIRECTIONS),
            ("chlo", 1) => case(stream, COMPARISONS),
            ("sdy", code) => self.shardy_attribute(code, stream),
            (dialect, _) => Ok(Attribute::Opaque(dialect)),
        }?;
        self.attributes[index] = Some(Box::new((decoded.clone(), self.nesting.leave(outer)?)));
        Ok(decoded)
    }

    fn builtin_attribute(&mut self, code: u64, stream: &mut Stream<'t>) -> Result<Attribute<'t>> {
        match code {
            0 => self.array(stream),
            1 => self.dictionary(stream),
            2 | 3 => stream.pick(&self.tables.strings, "string").map(string),
            4 => self.tables.next_string(stream).map(string),
            6 => self.next_type(stream).map(Attribute::Type),
            7 => Ok(Attribute::Unit),
            8 | 9 => self.number(stream),
            16 => self.resource(stream),
            17 => self.dense_array(stream),
            18 => self.dense(stream),
            // Nested symbols, locations, arrays of strings, sparse arrays and affine maps.
            _ => Ok(Attribute::Opaque("builtin")),
        }
    }

    fn vhlo_attribute(&mut self, entry: &Entry, code: u64, stream: &mut Stream<'t>) -> Result<Attribute<'t>> {
        match code {
            1 => self.array(stream),
            2 => stream.pick(&[false, true], "boolean").map(Attribute::Boolean),
            3 => case(stream, DIRECTIONS),
            4 => case(stream, COMPARISONS),
            5 => stream.pick(&[0, 1, 2, 3, 4], "API version").map(Attribute::Integer),
            6 => self.dictionary(stream),
            7 => case(stream, &["FFT", "IFFT", "RFFT", "IRFFT"]),
            8 | 9 => self.number(stream),
            10 => alias(stream),
            11 => case(stream, &["DEFAULT", "HIGH", "HIGHEST"]),
            12 => case(stream, &["DEFAULT", "THREE_FRY", "PHILOX"]),
            13 => case(stream, &["INVALID", "UNIFORM", "NORMAL"]),
            14 => stream.pick(&self.tables.strings, "string").map(string),
            15 => self.dense(stream),
            16 => case(stream, &["TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"]),
            17 if self.eat_none(stream)? => Ok(ABSENT),
            17 => self.next_type(stream).map(Attribute::Type),
            19 => case(stream, &["DEFAULT", "HIGHEST", "TOLERANCE"]),
            20 => self.accuracy(stream),
            // Bounds, which belong in a type, and a part of an axis of a mesh.
            18 | 21 => Ok(Attribute::Opaque("stablehlo")),
            22..=25 => self.replica_attribute(code, stream),
            _ => Err(entry.unknown("attribute", code)),
        }
    }

    pub(super) fn array(&mut self, stream: &mut Stream<'t>) -> Result<Attribute<'t>> {
        Ok(Attribute::Array(stream.list(|stream| self.next_attribute(stream))?.into()))
    }

    fn dictionary(&mut self, stream: &mut Stream<'t>) -> Result<Attribute<'t>> {
        let mut types = Vec::new();
        let entries = stream.list(|stream| {
            let name = self.tables.next_string(stream)?.map_err(|_| stream.damaged("a name is not UTF-8"))?;
            let index = stream.index(self.attributes.len(), "attribute")?;
            let (value, Entry { mut stream, is_encoded, .. }) =
                (self.attribute_at(index)?, self.tables.attributes[index]);
            if is_encoded
                && matches!(value, Attribute::Integer(_) | Attribute::Float(_))
                && let 8 | 9 = stream.number()?
                && let Type::Scalar(scalar) = self.next_type(&mut stream)?
            {
                types.push((name, scalar));
            }
            Ok((name.into(), value))
        })?;
        types.sort_unstable_by_key(|&(name, _)| name);
        Ok(Attribute::Dictionary(Dictionary::new(entries)?.with_types(types)))
    }

    fn number(&mut self, stream: &mut Stream<'t>) -> Result<Attribute<'t>> {
        Ok(match self.next_type(stream)? {
            Type::Scalar(Scalar::BOOLEAN) => Attribute::Boolean(stream.byte()? != 0),
            Type::Scalar(of @ Scalar::Integer(_, bits)) => Attribute::Integer(of.integer(stream.bits(bits.into())?)),
            Type::Scalar(Scalar::Index) => Attribute::Integer(stream.signed()?),
            Type::Scalar(Scalar::Float(float)) => Attribute::Float(float.decode(stream.bits(float.bits())?)),
            _ => return Err(stream.damaged("a number has a type that is not a number's")),
        })
    }

    fn dense(&mut self, stream: &mut Stream<'t>) -> Result<Attribute<'t>> {
        let tensor = self.next_type(stream)?.into_tensor()?;
        Dense::unpack(tensor, stream.blob()?.rest().into()).map(Attribute::Dense)
    }

    fn dense_array(&mut self, stream: &mut Stream<'t>) -> Result<Attribute<'t>> {
        let Type::Scalar(element) = self.next_type(stream)? else {
            return Err(Error::invalid("the elements of an `array` must be numbers"));
        };
        Dense::new(Tensor::fixed(element, &[stream.count()?]), stream.blob()?.rest().into()).map(Attribute::Dense)
    }

    fn resource(&mut self, stream: &mut Stream<'t>) -> Result<Attribute<'t>> {
        let tensor = self.next_type(stream)?.into_tensor()?;
        let (name, bytes) = stream.pick(&self.tables.resources, "resource")?;
        Dense::new(tensor, bytes.ok_or_else(|| missing_resource(name))?.into()).map(Attribute::Dense)
    }

    fn accuracy(&mut self, stream: &mut Stream<'t>) -> Result<Attribute<'t>> {
        let mut tolerance = || stream.bits(64).map(|bits| Attribute::Float(f64::from_bits(bits)));
        let mut fields = vec![("atol".into(), tolerance()?), ("rtol".into(), tolerance()?)];
        fields.push(("ulps".into(), Attribute::Integer(stream.signed()?)));
        fields.retain(|(_, field)| !matches!(field, Attribute::Float(0.0) | Attribute::Integer(0)));
        fields.push(("mode".into(), self.next_attribute(stream)?));
        Attribute::record("result_accuracy", fields)
    }
}

fn string<'t>(string: Result<&'t str, &'t [u8]>) -> Attribute<'t> {
    Attribute::String(string.map_or_else(|bytes| bytes, str::as_bytes).into())
}

fn case(stream: &mut Stream, cases: &[&'static str]) -> Result<Attribute<'static>> {
    stream.pick(cases, "case").map(Attribute::Case)
}

fn alias(stream: &mut Stream) -> Result<Attribute<'static>> {
    let fields = vec![
        ("output_tuple_indices".into(), Attribute::list(stream.list(Stream::signed)?)),
        ("operand_index".into(), Attribute::Integer(stream.signed()?)),
        ("operand_tuple_indices".into(), Attribute::list(stream.list(Stream::signed)?)),
    ];
    Attribute::record("output_operand_alias", fields)
}
