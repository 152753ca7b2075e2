//! The attributes of an op, from its properties and its dictionary.
//!
//! Properties are saved without their names, in the alphabetical order of those. So reading them takes a table of
//! each op's names: VHLO's are in `vhlo`, and here are those of the dialects that may be mixed with it.

use hlolift_ir::{Error, Result};

use super::sections::OperationName;
use super::{Decoder, vhlo};
use crate::mlir::attribute::Entry;
use crate::mlir::limits::check_attribute_count;
use crate::mlir::{Attribute, Dictionary, Text};

/// What all the ops of one name have in common.
pub struct Kind<'t> {
    /// The name in today's StableHLO.
    pub name: Text<'t>,
    pub role: Role,
    saved: OperationName<'t>,
    /// For an op of VHLO, the names of its properties in order.
    properties: Vec<&'static str>,
}

/// The ops that the reader itself must know.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Function,
    /// VHLO has one op for `func.return` and `stablehlo.return`.
    Return,
    /// Between a type of VHLO and the same type as another dialect has it.
    Cast,
    Other,
}

impl<'t> Kind<'t> {
    pub fn new(saved: OperationName<'t>) -> Result<Self> {
        let (name, properties) = match saved.dialect {
            "vhlo" => vhlo::describe(saved.name)?,
            "stablehlo" => {
                let message = "this bytecode holds StableHLO itself, whose encoding changes from release to release";
                let help = "save it as text, or as a portable artifact with `stablehlo.serialize_portable_artifact`";
                return Err(Error::unsupported(message).with_help(help));
            }
            dialect => (format!("{dialect}.{}", saved.name), Vec::new()),
        };
        let role = match &*name {
            "func.func" => Role::Function,
            "stablehlo.return" => Role::Return,
            "builtin.unrealized_conversion_cast" => Role::Cast,
            _ => Role::Other,
        };
        Ok(Self { name: name.into(), role, saved, properties })
    }
}

/// The properties that an op of another dialect has had, with `?` after each that is optional. These dialects
/// promise no order, but their releases differ in the number of properties.
fn layouts(name: &str) -> &'static [&'static str] {
    match name {
        "builtin.module" => &["sym_name? sym_visibility?", "sym_name? sym_visibility? dlti?"],
        "func.func" => &[
            "arg_attrs? function_type res_attrs? sym_name sym_visibility?",
            "arg_attrs? function_type no_inline? res_attrs? sym_name sym_visibility?",
            "arg_attrs? function_type no_inline? res_attrs? sym_name sym_visibility? dlti?",
        ],
        "func.call" => &["callee", "callee no_inline?", "arg_attrs? callee no_inline? res_attrs?"],
        "chlo.constant" | "chlo.constant_like" | "sdy.constant" => &["value"],
        "chlo.top_k" => &["k", "is_stable? k"],
        "chlo.ragged_dot" => &["precision_config? ragged_dot_dimension_numbers"],
        "chlo.broadcast_compare" => &["broadcast_dimensions? compare_type? comparison_direction"],
        _ if name.starts_with("chlo.broadcast_") => &["broadcast_dimensions?"],
        "mhlo.topk" => &["k largest?", "is_stable? k largest?"],
        "mhlo.acos" | "mhlo.acosh" | "mhlo.asin" | "mhlo.asinh" | "mhlo.atanh" | "mhlo.cosh" | "mhlo.erf"
        | "mhlo.sinh" | "mhlo.tan" => &["result_accuracy?"],
        "sdy.mesh" => &["mesh sym_name"],
        "sdy.sharding_constraint" | "sdy.reshard" => &["sharding"],
        "sdy.data_flow_edge" => &["sharding?"],
        "sdy.sharding_group" => &["group_id"],
        "sdy.propagation_barrier" => &["allowed_direction"],
        "sdy.manual_computation" => &["in_shardings manual_axes out_shardings"],
        "sdy.named_computation" => &["in_shardings? name out_shardings?"],
        "sdy.all_gather" => &["gathering_axes out_sharding"],
        "sdy.all_slice" => &["out_sharding slicing_axes"],
        "sdy.all_to_all" => &["out_sharding params"],
        "sdy.collective_permute" => &["out_sharding"],
        "sdy.all_reduce" => &["out_sharding reduction_axes", "out_sharding reduction_axes reduction_op?"],
        "sdy.reduce_scatter" => &["out_sharding reduce_scatter_axes", "out_sharding reduce_scatter_axes reduction_op?"],
        "sdy.sharded_to_unreduced" | "sdy.replicated_to_unreduced" => &["axes out_sharding"],
        _ => &[],
    }
}

impl<'t> Decoder<'_, 't> {
    /// All the attributes of an op, from the numbers of its dictionary and its properties.
    pub fn operation_attributes(
        &mut self,
        kind: &Kind<'t>,
        dictionary: Option<usize>,
        properties: Option<usize>,
    ) -> Result<Dictionary<'t>> {
        let mut entries = Vec::with_capacity(kind.properties.len());
        if let Some(index) = dictionary {
            self.add_dictionary(index, &mut entries)?;
        }
        if let Some(index) = properties {
            self.add_properties(kind, index, &mut entries)?;
        }
        if kind.saved.dialect == "vhlo" {
            vhlo::upgrade(&kind.name, &kind.properties, &mut entries)?;
        }
        check_attribute_count(entries.len())?;
        Dictionary::new(entries)
    }

    fn add_dictionary(&mut self, index: usize, entries: &mut Vec<Entry<'t>>) -> Result<()> {
        let Attribute::Dictionary(dictionary) = self.attribute_at(index)? else {
            return Err(self.tables.attributes[index].stream.damaged("the attributes of an op are not a dictionary"));
        };
        check_attribute_count(dictionary.entries().len())?;
        entries.extend_from_slice(dictionary.entries());
        Ok(())
    }

    fn add_properties(&mut self, kind: &Kind<'t>, index: usize, entries: &mut Vec<Entry<'t>>) -> Result<()> {
        let mut stream = self.tables.properties[index];
        if !kind.saved.is_registered {
            let index = stream.index(self.attributes.len(), "attribute")?;
            self.add_dictionary(index, entries)?;
        } else if kind.saved.dialect == "vhlo" {
            for &name in &kind.properties {
                entries.push((name.into(), self.next_attribute(&mut stream)?));
            }
        } else {
            let fits = |layout: &&&str| {
                let mut stream = stream;
                layout.split(' ').all(|_| stream.number().is_ok()) && stream.is_empty()
            };
            let unknown = || Error::unsupported(format!("`{}` is not supported in bytecode", kind.name));
            for name in layouts(&kind.name).iter().find(fits).ok_or_else(unknown)?.split(' ') {
                if let (index, true) = stream.flagged_if(name.ends_with('?'), true)? {
                    let index = stream.within(index, self.attributes.len(), "attribute")?;
                    entries.push((name.trim_end_matches('?').into(), self.attribute_at(index)?));
                }
            }
        }
        stream.expect_end("a list of properties")
    }
}
