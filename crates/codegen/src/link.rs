//! Joins functions into one block of code.
//!
//! One block takes one mapping of memory, and calls within it are near.

use std::ops::Range;

use cranelift_codegen::binemit::{Addend, CodeOffset};
use cranelift_module::{FuncId, Linkage, Module, ModuleError, ModuleReloc, ModuleRelocTarget};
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

/// The code of some functions, in order.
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

    /// Defines it in a module as one function. `locate` says where each symbol is.
    pub fn define<M: Module>(
        &self,
        module: &mut M,
        id: FuncId,
        mut locate: impl FnMut(&mut M, Symbol) -> Result<(ModuleRelocTarget, Addend)>,
    ) -> Result<()> {
        let targets = self.symbols().map(|symbol| Ok((symbol, locate(module, symbol)?)));
        let targets = targets.collect::<Result<FxHashMap<_, _>>>()?;
        let relocations = self.relocations.iter().map(|&Relocation { offset, kind, symbol, addend }| {
            let (name, start) = targets[&symbol].clone();
            ModuleReloc { offset, kind, name, addend: start + addend }
        });
        module.define_function_bytes(id, ALIGNMENT as u64, &self.bytes, &relocations.collect_vec()).map_err(refusal)
    }
}

/// Why a module did not take some code, or could not make it run.
pub(crate) fn refusal(error: ModuleError) -> Error {
    match error {
        ModuleError::Allocation { err } => {
            Error::unsupported(format!("this process has no memory for generated code: {err}"))
        }
        ModuleError::Backend(cause) => Error::unsupported(format!("this process cannot run generated code: {cause:#}")),
        cause => internal(cause),
    }
}

/// Declares any function. A module never looks at the signature of code that it gets as bytes, or of what that calls.
pub(crate) fn declare(module: &mut impl Module, name: &str, linkage: Linkage) -> Result<FuncId> {
    module.declare_function(name, linkage, &entry_signature(module.isa())).map_err(internal)
}
