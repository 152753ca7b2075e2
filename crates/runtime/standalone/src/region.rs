//! Memory that the host has lent. While a call runs in it, the library allocates from nothing else.
//!
//! It is handed out from the start on and never taken back, so a runtime starts it afresh when it would let go of anything.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

/// The alignment of the blocks that hold arrays, and of nothing else that a call allocates.
pub(crate) const BLOCK_ALIGNMENT: usize = 64;

/// Some bytes, of which the first are taken.
#[derive(Debug)]
pub(crate) struct Stretch {
    start: *mut u8,
    bytes: usize,
    pub taken: Cell<usize>,
}

impl Stretch {
    pub fn new(start: *mut u8, bytes: usize) -> Self {
        Self { start, bytes, taken: Cell::new(0) }
    }

    fn take(&self, layout: Layout) -> Option<*mut u8> {
        let offset = (self.start.addr() + self.taken.get()).next_multiple_of(layout.align()) - self.start.addr();
        self.taken.set(offset.checked_add(layout.size()).filter(|&end| end <= self.bytes)?);
        Some(self.start.wrapping_add(offset))
    }

    fn has(&self, place: *mut u8) -> bool {
        place.addr().wrapping_sub(self.start.addr()) < self.bytes
    }
}

/// Tables and messages have a stretch of their own, so that arrays cannot leave them without room.
#[derive(Debug)]
pub(crate) struct Region {
    pub tables: Stretch,
    pub blocks: Stretch,
}

thread_local!(static CURRENT: Cell<*const Region> = const { Cell::new(ptr::null()) });

impl Region {
    /// Runs `work`, which allocates here. What it allocates must also be freed under this function.
    pub fn serve<T>(&self, work: impl FnOnce() -> T) -> T {
        CURRENT.set(self);
        let outcome = work();
        CURRENT.set(ptr::null());
        outcome
    }
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: a stretch gives aligned places that do not overlap, and the region outlives `serve`.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above; and the system is asked what this was.
        unsafe {
            match CURRENT.get().as_ref() {
                Some(region) if layout.align() == BLOCK_ALIGNMENT => region.blocks.take(layout).unwrap_or_default(),
                // Only a program with thousands of arrays fills the tables, and a message cannot be refused.
                Some(region) if let Some(place) = region.tables.take(layout) => place,
                _ => System.alloc(layout),
            }
        }
    }

    unsafe fn dealloc(&self, place: *mut u8, layout: Layout) {
        // SAFETY: what is not in the region came from the system.
        unsafe {
            if !CURRENT.get().as_ref().is_some_and(|region| region.tables.has(place) || region.blocks.has(place)) {
                System.dealloc(place, layout);
            }
        }
    }
}
