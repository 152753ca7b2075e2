//! StableHLO, in each of the forms that it is saved in, to one generic form.
//!
//! [`read`] takes MLIR text, MLIR bytecode or a serialised `jax.export`. Whichever it was, the result looks
//! like what today's StableHLO prints in its *generic* form:
//!
//! - Ops have their full names, without a version: `stablehlo.add`, `func.func`, `func.return`, `builtin.module`,
//!   `chlo.top_k`, `sdy.sharding_constraint`. An `mhlo` op keeps that prefix.
//! - Properties and discardable attributes are one [`Dictionary`], under the names of the generic form.
//!   Pretty forms are desugared, and what VHLO flattens is grouped again: `dot_dimension_numbers`,
//!   `dimension_numbers`, `scatter_dimension_numbers`, `channel_handle`, `algorithm` and so on.
//! - An optional attribute, or a field of an [`Attribute::Record`], may be absent, and then has its default. Bytecode
//!   leaves out each that has its default value; text has whatever was written.
//!
//! The readers check the structure and nothing of an op's meaning: a value is defined before its use, in the same
//! block or one around it and in the same function, but an op may have any operands, attributes and regions, and a
//! block may lack its terminator. Regions nest at most [`REGION_DEPTH`] deep, and attributes and types at most
//! [`ATTRIBUTE_DEPTH`], so whatever walks them may recurse.

mod attribute;
mod bytecode;
mod definitions;
mod dense;
mod export;
mod float;
mod limits;
mod operation;
mod shared;
mod text;
mod types;

pub use attribute::{Attribute, Dictionary};
pub use dense::Dense;
pub use export::{AbstractValue, Export};
use hlolift_ir::limits::FILE_BYTES;
use hlolift_ir::{Error, Result};
pub use limits::{ATTRIBUTE_DEPTH, ATTRIBUTE_PARTS, NAME_BYTES, OPERATION_ATTRIBUTES, REGION_DEPTH};
pub use operation::{Block, Location, LocationId, Module, Operation, Value, Values};
pub use shared::{Bytes, Shared, Text};
pub use types::{Float, FunctionType, Scalar, Signedness, Tensor, Type};

/// The ways in which StableHLO is saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// MLIR text in UTF-8, pretty or generic. A span is a range of that text.
    Text,
    /// MLIR bytecode. A span is a range of bytes, and means little to the user.
    Bytecode,
    /// What `jax.export(...).serialize()` writes, with bytecode inside.
    Export,
}

impl Form {
    /// The form that the first bytes show, or `None` for anything else, such as HLO text.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            _ if bytes.starts_with(bytecode::MAGIC) => Some(Self::Bytecode),
            _ if export::is_export(bytes) => Some(Self::Export),
            _ => text::is_mlir(bytes).then_some(Self::Text),
        }
    }
}

/// What a file of StableHLO holds. It borrows strings and constants from the file's bytes.
#[derive(Debug)]
pub struct File<'t> {
    /// How it was saved.
    pub form: Form,
    /// The program.
    pub module: Module<'t>,
    /// How JAX calls it, if the form is [`Form::Export`].
    pub export: Option<Export<'t>>,
}

/// Reads StableHLO in any [`Form`]. Spans, in the result and in an error, are offsets into `bytes`.
pub fn read(bytes: &[u8]) -> Result<File<'_>> {
    if bytes.len() > FILE_BYTES {
        return Err(Error::limit(format!("the file is over the limit of {FILE_BYTES} bytes")));
    }
    let form = Form::of(bytes).unwrap_or(Form::Text);
    let (module, export) = match form {
        Form::Text => (text::read(bytes)?, None),
        Form::Bytecode => (bytecode::read(bytes, 0..bytes.len())?, None),
        Form::Export => {
            let (export, module) = export::read(bytes)?;
            (bytecode::read(bytes, module)?, Some(export))
        }
    };
    Ok(File { form, module, export })
}
