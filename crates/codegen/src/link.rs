//! Joins the functions of a program into one block of code, which starts with the entry.
//!
//! One block takes one mapping of memory, and calls within it are near.

use std::ops::Range;

use cranelift_codegen::binemit::{Addend, CodeOffset};
use cranelift_module::{DataId, FuncId, Linkage, Module, ModuleReloc, ModuleRelocTarget};
use hlolift_ir::{Error, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::compile::{Compiled, Relocation, Symbol};
use crate::internal;
use crate::translate::entry_signature;

/// Each function starts a cache line, so its speed does not depend on the functions before it.
const ALIGNMENT: usize = 64;

/// How far a near call reaches on AArch64, where that is least.
const MOST_BYTES: usize = 128 << 20;

/// The code of a whole program.
pub(crate) struct Image {
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
    /// Where each function is.
    pub places: Vec<Range<usize>>,
}

impl Image {
    pub fn new(functions: Vec<Compiled>) -> Result<Self> {
        let length = functions.iter().map(|function| function.bytes.len().next_multiple_of(ALIGNMENT)).sum();
        if length > MOST_BYTES {
            return Err(Error::limit(format!("the program takes {length} bytes of code; the limit is {MOST_BYTES}")));
        }
        let mut image = Self { bytes: Vec::with_capacity(length), relocations: Vec::new(), places: Vec::new() };
        for Compiled { bytes, relocations, .. } in functions {
            let start = image.bytes.len().next_multiple_of(ALIGNMENT);
            image.bytes.resize(start, 0);
            image.bytes.extend(bytes);
            image.places.push(start..image.bytes.len());
            let moved = |it: Relocation| Relocation { offset: it.offset + start as CodeOffset, ..it };
            image.relocations.extend(relocations.into_iter().map(moved));
        }
        Ok(image)
    }

    /// The symbols that it refers to, each once.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.relocations.iter().map(|relocation| relocation.symbol).unique()
    }

    /// Defines it in a module as the function `name`. `constant` declares one of the program's constants.
    pub fn define<M: Module>(
        &self,
        module: &mut M,
        name: &str,
        linkage: Linkage,
        mut constant: impl FnMut(&mut M, usize) -> Result<DataId>,
    ) -> Result<FuncId> {
        // A module never looks at the signature of code that it is given as bytes, or of what that calls.
        let signature = entry_signature(module.isa());
        let image = module.declare_function(name, linkage, &signature).map_err(internal)?;
        let mut targets = FxHashMap::default();
        for symbol in self.symbols() {
            let target: (ModuleRelocTarget, Addend) = match symbol {
                Symbol::Function(id) => (image.into(), self.places[id.position()].start as Addend),
                Symbol::Routine(routine) => {
                    let id = module.declare_function(&routine.symbol(), Linkage::Import, &signature);
                    (id.map_err(internal)?.into(), 0)
                }
                Symbol::Constant(position) => (constant(module, position)?.into(), 0),
            };
            targets.insert(symbol, target);
        }
        let relocations = self.relocations.iter().map(|&Relocation { offset, kind, symbol, addend }| {
            let (name, start) = targets[&symbol].clone();
            ModuleReloc { offset, kind, name, addend: start + addend }
        });
        module
            .define_function_bytes(image, ALIGNMENT as u64, &self.bytes, &relocations.collect_vec())
            .map_err(internal)?;
        Ok(image)
    }
}
