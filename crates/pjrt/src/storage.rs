//! The memory behind buffers.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};
use std::slice;

use crate::error::{Code, Error, Result};

/// What XLA:CPU aligns to, and so what consumers of DLPack and handlers of the FFI count on.
pub const ALIGNMENT: usize = 64;
/// From this size on, faulting in fresh pages costs more than filling them, unless they are huge.
const HUGE_PAGE: usize = 2 << 20;

/// Some bytes, which are written only while nothing else refers to them.
pub struct Storage {
    data: NonNull<u8>,
    length: usize,
    owner: Owner,
}

enum Owner {
    Plugin(Layout),
    /// Dropping this gives the memory back.
    Caller(#[expect(dead_code, reason = "it is only dropped")] Box<dyn Send + Sync>),
}

// SAFETY: the bytes are written only through a unique reference.
unsafe impl Send for Storage {}
// SAFETY: as above.
unsafe impl Sync for Storage {}

impl Storage {
    /// Memory that holds anything.
    pub fn new(length: usize) -> Result<Self> {
        let is_huge = cfg!(target_os = "linux") && length >= HUGE_PAGE;
        let refusal = || Error::new(Code::ResourceExhausted, format_args!("out of memory: no room for {length} bytes"));
        let layout = Layout::from_size_align(length.max(1), if is_huge { HUGE_PAGE } else { ALIGNMENT });
        let layout = layout.map_err(|_| refusal())?;
        // SAFETY: the size is not zero.
        let data = NonNull::new(unsafe { alloc::alloc(layout) }).ok_or_else(refusal)?;
        #[cfg(target_os = "linux")]
        if is_huge {
            // SAFETY: the range is ours and the advice keeps its contents. A refusal only costs speed.
            unsafe { libc::madvise(data.as_ptr().cast(), length, libc::MADV_HUGEPAGE) };
        }
        Ok(Self { data, length, owner: Owner::Plugin(layout) })
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut storage = Self::new(bytes.len())?;
        storage.bytes_mut().copy_from_slice(bytes);
        Ok(storage)
    }

    /// # Safety
    /// `data` leads to `length` bytes, which stay there until `loan` is dropped.
    pub unsafe fn borrowed(data: NonNull<u8>, length: usize, loan: impl Send + Sync + 'static) -> Self {
        Self { data, length, owner: Owner::Caller(Box::new(loan)) }
    }

    /// Whether a program may write to it.
    pub fn is_owned(&self) -> bool {
        matches!(self.owner, Owner::Plugin(_))
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the memory lives as long as this does.
        unsafe { slice::from_raw_parts(self.data.as_ptr(), self.length) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        assert!(self.is_owned(), "the caller's memory is never written");
        // SAFETY: as above, and nothing else refers to it.
        unsafe { &mut *ptr::slice_from_raw_parts_mut(self.data.as_ptr(), self.length) }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Owner::Plugin(layout) = self.owner {
            // SAFETY: `new` allocated it with this layout.
            unsafe { alloc::dealloc(self.data.as_ptr(), layout) }
        }
    }
}
