//! Code in an object file.

use cranelift_module::{DataDescription, DataId, Linkage, Module, default_libcall_names};
use cranelift_object::{ObjectBuilder, ObjectModule};
use hlolift_ir::Result;
use hlolift_loops::Program;

use crate::compile::compile;
use crate::link::Image;
use crate::target::{Destination, Target};
use crate::{Options, internal};

/// An object file that defines `NAME_entry` as the program's entry and `NAME_description` as the given bytes, and
/// imports the routines that it calls.
///
/// The symbols are hidden, because functions reach one another by their distance from the entry: a dynamic linker
/// must not put another in its place.
pub fn object(program: &Program, options: &Options, name: &str, description: Vec<u8>) -> Result<Vec<u8>> {
    let target = Target::new(options, Destination::Object)?;
    let image = Image::new(compile(program, &target, options.threads)?)?;
    let builder = ObjectBuilder::new(target.isa().clone(), name, default_libcall_names()).map_err(internal)?;
    let mut module = ObjectModule::new(builder);
    image.define(&mut module, &format!("{name}_entry"), Linkage::Hidden, |module, position| {
        let bytes = program.constants[position].bytes().into();
        constant(module, &format!("{name}_constant{position}"), Linkage::Local, bytes)
    })?;
    constant(&mut module, &format!("{name}_description"), Linkage::Hidden, description)?;
    module.finish().emit().map_err(internal)
}

fn constant(module: &mut ObjectModule, name: &str, linkage: Linkage, bytes: Vec<u8>) -> Result<DataId> {
    let mut data = DataDescription::new();
    data.define(bytes.into());
    data.set_align(64);
    let id = module.declare_data(name, linkage, false, false).map_err(internal)?;
    module.define_data(id, &data).map_err(internal)?;
    Ok(id)
}
