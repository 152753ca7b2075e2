//! An allocator that counts what all threads take, and can refuse one request.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
static REQUESTS: AtomicUsize = AtomicUsize::new(0);
static REFUSED: AtomicUsize = AtomicUsize::new(usize::MAX);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work, and any allocator may refuse.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if REQUESTS.fetch_add(1, SeqCst) == REFUSED.load(SeqCst) {
            return std::ptr::null_mut();
        }
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), SeqCst) + layout.size(), SeqCst);
        // SAFETY: the conditions are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), SeqCst);
        // SAFETY: the conditions are the same.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// The bytes that are allocated now.
pub fn live() -> usize {
    LIVE.load(SeqCst)
}

/// What some work has asked for.
#[derive(Debug)]
pub struct Use {
    pub requests: usize,
    /// The most bytes at once, beyond those at its start.
    pub peak: usize,
}

/// Does some work, whose request of the number `refused` fails.
pub fn watch<T>(refused: Option<usize>, work: impl FnOnce() -> T) -> (T, Use) {
    let (first, before) = (REQUESTS.load(SeqCst), live());
    PEAK.store(before, SeqCst);
    REFUSED.store(refused.map_or(usize::MAX, |number| first + number), SeqCst);
    let outcome = work();
    REFUSED.store(usize::MAX, SeqCst);
    (outcome, Use { requests: REQUESTS.load(SeqCst) - first, peak: PEAK.load(SeqCst) - before })
}
