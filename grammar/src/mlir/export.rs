//! What `jax.export(...).serialize()` writes: a flatbuffer around the bytecode.

use std::ops::Range;

use flatbuffers::{Vector, Verifiable, Verifier, VerifierOptions, field_index_to_field_offset};
use hlolift_ir::limits::RANK;
use hlolift_ir::{Error, Result};

/// How JAX calls an exported module.
///
/// `main` takes, in this order: the index of the platform, if there are several; a token for each ordered effect;
/// and the [`kept`](Self::kept) inputs. It gives a token for each ordered effect, and then the outputs. It works out
/// symbolic sizes from its arguments and checks them, with `shape_assertion` custom calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Export<'t> {
    /// The name of the Python function.
    pub name: &'t str,
    /// Each array that the function takes, with its pytrees flattened.
    pub inputs: Vec<AbstractValue<'t>>,
    /// Each array that it gives.
    pub outputs: Vec<AbstractValue<'t>>,
    /// The positions in `inputs` of those that `main` takes, ascending. JAX drops the ones that are not used.
    pub kept: Vec<usize>,
    /// `cpu`, `cuda`, `tpu` and so on, in the order of the platform index. There is at least one.
    pub platforms: Vec<&'t str>,
    /// The Python type of each effect that takes a token.
    pub ordered_effects: Vec<&'t str>,
    /// Whether the user turned off the check that the platform is one of `platforms`.
    pub runs_on_any_platform: bool,
    /// The number of devices that it was exported for.
    pub devices: usize,
    /// JAX's version of the calling convention: 9 or 10, which agree on all of the above.
    pub calling_convention: u16,
}

/// The type of an input or output, as JAX sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AbstractValue<'t> {
    /// JAX's name for the element type in its schema: `f32`, `ui8`, `bool`, `f0` (float0), `key_fry`. A key has one
    /// more axis in `main`, of `ui32`.
    pub element: &'static str,
    /// Each size as JAX prints it: `3`, `b`, `2*b + 1`, `floordiv(h - 1, 2)`.
    pub sizes: Vec<&'t str>,
}

/// The places of the fields in JAX's `serialization.fbs`, which only ever adds to them.
mod field {
    pub const FUNCTION_NAME: u16 = 1;
    pub const IN_AVALS: u16 = 3;
    pub const OUT_AVALS: u16 = 5;
    pub const NR_DEVICES_SHORT: u16 = 6;
    pub const PLATFORMS: u16 = 9;
    pub const ORDERED_EFFECTS: u16 = 10;
    pub const DISABLED_CHECKS: u16 = 12;
    pub const MLIR_MODULE_SERIALIZED: u16 = 13;
    pub const CALLING_CONVENTION_VERSION: u16 = 14;
    pub const MODULE_KEPT_VAR_IDX: u16 = 15;
    pub const NR_DEVICES: u16 = 18;
    pub const UNIQUE_AVALS: u16 = 19;
    pub const IN_AVALS_IDXS: u16 = 22;
    pub const OUT_AVALS_IDXS: u16 = 23;

    pub const AVAL_SHAPE: u16 = 1;
    pub const AVAL_DTYPE: u16 = 2;
    pub const EFFECT_TYPE_NAME: u16 = 0;
    pub const CHECK_KIND: u16 = 0;
}

/// The schema's `DType`.
#[rustfmt::skip]
const ELEMENTS: [&str; 30] = [
    "bool", "i8", "i16", "i32", "i64", "ui8", "ui16", "ui32", "ui64", "f16", "f32", "f64", "c64", "c128", "bf16", "i4",
    "ui4", "f8_e4m3b11fnuz", "f8_e4m3fn", "f8_e4m3fnuz", "f8_e5m2", "f8_e5m2fnuz", "f0", "f8_e4m3", "f8_e3m4",
    "f8_e8m0fnu", "f4_e2m1fn", "key_fry", "key_rbg", "key_unsafe_rbg",
];

/// The schema's `DisabledSafetyCheckKind` for the check of the platform.
const PLATFORM_CHECK: usize = 0;

/// An export has no signature. But it is written from back to front, so the root table comes first, and the
/// offset of that is a word with zero bytes, which UTF-8 text does not begin with.
pub(super) fn is_export(bytes: &[u8]) -> bool {
    let options = VerifierOptions::default();
    let mut buffer = Buffer { bytes, verifier: Verifier::new(&options, bytes) };
    let module = buffer.follow(0).and_then(|root| buffer.field(root, field::MLIR_MODULE_SERIALIZED));
    matches!(bytes, [_, 0, 0, 0, ..]) && matches!(module, Ok(Some(_)))
}

