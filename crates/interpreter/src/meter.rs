//! The limits of a run: work, memory and cancellation.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use hlolift_ir::{Error, ErrorKind, Result};

use crate::Options;

/// The most bytes of one array in a run that has no memory limit.
const ARRAY_BYTES: usize = 1 << 31;

/// Every loop whose length the program decides spends from the meter, and so can be stopped. All memory whose
/// size the arrays decide is claimed from it.
pub struct Meter<'a> {
    left: Cell<u64>,
    cancelled: Option<&'a AtomicBool>,
    memory_limit: Option<usize>,
    /// The bytes of all the claims that are alive.
    claimed: Rc<Cell<usize>>,
}

impl<'a> Meter<'a> {
    pub fn new(options: &Options<'a>) -> Self {
        Self {
            left: Cell::new(options.budget.unwrap_or(u64::MAX)),
            cancelled: options.cancelled,
            memory_limit: options.memory_limit,
            claimed: Rc::default(),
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

    /// Sets aside memory for `count` elements of `width` bytes.
    pub fn claim(&self, count: usize, width: usize) -> Result<Claim> {
        let bytes = count.saturating_mul(width);
        let needed = bytes.saturating_add(self.claimed.get());
        match self.memory_limit {
            Some(limit) if needed > limit => Err(out_of_memory(format!(
                "out of memory: the call needs at least {needed} bytes, but the limit is {limit}"
            ))),
            None if bytes > ARRAY_BYTES => Err(out_of_memory(format!(
                "an array of {count} elements is too large: the interpreter's memory limit is {ARRAY_BYTES} bytes"
            ))),
            _ => {
                self.claimed.set(needed);
                Ok(Claim { bytes, claimed: self.claimed.clone() })
            }
        }
    }

    /// Accounts for the memory of an array of `count` elements of `width` bytes, and for the work of filling it.
    pub fn admit(&self, count: usize, width: usize) -> Result<Claim> {
        let claim = self.claim(count, width)?;
        self.spend(count)?;
        Ok(claim)
    }

    /// A vector of `count` copies, within the limits.
    pub fn vector<T: Clone>(&self, count: usize, value: T) -> Result<Held<T>> {
        self.admit(count, size_of::<T>())?.fill(value)
    }
}

/// A part of the memory limit, until it is dropped.
#[derive(Debug)]
pub struct Claim {
    bytes: usize,
    claimed: Rc<Cell<usize>>,
}

impl Claim {
    /// Allocates the memory, as copies of a value.
    pub fn fill<T: Clone>(self, value: T) -> Result<Held<T>> {
        let (mut items, count) = (Vec::new(), self.bytes / size_of::<T>());
        let refused = |_| out_of_memory(format!("out of memory: the system refused {} bytes", self.bytes));
        items.try_reserve_exact(count).map_err(refused)?;
        items.resize(count, value);
        Ok(Held { items, _claim: self })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.claimed.set(self.claimed.get() - self.bytes);
    }
}

/// Items whose memory counts towards the limit.
#[derive(Debug)]
pub struct Held<T> {
    items: Vec<T>,
    _claim: Claim,
}

impl<T> Deref for Held<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> DerefMut for Held<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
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
