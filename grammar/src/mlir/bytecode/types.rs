//! The types of the `builtin` and `vhlo` dialects.

use hlolift_ir::{Error, Result};

use super::Decoder;
use super::sections::Entry;
use super::stream::Stream;
use crate::mlir::Float::*;
use crate::mlir::Signedness::{Signed, Signless, Unsigned};
use crate::mlir::types::unsupported_type;
use crate::mlir::{Float, LocationId, Scalar, Type, text};

/// The builtin types from number 21.
#[rustfmt::skip]
const SMALL_FLOATS: [Float; 12] = [
    Tf32, F8E5M2, F8E4M3, F8E4M3Fn, F8E5M2Fnuz, F8E4M3Fnuz, F8E4M3B11Fnuz, F8E3M4, F4E2M1Fn, F6E2M3Fn, F6E3M2Fn,
    F8E8M0Fnu,
];

impl<'t> Decoder<'_, 't> {
    /// The type whose number comes next.
    #[inline]
    pub fn next_type(&mut self, stream: &mut Stream) -> Result<Type> {
        let index = stream.index(self.types.len(), "type")?;
        match &self.types[index] {
            Some((decoded, extent)) => self.nesting.include(*extent).map(|()| decoded.clone()),
            None => self.decode_type(index),
        }
    }

    /// Defines the next value, with the type of that number.
    #[inline]
    pub fn define(&mut self, index: usize, location: LocationId) -> Result<()> {
        let of = match &self.types[index] {
            Some((decoded, _)) => decoded.clone(),
            None => self.decode_type(index)?,
        };
        self.definitions.define(of, location);
        Ok(())
    }

    /// Takes the number of a type if it is VHLO's `none`, which stands for an attribute that is absent.
    pub fn eat_none(&self, stream: &mut Stream) -> Result<bool> {
        const NONE: u64 = 33;
        let mut after = *stream;
        let mut entry = after.pick(&self.tables.types, "type")?;
        let is_none = entry.dialect == "vhlo" && entry.is_encoded && entry.stream.number()? == NONE;
        if is_none {
            *stream = after;
        }
        Ok(is_none)
    }

    fn decode_type(&mut self, index: usize) -> Result<Type> {
        let entry = self.tables.types[index];
        if !entry.is_encoded {
            let decoded =
                text::lone_type(entry.text()?, &mut self.nesting).map_err(|error| error.at(entry.stream.span()))?;
            return Ok(self.types[index].insert(decoded).0.clone());
        }
        let outer = self.nesting.enter()?;
        let mut stream = entry.stream;
        let decoded = match (entry.dialect, stream.number()?) {
            ("builtin", code) => self.builtin_type(&entry, code, &mut stream)?,
            ("vhlo", code) => self.vhlo_type(&entry, code, &mut stream)?,
            ("stablehlo" | "mhlo", 0) => Type::Token,
            ("quant", _) => return Err(unsupported_type("!quant.uniform")),
            (_, code) => return Err(entry.unknown("type", code)),
        };
        stream.expect_end("a type")?;
        self.types[index] = Some((decoded.clone(), self.nesting.leave(outer)?));
        Ok(decoded)
    }

    fn builtin_type(&mut self, entry: &Entry, code: u64, stream: &mut Stream<'t>) -> Result<Type> {
        match code {
            0 => {
                let both = stream.number()?;
                Type::integer([Signless, Signed, Unsigned][stream.within(both & 3, 3, "signedness")?], both >> 2)
            }
            1 => Ok(Type::Scalar(Scalar::Index)),
            2 => Ok(Type::function(self.type_list(stream)?, self.type_list(stream)?)),
            3..=6 => float([Bf16, F16, F32, F64][code as usize - 3]),
            7 => Err(unsupported_type("f80")),
            8 => Err(unsupported_type("f128")),
            9 => Type::complex(&self.next_type(stream)?),
            10 | 11 | 16 | 17 => Err(unsupported_type("memref")),
            12 => Err(unsupported_type("none")),
            13 | 14 => self.tensor(stream, code == 14),
            15 => Ok(Type::Tuple(self.type_list(stream)?.into())),
            18 => Err(unsupported_type("tensor<*>")),
            19 | 20 => Err(unsupported_type("vector")),
            21..=32 => float(SMALL_FLOATS[code as usize - 21]),
            _ => Err(entry.unknown("type", code)),
        }
    }

    fn vhlo_type(&mut self, entry: &Entry, code: u64, stream: &mut Stream<'t>) -> Result<Type> {
        match code {
            0 => Type::integer(Signless, 1),
            1 => Type::complex(&self.next_type(stream)?),
            2..=7 => float([Bf16, F16, F32, F64, F8E4M3Fn, F8E5M2][code as usize - 2]),
            8 => Ok(Type::function(self.type_list(stream)?, self.type_list(stream)?)),
            9 => Ok(Type::Scalar(Scalar::Index)),
            10..=14 => Type::integer(Signless, 4 << (code - 10)),
            15..=19 => Type::integer(Unsigned, 4 << (code - 15)),
            20 | 21 => self.tensor(stream, code == 21),
            22 => Ok(Type::Token),
            23 => Ok(Type::Tuple(self.type_list(stream)?.into())),
            24 | 30 => Err(unsupported_type("!quant.uniform")),
            25 => Err(unsupported_type("tensor<*>")),
            26 => Err(unsupported_type("!shape.witness")),
            27..=29 => float([F8E4M3Fnuz, F8E5M2Fnuz, F8E4M3B11Fnuz][code as usize - 27]),
            31 => Type::integer(Signless, 2),
            32 => Type::integer(Unsigned, 2),
            34..=40 => float([Tf32, F8E4M3, F8E3M4, F4E2M1Fn, F6E2M3Fn, F6E3M2Fn, F8E8M0Fnu][code as usize - 34]),
            41 => Err(unsupported_type("memref")),
            42 => Err(unsupported_type("!stablehlo.future")),
            _ => Err(entry.unknown("type", code)),
        }
    }

    fn type_list(&mut self, stream: &mut Stream<'t>) -> Result<Vec<Type>> {
        stream.list(|stream| self.next_type(stream))
    }

    fn tensor(&mut self, stream: &mut Stream<'t>, has_encoding: bool) -> Result<Type> {
        let mut bounds = Vec::new();
        if has_encoding {
            let mut encoding = stream.pick(&self.tables.attributes, "attribute")?;
            bounds = match (encoding.dialect, encoding.is_encoded, encoding.stream.number()?) {
                ("vhlo", true, 18) | ("stablehlo", true, 13) => encoding.stream.list(size)?,
                (dialect, ..) => {
                    return Err(Error::unsupported(format!("a tensor encoded by `{dialect}` is not supported")));
                }
            };
        }
        let sizes = stream.list(size)?;
        Type::tensor(&self.next_type(stream)?, sizes, bounds)
    }
}

fn float(float: Float) -> Result<Type> {
    Ok(Type::Scalar(Scalar::Float(float)))
}

fn size(stream: &mut Stream) -> Result<Option<usize>> {
    const DYNAMIC: i64 = i64::MIN;
    match stream.signed()? {
        DYNAMIC => Ok(None),
        size => usize::try_from(size).map(Some).map_err(|_| stream.damaged(format_args!("an axis has size {size}"))),
    }
}