/// Reads an export, and finds the bytecode in it.
pub(super) fn read(bytes: &[u8]) -> Result<(Export<'_>, Range<usize>)> {
    // Offsets may share what they point at, and each visit counts towards this size, which keeps the time linear.
    let max_apparent_size = bytes.len().saturating_mul(16);
    let options = VerifierOptions { max_tables: usize::MAX, max_apparent_size, ..VerifierOptions::default() };
    let buffer = &mut Buffer { bytes, verifier: Verifier::new(&options, bytes) };
    let root = buffer.follow(0)?;

    let calling_convention = buffer.number::<u16>(root, field::CALLING_CONVENTION_VERSION)? as u16;
    if !matches!(calling_convention, 9 | 10) {
        let message = format!("this export has calling convention {calling_convention}; 9 and 10 are supported");
        return Err(Error::unsupported(message).with_help("export with JAX_EXPORT_CALLING_CONVENTION_VERSION=10"));
    }
    let unique = buffer.list(root, field::UNIQUE_AVALS, Buffer::abstract_value)?;
    let mut values = |positions, listed| match buffer.numbers::<u32>(root, positions)? {
        positions if positions.is_empty() => buffer.list(root, listed, Buffer::abstract_value),
        positions => Option::from_iter(positions.iter().map(|&position| unique.get(position).cloned()))
            .ok_or_else(|| damaged("the type of an input or output is missing")),
    };
    let inputs = values(field::IN_AVALS_IDXS, field::IN_AVALS)?;
    let outputs = values(field::OUT_AVALS_IDXS, field::OUT_AVALS)?;
    let kept = buffer.numbers::<u16>(root, field::MODULE_KEPT_VAR_IDX)?;
    if !kept.is_sorted_by(|a, b| a < b) || kept.last().is_some_and(|&last| last >= inputs.len()) {
        return Err(damaged("the kept arguments are not among its inputs, in order"));
    }
    let platforms = buffer.list(root, field::PLATFORMS, Buffer::string)?;
    if platforms.is_empty() {
        return Err(damaged("it names no platform"));
    }
    let disabled =
        buffer.list(root, field::DISABLED_CHECKS, |buffer, check| buffer.number::<u8>(check, field::CHECK_KIND))?;
    let export = Export {
        name: buffer.string_field(root, field::FUNCTION_NAME)?,
        inputs,
        outputs,
        kept,
        platforms,
        ordered_effects: buffer.list(root, field::ORDERED_EFFECTS, |buffer, effect| {
            buffer.string_field(effect, field::EFFECT_TYPE_NAME)
        })?,
        runs_on_any_platform: disabled.contains(&PLATFORM_CHECK),
        devices: buffer
            .number::<u32>(root, field::NR_DEVICES)?
            .max(buffer.number::<u16>(root, field::NR_DEVICES_SHORT)?),
        calling_convention,
    };
    Ok((export, buffer.vector::<u8>(root, field::MLIR_MODULE_SERIALIZED)?))
}

/// A flatbuffer, in which a table, a vector or a string is known by its position. Each is verified as it is reached,
/// so reading needs no `unsafe`, and the shardings, pytrees and gradients that are never reached cost nothing.
struct Buffer<'o, 't> {
    bytes: &'t [u8],
    verifier: Verifier<'o, 't>,
}

impl<'t> Buffer<'_, 't> {
    fn abstract_value(&mut self, table: usize) -> Result<AbstractValue<'t>> {
        let code = self.number::<u8>(table, field::AVAL_DTYPE)?;
        let unknown = || Error::unsupported(format!("this export has an unknown element type (number {code})"));
        let element = ELEMENTS.get(code).ok_or_else(unknown)?;
        match self.list(table, field::AVAL_SHAPE, Self::string)? {
            sizes if sizes.len() <= RANK => Ok(AbstractValue { element, sizes }),
            sizes => Err(Error::limit(format!("an array of {} axes is over the limit of {RANK}", sizes.len()))),
        }
    }

    fn follow(&mut self, offset: usize) -> Result<usize> {
        Ok(offset.saturating_add(self.verifier.get_uoffset(offset).map_err(damaged)? as usize))
    }

    fn field(&mut self, table: usize, field: u16) -> Result<Option<usize>> {
        let mut table = self.verifier.visit_table(table).map_err(damaged)?;
        let position = table.deref(field_index_to_field_offset(field));
        table.finish();
        position.map_err(damaged)
    }

    /// An unsigned field, which is 0 if it is absent.
    fn number<T>(&mut self, table: usize, field: u16) -> Result<usize> {
        let Some(position) = self.field(table, field)? else { return Ok(0) };
        self.verifier.in_buffer::<T>(position).map_err(damaged)?;
        Ok(little_endian(&self.bytes[position..][..size_of::<T>()]))
    }

    /// The bytes of a vector's elements.
    fn vector<T: 't>(&mut self, table: usize, field: u16) -> Result<Range<usize>>
    where
        Vector<'t, T>: Verifiable,
    {
        let Some(offset) = self.field(table, field)? else { return Ok(0..0) };
        let vector = self.follow(offset)?;
        Vector::<T>::run_verifier(&mut self.verifier, vector).map_err(damaged)?;
        Ok(self.elements(vector, size_of::<T>()))
    }

    /// The bytes that follow the length of a verified vector or string.
    fn elements(&self, vector: usize, width: usize) -> Range<usize> {
        let start = vector + size_of::<u32>();
        start..start + little_endian(&self.bytes[vector..start]) * width
    }

    fn numbers<T: 't>(&mut self, table: usize, field: u16) -> Result<Vec<usize>>
    where
        Vector<'t, T>: Verifiable,
    {
        Ok(self.bytes[self.vector::<T>(table, field)?].chunks(size_of::<T>()).map(little_endian).collect())
    }

    /// A vector of tables or strings.
    fn list<T>(&mut self, table: usize, field: u16, item: fn(&mut Self, usize) -> Result<T>) -> Result<Vec<T>> {
        let offsets = self.vector::<u32>(table, field)?.step_by(size_of::<u32>());
        offsets.map(|offset| self.follow(offset).and_then(|position| item(self, position))).collect()
    }

    fn string(&mut self, position: usize) -> Result<&'t str> {
        <&str>::run_verifier(&mut self.verifier, position).map_err(damaged)?;
        str::from_utf8(&self.bytes[self.elements(position, 1)]).map_err(damaged)
    }

    fn string_field(&mut self, table: usize, field: u16) -> Result<&'t str> {
        let Some(offset) = self.field(table, field)? else { return Ok("") };
        self.follow(offset).and_then(|position| self.string(position))
    }
}

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
}

fn damaged(cause: impl ToString) -> Error {
    let cause = cause.to_string();
    Error::invalid(format!("this `jax.export` is damaged or cut short: {}", cause.trim_end().trim_end_matches('.')))
}
