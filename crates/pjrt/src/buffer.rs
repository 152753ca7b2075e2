//! Buffers: the arrays that JAX holds. Each is row-major, with at least a byte for each element.

use std::fmt;
use std::sync::{Arc, Mutex};

use hlolift::ir::Axes;
use hlolift::{ArrayShape, ElementType};

use crate::client::Memory;
use crate::element::Type;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::lock;
use crate::storage::Storage;

/// The type and the sizes of a buffer.
#[derive(Clone, PartialEq, Eq)]
pub struct Form {
    pub ty: Type,
    /// A token has none.
    pub element: Option<ElementType>,
    pub sizes: Axes,
}

impl Form {
    /// The form that the caller asks for. It reads a negative size as one that no memory has.
    pub fn new(ty: Type, sizes: &[usize]) -> Result<Self> {
        Ok(Self { ty, element: ty.element()?, sizes: sizes.into() })
    }

    pub fn element_bytes(&self) -> usize {
        self.element.map_or(0, ElementType::bytes)
    }

    /// It saturates.
    pub fn bytes(&self) -> usize {
        self.sizes.iter().copied().fold(self.element_bytes(), usize::saturating_mul)
    }
}

/// `PJRT_Buffer`.
pub struct Buffer {
    pub form: Form,
    pub memory: &'static Memory,
    state: Mutex<State>,
}

struct State {
    contents: Contents,
    /// One for each reference that NumPy or DLPack has to the memory.
    loans: Vec<Arc<Storage>>,
}

enum Contents {
    Stored(Arc<Storage>),
    /// The call that should have filled it was interrupted.
    Failed(Error),
    Deleted,
}

impl Buffer {
    pub fn new(form: Form, memory: &'static Memory, storage: Result<Arc<Storage>>) -> Box<Self> {
        let contents = storage.map_or_else(Contents::Failed, Contents::Stored);
        Box::new(Self { form, memory, state: Mutex::new(State { contents, loans: Vec::new() }) })
    }

    pub fn storage(&self) -> Result<Arc<Storage>> {
        match &lock(&self.state).contents {
            Contents::Stored(storage) => Ok(storage.clone()),
            Contents::Failed(error) => Err(error.clone()),
            Contents::Deleted => Err(Error::invalid("Buffer has been deleted or donated.")),
        }
    }

    pub fn ready_event(&self) -> Box<Event> {
        Box::new(Event::Ended(self.storage().map(drop)))
    }

    pub fn copy_to(&self, memory: &'static Memory) -> Result<Box<Self>> {
        let copy = Storage::copy_of(self.storage()?.bytes())?;
        Ok(Self::new(self.form.clone(), memory, Ok(copy.into())))
    }

    pub fn delete(&self) {
        // Freeing borrowed memory runs the caller's code, so the lock is released first.
        let contents = std::mem::replace(&mut lock(&self.state).contents, Contents::Deleted);
        drop(contents);
    }

    pub fn is_deleted(&self) -> bool {
        matches!(lock(&self.state).contents, Contents::Deleted)
    }

    /// Deletes it for a call that it is donated to. As on XLA:CPU, one that NumPy or DLPack shows is left as it is.
    pub fn donate(&self) {
        if lock(&self.state).loans.is_empty() {
            self.delete();
        }
    }

    /// Keeps the memory where it is, and as it is, until [`Buffer::end_loan`].
    pub fn start_loan(&self) -> Result {
        let storage = self.storage()?;
        lock(&self.state).loans.push(storage);
        Ok(())
    }

    pub fn end_loan(&self) -> Result {
        let loan = lock(&self.state).loans.pop();
        loan.map(drop).ok_or_else(|| Error::invalid("the buffer has no external reference"))
    }

    pub fn address(&self) -> Result<*const u8> {
        let lent = lock(&self.state).loans.last().cloned();
        Ok(lent.map_or_else(|| self.storage(), Ok)?.bytes().as_ptr())
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            Some(element) => ArrayShape::fixed(element, &self.sizes).fmt(f),
            None => f.write_str("a token"),
        }
    }
}
