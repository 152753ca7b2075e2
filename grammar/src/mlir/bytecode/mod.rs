//! MLIR bytecode, in versions 0 to 6 of the format, with StableHLO saved as VHLO.
//!
//! `sections` finds the file's tables, and `operations` reads the ops that refer to them by number. An entry is
//! decoded when it is first used, by `attributes`, `types` or `locations`, and shared from then on. `properties` and
//! `vhlo` turn a versioned op into today's StableHLO. No count is believed beyond the bytes that are left.

mod attributes;
mod locations;
mod operations;
mod properties;
mod sections;
mod shardings;
mod stream;
mod types;
mod vhlo;

use std::ops::Range;

use hlolift_ir::{Error, ErrorKind, Result};

use self::sections::Tables;
use self::stream::Stream;
use super::definitions::Definitions;
use super::limits::{Extent, Nesting};
use super::{Attribute, LocationId, Module, Type};

pub const MAGIC: &[u8] = b"ML\xefR";

/// About what an op with one result and two operands takes.
const USUAL_OPERATION_BYTES: usize = 8;

/// The version of the format that first had each feature.
mod since {
    pub const DIALECT_VERSIONS: u64 = 1;
    pub const REGION_SECTIONS: u64 = 2;
    pub const USE_ORDERS: u64 = 3;
    pub const OPTIONAL_LOCATIONS: u64 = 4;
    pub const PROPERTIES: u64 = 5;
    pub const NEWEST: u64 = 6;
}

/// Decodes the entries of a file's tables, each once.
struct Decoder<'f, 't> {
    tables: &'f Tables<'t>,
    /// Boxed, since most attributes are locations and never come here.
    attributes: Vec<Option<Box<(Attribute<'t>, Extent)>>>,
    types: Vec<Option<(Type, Extent)>>,
    /// By the number of the attribute.
    locations: Vec<Option<LocationId>>,
    nesting: Nesting,
    definitions: Definitions<'t>,
}

/// Reads the bytecode in a part of a file.
pub fn read(file: &[u8], part: Range<usize>) -> Result<Module<'_>> {
    let tables = Tables::read(Stream::new(file, part))?;
    let decoder = Decoder {
        tables: &tables,
        attributes: vec![None; tables.attributes.len()],
        types: vec![None; tables.types.len()],
        locations: vec![None; tables.attributes.len()],
        nesting: Nesting::default(),
        definitions: Definitions::new(tables.operations.rest().len() / USUAL_OPERATION_BYTES, tables.attributes.len()),
    };
    operations::read(decoder).map_err(|error| advise(error, tables.producer))
}

/// Says what to do about a feature of a later StableHLO.
fn advise(error: Error, producer: &[u8]) -> Error {
    let (major, minor, patch) = vhlo::NEWEST;
    let version = || {
        let mut numbers = str::from_utf8(producer).ok()?.strip_prefix("StableHLO_v")?.split('.');
        let mut number = || numbers.next()?.parse::<u32>().ok();
        Some((number()?, number()?, number()?))
    };
    match error.kind == ErrorKind::Unsupported && error.help.is_none() && version() > Some(vhlo::NEWEST) {
        true => error.with_help(format!("a later StableHLO wrote this; serialise for {major}.{minor}.{patch}")),
        false => error,
    }
}
