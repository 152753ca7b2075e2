//! Memory for the arrays that a host keeps.

use std::ops::{Deref, DerefMut};
use std::slice;

use crate::memory::Block;

/// Initialised bytes with the alignment and the huge pages of a [`Block`].
#[derive(Debug, Default)]
pub struct Buffer(Block);

impl Buffer {
    /// Allocates zeros, or gives `None` if the system refuses.
    pub fn zeroed(bytes: usize) -> Option<Self> {
        let block = Block::new(bytes)?;
        // SAFETY: the block is that long.
        unsafe { block.data().write_bytes(0, bytes) };
        Some(Self(block))
    }

    /// For tests: the bytes of a [`Block::guarded`].
    pub fn guarded(bytes: usize, alignment: usize) -> Option<Self> {
        Block::guarded(bytes, alignment).map(Self)
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the block is initialised, and only this buffer refers to it.
        unsafe { slice::from_raw_parts(self.0.data(), self.0.bytes()) }
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { slice::from_raw_parts_mut(self.0.data(), self.0.bytes()) }
    }
}
