//! The limits of a run: work, memory and cancellation.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use hlolift_ir::{Error, ErrorKind, Result};

use crate::Options;

const DEFAULT_MEMORY_LIMIT: usize = 1 << 31;

/// Every loop whose length the program decides spends from the meter, and so can be stopped.
pub struct Meter<'a> {
    left: Cell<u64>,
    cancelled: Option<&'a AtomicBool>,
    memory_limit: usize,
}

impl<'a> Meter<'a> {
    pub fn new(options: &Options<'a>) -> Self {
        Self {
            left: Cell::new(options.budget.unwrap_or(u64::MAX)),
            cancelled: options.cancelled,
            memory_limit: options.memory_limit.unwrap_or(DEFAULT_MEMORY_LIMIT),
        }
    }

    pub fn left(&self) -> u64 {
        self.left.get()
    }

    /// Accounts for work that is about to be done. Work that is refused is not charged.
    #[inline]
    pub fn spend(&self, work: usize) -> Result<()> {
        let is_cancelled = self.cancelled.is_some_and(|flag| flag.load(Ordering::Relaxed));
        match self.left.get().checked_sub(work as u64) {
            Some(left) if !is_cancelled => {
                self.left.set(left);
                Ok(())
            }
            _ => Err(stopped(is_cancelled)),
        }
    }

    /// Accounts for an array of `count` elements of `width` bytes, and returns its bytes.
    pub fn admit(&self, count: usize, width: usize) -> Result<usize> {
        let bytes = count.checked_mul(width).filter(|&bytes| bytes <= self.memory_limit).ok_or_else(|| {
            let limit = self.memory_limit;
            out_of_memory(format!("an array of {count} elements is too large: the memory limit is {limit} bytes"))
        })?;
        self.spend(count)?;
        Ok(bytes)
    }

    /// A vector of `count` copies, within the limits.
    pub fn vector<T: Clone>(&self, count: usize, value: T) -> Result<Vec<T>> {
        self.admit(count, size_of::<T>())?;
        allocate(count, value)
    }
}

/// Like `vec!`, but a failure is an error.
pub fn allocate<T: Clone>(count: usize, value: T) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    vector
        .try_reserve_exact(count)
        .map_err(|_| out_of_memory(format!("out of memory: {} bytes are too large", count * size_of::<T>())))?;
    vector.resize(count, value);
    Ok(vector)
}

fn out_of_memory(message: String) -> Error {
    Error::new(ErrorKind::OutOfMemory, message)
}

#[cold]
fn stopped(is_cancelled: bool) -> Error {
    if is_cancelled {
        Error::new(ErrorKind::Cancelled, "the call was cancelled")
    } else {
        Error::limit("the interpreter's work budget ran out")
    }
}
