//! Attributes: what an op knows without running.

use std::rc::Rc;

use hlolift_ir::{Error, Result};
use itertools::Itertools;

use super::{Bytes, Dense, NAME_BYTES, Scalar, Text, Type};
use crate::suggest::excerpt;

/// The value of an attribute. Clones share the data.
#[derive(Clone, Debug, PartialEq)]
pub enum Attribute<'t> {
    /// A key without a value, such as `use_global_device_ids`.
    Unit,
    /// `true`, or `1 : i1`.
    Boolean(bool),
    /// `3 : i32`, without its type. A `ui64` keeps its bits. An enum that prints as a number, as `api_version`
    /// does, is that number.
    Integer(i64),
    /// `1.0e-3 : f32`, rounded to its type.
    Float(f64),
    /// `"text"`, which need not be UTF-8. Also the symbol `@text`, since VHLO does not tell the two apart: a
    /// `callee`, a `decomposition`, each of `called_computations`.
    String(Bytes<'t>),
    /// The case of an enum: `GE` for `#stablehlo<comparison_direction GE>`.
    Case(&'t str),
    /// A type, such as a `function_type`.
    Type(Type),
    /// `[a, b]`.
    Array(Rc<[Attribute<'t>]>),
    /// `{key = value}`. Also a `block_scaling_config` or `sparsity_config`, and the `lhs` and `rhs` in one.
    Dictionary(Dictionary<'t>),
    /// `dense<...>` and `dense_resource<...>`. Also `array<i64: 1, 2>`, as an array of rank 1: neither VHLO nor older
    /// text tells the two apart. Read a list of numbers with [`Attribute::integers`].
    Dense(Dense<'t>),
    /// A dialect's attribute with named fields, under its name without the dialect. A list of numbers in one is read
    /// with [`Attribute::integers`], and is absent if it is empty.
    ///
    /// | name | fields |
    /// | --- | --- |
    /// | `dot`, `gather`, `scatter`, `ragged_dot`, `dot_algorithm`, `output_operand_alias` | as they print |
    /// | `channel_handle` | `handle`, `type` |
    /// | `result_accuracy` | `atol`, `rtol`, `ulps`, `mode` |
    /// | `conv` | `input_batch_dimension`, `input_feature_dimension`, `input_spatial_dimensions`, `kernel_input_feature_dimension`, `kernel_output_feature_dimension`, `kernel_spatial_dimensions`, `output_batch_dimension`, `output_feature_dimension`, `output_spatial_dimensions` |
    /// | `mesh` | `axes`, each an `axis` with a `name` and a `size`; `device_ids` |
    /// | `sharding` | `mesh` or its name; `dimensions`, each a list of the names of axes; `unreduced` |
    /// | `mesh_axes`, for replica groups | `mesh` or its name; the names of `axes` |
    Record(&'t str, Dictionary<'t>),
    /// One whose contents cannot change a result on one device, such as a sharding rule of `sdy`, or that belongs to a
    /// dialect that is not known here. This is its dialect.
    Opaque(&'t str),
}

/// Attributes by name, in the order of their names. Clones share the data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dictionary<'t>(Option<Rc<[Entry<'t>]>>, NumberTypes<'t>);

pub(super) type Entry<'t> = (Text<'t>, Attribute<'t>);

/// In the order of their names. They make no difference between dictionaries.
#[derive(Clone, Debug, Default)]
struct NumberTypes<'t>(Option<Rc<[(&'t str, Scalar)]>>);

impl PartialEq for NumberTypes<'_> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<'t> Attribute<'t> {
    /// An [`Attribute::Boolean`].
    pub fn boolean(&self) -> Option<bool> {
        if let Self::Boolean(value) = *self { Some(value) } else { None }
    }

    /// An [`Attribute::Integer`].
    pub fn integer(&self) -> Option<i64> {
        if let Self::Integer(value) = *self { Some(value) } else { None }
    }

    /// An [`Attribute::String`] that is UTF-8.
    pub fn string(&self) -> Option<&str> {
        if let Self::String(bytes) = self { str::from_utf8(bytes).ok() } else { None }
    }

    /// A list of integers or booleans (as 0 and 1), however it was written. A matrix, such as `padding`, comes row
    /// by row. A splat of more than 65536 elements is not a list.
    pub fn integers(&self) -> Option<Vec<i64>> {
        match self {
            Self::Dense(dense) => dense.integers(),
            Self::Array(items) => items.iter().map(|item| item.integer().or(item.boolean().map(i64::from))).collect(),
            _ => None,
        }
    }

    pub(super) fn list(values: impl IntoIterator<Item = i64>) -> Self {
        Self::Array(values.into_iter().map(Self::Integer).collect())
    }

    /// An [`Attribute::Record`] of the fields that are not empty lists.
    pub(super) fn record(name: &'t str, mut fields: Vec<Entry<'t>>) -> Result<Self> {
        fields.retain(|(_, field)| !field.is_empty());
        Ok(Self::Record(name, Dictionary::new(fields)?))
    }

    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::String(bytes) => bytes.is_empty(),
            Self::Array(items) => items.is_empty(),
            Self::Dictionary(dictionary) => dictionary.entries().is_empty(),
            Self::Dense(dense) => dense.count() == 0,
            _ => false,
        }
    }
}

impl<'t> Dictionary<'t> {
    pub(super) fn new(mut entries: Vec<Entry<'t>>) -> Result<Self> {
        if entries.iter().any(|(name, _)| name.len() > NAME_BYTES) {
            return Err(Error::limit(format!("the name of an attribute is over the limit of {NAME_BYTES} bytes")));
        }
        entries.sort_unstable_by(|(a, _), (b, _)| (**a).cmp(b));
        match entries.iter().tuple_windows().find(|((a, _), (b, _))| a == b) {
            Some(((name, _), _)) => Err(Error::invalid(format!("the attribute `{}` is given twice", excerpt(name)))),
            None => Ok(Self((!entries.is_empty()).then(|| entries.into()), NumberTypes::default())),
        }
    }

    /// Notes the types of its numbers.
    pub(super) fn with_types(self, types: Vec<(&'t str, Scalar)>) -> Self {
        Self(self.0, NumberTypes((!types.is_empty()).then(|| types.into())))
    }

    /// The type of the number of that name, which a foreign function tells apart. Only bytecode gives it.
    pub fn type_of(&self, name: &str) -> Option<Scalar> {
        let types = self.1.0.as_deref()?;
        types.binary_search_by_key(&name, |(key, _)| key).ok().map(|position| types[position].1)
    }

    /// The attribute of that name.
    pub fn get(&self, name: &str) -> Option<&Attribute<'t>> {
        let entries = self.entries();
        entries.binary_search_by(|(key, _)| (**key).cmp(name)).ok().map(|position| &entries[position].1)
    }

    /// Each name and its attribute.
    pub fn entries(&self) -> &[(Text<'t>, Attribute<'t>)] {
        self.0.as_deref().unwrap_or_default()
    }
}
