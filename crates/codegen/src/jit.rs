//! Code in this process's memory.

use std::fmt;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::mem::ManuallyDrop;

use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module, default_libcall_names};
use hlolift_ir::{Error, Literal, Result};
use hlolift_loops::Program;
use hlolift_runtime::abi::Entry;

use crate::compile::{Symbol, compile};
use crate::isa::{Destination, Isa};
use crate::link::{Image, declare, refusal};
use crate::{Options, Platform, internal};

/// A program that is ready to run. Dropping it frees its memory.
pub struct Code {
    entry: Entry,
    _memory: Memory,
    /// The code reads these where they are.
    _constants: Vec<Literal>,
}

impl Code {
    /// The function to call, which is valid as long as this is.
    #[inline]
    pub fn entry(&self) -> Entry {
        self.entry
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Code").field(&self.entry).finish()
    }
}

/// A module that gives its memory back; by itself it would leak it.
struct Memory(ManuallyDrop<JITModule>);

// SAFETY: nothing reaches the module through a shared reference.
unsafe impl Sync for Memory {}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the module is not used again, and its entry is valid only as long as the `Code`.
        unsafe { ManuallyDrop::take(&mut self.0).free_memory() }
    }
}

/// Compiles a program for this machine.
pub fn jit(program: &Program, options: &Options) -> Result<Code> {
    assert!(
        options.platform == Platform::default() && options.cpu == options.cpu.capped(),
        "this machine runs the code"
    );
    let isa = Isa::new(options, Destination::Memory)?;
    let image = Image::new(compile(program, &isa, options.threads)?)?;
    let constant_name = |position| format!("constant{position}");

    let mut builder = JITBuilder::with_isa(isa.cranelift().clone(), default_libcall_names());
    #[cfg(target_os = "macos")]
    builder.memory_provider(Box::<crate::macos::Pages>::default());
    for symbol in image.symbols() {
        match symbol {
            Symbol::Function(_) => continue,
            Symbol::Routine(routine) if routine.address().is_null() => {
                return Err(Error::unsupported(format!("this build lacks the routine `{}`", routine.symbol())));
            }
            Symbol::Routine(routine) => builder.symbol(routine.symbol(), routine.address()),
            Symbol::Constant(it) => builder.symbol(constant_name(it), program.constants[it].bytes().as_ptr()),
        };
    }
    let mut memory = Memory(ManuallyDrop::new(JITModule::new(builder)));
    let id = declare(&mut *memory.0, "entry", Linkage::Local)?;
    image.define(&mut *memory.0, id, |module, symbol| match symbol {
        Symbol::Function(function) => Ok((id.into(), image.places[function.position()].start as i64)),
        Symbol::Routine(routine) => Ok((declare(module, &routine.symbol(), Linkage::Import)?.into(), 0)),
        Symbol::Constant(it) => {
            Ok((module.declare_data(&constant_name(it), Linkage::Import, false, false).map_err(internal)?.into(), 0))
        }
    })?;
    memory.0.finalize_definitions().map_err(refusal)?;
    let start = memory.0.get_finalized_function(id);
    if options.perf_map {
        write_perf_map(program, &image, start.addr())
            .map_err(|cause| Error::unsupported(format!("cannot write the map for `perf`: {cause}")))?;
    }
    // SAFETY: the image starts with the entry function, which was compiled with this signature.
    let entry = unsafe { std::mem::transmute::<*const u8, Entry>(start) };
    Ok(Code { entry, _memory: memory, _constants: program.constants.clone() })
}

fn write_perf_map(program: &Program, image: &Image, start: usize) -> io::Result<()> {
    let lines = program.functions().zip(&image.places).map(|(id, place)| {
        format!("{:x} {:x} {} ({id})\n", start + place.start, place.len(), program[id].name.escape_debug())
    });
    let mut map = OpenOptions::new().create(true).append(true).open(format!("/tmp/perf-{}.map", std::process::id()))?;
    map.write_all(lines.collect::<String>().as_bytes())
}
