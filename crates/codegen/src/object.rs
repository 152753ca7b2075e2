//! Code in an object file.

use cranelift_module::{DataDescription, Linkage, Module, default_libcall_names};
use cranelift_object::{ObjectBuilder, ObjectModule};
use hlolift_ir::Result;
use hlolift_loops::Program;

use crate::compile::compile;
use crate::link::Image;
use crate::target::{Destination, Target};
use crate::{Options, internal};

/// An object file that defines `symbol` as the program's entry, and imports the routines that it calls.
pub fn object(program: &Program, options: &Options, symbol: &str) -> Result<Vec<u8>> {
    let target = Target::new(options, Destination::Object)?;
    let image = Image::new(compile(program, &target, options.threads)?)?;
    let builder = ObjectBuilder::new(target.isa().clone(), symbol, default_libcall_names()).map_err(internal)?;
    let mut module = ObjectModule::new(builder);
    image.define(&mut module, symbol, Linkage::Export, |module, position| {
        let mut data = DataDescription::new();
        data.define(program.constants[position].bytes().into());
        data.set_align(64);
        let id = module.declare_anonymous_data(false, false).map_err(internal)?;
        module.define_data(id, &data).map_err(internal)?;
        Ok(id)
    })?;
    module.finish().emit().map_err(internal)
}
