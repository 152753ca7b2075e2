//! Code in an object file.

use cranelift_module::{DataDescription, DataId, Linkage, Module, default_libcall_names};
use cranelift_object::{ObjectBuilder, ObjectModule};
use hlolift_ir::Result;
use hlolift_loops::{FunctionId, Program};
use rustc_hash::FxHashMap;

use crate::compile::{Symbol, compile};
use crate::isa::{Destination, Isa};
use crate::link::{Image, declare};
use crate::{Options, internal};

/// An object file that defines `NAME_entry` as the program's entry and `NAME_description` as the given bytes, and
/// imports the routines that it calls.
///
/// Each function is a symbol of its own, since code that can move finds a task by an entry of the linker's table.
pub fn object(program: &Program, options: &Options, name: &str, description: Vec<u8>) -> Result<Vec<u8>> {
    let isa = Isa::new(options, Destination::Object)?;

    let builder = ObjectBuilder::new(isa.cranelift().clone(), name, default_libcall_names()).map_err(internal)?;
    let mut module = ObjectModule::new(builder);
    let function = |module: &mut ObjectModule, id| match id {
        FunctionId::ENTRY => declare(module, &format!("{name}_entry"), Linkage::Hidden),
        _ => declare(module, &format!("{name}_{id}"), Linkage::Local),
    };
    let mut constants = FxHashMap::default();
    for compiled in compile(program, &isa, options.threads)? {
        let id = function(&mut module, compiled.id)?;
        Image::new(vec![compiled])?.define(&mut module, id, |module, symbol| {
            let isa = match symbol {
                Symbol::Function(callee) => function(module, callee)?.into(),
                Symbol::Routine(routine) => declare(module, &routine.symbol(), Linkage::Import)?.into(),
                Symbol::Constant(it) => {
                    let bytes = || program.constants[it].bytes().into();
                    let define = || constant(module, &format!("{name}_constant{it}"), Linkage::Local, bytes());
                    constants.entry(it).or_insert_with(define).clone()?.into()
                }
            };
            Ok((isa, 0))
        })?;
    }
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
