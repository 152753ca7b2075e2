//! StableHLO's generic form to the graph.
//!
//! `entry` sees to the way in which `main` is called, `body` turns functions and regions into computations, and
//! `ops/` has a table for each family of ops. Only what `main` reaches is imported, so a decomposition that is not
//! needed, or a branch for another platform, may hold anything.

mod body;
mod entry;
mod fields;
mod formula;
mod mesh;
mod names;
mod ops;
mod placement;
mod regions;
mod site;
mod types;

use std::sync::Arc;

use hlolift_ir::{ComputationId, Error, Module, Result};
use rustc_hash::FxHashMap;

use self::mesh::MOST_DEVICES;
use self::types::Types;
use crate::mlir::{self, Attribute, File, Operation};
use crate::origins::Origins;
use crate::suggest::excerpt;
use crate::{Donation, Program};

/// What the computations of one module share.
struct Importer<'f> {
    source: &'f mlir::Module<'f>,
    functions: FxHashMap<&'f str, &'f Operation<'f>>,
    /// The functions so far, by name and by whether they know the platform. One that is not finished has no id.
    imported: FxHashMap<(&'f str, bool), Option<ComputationId>>,
    types: Types<'f>,
    /// The names of instructions, of which there are few.
    names: FxHashMap<&'f str, Arc<str>>,
    /// How many calls and regions are open.
    depth: usize,
    /// The CPU's place among the platforms of an export that has several.
    platform: Option<i64>,
    /// Over how many devices the arrays are spread. Outside of a manual computation each is whole.
    partitions: usize,
}

/// Imports and verifies a program.
pub fn import(file: &File) -> Result<Program> {
    let origins = Origins::of(&file.module);
    match build(file) {
        Ok((module, donations)) => Ok(Program { module, origins, result_names: result_names(&file.module), donations }),
        Err(error) => Err(origins.cite(error)),
    }
}

fn result_names(module: &mlir::Module) -> Vec<String> {
    let main = module.operations().iter().find(|function| symbol(function) == Some("main"));
    let Some(Attribute::Array(all)) = main.and_then(|main| main.attributes.get("res_attrs")) else { return Vec::new() };
    let name = |attributes: &Attribute| match attributes {
        Attribute::Dictionary(it) => {
            it.get("jax.result_info").and_then(Attribute::string).unwrap_or_default().to_owned()
        }
        _ => String::new(),
    };
    all.iter().map(name).collect()
}

fn build(file: &File) -> Result<(Module, Vec<Donation>)> {
    let (source, root) = (&file.module, &file.module.root);
    let count = |key| root.attributes.get(key).and_then(Attribute::integer).map_or(1, |count| count.max(1) as usize);
    if let replicas @ 2.. = count("mhlo.num_replicas") {
        let message = format!("the module has {replicas} replicas, and hlolift runs on one device");
        return Err(Error::unsupported(message).at(root.span));
    }
    let partitions = count("mhlo.num_partitions");
    if partitions > MOST_DEVICES {
        return Err(
            Error::limit(format!("the module has {partitions} partitions: the limit is {MOST_DEVICES}")).at(root.span)
        );
    }
    let mut functions = FxHashMap::default();
    for function in source.operations().iter().filter(|operation| &*operation.name == "func.func") {
        let name = symbol(function).ok_or_else(|| Error::invalid("a function needs a `sym_name`").at(function.span))?;
        if functions.insert(name, function).is_some() {
            return Err(Error::invalid(format!("the function `{}` is defined twice", excerpt(name))).at(function.span));
        }
    }
    let mut importer = Importer {
        source,
        functions,
        imported: FxHashMap::default(),
        types: Types::default(),
        names: FxHashMap::default(),
        depth: 0,
        platform: None,
        partitions,
    };
    let mut module = Module::new(symbol(root).unwrap_or("module"));
    let donations = importer.entry(&mut module, file.export.as_ref())?;
    hlolift_ir::verify_built(&module)?;
    Ok((module, donations))
}

/// The name of a function or a module.
fn symbol<'f>(operation: &'f Operation) -> Option<&'f str> {
    operation.attributes.get("sym_name")?.string()
}

/// Visits each op of a list, and each op in their regions.
pub fn walk<'f>(operations: &'f [Operation<'f>], visit: &mut impl FnMut(&'f Operation<'f>)) {
    for operation in operations {
        visit(operation);
        operation.regions.iter().for_each(|region| walk(&region.operations, visit));
    }
}
