//! The count of a workspace's memory against its limit.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::Settings;
use crate::memory::Block;

/// Why a call got no memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say what the fields are")]
pub enum Shortage {
    #[error("out of memory: the call needs at least {needed} bytes, but the limit is {limit}")]
    Limit { needed: usize, limit: usize },
    /// What a host makes of [`Shortage::Limit`] if it has the program's whole [demand](crate::demand).
    #[error("out of memory: the call needs {needed} bytes, but the limit is {limit}")]
    Planned { needed: usize, limit: usize },
    #[error("out of memory: the system refused {bytes} bytes")]
    System { bytes: usize },
}

/// Allocates within the memory limit, for any thread of a call.
#[derive(Debug)]
pub(crate) struct Budget {
    limit: usize,
    guard_pages: bool,
    huge_pages: bool,
    /// The bytes of all the blocks that it has given and not had back.
    blocks: AtomicUsize,
    /// The bytes that the host has allocated for the results of the running call.
    results: AtomicUsize,
}

impl Budget {
    pub fn new(Settings { memory_limit: limit, guard_pages, huge_pages, .. }: Settings) -> Self {
        Self { limit, guard_pages, huge_pages, blocks: 0.into(), results: 0.into() }
    }

    pub fn blocks(&self) -> usize {
        self.blocks.load(Relaxed)
    }

    #[inline]
    pub fn set_results(&self, bytes: usize) {
        self.results.store(bytes, Relaxed);
    }

    /// What the limit leaves, unless it is passed already.
    #[inline]
    pub fn left(&self) -> Option<usize> {
        self.limit.checked_sub(self.blocks())?.checked_sub(self.results.load(Relaxed))
    }

    /// Why a request for so many more bytes was refused.
    #[cold]
    pub fn shortage(&self, bytes: usize) -> Shortage {
        self.shortage_beside(self.blocks(), bytes)
    }

    fn shortage_beside(&self, blocks: usize, bytes: usize) -> Shortage {
        match bytes.saturating_add(blocks).saturating_add(self.results.load(Relaxed)) {
            needed if needed > self.limit => Shortage::Limit { needed, limit: self.limit },
            _ => Shortage::System { bytes },
        }
    }

    /// Makes `block` at least `bytes` long. If it is not already, it moves and its contents are lost.
    #[inline]
    pub fn fit(&self, block: &mut Block, bytes: usize) -> Result<(), Shortage> {
        if bytes > block.bytes() { self.replace(block, bytes) } else { Ok(()) }
    }

    /// Like [`Budget::fit`], for a block whose contents are of no use. A longer one would leave room before its guard.
    #[inline]
    pub fn fit_anew(&self, block: &mut Block, bytes: usize) -> Result<(), Shortage> {
        if self.guard_pages && bytes != block.bytes() { self.replace(block, bytes) } else { self.fit(block, bytes) }
    }

    pub fn release(&self, block: &mut Block) {
        let bytes = std::mem::take(block).bytes();
        self.blocks.fetch_sub(bytes, Relaxed);
    }

    #[cold]
    fn replace(&self, block: &mut Block, bytes: usize) -> Result<(), Shortage> {
        self.release(block);
        let most = self.limit.saturating_sub(self.results.load(Relaxed));
        let take = |blocks: usize| blocks.checked_add(bytes).filter(|&blocks| blocks <= most);
        self.blocks.fetch_update(Relaxed, Relaxed, take).map_err(|blocks| self.shortage_beside(blocks, bytes))?;
        let Some(new) =
            (if self.guard_pages { Block::guarded(bytes, 64) } else { Block::on_pages(bytes, self.huge_pages) })
        else {
            self.blocks.fetch_sub(bytes, Relaxed);
            return Err(Shortage::System { bytes });
        };
        *block = new;
        Ok(())
    }
}

/// Makes room for `length` items in one of a workspace's tables, which take a few words for each block.
pub(crate) fn make_room<T>(table: &mut Vec<T>, length: usize) -> Result<(), Shortage> {
    let more = length.saturating_sub(table.len());
    table.try_reserve(more).map_err(|_| Shortage::System { bytes: length.saturating_mul(size_of::<T>()) })
}
