//! The scratch memory of one thread of a call.

use std::cell::{RefCell, RefMut};

use crate::budget::Budget;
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
    /// The depth and the block of the next loan.
    #[inline]
    pub fn next(&self) -> (usize, RefMut<'_, Block>) {
        let idle = |(depth, block): (usize, _)| Some((depth, RefCell::try_borrow_mut(block).ok()?));
        self.0.iter().enumerate().find_map(idle).expect("no routine nests its loans so deep")
    }

    /// The blocks that are not lent, from the outermost.
    pub fn idle(&self) -> impl Iterator<Item = RefMut<'_, Block>> {
        self.0.iter().flat_map(RefCell::try_borrow_mut)
    }

    pub fn release_idle(&self, budget: &Budget) {
        self.idle().for_each(|mut block| budget.release(&mut block));
    }
}
