//! The state behind `rng`. All programs of a process share it, so that no two draws have the same key.

use std::sync::atomic::{AtomicU64, Ordering};

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn hlolift_random_state(state: *mut u8, delta: i64) {
    static COUNTER: AtomicU64 = AtomicU64::new(0);
    // SAFETY: generated code passes a buffer of two words.
    unsafe { state.cast::<[u64; 2]>().write_unaligned([COUNTER.fetch_add(delta as u64, Ordering::Relaxed), 0]) }
}
