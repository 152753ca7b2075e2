//! The stack for work that recurses once for each level of a module's computations.
//!
//! One level of a reducer takes tens of kilobytes, so the deepest module would not fit the megabyte that a host is
//! asked for. A deep one gets a stack of its own, on the same thread.

use std::collections::HashMap;

use corosensei::stack::DefaultStack;

use crate::{Error, Result, ir};

/// So many levels fit the host's stack.
const SHALLOW: usize = 8;
/// Several times what a level takes in an unoptimised build. Only the pages that are touched take memory.
const LEVEL_BYTES: usize = 256 << 10;

/// The stack that one module needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stack {
    depth: usize,
}

impl Stack {
    pub fn of(module: &ir::Module) -> Self {
        if module.iter().len() <= SHALLOW {
            return Self { depth: module.iter().len() };
        }
        let mut depths = HashMap::new();
        for id in module.callees_first().unwrap_or_default() {
            let callees = module[id].iter().flat_map(|(_, instruction)| instruction.op.computations());
            depths.insert(id, 1 + callees.map(|callee| depths[&callee]).max().unwrap_or(0));
        }
        Self { depth: depths.into_values().max().unwrap_or(0) }
    }

    pub fn run<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.depth <= SHALLOW {
            return work();
        }
        let bytes = self.depth * LEVEL_BYTES;
        corosensei::on_stack(DefaultStack::new(bytes).map_err(|_| Error::out_of_memory(bytes))?, work)
    }
}
