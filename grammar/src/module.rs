//! The syntax tree of a file to a module.

use hlolift_ir::{Error, Module, Result};

use crate::attributes::{Attributes, number};
use crate::computation::build_computation;
use crate::cursor::Source;
use crate::scope::Computations;
use crate::shape::Shapes;
use crate::suggest::excerpt;
use crate::syntax::{File, Header};

/// What may follow `HloModule name`, and cannot change a result.
const ANNOTATIONS: &[&str] = &[
    "entry_computation_layout",
    "is_scheduled",
    "input_output_alias",
    "buffer_donor",
    "alias_passthrough_params",
    "allow_spmd_sharding_propagation_to_parameters",
    "allow_spmd_sharding_propagation_to_output",
    "frontend_attributes",
    "origin_recovery_table",
    "debug_attributes",
    "backend_config",
];

pub fn build_module<'t>(source: Source<'t>, shapes: &Shapes<'t>, file: &File<'t>) -> Result<Module> {
    let mut module = Module::new(file.header.as_ref().map_or("module", |header| header.name));
    if let Some(header) = &file.header {
        check_header(source, header)?;
    }

    let mut computations = Computations::default();
    let mut named = file.computations.iter().filter(|computation| !computation.is_inline);
    if let Some(repeat) = named.find(|computation| !computations.declare(computation.name)) {
        let message = format!("the computation `{}` is defined twice", excerpt(repeat.name));
        return Err(source.invalid(repeat.name, message));
    }

    let mut has_entry = false;
    for computation in &file.computations {
        if has_entry && computation.is_entry {
            return Err(source.invalid(computation.name, "the module has a second `ENTRY`"));
        }
        let built = build_computation(source, shapes, &computations, &mut module, computation)?;
        let id = module.add(built);
        computations.define(computation, id);
        if !has_entry {
            module.set_entry(id);
            has_entry = computation.is_entry;
        }
    }
    Ok(module)
}

fn check_header<'t>(source: Source<'t>, header: &Header<'t>) -> Result<()> {
    let mut attributes = Attributes::new(source, "HloModule", &header.attributes);
    for key in ["replica_count", "num_partitions"] {
        if let Some(count @ 2..) = attributes.optional(key, number::<u64>)? {
            let message = format!("the module has `{key}={count}`, and hlolift runs on one device");
            return Err(Error::unsupported(message).at(attributes.text(key).map(|value| source.span(value))));
        }
    }
    attributes.finish(ANNOTATIONS)
}
