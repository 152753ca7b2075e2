//! Which kernel is running. Code notes that with one store, and another thread takes samples of it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use hlolift_loops::{Program, Statement};
use hlolift_runtime::abi::Routine;
use indexmap::IndexSet;

/// The place where code that was compiled with it names its running kernel.
#[derive(Debug, Default)]
pub struct Profile {
    /// One more than a position in `names`; 0 outside the program.
    running: AtomicU32,
    names: Mutex<IndexSet<String>>,
}

impl Profile {
    /// The position in [`Profile::kernels`] of the kernel that the calling thread of the program is in.
    pub fn running(&self) -> Option<usize> {
        (self.running.load(Ordering::Relaxed) as usize).checked_sub(1)
    }

    /// The names of the kernels: loops after their instructions, and calls after their routines.
    pub fn kernels(&self) -> Vec<String> {
        self.names.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// The number that stands for a kernel.
    pub(crate) fn number(&self, name: &str) -> u32 {
        self.names.lock().unwrap_or_else(PoisonError::into_inner).insert_full(name.into()).0 as u32 + 1
    }

    /// The number of the kernel that a statement is, if it is one.
    pub(crate) fn kernel_of(&self, program: &Program, statement: &Statement) -> Option<u32> {
        Some(match statement {
            Statement::Loop(looped) => self.number(&looped.name),
            Statement::Parallel(parallel) => self.number(&program[parallel.function].name),
            Statement::Invoke(function) => self.number(&program[*function].name),
            Statement::Copy { .. } => self.number("copy"),
            // Math is part of the loop around it.
            Statement::Call { routine: Routine::Complex(_), .. } => return None,
            Statement::Call { routine, .. } => self.number(routine.symbol().trim_start_matches("hlolift_")),
            _ => return None,
        })
    }

    /// Where code stores that number.
    pub(crate) fn address(&self) -> usize {
        self.running.as_ptr().expose_provenance()
    }
}
