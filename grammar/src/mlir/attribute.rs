//! Attributes: what an op knows without running.

use std::rc::Rc;

use super::{Bytes, Dense, Text, Type};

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
    /// `{key = value}`.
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
    /// | `mesh` (of `sdy`) | the size of each axis, under its name |
    Record(&'t str, Dictionary<'t>),
    /// One whose contents cannot change a result on one device, such as a sharding of `sdy`, or that belongs to a
    /// dialect that is not known here. This is its dialect.
    Opaque(&'t str),
}

/// Attributes by name, in the order of their names. Clones share the data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dictionary<'t>(Option<Rc<[(Text<'t>, Attribute<'t>)]>>);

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
}

impl<'t> Dictionary<'t> {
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

impl<'t> FromIterator<(Text<'t>, Attribute<'t>)> for Dictionary<'t> {
    fn from_iter<I: IntoIterator<Item = (Text<'t>, Attribute<'t>)>>(entries: I) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by(|(a, _), (b, _)| (**a).cmp(b));
        Self((!entries.is_empty()).then(|| entries.into()))
    }
}
