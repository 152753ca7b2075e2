//! The scratch memory of one thread of a call.

use std::cell::{RefCell, RefMut};

use crate::budget::{Budget, Shortage};
use crate::memory::Block;

/// How deep loans may nest. A task that calls a decomposition, which calls a product, has four.
pub(crate) const DEPTH: usize = 6;

/// A block for each depth of nesting. Those that are lent are borrowed, and come first.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct Loans([RefCell<Block>; DEPTH]);

// SAFETY: during a parallel loop only the thread of that number uses them, and otherwise only the calling thread.
unsafe impl Sync for Loans {}

impl Loans {
    /// The block of the next loan.
    #[inline]
    pub fn next(&self) -> RefMut<'_, Block> {
        self.0.iter().find_map(|block| block.try_borrow_mut().ok()).expect("no routine nests its loans so deep")
    }

    pub fn release_idle(&self, budget: &Budget) {
        self.0.iter().flat_map(RefCell::try_borrow_mut).for_each(|mut block| budget.release(&mut block));
    }

    /// The lengths of the blocks that are not lent, from the outermost.
    #[inline]
    pub fn idle_bytes(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(RefCell::try_borrow).map(|block| block.bytes())
    }

    /// Makes the blocks that are not lent at least so long, from the one `inside` the outermost of them.
    pub fn grow(&self, budget: &Budget, inside: usize, bytes: usize) -> Result<(), Shortage> {
        self.0.iter().flat_map(RefCell::try_borrow_mut).nth(inside).map_or(Ok(()), |mut it| budget.fit(&mut it, bytes))
    }
}
